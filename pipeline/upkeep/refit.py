"""Fits a candidate to old and new readings, and tries it against the present model on readings held back from it.

Tight relations always stay, and a refit adds new ones only for a sensor that is new or was accepted. However often an
asset is refitted, a slow drift is measured from where it was at first.
"""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from msgspec import structs

from interwoven.pipeline.compiled import Flags
from interwoven.pipeline.learning.needs import FEWEST_READINGS
from interwoven.pipeline.learning.table import Table
from interwoven.pipeline.learning.trial import excess_on, residual_on
from interwoven.pipeline.relations.model import Model, Profile, Range, Relation
from interwoven.pipeline.state import WINDOWS
from interwoven.schemas.wording import some

# A refit has seen fewer of the asset's rare moments than its first learning did, so its tolerances are this much wider.
MARGIN = 1.5

# A refit is quiet enough if it is out of tolerance in at most this share of frames. What it would replace is loud
# above this share, which is a few frames.
QUIET = 0.01
LOUD = 0.002

# A relation or a sensor's watch is sharper if the smallest deviation that it sees is at most this share of what it was.
SHARPER = 0.7

# A relation holds with room to spare within this share of its tolerance. Fewer frames than these show less of a new
# range, so to extend it they have to leave more room in proportion.
ROOM = 0.5
CONVINCING_FRAMES = 512


class Trial(NamedTuple):
    out: Flags  # The frames in which it is out of tolerance.
    reach: float  # The smallest lasting deviation that it sees, as its tolerance is widened. Infinite if untried.


class Verdict(NamedTuple):
    model: Model | None  # None if it is no better.
    reason: str


def try_refit(present: Model, candidate: Model, held_back: Table, outgrown: set[Relation]) -> Verdict:
    """`outgrown` are the present relations that are in an incident."""
    fitted = [with_margin(relation) for relation in candidate.relations]
    trials = {relation: _trial(relation, held_back) for relation in [*present.relations, *fitted]}
    proven = {one: _proven(one, candidate, held_back) for one in present.relations if one.tight and not one.interim}
    trials |= {relation: _trial(relation, held_back) for relation in proven.values() if relation not in trials}
    extended = structs.replace(
        present, relations=tuple(proven.get(one, one) for one in present.relations if one.tight or one not in outgrown)
    )
    merged = _merged(present, candidate, _chosen(extended, fitted, trials))
    # Tight relations that stay are left out: they held as the frames were gathered, with allowances that a trial lacks.
    marks = {*proven, *proven.values()}
    before, after = (
        _loudness(trials[one] for one in model.relations if one not in marks) for model in (present, merged)
    )
    if after > QUIET:
        return Verdict(None, f"the refit was out of tolerance in {after:.0%} of the frames held back")
    if before > LOUD and after < before / 2:
        return Verdict(merged, f"held-back frames out of tolerance fell from {before:.1%} to {after:.1%}")
    old, new = _reaches(present, trials), _reaches(merged, trials)
    if added := sorted(new.keys() - old.keys()):
        return Verdict(merged, f"it also watches {some(added)}")
    if sharper := [name for name in old if new.get(name, np.inf) <= SHARPER * old[name]]:
        return Verdict(merged, f"it is sharper on the frames held back, for {some(sharper)}")
    return Verdict(None, "the refit did no better on the frames held back")


def with_margin(relation: Relation) -> Relation:
    return structs.replace(relation, tolerances=tuple(MARGIN * tolerance for tolerance in relation.tolerances))


def _proven(relation: Relation, candidate: Model, table: Table) -> Relation:
    """A tight relation that holds with room to spare where the asset is now need not be doubted there any more."""
    residual = residual_on(table, relation)
    known, window = residual[~np.isnan(residual)], WINDOWS[-1]
    if len(known) < FEWEST_READINGS or np.abs(known).max() > relation.tolerances[0]:
        return relation
    used = np.abs(np.convolve(known, np.ones(window) / window, "valid")).max() / relation.tolerances[-1]
    if used > ROOM:
        return relation
    relation = structs.replace(relation, fitted=max(candidate.conditions))
    if used > ROOM * len(known) / CONVINCING_FRAMES:
        return relation
    seen = ((one, table.bridged[table.names.index(one.sensor)]) for one in relation.ranges)
    ranges = (
        Range(one.sensor, min(one.low, float(now.min())), max(one.high, float(now.max())), one.spread)
        for one, now in seen
    )
    return structs.replace(relation, ranges=tuple(ranges))


def _chosen(present: Model, fitted: list[Relation], trials: dict[Relation, Trial]) -> list[Relation]:
    """A loose relation gives way to the refit's if that is clearly sharper, or if it no longer holds itself."""
    kept = [one for one in present.relations if one.interim is None and (one.tight or trials[one].out.mean() <= LOUD)]
    patched = {one.target.sensor for one in present.relations if one.interim == "accepted"}
    for relation in fitted:
        name, reach = relation.target.sensor, trials[relation].reach
        rivals = [one for one in kept if (one.target.sensor, one.form) == (name, relation.form)]
        tried = relation.form == "level" or (reach < np.inf and trials[relation].out.mean() <= QUIET)
        if tried and all(reach <= SHARPER * trials[one].reach for one in rivals):
            is_unmarked = any(sensor in patched or sensor not in present.profiles for sensor in relation.sensors)
            is_mark = relation.tight and is_unmarked and not any(one.tight for one in rivals)
            kept = [*(one for one in kept if one.tight or one not in rivals), structs.replace(relation, tight=is_mark)]
            trials[kept[-1]] = trials[relation]
    # A sensor that hardly reported meanwhile is watched as before.
    refitted = {relation.target.sensor for relation in fitted}
    return kept + [one for one in present.relations if one.target.sensor not in refitted and one not in kept]


def _merged(present: Model, candidate: Model, relations: list[Relation]) -> Model:
    profiles = present.profiles | {
        name: _both(profile, present.profiles.get(name, profile)) for name, profile in candidate.profiles.items()
    }
    return structs.replace(
        candidate,
        until=present.until,
        conditions={
            when: one
            for when, one in (present.conditions | candidate.conditions).items()
            if any(relation.fitted == when for relation in relations)
        },
        span=present.span,
        profiles=dict(sorted(profiles.items())),
        relations=tuple(relations),
        stop_levels=present.stop_levels or candidate.stop_levels,
        first_ranges=present.first_ranges,
        load_sensors=present.load_sensors,
        states=present.states | candidate.states,
    )


def _both(new: Profile, old: Profile) -> Profile:
    return structs.replace(
        new,
        stillest=max(new.stillest, old.stillest),
        roughness=max(new.roughness, old.roughness),
        resets=new.resets or old.resets,
    )


def _trial(relation: Relation, table: Table) -> Trial:
    residual, widening = residual_on(table, relation), 1 + excess_on(table, relation)
    known, out = ~np.isnan(residual), np.zeros(len(residual), bool)
    if known.sum() < FEWEST_READINGS:
        return Trial(out, np.inf)
    if relation.form != "recent":  # Which follows wherever the sensor goes.
        for window, tolerance in zip(WINDOWS, relation.tolerances, strict=True):
            means = np.convolve(residual[known], np.ones(window) / window)[: known.sum()]
            out[known] |= np.abs(means) > tolerance * widening[known]
    return Trial(out, relation.tolerances[-1] * float(widening[known].mean()))


def _loudness(trials: Iterable[Trial]) -> float:
    """Counts runs of two frames, as an incident does."""
    outs = [trial.out[1:] & trial.out[:-1] for trial in trials]
    return float(np.any(outs, axis=0).mean()) if outs else 0.0


def _reaches(model: Model, trials: dict[Relation, Trial]) -> dict[str, float]:
    """For each sensor, the smallest lasting error that a relation sees in it."""
    reaches: dict[str, float] = {}
    for relation in model.relations:
        name, reach = relation.target.sensor, trials[relation].reach
        lasts = relation.form not in ("recursive", "recent")
        if lasts and model.profiles[name].spread and reach < reaches.get(name, np.inf):
            reaches[name] = reach
    return reaches
