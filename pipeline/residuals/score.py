"""Kernels that check every relation against the frame that has just closed."""

import math

from interwoven.pipeline.compiled import Item, step
from interwoven.pipeline.residuals.following import LONGEST_HOLD, adapt, forget_windows
from interwoven.pipeline.residuals.predict import gather_inputs, predict
from interwoven.pipeline.residuals.recovery import STILL_BROKEN, follow_bias, judge_recovery
from interwoven.pipeline.state import ABSENT, FRESH, QUICK, SOUND, TIGHT, WINDOWS, Arrays

_, _MEDIUM, _LONG = WINDOWS

# The share of an allowance for fast motion that is left after each frame: it is gone within the longest window.
SETTLING = 0.8

# The least score of the level of a sensor in trouble.
TROUBLE_SCORE = 2.0

# Heat rises by 1 with each frame out of tolerance and cools by this with each within. A relation breaks when it has
# this much, so that one glitch pages nobody.
COOLING = 0.5
BREAKING_HEAT = 2.0

# The share of an incident's longest lull that is remembered with each broken frame: a steady fault ends promptly.
LULL_KEPT = 0.95

# An incident is looked at once it has been quiet for this many frames, which is the soonest that it resolves.
LEAST_QUIET = 2

# A tight relation's deviation began when its longest window last rose above this score.
BEGUN = 0.3


# score = |mean residual| / (tolerance·widening + allowance + scar + season)
# A window counts only while its newest quarter is at least half as far out on the same side, so that an alert ends
# when its fault does.
@step
def _score_window(relation: Item, window: int, mean: float, newest: float, widening: float) -> float:
    limit = relation.tolerances[window] * widening + relation.allowance + relation.scar + relation.season
    score = min(abs(mean), 2 * math.copysign(1, mean) * newest) / limit
    relation.means[window], relation.limits[window], relation.scores[window] = mean, limit, score
    return float(score)


@step
def _judge(relation: Item, residual: float, widening: float) -> None:
    recent, seen, last = relation.recent, relation.seen, _LONG - 1
    before = relation.means[1]
    if abs(before - residual) > relation.tolerances[0] and abs(before) > 3 * abs(residual):
        forget_windows(relation)  # A sudden recovery: the windows would only prolong what is over.
        relation.mended = _MEDIUM if abs(before) > relation.limits[1] else 0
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
def _allow_for_motion(relation: Item, actual: float, expected: float) -> float:
    moved, followed = actual - relation.last_actual, expected - relation.last_expected
    together = max(min(moved, followed), -max(moved, followed)) if relation.seen else 0.0
    relation.last_actual, relation.last_expected = actual, expected
    allowance = max(SETTLING * relation.allowance, together - relation.motion)
    relation.allowance = allowance if allowance > 1e-3 * relation.tolerances[0] else 0.0
    return float(together)


@step
def _heat(relation: Item, head: Item) -> None:
    """Out of tolerance or not, and since when."""
    if relation.score > 1:
        if relation.heat == 0 and relation.follows != TIGHT:
            relation.onset = head.next_index - 1
        relation.heat, relation.loud_count = min(relation.heat + 1, BREAKING_HEAT + 1), head.count
    else:
        relation.heat = max(relation.heat - COOLING, 0.0)
        if relation.follows == TIGHT and relation.scores[2] < BEGUN and relation.heat == 0:
            relation.onset = head.next_index
    relation.within = 0 if relation.score > STILL_BROKEN else relation.within + 1


@step
def _excuse(relation: Item, head: Item) -> None:
    """The asset is not running as it did while it learned."""
    if relation.incident < 0:
        relation.score = relation.heat = relation.within = 0
        if head.warm_frames and (head.count <= head.settled_count or (head.unknown_idle and relation.follows != TIGHT)):
            relation.warming = True


@step
def _lost(arrays: Arrays, relation: Item) -> bool:
    return bool(relation.is_level and arrays.sensors[arrays.inputs[relation.target].column].trouble)


@step
def _check(arrays: Arrays, relation: Item, row: int) -> float:
    """Returns by how many spreads its inputs lie outside the range that was learned."""
    head, target = arrays.head[0], arrays.inputs[relation.target]
    trouble = arrays.sensors[target.column].trouble if relation.is_level else SOUND
    expected, excess = predict(arrays, relation)
    residual = target.value - expected
    if arrays.marks[row, target.column] == FRESH and math.isfinite(residual):
        if relation.follows == QUICK and (head.count - relation.seen_count > LONGEST_HOLD or head.run == 1):
            relation.offset, expected, residual = relation.offset + residual, target.value, 0.0
        if relation.is_lagged:
            relation.summed_before = relation.summed
            residual = relation.summed = relation.kept * relation.summed + relation.gain * residual
        relation.seen_count = head.count
        together = _allow_for_motion(relation, target.value, expected)
        if relation.is_curved and head.far_out:  # Past the end of what it was fitted to, a polynomial may go anywhere.
            relation.allowance = max(relation.allowance, expected - target.high, target.low - expected)
        # An error made out there stays in the windows, and in a lagged relation's sum, for a while.
        relation.excess = max(excess, max(SETTLING, relation.kept) * relation.excess if relation.excess > 1e-3 else 0.0)
        _judge(relation, residual, (1 + relation.excess) * (1 + relation.leniency))
        if trouble:
            relation.score = max(relation.score, TROUBLE_SCORE)
        _heat(relation, head)
        if relation.warming:
            relation.warming = head.count < head.warm_count and relation.within < _LONG
            relation.score = relation.heat = 0
        adapt(relation, residual, excess == 0 and not head.muted and not relation.warming)
        if relation.is_tie and not relation.warming:
            follow_bias(relation, residual, together, head.bias_rate)
        if relation.incident >= 0 or relation.score > 1:
            judge_recovery(relation, target.value, residual, head.patience)
    elif trouble == ABSENT:
        relation.score, relation.unsettled = TROUBLE_SCORE, True
        _heat(relation, head)
    return excess


@step
def _tally(incident: Item, relation: Item, head: Item) -> None:
    count = head.count
    incident.peak = max(incident.peak, relation.score)
    if relation.unsettled and incident.loud_count < count:
        lull = count - incident.loud_count - 1
        incident.lull = max(LULL_KEPT * incident.lull, lull)
        if head.settled_count < incident.loud_count:  # A stop is no pause of the fault.
            incident.longest_lull = max(incident.longest_lull, lull)
        incident.loud_count, incident.judged = count, 0
        incident.loud_frames += 1


@step
def score_frame(arrays: Arrays) -> None:
    """A relation whose target is not fresh, or that lacks an input, has no new evidence and stays as it was.

    A tolerance grows by its own size for each spread that an input lies outside the range that was learned.
    """
    head = arrays.head[0]
    row, paused, highest, farthest = (head.count - 1) % len(arrays.marks), head.count <= head.paused_count, 0.0, 0.0
    gather_inputs(arrays)
    for at in range(len(arrays.relations)):
        relation = arrays.relations[at]
        if paused or (
            head.unknown_idle and relation.follows != TIGHT and relation.incident < 0 and not _lost(arrays, relation)
        ):
            _excuse(relation, head)
            continue
        farthest = max(farthest, _check(arrays, relation, row))
        highest = max(highest, relation.score)
        if relation.incident >= 0:
            _tally(arrays.incidents[relation.incident], relation, head)
        elif relation.score > 1 and relation.heat >= BREAKING_HEAT and head.armed and not head.muted:
            head.wake_count = head.count
    for slot in range(len(arrays.incidents) if head.open_incidents else 0):
        arrays.incidents[slot].judged += not paused
        if head.count - arrays.incidents[slot].loud_count == LEAST_QUIET:
            head.wake_count = head.count
    head.score = highest
    head.strange += farthest > 1
    if head.armed and highest > head.peak_score:
        head.peak_score, head.peak_index = highest, head.next_index - 1
        for at in range(len(arrays.relations)):
            if arrays.relations[at].score == highest:
                head.peak_column = arrays.inputs[arrays.relations[at].target].column
