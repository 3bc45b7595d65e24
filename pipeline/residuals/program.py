"""Lays a model out as the arrays that the scoring kernel runs."""

import numpy as np
from msgspec import structs

from interwoven.pipeline.compiled import Item
from interwoven.pipeline.relations.model import Input, Model, Range, Relation
from interwoven.pipeline.residuals.recent import RECENT_FRAMES
from interwoven.pipeline.residuals.score import BREAKING_HEAT
from interwoven.pipeline.residuals.tuning import tuned_tolerances
from interwoven.pipeline.state import INPUT, LOOSE, PRODUCT, QUICK, RELATION, TERM, TIGHT, Arrays
from interwoven.schemas.settings import AssetSettings
from interwoven.schemas.times import HOUR, NEVER

# Frames over which a loose relation's offset follows its residual, while it is within tolerance. After a
# shorter learning period it follows over that many: the period said nothing about changes slower than itself.
DRIFT_FRAMES = 2000

# Two loads are the same if a target differs by less than this share of its spread.
SAME_LOAD = 0.25

# A fault that hides at another load is waited for this long.
PATIENCE = 4 * HOUR

# A tight relation's bias is its mean residual over this time, or this share of a shorter learning period. Over fewer
# frames than these, its windows are as good.
BIAS_TIME = 12 * HOUR
BIAS_SHARE = 0.1
BIAS_FRAMES = 64

# An input, and where it was while a relation was fitted. Relations of one age share theirs.
_Factor = tuple[Input, Range | None]


def with_model(
    arrays: Arrays,
    model: Model,
    columns: dict[str, int],
    settings: AssetSettings,
    before: Model | None,
    coarse: dict[str, float],
) -> Arrays:
    """Relations that the model `before` had too go on as they were. `coarse` has the steps of rounded sensors."""
    own_terms = list(map(_terms, model.relations))
    monomials = [factors for terms in own_terms for _, factors in terms]
    targets = [_factors(relation, (relation.target,)) for relation in model.relations]
    known = [seen for seen in model.first_ranges if seen.sensor in model.profiles]
    witnesses = [((Input(seen.sensor, 0, model.profiles[seen.sensor].counter), seen),) for seen in known]
    simple = list(dict.fromkeys(factor for factors in [*targets, *monomials, *witnesses] for factor in factors))
    # A product is one factor times a shorter product, which is listed before it and may be shared.
    products = list(dict.fromkeys(factors[:size] for factors in monomials for size in range(2, len(factors) + 1)))
    place = {factors: at for at, factors in enumerate([*((one,) for one in simple), *products])}
    inputs = np.zeros(len(place), INPUT)
    for row, (one, seen) in zip(inputs, simple, strict=False):
        row["column"], row["lag"], row["counter"] = columns[one.sensor], one.lag, one.counter
        if seen and seen.spread:
            row["low"], row["high"], row["per_spread"] = seen.low, seen.high, 1 / seen.spread
    inputs["witness"][[place[witness] for witness in witnesses]] = 1
    own = {name: settings.for_sensor(name) for name in model.profiles}
    deviations = {name: one.min_deviation for name, one in own.items() if one.min_deviation}
    earlier = {_identity(relation): at for at, relation in enumerate(before.relations)} if before else {}
    terms: list[tuple[float, int]] = []
    relations = np.zeros(len(model.relations), RELATION)
    for at, relation in enumerate(model.relations):
        row, name = relations[at], relation.target.sensor
        if (place_before := earlier.pop(_identity(relation), None)) is not None:
            relations[at] = arrays.relations[place_before]
            row["offset"] += row["constant"] - relation.constant
            row["constant"] = relation.constant
        else:
            _begin(row, relation, model, int(arrays.head[0]["next_index"]))
        row["target"], row["first"] = place[targets[at]], len(terms)
        terms += [(coefficient, place[factors]) for coefficient, factors in own_terms[at]]
        row["end"] = len(terms)
        row["tolerances"] = tuned_tolerances(relation, model, settings.sensitivity or 1, deviations, coarse)
        is_measured = model.profiles[name].spread or relation.target.counter or name in deviations or own[name].type
        row["is_constant"] = not is_measured
    arrays.head[0]["patience"] = PATIENCE // model.step
    frames = min(BIAS_TIME, BIAS_SHARE * model.span) / model.step
    arrays.head[0]["bias_rate"] = 1 / frames if frames >= BIAS_FRAMES else 0
    pairs = np.array([(place[factors[:-1]], place[factors[-1:]]) for factors in products], PRODUCT)
    laid_out = np.zeros(len(terms), TERM)  # So that the padding between its fields is the same in every snapshot.
    laid_out[:] = terms
    return arrays._replace(inputs=inputs, products=pairs, terms=laid_out, relations=relations)


def as_it_stands(arrays: Arrays, model: Model) -> Model:
    """The model with the drift that its relations have followed, and without stand-ins."""
    relations = (
        structs.replace(relation, constant=relation.constant + offset) if offset else relation
        for relation, offset in zip(model.relations, arrays.relations["offset"].tolist(), strict=True)
        if relation.interim != "stand_in"
    )
    return structs.replace(model, relations=tuple(relations))


def newly_broken(arrays: Arrays) -> list[int]:
    """Relations that are broken and in no incident, the worst first."""
    monitors = arrays.relations
    newly = np.flatnonzero((monitors["score"] > 1) & (monitors["heat"] >= BREAKING_HEAT) & (monitors["incident"] < 0))
    return sorted(newly.tolist(), key=lambda at: -monitors[at]["score"])


def clear(monitor: Item) -> None:
    """Forget a relation's recent residuals: they have been explained."""
    for field in ("score", "heat", "recent", "means", "scores", "unsettled", "summed", "untried", "bias"):
        monitor[field] = 0


def _identity(relation: Relation) -> Relation:
    """A relation is the same one once it has followed some drift, or has been proven over a wider range."""
    return structs.replace(relation, constant=0, ranges=(), fitted=0)


def _begin(row: Item, relation: Relation, model: Model, index: int) -> None:
    row["incident"], row["seen_count"], row["loud_count"], row["onset"] = -1, -NEVER, -NEVER, index
    row["constant"], row["motion"], row["calm"] = relation.constant, relation.motion, relation.error**2
    row["is_level"], row["is_lagged"], row["is_tie"] = (
        relation.form == "level",
        relation.form == "lagged",
        relation.ties,
    )
    row["is_curved"] = relation.form != "lagged" and any(len(term.factors) > 1 for term in relation.terms)
    if relation.form == "lagged":
        row["gain"], row["kept"] = 1 / (relation.leak * relation.time_constant), 1 - 1 / relation.time_constant
    if relation.ties:
        row["near"] = SAME_LOAD * model.profiles[relation.target.sensor].spread
    if relation.form == "recent":
        row["follows"], row["drift"] = QUICK, 1 / RECENT_FRAMES
    elif relation.tight:
        row["follows"] = TIGHT
    else:
        varies = model.profiles[relation.target.sensor].spread
        row["follows"], row["drift"] = LOOSE, 1 / min(DRIFT_FRAMES, model.frames) if varies else 0
        row["drift"] *= relation.leak if relation.form == "lagged" else 1


def _terms(relation: Relation) -> list[tuple[float, tuple[_Factor, ...]]]:
    return [(term.coefficient, _factors(relation, term.factors)) for term in relation.terms]


def _factors(relation: Relation, inputs: tuple[Input, ...]) -> tuple[_Factor, ...]:
    ranges = {one.sensor: one for one in relation.ranges}
    return tuple((one, ranges.get(one.sensor)) for one in inputs)
