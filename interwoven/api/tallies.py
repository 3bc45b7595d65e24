"""Running counts of a sensor's readings and of the intervals between them, in memory that does not grow with a file."""

import numpy as np
from numpy.typing import NDArray

from interwoven.schemas.limits import MAX_MAGNITUDE

# What instruments write in place of a reading.
_CODES = (-99999, -32768, -32767, -9999, -7999, -6999, -999.9, -999, -888.8, 888.8, 9999, 32767, 65535, 99999)

# Intervals are counted in classes, this many to each doubling.
_CLASSES = 8


class Intervals:
    def __init__(self) -> None:
        self._counts, self._sums = np.zeros((2, 64 * _CLASSES))
        self.last = np.zeros(0, np.int64)
        self.longest = 0

    def add(self, times: NDArray[np.int64]) -> None:
        times = np.concatenate([self.last, times])
        intervals, self.last = np.diff(times), times[-1:]
        classes = (_CLASSES * np.log2(intervals)).astype(np.int64)
        self._counts += np.bincount(classes, minlength=len(self._counts))
        self._sums += np.bincount(classes, intervals, len(self._sums))
        self.longest = max(self.longest, int(intervals.max(initial=0)))

    @property
    def usual(self) -> int:
        middle = np.searchsorted(self._counts.cumsum(), self._counts.sum() / 2)
        return round(self._sums[middle] / self._counts[middle]) if self.longest else 0

    def between(self, low: float, high: float) -> int:
        """How many are from `low` to `high` times the usual one."""
        sizes = self._sums / np.maximum(self._counts, 1)
        return int(self._counts[(sizes > low * self.usual) & (sizes < high * self.usual)].sum())


class SensorTally:
    """One sensor's readings as they go by."""

    def __init__(self) -> None:
        self.intervals, self.count = Intervals(), 0
        self.first = self.last = self.low = self.high = np.nan
        self.rises = self.falls = self.still = self.stillest = self.unusable = 0
        self.levels: set[float] = set()
        self.codes: dict[float, int] = {}

    def add(self, times: NDArray[np.int64], values: NDArray[np.float64]) -> None:
        self.unusable += int(np.count_nonzero(np.abs(values) > MAX_MAGNITUDE))
        given = np.abs(values) <= MAX_MAGNITUDE
        if not len(values := values[given]):
            return
        self.intervals.add(times[given])
        changes = np.diff(values, prepend=self.last)
        self.rises, self.falls = self.rises + int((changes > 0).sum()), self.falls + int((changes < 0).sum())
        runs = np.diff(np.flatnonzero(changes != 0), prepend=-self.still, append=len(values))
        levels = np.append(self.last, values[changes != 0])
        self.still, self.stillest = int(runs[-1]), max(self.stillest, int(runs[levels != 0].max(initial=0)))
        self.first, self.last = self.first if self.count else float(values[0]), float(values[-1])
        self.low, self.high = float(np.fmin(self.low, values.min())), float(np.fmax(self.high, values.max()))
        self.count += len(values)
        if len(self.levels) <= 2:
            self.levels.update(np.unique(values)[:3].tolist())
        for code in {self.low, self.high}.intersection(_CODES):
            self.codes[code] = self.codes.get(code, 0) + int((values == code).sum())
