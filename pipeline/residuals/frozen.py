"""Finds sensors that have stopped moving."""

import math

import numpy as np

from interwoven.pipeline.relations.model import Model, Profile
from interwoven.pipeline.state import Arrays

# A sensor is frozen once it has stood still this many times as long as it ever did while learning, and this long.
LONGER = 4
FEWEST_READINGS = 12

# One that has stood still for more readings than this is a switch, a set-point or coarse, and may do so for any time.
LIVELY = 8


def frozen_after(profile: Profile) -> float:
    """The equal readings in a row from which the sensor is frozen."""
    if profile.counter or profile.stillest > LIVELY:
        return math.inf
    return max(LONGER * profile.stillest, FEWEST_READINGS)


def frozen_sensors(arrays: Arrays, model: Model, columns: dict[str, int]) -> set[str]:
    still, names = arrays.sensors["still"], list(columns)
    profiles = ((at, model.profiles.get(names[at])) for at in np.flatnonzero(still >= FEWEST_READINGS).tolist())
    return {names[at] for at, profile in profiles if profile and still[at] >= frozen_after(profile)}
