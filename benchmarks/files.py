"""Times reading a file into blocks beside pandas.read_csv, which is told the dialect and leaves the times as text."""

import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from statistics import median
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from benchmarks.feed import SENSORS, START, Feed
from interwoven.producers.files.recording import read_files

TARGET = 0.5


class Kind(NamedTuple):
    rows: int  # Of 50 sensors.
    is_long: bool = False
    dates: str = "%Y-%m-%dT%H:%M:%SZ"
    dialect: dict[str, Any] | None = None


KINDS = {
    "wide CSV": Kind(200_000),
    "small wide CSV": Kind(5000),
    "German CSV": Kind(200_000, dates="%d.%m.%Y %H:%M:%S", dialect={"sep": ";", "decimal": ","}),
    "long CSV": Kind(40_000, is_long=True),
}


def name_of(kind: str) -> str:
    return f"file reading, {kind} / pandas.read_csv"


def ratio(name: str, laps: int) -> float:
    kind, feed = KINDS[name], Feed(1)
    times = pd.date_range(pd.Timestamp(START, unit="us"), periods=kind.rows, freq="s").strftime(kind.dates)
    frame = pd.DataFrame(np.vstack([feed.next_rows() for _ in times]), times.rename("time"), SENSORS)
    table = pd.DataFrame({"value": frame.rename_axis(columns="tag").stack()}) if kind.is_long else frame
    with tempfile.TemporaryDirectory() as folder:
        path, dialect = Path(folder, "plant.csv"), kind.dialect or {}
        table.to_csv(path, **dialect)
        if not np.array_equal(np.vstack(_read(path)), frame):
            raise SystemExit(f"{name} was misread")
        own, peer = _seconds(lambda: _read(path), laps), _seconds(lambda: pd.read_csv(path, **dialect), laps)
        size = path.stat().st_size / 1e6
    print(f"{name}, {size:.1f} MB: {size / own:.0f} MB a CPU second, and pandas {size / peer:.0f}", file=sys.stderr)
    return peer / own


def _read(path: Path) -> list[Any]:
    return [block.values for asset in read_files([path]).assets for block in asset.blocks()]


def _seconds(work: Callable[[], object], laps: int) -> float:
    found = []
    for _ in range(laps):
        before = time.process_time()
        work()
        found.append(time.process_time() - before)
    return median(found)
