"""Says what an incident is: a sensor at fault, a changed process, a lost alignment or a new operating point."""

import numpy as np

from interwoven.pipeline.incidents.incident import Incident, Moment
from interwoven.pipeline.residuals.tuning import steepest_slope
from interwoven.pipeline.state import ABSENT, FROZEN, NOISY, OUT_OF_RANGE, SOUND
from interwoven.schemas.alert import Kind

TROUBLES: dict[int, Kind] = {
    ABSENT: "sensor_missing",
    FROZEN: "sensor_frozen",
    NOISY: "sensor_noisy",
    OUT_OF_RANGE: "sensor_out_of_range",
}
SENSOR_KINDS = {"sensor_failed", *TROUBLES.values()}

# The other sensors agree without a suspect if an error in it accounts for this share of the broken relations.
ACCOUNTED = 0.7

# This many levels that move while every tight relation holds are an operating point, even if none of those ties them.
MANY = 3


def kind_of(moment: Moment, broken: list[int], suspects: tuple[str, ...], accounted: float) -> Kind:
    """`accounted` is the share of the broken relations that the first suspect explains."""
    trouble, relations = moment.trouble(suspects[0]), moment.relations(broken)
    is_wider = accounted < ACCOUNTED and len({relation.target.sensor for relation in relations}) > 1
    if trouble and not (trouble == NOISY and is_wider):  # Sensors that swing together show an unsteady process.
        return TROUBLES[trouble]
    if not any(relation.ties for relation in relations) and _is_vouched_for(broken, moment):
        return "new_operating_point"
    shared = [relation for relation in relations if relation.inputs]
    if is_wider:
        return "process_changed"
    group = next((set(group) for group in moment.model.groups if suspects[0] in group), set())
    if any(one.form == "alignment" for one in shared) and (
        len(suspects) > 1 or all({one.target.sensor, one.inputs[0]} <= group for one in shared)
    ):
        return "alignment_lost"
    return "sensor_failed" if shared and len(suspects) == 1 else "relation_broken"


def is_operating_point(incident: Incident, moment: Moment, frames: int) -> bool:
    """Whether, throughout these last frames, several sensors were elsewhere while every tight relation held."""
    members, since = moment.members(incident), moment.frame_count - frames
    lately = [at for at in members if moment.arrays.relations[at]["loud_count"] > since]
    if incident.opened_count > since or (incident.alert and incident.alert.kind in TROUBLES.values()):
        return False
    if any(moment.model.relations[at].tight or moment.trouble_in(at) not in (SOUND, NOISY) for at in lately):
        return False
    # A sensor that drifts out of its range widens the tolerances that it broke. Those relations do not hold for that.
    tight = moment.arrays.relations[[at for at in members if moment.model.relations[at].tight]]
    if (np.maximum(abs(tight["means"][:, -1]), abs(tight["bias"])) > tight["broken_limit"]).any():
        return False
    moved = {relation.target.sensor for relation in moment.relations(members) if relation.form == "level"}
    if len(moved) >= MANY and any(relation.ties for relation in moment.model.relations):
        return True
    return _is_vouched_for(members, moment)


def _is_vouched_for(broken: list[int], moment: Moment) -> bool:
    """Whether a tight relation holds that would have broken, had one of these levels moved alone."""
    monitors, model = moment.arrays.relations, moment.model
    levels = (at for at in broken if model.relations[at].form == "level")
    moves = {moment.target_of(at): float(abs(monitors[at]["means"]).max()) for at in levels}
    holding = (monitors["score"] <= 1) & (monitors["seen_count"] > moment.frame_count - len(moment.arrays.history))
    return any(
        moves[name] * steepest_slope(relation, model, name) > monitor["tolerances"][-1]
        for relation, monitor, holds in zip(model.relations, monitors, holding.tolist(), strict=True)
        if holds and relation.ties
        for name in moves.keys() & relation.sensors
    )
