"""The columns of a chunk: their names, and the few types that the readers of times and numbers have to know."""

from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from datetime import date, time

import pyarrow as pa

from interwoven.producers.conventions.names import tidy
from interwoven.producers.tables.numbers import PADDING
from interwoven.producers.tables.roles import UNNAMED
from interwoven.schemas.errors import InterwovenError

_KEPT = (pa.types.is_integer, pa.types.is_floating, pa.types.is_boolean, pa.types.is_timestamp, pa.types.is_date)


def named(chunk: pa.Table) -> pa.Table:
    names = [tidy(name).strip(PADDING) or f"{UNNAMED} {at}" for at, name in enumerate(chunk.column_names, 1)]
    if len(set(names)) < len(names):
        raise InterwovenError(f"two columns are named {Counter(names).most_common(1)[0][0]!r}: rename one")
    return pa.table(list(map(_simple, chunk.columns)), names)


def cells_of(chunk: pa.Table, name: str) -> pa.Array:
    """JSON Lines can lack a column in one chunk."""
    if chunk.schema.get_field_index(name) < 0:
        return pa.nulls(len(chunk), pa.string())
    return chunk[name].chunk(0) if chunk[name].num_chunks == 1 else chunk[name].combine_chunks()


def column_of(values: Sequence[object]) -> pa.Array:
    """From Python's values. If their types differ, they become text."""
    types = set(map(type, values)) - {type(None)}
    if types <= {int, float} or types in ({bool}, {str}):
        with suppress(pa.ArrowInvalid, OverflowError, UnicodeError):
            return pa.array(values)
    return pa.array([text_of(value) for value in values], pa.string())


def text_of(value: object) -> str | None:
    """A fraction gets an exponent, so that its point is never taken for a mark of thousands."""
    if value is None or value != value:
        return None
    if isinstance(value, float):
        text = repr(float(value))
        return text.removesuffix(".0") if value.is_integer() or "e" in text or "inf" in text else f"{text}e0"
    return value.isoformat() if isinstance(value, date | time) else str(value).encode(errors="replace").decode()


def _simple(column: pa.ChunkedArray) -> pa.ChunkedArray | pa.Array:
    kind = column.type
    if pa.types.is_string(kind) or any(is_kind(kind) for is_kind in _KEPT):
        return column
    if pa.types.is_dictionary(kind):
        return _simple(column.cast(kind.value_type))
    try:
        return column.cast(pa.float64() if pa.types.is_decimal(kind) else pa.string())
    except pa.ArrowException:
        return column_of(column.to_pylist())
