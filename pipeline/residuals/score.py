"""Kernels that check every relation against the frame that has just closed."""

import math

import numpy as np

from interwoven.pipeline.compiled import Record, step
from interwoven.pipeline.state import FRESH, WINDOWS, Arrays

_, _MEDIUM, _LONG = WINDOWS

# The share of an allowance for fast motion that is left after each frame: it is gone within the longest window.
SETTLING = 0.8

# The least score of a frozen sensor's level.
FROZEN_SCORE = 2.0

# Heat rises by 1 with each frame out of tolerance and cools by this with each within. A relation breaks when it has
# this much, so that one glitch pages nobody.
COOLING = 0.5
BREAKING_HEAT = 2.0

# A broken relation holds again only below this score, so that one near its tolerance does not flap.
STILL_BROKEN = 0.7

# Nor does it hold while its residual is this many times what it was in about this many frames before the incident,
# unless its score is negligible. A tolerance is wide enough for rare events, so being within it proves little.
CALM_DEVIATIONS = 4
CALM_FRAMES = 1000
NEGLIGIBLE = 0.2

# After this many frames well within tolerance it holds anyway: a repair need not restore things exactly.
LONGEST_DOUBT = 64

# The share of an incident's longest lull that is remembered with each broken frame: a steady fault ends promptly.
LULL_KEPT = 0.95


@step
def _gather_inputs(arrays: Arrays) -> None:
    """Each input's value, and by how many spreads it lies outside the range that was learned."""
    head, last = arrays.head[0], len(arrays.history) - 1
    simple = len(arrays.inputs) - len(arrays.products)
    for at in range(simple):
        given = arrays.inputs[at]
        row = head.count - 1 - given.lag
        value = arrays.history[row & last, given.column] if given.lag < head.run else np.nan
        if given.counter:
            value -= arrays.history[(row - 1) & last, given.column]
            if value < 0:
                value = np.nan
        given.value = value
        given.excess = max(given.low - value, value - given.high, 0.0) * given.per_spread
    for at in range(len(arrays.products)):
        product = arrays.products[at]
        left, right, given = arrays.inputs[product.left], arrays.inputs[product.right], arrays.inputs[simple + at]
        given.value, given.excess = left.value * right.value, max(left.excess, right.excess)


@step
def _predict(arrays: Arrays, relation: Record) -> tuple[float, float]:
    expected, excess = relation.constant + relation.offset, 0.0
    for at in range(relation.first, relation.end):
        term = arrays.terms[at]
        given = arrays.inputs[term.input]
        expected += term.coefficient * given.value
        if given.excess:
            excess = max(excess, given.excess)
    return expected, excess


# score = |mean residual| / (tolerance·widening + allowance)
# A window counts only while its newest quarter is at least half as far out on the same side, so that an alert ends
# when its fault does.
@step
def _score_window(relation: Record, window: int, mean: float, newest: float, widening: float) -> float:
    limit = relation.tolerances[window] * widening + relation.allowance
    score = min(abs(mean), 2 * math.copysign(1, mean) * newest) / limit
    relation.means[window], relation.limits[window], relation.scores[window] = mean, limit, score
    return float(score)


@step
def _judge(relation: Record, residual: float, widening: float) -> None:
    recent, seen, last = relation.recent, relation.seen, _LONG - 1
    before = relation.means[1]
    if abs(before - residual) > relation.tolerances[0] and abs(before) > 3 * abs(residual):
        for at in range(_LONG):  # A sudden recovery: the windows would only prolong what is over.
            recent[at] = 0
    older = recent[seen & last] = 0.0
    for at in range(0, _LONG, 4):
        older += (recent[at] + recent[at + 1]) + (recent[at + 2] + recent[at + 3])
    medium = residual
    for back in range(1, _MEDIUM):
        medium += recent[(seen - back) & last]
    recent[seen & last], relation.seen = min(max(residual, -1e36), 1e36), seen + 1
    medium, long = medium / _MEDIUM, (older + residual) / _LONG
    relation.score = max(
        _score_window(relation, 0, residual, residual, widening),
        _score_window(relation, 1, medium, residual, widening),
        _score_window(relation, 2, long, medium, widening),
    )


# allowance = max(SETTLING·allowance, min(|Δactual|, |Δexpected|) − usual motion), if both move the same way
# In a start, a stop or a step of load, both move and one trails the other. When a sensor fails, only one of them does.
@step
def _allow_for_motion(relation: Record, actual: float, expected: float) -> None:
    moved, followed = actual - relation.last_actual, expected - relation.last_expected
    together = max(min(moved, followed), -max(moved, followed)) if relation.seen else 0.0
    relation.last_actual, relation.last_expected = actual, expected
    allowance = max(SETTLING * relation.allowance, together - relation.motion)
    relation.allowance = allowance if allowance > 1e-3 * relation.tolerances[0] else 0.0


@step
def _accumulate(arrays: Arrays, relation: Record, residual: float, extrapolating: bool) -> None:
    head = arrays.head[0]
    if relation.score > 1:
        if relation.heat == 0:
            still = arrays.sensors[arrays.inputs[relation.target].column].still
            since = still if still >= relation.frozen_after else 1
            relation.onset = (head.next_index - since) * head.step + head.phase
        relation.heat = min(relation.heat + 1, BREAKING_HEAT + 1)
    else:
        relation.heat = max(relation.heat - COOLING, 0.0)
        if relation.incident < 0 and not extrapolating:
            relation.offset += relation.drift * residual
            relation.calm += (residual**2 - relation.calm) * (1 / CALM_FRAMES)
    unusual = (residual**2 > CALM_DEVIATIONS**2 * relation.calm) & (relation.score > NEGLIGIBLE)
    relation.within = 0 if relation.score > STILL_BROKEN else relation.within + 1
    relation.unsettled = (relation.within == 0) | (unusual & (relation.within < LONGEST_DOUBT))


@step
def score_frame(arrays: Arrays) -> None:
    """A relation whose target is not fresh, or that lacks an input, has no new evidence and stays as it was.

    A tolerance grows by its own size for each spread that an input lies outside the range that was learned.
    """
    head = arrays.head[0]
    marks, highest = arrays.marks[(head.count - 1) % len(arrays.marks)], 0.0
    _gather_inputs(arrays)
    for at in range(len(arrays.relations)):
        relation = arrays.relations[at]
        target = arrays.inputs[relation.target]
        expected, excess = _predict(arrays, relation)
        residual = target.value - expected
        if marks[target.column] == FRESH and math.isfinite(residual):
            relation.seen_count = head.count
            _allow_for_motion(relation, target.value, expected)
            _judge(relation, residual, 1 + excess)
            still = arrays.sensors[target.column].still
            if still >= relation.frozen_after:
                relation.score = max(relation.score, FROZEN_SCORE)
            _accumulate(arrays, relation, residual, excess > 0)
        highest = max(highest, relation.score)
        if relation.incident >= 0:
            incident = arrays.incidents[relation.incident]
            if relation.unsettled and incident.loud_count < head.count:
                incident.lull = max(LULL_KEPT * incident.lull, head.count - incident.loud_count - 1)
                incident.loud_count = head.count
                incident.loud_frames += 1
        elif relation.score > 1 and relation.heat >= BREAKING_HEAT and head.armed:
            head.wake_count = head.count
    head.score = highest
    if head.armed and highest > head.peak_score:
        head.peak_score, head.peak_index = highest, head.next_index - 1
        for at in range(len(arrays.relations)):
            if arrays.relations[at].score == highest:
                head.peak_relation = at
