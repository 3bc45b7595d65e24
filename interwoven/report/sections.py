"""What the page and the studio show of one asset's backtest."""

from collections.abc import Sequence
from typing import NamedTuple

from interwoven.api.backtest import Backtest
from interwoven.api.tracing import View, trace
from interwoven.pipeline.conditions.casebook import Frames
from interwoven.report.charts import Span, learning, relation_chart, span_of, timeline
from interwoven.schemas.alert import Alert
from interwoven.schemas.times import format_duration, plain_time, to_micros

# An incident's chart starts this many frames before it, or else half its length, and ends as long after.
CONTEXT_FRAMES = 100

KINDS = {
    "sensor_failed": "Failed sensor",
    "sensor_frozen": "Frozen sensor",
    "sensor_noisy": "Noisy sensor",
    "sensor_missing": "Missing sensor",
    "sensor_out_of_range": "Sensor out of range",
    "process_changed": "Changed process",
    "alignment_lost": "Lost alignment",
    "new_operating_point": "New operating point",
    "relation_broken": "Broken relation",
}


class Incident(NamedTuple):
    number: int
    alert: Alert
    fired: str
    lasted: str
    kind: str
    chart: str = ""


class Drawn(NamedTuple):
    timeline: str
    incidents: list[Incident]
    frames: Frames


def incidents_of(result: Backtest) -> list[Incident]:
    found = []
    for number, alert in enumerate(result.alerts, 1):
        _, _, start, end = span_of(alert, result.end)
        lasted = format_duration(max(end - start, 0)) + (", still open" if alert.resolved_at is None else "")
        found.append(Incident(number, alert, plain_time(start), lasted, KINDS[alert.kind]))
    return found


def gravity(alert: Alert, end: int) -> tuple[bool, int]:
    _, _, start, end = span_of(alert, end)
    return alert.severity == "critical", end - start


def draw(result: Backtest, charted: Sequence[Alert], shaded: Sequence[Span] = ()) -> Drawn:
    """Runs the backtest again, to see what the relations that broke had expected."""
    views = {alert.id: _view(alert, result) for alert in charted if alert.evidence}
    scores, traces, frames = trace(result.run, list(views.values()))
    thinned, incidents = dict(zip(views, traces, strict=True)), incidents_of(result)
    shaded = [*shaded, *([] if result.run.model else [learning(scores.start, result.monitored_from)])]
    spans = [span_of(alert, result.end) for alert in result.alerts]
    for at, (_, alert, *_) in enumerate(incidents):
        if alert.id in views:
            chart = relation_chart(alert.evidence[0].sensor, views[alert.id], thinned[alert.id], [*shaded, spans[at]])
            incidents[at] = incidents[at]._replace(chart=chart)
    return Drawn(timeline(scores, spans, shaded), incidents, frames)


def _view(alert: Alert, result: Backtest) -> View:
    assert result.model
    start, end = min(to_micros(alert.onset), to_micros(alert.fired_at)), span_of(alert, result.end).end
    context, evidence = max(CONTEXT_FRAMES * result.model.step, (end - start) // 2), alert.evidence[0]
    start, end = max(start - context, result.monitored_from), min(end + context, result.end)
    return View(evidence.equation, evidence.frames, min(start, end), end)
