"""Runs batches of messages through their assets."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import nullcontext

import numpy as np

from interwoven.pipeline.advance import DONE, SPILL, TASK, WAKE, advance
from interwoven.pipeline.asset import Asset
from interwoven.pipeline.attend import attend
from interwoven.pipeline.commands import carry_out
from interwoven.pipeline.compiled import Ints, Items
from interwoven.pipeline.containment import contained
from interwoven.pipeline.failures import noted_in, refuse_for_failure
from interwoven.pipeline.frames.held import HeldRows
from interwoven.pipeline.intake.batch import Batch
from interwoven.pipeline.intake.rows import COMMAND, FLUSH, ON_CHANGE, Layout, Rows
from interwoven.pipeline.ports import Message, Output, Record
from interwoven.pipeline.residuals.tape import NO_REEL
from interwoven.pipeline.roster import Room, Roster
from interwoven.pipeline.snapshot import restore, snapshot
from interwoven.pipeline.summaries.cells import NO_SHEET
from interwoven.pipeline.summaries.summariser import Summariser
from interwoven.pipeline.tap import Tap
from interwoven.pipeline.waiting import flush, give_up_rows, hold
from interwoven.schemas.block import Block
from interwoven.schemas.command import Forget, Receipt
from interwoven.schemas.errors import InterwovenError
from interwoven.schemas.limits import MAX_MAGNITUDE
from interwoven.schemas.settings import Settings
from interwoven.schemas.times import format_time, parse_duration

_Origins = Callable[[int], Record]  # The message of each row.
_DEAF = nullcontext(NO_REEL)


class Engine:
    """An asset's state and alerts depend only on its own readings and their order, not on batches or packing."""

    def __init__(self, settings: Settings, provisional_fits: bool = True, guarded: bool = False) -> None:
        """Provisional fits only inform whoever is watching: alerts are the same without them.

        A guarded engine serves a partition, which anyone may write to and others depend on. It limits the number of
        assets, and an exception stops only the asset that it came from.
        """
        room = Room(settings.max_assets, settings.max_sensors) if guarded else Room()
        self.roster = Roster(settings, provisional_fits, room)
        self._settings, self._guarded = settings, guarded
        self._max_future = parse_duration(settings.max_future)
        self.tap: Tap | None = None
        self.summariser: Summariser | None = None

    def __reduce__(self) -> tuple[object, ...]:
        """A copy goes through snapshots. Copied field by field, its kernels would write to the original's arrays."""
        saved = [snapshot(asset) for asset in self.roster.in_order()]
        return Engine, (self._settings, self.roster.provisional_fits, self._guarded), (saved, self.roster.alert_counts)

    def __setstate__(self, state: tuple[list[dict[str, bytes]], dict[str, int]]) -> None:
        saved, self.roster.alert_counts = state[0], dict(state[1])
        for sections in saved:
            restore(self.roster, sections)

    def process(self, records: Iterable[Record]) -> Output:
        output, remaining = Output.empty(), iter(records)
        while self.process_some(remaining, output):
            pass
        return output

    def process_some(self, records: Iterator[Record], output: Output) -> bool:
        """Takes records until a few assets may have a fit to do. Returns whether it stopped before their end."""
        batch = Batch(self.roster, self._max_future, output, self._guarded)
        is_cut = batch.add(records)
        self._run(batch)
        return is_cut

    def process_blocks(self, blocks: Iterable[Block], arrival: int) -> Output:
        """Blocks that need no decoding. `arrival` is the present time."""
        batch, origin = Batch(self.roster, self._max_future, Output.empty(), False), Message(None, arrival // 1000)
        for block in blocks:
            batch.add_block(block, origin)
        self._run(batch)
        return batch.output

    def _run(self, batch: Batch) -> None:
        rows = batch.rows()
        self._advance(rows, lambda row: batch.origins[rows.table[row]["chunk"]], batch)
        self._refuse_marked(batch, rows)
        for asset in batch.waking:
            asset.foresee_wake()
        for asset in batch.evicted:
            give_up_rows(asset, batch.output)
        for asset in [*batch.evicted, *batch.forgotten]:
            if self.summariser:
                self.summariser.forget(asset)
            self.roster.free(asset)

    def _advance(self, rows: Rows, origin_of: _Origins, batch: Batch) -> None:
        tasks, sheet = _tasks(rows.table["slot"]), self.summariser.sheet if self.summariser else NO_SHEET
        while len(tasks):
            with self.tap.listening(self.roster) if self.tap else _DEAF as reel:
                advance(tasks, self.roster.addresses, rows.table, rows.words, rows.numbers, *reel, *sheet)
            if not np.count_nonzero(tasks["signal"]):
                return
            tasks = tasks[tasks["signal"] != DONE]
            if self.summariser and (tasks["signal"] == SPILL).any():
                self.summariser.spill()
            for task in tasks:
                if task["signal"] == SPILL:
                    continue
                asset = self.roster.by_slot[task["slot"]]
                batch.waking.add(asset)
                with contained(asset, noted_in(batch.output, self._guarded)):
                    if task["signal"] == WAKE:
                        attend(asset, origin_of(task["last"]).offset, batch.output)
                    else:
                        self._take_rows(asset, task, rows, origin_of, batch)

    def _take_rows(self, asset: Asset, task: Items, rows: Rows, origin_of: _Origins, batch: Batch) -> None:
        """The row that the kernel left to Python or, while the asset does not run, all that it has."""
        for row in range(task["next"], task["next"] + 1 if self.roster.addresses[asset.slot] else task["end"]):
            time, origin, task["last"] = int(rows.table[row]["time"]), origin_of(row), row
            if time == COMMAND:
                self._obey(asset, origin, batch)
            elif time == ON_CHANGE:
                asset.declare_on_change(batch.on_change[int(rows.table[row]["chunk"])])
            elif asset.failure:
                refuse_for_failure(asset, origin, len(rows.values_of(row)), batch.output)
            elif time == FLUSH:
                flush(asset, batch.output)
            elif released := hold(asset, time, rows.values_of(row), origin.offset, batch.output):
                self._release(asset, released, time, origin, batch)
                return
            task["next"] += 1

    def _release(self, asset: Asset, held: HeldRows, now: int, origin: Record, batch: Batch) -> None:
        """Run held rows in time order. What they lead to was decided by the reading that released them."""
        parts = []
        for time, row in sorted(held.rows.items()):
            layout = Layout.of(asset.slot, list(row))
            parts += [layout.head, layout.pack_row(1, time, *row.values())]
        before = asset.earliest_decision
        asset.earliest_decision = max(before, now)
        self._advance(Rows.of(parts, len(held.rows), len(held.rows)), lambda _: origin, batch)
        asset.earliest_decision = before

    def _obey(self, asset: Asset, origin: Record, batch: Batch) -> None:
        assert batch.order
        refusal = None
        with contained(asset, noted_in(batch.output, self._guarded)):
            try:
                detail = carry_out(asset, batch.order, origin.offset, batch.output)
            except InterwovenError as error:
                refusal = str(error)
            else:
                batch.output.receipts.append(Receipt(origin.offset, True, detail))
                if isinstance(batch.order.command.command, Forget):
                    batch.forget(asset)
                return
        if batch.order.is_first:
            batch.forget(asset)
        batch.output.refuse(origin, "bad_command", refusal or f"it failed with {asset.failure}", asset.name)

    def _refuse_marked(self, batch: Batch, rows: Rows) -> None:
        """Reject, once for each message, the values that the kernels counted as unusable."""
        for chunk in rows.unbounded["count"].nonzero()[0].tolist():
            slot, count = rows.unbounded[chunk].item()
            detail = f"infinite, or larger than {MAX_MAGNITUDE:g}"
            batch.output.refuse(batch.origins[chunk], "not_finite", detail, self.roster.by_slot[slot].name, count)
        if np.count_nonzero(rows.table["late"]):
            late = rows.table[rows.table["late"] > 0]
            counts = np.bincount(late["chunk"], late["late"])
            for chunk, first in zip(*np.unique(late["chunk"], return_index=True), strict=True):
                time = format_time(int(late[first]["time"]))
                detail = f"the frame of {time} had closed: it is old data, or later than lateness allows"
                asset = self.roster.by_slot[late[first]["slot"]]
                batch.output.refuse(batch.origins[chunk], "late", detail, asset.name, int(counts[chunk]))


def _tasks(slots: Ints) -> Items:
    """One task for each run of equal slots, which are in order."""
    if not len(slots):
        return np.zeros(0, TASK)
    if slots[0] == slots[-1]:
        return np.array([(slots[0], 0, len(slots), 0, DONE)], TASK)
    starts = np.flatnonzero(slots[1:] != slots[:-1]) + 1
    tasks = np.zeros(len(starts) + 1, TASK)
    tasks["next"][1:], tasks["end"][:-1], tasks["end"][-1] = starts, starts, len(slots)
    tasks["slot"], tasks["last"] = slots[tasks["next"]], tasks["next"]
    return tasks
