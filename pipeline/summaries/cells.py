"""Kernels that note an asset's status, the means of its marked sensors, and samples of all, aligned to the epoch."""

import math
from typing import NamedTuple

import numpy as np

from interwoven.pipeline.compiled import Ints, Items, step
from interwoven.pipeline.frames.on_change import holds_for_good
from interwoven.pipeline.learning.profiles import ZERO
from interwoven.pipeline.learning.stops import FEWEST_SENSORS, LEAST_SHARE, MOST_STOPPED
from interwoven.pipeline.state import FRESH, Arrays
from interwoven.schemas.limits import MAX_SENSORS

CELL = np.dtype([("slot", "i4"), ("column", "i4"), ("time", "i8"), ("value", "f8")])

# The column of a cell whose value is a status, and those values. A sample of column c has SAMPLE − c.
STATUS, SAMPLE = -1, -2
UNJUDGED, HEALTHY, INCIDENT = range(3)


class Sheet(NamedTuple):
    used: Ints  # And then the time between samples, or 0 for none.
    cells: Items  # None, if nobody listens.


def new_sheet(sample_every: int, cells: int = 4 * MAX_SENSORS) -> Sheet:
    return Sheet(np.array([0, sample_every]), np.zeros(cells, CELL))


NO_SHEET = new_sheet(0, 0)


@step
def is_full(arrays: Arrays, sheet: Sheet) -> bool:
    """One frame may close two buckets: its own, and one that a gap left open."""
    return bool(0 < len(sheet.cells) < sheet.used[0] + 2 * len(arrays.marked) + len(arrays.sensors) + 3)


@step
def _write(sheet: Sheet, slot: int, column: int, time: int, value: float) -> None:
    if len(sheet.cells):
        cell = sheet.cells[sheet.used[0]]
        cell.slot, cell.column, cell.time, cell.value = slot, column, time, value
        sheet.used[0] += 1


@step
def note_status(arrays: Arrays, sheet: Sheet, slot: int) -> None:
    """As the last frame has left it, once Python has had its say."""
    head = arrays.head[0]
    is_judged = head.armed and head.run and not head.muted and head.count > head.settled_count
    status = INCIDENT if head.armed and head.open_incidents else HEALTHY if is_judged else UNJUDGED
    if head.count and (status != head.told_status or head.is_news):
        head.told_status, head.is_news = status, 0
        _write(sheet, slot, STATUS, head.summed_index * head.step + head.phase, status)


@step
def _close_bucket(arrays: Arrays, sheet: Sheet, slot: int) -> None:
    head = arrays.head[0]
    for at in range(len(arrays.marked)):
        mark = arrays.marked[at]
        if mark.frames:
            _write(sheet, slot, mark.column, head.bucket_end - head.bucket, mark.total / mark.frames)
            mark.total, mark.frames = 0.0, 0
    head.is_news = 1


# A sensor that is on for a share p of the time has mean² / variance = p / (1 − p).
@step
def _is_running(arrays: Arrays) -> bool:
    """Until it has learned its stops, one is a frame in which several sensors that are often on are at zero."""
    head = arrays.head[0]
    if head.armed or len(arrays.gates):
        return bool(head.count > head.settled_count)
    frame, zeros = arrays.history[(head.count - 1) % len(arrays.history)], 0
    for column in range(len(frame)):
        mean, variance = arrays.mean[column], arrays.covariance[column, column]
        zeros += abs(frame[column]) < ZERO * mean and mean**2 * MOST_STOPPED > variance * (1 - MOST_STOPPED)
    return bool(zeros < max(FEWEST_SENSORS, LEAST_SHARE * head.expected))


@step
def sample_frame(arrays: Arrays, sheet: Sheet, slot: int) -> None:
    """The first frame after each multiple of the time between samples, if the asset runs. Before `sum_frame`."""
    head, every = arrays.head[0], sheet.used[1]
    if every:
        time, frame = (head.next_index - 1) * head.step, arrays.history[(head.count - 1) % len(arrays.history)]
        if (head.count == 1 or head.summed_index * head.step < time - time % every) and _is_running(arrays):
            for column in range(len(frame)):
                if not math.isnan(frame[column]):
                    _write(sheet, slot, SAMPLE - column, time - time % every, frame[column])


@step
def sum_frame(arrays: Arrays, sheet: Sheet, slot: int) -> None:
    """An outcome counts only where it was measured, and while the asset runs."""
    head = arrays.head[0]
    head.summed_index, row = head.next_index - 1, (head.count - 1) % len(arrays.history)
    time = head.summed_index * head.step
    if time >= head.bucket_end or head.count == 1:
        _close_bucket(arrays, sheet, slot)
        head.bucket_end = (time // head.bucket + 1) * head.bucket
    is_running = len(arrays.marked) > 0 and _is_running(arrays)
    for at in range(len(arrays.marked)):
        mark = arrays.marked[at]
        value, is_fresh = arrays.history[row, mark.column], arrays.marks[row, mark.column] == FRESH
        is_measured = (is_fresh or holds_for_good(arrays.sensors[mark.column])) and is_running
        if not math.isnan(value) and (is_measured or not mark.is_outcome):
            mark.total += value
            mark.frames += 1
    if time + head.step >= head.bucket_end:
        _close_bucket(arrays, sheet, slot)
        head.bucket_end += head.bucket
