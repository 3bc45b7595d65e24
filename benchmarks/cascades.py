"""The learned risk on cascades that it has not seen, by Brier score: `python -m benchmarks.cascades`."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from interwoven import InfluenceModel
from interwoven.pipeline.cascades.hazards import learn
from interwoven.pipeline.cascades.outlook import risks
from interwoven.pipeline.cascades.spells import Spells
from interwoven.pipeline.compiled import Flags, Floats
from interwoven.pipeline.summaries.cells import HEALTHY, INCIDENT
from interwoven.producers.simulator.line import next_jams
from interwoven.schemas.times import DAY, MINUTE

SEEDS = range(1000, 1005)
SITES = 12
HORIZON = 60  # Minutes, which are the steps.
TAUGHT, TESTED = 60 * DAY // MINUTE, 60 * DAY // MINUTE
RUNS = 400  # For a risk by simulation.

Advance = Callable[[Flags, Floats], Flags]  # From sites' statuses and a random number for each.


class Scores(NamedTuple):
    apart: float  # Of a chain for each asset.
    learned: float
    fitted: float  # Of InfluenceModel.fit.
    true: float

    def share(self, score: float) -> float:
        return (self.apart - score) / (self.apart - self.true)


def advance_of(model: InfluenceModel) -> Advance:
    failing = model.H.toarray()[:, 1::2]
    return lambda failed, draws: draws < failing[::2].sum(axis=0) + failed @ (failing[1::2] - failing[::2])


def network(seed: int) -> Advance:
    """An Influence Model in which each site heeds two others, at random."""
    rng, weights = np.random.default_rng(seed), np.zeros((SITES, SITES))
    for site in range(SITES):
        weights[site, rng.choice(np.delete(np.arange(SITES), site), 2, replace=False)] = rng.uniform(0.002, 0.02, 2)
    itself, copying = np.array([[0.9995, 0.0005], [0.01, 0.99]]), np.eye(2)
    links = [[itself if one == other else copying for one in range(SITES)] for other in range(SITES)]
    return advance_of(InfluenceModel(weights + np.diag(1 - weights.sum(axis=1)), links))


def history(advance: Advance, steps: int, rng: np.random.Generator) -> Flags:
    failed = np.zeros((steps, SITES), bool)
    for step, draws in enumerate(rng.random((steps - 1, SITES)), 1):
        failed[step] = advance(failed[step - 1], draws)
    return failed


def spells_of(failed: Flags) -> Spells:
    spells, changes = Spells(), [0, *(np.flatnonzero(np.diff(failed)) + 1).tolist(), len(failed) - 1]
    spells.add((step * MINUTE, "incident" if failed[step] else "healthy") for step in changes)
    return spells


def _simulated(advance: Advance, states: Flags, rng: np.random.Generator) -> Floats:
    """Each different state is run once for all its moments, and the commoner the more often."""
    distinct, which, counts = np.unique(states, axis=0, return_inverse=True, return_counts=True)
    found = []
    for state, count in zip(distinct, counts, strict=True):
        failed = ever = np.tile(state, (RUNS * min(count, 50), 1))
        for _ in range(HORIZON):
            ever = ever | (failed := advance(failed, rng.random(failed.shape)))
        found.append(ever.mean(axis=0))
    return np.asarray(np.array(found)[which])


def scored(advance: Advance, seed: int, taught: int = TAUGHT, tested: int = TESTED) -> Scores:
    """Once an hour, for each healthy asset: will it have an incident within the hour?"""
    rng = np.random.default_rng(seed)
    past, future = np.split(history(advance, taught + tested, rng), [taught])
    spells = {str(site): spells_of(own) for site, own in enumerate(past.T)}
    others = {name: {other: one for other, one in spells.items() if other != name} for name in spells}
    hazards = {name: learn(own, others[name], [], HORIZON * MINUTE) for name, own in spells.items()}
    steps = np.arange(len(future))[:, None]
    moments, ages = range(0, tested - HORIZON, HORIZON), steps - np.maximum.accumulate(np.where(future, 0, steps + 1))
    states, came = future[moments], np.array([future[at + 1 : at + HORIZON + 1].any(axis=0) for at in moments])

    def learned(at: int) -> Floats:
        statuses = dict(zip(spells, np.where(future[at], INCIDENT, HEALTHY).tolist(), strict=True))
        return risks(hazards, statuses, dict(zip(spells, (ages[at] / HORIZON).tolist(), strict=True)))

    apart = 1 - (1 - (past[1:] & ~past[:-1]).sum(axis=0) / (~past[:-1]).sum(axis=0)) ** HORIZON
    fitted, true = (_simulated(one, states, rng) for one in (advance_of(InfluenceModel.fit(past)), advance))
    forecasts = apart, np.array([learned(at) for at in moments]), fitted, true
    return Scores(*(float(np.square(one - came)[~states].mean()) for one in forecasts))


if __name__ == "__main__":
    for name, advance_for in (("line", lambda seed: next_jams), ("network", network)):
        every = [scored(advance_for(seed), seed) for seed in SEEDS]
        mean, worst = Scores(*np.mean(every, axis=0)), min(one.share(one.learned) for one in every)
        print(f"{name}: {', '.join(f'{key} {score:.4f}' for key, score in mean._asdict().items())}")
        print(
            f"{name}: gains {mean.share(mean.learned):.1%} (worst seed {worst:.1%}); fit {mean.share(mean.fitted):.1%}"
        )
