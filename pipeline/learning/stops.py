"""Finds the sensors, such as speed, flow and power, that show a machine's load and fall to zero when it stops."""

import math

import numpy as np

from interwoven.pipeline.compiled import Floats, one_thread
from interwoven.pipeline.learning.profiles import ZERO
from interwoven.pipeline.learning.table import Table
from interwoven.pipeline.relations.model import Relation
from interwoven.pipeline.relations.subset import standardised

# A sensor that is at zero for more of the time than this is an occasional signal, not a sign of running.
MOST_STOPPED = 0.8

# At zero it mostly rests within this share of that band. A temperature that is near zero in winter does not.
AT_REST = 0.3

# A sensor stops with another if it is at zero in this share of the frames in which that one is, and those are this
# share of its own: it may be at zero while the machine idles, too.
TOGETHER = 0.9
OR_IDLING = 0.3

# Fewer sensors than these, in number or as a share, are one part of the asset switching off.
FEWEST_SENSORS = 3
LEAST_SHARE = 0.2

# The correlation from which a sensor moves with the load.
WITH_LOAD = 0.8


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
    able = able[[_rests(values[sensor, zero[sensor]], levels[sensor]) for sensor in able]] if len(able) else able
    both = zero[able].astype(float) @ zero[able].T
    together = (both >= TOGETHER * times[able, None]) & (both >= OR_IDLING * times[able])
    group = max((able[row] for row in together), key=len, default=able)
    if len(group) < quorum(len(values)):
        return {}
    return {table.names[sensor]: float(levels[sensor]) for sensor in group}


def _rests(at_zero: Floats, level: float) -> bool:
    return bool(np.quantile(np.abs(at_zero), 0.75) <= AT_REST * level)


def find_load_sensors(table: Table, relations: tuple[Relation, ...]) -> tuple[str, ...]:
    """Tied sensors that follow the first principal component. A stop takes them all down, and a fault only some."""
    slow = {relation.target.sensor for relation in relations if relation.form == "lagged"}
    tied = {name for relation in relations if relation.ties for name in relation.sensors} - slow
    sensors = [at for at, name in enumerate(table.names) if name in tied and not (table.counter[at] or table.state[at])]
    if len(sensors) < FEWEST_SENSORS:
        return ()
    unit = standardised(table.bridged[sensors][:, table.fresh.any(axis=0)])
    with one_thread():
        variances, directions = np.linalg.eigh(unit @ unit.T)
    correlations = directions[:, -1] * np.sqrt(variances[-1]) * np.copysign(1, directions[:, -1].sum())
    found = tuple(table.names[at] for at, one in zip(sensors, correlations, strict=True) if one >= WITH_LOAD)
    return found if len(found) >= FEWEST_SENSORS else ()
