"""Puts broken relations into figures and a sentence that an engineer can check against a trend."""

import math

import numpy as np

from interwoven.pipeline.relations.model import Model, Relation
from interwoven.pipeline.state import FRESH, WINDOWS, Arrays
from interwoven.schemas.alert import Evidence
from interwoven.schemas.times import to_datetime
from interwoven.schemas.wording import counted

# Relations quoted in an alert.
MOST_EVIDENCE = 5

# Static relations read most like an engineer's own check; a level says least.
_CLARITY = {"static": 0, "alignment": 0, "recursive": 1, "level": 2}


def explain(
    arrays: Arrays, model: Model, broken: list[int], suspect: str, frozen: set[str]
) -> tuple[str, tuple[Evidence, ...]]:
    """A summary, and evidence that starts with the clearest relation about the suspect."""

    def order(at: int) -> tuple[bool, bool, int, float]:
        relation = model.relations[at]
        is_target = relation.target.sensor == suspect
        involved = is_target or suspect in relation.inputs
        return not involved, not is_target, _CLARITY[relation.form], -arrays.relations[at]["score"]

    quoted = sorted(broken, key=order)[:MOST_EVIDENCE]
    evidence = tuple(_evidence(arrays, model.relations[at], at) for at in quoted)
    summary = _sentence(model.relations[quoted[0]], evidence[0])
    if evidence[0].sensor in frozen:
        sensor = arrays.sensors[arrays.inputs[arrays.relations[quoted[0]]["target"]]["column"]]
        others = f", like {counted(len(frozen) - 1, 'other sensor')}" if len(frozen) > 1 else ""
        summary = (
            f"{evidence[0].sensor} has read exactly {sensor['last_value']:g} for {sensor['still']} readings{others}"
        )
    return summary if evidence[0].sensor == suspect else f"{suspect} is suspected: {summary}", evidence


def _evidence(arrays: Arrays, relation: Relation, at: int) -> Evidence:
    head, monitor = arrays.head[0], arrays.relations[at]
    window = int(monitor["scores"].argmax())
    column, depth = arrays.inputs[monitor["target"]]["column"], len(arrays.history)
    rows = np.arange(max(head["count"] - depth, 0), head["count"]) % depth
    values = arrays.history[rows, column]
    if relation.target.counter:
        values = np.diff(values, prepend=np.nan)
    fresh = (arrays.marks[rows, column] == FRESH) & ~np.isnan(values)
    age = int(head["count"] - monitor["seen_count"])
    recent = values[: len(rows) - age][fresh[: len(rows) - age]][-WINDOWS[window] :] if age < len(rows) else values[:0]
    actual = float(recent.mean() if len(recent) else arrays.sensors[column]["last_value"])
    return Evidence(
        sensor=relation.target.sensor,
        time=to_datetime((head["next_index"] - 1 - age) * head["step"] + head["phase"]),
        actual=_tidy(actual),
        expected=_tidy(actual - monitor["means"][window]),
        tolerance=_tidy(monitor["limits"][window]),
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
    if relation.form in ("level", "recursive"):
        basis.insert(0, "its usual level" if relation.form == "level" else "its own past")
    listed = " and ".join(filter(None, [", ".join(basis[:-1]), basis[-1]]))
    aligned = "its alignment with " if relation.form == "alignment" else ""
    return f"{evidence.sensor} {reads}, expected {expected} ± {tolerance} from {aligned}{listed}"


def _tidy(value: float) -> float:
    return float(f"{value:.9g}")
