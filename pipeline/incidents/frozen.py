"""Finds sensors that have stopped moving."""

import numpy as np

from interwoven.pipeline.relations.model import Model
from interwoven.pipeline.state import Arrays

# A sensor is frozen once it has stood still this many times as long as it ever did while learning, and this long.
LONGER = 3
FEWEST_READINGS = 8


def frozen_sensors(arrays: Arrays, model: Model, columns: dict[str, int]) -> set[str]:
    """Counters and constants are never frozen: standing still is what they do when idle."""
    still, names = arrays.sensors["still"], list(columns)
    profiles = ((at, model.profiles.get(names[at])) for at in np.flatnonzero(still >= FEWEST_READINGS).tolist())
    return {
        names[at]
        for at, profile in profiles
        if profile and profile.spread and not profile.counter and still[at] >= LONGER * profile.stillest
    }
