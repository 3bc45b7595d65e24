"""Finds short faults in a learning sample, which would otherwise widen tolerances until they hid their like."""

import numpy as np

from interwoven.pipeline.compiled import Flags, Floats
from interwoven.pipeline.learning.table import Table
from interwoven.pipeline.learning.trial import residual_on
from interwoven.pipeline.relations.model import Model, Relation

# A relation can show a fault if, in ordinary frames, its error is under this share of its target's spread.
TELLING = 0.1

# A fault is this many ordinary errors out, in this many frames, and by at least this share of the spread.
FAR = 8
FEWEST_FRAMES = 8
LEAST_SIZE = 0.2

# What happens more often than this, even at half the size, or for more of the time, is how the asset behaves.
MOST_EPISODES = 2
MOST_SHARE = 0.1

# Frames that part two episodes.
APART = 32

# Frames left out on either side, for what leads up to a fault and what echoes it.
EDGE = 4


def faulty_frames(model: Model, table: Table) -> Flags:
    faulty = np.zeros(table.values.shape[1], bool)
    for relation in model.relations:
        if relation.form in ("static", "level"):
            spread = model.profiles[relation.target.sensor].spread
            for first, last in _episodes(residual_on(table, relation), spread, TELLING if relation.terms else 1):
                if _is_ordinary(table, relation, first, last):
                    faulty[max(first - EDGE, 0) : last + EDGE + 1] = True
    return faulty if faulty.sum() <= MOST_SHARE * len(faulty) + 2 * EDGE * MOST_EPISODES else np.zeros_like(faulty)


def _episodes(residual: Floats, spread: float, telling: float) -> list[tuple[int, int]]:
    frames = np.flatnonzero(~np.isnan(residual))
    if not len(frames) or np.abs(residual[frames]).max() < LEAST_SIZE * spread:
        return []
    sizes = np.abs(residual[frames] - np.median(residual[frames]))
    ordinary = 1.4826 * float(np.median(sizes))  # A Gaussian's standard deviation, from its median deviation.
    far = max(FAR * ordinary, LEAST_SIZE * spread)
    out = np.flatnonzero(sizes > far / 2)
    runs = [run for run in np.split(out, np.flatnonzero(np.diff(out) > APART) + 1) if len(run) >= FEWEST_FRAMES / 2]
    if not 0 < ordinary <= telling * spread or len(runs) > MOST_EPISODES:
        return []
    return [(frames[run[0]], frames[run[-1]]) for run in runs if np.count_nonzero(sizes[run] > far) >= FEWEST_FRAMES]


def _is_ordinary(table: Table, relation: Relation, first: int, last: int) -> bool:
    """Whether the inputs were mostly where they have been at other times. If not, this is a rare operating point.

    For a level, every other sensor has to be. A fault that large keeps a static relation from being found at all.
    """
    names = relation.inputs or [name for name in table.names if name != relation.target.sensor]
    inputs = table.bridged[[table.names.index(name) for name in names]]
    during, others = inputs[:, first : last + 1], np.delete(inputs, slice(first, last + 1), axis=1)
    if not others.size:
        return False
    inside = (during >= others.min(axis=1)[:, None]) & (during <= others.max(axis=1)[:, None])
    return bool(inside.all(axis=0).mean() > 0.75)
