"""Turns the rarer layouts of a table into one reading a row."""

import re
from collections.abc import Iterable, Iterator

import pyarrow as pa
import pyarrow.compute as pc

from interwoven.producers.conventions.quality import own_qualities
from interwoven.producers.tables.roles import columns_of_times, key_of
from interwoven.schemas.feeds import FileSettings

# Ignition's history has a column for each type of value.
_TYPED_VALUES = ("floatvalue", "intvalue", "stringvalue")


def reshaped(chunks: Iterable[pa.Table], settings: FileSettings, notes: list[str]) -> Iterator[pa.Table]:
    groups: list[list[str]] | None = None
    for chunk in filter(len, chunks):
        if groups is None:
            groups = [] if settings.time_column else _groups(chunk)
            notes += ["each sensor has a column of times of its own"] if groups else []
        yield _stacked(chunk, groups) if groups else _with_one_value(chunk)


def _groups(chunk: pa.Table) -> list[list[str]]:
    """If the columns come in equal groups that each start with times, as a trend's export has them."""
    names, times = chunk.column_names, columns_of_times(chunk)
    size = len(names) // max(len(times), 1)
    if len(times) < 2 or size < 2 or names[::size] != times or len(names) % size:
        return []
    return [names[first : first + size] for first in range(0, len(names), size)]


def _stacked(chunk: pa.Table, groups: list[list[str]]) -> pa.Table:
    parts, qualities = [], own_qualities(chunk.column_names)
    for time, *names in groups:
        for name in (name for name in names if name not in qualities.values()):
            tag = pa.repeat(re.sub(r"(?i)(?<=.)[ _.]ValueY?$", "", name), len(chunk))
            part = {"time": chunk[time], "tag": tag, "value": chunk[name]}
            part |= (
                {"quality": chunk[qualities[name]] if name in qualities else pa.nulls(len(chunk))} if qualities else {}
            )
            texts = pa.table({key: cells.cast(pa.string()) for key, cells in part.items()})
            parts.append(texts.filter(pc.is_valid(texts["time"])))
    return pa.concat_tables(parts)


def _with_one_value(chunk: pa.Table) -> pa.Table:
    typed = [name for name in chunk.column_names if key_of(name) in _TYPED_VALUES]
    if len(typed) < 2 or "tagpath" not in map(key_of, chunk.column_names):
        return chunk
    texts = (pc.if_else(pc.equal(text := chunk[name].cast(pa.string()), "NULL"), None, text) for name in typed)
    return chunk.drop_columns(typed).append_column("value", pc.coalesce(*texts))
