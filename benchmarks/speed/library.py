"""The Python API, the river adapter and the studio's steps, beside river's HalfSpaceTrees on the same rows."""

from collections.abc import Iterator
from functools import partial
from itertools import islice
from typing import Any

import pandas as pd

from benchmarks.feed import table_of
from benchmarks.speed.peers import half_space_trees
from benchmarks.speed.timing import Bench, Result, compared, in_turns, timed
from interwoven import Monitor, RelationDetector, discover
from interwoven.api import workbench
from interwoven.api.backtest import backtest
from interwoven.producers.tables.frames import histories_of
from interwoven.report.sections import draw
from interwoven.schemas.settings import settings_from

TAUGHT, SINGLES = 1000, 3000


def results(bench: Bench) -> Iterator[Result]:
    for sensors in (10, 50):
        yield from _row_by_row(bench, sensors)
    yield from _tables(bench)
    for rows, sensors in ((2000, 10), (200_000, 50)):
        frame = table_of(rows, bench.seed, sensors)
        step, fit = in_turns(bench.laps, timed(partial(_studio, frame)), timed(partial(discover, frame[: rows // 3])))
        yield compared(f"Studio: fit, backtest and draw {rows:,} rows of {sensors} sensors / `discover`", step, fit)


def _row_by_row(bench: Bench, sensors: int) -> Iterator[Result]:
    frame = table_of(TAUGHT + bench.laps * SINGLES, bench.seed, sensors)
    readings: list[tuple[Any, Any]] = list(frame.to_dict("index").items())
    monitor, detector, trees = Monitor(learn_for=f"{TAUGHT - 10}s"), RelationDetector(TAUGHT - 10), half_space_trees()

    def update(rows: Iterator[tuple[Any, Any]], count: int) -> None:
        for time, values in islice(rows, count):
            monitor.update("asset", time, values)

    def score_and_learn(model: Any, rows: Iterator[tuple[Any, Any]], count: int) -> None:
        for _, values in islice(rows, count):
            model.score_one(values)
            model.learn_one(values)

    works = [
        partial(update, iter(readings)),
        *(partial(score_and_learn, one, iter(readings)) for one in (detector, trees)),
    ]
    for work in works:
        work(TAUGHT)
    updated, adapted, peer = in_turns(bench.laps, *(timed(partial(work, SINGLES), SINGLES) for work in works))
    if monitor.status().state != "monitoring" or not detector.score_one(readings[-1][1]):
        raise SystemExit("the rows were not judged")
    yield compared(f"`Monitor.update`, a row of {sensors} sensors / HalfSpaceTrees", updated, peer, 1)
    yield compared(f"`RelationDetector`, scoring and learning a row of {sensors} / HalfSpaceTrees", adapted, peer, 1)


def _tables(bench: Bench) -> Iterator[Result]:
    frame, trees = table_of(TAUGHT + bench.laps * 101_000, bench.seed), half_space_trees()
    monitor, done = Monitor(learn_for=f"{TAUGHT - 10}s"), 0
    rows = frame[:TAUGHT].to_dict("records")

    def update(count: int) -> None:
        nonlocal done
        monitor.update_frame(frame[done : (done := done + count)])

    def by_trees() -> None:
        for row in rows:
            trees.score_one(row)
            trees.learn_one(row)

    update(TAUGHT)
    by_trees()
    sizes = (1000, 100_000)
    peer, *own = in_turns(bench.laps, timed(by_trees, TAUGHT), *(timed(partial(update, size), size) for size in sizes))
    for size, laps in zip(sizes, own, strict=True):
        yield compared(f"`Monitor.update_frame`, a row of {size:,} / HalfSpaceTrees", laps, peer, 1)


def _studio(frame: pd.DataFrame) -> None:
    """What its script calls between a change of the training range and the backtest's page."""
    settings = settings_from({"learn_until": frame.index[len(frame) // 3].to_pydatetime()})
    [history] = histories_of(frame, "asset", settings.files)
    result = backtest(history, settings, model=workbench.learn(history, settings))
    draw(result, result.alerts)
