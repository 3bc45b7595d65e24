"""interwoven replay"""

from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from interwoven.cli.options import Config, LearnFor, LearnUntil, Step, load_settings
from interwoven.cli.terminal import alert_json, alert_text, note, plain, progress_bar, writing
from interwoven.schemas.alert import in_order
from interwoven.schemas.errors import InterwovenError
from interwoven.schemas.times import format_time

if TYPE_CHECKING:
    from interwoven.api.backtest import Backtest

# Alerts printed for each asset. --alerts writes them all.
MOST_PRINTED = 20


def replay(
    files: Annotated[list[Path], Argument(metavar="FILE...", help="CSV or Parquet files.")],
    learn_until: LearnUntil = None,
    learn_for: LearnFor = None,
    step: Step = None,
    alerts: Annotated[Path | None, Option(metavar="OUT.jsonl", help="Write the alerts here, one a line.")] = None,
    equations: Annotated[bool, Option("--equations", help="Print the relations that were learned.")] = False,
    config: Config = None,
) -> None:
    """Backtest: the alerts that these readings would have raised live."""
    settings = load_settings(config, learn_until=learn_until, learn_for=learn_for, step=step)
    if alerts and alerts.exists() and any(file.exists() and alerts.samefile(file) for file in files):
        raise InterwovenError(f"--alerts would overwrite the input {alerts}: name another file")
    from interwoven.api.backtest import backtest
    from interwoven.producers.files import read_files

    blocks, notes = read_files(files)
    for text in notes:
        note(text)
    with ExitStack() as stack:
        out = stack.enter_context(writing(alerts)) if alerts else None
        with progress_bar("Replaying", sum(len(block.times) for block in blocks)) as on_rows:
            results = [backtest(block, settings, on_rows) for block in blocks]
        if out:
            raised = in_order(alert for result in results for alert in result.alerts)
            out.writelines(f"{alert_json(alert)}\n" for alert in raised)
    for result in results:
        _report(result, equations)
    if not any(result.model for result in results):
        raise InterwovenError(
            "learning never ended, so nothing was monitored: give more rows or an earlier --learn-until"
        )


def _report(result: "Backtest", equations: bool) -> None:
    count = len(result.alerts)
    print(plain(f"{result.asset}: {result.rows:,} rows, {count or 'no'} alert{'' if count == 1 else 's'}"))
    if result.shortened_to:
        flag = f"--learn-until {format_time(result.shortened_to)}"
        print(f"  too short for the default learning period, so the first quarter taught: {flag}")
    print(plain(f"  {result.status.state}: {result.status.reason}") if result.status else "  no usable reading")
    if result.rejected:
        print(f"  values rejected: {', '.join(f'{n:,} {reason}' for reason, n in result.rejected.most_common())}")
    if equations and result.model:
        print(*(f"  {plain(line)}" for line in str(result.model).split("\n")), sep="\n")
    for alert in result.alerts[:MOST_PRINTED]:
        print(f"  {alert_text(alert)}")
    if count > MOST_PRINTED:
        print(f"  and {count - MOST_PRINTED} more: --alerts OUT.jsonl writes them all")
