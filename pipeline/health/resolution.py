"""Tells when a sensor's readings are rounded more than they were, as after a change of gateway or data type."""

import math
from typing import NamedTuple

import numpy as np

from interwoven.pipeline.compiled import Flags, Floats
from interwoven.pipeline.relations.model import Profile

# Rounding by less than this many times the learned resolution breaks nothing.
COARSER = 5

# Rounding to more than this many spreads leaves nothing of a signal: that is a failed sensor.
COARSEST = 2

# The odds against readings at the learned resolution being so round by chance.
CONVINCING = 1000

# A sensor whose largest usual change is under this share of a step may rest on one value. One whose is over
# this many steps would hardly repeat a value even once.
SLOW = 0.25
LIVELY = 2

# A sensor favours a step if this share of its readings lie on it.
FAVOURED = 0.05

_ROUND = np.array([1, 2, 2.5, 5])


class Rounding(NamedTuple):
    step: float
    alive: bool  # False while a lively sensor has shown one round value only, and so may have frozen.


def resolution_of(readings: Floats, spread: float) -> float:
    """The smallest difference between readings, or a coarser step if far more of them lie on it than by chance."""
    gaps, some = np.diff(np.sort(readings)), readings[readings != 0][:: len(readings) // 256 + 1]
    if not gaps.any():
        return 0.0
    finest = float(gaps[gaps > 0].min())
    steps = _round_steps(max(finest, 1e-7 * float(np.abs(readings).max())), 10 * spread)
    shares = _on_grid(some[:, None], steps).sum(axis=0) / max(len(some), 1)
    return float(steps[shares > np.maximum(3 * finest / steps, FAVOURED)].max(initial=finest))


def rounding_of(readings: Floats, profile: Profile, motion: float) -> Rounding | None:
    """How the newest readings are rounded, if that is clearly coarser than what was learned.

    A sensor that jumps to a round value and stays there has failed, so the first round reading has to be what the
    one before it rounds to.
    """
    least = COARSER * max(profile.resolution, 1e-7 * max(abs(profile.low), abs(profile.high)))
    if profile.counter or not len(readings) or not 0 < least <= COARSEST * profile.spread:
        return None
    steps, best, best_odds = _round_steps(least, COARSEST * profile.spread), None, math.log(CONVINCING)
    for step in steps[_on_grid(readings[-1], steps)].tolist():
        first = np.flatnonzero(~_on_grid(readings, step)).max(initial=-1) + 1
        values = np.unique(readings[first:])
        telling = int(np.sum((values != 0) & (values >= profile.low - step) & (values <= profile.high + step)))
        odds = telling * math.log(COARSER * step / least)
        follows_on = not first or abs(readings[first] - readings[first - 1]) <= step + motion
        if odds > best_odds and (telling > 2 or follows_on) and (telling > 1 or motion < LIVELY * step):
            best, best_odds = Rounding(float(f"{step:.3g}"), telling > 1 or motion < SLOW * step), odds
    return best


def are_round(frames: Floats, resolutions: Floats) -> Flags:
    """For each sensor of [frame, sensor], whether it has values, and all lack the last digit that it was seen with."""
    with np.errstate(all="ignore"):
        steps = COARSER * 10 ** np.floor(np.log10(1.01 * resolutions))
        missing = np.isnan(frames)
        return np.asarray((_on_grid(frames, steps) | missing).all(axis=0) & ~missing.all(axis=0))


def _round_steps(least: float, most: float) -> Floats:
    decades = np.arange(math.floor(math.log10(least)), math.floor(math.log10(max(least, most))) + 1)
    steps = np.outer(10.0**decades, _ROUND).ravel()
    return np.asarray(steps[(steps >= least) & (steps <= most)])


def _on_grid(values: Floats | float, step: Floats | float) -> Flags:
    """Allows for values that went through single precision."""
    return np.asarray(np.abs(values - np.round(values / step) * step) <= 6e-8 * np.abs(values))
