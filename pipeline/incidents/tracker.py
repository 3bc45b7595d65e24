"""Opens an incident when relations break, revises what it says as it ages, and resolves it once they have all held."""

import hashlib
from collections import Counter

from msgspec import Struct, structs

from interwoven.pipeline.health.changes import Notice
from interwoven.pipeline.incidents.ending import Ended, ended, note_creep, note_relapse, quiet_by
from interwoven.pipeline.incidents.findings import TELLING_FRAMES, first_alert, revised_alert
from interwoven.pipeline.incidents.grouping import failed_sensors, incident_for
from interwoven.pipeline.incidents.incident import Incident, Moment
from interwoven.pipeline.residuals.program import newly_broken
from interwoven.pipeline.residuals.score import LEAST_QUIET
from interwoven.pipeline.state import ABSENT, MAX_INCIDENTS
from interwoven.pipeline.upkeep.leniency import learn_from
from interwoven.schemas.alert import Alert, AlertEvent, Change, ResolvedBy, Severity
from interwoven.schemas.times import HOUR, NEVER, to_datetime, to_micros

# Suspects are ranked again when an incident's age doubles, and at least this often.
LONGEST_REVIEW = 4096

# An incident that is over is remembered for this much of the asset's time, so that a short one is seen too.
REMEMBERED = HOUR


class Over(Struct, frozen=True):
    id: str
    severity: Severity
    summary: str
    time: int


class Tracker(Struct):
    incidents: tuple[Incident, ...] = ()
    opened: int = 0
    last_fired: int | None = None
    busy_count: int = -NEVER  # When an incident was last open.
    earlier: list[Ended] = []
    over: tuple[Over, ...] = ()
    blamed: dict[str, int] = {}  # For each sensor, the past incidents in which it was the first suspect.

    def lately_over(self, now: int) -> list[Over]:
        return [one for one in self.over if one.time >= now - REMEMBERED]

    def alerts(self) -> list[Alert]:
        return [incident.alert for incident in self.incidents if incident.alert]

    def suspects(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(name for alert in self.alerts() for name in alert.suspects))

    def first_suspects(self) -> Counter[str]:
        return Counter(self.blamed) + Counter(alert.suspects[0] for alert in self.alerts())

    def review(self, moment: Moment) -> list[AlertEvent]:
        count, events = moment.frame_count, []
        for at in () if moment.arrays.head[0]["muted"] else newly_broken(moment.arrays):
            self._add(at, moment)
        for incident in self.incidents:
            self.busy_count = count
            if incident.alert is None:
                note_relapse(incident, self.earlier, moment)
                note_creep(incident, moment)
                events.append(_event(incident, "opened", first_alert(self._new_id(moment), incident, moment), moment))
                self.last_fired = moment.time
            elif count >= quiet_by(incident, moment) and moment.time > to_micros(incident.alert.fired_at):
                self.earlier = [*self.earlier, ended(incident, moment)][-MAX_INCIDENTS:]
                learn_from(incident, moment)
                events.append(self.resolve(incident, "recovery", moment))
            elif count >= incident.review_count:
                incident.review_count = count + min(count - incident.telling_count, LONGEST_REVIEW)
                if revised := revised_alert(incident, incident.alert, moment):
                    events.append(_event(incident, "updated", revised, moment))
        if events:
            self.spare(moment)
        return events

    def spare(self, moment: Moment) -> None:
        """A loose relation that followed a suspect would break when that is mended."""
        suspects = set(self.suspects())
        moment.arrays.relations["spared"] = [one.uses_any(suspects) for one in moment.model.relations]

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
        self.blamed[incident.alert.suspects[0]] = self.blamed.get(incident.alert.suspects[0], 0) + 1
        over = Over(incident.alert.id, incident.alert.severity, incident.alert.summary, moment.time)
        self.over = (*self.lately_over(moment.time), over)[-MAX_INCIDENTS:]
        time = to_datetime(max(moment.time, to_micros(incident.alert.fired_at) + 1))
        return _event(incident, "resolved", structs.replace(incident.alert, resolved_at=time, resolved_by=by), moment)

    def resolve_all(self, by: ResolvedBy, moment: Moment) -> list[AlertEvent]:
        events = [self.resolve(incident, by, moment) for incident in self.incidents if incident.alert]
        self.incidents = ()  # An exception may have left one without its alert.
        return events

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
            moment.arrays.incidents[slot] = count, 1, 0, 0, 0, 0
            incident = Incident(slot, count, count, count, count + 2, absence=moment.trouble_in(at) == ABSENT)
            self.incidents += (incident,)
        if count - incident.grown_count > TELLING_FRAMES and not failed_sensors(incident, moment):
            # This may be a second fault, so look afresh.
            incident.telling_count, incident.review_count, incident.weights, incident.votes = count, count + 2, {}, {}
        elif moment.trouble_in(at):
            incident.review_count = min(incident.review_count, count + 1)
        monitor["incident"], incident.grown_count = incident.slot, count
        state = moment.arrays.incidents[incident.slot]
        state["peak"], state["judged"] = max(state["peak"], monitor["score"]), 0
        state["lull"], state["loud_count"] = max(state["lull"], count - state["loud_count"] - 1), count

    def _new_id(self, moment: Moment) -> str:
        self.opened += 1
        return hashlib.blake2b(f"{moment.asset}\n{moment.time}\n{self.opened}".encode(), digest_size=8).hexdigest()


def _event(incident: Incident, change: Change, alert: Alert, moment: Moment) -> AlertEvent:
    incident.alert = alert
    incident.revision += 1
    return AlertEvent(
        change=change, revision=incident.revision, partition=moment.partition, offset=moment.offset, alert=alert
    )
