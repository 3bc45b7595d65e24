"""What one table has had of one asset so far."""

from collections import Counter
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from interwoven.producers.tables.spool import Cells, Piece, Spool, pivoted
from interwoven.producers.tables.words import are_words, numbers_of_words
from interwoven.schemas.errors import InterwovenError
from interwoven.schemas.limits import MAX_SENSORS


@dataclass
class Gathering:
    sensors: dict[str, int] = field(default_factory=dict)
    pieces: list[Piece] = field(default_factory=list)
    numbers: NDArray[np.int64] = field(default_factory=lambda: np.zeros(0, np.int64))  # How many each sensor had.
    words: Counter[tuple[int, int]] = field(default_factory=Counter)  # By sensor and word.
    _columns: dict[tuple[str, ...], NDArray[np.int64]] = field(default_factory=dict)

    def columns_of(self, sensors: tuple[str, ...]) -> NDArray[np.int64]:
        columns = self._columns.get(sensors)
        if columns is None:
            columns = np.array([self.sensors.setdefault(name, len(self.sensors)) for name in sensors], np.int64)
            self._columns = {sensors: columns}
            self.numbers = np.pad(self.numbers, (0, len(self.sensors) - len(self.numbers)))
        if len(self.sensors) > 4 * MAX_SENSORS:  # Some may prove empty, but not so many.
            raise too_many_sensors(len(self.sensors))
        return columns

    def add(self, cells: Cells, spool: Spool) -> None:
        if (cells.times[1:] < cells.times[:-1]).any():
            cells = cells.rows(np.argsort(cells.times, kind="stable"))
        is_number = cells.values == cells.values
        if cells.columns.ndim == 1:
            np.add.at(self.numbers, cells.columns, is_number.sum(axis=0))
        else:
            self.numbers += np.bincount(cells.columns[is_number], minlength=len(self.numbers))
        if not is_number.all() and (is_word := are_words(cells.values)).any():
            owners = np.broadcast_to(cells.columns, cells.values.shape)[is_word]
            pairs, counts = np.unique(owners << 32 | numbers_of_words(cells.values[is_word]), return_counts=True)
            self.words.update(
                {divmod(pair, 2**32): count for pair, count in zip(pairs.tolist(), counts.tolist(), strict=True)}
            )
        elif cells.columns.ndim > 1:
            cells = _widened(cells, len(self.sensors))
        self.pieces += spool.keep(cells)


def _widened(cells: Cells, width: int) -> Cells:
    """Single readings that mostly fill their rows take less room, and less time later, as those rows."""
    if (np.count_nonzero(cells.times[1:] != cells.times[:-1]) + 1) * width > 2 * len(cells.times):
        return cells
    times, values, clashes = pivoted([cells], width)
    return cells if len(clashes) else Cells(times, np.arange(width), values)


def too_many_sensors(count: int) -> InterwovenError:
    advice = "split them into assets with --tag-pattern, or --ignore some"
    return InterwovenError(f"an asset may have {MAX_SENSORS:,} sensors at most, and it has {count:,} or more: {advice}")
