"""The time grid, inferred from an asset's first readings."""

import itertools
from typing import NamedTuple

import numpy as np

from interwoven.pipeline.compiled import Ints
from interwoven.pipeline.frames.held import HeldRows
from interwoven.pipeline.state import Arrays
from interwoven.schemas.settings import AssetSettings
from interwoven.schemas.times import HOUR, MINUTE, SECOND, parse_duration

# Enough intervals to find the step to 1% under a jitter of 20%.
FIRST_READINGS = 32

# How long fast sensors wait for slow ones to show their rate, and how many distinct times are held meanwhile.
MOST_READINGS = 512
MOST_TIMES = 65_536

# The default lateness is the longer of these: room for a producer's retry, at little delay to an alert.
LATE_STEPS = 5
LATE_TIME = 5 * SECOND

# Bounds on the open frames kept, by default and when lateness is set.
DEFAULT_MOST_LATE_FRAMES = 512
MOST_LATE_FRAMES = 65_536

# A first reading this many steps before the next comes from a clock that had not been set yet.
UNSET_CLOCK_STEPS = 1000


class Grid(NamedTuple):
    step: int
    phase: int
    lateness: int  # Frames.
    start: int  # The first reading to use.


def time_of(arrays: Arrays, index: int) -> int:
    head = arrays.head[0]
    return int(index) * int(head["step"]) + int(head["phase"])


def first_index_from(arrays: Arrays, time: int) -> int:
    head = arrays.head[0]
    return int(-((head["phase"] - time) // head["step"]))


def has_enough(first: HeldRows) -> bool:
    counts = first.readings.values()
    if len(first.rows) < FIRST_READINGS:
        return False
    enough = sum(count >= FIRST_READINGS for count in counts)
    return 2 * enough >= len(counts) or max(counts) >= MOST_READINGS or len(first.rows) >= MOST_TIMES


def infer_grid(first: HeldRows, settings: AssetSettings) -> Grid:
    series = [np.array(times) for times in first.times_by_column().values() if len(times) > 1]
    series = series or [np.array(sorted(first.rows))]
    intervals = [_usual_interval(times) for times in series]
    # The lower quartile follows the fast sensors, but not a lone one that would leave the rest mostly held.
    step = parse_duration(settings.step) if settings.step else sorted(intervals)[(len(intervals) - 1) // 4]
    paced = [times for times, interval in zip(series, intervals, strict=True) if step / 2 < interval < 2 * step]
    if settings.lateness:
        lateness = min(-(-parse_duration(settings.lateness) // step), MOST_LATE_FRAMES)
    else:
        lateness = min(max(LATE_STEPS, -(-LATE_TIME // step)), DEFAULT_MOST_LATE_FRAMES)
    times, near = sorted(first.rows), UNSET_CLOCK_STEPS * max(step, min(intervals))
    start = next((time for time, later in itertools.pairwise(times) if later - time <= near), times[0])
    return Grid(step, _phase(np.concatenate(paced), step) if paced else 0, lateness, start)


def _usual_interval(times: Ints) -> int:
    """The commonest interval if most agree on it, else the roundest number near the mean of the ordinary ones."""
    intervals = np.sort(np.diff(times))
    median = int(intervals[(len(intervals) - 1) // 2])
    if 2 * np.count_nonzero(intervals == median) > len(intervals):
        return median
    mean = float(intervals[(intervals > 0.4 * median) & (intervals < 1.6 * median)].mean())
    units = (HOUR, 5 * MINUTE, MINUTE, 5 * SECOND, SECOND, 100_000, 10_000, 1000)
    rounded = (round(mean / unit) * unit for unit in units)
    return next((interval for interval in rounded if abs(interval - mean) <= 0.04 * mean), round(mean))


def _phase(times: Ints, step: int) -> int:
    """Where in a step the readings cluster. Frames' edges go opposite, so that jitter does not cross them."""
    within = times % step
    centre = round(np.angle(np.exp(2j * np.pi * within / step).sum()) / (2 * np.pi) * step)
    about = np.sort((within - centre + step // 2) % step - step // 2)
    return int((centre + about[len(about) // 2] + step // 2) % step - step // 2)
