"""The score that a reading would get, leaving its asset as it was."""

from functools import partial

import numpy as np

from interwoven.pipeline.advance import TASK, advance
from interwoven.pipeline.asset import Asset
from interwoven.pipeline.frames.grid import time_of
from interwoven.pipeline.intake.rows import SKIPPED, Layout, Rows
from interwoven.pipeline.residuals.tape import NO_REEL
from interwoven.pipeline.state import Arrays, address_table
from interwoven.pipeline.summaries.cells import NO_SHEET
from interwoven.schemas.block import Block
from interwoven.schemas.times import NEVER

# The largest arrays. No score depends on them, so they need not be copied afresh.
_UNREAD = ("covariance", "glimpses")


def note_gap(asset: Asset) -> None:
    """The next frame does not follow on from the last, so no relation may look back across it."""
    if asset.running:
        asset.running.arrays.head[0]["run"] = 0


def is_waiting(asset: Asset) -> bool:
    """Whether a reading is held, or lies in a frame that is still open."""
    if not asset.running or asset.held.rows:
        return True
    head = asset.running.arrays.head[0]
    return bool(head["placed_index"] >= head["next_index"])


class _Copy:
    """Of an asset's arrays, for the kernel to run on."""

    def __init__(self, original: Arrays) -> None:
        self.original, self.arrays = original, Arrays._make(array.copy() for array in original)
        self._table = address_table(self.arrays)
        self.addresses = np.array([self._table.ctypes.data], np.int64)
        read = ((getattr(self.arrays, name), getattr(original, name)) for name in Arrays._fields if name not in _UNREAD)
        self._bytes = [[one.reshape(-1).view(np.uint8).data for one in pair] for pair in read]

    def renew(self) -> None:
        for copy, original in self._bytes:
            copy[:] = original


class Preview:
    def __init__(self) -> None:
        self._copy: _Copy | None = None

    def __reduce__(self) -> tuple[object, ...]:
        return Preview, ()

    def score(self, asset: Asset, reading: Block, after_gap: bool) -> float:
        """As the next frame, whatever its time. 0 while the asset learns."""
        if asset.running is None or asset.period:
            return 0.0
        if not self._copy or self._copy.original is not asset.running.arrays:
            self._copy = _Copy(asset.running.arrays)
        self._copy.renew()
        head, sensors = self._copy.arrays.head[0], reading.header.sensors
        layout = asset.layouts.get(sensors) or Layout.of(0, [asset.columns.get(one, SKIPPED) for one in sensors])
        index = int(head["next_index"])
        rows = Rows.of([layout.head, np.array([1, time_of(self._copy.arrays, index)]), reading.values], 1, 1)
        task = np.array([(0, 0, len(rows.table), 0, 0)], TASK)
        run = partial(advance, task, self._copy.addresses, rows.table, rows.words, rows.numbers, *NO_REEL, *NO_SHEET)
        head["wake_count"], head["wake_index"] = NEVER, index + 1
        if after_gap:
            head["run"] = 0
        run()
        if head["next_index"] == index:  # A sensor is lacking.
            head["due_index"] = index
            run()
        return float(head["score"])
