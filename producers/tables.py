"""Turns a table with a time column and a column for each sensor into one block for each asset."""

import math
import re
import sys
import warnings
from collections.abc import Mapping
from datetime import datetime
from numbers import Real
from typing import Any, NamedTuple

import msgspec
import numpy as np
import pandas as pd

from interwoven.schemas.block import Block, BlockHeader
from interwoven.schemas.errors import InterwovenError
from interwoven.schemas.limits import MAX_NAME_LENGTH, MAX_SENSORS, MAX_STATES
from interwoven.schemas.reading import is_state
from interwoven.schemas.times import parse_time, to_micros
from interwoven.schemas.wording import counted, some

TIME_COLUMNS = ("time", "timestamp", "datetime", "date", "ts")
ASSET_COLUMN = "asset"
_UNNAMED = "unnamed column"

# If more rows than this share repeat a time with other values, they are not one asset's frames.
MOST_CONFLICTS = 0.2

# A column of text that changes in more than this share of rows is no state of the machine.
MOST_TURNS = 0.4


class Feed(NamedTuple):
    blocks: list[Block]  # Each in time order.
    notes: list[str]  # What was assumed or left out.


def time_column(table: pd.DataFrame) -> Any:
    """The label of the column that holds times, or None."""
    by_name = {str(column).strip().lower(): column for column in reversed(table.columns)}
    named = (by_name[name] for name in TIME_COLUMNS if name in by_name)
    typed = (column for column, dtype in table.dtypes.items() if pd.api.types.is_datetime64_any_dtype(dtype))
    return next(named, next(typed, None))


def feed_of(table: pd.DataFrame, asset: str, announce_states: bool = True) -> Feed:
    """`asset` names the asset of a table that has no asset column."""
    if not isinstance(table, pd.DataFrame):
        raise InterwovenError(f"readings must be a pandas DataFrame, not {type(table).__name__}")
    names = pd.Index([str(column).strip() or f"{_UNNAMED} {at}" for at, column in enumerate(table.columns, 1)])
    if names.has_duplicates:
        raise InterwovenError(f"two columns are named {names[names.duplicated()][0]!r}: rename one")
    if not len(table):
        raise InterwovenError("there are no rows")
    notes: list[str] = []
    table = table.set_axis(names, axis=1)
    if isinstance(table.index, pd.DatetimeIndex):
        stamps = table.index.to_series(name="the index")
    elif (column := time_column(table)) is not None:
        stamps = table.pop(column)
        if re.match(r"\d{4}-\d\d-\d\d", column):
            raise InterwovenError("the first line holds readings: add a header with time and the sensors' names")
    else:
        found = ", ".join(f"{name!r:.40}" for name in names[:8]) + (", …" if len(names) > 8 else "")
        wanted = f"the first line must be the header and name one ({', '.join(TIME_COLUMNS)})"
        raise InterwovenError(f"no time column: {wanted}, and it has {found}")
    owner = next((table.pop(name) for name in list(table.columns) if name.lower() == ASSET_COLUMN), None)
    states = {name: texts for name in table.columns if (texts := _states(table[name]))}
    read = (
        (name, _codes(table[name], states[name]) if name in states else _numbers(table[name], notes))
        for name in table.columns
    )
    sensors = {name: values for name, values in read if values is not None}
    notes += [f"read {name} as states: {some(list(texts))}" for name, texts in states.items() if announce_states]
    if len(sensors) == len(states):
        raise InterwovenError("no column of numbers beside the time: there is nothing to monitor")
    if len(sensors) > MAX_SENSORS:
        raise InterwovenError(f"{len(sensors):,} sensors: an asset may have {MAX_SENSORS:,} at most")
    values = np.column_stack(list(sensors.values()))
    times, usable = _times(stamps, values, notes)
    if owner is None:
        owners = {asset: np.arange(len(times))}
    else:
        owners = {str(name).strip(): np.asarray(rows) for name, rows in owner.groupby(owner.to_numpy()).indices.items()}
        if (usable & owner.isna().to_numpy()).any():
            raise InterwovenError(f"row {(usable & owner.isna().to_numpy()).argmax() + 1} has no asset")
    blocks = []
    for name, rows in owners.items():
        rows = rows[usable[rows]]
        if not len(rows):
            continue
        rows = rows[np.argsort(times[rows], kind="stable")]
        in_place = len(rows) == len(times) and (np.diff(rows) == 1).all()
        block = Block(header_of(name, tuple(sensors), states=states), times[rows], values if in_place else values[rows])
        _check_turns(table[[name for name in table.columns if name not in sensors or name in states]].iloc[rows])
        _check_repeats(block, notes)
        blocks.append(block)
    return Feed(blocks, notes)


def blocks_of(table: pd.DataFrame, asset: str) -> list[Block]:
    """For the Python API: the notes become warnings, at the line of the user's call."""
    blocks, notes = feed_of(table, asset, announce_states=False)
    for note in notes:
        warnings.warn(note, stacklevel=3)
    return blocks


def block_of(asset: str, time: datetime | str, values: Mapping[str, Any]) -> Block:
    """One reading. A time without a zone is UTC."""
    if not hasattr(values, "items"):
        raise InterwovenError(
            f"values must map sensors to numbers, as a dict or a Series does, not {type(values).__name__}"
        )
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
    if not isinstance(time, datetime | str) or pd.isna(time):
        raise InterwovenError(f"the time is {time!r:.40}, not a datetime or ISO 8601 text")
    micros = to_micros(parse_time(time) if isinstance(time, str) else time)
    return Block(
        header_of(asset, tuple(numbers), states=states), np.array([micros]), np.array([list(numbers.values())], float)
    )


def header_of(
    asset: str, sensors: tuple[str, ...] = (), flush: bool = False, states: dict[str, Any] | None = None
) -> BlockHeader:
    try:
        return msgspec.convert(
            {"asset": asset, "sensors": sensors, "flush": flush, "states": states or {}}, BlockHeader
        )
    except msgspec.ValidationError as error:
        raise InterwovenError(f"names are text of 1 to {MAX_NAME_LENGTH} characters: {error}") from None


def _times(stamps: "pd.Series[Any]", values: np.ndarray, notes: list[str]) -> tuple[np.ndarray, np.ndarray]:
    """Microseconds, and which rows have a time."""
    if pd.api.types.is_numeric_dtype(stamps):
        parsed = pd.Series(pd.NaT, stamps.index, "datetime64[us, UTC]")
    else:
        text = not pd.api.types.is_datetime64_any_dtype(stamps)
        parsed = pd.to_datetime(
            stamps.astype("str").str.strip() if text else stamps, utc=True, format="ISO8601", errors="coerce"
        )
    usable = parsed.notna().to_numpy()
    bad = ~usable
    bad[bad] = stamps.notna().to_numpy()[bad] | ~np.isnan(values[bad]).all(axis=1)  # Blank rows lose nothing.
    if bad.any() or not usable.any():
        example = f"{str(stamps.iloc[bad.argmax()])!r:.40} in row {bad.argmax() + 1} of {stamps.name}"
        if bad.sum() >= usable.sum():
            raise InterwovenError(
                f"{example} is not an ISO 8601 time: write date and time in one column, like 2027-01-02T10:00:00Z"
            )
        notes.append(f"left out {counted(bad.sum(), 'row')} without an ISO 8601 time, such as {example}")
    if pd.Timestamp(stamps.iloc[usable.argmax()]).tzinfo is None:
        notes.append("times have no zone and are read as UTC")
    return parsed.dt.as_unit("us").dt.tz_localize(None).to_numpy().view(np.int64), usable


def _states(column: "pd.Series[Any]") -> tuple[str, ...]:
    """Empty unless the column holds a few texts and no numbers."""
    if pd.api.types.is_numeric_dtype(column) or str(column.name).startswith(_UNNAMED):
        return ()
    values = column.dropna().unique()
    if len(values) > 4 * MAX_STATES or not all(isinstance(value, str) for value in values):
        return ()
    texts = sorted({value.strip() for value in values} - {""})
    return tuple(texts) if len(texts) <= MAX_STATES and all(map(is_state, texts)) else ()


def _codes(column: "pd.Series[Any]", states: tuple[str, ...]) -> np.ndarray:
    codes = pd.Index(states).get_indexer(pd.Index(column.astype("string").str.strip()))
    return np.where(codes < 0, np.nan, codes)


def _numbers(column: "pd.Series[Any]", notes: list[str]) -> np.ndarray | None:
    if str(column.name).startswith(_UNNAMED):
        if column.notna().any():
            notes.append(f"left out the {column.name}")
        return None
    if pd.api.types.is_numeric_dtype(column):
        return column.to_numpy(float, na_value=np.nan)
    text = column.astype("string").str.strip().str.lower().replace({"true": "1", "false": "0"})
    text = text.mask(text.isin(["", "nan"]))
    bad = (pd.to_numeric(text, errors="coerce").isna() & text.notna()).to_numpy(bool)
    if text[bad].str.fullmatch(r"[-+]?\d[\d. ']*,\d[\d,.]*(e[-+]?\d+)?").any():
        example = text[bad][text[bad].str.contains(",")].iloc[0]
        raise InterwovenError(f"{column.name} has commas in numbers, such as {example!r:.40}: write them like 1234.5")
    if bad.sum() == text.notna().sum():
        notes.append(f"left out the column {column.name}, which holds no numbers")
        return None
    if bad.any():
        example = f"{column.iloc[bad.argmax()]!r:.40} in row {bad.argmax() + 1}"
        notes.append(f"left out {counted(bad.sum(), 'cell')} of {column.name} without a number, such as {example}")
    return text.mask(bad, "nan").fillna("nan").to_numpy(object).astype(float)


def _check_turns(texts: pd.DataFrame) -> None:
    """A few names that take turns in a column of text say whose each row is. Such rows must not be mixed."""
    for name, column in texts.items():
        codes, names = pd.factorize(column.dropna())
        if 1 < len(names) <= len(codes) / 4 and np.count_nonzero(np.diff(codes)) > MOST_TURNS * len(texts):
            problem = f"the column {name} seems to name each row's sensor or asset, such as {names[0]!r:.40}"
            raise InterwovenError(f"{problem}: give each sensor a column, name it `asset`, or remove it")


def _check_repeats(block: Block, notes: list[str]) -> None:
    again = np.flatnonzero(np.diff(block.times) == 0)
    with np.errstate(invalid="ignore"):
        conflicts = int((np.abs(block.values[again] - block.values[again + 1]) > 0).any(axis=1).sum())
    problem = f"{conflicts:,} rows of {block.header.asset} repeat a time with other values"
    if conflicts > MOST_CONFLICTS * len(block.times):
        advice = "give each sensor a column, each asset a name in an `asset` column, and times all their digits"
        raise InterwovenError(f"{problem}: {advice}")
    if conflicts:
        notes.append(f"{problem}; the first stands")
