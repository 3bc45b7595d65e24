"""A batch as one buffer of 8-byte words, and the table of its rows.

Each message adds a chunk:  slot | width | columns[width] | row count | times[rows] | values[rows][width]
"""

import math
import struct
from collections.abc import Buffer, Callable, Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from interwoven.pipeline.compiled import Floats, Ints, Items, kernel
from interwoven.schemas.limits import MAX_MAGNITUDE
from interwoven.schemas.times import NEVER

# The times of rows that stand for a flush, a command, and word of sensors that report on change. They are far ahead,
# so the kernel hands them to Python.
FLUSH, COMMAND, ON_CHANGE = NEVER, NEVER + 1, NEVER + 2

# A column that is not wanted.
SKIPPED = -1

# `columns` and `values` are positions in the buffer. `late` is filled in when the row is placed.
ROW = np.dtype([(name, "i8") for name in ("slot", "time", "chunk", "columns", "values", "width", "late")])
UNBOUNDED = np.dtype([("slot", "i8"), ("count", "i8")])


class Layout(NamedTuple):
    """How to add a chunk with one asset's sensors in one order."""

    head: bytes
    pack_row: Callable[..., bytes]  # (1, time, *values) → the rest of a chunk of one row

    @classmethod
    def of(cls, slot: int, columns: Sequence[int]) -> Layout:
        width = len(columns)
        return cls(struct.pack(f"{width + 2}q", slot, width, *columns), _row_packer(width))


@lru_cache(4096)
def _row_packer(width: int) -> Callable[..., bytes]:
    return struct.Struct(f"qq{width}d").pack


class Rows(NamedTuple):
    table: Items  # By asset, then in order of arrival.
    words: Ints
    numbers: Floats  # The same buffer.
    unbounded: Items  # For each chunk, how many infinite or absurd values were blanked.

    @classmethod
    def of(cls, parts: Sequence[Buffer], chunks: int, rows: int, merges: Sequence[range] = ()) -> Rows:
        """The rows of each range of chunks in `merges` are put in time order."""
        words = np.frombuffer(bytearray().join(parts), np.int64)
        numbers, table, unbounded = words.view(np.float64), np.empty(rows, ROW), np.zeros(chunks, UNBOUNDED)
        table = table[: _tabulate(words, numbers, table, unbounded)]
        for first, end in np.searchsorted(table["chunk"], [(one.start, one.stop) for one in merges]) if merges else ():
            table[first:end] = table[first:end].take(np.argsort(table["time"][first:end], kind="stable"))
        if chunks > 1 and np.count_nonzero(table["slot"][1:] < table["slot"][:-1]):
            table = table.take(np.argsort(table["slot"], kind="stable"))
        return cls(table, words, numbers, unbounded)

    def values_of(self, row: int) -> list[tuple[int, float]]:
        _, _, _, columns, values, width, _ = self.table[row].item()
        pairs = zip(
            self.words[columns : columns + width].tolist(), self.numbers[values : values + width].tolist(), strict=True
        )
        return [(column, value) for column, value in pairs if not math.isnan(value)]


@kernel
def _tabulate(words: Ints, numbers: Floats, table: Items, unbounded: Items) -> int:
    """Fill the table with the rows that have a usable value, and return their number."""
    at = count = 0
    for chunk in range(len(unbounded)):
        slot, width, columns = words[at], words[at + 1], at + 2
        times = columns + width + 1
        at = times + words[times - 1]
        for time in words[times:at]:
            usable = time >= FLUSH
            for value in range(at, at + width):
                if words[columns + value - at] == SKIPPED:
                    numbers[value] = np.nan
                elif abs(numbers[value]) > MAX_MAGNITUDE:
                    numbers[value] = np.nan
                    unbounded[chunk].slot = slot
                    unbounded[chunk].count += 1
                elif not math.isnan(numbers[value]):
                    usable = True
            if usable:
                row = table[count]
                row.slot, row.time, row.chunk, row.late = slot, time, chunk, 0
                row.columns, row.values, row.width = columns, at, width
                count += 1
            at += width
    return count
