"""Patches a model so that what an incident shows is normal, until it has been refitted."""

import numpy as np
from msgspec import structs

from interwoven.pipeline.frames.history import fresh_readings
from interwoven.pipeline.health.bounds import LIVELY
from interwoven.pipeline.incidents.incident import Incident, Moment
from interwoven.pipeline.relations.model import Model, Profile, Relation
from interwoven.pipeline.residuals.score import BEGUN
from interwoven.pipeline.state import ABSENT, FROZEN, NOISY, OUT_OF_RANGE, QUICK

# An offset seen at one load may be this much larger or smaller at another.
DOUBT = 0.5


def accepted(incidents: list[Incident], moment: Moment) -> Model:
    """Relations that the change has not reached stay exactly as they are."""
    model, monitors = moment.model, moment.arrays.relations
    members = {at for incident in incidents for at in moment.members(incident)}
    troubled = {model.relations[at].target.sensor for at in members if moment.trouble_in(at)}
    gone = {name for name in troubled if moment.trouble(name) == ABSENT}
    reached = {name for incident in incidents if incident.alert for name in incident.alert.suspects}
    reached |= {model.relations[at].target.sensor for at in members}
    relations = []
    for at, relation in enumerate(model.relations):
        monitor = monitors[at]
        strained = monitor["incident"] < 0 and monitor["score"] > BEGUN and not reached.isdisjoint(relation.sensors)
        if not gone.isdisjoint(relation.sensors):
            continue
        if at in members or (strained and monitor["follows"] != QUICK):
            relations.append(_shifted(relation, at, moment))
        else:
            relations.append(structs.replace(relation, interim="accepted") if gone and relation.interim else relation)
    profiles = model.profiles | {name: _tolerant(name, moment) for name in troubled}
    return structs.replace(
        model,
        relations=tuple(relations),
        profiles={name: profile for name, profile in profiles.items() if name not in gone},
        groups=tuple(group for group in model.groups if gone.isdisjoint(group)),
        stop_levels={name: level for name, level in model.stop_levels.items() if name not in gone},
    )


def _shifted(relation: Relation, at: int, moment: Moment) -> Relation:
    monitor = moment.arrays.relations[at]
    shift = float(np.median(monitor["recent"]))
    scatter = float(np.abs(monitor["recent"] - shift).max())
    doubt = max(DOUBT * abs(shift), float(monitor["worst"]) - abs(shift))
    return structs.replace(
        relation,
        constant=relation.constant
        + float(monitor["offset"])
        + shift * (relation.leak if relation.form == "lagged" else 1),
        tolerances=tuple(max(tolerance, 2 * scatter) + doubt for tolerance in relation.tolerances),
        interim="accepted",
    )


def _tolerant(name: str, moment: Moment) -> Profile:
    profile, trouble = moment.model.profiles[name], moment.trouble(name)
    readings = fresh_readings(moment.arrays, moment.columns[name])
    if trouble == FROZEN:
        return structs.replace(profile, stillest=LIVELY + 1)
    if trouble == NOISY:
        return structs.replace(profile, roughness=float(np.abs(np.diff(readings)).max(initial=profile.roughness)))
    if trouble == OUT_OF_RANGE:
        low, high = float(readings.min(initial=profile.low)), float(readings.max(initial=profile.high))
        return structs.replace(profile, low=low, high=high, stillest=LIVELY + 1)
    return profile
