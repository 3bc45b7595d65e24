"""From what each sensor was like while learning, the bounds past which it is in trouble."""

import math

import numpy as np

from interwoven.pipeline.health.resolution import Rounding
from interwoven.pipeline.relations.model import Model, Profile
from interwoven.pipeline.state import FROZEN, NOISY, SOUND, Arrays
from interwoven.schemas.settings import AssetSettings

# A sensor is frozen once it has stood still this many times as long as it ever did while learning, and this long.
LONGER = 4
FROZEN_READINGS = 12

# One that has stood still for more readings than this is a switch, a set-point or coarse, and may do so for any time.
LIVELY = 8

# A zigzag is sharp at this many times the largest that came several at a time while learning.
SHARP = 3

# One that is not lively is often a controller's output, whose hunting by up to this share of its spread is no noise.
SWITCHING = 0.25

# Unless limits are set, a reading is out of range this many times the sensor's largest size below or above what was
# learned. That catches codes such as −9999 and 32767, and no change of load.
BELOW, ABOVE = 3, 10


def set_bounds(
    arrays: Arrays, model: Model, columns: dict[str, int], settings: AssetSettings, coarse: dict[str, Rounding]
) -> None:
    watched = [relation.target.sensor for relation in model.relations if relation.form == "level"]
    arrays.sensors["checked"] = np.isin(np.arange(len(arrays.sensors)), [columns[name] for name in watched])
    arrays.sensors["trouble"][arrays.sensors["checked"] == 0] = SOUND
    for name in watched:
        sensor, profile, own = arrays.sensors[columns[name]], model.profiles[name], settings.for_sensor(name)
        rounding = coarse.get(name, Rounding(0, alive=False))
        plain = profile.spread > 0 and not profile.counter
        lively = plain and profile.stillest <= LIVELY and not rounding.alive
        sensor["frozen_after"] = max(LONGER * profile.stillest, FROZEN_READINGS) if lively else math.inf
        if sensor["trouble"] == FROZEN and not lively:
            sensor["trouble"] = SOUND
        sensor["rests"] = [rest if rest in profile.rests else math.nan for rest in (profile.low, profile.high)]
        roughness = (
            profile.roughness if profile.stillest <= LIVELY else max(profile.roughness, SWITCHING * profile.spread)
        )
        sharp = max(SHARP * roughness, 2 * rounding.step, own.min_deviation or 0)
        if sensor["trouble"] == NOISY and sharp > sensor["noisy_above"]:
            sensor["trouble"], sensor["zigzags"], sensor["zigzag_count"], sensor["noisy_for"] = SOUND, 0, 0, 0
        sensor["noisy_above"] = sharp if plain else math.inf
        sensor["lowest"], sensor["highest"] = own.limits or (_absurd(profile) if plain else (-math.inf, math.inf))
        sensor["resets"] = max(sensor["resets"], 1) if profile.counter and not profile.resets else 0


def _absurd(profile: Profile) -> tuple[float, float]:
    size = max(abs(profile.low), abs(profile.high))
    return profile.low - BELOW * size, profile.high + ABOVE * size
