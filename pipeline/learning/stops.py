"""Recognises a stopped machine: several sensors, such as speed, flow and power, that fall to zero together."""

import numpy as np

from interwoven.pipeline.learning.table import Table
from interwoven.pipeline.relations.model import Model
from interwoven.pipeline.state import Arrays

# A sensor is at zero within this share of its highest value.
ZERO = 0.05

# One that is at zero for more of the time than this is an occasional signal, not a sign of running.
MOST_STOPPED = 0.8

# Two sensors stop together if this share of the frames in which either is at zero have both there.
TOGETHER = 0.8

# Fewer sensors than these, in number or as a share, are one part of the asset switching off.
FEWEST_SENSORS = 3
LEAST_SHARE = 0.2


def find_stop_levels(table: Table) -> dict[str, float]:
    """The sensors that show a stop, and the level below which each does. Empty if no stop was seen."""
    values = table.bridged[:, table.fresh.any(axis=0)]
    levels = ZERO * values.max(axis=1, initial=0)
    zero = np.abs(values) < levels[:, None]
    times = zero.sum(axis=1)
    one_sided = (values >= -levels[:, None]).all(axis=1) & ~np.array(table.counter, bool)
    able = np.flatnonzero(one_sided & (times > 0) & (times <= MOST_STOPPED * values.shape[1]))
    both = zero[able].astype(float) @ zero[able].T
    together = both >= TOGETHER * (times[able] + times[able, None] - both)
    group = max((able[row] for row in together), key=len, default=able)
    if len(group) < max(FEWEST_SENSORS, LEAST_SHARE * len(values)):
        return {}
    return {table.names[sensor]: float(levels[sensor]) for sensor in group}


def is_stopped(arrays: Arrays, model: Model, columns: dict[str, int]) -> bool:
    last = arrays.sensors["last_value"]
    return bool(model.stop_levels) and all(
        abs(last[columns[name]]) < level for name, level in model.stop_levels.items()
    )
