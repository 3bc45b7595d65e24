"""A sensor's recent level, which shows the pulses and ramps of one that wanders on its own."""

import numpy as np

from interwoven.pipeline.compiled import Floats, Ints, kernel

# Frames over which the level follows the sensor: the length of the longest window.
RECENT_FRAMES = 16


def from_recent_level(values: Floats, reach: Ints) -> Floats:
    """Each value less the level before it, which starts again after a break."""
    residual = np.empty(len(values))
    _subtract_level(values, reach, residual)
    return np.asarray(residual[~np.isnan(residual)])


# level ← level + (value − level) / RECENT_FRAMES
@kernel
def _subtract_level(values: Floats, reach: Ints, residual: Floats) -> None:
    level = 0.0
    for at in range(len(values)):
        if at and reach[at] > reach[at - 1]:
            residual[at] = values[at] - level
            level += residual[at] / RECENT_FRAMES
        else:
            level, residual[at] = values[at], np.nan
