"""Recognises a stopped machine: several sensors, such as speed, flow and power, that fall to zero together."""

import math

import numpy as np

from interwoven.pipeline.learning.table import ZERO, Table

# A sensor that is at zero for more of the time than this is an occasional signal, not a sign of running.
MOST_STOPPED = 0.8

# Two sensors stop together if this share of the frames in which either is at zero have both there.
TOGETHER = 0.8

# Fewer sensors than these, in number or as a share, are one part of the asset switching off.
FEWEST_SENSORS = 3
LEAST_SHARE = 0.2


def quorum(sensors: int) -> int:
    return max(FEWEST_SENSORS, math.ceil(LEAST_SHARE * sensors))


def find_stop_levels(table: Table) -> dict[str, float]:
    """The sensors that show a stop, and the level below which each does. Empty if no stop was seen."""
    values = table.bridged[:, table.fresh.any(axis=0)]
    levels = ZERO * values.max(axis=1, initial=0)
    zero = np.abs(values) < levels[:, None]
    times = zero.sum(axis=1)
    one_sided = (values >= -levels[:, None]).all(axis=1) & ~np.array(table.counter, bool) & ~np.array(table.state, bool)
    able = np.flatnonzero(one_sided & (times > 0) & (times <= MOST_STOPPED * values.shape[1]))
    both = zero[able].astype(float) @ zero[able].T
    together = both >= TOGETHER * (times[able] + times[able, None] - both)
    group = max((able[row] for row in together), key=len, default=able)
    if len(group) < quorum(len(values)):
        return {}
    return {table.names[sensor]: float(levels[sensor]) for sensor in group}
