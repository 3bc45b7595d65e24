"""The score that a reading would get, leaving its asset as it was."""

from collections.abc import Mapping

import numpy as np

from interwoven.pipeline.advance import TASK, advance
from interwoven.pipeline.asset import Asset
from interwoven.pipeline.frames.grid import time_of
from interwoven.pipeline.intake.rows import SKIPPED, Layout, Rows
from interwoven.pipeline.residuals.tape import NO_REEL
from interwoven.pipeline.state import NEVER, Arrays, address_table
from interwoven.pipeline.summaries.cells import NO_SHEET


def note_gap(asset: Asset) -> None:
    """The next frame does not follow on from the last, so no relation may look back across it."""
    if asset.running:
        asset.running.arrays.head[0]["run"] = 0


def score_as_next_frame(asset: Asset, values: Mapping[str, float], after_gap: bool) -> float:
    """Runs the kernel on a copy of the asset's arrays. 0 while it learns."""
    if asset.running is None or asset.period:
        return 0.0
    arrays = Arrays._make(array.copy() for array in asset.running.arrays)
    head, table = arrays.head[0], address_table(arrays)
    head["run"] *= not after_gap
    index, layout = int(head["next_index"]), Layout.of(0, [asset.columns.get(sensor, SKIPPED) for sensor in values])
    rows = Rows.of([layout.head, layout.pack_row(1, time_of(arrays, index), *values.values())], 1, 1)
    task, addresses = np.zeros(1, TASK), np.array([table.ctypes.data], np.int64)
    task["end"], head["wake_count"], head["wake_index"] = len(rows.table), NEVER, index + 1
    advance(task, addresses, rows.table, rows.words, rows.numbers, *NO_REEL, *NO_SHEET)
    head["due_index"] = index  # Close the frame even if a sensor is lacking.
    advance(task, addresses, rows.table, rows.words, rows.numbers, *NO_REEL, *NO_SHEET)
    return float(head["score"])
