"""What an incident's alert says when it opens, and as the evidence grows."""

from typing import Any

from msgspec import structs

from interwoven.pipeline.conditions.regimes import STOPPED
from interwoven.pipeline.frames.grid import time_of
from interwoven.pipeline.incidents.blame import likeliest, weigh_suspects
from interwoven.pipeline.incidents.explain import explain
from interwoven.pipeline.incidents.incident import Incident, Moment
from interwoven.pipeline.incidents.kinds import TROUBLES, kind_of
from interwoven.pipeline.state import ABSENT, FROZEN
from interwoven.schemas.alert import Alert
from interwoven.schemas.times import to_datetime

# Evidence counts for less once an incident is this many frames old: how it began says most about its cause.
TELLING_FRAMES = 256

# An incident that opens this many tolerances out is critical.
CRITICAL_SCORE = 10


def first_alert(identity: str, incident: Incident, moment: Moment) -> Alert:
    members = moment.members(incident)
    findings = _findings(incident, members, moment)
    return Alert(
        id=identity,
        asset=moment.asset,
        severity="critical" if any(_is_critical(at, moment) for at in members) else "warning",
        fired_at=to_datetime(moment.time),
        onset=to_datetime(min(*(_onset(at, moment) for at in members), moment.time)),
        regime=regime_of(moment, findings["suspects"]),
        **findings,
    )


def regime_of(moment: Moment, suspects: tuple[str, ...]) -> str:
    """Of the last frame, going by the sensors that are not suspected, if there are any."""
    arrays, found = moment.arrays, moment.model.map
    if arrays.head[0]["stopped"] or not found:
        return STOPPED if arrays.head[0]["stopped"] else ""
    frame = arrays.history[(moment.frame_count - 1) % len(arrays.history)]
    names = found.ranges.keys() & moment.columns.keys()
    units = found.units_of({name: frame[[moment.columns[name]]] for name in names - set(suspects) or names})
    return found.regimes[found.zones[units[0]]].name if len(units) and units[0] >= 0 else ""


def _onset(at: int, moment: Moment) -> int:
    arrays, trouble = moment.arrays, moment.trouble_in(at)
    sensor = arrays.sensors[moment.columns[moment.target_of(at)]]
    if trouble == ABSENT and sensor["readings"]:
        return time_of(arrays, sensor["last_index"] + 1)
    if trouble == FROZEN:
        return time_of(arrays, sensor["last_index"] - round((sensor["still"] - 1) * sensor["interval"]))
    return time_of(arrays, arrays.relations[at]["onset"])


def _is_critical(at: int, moment: Moment) -> bool:
    """A constant has no tolerance to speak of, so its score says nothing of how bad a change is."""
    varies = moment.model.profiles[moment.target_of(at)].spread
    return bool(varies and moment.arrays.relations[at]["score"] >= CRITICAL_SCORE)


def _findings(incident: Incident, broken: list[int], moment: Moment) -> dict[str, Any]:
    """The fields of an alert that may change while it is open."""
    age, blame = moment.frame_count - incident.telling_count, weigh_suspects(moment, incident.slot)
    for sensor, weight in blame.weights.items():
        incident.weights[sensor] = incident.weights.get(sensor, 0) + weight / (1 + age / TELLING_FRAMES) ** 2
    suspects = likeliest({sensor: incident.weights[sensor] for sensor in blame.weights})
    kind = kind_of(moment, broken, suspects, blame.accounted(suspects[0], broken, moment))
    if kind not in TROUBLES.values():  # A look at which more relations were broken has seen more of the fault.
        incident.votes[kind] = incident.votes.get(kind, 0) + len(broken) ** 2
        possible = [one for one in incident.votes if one != "sensor_failed" or len(suspects) == 1]
        kind = max(possible, key=incident.votes.__getitem__)
    summary, evidence = explain(moment, broken, suspects, kind)
    return {"kind": kind, "suspects": suspects, "summary": summary, "evidence": evidence}


def revised_alert(incident: Incident, alert: Alert, moment: Moment) -> Alert | None:
    """The alert with today's evidence, if its kind or its suspects have changed."""
    head = moment.arrays.head[0]
    broken = [at for at in moment.members(incident) if moment.arrays.relations[at]["score"] > 1]
    if not broken or head["count"] <= head["paused_count"] + len(moment.arrays.history) // 4:
        return None
    revised = structs.replace(alert, **_findings(incident, broken, moment))
    if revised.suspects[0] not in alert.suspects:  # Whoever acknowledged it had not seen this.
        revised = structs.replace(revised, acknowledged_at=None)
    # A noisy sensor has calm moments, and a frozen one may twitch.
    lapsed = alert.kind in TROUBLES.values() and revised.kind not in TROUBLES.values()
    if revised.suspects == alert.suspects and (revised.kind == alert.kind or lapsed):
        return None
    return revised if any(revised.suspects[0] in relation.sensors for relation in moment.relations(broken)) else None
