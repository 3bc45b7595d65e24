"""Decides whether a newly broken relation is more of an open incident, or another fault."""

from interwoven.pipeline.frames.grid import time_of
from interwoven.pipeline.incidents.incident import Incident, Moment
from interwoven.pipeline.incidents.kinds import SENSOR_KINDS
from interwoven.pipeline.learning.tightness import connected
from interwoven.pipeline.state import ABSENT, FROZEN, MAX_INCIDENTS
from interwoven.schemas.times import to_micros

# Relations that break within this many frames of an incident's last new one share its cause, connected or not.
SAME_CAUSE_FRAMES = 16

# So do deviations that began that near its alert. If it grew slowly, they may be this many times its growth apart.
GROWING = 4

# An incident that has not grown for this many frames has shown its reach, and takes only relations of its suspects.
SETTLED_FRAMES = 256

# An upset of the process spreads. A loose relation that creeps out of tolerance during one, to under this score, is
# taken to be part of it. A second fault shows as a jump, or in a tight relation.
CREEPING = 2


def incident_for(at: int, incidents: tuple[Incident, ...], moment: Moment) -> Incident | None:
    absence = moment.trouble_in(at) == ABSENT
    alike = [incident for incident in reversed(incidents) if incident.absence == absence]
    for test in (_uses_failed, _is_connected, _has_spread):
        if found := next((incident for incident in alike if test(at, incident, moment)), None):
            return found
    return incidents[-1] if len(incidents) == MAX_INCIDENTS else None


def _uses_failed(at: int, incident: Incident, moment: Moment) -> bool:
    return moment.model.relations[at].uses_any(failed_sensors(incident, moment))


def _is_connected(at: int, incident: Incident, moment: Moment) -> bool:
    relation, alert, failed = moment.model.relations[at], incident.alert, failed_sensors(incident, moment)
    if moment.frame_count - (incident.opened_count if failed else incident.grown_count) <= SAME_CAUSE_FRAMES:
        return True
    if alert and relation.tight:
        fired, began = to_micros(alert.fired_at), time_of(moment.arrays, moment.arrays.relations[at]["onset"])
        if abs(began - fired) <= SAME_CAUSE_FRAMES * moment.model.step + GROWING * (fired - to_micros(alert.onset)):
            return True
    if alert and alert.kind == "sensor_frozen" and len(alert.suspects) > 1 and moment.trouble_in(at) == FROZEN:
        return True  # Several sensors that stand still are one feed that does.
    if alert and moment.frame_count - incident.grown_count > SETTLED_FRAMES:
        return relation.target.sensor in alert.suspects or alert.suspects[0] in relation.sensors
    members = moment.relations_of(incident)
    return not failed and any(member.uses_any(relation.sensors) for member in members)


def _has_spread(at: int, incident: Incident, moment: Moment) -> bool:
    relation = moment.model.relations[at]
    if relation.tight or moment.trouble_in(at) or moment.arrays.relations[at]["score"] >= CREEPING:
        return False
    if failed := failed_sensors(incident, moment):  # Control loops act on it, but only within its part of the asset.
        return connected(failed, relation.target.sensor, [set(one.sensors) for one in moment.model.relations])
    return len({member.target.sensor for member in moment.relations_of(incident)}) > 1


def failed_sensors(incident: Incident, moment: Moment) -> set[str]:
    """The suspects, if the incident is confined to relations that use a failed sensor."""
    suspects = set(incident.alert.suspects if incident.alert and incident.alert.kind in SENSOR_KINDS else ())
    members = moment.relations_of(incident)
    return suspects if all(member.uses_any(suspects) for member in members) else set()
