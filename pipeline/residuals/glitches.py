"""Excuses one bad reading between two good ones, which would otherwise echo through delays and windows and page."""

import numpy as np

from interwoven.pipeline.compiled import step
from interwoven.pipeline.state import WINDOWS, Arrays

# A glitch jumps by this many times the sensor's largest usual change, and comes back to within this share of the jump.
JUMP = 1.5
RETURN = 0.25

# A second glitch within this many frames is not excused: that is a noisy sensor or a loose wire.
APART = 64


@step
def excuse_glitch(arrays: Arrays) -> None:
    """Runs when a frame has closed and before it is scored, and looks at the frame before it."""
    head, last = arrays.head[0], len(arrays.history) - 1
    if head.score <= 1 or head.run < 3 or head.count - head.glitch_count < APART:
        return
    before, suspect, now = (head.count - 3) & last, (head.count - 2) & last, (head.count - 1) & last
    for at in range(len(arrays.relations)):
        relation = arrays.relations[at]
        column = arrays.inputs[relation.target].column
        jump = abs(arrays.history[suspect, column] - arrays.history[before, column])
        back = abs(arrays.history[now, column] - arrays.history[before, column])
        if head.armed and jump > JUMP * relation.motion and back < RETURN * jump:
            arrays.history[suspect, column], head.glitch_count = np.nan, head.count
    if head.glitch_count == head.count:
        for at in range(len(arrays.relations)):
            relation = arrays.relations[at]
            if relation.incident < 0 and relation.seen_count == head.count - 1 and relation.heat <= 1:
                relation.recent[(relation.seen - 1) % WINDOWS[-1]] = relation.heat = relation.score = 0
                relation.summed = relation.summed_before
