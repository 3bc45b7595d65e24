"""What commands print. Results go to standard output, and notes and progress to standard error."""

import os
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO

import msgspec

from interwoven.schemas.alert import Alert
from interwoven.schemas.errors import InterwovenError
from interwoven.schemas.times import format_time
from interwoven.schemas.wording import plain


def note(*lines: str) -> None:
    for line in lines:
        print(plain(line), file=sys.stderr, flush=True)


def print_table(rows: list[list[str]]) -> None:
    rows = [list(map(plain, row)) for row in rows]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        print(f"  {'  '.join(map(str.ljust, row, widths, strict=True))}".rstrip())


def print_json(value: object) -> None:
    print(msgspec.json.format(msgspec.json.encode(value)).decode())


def alert_json(alert: Alert) -> str:
    return msgspec.json.encode(alert).decode()


def alert_text(alert: Alert) -> str:
    end = f"resolved {format_time(alert.resolved_at)}" if alert.resolved_at else "open"
    end += ", acknowledged" if alert.acknowledged_at else ""
    head = f"{format_time(alert.fired_at)}  {alert.asset}  {alert.severity}  {alert.kind}  {end}  {alert.id}"
    lines = [head, alert.summary, f"suspects: {', '.join(alert.suspects)}", alert.regime and f"regime: {alert.regime}"]
    lines.append(alert.note and f"note: {alert.note}")
    return "\n    ".join(map(plain, filter(None, lines)))


@contextmanager
def progress_bar(doing: str, rows: int | None = None) -> Iterator[Callable[[float], None]]:
    """Yields the function to call with each number of rows done or, if their number is not known, the share so far.

    The bar shows only on a terminal.
    """
    if not sys.stderr.isatty():
        yield lambda done: None
        return
    from rich.console import Console
    from rich.progress import MofNCompleteColumn, Progress

    columns = (*Progress.get_default_columns(), *([] if rows is None else [MofNCompleteColumn()]))
    with Progress(*columns, console=Console(stderr=True), transient=True) as bar:
        task = bar.add_task(doing, total=1 if rows is None else rows)
        yield lambda done: bar.update(task, completed=done) if rows is None else bar.advance(task, done)


def check_not_an_input(flag: str, path: Path | None, inputs: Iterable[Path | None]) -> None:
    if path and path.exists() and any(one and one.exists() and path.samefile(one) for one in inputs):
        raise InterwovenError(f"{flag} would overwrite the input {path}: name another file")


@contextmanager
def writing(path: Path) -> Iterator[TextIO]:
    """A file appears, or replaces an older one, only once it is whole."""
    is_stream = path.is_symlink() or (path.exists() and not path.is_file())
    partial = path if is_stream else path.with_name(f".{path.name}.{os.getpid()}.partial")
    try:
        with partial.open("w", encoding="utf-8", newline="") as file:
            yield file
        if not is_stream:
            partial.replace(path)
    except OSError as error:
        raise InterwovenError(f"cannot write {path}: {error.strerror}") from None
    finally:
        if not is_stream and partial.exists():
            partial.unlink()
