"""The learning sample, arranged for fitting."""

import math
from collections.abc import Collection, Mapping
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from interwoven.pipeline.compiled import Flags, Floats, Ints
from interwoven.pipeline.learning.needs import FEWEST_READINGS, is_counter
from interwoven.pipeline.learning.sample import Marks, blanked
from interwoven.pipeline.relations.model import Input
from interwoven.pipeline.state import BREAK, FRESH, HELD, MISSING
from interwoven.schemas.reading import state_column

# A value is wild if it lies this many ranges outside the range of all but this share of values at either end.
WILD = 5
RARE = 0.005


class Sensors(NamedTuple):
    names: list[str]  # By column.
    counters: Mapping[str, bool]  # Where it is known already whether a sensor is a counter.
    states: Mapping[str, list[str]]  # Of each sensor of text.
    on_change: Collection[str] = ()


class Table:
    """Sensors are in order of name, so that the model does not depend on the order in which they first reported."""

    def __init__(self, sensors: Sensors, values: Floats, marks: Marks) -> None:
        self._given, names = (sensors, values, marks), sensors.names
        self.states = _complete_states(sensors, values, marks)
        indicators = {state_column(sensor, state) for sensor, states in self.states.items() for state in states}
        fresh = marks == FRESH
        # One that reports on change, and seldom does, can still explain the others. Like a state, it is only an input.
        seldom = np.array([name in sensors.on_change for name in names], bool) & (fresh.sum(axis=0) < FEWEST_READINGS)
        fresh[:, seldom] |= (marks[:, seldom] == HELD) & fresh.any(axis=1, keepdims=True)
        usable = np.flatnonzero(fresh.sum(axis=0) >= FEWEST_READINGS).tolist()
        order = sorted(usable, key=names.__getitem__)
        self.names = [names[column] for column in order]
        self.values: Floats = np.ascontiguousarray(values.T[order])  # [sensor, frame]
        self.fresh: Flags = np.ascontiguousarray(fresh.T[order])
        frames = np.arange(len(values))
        # How many frames each one can look back without crossing a break.
        self.reach: Ints = frames - np.maximum.accumulate(np.where((marks == BREAK).any(axis=1), frames, -1)) - 1
        self.state = [names[column] in indicators or bool(seldom[column]) for column in order]
        self.counter = [
            sensors.counters[name] if name in sensors.counters else counts_up(row[fresh])
            for name, row, fresh in zip(self.names, self.values, self.fresh, strict=True)
        ]
        self.resets = np.zeros(len(order), bool)
        for sensor in np.flatnonzero(self.counter):
            self.resets[sensor] = (np.diff(self.values[sensor, self.fresh[sensor]]) < 0).any()
            rise = np.diff(self.values[sensor], prepend=np.nan)
            self.values[sensor] = np.where(rise >= 0, rise, np.nan)
        for row, fresh in zip(self.values, self.fresh, strict=True):
            row[_wild(row, fresh)] = np.nan
        self.fresh &= ~np.isnan(self.values)
        self.bridged: Floats = np.array([_bridged(row) for row in self.values]).reshape(self.values.shape)

    def without(self, frames: Flags) -> Table:
        sensors, values, marks = self._given
        return Table(sensors, *blanked(values, marks, frames))

    def input(self, sensor: int, lag: int = 0) -> Input:
        return Input(self.names[sensor], lag, self.counter[sensor])

    def lagged(self, pairs: list[tuple[int, int]], bridged: bool = False) -> Floats:
        """[pair, frame] for pairs of sensor and lag. NaN where there is no value, unless bridged."""
        source, frames = self.bridged if bridged else self.values, self.values.shape[1]
        columns = np.empty((len(pairs), frames))
        for column, (sensor, lag) in zip(columns, pairs, strict=True):
            column[:lag], column[lag:] = source[sensor, 0], source[sensor, : max(frames - lag, 0)]
            if not bridged and lag:
                column[self.reach < lag] = np.nan
        return columns


def _complete_states(sensors: Sensors, values: Floats, marks: Marks) -> dict[str, tuple[str, ...]]:
    """A state was off before it was first seen. Writes that in, and returns the states that the table has."""
    framed = {name: at for at, name in enumerate(sensors.names) if sensors.states and (marks[:, at] == FRESH).any()}
    found = {}
    for sensor, states in sorted(sensors.states.items()):
        if present := tuple(sorted(state for state in states if state_column(sensor, state) in framed)):
            found[sensor], own = present, [framed[state_column(sensor, state)] for state in present]
            mark, in_another = marks[:, own].max(axis=1), np.fmax.reduce(values[:, own], axis=1) == 1
            for column in own:
                lacking = (marks[:, column] == MISSING) & in_another
                values[lacking, column], marks[lacking, column] = 0, mark[lacking]
    return found


def counts_up(readings: NDArray[np.floating]) -> bool:
    changes = np.diff(readings)
    return is_counter(int(np.count_nonzero(changes > 0)), int(np.count_nonzero(changes < 0)))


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
