"""Lays a model out as the arrays that the scoring kernel runs."""

import itertools

import numpy as np

from interwoven.pipeline.relations.model import Model, Relation
from interwoven.pipeline.residuals.frozen import frozen_after
from interwoven.pipeline.residuals.tuning import tuned_tolerances
from interwoven.pipeline.state import INPUT, PRODUCT, RELATION, TERM, Arrays
from interwoven.schemas.settings import AssetSettings

# A relation is loose if its error is over this share of its target's spread. Only loose ones follow slow drift:
# a tight one that healed by itself would learn a fault as normal.
LOOSE = 0.2

# Frames over which a loose relation's offset follows its residual, while it is within tolerance. After a
# shorter learning period it follows over that many: the period said nothing about changes slower than itself.
DRIFT_FRAMES = 2000


def with_model(arrays: Arrays, model: Model, columns: dict[str, int], settings: AssetSettings) -> Arrays:
    monomials = [term.factors for relation in model.relations for term in relation.terms]
    simple = list(dict.fromkeys([*(relation.target for relation in model.relations), *itertools.chain(*monomials)]))
    # A product is one factor times a shorter product, which is listed before it and may be shared.
    products = list(dict.fromkeys(factors[:size] for factors in monomials for size in range(2, len(factors) + 1)))
    place = {factors: at for at, factors in enumerate([*((one,) for one in simple), *products])}
    inputs = np.zeros(len(place), INPUT)
    for row, one in zip(inputs, simple, strict=False):
        profile = model.profiles[one.sensor]
        row["column"], row["lag"], row["counter"] = columns[one.sensor], one.lag, one.counter
        row["low"], row["high"] = profile.low, profile.high
        row["per_spread"] = 1 / profile.spread if profile.spread else 0
    deviations = {name: least for name in model.profiles if (least := settings.for_sensor(name).min_deviation)}
    terms: list[tuple[float, int]] = []
    relations = np.zeros(len(model.relations), RELATION)
    for row, relation in zip(relations, model.relations, strict=True):
        row["target"], row["first"], row["incident"] = place[relation.target,], len(terms), -1
        terms += [(term.coefficient, place[term.factors]) for term in relation.terms]
        row["end"], row["constant"] = len(terms), relation.constant
        row["tolerances"] = tuned_tolerances(relation, model, settings.sensitivity or 1, deviations)
        row["motion"], row["calm"] = relation.motion, relation.error**2
        row["frozen_after"] = np.inf if relation.terms else frozen_after(model.profiles[relation.target.sensor])
        row["drift"] = 1 / min(DRIFT_FRAMES, model.frames) if _is_loose(relation, model) else 0
    pairs = np.array([(place[factors[:-1]], place[factors[-1:]]) for factors in products], PRODUCT)
    return arrays._replace(inputs=inputs, products=pairs, terms=np.array(terms, TERM), relations=relations)


def _is_loose(relation: Relation, model: Model) -> bool:
    return relation.error > LOOSE * model.profiles[relation.target.sensor].spread > 0
