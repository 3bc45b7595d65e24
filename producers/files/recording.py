"""Reads files of readings to their end, so that nothing is used of one that proves unreadable."""

from collections.abc import Callable, Sequence
from contextlib import closing
from functools import partial
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

from interwoven.producers.conventions.names import folded, tidy
from interwoven.producers.files.opening import File, asset_name, naming
from interwoven.producers.tables.history import History
from interwoven.producers.tables.review import Review
from interwoven.producers.tables.spool import Spool
from interwoven.producers.tables.table import Table, read_table
from interwoven.producers.tables.words import Words
from interwoven.schemas.errors import InterwovenError
from interwoven.schemas.feeds import FileSettings
from interwoven.schemas.wording import some


class Recording(NamedTuple):
    assets: list[History]
    notes: list[str]  # What was assumed or left out.
    facts: dict[Path, dict[str, str]]  # How each file was read.

    def short_notes(self) -> list[str]:
        """Without the files' folders, for a page that gets passed on."""
        paths = (next((path for path in self.facts if note.startswith(f"{path}: ")), None) for note in self.notes)
        return [
            note.replace(str(path), path.name, 1) if path else note
            for note, path in zip(self.notes, paths, strict=True)
        ]


def read_files(
    paths: Sequence[Path],
    settings: FileSettings | None = None,
    on_share: Callable[[float], None] = lambda share: None,
    states_do: bool = False,
) -> Recording:
    """An asset's rows may be in any of the files. `on_share` is told how much of them all has been read.

    An asset needs a sensor of numbers, unless `states_do`.
    """
    settings, spool, words, notes, facts = settings or FileSettings(), Spool(), Words(), [], {}
    assets: dict[str, History] = {}
    homes: dict[str, Path] = {}
    local: set[str] = set()
    doubts: dict[str, str] = {}

    def report(done: int, share: float) -> None:
        on_share((done + share) / len(paths))

    for done, path in enumerate(paths):
        with naming(path), closing(File(path, settings, partial(report, done))) as file:
            name = settings.asset_name or tidy(asset_name(path))
            table = read_table(file.chunks, name, settings, spool, words, file.is_workbook)
            if file.source.facts.get("separator") == "semicolon":  # Which goes with decimal commas.
                table.known.decimal.check_shown(".")
            for name, part in table.assets.items():
                key = folded(name)
                if key not in assets:
                    assets[key], homes[key] = History(name, spool, words), path
                assets[key].add(part, bool(table.roles.tag))
                doubts[key] = doubts.get(key) or table.roles.doubt
                local |= {key} if table.has_local_times and not table.zone else set()
        notes += [f"{path}: {note}" for note in [*file.source.notes, *table.notes]]
        facts[path] = file.source.facts | _facts(table, file.source.facts["format"])
    review = Review(settings, is_file=True)
    for key, history in assets.items():
        with naming(homes[key]):
            review.add(history, key in local, doubts.get(key, ""))
    notes += [f"{paths[0]}: {note}" if len(paths) == 1 else note for note in review.notes()]
    watched = [one for one in assets.values() if len(one.header.sensors) > (0 if states_do else len(one.header.states))]
    if not watched:
        with naming(paths[0]):
            raise InterwovenError("; ".join(["no column of numbers, so there is nothing to monitor", *review.notes()]))
    if len(watched) < len(assets):
        notes.append(f"left out {some([one.name for one in assets.values() if one not in watched])}, with no numbers")
    if len(watched) == len(paths) > 1 and _follow_on(watched):
        notes.append(
            "each file is an asset of its own, though they seem to follow on: --asset-name NAME makes them one"
        )
    return Recording(watched, notes, facts)


def _follow_on(assets: list[History]) -> bool:
    in_turn = sorted(assets, key=lambda one: one.start)
    return all(
        one.end <= later.start and one.header.sensors == later.header.sensors for one, later in pairwise(in_turn)
    )


def _facts(table: Table, form: str) -> dict[str, str]:
    roles, zone = table.roles, f" in {table.zone or 'UTC'}" if table.has_local_times else ""
    columns = " and ".join([roles.time, *roles.time_parts])
    facts = {
        "shape": f"one reading a row, of {roles.tag} in {roles.value}" if roles.tag else "a column for each sensor",
        "times": f"{columns}, as {table.known.times.form}{zone}",
        "order": "newest first" if table.is_newest_first else "",
        "assets": roles.asset or "",
        "quality": f"{roles.quality}, as {table.known.qualities.codes or 'words'}" if roles.quality else "",
        "qualities": some(list(roles.own_qualities.values())),
        "decimal mark": "" if form == "Parquet" else "point" if table.known.decimal.mark == "." else "comma",
    }
    return {key: fact for key, fact in facts.items() if fact}
