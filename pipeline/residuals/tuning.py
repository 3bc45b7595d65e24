"""Applies the user's sensitivity and minimum deviations, and any rounding, to the tolerances that were learned."""

import math
from collections import defaultdict

from interwoven.pipeline.relations.model import Input, Model, Relation

# False alerts rise steeply as tolerances shrink, so the knob is geared down: doubling it takes a sixth off them.
GEARING = 0.25


def tuned_tolerances(
    relation: Relation, model: Model, sensitivity: float, deviations: dict[str, float], coarse: dict[str, float]
) -> list[float]:
    """An error in an input moves the residual too, so a minimum deviation reaches every relation of its sensor."""
    slopes = {
        name: steepest_slope(relation, model, name) for name in relation.sensors if name in deviations or name in coarse
    }
    least = max((deviations.get(name, 0) * slope for name, slope in slopes.items()), default=0.0)
    rounding = sum(coarse.get(name, 0) * slope for name, slope in slopes.items())
    return [max(tolerance / sensitivity**GEARING + rounding, least) for tolerance in relation.tolerances]


def steepest_slope(relation: Relation, model: Model, sensor: str) -> float:
    """The most that a unit step in the sensor moves the residual, with all sensors low, midway or high."""
    steepest = 0.0
    for share in (0, 0.5, 1):
        slopes = defaultdict(float, {0: float(sensor == relation.target.sensor)})
        for term in relation.terms:
            values = [_within(model, factor, share) for factor in term.factors]
            for at, factor in enumerate(term.factors):
                if factor.sensor == sensor:
                    slopes[factor.lag] -= term.coefficient * math.prod(values[:at] + values[at + 1 :])
        moved = 0.0
        for lag in sorted(slopes):  # The step reaches each delay in turn.
            moved += slopes[lag]
            steepest = max(steepest, abs(moved))
        if relation.form == "lagged":
            steepest = max(steepest, abs(moved) / relation.leak)
    return steepest


def _within(model: Model, factor: Input, share: float) -> float:
    profile = model.profiles[factor.sensor]
    return profile.low + share * (profile.high - profile.low)
