"""The learning sample, arranged for fitting."""

import math

import numpy as np

from interwoven.pipeline.compiled import Flags, Floats, Ints
from interwoven.pipeline.learning.sample import Marks
from interwoven.pipeline.relations.model import Input, Profile
from interwoven.pipeline.state import BREAK, FRESH

# A sensor with fewer fresh values than this is not watched.
FEWEST_READINGS = 30

# A sensor is a counter if it rose this often, and fell (a reset) at most once for every this many rises.
COUNTER_RISES = 30
RISES_PER_RESET = 200

# A value is wild if it lies this many ranges outside the range of all but this share of values at either end.
WILD = 5
RARE = 0.005


class Table:
    """Sensors are in order of name, so that the model does not depend on the order in which they first reported."""

    def __init__(self, names: list[str], values: Floats, marks: Marks) -> None:
        fresh = marks == FRESH
        usable = np.flatnonzero(fresh.sum(axis=0) >= FEWEST_READINGS).tolist()
        order = sorted(usable, key=names.__getitem__)
        self.names = [names[column] for column in order]
        self.values: Floats = np.ascontiguousarray(values.T[order])  # [sensor, frame]
        self.fresh: Flags = np.ascontiguousarray(fresh.T[order])
        frames = np.arange(len(values))
        # How many frames each one can look back without crossing a break.
        self.reach: Ints = frames - np.maximum.accumulate(np.where((marks == BREAK).any(axis=1), frames, -1)) - 1
        self.counter = [_is_counter(row[fresh]) for row, fresh in zip(self.values, self.fresh, strict=True)]
        for sensor in np.flatnonzero(self.counter):
            rise = np.diff(self.values[sensor], prepend=np.nan)
            self.values[sensor] = np.where(rise >= 0, rise, np.nan)
        for row, fresh in zip(self.values, self.fresh, strict=True):
            row[_wild(row, fresh)] = np.nan
        self.fresh &= ~np.isnan(self.values)
        self.bridged: Floats = np.array([_bridged(row) for row in self.values]).reshape(self.values.shape)

    def input(self, sensor: int, lag: int = 0) -> Input:
        return Input(self.names[sensor], lag, self.counter[sensor])

    def profile(self, sensor: int) -> Profile:
        seen = self.bridged[sensor]
        low, high = float(seen.min()), float(seen.max())
        changes = np.flatnonzero(np.diff(self.values[sensor, self.fresh[sensor]], prepend=np.nan, append=np.nan) != 0)
        stillest = int(np.diff(changes).max(initial=1))
        return Profile(self.counter[sensor], low, high, float(seen.std()) if high > low else 0.0, stillest)

    def lagged(self, pairs: list[tuple[int, int]], bridged: bool = False) -> Floats:
        """[pair, frame] for pairs of sensor and lag. NaN where there is no value, unless bridged."""
        source, frames = self.bridged if bridged else self.values, self.values.shape[1]
        columns = np.empty((len(pairs), frames))
        for column, (sensor, lag) in zip(columns, pairs, strict=True):
            column[:lag], column[lag:] = source[sensor, 0], source[sensor, : max(frames - lag, 0)]
            if not bridged and lag:
                column[self.reach < lag] = np.nan
        return columns


def _is_counter(readings: Floats) -> bool:
    changes = np.diff(readings)
    rises = np.count_nonzero(changes > 0)
    return bool(rises >= COUNTER_RISES and np.count_nonzero(changes < 0) <= rises // RISES_PER_RESET)


def _wild(values: Floats, fresh: Flags) -> Flags:
    """Rare values, such as −9999, so far from the rest that least squares would fit nothing else."""
    seen = np.sort(values[fresh & ~np.isnan(values)])
    rare = math.ceil(RARE * len(seen))
    if len(seen) <= 2 * rare or seen[rare] == seen[-1 - rare]:
        return np.zeros(len(values), bool)
    reach = WILD * (seen[-1 - rare] - seen[rare])
    return np.asarray((values < seen[rare] - reach) | (values > seen[-1 - rare] + reach))


def _bridged(values: Floats) -> Floats:
    present = np.flatnonzero(~np.isnan(values))
    if len(present) in (0, len(values)):
        return np.nan_to_num(values)
    return np.asarray(np.interp(np.arange(len(values)), present, values[present]))
