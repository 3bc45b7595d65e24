"""Lays a model out as the arrays that the scoring kernel runs."""

import numpy as np

from interwoven.pipeline.relations.model import Input, Model, Relation
from interwoven.pipeline.state import INPUT, RELATION, TERM, Arrays

# A relation is loose if its error is over this share of its target's spread. Only loose ones follow slow drift:
# a tight one that healed by itself would learn a fault as normal.
LOOSE = 0.2

# Frames over which a loose relation's offset follows its residual, while it is within tolerance. After a
# shorter learning period it follows over that many: the period said nothing about changes slower than itself.
DRIFT_FRAMES = 2000


def with_model(arrays: Arrays, model: Model, columns: dict[str, int]) -> Arrays:
    places: dict[Input, int] = {}
    factors: list[int] = []
    terms: list[tuple[float, int, int]] = []
    relations = np.zeros(len(model.relations), RELATION)
    for row, relation in zip(relations, model.relations, strict=True):
        row["target"], row["first"] = places.setdefault(relation.target, len(places)), len(terms)
        for term in relation.terms:
            terms.append((term.coefficient, len(factors), len(factors) + len(term.factors)))
            factors += [places.setdefault(factor, len(places)) for factor in term.factors]
        row["end"], row["constant"], row["tolerances"] = len(terms), relation.constant, relation.tolerances
        row["motion"], row["calm"] = relation.motion, relation.error**2
        row["drift"] = 1 / min(DRIFT_FRAMES, model.frames) if _is_loose(relation, model) else 0
    relations["incident"] = -1
    inputs = np.zeros(len(places), INPUT)
    for row, place in zip(inputs, places, strict=True):
        profile = model.profiles[place.sensor]
        row["column"], row["lag"], row["counter"] = columns[place.sensor], place.lag, place.counter
        row["low"], row["high"] = profile.low, profile.high
        row["per_spread"] = 1 / profile.spread if profile.spread else 0
    return arrays._replace(
        inputs=inputs, factors=np.array(factors, np.int32), terms=np.array(terms, TERM), relations=relations
    )


def _is_loose(relation: Relation, model: Model) -> bool:
    return relation.error > LOOSE * model.profiles[relation.target.sensor].spread > 0
