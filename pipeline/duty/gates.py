"""Chooses the sensors that show an asset's duty, from the settings or from its model."""

import math

import numpy as np

from interwoven.pipeline.learning.profiles import ZERO
from interwoven.pipeline.learning.stops import quorum
from interwoven.pipeline.relations.model import Model
from interwoven.pipeline.state import GATE, WINDOWS, Arrays
from interwoven.schemas.condition import parse_condition
from interwoven.schemas.settings import AssetSettings
from interwoven.schemas.times import HOUR, NEVER, parse_duration

# A sensor is idle below this share of its usual value, if it shows stops, or this share of the lowest that it learned.
IDLE_OF_USUAL = 0.25
IDLE_OF_LOWEST = 0.7

# In a stop, one of the sensors that show it may be off zero, by an offset or the weather, up to this share of usual.
RUNNING = 0.3

# If no start was learned, relations get this long after one to hold again: bearings and oil take that long to warm.
WARM_UP = HOUR

_Gate = tuple[int, bool, float, float, float, float, float, float]


def with_gates(arrays: Arrays, model: Model | None, columns: dict[str, int], settings: AssetSettings) -> Arrays:
    head, step = arrays.head[0], int(arrays.head[0]["step"])
    gates = _low_gates(model, columns) if model else []
    head["low_quorum"] = quorum(len(model.profiles)) if model else NEVER
    if settings.off_when:
        clauses, head["stop_quorum"] = parse_condition(settings.off_when)
        gates += [
            _stop(columns[one.column], one.low, one.high, one.outside) for one in clauses if one.column in columns
        ]
    else:
        levels = model.stop_levels or _unseen_stop_levels(model) if model else {}
        head["stop_quorum"] = max(len(model.stop_levels) - 1 if model else 0, head["low_quorum"])
        gates += [_stop(columns[name], -level, level) for name, level in levels.items()]
    knows_starts = model and model.stop_levels and not settings.off_when
    head["knows_load"] = bool(model and model.load_sensors)
    head["told_off"] = bool(settings.off_when)
    head["settle_frames"] = -(-parse_duration(settings.settle_for or "0s") // step)
    head["warm_frames"] = 0 if knows_starts or settings.settle_for else max(WARM_UP // step, WINDOWS[-1])
    return arrays._replace(gates=np.array(gates, GATE))


def _stop(column: int, low: float, high: float, outside: bool = False) -> _Gate:
    return column, outside, low, high, -math.inf, -math.inf, 0.0, math.inf


def _unseen_stop_levels(model: Model) -> dict[str, float]:
    """Without a stop to go by, any of the sensors that stayed well above zero may show one."""
    return {name: ZERO * one.high for name, one in model.profiles.items() if one.low > 2 * ZERO * one.high > 0}


def _low_gates(model: Model, columns: dict[str, int]) -> list[_Gate]:
    """Only sensors that are tied to others show idling. If a fault took them down instead, that tie breaks."""
    tied = {sensor for relation in model.relations if relation.ties for sensor in relation.sensors}
    gates = []
    for level in model.relations:
        name = level.target.sensor
        profile = model.profiles[name]
        if level.form == "level" and profile.spread:
            down = profile.low if profile.low > 2 * ZERO * profile.high else -math.inf
            usual = profile.usual if name in model.stop_levels else -math.inf
            idle = max(IDLE_OF_USUAL * usual, IDLE_OF_LOWEST * down) if name in tied else -math.inf
            runs = profile.low if name in model.load_sensors and not model.stop_levels else math.inf
            runs = RUNNING * profile.usual if name in model.stop_levels else runs
            if (max(idle, down) > 0 or runs < math.inf) and not profile.counter:
                gates.append((columns[name], False, math.inf, math.inf, idle, down, level.motion, runs))
    return gates
