"""What the learned rates say of the next horizon: each asset's risk, and where a burst of incidents began."""

import math
from collections import Counter
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from interwoven.pipeline.cascades.hazards import FRESH_SHARE, Hazard, Link, stages
from interwoven.pipeline.cascades.spells import Spells
from interwoven.pipeline.compiled import Floats
from interwoven.pipeline.summaries.cells import HEALTHY, INCIDENT

# In a horizon: minutes, for the default one.
STEPS = 60

# Candidates for an incident's origin that are passed on to those that it causes.
MOST_ORIGINS = 4

Onset = tuple[int, str]


class Origin(NamedTuple):
    time: int
    asset: str
    chance: float


def spread(link: Link, recovery: float) -> float:
    """The chance that a new incident of the source reaches the asset by this link within a horizon."""
    found, going = 0.0, 1.0
    for rate, time in zip(link.rates, (FRESH_SHARE, 1 - FRESH_SHARE), strict=True):
        left = math.exp(-(rate + recovery) * time)
        found, going = found + going * (1 - left) * rate / (rate + recovery), going * left
    return found


# Each link carries the chances of its source's states, given that it has passed nothing on yet. The source's own hazard
# leaves out what it would get back from the link's target. Where links form no cycle, little else is approximate.
def risks(hazards: Mapping[str, Hazard], statuses: Mapping[str, int], ages: Mapping[str, float]) -> Floats:
    """For each asset, were it healthy, the chance of an incident. `ages` are those of open ones, in horizons."""
    place = {name: at for at, name in enumerate(hazards)}
    links = {
        (place[link.source], place[name]): link
        for name, one in hazards.items()
        for link in one.links
        if link.source in place
    }
    own, recovery = np.array([(one.own, one.recovery) for one in hazards.values()]).reshape(-1, 2).T / STEPS
    source, target = np.array(list(links), np.int64).reshape(-1, 2).T
    fresh_rate, standing_rate = np.array([one.rates for one in links.values()]).reshape(-1, 2).T / STEPS
    numbers = {pair: at for at, pair in enumerate(links)}
    back = np.array([numbers.get(pair[::-1], len(links)) for pair in links], np.int64)
    status = np.array([statuses[name] for name in hazards], np.int64)[source]
    age = np.array([ages.get(name, 0.0) for name in hazards])[source]
    # Healthy, in the incident that is open now, in a fresh one, in a standing one, or not judged.
    states, total = np.zeros((5, len(links))), own * STEPS
    states[np.select([status == HEALTHY, status == INCIDENT], [0, 1], 4), np.arange(len(links))] = 1
    for done in range(STEPS):
        states[1:4] *= np.exp(
            -np.array(
                [np.where(age + done / STEPS < FRESH_SHARE, fresh_rate, standing_rate), fresh_rate, standing_rate]
            ).clip(0, 20)
        )
        kept = states.sum(axis=0)
        states, passed = states / kept, -np.log(kept)
        coming = np.bincount(target, passed, len(own))
        falling = states[0] * -np.expm1(-(own + coming)[source] + np.append(passed, 0)[back])
        ending = states[1:4] * -np.expm1(-recovery[source])
        states[1:4] -= ending
        ageing = states[2] / (FRESH_SHARE * STEPS)
        states[[0, 2, 3]] += [ending.sum(axis=0) - falling, falling - ageing, ageing]
        total = total + coming
    return np.asarray(-np.expm1(-total))


def origins(
    hazards: Mapping[str, Hazard], spells: Mapping[str, Spells], horizon: int, last: int
) -> dict[Onset, Origin]:
    """The likeliest first incident behind each of an asset's `last` ones. It may be that one itself."""
    causes: dict[Onset, Counter[Onset]] = {}
    for name, hazard in hazards.items():
        times = spells[name].spans(INCIDENT)[0][-last:] if hazard.links else np.zeros(0, np.int64)
        own = [Counter({(time, name): hazard.own}) for time in times.tolist()]
        for link in (one for one in hazard.links if one.source in spells):
            starts, active = stages(spells[link.source], times, horizon, link.is_known)
            for rates, start, rate in zip(own, starts.tolist(), (link.rates @ active).tolist(), strict=True):
                rates.update({(start, link.source): rate} if rate else {})
        causes |= {(time, name): rates for time, rates in zip(times.tolist(), own, strict=True)}
    roots: dict[Onset, list[tuple[Onset, float]]] = {}
    for onset in _causes_first(causes):
        chances, whole = Counter[Onset](), sum(causes[onset].values())
        for cause, rate in causes[onset].items():
            chances.update({root: chance * rate / whole for root, chance in roots.get(cause, [(cause, 1.0)])})
        roots[onset] = chances.most_common(MOST_ORIGINS)  # type: ignore[assignment]
    return {onset: Origin(*found[0][0], found[0][1]) for onset, found in roots.items()}


def _causes_first(causes: Mapping[Onset, Counter[Onset]]) -> list[Onset]:
    """By time and, within one moment, along the links. A ring of them is cut anywhere."""
    order: dict[Onset, None] = {}
    seen: set[Onset] = set()
    for onset in sorted(causes):
        stack = [onset]
        while stack:
            seen.add(stack[-1])
            if earlier := [cause for cause in causes[stack[-1]] if cause in causes and cause not in seen]:
                stack.append(earlier[0])
            else:
                order[stack.pop()] = None
    return list(order)
