"""DataFrames, from the Python API."""

import warnings
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from msgspec import structs

from interwoven.producers.tables.columns import column_of
from interwoven.producers.tables.history import History
from interwoven.producers.tables.review import Review
from interwoven.producers.tables.roles import TIME_NAMES, key_of
from interwoven.producers.tables.spool import Spool
from interwoven.producers.tables.table import read_table
from interwoven.producers.tables.words import Words
from interwoven.schemas.errors import InterwovenError
from interwoven.schemas.feeds import FileSettings

_INDEX = "the index"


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
