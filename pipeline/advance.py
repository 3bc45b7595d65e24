"""The one call into compiled code for a whole batch: each asset's rows, until they run out or Python is needed."""

from collections.abc import Callable
from typing import Any

import numpy as np

from interwoven.pipeline import compiled, state
from interwoven.pipeline.compiled import Floats, Ints, Item, Items, fingerprint, kernel, step
from interwoven.pipeline.conditions import verdicts
from interwoven.pipeline.dependencies import glimpses, moments
from interwoven.pipeline.duty import running
from interwoven.pipeline.frames import align, on_change
from interwoven.pipeline.health import checks
from interwoven.pipeline.intake import rows as row_table
from interwoven.pipeline.learning import profiles, stops
from interwoven.pipeline.residuals import following, glitches, predict, recovery, score, tape
from interwoven.pipeline.residuals.tape import Reel
from interwoven.pipeline.state import Arrays
from interwoven.pipeline.summaries import cells
from interwoven.pipeline.summaries.cells import Sheet

# One asset's share of a batch: rows[next:end]. `last` is the row that it looked at last.
TASK = np.dtype([(name, "i8") for name in ("slot", "next", "end", "last", "signal")])

# Why a task stopped: its rows ran out, it has something to attend to, the next row is for Python, or the sheet is full.
DONE, WAKE, ROW, SPILL = range(4)


@step
def _close_frames(arrays: Arrays, reel: Reel, sheet: Sheet, slot: int) -> int:
    """Close every frame that is ready, unless Python must look first."""
    head = arrays.head[0]
    while head.count < head.wake_count and head.next_index < head.wake_index:
        if cells.is_full(arrays, sheet):
            return SPILL
        cells.note_status(arrays, sheet, slot)
        if not align.can_close(arrays):
            return DONE
        if not align.skip_long_gap(arrays):
            align.close_frame(arrays)
            moments.update_moments(arrays)
            glimpses.take_glimpse(arrays)
            running.update_duty(arrays)
            cells.sample_frame(arrays, sheet, slot)
            cells.sum_frame(arrays, sheet, slot)
            checks.check_sensors(arrays)
            glitches.excuse_glitch(arrays)
            score.score_frame(arrays)
            verdicts.note_verdict(arrays)
            tape.record_frame(arrays, reel)
    return WAKE


@step
def _run_task(arrays: Arrays, task: Item, rows: Items, words: Ints, numbers: Floats, reel: Reel, sheet: Sheet) -> int:
    head, lateness = arrays.head[0], len(arrays.open) - 1
    while True:
        signal = _close_frames(arrays, reel, sheet, task.slot)
        if signal != DONE or task.next == task.end:
            return signal
        task.last = task.next
        row: Item = rows[task.next]
        index = align.index_of(arrays, row.time)
        if row.time > head.newest:
            if index - align.index_of(arrays, head.newest) > lateness + 1 and row.time != head.trusted:
                return ROW
            head.newest, head.due_index = row.time, max(head.due_index, index - lateness - 1)
        else:
            columns, values = words[row.columns : row.columns + row.width], numbers[row.values : row.values + row.width]
            row.late = align.place(arrays, row.time, columns, values)
            task.next += 1


def _build(sources: int) -> Callable[..., int]:
    @kernel
    def advance(tasks: Items, addresses: Ints, rows: Items, words: Ints, numbers: Floats, *outlets: Any) -> int:
        """An asset without an address has no frames yet. Outlets' arrays come one by one, which is quicker to call."""
        reel, sheet = Reel(*outlets[:4]), Sheet(*outlets[4:])
        for at in range(len(tasks)):
            task = tasks[at]
            if addresses[task.slot]:
                task.signal = _run_task(state.attach(addresses[task.slot]), task, rows, words, numbers, reel, sheet)
            else:
                task.signal = ROW if task.next < task.end else DONE
        return sources

    return advance


_FRAMING = (compiled, state, row_table, align, on_change)
_SOURCES = (
    *_FRAMING,
    moments,
    glimpses,
    running,
    profiles,
    stops,
    cells,
    checks,
    glitches,
    predict,
    following,
    recovery,
    score,
    verdicts,
    tape,
)
advance = _build(fingerprint(*_SOURCES))
