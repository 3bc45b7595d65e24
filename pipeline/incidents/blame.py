"""Ranks the sensors that could be behind a set of broken relations."""

import math
from collections import Counter, defaultdict

from interwoven.pipeline.relations.model import Model, Relation

# Suspects named: those with at least this share of the first one's evidence, up to this many.
WORTH_NAMING = 0.4
MOST_SUSPECTS = 5


def sensors_of(relation: Relation) -> list[str]:
    return [relation.target.sensor, *relation.inputs]


def rank_suspects(model: Model, evidence: dict[int, float]) -> tuple[str, ...]:
    """A sensor's rank is the evidence in the relations that involve it, over the root of how many do.

    A failed sensor breaks all its relations. An innocent one shares a few of those, and its others still hold.
    """
    involved = Counter(sensor for relation in model.relations for sensor in sensors_of(relation))
    blame: defaultdict[str, float] = defaultdict(float)
    for at, amount in evidence.items():
        for sensor in sensors_of(model.relations[at]):
            blame[sensor] += amount / math.sqrt(involved[sensor])
    ranked = sorted(blame, key=lambda sensor: -blame[sensor])[:MOST_SUSPECTS]
    return tuple(sensor for sensor in ranked if blame[sensor] >= WORTH_NAMING * blame[ranked[0]])
