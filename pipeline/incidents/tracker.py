"""Opens an incident when relations break, adds those connected to it, and resolves it once they have all held."""

import hashlib
import math
from typing import Literal, NamedTuple

import numpy as np
from msgspec import Struct, structs

from interwoven.pipeline.incidents.blame import likeliest, sensors_of, weigh_suspects
from interwoven.pipeline.incidents.explain import explain
from interwoven.pipeline.relations.model import Model
from interwoven.pipeline.residuals.score import BREAKING_HEAT
from interwoven.pipeline.state import MAX_INCIDENTS, NEVER, Arrays
from interwoven.schemas.alert import Alert, AlertEvent, Kind
from interwoven.schemas.times import to_datetime, to_micros

# An incident resolves once it has been quiet for so long that its fault would do that only with this chance, going by
# how often it has been quiet so far, plus this many times the longest lull that it has come back from.
QUIET_BY_CHANCE = 1e-4
LULLS = 2
MOST_QUIET_FRAMES = 128

# Relations that break within this many frames of an incident's last new one share its cause, connected or not.
SAME_CAUSE_FRAMES = 16

# An incident that follows the last within this many frames is taken to be intermittent, and waits longer to resolve.
RELAPSE_FRAMES = 64

# Suspects are ranked again when an incident's age doubles, and at least this often.
LONGEST_REVIEW = 256

# Evidence counts for less once an incident is this many frames old: how it began says most about its cause.
TELLING_FRAMES = 256

# An incident that opens this many tolerances out is critical.
CRITICAL_SCORE = 10


class Moment(NamedTuple):
    asset: str
    time: int
    partition: int
    offset: int
    columns: dict[str, int]
    frozen: set[str]  # Sensors that stand still.
    stopped: bool


class Incident(Struct):
    slot: int
    opened_count: int
    grown_count: int
    telling_count: int
    review_count: int
    alert: Alert | None = None
    revision: int = 0
    weights: dict[str, float] = {}  # Of each suspect, summed over the reviews.


class Tracker(Struct):
    incidents: tuple[Incident, ...] = ()
    opened: int = 0
    last_fired: int | None = None
    last_loud_count: int = -NEVER  # Of the incident that resolved last.

    def alerts(self) -> list[Alert]:
        return [incident.alert for incident in self.incidents if incident.alert]

    def review(self, arrays: Arrays, model: Model, moment: Moment) -> list[AlertEvent]:
        monitors, count = arrays.relations, int(arrays.head[0]["count"])
        newly = (monitors["score"] > 1) & (monitors["heat"] >= BREAKING_HEAT) & (monitors["incident"] < 0)
        for at in sorted(np.flatnonzero(newly).tolist(), key=lambda at: -monitors[at]["score"]):
            incident = self._connected(arrays, model, at, count) or self._open(arrays, count)
            if count - incident.grown_count > TELLING_FRAMES:  # This may be a second fault, so look afresh.
                incident.telling_count, incident.review_count, incident.weights = count, count + 2, {}
            monitors[at]["incident"], incident.grown_count = incident.slot, count
            state = arrays.incidents[incident.slot]
            state["lull"], state["loud_count"] = max(state["lull"], count - state["loud_count"] - 1), count
        events = []
        for incident in self.incidents:
            if incident.alert is None:
                events.append(_event(incident, "opened", self._first_alert(arrays, model, incident, moment), moment))
                continue
            if moment.stopped:  # Most faults hide while a machine stands, and take a while to show once it runs.
                arrays.incidents[incident.slot]["loud_count"] = count
                arrays.incidents[incident.slot]["lull"] = MOST_QUIET_FRAMES / LULLS
            if count >= _quiet_by(arrays, incident) and moment.time > to_micros(incident.alert.fired_at):
                alert = structs.replace(incident.alert, resolved_at=to_datetime(moment.time))
                events.append(_event(incident, "resolved", alert, moment))
                self._close(arrays, incident)
            elif count >= incident.review_count:
                incident.review_count = count + min(count - incident.telling_count, LONGEST_REVIEW)
                if revised := _revised(arrays, model, incident, incident.alert, moment):
                    events.append(_event(incident, "updated", revised, moment))
        return events

    def wake_count(self, arrays: Arrays) -> int:
        due = (min(incident.review_count, _quiet_by(arrays, incident)) for incident in self.incidents)
        return max(min(due, default=NEVER), int(arrays.head[0]["count"]) + 1)

    def _connected(self, arrays: Arrays, model: Model, at: int, count: int) -> Incident | None:
        sensors = set(sensors_of(model.relations[at]))
        for incident in self.incidents:
            members = (model.relations[member] for member in _members(arrays, incident))
            if count - incident.grown_count <= SAME_CAUSE_FRAMES or any(sensors & set(sensors_of(m)) for m in members):
                return incident
        return self.incidents[-1] if len(self.incidents) == MAX_INCIDENTS else None

    def _open(self, arrays: Arrays, count: int) -> Incident:
        slot = min(set(range(MAX_INCIDENTS)) - {incident.slot for incident in self.incidents})
        lull = count - self.last_loud_count
        arrays.incidents[slot] = count, 1, lull if lull <= RELAPSE_FRAMES else 0
        self.incidents += (Incident(slot, count, count, count, count + 2),)
        return self.incidents[-1]

    def _close(self, arrays: Arrays, incident: Incident) -> None:
        arrays.relations["incident"][_members(arrays, incident)] = -1
        self.last_loud_count = int(arrays.incidents[incident.slot]["loud_count"])
        self.incidents = tuple(other for other in self.incidents if other is not incident)

    def _first_alert(self, arrays: Arrays, model: Model, incident: Incident, moment: Moment) -> Alert:
        members = _members(arrays, incident)
        monitors, suspects = arrays.relations[members], _suspects(arrays, model, incident, moment)
        summary, evidence = explain(arrays, model, members, suspects[0], moment.frozen)
        self.opened, self.last_fired = self.opened + 1, moment.time
        return Alert(
            id=hashlib.blake2b(f"{moment.asset}\n{moment.time}\n{self.opened}".encode(), digest_size=8).hexdigest(),
            asset=moment.asset,
            kind="sensor_frozen" if suspects[0] in moment.frozen else _kind(arrays, model, members),
            severity="critical" if _is_critical(arrays, model, members) else "warning",
            fired_at=to_datetime(moment.time),
            onset=to_datetime(min(int(monitors["onset"].min()), moment.time)),
            suspects=suspects,
            summary=summary,
            evidence=evidence,
        )


def _members(arrays: Arrays, incident: Incident) -> list[int]:
    return list(np.flatnonzero(arrays.relations["incident"] == incident.slot).tolist())


def _is_critical(arrays: Arrays, model: Model, members: list[int]) -> bool:
    """A constant has no tolerance to speak of, so its score says nothing of how bad a change is."""
    varying = (at for at in members if model.profiles[model.relations[at].target.sensor].spread)
    return any(arrays.relations[at]["score"] >= CRITICAL_SCORE for at in varying)


def _kind(arrays: Arrays, model: Model, members: list[int]) -> Kind:
    """A lost alignment names the incident unless another relation is far more clearly broken."""
    scores = arrays.relations["score"]
    clear = (model.relations[at].form for at in members if 2 * scores[at] >= scores[members].max())
    return "alignment_lost" if "alignment" in clear else "relation_broken"


def _quiet_by(arrays: Arrays, incident: Incident) -> int:
    loud_count, loud_frames, lull = arrays.incidents[incident.slot].item()
    quiet_share = 1 - (loud_frames + 1) / (loud_count - incident.opened_count + 3)
    by_chance = math.ceil(math.log(QUIET_BY_CHANCE) / math.log(quiet_share))
    return int(loud_count + min(by_chance + LULLS * lull, MOST_QUIET_FRAMES))


def _suspects(arrays: Arrays, model: Model, incident: Incident, moment: Moment) -> tuple[str, ...]:
    age = int(arrays.head[0]["count"]) - incident.telling_count
    for sensor, weight in weigh_suspects(arrays, model, moment.columns, incident.slot, moment.frozen).items():
        incident.weights[sensor] = incident.weights.get(sensor, 0) + weight / (1 + age / TELLING_FRAMES) ** 2
    return likeliest(incident.weights)


def _revised(arrays: Arrays, model: Model, incident: Incident, alert: Alert, moment: Moment) -> Alert | None:
    """The alert with new suspects and today's evidence, if the suspects have changed."""
    broken = [at for at in _members(arrays, incident) if arrays.relations[at]["score"] > 1]
    suspects = _suspects(arrays, model, incident, moment) if broken else alert.suspects
    if suspects == alert.suspects or not any(suspects[0] in sensors_of(model.relations[at]) for at in broken):
        return None
    summary, evidence = explain(arrays, model, broken, suspects[0], moment.frozen)
    return structs.replace(alert, suspects=suspects, summary=summary, evidence=evidence)


def _event(
    incident: Incident, change: Literal["opened", "updated", "resolved"], alert: Alert, moment: Moment
) -> AlertEvent:
    incident.alert = alert
    incident.revision += 1
    return AlertEvent(
        change=change, revision=incident.revision, partition=moment.partition, offset=moment.offset, alert=alert
    )
