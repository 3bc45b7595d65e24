"""Sensors that report only when they change. Their silence means "as before", so their value is held for any time."""

import math
from collections.abc import Collection
from typing import Any

import numpy as np

from interwoven.pipeline.compiled import Item, step
from interwoven.pipeline.state import Arrays
from interwoven.schemas.block import LOST
from interwoven.schemas.settings import AssetSettings

# Two intervals keep a rhythm if neither is this many times the other. One pair in five of random ones does.
ALIKE = 1.5

# So many intervals more must break a rhythm than keep it before a steady sensor counts as on-change, or the reverse.
RHYTHM_MEMORY = 16


def declare(arrays: Arrays, columns: dict[str, int], announced: Collection[str], settings: AssetSettings) -> None:
    """The settings have the last word, and then what the feed has announced. Otherwise a sensor's rhythm decides."""
    arrays.sensors["declared"] = 0
    if announced or settings.on_change is not None or settings.sensor:
        own = {name: table.on_change for name, table in (settings.sensor or {}).items() if table.on_change is not None}
        for column, name in enumerate(columns):
            sensor = name if name in own or name in announced else name.partition("=")[0]
            said = own.get(sensor, settings.on_change)
            arrays.sensors["declared"][column] = sensor in announced if said is None else 1 if said else -1


def holding(sensors: Item) -> Any:
    """Whether a sensor, or each of them, has a value that is held for good. So has one that has shown no rhythm yet."""
    declared = sensors["declared"]
    return ((declared > 0) | ((declared == 0) & (sensors["rhythm"] <= 0))) & ~np.isnan(sensors["held_value"])


holds_for_good = step(holding)


@step
def is_on_change(sensor: Item) -> bool:
    return bool(sensor.declared > 0 or (sensor.declared == 0 and sensor.rhythm < 0))


@step
def follow_rhythm(sensor: Item, age: int, value: float) -> None:
    """A sensor is polled if it reports with the others, at even intervals, or a value that has not changed."""
    is_even = age <= ALIKE * sensor.last_age + 1 and sensor.last_age <= ALIKE * age + 1
    if sensor.unheard <= 1 or value == sensor.last_value or (is_even and sensor.last_age):
        sensor.rhythm = min(sensor.rhythm + 1, RHYTHM_MEMORY)
    elif sensor.last_age:
        sensor.rhythm = max(sensor.rhythm - 1, -RHYTHM_MEMORY)
    sensor.last_age = age


@step
def hold_from_now(sensor: Item, value: float) -> None:
    """A change whose own frame cannot take it still says what the value is afterwards."""
    sensor.held_value = math.nan if value == LOST else value
