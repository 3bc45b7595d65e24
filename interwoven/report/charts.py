"""Charts over time."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, LogLocator, NullLocator

from interwoven.api.backtest import Backtest
from interwoven.api.tracing import Thinned, View
from interwoven.pipeline.state import WINDOWS
from interwoven.report import canvas
from interwoven.report.canvas import ACTUAL, EXPECTED, LABELLED, QUIET, SEVERITIES, WIDTH, as_svg, dates, label, line
from interwoven.schemas.alert import Alert
from interwoven.schemas.times import to_micros

# Scores below this are drawn at it.
LOWEST_SCORE = 0.1

# Incidents that are nearer than this share of a chart's width have only the first one's number.
_CROWDED = 0.018

_BAND: dict[str, Any] = {"color": "#cfe8d9", "lw": 0, "zorder": 1.2}


class Span(NamedTuple):
    name: str  # For the legend.
    colour: str
    start: int
    end: int


def span_of(alert: Alert, end: int) -> Span:
    """`end` is that of an alert that is still open."""
    last = to_micros(alert.resolved_at) if alert.resolved_at else end
    return Span(alert.severity, SEVERITIES[alert.severity], to_micros(alert.fired_at), last)


def learning(start: int, end: int) -> Span:
    return Span("learning", QUIET, start, end)


def known_fault(start: int, end: int) -> Span:
    return Span("labelled fault", LABELLED, start, end)


@as_svg
def relation_chart(sensor: str, view: View, thinned: Thinned, spans: Sequence[Span]) -> Figure:
    figure, (top, bottom) = canvas.stacked([1.85, 1.2])
    (times, lower, _), (_, _, upper) = thinned["lower"], thinned["upper"]
    top.fill_between(*canvas.with_gaps(times, lower, upper), **_BAND, label="tolerance for one frame")
    line(top, thinned, "expected", EXPECTED, label="expected")
    line(top, thinned, "actual", ACTUAL, label="actual")
    usual = np.median(upper - lower) / 2 if len(times) else 0
    _, lowest, highest = thinned["expected"]
    canvas.fit_to(top, *thinned["actual"][1:], lowest - usual, highest + usual)
    top.set_title(label(sensor, 70), fontweight="bold")

    times, tolerance, _ = thinned["tolerance"]
    bottom.fill_between(*canvas.with_gaps(times, -tolerance, tolerance), **_BAND)
    line(bottom, thinned, "residual", ACTUAL)
    canvas.fit_to(bottom, *thinned["residual"][1:], np.array([-1.2, 1.2]) * (np.median(tolerance) if len(times) else 0))
    mean = f", as a mean of {view.frames:,} frames" if view.frames > 1 else ""
    judged = f", with the tolerance for {WINDOWS[view.window]}" if view.frames not in WINDOWS else ""
    bottom.set_title(f"Actual less expected{mean}{judged}")
    for axes in (top, bottom):
        _shade(axes, spans, thinned)
        axes.grid(axis="y")
    _finish(top, bottom, thinned)
    return figure


@as_svg
def timeline(scores: Thinned, incidents: Sequence[Span], others: Sequence[Span]) -> Figure:
    (figure, [axes]), (times, _, highest) = canvas.stacked([1.65], above=0.48), scores["score"]
    times, highest = canvas.with_gaps(times, np.maximum(highest, LOWEST_SCORE))
    axes.plot(times, highest, color=ACTUAL, label="score")
    axes.axhline(1, color=EXPECTED, ls="--", label="tolerance")
    axes.set(yscale="log", ylim=(LOWEST_SCORE, 2 * np.nanmax(highest, initial=2)))
    axes.yaxis.set(major_formatter=FuncFormatter(lambda value, _: f"{value:g}"), minor_locator=NullLocator())
    axes.yaxis.set_major_locator(LogLocator(subs=(1, 3) if axes.get_ylim()[1] < 100 else (1,)))
    _shade(axes, [*others, *incidents], scores)
    free = scores.start
    for number, span in enumerate(incidents, 1):
        if span.start >= free:
            place = dates(span.start), 1.01
            axes.text(*place, str(number), color=span.colour, weight="bold", transform=axes.get_xaxis_transform())
            free = span.start + round(_CROWDED * (scores.end - scores.start) * max(len(str(number)) / 2, 1))
    axes.set_title("The worst residual over its tolerance", pad=16)
    _finish(axes, axes, scores, above=1.1)
    return figure


@as_svg
def fleet_timeline(results: Sequence[Backtest]) -> Figure:
    figure = Figure((WIDTH, 0.9 + 0.24 * len(results)), layout="constrained")
    start, end = min(one.run.history.start for one in results), max(one.end for one in results)
    axes, extent = figure.subplots(), Thinned(start, end, [])
    for row, result in enumerate(results):
        first, last = result.run.history.start, result.end
        spans = [learning(first, result.monitored_from), Span("watched", EXPECTED, result.monitored_from, last)]
        for span in _merged([*spans, *(span_of(alert, last) for alert in result.alerts)], extent):
            alpha = 1 if span.name in SEVERITIES else 0.25
            axes.fill_between(
                dates(np.array(span[2:])), row - 0.35, row + 0.35, color=span.colour, alpha=alpha, lw=0, label=span.name
            )
    axes.set_yticks(range(len(results)), [label(one.asset, 30) for one in results])
    axes.set_ylim(len(results) - 0.5, -0.5)
    _finish(axes, axes, extent)
    return figure


@as_svg
def readings_chart(thinned: Thinned, sensors: Sequence[str], spans: Sequence[Span]) -> Figure:
    figure, rows = canvas.stacked([0.73] * len(sensors))
    for axes, sensor in zip(rows, sensors, strict=True):
        line(axes, thinned, sensor, ACTUAL)
        axes.set_title(label(sensor, 70))
        _shade(axes, spans, thinned)
    _finish(rows[0], rows[-1], thinned)
    return figure


def _shade(axes: Axes, spans: Sequence[Span], extent: Thinned) -> None:
    for name, colour, start, end in _merged(spans, extent):
        first, last = dates(start), dates(end)
        if colour != LABELLED:
            axes.axvspan(first, last, color=colour, lw=0, alpha=0.13, label=name if colour == QUIET else None)
        if colour != QUIET:  # A bar at the edge shows over a band too.
            bottom = 0 if colour == LABELLED else 0.97
            axes.axvspan(first, last, bottom, bottom + 0.03, color=colour, lw=0, label=name, zorder=1.5)


def _merged(spans: Sequence[Span], extent: Thinned) -> list[Span]:
    """Those in sight, each wide enough to be seen, and joined where they then touch. So they are never very many."""
    least, kinds = (extent.end - extent.start) // 300, dict[str, list[Span]]()
    for span in sorted(spans, key=lambda one: one.start):
        if extent.start < span.end >= span.start <= extent.end:
            own, end = kinds.setdefault(span.name, []), max(span.end, span.start + least)
            if own and span.start <= own[-1].end + least:
                own[-1] = own[-1]._replace(end=max(own[-1].end, end))
            else:
                own.append(span._replace(end=end))
    return [
        span
        for name in sorted(kinds, key=lambda name: (name in SEVERITIES, name == "critical"))
        for span in kinds[name]
    ]


def _finish(top: Axes, bottom: Axes, extent: Thinned, above: float = 1) -> None:
    canvas.time_axis(bottom, extent.start, extent.end)
    handles, names = top.get_legend_handles_labels()
    if entries := dict(zip(names, handles, strict=True)):
        place: dict[str, Any] = {
            "loc": "lower right",
            "bbox_to_anchor": (1, above),
            "borderaxespad": 0,
            "borderpad": 0.2,
        }
        top.legend(list(entries.values()), list(entries), ncols=len(entries), **place)
