"""The engine alone: what learning costs beside scoring, and how both and an asset's memory grow with its sensors."""

import gc
import tracemalloc
from collections.abc import Iterator
from functools import partial

import numpy as np

from benchmarks.feed import START, Feed, sensor_names
from benchmarks.speed.timing import Bench, Laps, Result, compared, timed
from interwoven.pipeline.engine import Engine
from interwoven.pipeline.snapshot import snapshot
from interwoven.pipeline.summaries.summariser import Summariser
from interwoven.schemas.block import Block, BlockHeader
from interwoven.schemas.settings import Settings
from interwoven.schemas.times import LATEST, MINUTE

WEEK = 7 * 24 * 60  # Frames, which are a minute apart.
SCORED_VALUES = 5_000_000
SIZES = (10, 200, 1000)


def results(bench: Bench) -> Iterator[Result]:
    learning, scoring, saved = _laps(bench, 50, bench.laps)
    rows = [lap.over(1 / 300_000) for lap in scoring]
    yield compared("Learning 50 sensors from a week of minutes / scoring 300,000 rows", learning, rows, 1)
    for sensors in SIZES:
        own = _laps(bench, sensors, 1 if sensors > 100 else bench.laps)
        yield compared(f"Learning {sensors:,} sensors / 50", own[0], learning)
        yield compared(f"Scoring a row of {sensors:,} sensors / of 50", own[1], scoring)
        sizes = f"{own[2]:.2f} MB", f"{saved:.2f} MB"
        yield Result(f"A snapshot of {sensors:,} sensors / of 50", saved / own[2], None, *sizes)
    usual = _megabytes(bench.seed)
    for when, size, budget in zip(("while it learns", "afterwards"), usual, (4, 1), strict=True):
        yield Result(f"Memory of 50 sensors {when} / the budget", budget / size, 1, f"{size:.2f} MB", f"{budget} MB")


def _readings(seed: int, sensors: int, frames: int) -> Block:
    header = BlockHeader("asset", tuple(sensor_names(sensors)))
    return Block(header, START + np.arange(frames) * MINUTE, Feed(1, seed, sensors).next_rows(frames)[0])


def _engine() -> Engine:
    """As a worker has it."""
    engine = Engine(settings := Settings(), guarded=True)
    engine.summariser = Summariser(engine.roster, settings.fleet.sample_micros)
    return engine


def _run(engine: Engine, block: Block) -> None:
    assert engine.summariser
    for first in range(0, len(block.times), 1000):
        engine.process_blocks([block.rows(slice(first, first + 1000))], LATEST)
        engine.summariser.take()


def _laps(bench: Bench, sensors: int, count: int) -> tuple[Laps, Laps, float]:
    """Of learning, and of scoring a row. Then the megabytes of its state."""
    block, learning, scoring = _readings(bench.seed, sensors, WEEK + SCORED_VALUES // sensors), Laps(), Laps()
    taught, scored = block.rows(slice(WEEK + 10)), block.rows(slice(WEEK + 10, None))
    for _ in range(count):
        learning.append(timed(partial(_run, engine := _engine(), taught))())
        if engine.roster.by_name["asset"].period:
            raise SystemExit("the asset did not finish learning")
        scoring.append(timed(partial(_run, engine, scored), len(scored.times))())
    return learning, scoring, sum(map(len, snapshot(engine.roster.by_name["asset"]).values())) / 1e6


def _megabytes(seed: int) -> tuple[float, float]:
    """What is held just before the fit, and after a lasting fault, which fills the samples for rules."""
    block, engine, sizes = _readings(seed, 50, WEEK + 6000), _engine(), []
    block.values[WEEK + 3000 :, 1] += 3
    tracemalloc.start()
    for part in (slice(WEEK - 10), slice(WEEK - 10, None)):
        _run(engine, block.rows(part))
        gc.collect()
        sizes.append(tracemalloc.get_traced_memory()[0] / 1e6)
    tracemalloc.stop()
    return sizes[0], sizes[1]
