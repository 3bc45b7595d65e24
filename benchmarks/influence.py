"""How well influences are found, and how seldom invented: `python -m benchmarks.influence [NAME…]`."""

import sys
from collections.abc import Callable, Iterator

import numpy as np
import pandas as pd
from scipy.signal import lfilter

from interwoven import influences, mic
from interwoven.producers.simulator.cameras import Cameras
from interwoven.producers.simulator.coupled import Coupled
from interwoven.producers.simulator.line import Line
from interwoven.schemas.times import MINUTE, SECOND

START = 1_700_000_040 * SECOND
SEEDS = range(1000, 1020)
RUNS = range(1000, 1200)
MIC_POINTS = 1000

Edge = tuple[str, str, str]  # Source, setting and target.


def tables_of(plant: Coupled, frames: int) -> dict[str, pd.DataFrame]:
    parts: dict[str, list[pd.DataFrame]] = {}
    for block in plant.advance(frames):
        table = pd.DataFrame(block.values, pd.to_datetime(block.times, unit="us", utc=True), block.header.sensors)
        for sensor, states in block.header.states.items():
            table[sensor] = np.array(states)[table[sensor].astype(int)]
        parts.setdefault(block.header.asset, []).append(table)
    return {name: pd.concat(own) for name, own in parts.items()}


def cameras() -> Iterator[str]:
    return _recovery(lambda seed: Cameras(8, START, MINUTE, seed), 2880)


def line() -> Iterator[str]:
    return _recovery(lambda seed: Line(9, START, MINUTE, seed), 5760)


def _recovery(plant_of: Callable[[int], Coupled], frames: int) -> Iterator[str]:
    """The others are told each true delay, and get the threshold that suits them best in hindsight."""
    counts, scores = np.zeros(4), list[tuple[bool, float, float]]()
    for seed in SEEDS:
        tables = tables_of(plant := plant_of(seed), frames)
        true = {(one.source, one.setting, one.target): one.lag for one in plant.links()}
        found = influences(tables, settings=plant.settings, outcomes=plant.outcomes)
        lags = {(one.source, one.setting, one.target): one.lag_seconds * SECOND / MINUTE for one in found}
        counts += len(lags.keys() & true), len(lags), len(true), len(lags.items() & true.items())
        for edge in ((a, setting, b) for a in tables for b in tables if a != b for setting in plant.settings):
            x = pd.factorize(tables[edge[0]][edge[1]], sort=True)[0][: frames - true.get(edge, 0)]
            y, thinned = (
                tables[edge[2]][plant.outcomes[0]].to_numpy()[-len(x) :],
                slice(None, None, frames // MIC_POINTS),
            )
            scores.append((edge in true, abs(np.corrcoef(x, y)[0, 1]), mic(x[thinned], y[thinned])))
    right, reported, wanted, timed = counts
    yield f"precision {right / reported:.3f}, recall {right / wanted:.3f} of {wanted:.0f}, lags {timed / right:.3f}"
    is_true, *others = np.array(scores).T
    for name, score in zip(("Pearson", "unconditioned MIC"), others, strict=True):
        hits = is_true[np.argsort(-score)].cumsum()
        best = (hits / (np.arange(1, len(hits) + 1) + wanted)).argmax()
        yield f"{name}: precision {hits[best] / (best + 1):.3f}, recall {hits[best] / wanted:.3f}"


def independent(seed: int, assets: int = 25, rows: int = 1000) -> dict[str, pd.DataFrame]:
    """A setting and an outcome for each asset. They wander, drift, jump or have wild values, each by itself."""
    rng, times = np.random.default_rng(seed), pd.date_range("2024-01-01", periods=rows, freq="min", tz="UTC")

    def series() -> np.ndarray:
        shocks = (rng.normal(size=rows), rng.standard_t(3, rows), rng.normal(size=rows) * (rng.random(rows) < 0.03))
        wander = lfilter([1], [1, -rng.choice([0.9, 0.99, 1])], shocks[rng.integers(3)])
        return np.asarray(wander + rng.choice([0, 0.3]) * wander.std() * rng.normal(size=rows))

    return {f"asset-{at}": pd.DataFrame({"setting": series(), "outcome": series()}, times) for at in range(assets)}


def chance() -> Iterator[str]:
    runs = sum(bool(influences(independent(seed), settings=["setting"], outcomes=["outcome"])) for seed in RUNS)
    yield f"{runs} of {len(RUNS)} runs on 50 independent series report an edge"


MEASURES = {measure.__name__: measure for measure in (cameras, line, chance)}

if __name__ == "__main__":
    for chosen in sys.argv[1:] or MEASURES:
        for text in MEASURES[chosen]():
            print(f"{chosen}: {text}", flush=True)
