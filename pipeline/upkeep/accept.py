"""Patches a model so that what an incident shows is normal, until it has been refitted."""

import numpy as np
from msgspec import structs

from interwoven.pipeline.frames.history import fresh_readings
from interwoven.pipeline.incidents.incident import Incident, Moment
from interwoven.pipeline.relations.model import Model, Profile, Relation
from interwoven.pipeline.residuals.score import BEGUN
from interwoven.pipeline.state import NOISY, QUICK

# An offset seen at one load may be this much larger or smaller at another.
DOUBT = 0.5


def accepted(incidents: list[Incident], moment: Moment) -> Model:
    """Relations that the change has not reached stay exactly as they are. A dead sensor is left out."""
    model, monitors = moment.model, moment.arrays.relations
    members = {at for incident in incidents for at in moment.members(incident)}
    troubled = {model.relations[at].target.sensor for at in members if moment.trouble_in(at)}
    gone = {name for name in troubled if moment.trouble(name) != NOISY}
    reached = {name for incident in incidents if incident.alert for name in incident.alert.suspects}
    reached |= {model.relations[at].target.sensor for at in members}
    relations = []
    for at, relation in enumerate(model.relations):
        monitor = monitors[at]
        strained = monitor["incident"] < 0 and not (reached if monitor["score"] > BEGUN else troubled).isdisjoint(
            relation.sensors
        )
        if not gone.isdisjoint(relation.sensors):
            continue
        if at in members or (strained and monitor["follows"] != QUICK):
            relations.append(_shifted(relation, at, moment))
        else:
            relations.append(structs.replace(relation, interim="accepted") if gone and relation.interim else relation)
    profiles = model.profiles | {name: _noisier(name, moment) for name in troubled - gone}
    return structs.replace(
        model,
        relations=tuple(relations),
        profiles={name: profile for name, profile in profiles.items() if name not in gone},
        conditions={
            when: {name: pair for name, pair in one.items() if name not in gone}
            for when, one in model.conditions.items()
        },
        groups=tuple(group for group in model.groups if gone.isdisjoint(group)),
        stop_levels={name: level for name, level in model.stop_levels.items() if name not in gone},
    )


def _shifted(relation: Relation, at: int, moment: Moment) -> Relation:
    monitor = moment.arrays.relations[at]
    shift = float(np.median(monitor["recent"]))
    scatter = float(np.abs(monitor["recent"] - shift).max())
    doubt = max(DOUBT * abs(shift), (1 + DOUBT) * (float(monitor["worst"]) - abs(shift)))
    return structs.replace(
        relation,
        constant=relation.constant
        + float(monitor["offset"])
        + shift * (relation.leak if relation.form == "lagged" else 1),
        tolerances=tuple(max(tolerance, 2 * scatter) + doubt for tolerance in relation.tolerances),
        interim="accepted",
    )


def _noisier(name: str, moment: Moment) -> Profile:
    profile, readings = moment.model.profiles[name], fresh_readings(moment.arrays, moment.columns[name])
    return structs.replace(profile, roughness=float(np.abs(np.diff(readings)).max(initial=profile.roughness)))
