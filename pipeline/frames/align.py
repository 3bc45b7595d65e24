"""Kernels that put readings into open frames and close those into the history."""

import math

import numpy as np

from interwoven.pipeline.compiled import Floats, Ints, step
from interwoven.pipeline.frames.on_change import follow_rhythm, hold_from_now, holds_for_good, is_on_change
from interwoven.pipeline.state import BREAK, FRESH, HELD, MISSING, Arrays
from interwoven.schemas.block import LOST
from interwoven.schemas.times import EARLIEST, NEVER

# Up to this many empty frames are kept, so that delays stay true across them. More become one break.
SHORT_GAP = 16

# A sensor's usual interval is the mean of about this many, each counted as at most four times the usual.
INTERVAL_MEMORY = 16


# index = round((time − phase) / step)
@step
def index_of(arrays: Arrays, time: int) -> int:
    head = arrays.head[0]
    return int((time - head.phase + head.step // 2) // head.step)


@step
def place(arrays: Arrays, time: int, columns: Ints, values: Floats) -> int:
    """Put one row into its frame. Returns how many values came too late.

    A polled sensor's first value in a frame stands, and the last of one that reports on change.
    """
    head, index = arrays.head[0], index_of(arrays, time)
    behind, slot, late = head.next_index - index, index % len(arrays.open), 0
    for at in range(len(columns)):
        column = columns[at]
        if math.isnan(values[at]):
            continue
        sensor, is_change = arrays.sensors[column], False
        if sensor.rhythm <= 0 or sensor.declared:
            is_change = is_on_change(sensor) and time - EARLIEST > sensor.changed_at
            sensor.changed_at = max(sensor.changed_at, time - EARLIEST)
        if values[at] == LOST and not is_change:
            continue
        if sensor.known_from == NEVER:
            # A new sensor starts with the next frame: this one may or may not have closed without it.
            sensor.known_from = max(index + 1, head.next_index)
            head.expected += sensor.known_from == head.next_index
        if is_change and (behind > 0 or index < sensor.known_from):
            hold_from_now(sensor, values[at])
        if index < sensor.known_from:
            head.surplus += 1
        elif behind > 0:
            remembered = behind <= min(head.run, len(arrays.marks))
            if remembered and arrays.marks[(head.count - behind) % len(arrays.marks), column] == FRESH:
                head.surplus += 1
            else:
                late += 1
        elif math.isnan(arrays.open[slot, column]):
            arrays.open[slot, column] = values[at]
            arrays.open_filled[slot] += 1
        else:
            head.surplus += 1
            if is_change:
                arrays.open[slot, column] = values[at]
    if behind <= 0:
        head.placed_index, head.late_rows = max(head.placed_index, index), 0
    head.late_rows += late > 0
    return late


@step
def can_close(arrays: Arrays) -> bool:
    head = arrays.head[0]
    filled = arrays.open_filled[head.next_index % len(arrays.open)]
    return bool(head.next_index <= head.due_index or filled >= head.expected)


@step
def skip_long_gap(arrays: Arrays) -> bool:
    head = arrays.head[0]
    if head.next_index <= head.placed_index or head.due_index - head.next_index < SHORT_GAP:
        return False
    row = head.count % len(arrays.history)
    head.expected = arrays.verdicts[row] = 0
    for column in range(len(arrays.sensors)):
        arrays.history[row, column] = np.nan
        arrays.marks[row, column] = BREAK
        head.expected += arrays.sensors[column].known_from != NEVER
    head.next_index = head.due_index + 1
    head.count += 1
    head.run = 0
    return True


# A polled value is held while its age < 1.5·interval − 1: between a slow sensor's readings, not once one is overdue.
@step
def close_frame(arrays: Arrays) -> None:
    head = arrays.head[0]
    index, slot, row = head.next_index, head.next_index % len(arrays.open), head.count % len(arrays.history)
    expected, watched = 0, head.armed != 0 and arrays.open_filled[slot] > 0
    for column in range(len(arrays.sensors)):
        sensor, value = arrays.sensors[column], arrays.open[slot, column]
        age = index - sensor.last_index
        if value == LOST:
            arrays.open[slot, column] = sensor.held_value = value = np.nan
        if not math.isnan(value):
            if sensor.readings:
                follow_rhythm(sensor, age, value)
            sensor.held_value = value
            if sensor.readings == 1:
                sensor.interval = age
            elif sensor.readings and age != sensor.interval:
                surprise = min(age, 4 * sensor.interval) - sensor.interval
                sensor.interval += surprise / min(sensor.readings, INTERVAL_MEMORY)
            sensor.still = sensor.still + 1 if value == sensor.last_value else 1
            sensor.earlier_change, sensor.change = sensor.change, value - sensor.last_value if sensor.readings else 0.0
            sensor.last_index, sensor.last_value = index, value
            sensor.readings += 1
            arrays.open[slot, column] = np.nan
            arrays.history[row, column], arrays.marks[row, column] = value, FRESH
        elif holds_for_good(sensor) or (age < 1.5 * sensor.interval - 1 and not math.isnan(sensor.held_value)):
            arrays.history[row, column], arrays.marks[row, column] = sensor.held_value, HELD
        else:
            arrays.history[row, column], arrays.marks[row, column] = np.nan, MISSING
            sensor.missed += watched
        expected += sensor.known_from <= index + 1
    head.expected = expected
    head.fresh = arrays.open_filled[slot] > 0
    head.filled += head.fresh
    head.watched += watched
    arrays.open_filled[slot] = 0
    head.next_index += 1
    head.count += 1
    head.run += 1
