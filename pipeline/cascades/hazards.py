"""Learns how often an asset's incidents begin by themselves, and how often from an incident of each neighbour.

This is the Influence Model's EM on the steps in which a site is healthy, with the step taken to zero: each onset is
shared among its possible causes in proportion to their rates, and a rate is its share of onsets over its time at work.
Rates are for one horizon.
"""

import math
from collections.abc import Collection, Mapping
from typing import NamedTuple

import numpy as np

from interwoven.pipeline.cascades.spells import Spells
from interwoven.pipeline.compiled import Floats, Ints
from interwoven.pipeline.summaries.cells import HEALTHY, INCIDENT
from interwoven.schemas.times import DAY

# An incident is fresh for this share of a horizon. Most spread then or never, so afterwards it has a rate of its own.
FRESH_SHARE = 0.5

# Of what is learned. Incidents are rare, so a shorter memory would hold too few.
HALF_LIFE = 365 * DAY

# As if, before any data, a link had been at work for this long, and had passed on so many incidents if it is known.
PRIOR_TIME = 0.25
PRIOR_ONSETS = (0.5, 0.05)

# A link that is not known must explain this many onsets, and be so unlikely to be chance, among all the neighbours.
FEWEST_EXPLAINED = 2
BY_CHANCE = 0.01
MOST_LINKS = 12

# Of EM in a fit. Ranking the candidates for a link takes a fifth as many.
ROUNDS = 50


class Link(NamedTuple):
    source: str
    rates: tuple[float, ...]  # While its incident is fresh, and afterwards.
    share: float  # Of the asset's onsets.
    is_known: bool


class Hazard(NamedTuple):
    onsets: int
    own: float
    recovery: float
    links: list[Link]


class _Evidence(NamedTuple):
    active: Floats  # [cause, onset]
    times: Floats  # Each cause's time at work, with its prior.
    prior: Floats  # Onsets.


def stages(source: Spells, times: Ints, horizon: int, is_known: bool) -> tuple[Ints, Floats]:
    """When the source's incident began that was open at each time, and [fresh or standing, time] whether there was one.

    Only a known link says which of two incidents in one moment came first.
    """
    starts, ends = source.spans(INCIDENT, horizon)
    if not len(starts):
        return times, np.zeros((2, len(times)))
    at = np.searchsorted(starts, times, "right" if is_known else "left") - 1
    is_open, is_fresh = (at >= 0) & (times <= ends[at]), times - starts[at] <= FRESH_SHARE * horizon
    return starts[at], np.array([is_open & is_fresh, is_open & ~is_fresh], float)


def learn(own: Spells, neighbours: Mapping[str, Spells], known: Collection[str], horizon: int) -> Hazard:
    memory, onsets = HALF_LIFE / math.log(2), own.onsets()

    def clock(times: Ints | Floats) -> Floats:
        """In horizons, running the slower the longer ago."""
        return np.asarray(np.expm1(np.minimum(times - own.until, 0) / memory) * memory / horizon)

    edges = clock(np.array([*own.starts, own.until]))
    healthy = np.concatenate([[0], (np.diff(edges) * (np.array(own.statuses) == HEALTHY)).cumsum()])
    evidence, weights = {}, np.exp((onsets - own.until) / memory)
    for name, spells in neighbours.items():
        active = stages(spells, onsets, horizon, name in known)[1] if len(onsets) or name in known else np.zeros(0)
        if name in known or active.sum() >= FEWEST_EXPLAINED:
            starts, ends = spells.spans(INCIDENT, horizon)
            turns = np.interp(
                clock(np.array([starts, np.minimum(starts + FRESH_SHARE * horizon, ends), ends])), edges, healthy
            )
            prior = np.array(PRIOR_ONSETS) * (name in known)
            evidence[name] = _Evidence(active, np.diff(turns, axis=0).sum(axis=1) + PRIOR_TIME, prior)
    itself = _Evidence(np.ones((1, len(onsets))), healthy[-1:] + 1, np.array([0.5]))
    chosen = _choose(itself, evidence, sorted(known), weights, math.log(max(len(neighbours), 1) / BY_CHANCE))
    rates, shares, _ = _fit([itself, *(evidence[name] for name in chosen)], weights)
    pairs = zip(chosen, rates[1:].reshape(-1, 2).tolist(), shares[1:].reshape(-1, 2).sum(axis=1).tolist(), strict=True)
    links = [Link(name, tuple(pair), share / max(weights.sum(), 1e-9), name in known) for name, pair, share in pairs]
    starts, ends = own.spans(INCIDENT)
    ended = np.exp((ends[: len(ends) - (own.status == INCIDENT)] - own.until) / memory).sum()
    return Hazard(
        len(onsets), float(rates[0]), float((ended + 0.5) / ((clock(ends) - clock(starts)).sum() + 0.5)), links
    )


def _choose(
    itself: _Evidence, evidence: dict[str, _Evidence], known: list[str], weights: Floats, price: float
) -> list[str]:
    """The likeliest link is added for as long as it pays. Then those go that later ones have made needless."""

    def fit(names: list[str]) -> tuple[Floats, Floats, float]:
        return _fit([itself, *(evidence[name] for name in names)], weights)

    chosen = list(known)
    while len(chosen) < len(known) + MOST_LINKS and (left := [name for name in evidence if name not in chosen]):
        rates, _, before = fit(chosen)
        present = rates @ np.vstack([itself.active, *(evidence[name].active for name in chosen)])
        best = left[int(_gains([evidence[name] for name in left], present, weights).argmax())]
        if fit([*chosen, best])[2] - before < price:
            break
        chosen.append(best)
    for name in chosen[len(known) :]:
        if fit(chosen)[2] - fit(others := [one for one in chosen if one != name])[2] < price:
            chosen = others
    return chosen


def _gains(candidates: list[_Evidence], present: Floats, weights: Floats) -> Floats:
    """What each would add to the log-likelihood, were the present rates to stay."""
    active, times = np.array([one.active for one in candidates]), np.array([one.times for one in candidates])
    rates = active @ weights / times
    for _ in range(ROUNDS // 5):
        rates *= (active * (weights / (present + np.einsum("cs,cso->co", rates, active)))[:, None]).sum(axis=2) / times
    return np.asarray(
        np.log1p(np.einsum("cs,cso->co", rates, active) / present) @ weights - (rates * times).sum(axis=1)
    )


def _fit(causes: list[_Evidence], weights: Floats) -> tuple[Floats, Floats, float]:
    """Each cause's rate and onsets, and the log-likelihood."""
    active, times, prior = map(np.concatenate, zip(*causes, strict=True))
    shares = active @ weights
    for _ in range(ROUNDS):
        rates = (shares + prior) / times
        shares = rates * (active @ (weights / (rates @ active)))
    return rates, shares, float(np.log(rates @ active) @ weights - rates @ times)
