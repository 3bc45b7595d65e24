"""Reading a file into blocks, beside pandas.read_csv, which is told the dialect and leaves the times as text."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from benchmarks.feed import table_of
from benchmarks.speed.timing import Bench, Result, compared, in_turns, timed
from interwoven.producers.files.recording import read_files


class Kind(NamedTuple):
    rows: int  # Of 50 sensors.
    is_long: bool = False
    dates: str = "%Y-%m-%dT%H:%M:%SZ"
    dialect: dict[str, Any] | None = None


KINDS = {
    "wide": Kind(200_000),
    "small wide": Kind(5000),
    "German": Kind(200_000, dates="%d.%m.%Y %H:%M:%S", dialect={"sep": ";", "decimal": ","}),
    "long": Kind(40_000, is_long=True),
}


def results(bench: Bench) -> Iterator[Result]:
    for name, kind in KINDS.items():
        frame, path, dialect = table_of(kind.rows, bench.seed), bench.folder / "plant.csv", kind.dialect or {}
        frame.index = pd.DatetimeIndex(frame.index).strftime(kind.dates)
        table = pd.DataFrame({"value": frame.rename_axis(columns="tag").stack()}) if kind.is_long else frame
        table.to_csv(path, **dialect)
        if not np.array_equal(np.vstack(_read(path)), frame):
            raise SystemExit(f"the {name} file was misread")
        own, peer = in_turns(bench.laps, timed(partial(_read, path)), timed(partial(pd.read_csv, path, **dialect)))
        yield compared(f"Reading a {name} CSV, {path.stat().st_size / 1e6:.0f} MB / `read_csv`", own, peer, 0.5)


def _read(path: Path) -> list[Any]:
    return [block.values for asset in read_files([path]).assets for block in asset.blocks()]
