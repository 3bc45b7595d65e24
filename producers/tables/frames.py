"""DataFrames and single readings, from the Python API."""

import math
import struct
import sys
import warnings
from collections.abc import Callable, Mapping
from contextlib import suppress
from datetime import datetime
from functools import lru_cache
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from msgspec import structs

from interwoven.producers.tables.columns import column_of
from interwoven.producers.tables.history import History, header_of
from interwoven.producers.tables.review import Review
from interwoven.producers.tables.roles import TIME_NAMES, key_of
from interwoven.producers.tables.spool import Spool
from interwoven.producers.tables.table import read_table
from interwoven.producers.tables.words import Words
from interwoven.schemas.block import Block, BlockHeader
from interwoven.schemas.errors import InterwovenError
from interwoven.schemas.feeds import FileSettings
from interwoven.schemas.reading import is_state
from interwoven.schemas.times import parse_micros, to_micros

_INDEX = "the index"
_PLAIN = frozenset([float, int, bool, np.float64])


def has_times(frame: pd.DataFrame) -> bool:
    return isinstance(frame.index, pd.DatetimeIndex) or any(
        key_of(str(name)) in TIME_NAMES or pd.api.types.is_datetime64_any_dtype(kind)
        for name, kind in frame.dtypes.items()
    )


def histories_of(frame: pd.DataFrame, asset: str, settings: FileSettings, states_do: bool = False) -> list[History]:
    """`asset` names that of a table without an asset column. Notes become warnings, at the line of the user's call."""
    if not isinstance(frame, pd.DataFrame):
        raise InterwovenError(f"readings must be a pandas DataFrame, not {type(frame).__name__}")
    columns = [(str(name), _column(cells)) for name, cells in frame.items()]
    if isinstance(frame.index, pd.DatetimeIndex):
        columns.append((_INDEX, pa.array(frame.index)))
        settings = structs.replace(settings, time_column=_INDEX)
    chunk, spool, words = pa.table([cells for _, cells in columns], [name for name, _ in columns]), Spool(), Words()
    table, review, histories = (
        read_table(lambda plain: [chunk], asset, settings, spool, words),
        Review(settings, False),
        [],
    )
    for name, part in table.assets.items():
        histories.append(history := History(name, spool, words))
        history.add(part, bool(table.roles.tag))
        review.add(history, table.has_local_times and not settings.timezone, table.roles.doubt)
    if not any(len(one.header.sensors) > (0 if states_do else len(one.header.states)) for one in histories):
        raise InterwovenError("; ".join([f"{asset} has no column of numbers beside the time", *review.notes()]))
    for note in [*table.notes, *review.notes()]:
        warnings.warn(note, stacklevel=3)
    return histories


def _column(cells: pd.Series[Any]) -> pa.Array:
    if cells.dtype == object:
        return column_of(cells.where(cells.notna(), None).tolist())
    return pa.array(cells.to_numpy()) if cells.dtype == np.float64 else pa.array(cells, from_pandas=True)


def block_of(asset: str, time: datetime | str, values: Mapping[str, Any]) -> Block:
    """One reading. A time without a zone is UTC."""
    if not hasattr(values, "items"):
        raise InterwovenError(
            f"values must map sensors to numbers, as a dict or a Series does, not {type(values).__name__}"
        )
    if not isinstance(time, datetime | str) or time != time:
        raise InterwovenError(f"the time is {time!r:.40}, not a datetime or ISO 8601 text")
    times = np.array([parse_micros(time) if isinstance(time, str) else _micros(time)])
    if type(values) is dict and isinstance(asset, str) and _PLAIN.issuperset(map(type, values.values())):
        with suppress(struct.error):  # An integer that is too large.
            header, pack = _plain_form(asset, tuple(values))
            return Block(header, times, np.ndarray((1, len(values)), float, pack(*values.values())))
    numbers, states = {}, {}
    for sensor, value in values.items():
        if isinstance(value, str) and is_state(value):
            numbers[sensor], states[sensor] = 0.0, (value,)
            continue
        absent = value is None or value is pd.NA
        if not absent and not isinstance(value, Real | np.bool_):
            raise InterwovenError(f"{sensor!r} of {asset!r} is {value!r:.40}, not a number")
        numbers[sensor] = (
            math.nan if absent else math.inf if isinstance(value, int) and abs(value) > sys.float_info.max else value
        )
    return Block(header_of(asset, tuple(numbers), states=states), times, np.array([list(numbers.values())], float))


@lru_cache(4096)
def _plain_form(asset: str, sensors: tuple[str, ...]) -> tuple[BlockHeader, Callable[..., bytes]]:
    return header_of(asset, sensors), struct.Struct(f"{len(sensors)}d").pack


def _micros(time: datetime) -> int:
    """pandas' own arithmetic takes longer than all the rest."""
    return to_micros(time.to_pydatetime(warn=False) if isinstance(time, pd.Timestamp) else time)
