"""What the engine saw during a backtest, thinned for drawing so that no extreme is lost."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from interwoven.api.backtest import Run
from interwoven.pipeline.compiled import Floats, Ints, Items
from interwoven.pipeline.conditions.casebook import Casebook, Frames
from interwoven.pipeline.relations.model import Model
from interwoven.pipeline.state import WINDOWS
from interwoven.pipeline.tap import Tap
from interwoven.producers.tables.history import History

# About one for every two pixels of a chart.
BUCKETS = 500

# Of the normal frames, and of the abnormal ones, as many are sampled as have this many values.
CASE_VALUES = 200_000


class Thinned:
    """The lowest and highest value of some series, in each of a number of equal spans of time."""

    def __init__(self, start: int, end: int, names: Sequence[str]) -> None:
        self.start, self.end, self._names = start, end, list(names)
        self._times = np.zeros(BUCKETS, np.int64)
        self._low, self._high = np.full((2, len(names), BUCKETS), np.nan)

    def add(self, times: Ints, *series: Floats) -> None:
        """`times` rise."""
        inside = slice(np.searchsorted(times, self.start), np.searchsorted(times, self.end, "right"))
        if len(times := times[inside]):
            buckets = (times - self.start) // ((self.end - self.start) // BUCKETS + 1)
            firsts, values = np.flatnonzero(np.diff(buckets, prepend=-1)), np.array([one[inside] for one in series])
            self._times[own := buckets[firsts]] = times[firsts]
            self._low[:, own] = np.fmin(self._low[:, own], np.fmin.reduceat(values, firsts, axis=1))
            self._high[:, own] = np.fmax(self._high[:, own], np.fmax.reduceat(values, firsts, axis=1))

    def __getitem__(self, name: str) -> tuple[Ints, Floats, Floats]:
        """A time in each span that has a value, and the lowest and highest there."""
        low, high = self._low[at := self._names.index(name)], self._high[at]
        return self._times[given := low == low], low[given], high[given]


class View(NamedTuple):
    """One relation over a span of time, with its residual averaged over some frames."""

    equation: str
    frames: int
    start: int
    end: int

    @property
    def window(self) -> int:
        """The longest that the engine judges and that is no longer than its own."""
        return max(at for at, frames in enumerate(WINDOWS) if frames <= self.frames)


class Traces(NamedTuple):
    scores: Thinned  # Has `score`.
    views: list[Thinned]  # Each has `actual`, `expected`, `lower`, `upper`, `residual` and its `tolerance`.
    frames: Frames


def trace(run: Run, views: Sequence[View]) -> Traces:
    names = ("actual", "expected", "lower", "upper", "residual", "tolerance")
    scores = Thinned(run.history.start, run.history.end, ["score"])
    thinned, casebook = [Thinned(one.start, one.end, names) for one in views], Casebook()
    earlier, places, known = [np.zeros(0) for _ in views], dict[str, int](), None

    def listen(model: Model, frames: Items, seen: Items, values: Floats) -> None:
        nonlocal places, known, casebook
        casebook = casebook.offered(frames["count"], values, frames["verdict"], 1, CASE_VALUES // values.shape[1])
        if model is not known:
            places, known = {one.equation: at for at, one in enumerate(model.relations)}, model
        scores.add(frames["time"], frames["score"])
        for number, view in enumerate(views):
            if view.equation in places and frames["time"][0] <= view.end and frames["time"][-1] >= view.start:
                own = seen[:, places[view.equation]]
                times, own = frames["time"][given := own["actual"] == own["actual"]], own[given]
                expected, band = own["actual"] - own["means"][:, 0], own["limits"][:, 0]
                residual, tolerance = own["means"][:, view.window], own["limits"][:, view.window]
                if view.frames not in WINDOWS:
                    joined = np.concatenate([earlier[number], own["means"][:, 0]])
                    residual = (
                        pd.Series(joined)
                        .rolling(view.frames, view.frames // 2)
                        .mean()
                        .to_numpy()[len(earlier[number]) :]
                    )
                    residual = np.where(expected == expected, residual, np.nan)
                    earlier[number] = joined[-view.frames :]
                series = own["actual"], expected, expected - band, expected + band, residual, tolerance
                thinned[number].add(times, *series)

    [asset] = run.replayed(tap=Tap(listen)).engine.roster.by_name.values()
    return Traces(scores, thinned, casebook.frames(asset.columns, asset.tracker.first_suspects()))


def readings(history: History, sensors: Sequence[str]) -> Thinned:
    found = Thinned(history.start, history.end, sensors)
    columns = [history.header.sensors.index(name) for name in sensors]
    for block in history.blocks() if sensors else ():
        found.add(block.times, *block.values[:, columns].T)
    return found
