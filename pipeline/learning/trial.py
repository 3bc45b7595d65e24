"""Runs a finished relation over a table."""

import math

import numpy as np

from interwoven.pipeline.compiled import Floats
from interwoven.pipeline.learning.lagged import summed_residual
from interwoven.pipeline.learning.table import Table
from interwoven.pipeline.relations.model import Input, Relation


def residual_on(table: Table, relation: Relation) -> Floats:
    """For each frame. NaN where its target is not fresh, or an input is lacking."""
    if not set(relation.sensors) <= set(table.names):
        return np.full(table.values.shape[1], np.nan)

    def series(given: Input) -> Floats:
        return np.asarray(table.lagged([(table.names.index(given.sensor), given.lag)])[0])

    expected = sum(term.coefficient * math.prod(map(series, term.factors)) for term in relation.terms)
    fresh = table.fresh[table.names.index(relation.target.sensor)]
    residual = np.where(fresh, series(relation.target) - expected - relation.constant, np.nan)
    if relation.form == "lagged":
        known = ~np.isnan(residual)
        residual[known] = summed_residual(relation, residual[known], table.reach[known])
    return residual


def excess_on(table: Table, relation: Relation) -> Floats:
    """For each frame, the spreads by which the relation's inputs lie outside the range that it was fitted on."""
    excess = np.zeros(table.values.shape[1])
    used = {factor.sensor for term in relation.terms for factor in term.factors} & set(table.names)
    for seen in relation.ranges:
        if seen.sensor in used and seen.spread:
            values = table.values[table.names.index(seen.sensor)]
            excess = np.fmax(excess, np.maximum(seen.low - values, values - seen.high) / seen.spread)
    return excess
