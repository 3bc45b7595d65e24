"""Decides whether a newly broken relation is more of an open incident, or another fault."""

from interwoven.pipeline.frames.grid import time_of
from interwoven.pipeline.incidents.incident import Incident, Moment
from interwoven.pipeline.incidents.kinds import SENSOR_KINDS
from interwoven.pipeline.learning.tightness import connected
from interwoven.pipeline.relations.model import Relation
from interwoven.pipeline.state import ABSENT, FROZEN, MAX_INCIDENTS
from interwoven.schemas.times import to_micros

# Relations that break within this many frames of an incident's last new one share its cause, connected or not.
SAME_CAUSE_FRAMES = 16

# So do deviations that began that near its alert. If it grew slowly, they may be this many times its growth apart.
GROWING = 4

# An upset of the process spreads. A loose relation that creeps out of tolerance during one, to under this score, is
# taken to be part of it. A second fault shows as a jump, or in a tight relation.
CREEPING = 2


def incident_for(at: int, incidents: tuple[Incident, ...], moment: Moment) -> Incident | None:
    absence = moment.trouble_in(at) == ABSENT
    alike = [incident for incident in incidents if incident.absence == absence]
    for test in (_is_connected, _has_spread):
        if found := next((incident for incident in alike if test(at, incident, moment)), None):
            return found
    return incidents[-1] if len(incidents) == MAX_INCIDENTS else None


def _is_connected(at: int, incident: Incident, moment: Moment) -> bool:
    if moment.frame_count - incident.grown_count <= SAME_CAUSE_FRAMES:
        return True
    if incident.alert and moment.model.relations[at].tight:
        fired, onset = to_micros(incident.alert.fired_at), to_micros(incident.alert.onset)
        began = time_of(moment.arrays, moment.arrays.relations[at]["onset"])
        slack = SAME_CAUSE_FRAMES * moment.model.step + GROWING * (fired - onset)
        if abs(began - fired) <= slack:
            return True
    trouble, alert = moment.trouble_in(at), incident.alert
    if trouble == FROZEN and alert and alert.kind == "sensor_frozen" and len(alert.suspects) > 1:
        return True  # Several sensors that stand still are one feed that does.
    members = moment.relations(moment.members(incident))
    involved = _failed(incident, members) or {sensor for member in members for sensor in member.sensors}
    return not involved.isdisjoint(moment.model.relations[at].sensors)


def _has_spread(at: int, incident: Incident, moment: Moment) -> bool:
    relation, members = moment.model.relations[at], moment.relations(moment.members(incident))
    if relation.tight or moment.trouble_in(at) or moment.arrays.relations[at]["score"] >= CREEPING:
        return False
    if failed := _failed(
        incident, members
    ):  # Control loops act on its readings, but only within its part of the asset.
        return connected(failed, relation.target.sensor, [set(one.sensors) for one in moment.model.relations])
    return len({member.target.sensor for member in members}) > 1


def _failed(incident: Incident, members: list[Relation]) -> set[str]:
    """The suspects, if the incident is confined to relations that use a failed sensor."""
    suspects = set(incident.alert.suspects if incident.alert and incident.alert.kind in SENSOR_KINDS else ())
    return suspects if all(not suspects.isdisjoint(member.sensors) for member in members) else set()
