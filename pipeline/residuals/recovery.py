"""The kernel that decides whether a broken relation still keeps its incident open.

Being within tolerance proves little: a tolerance allows for rare events, and many faults show only at some loads.
"""

from interwoven.pipeline.compiled import Item, step
from interwoven.pipeline.state import TIGHT

# A broken relation holds again only below this score, so that one near its tolerance does not flap. Above it, a
# loose relation does not follow either: that may be the start of a fault.
STILL_BROKEN = 0.7

# Nor does it hold while its residual is this many times what it was before the incident, at a score above this.
CALM_DEVIATIONS = 4
NEGLIGIBLE = 0.2

# After this many frames well within tolerance it holds anyway: a repair need not restore things exactly.
LONGEST_DOUBT = 64

# A fault shows plainly while its score is at least this share of its peak, which fades by this factor with each frame.
PLAINLY = 0.7
PEAK_KEPT = 0.98


# A residual that fell at a stroke, and has stayed down at a steady load, shows a repair. The mean starts again there.
@step
def follow_bias(relation: Item, residual: float, together: float, rate: float) -> None:
    limit = relation.limits[-1]
    relation.bias += rate * (min(max(residual, -limit), limit) - relation.bias)
    if relation.mended:
        relation.mended -= 1
        if together > relation.near / 2 or abs(residual) > limit / 2:
            relation.mended = 0
        elif relation.mended == 0:
            relation.bias = 0


@step
def _note_load(relation: Item, actual: float, expected: float) -> None:
    """Keeps the range of loads in the latest run of frames in which the fault showed plainly."""
    relation.peak = max(PEAK_KEPT * relation.peak, relation.score)
    plain, shown = relation.score >= PLAINLY * relation.peak, relation.shown
    if plain and relation.plain:
        shown[0], shown[1] = min(shown[0], actual), max(shown[1], actual)
        shown[2], shown[3] = min(shown[2], expected), max(shown[3], expected)
    elif plain:
        shown[0], shown[1], shown[2], shown[3] = actual, actual, expected, expected
    relation.plain = plain


# A tight relation that came right as the load changed has not been tried yet. It has once the load is back near
# where the fault showed, or has stayed away for `patience` frames. A change of load moves actual and expected alike.
@step
def _is_untried(relation: Item, actual: float, expected: float, patience: int) -> bool:
    if relation.score > 1:
        _note_load(relation, actual, expected)
        relation.untried = patience
    elif relation.untried:
        shown, relation.plain = relation.shown, False
        away = max(min(shown[0] - actual, shown[2] - expected), min(actual - shown[1], expected - shown[3]))
        doubtful = away > relation.near or relation.within == 0 or relation.allowance > relation.tolerances[-1] / 4
        relation.untried = relation.untried - 1 if doubtful else 0
    return bool(relation.untried)


@step
def judge_recovery(relation: Item, actual: float, residual: float, patience: int) -> None:
    untried = relation.is_tie != 0 and _is_untried(relation, actual, actual - residual, patience)
    if relation.incident < 0:
        relation.broken_limit = relation.limits[-1]
    # A tolerance that has widened since, with the season, has mended nothing.
    widened = relation.scores[-1] * relation.limits[-1] > STILL_BROKEN * relation.broken_limit
    untried |= relation.follows == TIGHT and widened
    unusual = (residual**2 > CALM_DEVIATIONS**2 * relation.calm) & (relation.score > NEGLIGIBLE)
    relation.unsettled = (relation.within == 0) | untried | (unusual & (relation.within < LONGEST_DOUBT))
    # A lagged relation's sum takes long to drain. Within tolerance and halved, it is only the echo of the fault.
    if relation.is_lagged and relation.score < 1 and abs(residual) < relation.worst / 2:
        relation.unsettled = False
