"""Single readings, from the Python API."""

import math
import struct
from collections.abc import Callable, Mapping
from contextlib import suppress
from datetime import datetime
from decimal import Decimal
from functools import lru_cache
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from interwoven.producers.tables.history import header_of
from interwoven.schemas.block import Block, BlockHeader
from interwoven.schemas.errors import InterwovenError
from interwoven.schemas.times import parse_micros, to_micros

_PLAIN = frozenset([float, int, bool, np.float64])


def block_of(asset: str, time: datetime | str, values: Mapping[Any, Any]) -> Block:
    """A time without a zone is UTC. Text goes as a state, so the engine refuses and counts such text as `Bad`."""
    if not hasattr(values, "items"):
        raise InterwovenError(
            f"values must map sensors to numbers, as a dict or a Series does, not {type(values).__name__}"
        )
    times = np.array([_micros(time)])
    if type(values) is dict and isinstance(asset, str) and _PLAIN.issuperset(map(type, values.values())):
        with suppress(struct.error):  # An integer that is too large.
            header, pack = _plain_form(asset, tuple(values))
            return Block(header, times, np.ndarray((1, len(values)), float, pack(*values.values())))
    numbers, states = {}, {}
    for name, value in values.items():
        sensor = str(name)
        numbers[sensor] = _number(sensor, value)
        if isinstance(value, str) and value.strip():
            states[sensor] = (value,)
    return Block(header_of(asset, tuple(numbers), states=states), times, np.array([list(numbers.values())], float))


@lru_cache(4096)
def _plain_form(asset: str, sensors: tuple[object, ...]) -> tuple[BlockHeader, Callable[..., bytes]]:
    return header_of(asset, tuple(map(str, sensors))), struct.Struct(f"{len(sensors)}d").pack


def _number(sensor: str, value: Any) -> float:
    if isinstance(value, str):
        with suppress(ValueError):
            if math.isfinite(float(value)):
                raise InterwovenError(f"{sensor!r} is the text {value[:40]!r}, not a number: convert it with float()")
        return 0.0 if value.strip() else math.nan
    if isinstance(value, Real | Decimal | np.bool_):
        try:
            return float(value)
        except OverflowError:
            return math.inf
    if value is None or value is pd.NA or value is pd.NaT or value is np.ma.masked:
        return math.nan
    raise InterwovenError(f"{sensor!r} is a {type(value).__name__}, not a number or text: leave it out of the values")


def _micros(time: object) -> int:
    if isinstance(time, str):
        return parse_micros(time)
    if isinstance(time, np.datetime64):
        time = pd.Timestamp(time)
    if not isinstance(time, datetime) or time != time:
        raise InterwovenError(f"the time is {str(time)[:40]}, not a datetime or ISO 8601 text")
    # pandas' own arithmetic takes longer than all the rest.
    return to_micros(time.to_pydatetime(warn=False) if isinstance(time, pd.Timestamp) else time)
