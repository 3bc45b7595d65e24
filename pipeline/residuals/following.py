"""Kernels by which a relation adapts as it runs: a loose one follows slow drift, and a recent level its sensor."""

from interwoven.pipeline.compiled import Item, step
from interwoven.pipeline.residuals.recovery import STILL_BROKEN
from interwoven.pipeline.state import LOOSE, QUICK

# A relation's ordinary residual is remembered over this many frames.
CALM_FRAMES = 1000

# A repair leaves a loose relation near where it was, but not exactly there. It is allowed this share of the fault's
# size, which fades over some hundred frames while its offset catches up.
SCAR = 0.2
SCAR_KEPT = 0.998

# Frames that a sensor's recent level waits for it to come back.
LONGEST_HOLD = 32


@step
def forget_windows(relation: Item) -> None:
    for at in range(len(relation.recent)):
        relation.recent[at] = 0


# The usual size of a sensor's jumps says nothing of where it will be in an hour. So its recent level waits a while for
# the sensor to come back, and then takes the new value.
@step
def _follow_quickly(relation: Item, residual: float) -> None:
    relation.held = relation.held + 1 if relation.score > 1 else 0
    if relation.held == 0:
        relation.offset += relation.drift * residual
    elif relation.held > LONGEST_HOLD:
        relation.offset, relation.held = relation.offset + residual, 0
        forget_windows(relation)


@step
def adapt(relation: Item, residual: float, may_follow: bool) -> None:
    if relation.scar:
        relation.scar = SCAR_KEPT * relation.scar if relation.scar > 1e-3 * relation.tolerances[-1] else 0.0
    if relation.incident >= 0:
        relation.worst = max(relation.worst, abs(residual))
        if relation.follows == LOOSE:
            relation.scar = max(relation.scar, SCAR * abs(relation.means[2]))
    elif may_follow and relation.score <= 1:
        relation.calm += (residual**2 - relation.calm) * (1 / CALM_FRAMES)
        if relation.follows == LOOSE and relation.score < STILL_BROKEN and not relation.spared:
            relation.offset += relation.drift * residual
    if relation.follows == QUICK:
        _follow_quickly(relation, residual)
