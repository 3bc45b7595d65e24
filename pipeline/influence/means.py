"""The latest means of one asset's settings and outcomes, and how they are put on another asset's time axis."""

from collections.abc import Sequence

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from interwoven.pipeline.compiled import Ints
from interwoven.pipeline.influence.series import Series
from interwoven.schemas.limits import MAX_STATES
from interwoven.schemas.summary import Summary

# Single precision halves the memory, and makes the means of one value equal.
_TYPE = np.dtype("<f4")


class Column(Struct):
    is_outcome: bool
    data: bytes  # Its last bucket is the asset's last.
    states: list[str] = []

    @property
    def values(self) -> NDArray[np.float32]:
        return np.frombuffer(self.data, _TYPE)


class Means(Struct):
    step: int = 1
    last: int = 0  # The number of the newest bucket.
    added: int = 0  # Buckets, ever.
    columns: dict[str, Column] = {}

    def add(self, summary: Summary, window: int, room: int) -> bool:
        """Buckets that it has had change nothing. Returns whether there was `room` for all new sensors."""
        if not summary.times:
            return True
        if summary.step != self.step:
            self.step, self.columns = summary.step, {}
        buckets = np.array(summary.times) // self.step
        newest, before = int(buckets.max()), self.last if self.columns else int(buckets.min()) - 1
        given: dict[str, Sequence[float | str | None]] = {**summary.settings, **summary.outcomes}
        most = len(self.columns) + room
        if (gained := min(newest - before, window)) > 0:
            is_new = buckets > newest - gained
            for name in dict.fromkeys([*self.columns, *given]):
                if name in self.columns or len(self.columns) < most:
                    column, values = self.columns.setdefault(name, Column(False, b"")), np.full(gained, np.nan, _TYPE)
                    if name in given:
                        column.is_outcome = name in summary.outcomes
                        values[buckets[is_new] - newest - 1] = numbers_of(given[name], column.states)[is_new]
                    column.data = (column.data + values.tobytes())[-window * _TYPE.itemsize :]
                    if name not in given and np.isnan(column.values).all():
                        del self.columns[name]
            self.last, self.added = newest, self.added + int(is_new.sum())
        return gained <= 0 or given.keys() <= self.columns.keys()

    def names(self, outcomes: bool) -> list[str]:
        return sorted(name for name, column in self.columns.items() if column.is_outcome == outcomes)

    def buckets(self, sensor: str, step: int) -> Ints:
        """For each of the sensor's values, the number of its bucket among those of this length."""
        values = self.columns[sensor].values
        return (np.flatnonzero(values == values) + self.last + 1 - len(values)) * self.step // step

    def series(self, asset: str, sensor: str, step: int, axis: Ints) -> Series:
        """A setting keeps its value through buckets without one, for as long as the asset has reported."""
        column, buckets = self.columns[sensor], self.buckets(sensor, step)
        given = column.values[column.values == column.values]
        starts = np.flatnonzero(np.diff(buckets, prepend=buckets[:1] - 1))
        if not len(given):
            return Series(asset, sensor, np.full(len(axis), np.nan))
        means = np.add.reduceat(given, starts, dtype=float) / np.diff(starts, append=len(given))
        means = given[starts] if column.states else means.astype(_TYPE)
        at = np.searchsorted(buckets[starts], axis, "right") - 1
        is_known = buckets[starts][at] == axis if column.is_outcome else axis * step < (self.last + 1) * self.step
        return Series(
            asset, sensor, np.where(is_known & (at >= 0), means[at].astype(float), np.nan), bool(column.states)
        )


def numbers_of(values: Sequence[float | str | None], states: list[str]) -> NDArray[np.float64]:
    """New states are added."""
    if not states and str not in set(map(type, values)):
        return np.array(values, float)
    new = [one for one in dict.fromkeys(values) if isinstance(one, str) and one not in states]
    states += new[: MAX_STATES - len(states)]
    codes: dict[object, int] = {state: code for code, state in enumerate(states)}
    return np.array([codes.get(value, np.nan) for value in values])
