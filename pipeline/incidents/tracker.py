"""Opens an incident when relations break, revises what it says as it ages, and resolves it once they have all held."""

import hashlib
from typing import Any

from msgspec import Struct, structs

from interwoven.pipeline.frames.grid import time_of
from interwoven.pipeline.health.changes import Notice
from interwoven.pipeline.incidents.blame import likeliest, weigh_suspects
from interwoven.pipeline.incidents.ending import Ended, ended, note_creep, note_relapse, quiet_by
from interwoven.pipeline.incidents.explain import explain
from interwoven.pipeline.incidents.grouping import failed_sensors, incident_for
from interwoven.pipeline.incidents.incident import Incident, Moment
from interwoven.pipeline.incidents.kinds import TROUBLES, kind_of
from interwoven.pipeline.residuals.program import newly_broken
from interwoven.pipeline.residuals.score import LEAST_QUIET
from interwoven.pipeline.state import ABSENT, FROZEN, MAX_INCIDENTS, NEVER
from interwoven.pipeline.upkeep.leniency import learn_from
from interwoven.schemas.alert import Alert, AlertEvent, Change, ResolvedBy
from interwoven.schemas.times import to_datetime, to_micros

# Suspects are ranked again when an incident's age doubles, and at least this often.
LONGEST_REVIEW = 4096

# Evidence counts for less once an incident is this many frames old: how it began says most about its cause.
TELLING_FRAMES = 256

# An incident that opens this many tolerances out is critical.
CRITICAL_SCORE = 10


class Tracker(Struct):
    incidents: tuple[Incident, ...] = ()
    opened: int = 0
    last_fired: int | None = None
    busy_count: int = -NEVER  # When an incident was last open.
    earlier: list[Ended] = []

    def alerts(self) -> list[Alert]:
        return [incident.alert for incident in self.incidents if incident.alert]

    def review(self, moment: Moment) -> list[AlertEvent]:
        count, events = moment.frame_count, []
        for at in () if moment.arrays.head[0]["muted"] else newly_broken(moment.arrays):
            self._add(at, moment)
        for incident in self.incidents:
            self.busy_count = count
            if incident.alert is None:
                note_relapse(incident, self.earlier, moment)
                note_creep(incident, moment)
                events.append(_event(incident, "opened", self._first_alert(incident, moment), moment))
            elif count >= quiet_by(incident, moment) and moment.time > to_micros(incident.alert.fired_at):
                self.earlier = [*self.earlier, ended(incident, moment)][-MAX_INCIDENTS:]
                learn_from(incident, moment)
                events.append(self.resolve(incident, "recovery", moment))
            elif count >= incident.review_count:
                incident.review_count = count + min(count - incident.telling_count, LONGEST_REVIEW)
                if revised := _revised(incident, incident.alert, moment):
                    events.append(_event(incident, "updated", revised, moment))
        if events:
            self.spare(moment)
        return events

    def spare(self, moment: Moment) -> None:
        """A loose relation that followed a suspect would break when that is mended."""
        suspects = {name for alert in self.alerts() for name in alert.suspects}
        moment.arrays.relations["spared"] = [not suspects.isdisjoint(one.sensors) for one in moment.model.relations]

    def wake_count(self, moment: Moment) -> int:
        """The kernel itself stops when an incident falls quiet."""
        count, loud = moment.frame_count, moment.arrays.incidents["loud_count"]
        moment.arrays.head[0]["open_incidents"] = len(self.incidents)
        ends = (quiet_by(one, moment) for one in self.incidents if count - loud[one.slot] >= LEAST_QUIET)
        return max(min([NEVER, *ends, *(one.review_count for one in self.incidents)]), count + 1)

    def resolve(self, incident: Incident, by: ResolvedBy, moment: Moment) -> AlertEvent:
        assert incident.alert
        members, monitors = moment.members(incident), moment.arrays.relations
        monitors["incident"][members], monitors["worst"][members], monitors["peak"][members] = -1, 0, 0
        self.incidents = tuple(other for other in self.incidents if other is not incident)
        time = to_datetime(max(moment.time, to_micros(incident.alert.fired_at) + 1))
        return _event(incident, "resolved", structs.replace(incident.alert, resolved_at=time, resolved_by=by), moment)

    def acknowledge(self, incident: Incident, note: str, moment: Moment) -> AlertEvent:
        assert incident.alert
        since = incident.alert.acknowledged_at or to_datetime(moment.time)
        alert = structs.replace(incident.alert, acknowledged_at=since, note=note or incident.alert.note)
        return _event(incident, "updated", alert, moment)

    def notice(self, notice: Notice, moment: Moment) -> AlertEvent:
        time = to_datetime(moment.time)
        alert = Alert(
            id=self._new_id(moment),
            asset=moment.asset,
            kind=notice.kind,
            severity="info",
            fired_at=time,
            resolved_at=to_datetime(moment.time + 1),
            onset=time,
            suspects=notice.sensors,
            summary=notice.summary,
            evidence=(),
        )
        return AlertEvent(change="noted", revision=1, partition=moment.partition, offset=moment.offset, alert=alert)

    def _add(self, at: int, moment: Moment) -> None:
        count, monitor = moment.frame_count, moment.arrays.relations[at]
        incident = incident_for(at, self.incidents, moment)
        if incident is None:
            slot = min(set(range(MAX_INCIDENTS)) - {incident.slot for incident in self.incidents})
            moment.arrays.incidents[slot] = count, 1, 0, 0, 0
            incident = Incident(slot, count, count, count, count + 2, absence=moment.trouble_in(at) == ABSENT)
            self.incidents += (incident,)
        if count - incident.grown_count > TELLING_FRAMES and not failed_sensors(incident, moment):
            # This may be a second fault, so look afresh.
            incident.telling_count, incident.review_count, incident.weights, incident.votes = count, count + 2, {}, {}
        elif moment.trouble_in(at):
            incident.review_count = min(incident.review_count, count + 1)
        monitor["incident"], incident.grown_count = incident.slot, count
        state = moment.arrays.incidents[incident.slot]
        state["peak"] = max(state["peak"], monitor["score"])
        state["lull"], state["loud_count"] = max(state["lull"], count - state["loud_count"] - 1), count

    def _new_id(self, moment: Moment) -> str:
        self.opened += 1
        return hashlib.blake2b(f"{moment.asset}\n{moment.time}\n{self.opened}".encode(), digest_size=8).hexdigest()

    def _first_alert(self, incident: Incident, moment: Moment) -> Alert:
        members, self.last_fired = moment.members(incident), moment.time
        findings = _findings(incident, members, moment)
        return Alert(
            id=self._new_id(moment),
            asset=moment.asset,
            severity="critical" if any(_is_critical(at, moment) for at in members) else "warning",
            fired_at=to_datetime(moment.time),
            onset=to_datetime(min(*(_onset(at, moment) for at in members), moment.time)),
            **findings,
        )


def _onset(at: int, moment: Moment) -> int:
    arrays, trouble = moment.arrays, moment.trouble_in(at)
    sensor = arrays.sensors[moment.columns[moment.model.relations[at].target.sensor]]
    if trouble == ABSENT and sensor["readings"]:
        return time_of(arrays, sensor["last_index"] + 1)
    if trouble == FROZEN:
        return time_of(arrays, sensor["last_index"] - round((sensor["still"] - 1) * sensor["interval"]))
    return time_of(arrays, arrays.relations[at]["onset"])


def _is_critical(at: int, moment: Moment) -> bool:
    """A constant has no tolerance to speak of, so its score says nothing of how bad a change is."""
    varies = moment.model.profiles[moment.model.relations[at].target.sensor].spread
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


def _revised(incident: Incident, alert: Alert, moment: Moment) -> Alert | None:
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


def _event(incident: Incident, change: Change, alert: Alert, moment: Moment) -> AlertEvent:
    incident.alert = alert
    incident.revision += 1
    return AlertEvent(
        change=change, revision=incident.revision, partition=moment.partition, offset=moment.offset, alert=alert
    )
