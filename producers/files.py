"""Reads CSV and Parquet files of readings."""

import csv
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow
import pyarrow.csv

from interwoven.producers.tables import ASSET_COLUMN, Feed, feed_of, header_of
from interwoven.schemas.block import Block
from interwoven.schemas.errors import InterwovenError

_PARQUET = (".parquet", ".pq")
_EXTENSIONS = (".csv", ".tsv", ".txt", ".dat", ".gz", ".bz2", ".zst", *_PARQUET)
_SEPARATORS = ",;\t|"

# Holds the header of the widest file allowed.
_HEADER_BYTES = 2**20


def read_files(paths: Iterable[Path]) -> Feed:
    """One block for each asset, whichever files its rows are in."""
    parts: dict[str, list[Block]] = {}
    notes = []
    for path in paths:
        with naming(path):
            feed = feed_of(read_table(path), asset_name(path))
        notes += [f"{path}: {note}" for note in feed.notes]
        for block in feed.blocks:
            parts.setdefault(block.header.asset, []).append(block)
    return Feed([_joined(blocks) for blocks in parts.values()], notes)


@contextmanager
def naming(path: Path) -> Iterator[None]:
    """Whatever is wrong with the file becomes one line that starts with its name."""
    try:
        yield
    except (InterwovenError, OSError, pyarrow.ArrowException) as error:
        raise InterwovenError(f"{path}: {str(error).splitlines()[0][:300]}") from None


def asset_name(path: Path) -> str:
    """
    >>> asset_name(Path("exports/line.4.csv.gz"))
    'line.4'
    """
    while path.suffix.lower() in _EXTENSIONS:
        path = path.with_suffix("")
    return path.name


def read_table(path: Path) -> pd.DataFrame:
    if not path.is_file():
        raise InterwovenError("is a folder or a pipe: name a file" if path.exists() else "no such file")
    if path.suffix.lower() in _PARQUET:
        return pd.read_parquet(path)
    with pyarrow.input_stream(path) as stream:
        lines = stream.read(_HEADER_BYTES).lstrip().splitlines()
    try:
        header = lines[0].decode("utf-8-sig") if lines else ""
    except UnicodeDecodeError:
        raise InterwovenError("is not UTF-8 text: save it as CSV in UTF-8, or as Parquet") from None
    if not header:
        raise InterwovenError("is empty")
    separator = max(_SEPARATORS, key=lambda one: len(next(csv.reader([header], delimiter=one))))
    names = next(csv.reader([header], delimiter=separator))
    as_text = {name: pyarrow.string() for name in names if name.strip().lower() == ASSET_COLUMN}
    try:
        table = pyarrow.csv.read_csv(
            path,
            parse_options=pyarrow.csv.ParseOptions(delimiter=separator, invalid_row_handler=_skip_if_blank),
            convert_options=pyarrow.csv.ConvertOptions(
                column_types=as_text, null_values=[""], strings_can_be_null=True
            ),
        )
    except pyarrow.ArrowInvalid as error:
        raise InterwovenError(f"the first line must be the header, and every row match it: {error}") from None
    if binary := [field.name for field in table.schema if field.type == pyarrow.binary()]:
        raise InterwovenError(f"the column {binary[0]} is not UTF-8 text: save the file as CSV in UTF-8")
    return pd.DataFrame(table.to_pandas())


def _skip_if_blank(row: pyarrow.csv.InvalidRow) -> str:
    return "error" if row.text.strip(f" {_SEPARATORS}") else "skip"


def _joined(blocks: list[Block]) -> Block:
    if len(blocks) == 1:
        return blocks[0]
    parts, states = (
        [pd.DataFrame(block.values, block.times, block.header.sensors) for block in blocks],
        dict[str, list[str]](),
    )
    for part, block in zip(parts, blocks, strict=True):
        for sensor, own in block.header.states.items():
            known = states[sensor] = list(dict.fromkeys([*states.get(sensor, ()), *own]))
            part[sensor] = part[sensor].map(dict(enumerate(map(known.index, own))))
    for part, block in zip(parts, blocks, strict=True):
        for sensor in states.keys() & set(block.header.sensors) - block.header.states.keys():
            if part[sensor].notna().any():
                raise InterwovenError(f"{sensor} of {block.header.asset} is text in one file and numbers in another")
    table = pd.concat(parts).sort_index(kind="stable")
    header = header_of(blocks[0].header.asset, tuple(table.columns), states=states)
    return Block(header, table.index.to_numpy(np.int64), table.to_numpy(float))
