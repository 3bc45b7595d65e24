"""Patches a model so that what an incident shows is normal, until it has been refitted."""

import numpy as np
from msgspec import structs

from interwoven.pipeline.frames.history import fresh_readings
from interwoven.pipeline.incidents.blame import weigh_suspects
from interwoven.pipeline.incidents.incident import Incident, Moment
from interwoven.pipeline.relations.model import Model, Profile, Relation
from interwoven.pipeline.residuals.tuning import steepest_slope
from interwoven.pipeline.state import NOISY, QUICK, WINDOWS

# An offset seen at one load may be this much larger or smaller at another.
DOUBT = 0.5


def accepted(incidents: list[Incident], moment: Moment) -> Model:
    """Relations that the change has not reached stay exactly as they are. A dead sensor is left out."""
    model, monitors = moment.model, moment.arrays.relations
    members = {at for incident in incidents for at in moment.members(incident)}
    troubled = {moment.target_of(at) for at in members if moment.trouble_in(at)}
    gone = {name for name in troubled if moment.trouble(name) != NOISY}
    errors = _errors(incidents, moment)
    relations = []
    for at, relation in enumerate(model.relations):
        if relation.uses_any(gone):
            continue
        uses_suspect = monitors[at]["incident"] < 0 and relation.uses_any(errors)
        if at in members or (uses_suspect and monitors[at]["follows"] != QUICK):
            relations.append(_patched(at, errors, moment))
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


def _errors(incidents: list[Incident], moment: Moment) -> dict[str, float]:
    """For each suspect, how far out it would have to be to explain its incident."""
    errors = {}
    for incident in incidents:
        estimates = weigh_suspects(moment, incident.slot).errors
        for name in estimates.keys() & (incident.alert.suspects if incident.alert else ()):
            errors[name] = float(np.nan_to_num(np.abs(estimates[name][-WINDOWS[-1] :]).mean()))
    return errors


def _patched(at: int, errors: dict[str, float], moment: Moment) -> Relation:
    """Shifted to where its residual is now, and widened to where that may be at other loads."""
    relation, monitor = moment.model.relations[at], moment.arrays.relations[at]
    is_out = monitor["incident"] >= 0 or relation.tight  # A loose one that holds is only where it wanders.
    shift = float(np.median(monitor["recent"])) if is_out else 0.0
    scatter = float(np.abs(monitor["recent"] - shift).max())
    effects = (errors[name] * steepest_slope(relation, moment.model, name) for name in errors.keys() & relation.sensors)
    farthest = max(float(monitor["worst"]), *effects, 0)
    doubt = max(DOUBT * abs(shift), (1 + DOUBT) * (farthest - abs(shift)))
    if any(len(term.factors) > 1 and any(one.sensor in errors for one in term.factors) for term in relation.terms):
        doubt += farthest  # In a product, the same error may even act the other way.
    return structs.replace(
        relation,
        constant=relation.constant + float(monitor["offset"]) + shift * (relation.leak if monitor["is_lagged"] else 1),
        tolerances=tuple(max(tolerance, 2 * scatter) + doubt for tolerance in relation.tolerances),
        interim="accepted",
    )


def _noisier(name: str, moment: Moment) -> Profile:
    profile, readings = moment.model.profiles[name], fresh_readings(moment.arrays, moment.columns[name])
    return structs.replace(profile, roughness=float(np.abs(np.diff(readings)).max(initial=profile.roughness)))
