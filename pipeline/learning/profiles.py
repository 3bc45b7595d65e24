"""What each sensor was like on its own while the asset learned."""

import numpy as np

from interwoven.pipeline.compiled import Floats
from interwoven.pipeline.health.resolution import resolution_of
from interwoven.pipeline.learning.needs import FEWEST_READINGS
from interwoven.pipeline.learning.table import Table
from interwoven.pipeline.relations.model import Profile

# A sensor is at zero within this share of its highest value.
ZERO = 0.05

# Roughness is the size that this many zigzags reached within this many readings, or half of what two did: in a
# slow feed, changes of load come in runs now and then. It is at least this share of the spread.
ROUGH_ZIGZAGS, ROUGH_READINGS = 4, 16
SMOOTHEST = 0.01


def profile_of(table: Table, sensor: int) -> Profile:
    seen = table.bridged[sensor]
    low, high = float(seen.min()), float(seen.max())
    readings = table.values[sensor, table.fresh[sensor]]
    changes = np.flatnonzero(np.diff(readings, prepend=np.nan, append=np.nan) != 0)
    spread, running = float(seen.std()) if high > low else 0.0, readings[np.abs(readings) >= ZERO * high]
    runs, levels = np.diff(changes), readings[changes[:-1]]
    between = runs[(levels > low) & (levels < high)]
    stillest = int((between if len(between) >= FEWEST_READINGS else runs).max(initial=1))
    resolution = resolution_of(readings, spread)
    return Profile(
        counter=table.counter[sensor],
        low=low,
        high=high,
        spread=spread,
        stillest=stillest,
        rests=tuple(end for end in (low, high) if runs[levels == end].max(initial=0) > stillest),
        usual=float(np.median(running)) if len(running) else 0.0,
        roughness=max(_roughness(readings), _smallest_change(readings), SMOOTHEST * spread),
        resolution=resolution,
        resets=bool(table.resets[sensor]),
    )


def _smallest_change(readings: Floats) -> float:
    sizes = np.abs(np.diff(readings))
    return float(sizes[sizes > 0].min()) if sizes.any() else 0.0


def _roughness(readings: Floats) -> float:
    changes = np.diff(readings)
    turns = np.maximum(np.minimum(changes[1:], -changes[:-1]), np.minimum(-changes[1:], changes[:-1]))
    if len(turns) < ROUGH_READINGS:
        return 0.0
    windows = np.lib.stride_tricks.sliding_window_view(turns, ROUGH_READINGS)[::ROUGH_ZIGZAGS]
    largest = np.sort(windows, axis=1).max(axis=0)
    return float(max(largest[-ROUGH_ZIGZAGS], largest[-2] / 2))
