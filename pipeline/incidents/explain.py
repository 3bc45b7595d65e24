"""Puts broken relations into figures and a sentence that an engineer can check against a trend."""

import math

import numpy as np

from interwoven.pipeline.frames.grid import time_of
from interwoven.pipeline.frames.history import recent_rows
from interwoven.pipeline.incidents.incident import Moment
from interwoven.pipeline.incidents.kinds import TROUBLES
from interwoven.pipeline.relations.model import CLARITY, Relation
from interwoven.pipeline.state import ABSENT, FRESH, FROZEN, NOISY, OUT_OF_RANGE, WINDOWS, Arrays
from interwoven.schemas.alert import Evidence, Kind
from interwoven.schemas.times import format_time, to_datetime
from interwoven.schemas.wording import counted

# Relations quoted in an alert.
MOST_EVIDENCE = 5

_VERDICTS = {
    "sensor_failed": "the other sensors agree without it",
    "process_changed": "no one sensor explains all that changed",
    "new_operating_point": "the sensors agree with one another, but were never here",
}
_OWN = {"level": "its usual level", "recent": "its recent level", "recursive": "its own past"}


def explain(
    moment: Moment, broken: list[int], suspects: tuple[str, ...], kind: Kind
) -> tuple[str, tuple[Evidence, ...]]:
    """A summary, and evidence that starts with the clearest relation about the first suspect."""
    arrays, model, suspect = moment.arrays, moment.model, suspects[0]

    def order(at: int) -> tuple[bool, bool, int, float]:
        relation = model.relations[at]
        is_target = relation.target.sensor == suspect
        return suspect not in relation.sensors, not is_target, CLARITY[relation.form], -arrays.relations[at]["score"]

    quoted = sorted(broken, key=order)[:MOST_EVIDENCE]
    evidence = tuple(_evidence(arrays, model.relations[at], at) for at in quoted)
    if kind in TROUBLES.values():
        return _trouble(moment, suspect), evidence
    summary = _sentence(model.relations[quoted[0]], evidence[0])
    if evidence[0].sensor != suspect:
        summary = f"{suspect} is suspected: {summary}"
    if kind in _VERDICTS:
        summary += f"; {_VERDICTS[kind]}"
    elif len(suspects) > 1 and set(suspects) <= set(model.relations[quoted[0]].sensors):
        summary += f"; the readings cannot tell {suspect} from {' or '.join(suspects[1:])}"
    return summary, evidence


def _trouble(moment: Moment, name: str) -> str:
    arrays, trouble = moment.arrays, moment.trouble(name)
    sensor, alike = arrays.sensors[moment.columns[name]], int(np.sum(arrays.sensors["trouble"] == trouble)) - 1
    since = f"since {format_time(time_of(arrays, sensor['last_index']))}" if sensor["readings"] else "at all"
    valid = f"{sensor['lowest']:g} to {sensor['highest']:g}"
    problem = {
        ABSENT: f"has not reported {since}",
        FROZEN: f"has read exactly {sensor['last_value']:g} for {sensor['still']} readings",
        NOISY: f"jumps back and forth by more than {sensor['noisy_above']:.3g}, far more than while learning",
        OUT_OF_RANGE: f"reads {sensor['last_value']:g}, outside {valid}",
    }[trouble]
    return f"{name} {problem}" + (f", like {counted(alike, 'other sensor')}" if alike else "")


def _evidence(arrays: Arrays, relation: Relation, at: int) -> Evidence:
    head, monitor = arrays.head[0], arrays.relations[at]
    window = int(monitor["scores"].argmax())
    column, rows = arrays.inputs[monitor["target"]]["column"], recent_rows(arrays)
    values = arrays.history[rows, column]
    if relation.target.counter:
        values = np.diff(values, prepend=np.nan)
    fresh = (arrays.marks[rows, column] == FRESH) & ~np.isnan(values)
    age = int(head["count"] - monitor["seen_count"]) if monitor["seen"] else 0
    recent = values[: len(rows) - age][fresh[: len(rows) - age]][-WINDOWS[window] :] if age < len(rows) else values[:0]
    actual = float(recent.mean() if len(recent) else arrays.sensors[column]["last_value"])
    return Evidence(
        sensor=relation.target.sensor,
        time=to_datetime(time_of(arrays, head["next_index"] - 1 - age)),
        actual=_tidy(actual),
        expected=_tidy(actual - monitor["means"][window]),
        tolerance=_tidy(max(monitor["limits"][window], monitor["tolerances"][window])),
        frames=WINDOWS[window],
        equation=relation.equation,
    )


def _sentence(relation: Relation, evidence: Evidence) -> str:
    # Two digits of the tolerance, unless that is mere rounding beside the deviation.
    precision = max(evidence.tolerance, abs(evidence.actual - evidence.expected) / 1000)
    decimals = max(1 - math.floor(math.log10(precision)), 0)
    actual, expected, tolerance = (
        f"{x:z.{decimals}f}" for x in (evidence.actual, evidence.expected, evidence.tolerance)
    )
    if relation.target.counter:
        reads = f"rises by {actual} a frame"
    else:
        reads = f"reads {actual}" if evidence.frames == 1 else f"averages {actual} over {evidence.frames} frames"
    basis = relation.inputs[:3] + (["others"] if len(relation.inputs) > 3 else [])
    if relation.form in _OWN:
        basis.insert(0, _OWN[relation.form])
    listed = " and ".join(filter(None, [", ".join(basis[:-1]), basis[-1]]))
    aligned = "its alignment with " if relation.form == "alignment" else ""
    return f"{evidence.sensor} {reads}, expected {expected} ± {tolerance} from {aligned}{listed}"


def _tidy(value: float) -> float:
    return float(f"{value:.9g}")
