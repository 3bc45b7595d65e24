"""Runs batches of messages through their assets."""

from collections.abc import Callable, Iterable

import numpy as np

from interwoven.pipeline.advance import DONE, TASK, WAKE, advance
from interwoven.pipeline.asset import Asset, Output
from interwoven.pipeline.attend import attend
from interwoven.pipeline.commands import carry_out
from interwoven.pipeline.compiled import Ints, Records
from interwoven.pipeline.frames.held import HeldRows
from interwoven.pipeline.intake.batch import Batch, Message, Record
from interwoven.pipeline.intake.rows import COMMAND, FLUSH, Layout, Rows
from interwoven.pipeline.roster import Roster
from interwoven.pipeline.snapshot import Section, restore, snapshot
from interwoven.schemas.block import Block
from interwoven.schemas.errors import InterwovenError
from interwoven.schemas.limits import MAX_MAGNITUDE
from interwoven.schemas.settings import Settings
from interwoven.schemas.times import format_time, parse_duration


class Engine:
    """An asset's state and alerts depend only on its own readings and their order, not on batches or packing."""

    def __init__(self, settings: Settings, provisional_fits: bool = True) -> None:
        """Provisional fits only inform whoever is watching: alerts are the same without them."""
        self.roster = Roster(settings, provisional_fits)
        self._settings = settings
        self._max_future = parse_duration(settings.max_future)

    def __reduce__(self) -> tuple[object, ...]:
        """A copy goes through snapshots. Copied field by field, its kernels would write to the original's arrays."""
        saved = [snapshot(asset) for asset in self.roster.by_name.values()]
        return Engine, (self._settings, self.roster.provisional_fits), saved

    def __setstate__(self, saved: list[dict[str, Section]]) -> None:
        for sections in saved:
            restore(self.roster, sections)

    def process(self, records: Iterable[Record]) -> Output:
        batch = self.batch()
        batch.add(records)
        return self.run(batch)

    def process_blocks(self, blocks: Iterable[Block], arrival: int) -> Output:
        """Blocks that need no decoding. `arrival` is the present time."""
        batch, origin = self.batch(), Message(None, arrival // 1000)
        for block in blocks:
            batch.add_block(block, origin)
        return self.run(batch)

    def batch(self) -> Batch:
        return Batch(self.roster, self._max_future)

    def run(self, batch: Batch) -> Output:
        output, rows = Output([], batch.rejections), batch.rows()
        self._advance(rows, lambda row: batch.origins[rows.table[row]["chunk"]].offset, output, batch)
        self._refuse_marked(batch, rows)
        return output

    def _advance(self, rows: Rows, offset_of: Callable[[int], int], output: Output, batch: Batch) -> None:
        tasks = _tasks(rows.table["slot"])
        while len(tasks):
            advance(tasks, self.roster.addresses, rows.table, rows.words, rows.numbers)
            tasks = tasks[tasks["signal"] != DONE]
            for task in tasks:
                asset = self.roster.by_slot[task["slot"]]
                if task["signal"] == WAKE:
                    attend(asset, offset_of(task["last"]), output)
                else:
                    self._take_rows(asset, task, rows, offset_of, output, batch)

    def _take_rows(
        self, asset: Asset, task: Records, rows: Rows, offset_of: Callable[[int], int], output: Output, batch: Batch
    ) -> None:
        """The row that the kernel left to Python or, while the asset has no frames, all that it has."""
        for row in range(task["next"], task["next"] + 1 if asset.running else task["end"]):
            time, task["last"] = int(rows.table[row]["time"]), row
            if time == FLUSH:
                asset.flush(output)
            elif time == COMMAND:
                _obey(asset, batch, int(rows.table[row]["chunk"]), output)
            elif released := asset.hold(time, rows.values_of(row), offset_of(row), output):
                self._release(asset, released, time, offset_of(row), output, batch)
                return
            task["next"] += 1

    def _release(self, asset: Asset, held: HeldRows, now: int, offset: int, output: Output, batch: Batch) -> None:
        """Run held rows in time order. What they lead to was decided by the reading that released them."""
        parts = []
        for time, row in sorted(held.rows.items()):
            layout = Layout.of(asset.slot, list(row))
            parts += [layout.head, layout.pack_row(1, time, *row.values())]
        before = asset.earliest_decision
        asset.earliest_decision = max(before, now)
        self._advance(Rows.of(parts, len(held.rows), len(held.rows)), lambda _: offset, output, batch)
        asset.earliest_decision = before

    def _refuse_marked(self, batch: Batch, rows: Rows) -> None:
        """Reject, once for each message, the values that the kernels counted as unusable."""
        for chunk in np.flatnonzero(rows.unbounded["count"]):
            slot, count = rows.unbounded[chunk].item()
            detail = f"infinite, or larger than {MAX_MAGNITUDE:g}"
            batch.refuse(batch.origins[chunk], "not_finite", detail, self.roster.by_slot[slot].name, count)
        if rows.table["late"].any():
            late = rows.table[rows.table["late"] > 0]
            counts = np.bincount(late["chunk"], late["late"])
            for chunk, first in zip(*np.unique(late["chunk"], return_index=True), strict=True):
                time = format_time(int(late[first]["time"]))
                detail = f"the frame of {time} had closed: it is old data, or later than lateness allows"
                asset = self.roster.by_slot[late[first]["slot"]]
                batch.refuse(batch.origins[chunk], "late", detail, asset.name, int(counts[chunk]))


def _obey(asset: Asset, batch: Batch, chunk: int, output: Output) -> None:
    try:
        carry_out(asset, batch.orders[chunk], batch.origins[chunk].offset, output)
    except InterwovenError as error:
        batch.refuse(batch.origins[chunk], "bad_command", str(error), asset.name)


def _tasks(slots: Ints) -> Records:
    """One task for each run of equal slots."""
    if not len(slots):
        return np.zeros(0, TASK)
    starts = np.flatnonzero(slots[1:] != slots[:-1]) + 1
    tasks = np.zeros(len(starts) + 1, TASK)
    tasks["next"][1:], tasks["end"][:-1], tasks["end"][-1] = starts, starts, len(slots)
    tasks["slot"], tasks["last"] = slots[tasks["next"]], tasks["next"]
    return tasks
