"""The alert, one for each incident, and the event that carries each change of it."""

from collections.abc import Iterable
from typing import Annotated, Literal

from msgspec import Meta, Struct

from interwoven.schemas.reading import Instant

Kind = Literal[
    "sensor_failed",
    "sensor_frozen",
    "sensor_noisy",
    "sensor_missing",
    "sensor_out_of_range",
    "process_changed",
    "alignment_lost",
    "new_operating_point",
    "relation_broken",
    # Notices, whose severity is info.
    "constant_changed",
    "counter_reset",
    "resolution_changed",
    "model_refitted",
]
ResolvedBy = Literal["recovery", "accept", "new_model", "forget"]
Change = Literal["opened", "updated", "resolved", "noted"]
Severity = Literal["info", "warning", "critical"]


class Evidence(Struct, frozen=True):
    """One broken relation, in the sensor's own units."""

    sensor: str
    time: Instant
    actual: float
    expected: float
    tolerance: float
    frames: Annotated[int, Meta(description="actual and expected are means over this many frames, up to time")]
    equation: str


class Alert(Struct, frozen=True, kw_only=True):
    """One incident: a connected group of broken relations on one asset. Or a notice, which is over at once."""

    id: str
    asset: str
    kind: Kind
    severity: Severity
    fired_at: Annotated[Instant, Meta(description="The time of the newest reading that the decision used")]
    resolved_at: Instant | None = None
    resolved_by: ResolvedBy | None = None
    onset: Annotated[Instant, Meta(description="An estimate of when the fault began")]
    suspects: Annotated[tuple[str, ...], Meta(description="Sensors, likeliest first")]
    summary: str
    evidence: tuple[Evidence, ...]
    regime: Annotated[str, Meta(description="How the asset was running when it fired, such as high speed")] = ""
    acknowledged_at: Annotated[Instant, Meta(description="The asset's time at the first ack or accept")] | None = None
    note: Annotated[str, Meta(description="The operator's latest note")] = ""

    @property
    def pages(self) -> bool:
        return self.severity != "info"


class AlertEvent(Struct, frozen=True, kw_only=True):
    """An alert as it stood after one change. Events may repeat; an alert's highest revision is the current one."""

    version: Literal[1] = 1
    change: Change
    revision: int
    partition: Annotated[int, Meta(description="With offset, the message on the readings topic that caused this")]
    offset: int
    alert: Alert


class AlertLog:
    """The current alerts, from events that may come twice or out of order."""

    def __init__(self) -> None:
        self._events: dict[str, AlertEvent] = {}

    def add(self, events: Iterable[AlertEvent]) -> list[Alert]:
        """Returns the alerts that these events changed."""
        changed = {}
        for event in events:
            known = self._events.get(event.alert.id)
            if known is None or event.revision > known.revision:
                self._events[event.alert.id] = event
                changed[event.alert.id] = event.alert
        return in_order(changed.values())

    def alerts(self) -> list[Alert]:
        return in_order(event.alert for event in list(self._events.values()))


def in_order(alerts: Iterable[Alert]) -> list[Alert]:
    return sorted(alerts, key=lambda alert: (alert.fired_at, alert.asset, alert.id))
