"""Aligned groups: sensors that move as one."""

import numpy as np

from interwoven.pipeline.compiled import Floats

# g2sys's threshold: above it, one sensor explains nine tenths of the other's variance.
ALIGNED_ABOVE = 0.95


def aligned_groups(correlation: Floats, above: float) -> list[list[int]]:
    """Each group starts with its lead, with which every other member is aligned.

    >>> aligned_groups(np.array([[1, .96, 0, .9], [.96, 1, 0, -.97], [0, 0, 1, 0], [.9, -.97, 0, 1]]), 0.95)
    [[1, 0, 3]]
    """
    strength = np.where(np.abs(correlation) >= above, np.abs(correlation), 0.0)
    np.fill_diagonal(strength, 0)
    groups = []
    while strength.any():
        lead = int(strength.sum(axis=1).argmax())
        group = [lead, *np.flatnonzero(strength[lead]).tolist()]
        strength[group] = strength[:, group] = 0
        groups.append(group)
    return groups
