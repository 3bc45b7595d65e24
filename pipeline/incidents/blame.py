"""Ranks suspects: for each sensor, how well would an error in it alone explain the recent residuals?

An error f(t) in one sensor moves every relation that uses it by that relation's slope. So the sensor at fault explains
the broken relations in their true proportions, while an innocent one would have broken others that still hold.
"""

import math
from collections import defaultdict
from collections.abc import Callable
from functools import cache, partial
from typing import NamedTuple

import numpy as np

from interwoven.pipeline.compiled import Floats, Record, one_thread
from interwoven.pipeline.incidents.incident import Moment
from interwoven.pipeline.relations.model import Input, Relation
from interwoven.pipeline.state import WINDOWS, Arrays

# Frames weighed at a time: longer than the longest window, so that they hold all of what broke a relation.
FRAMES = 24

# A relation's noise, as a share of its single-frame tolerance.
NOISE = 0.2

# A sensor's ordinary change in one frame, as a share of its largest usual one.
STEP_NOISE = 0.5

# Slopes hold only roughly for a large error. This share of each residual counts as noise, so no one relation decides.
ROUGHNESS = 0.2

# The errors considered: these sizes, in spreads of the sensor, each as noise and as a slowly changing offset.
SIZES = (0.1, 0.5, 3.0)
_APART = np.abs(np.subtract.outer(np.arange(FRAMES), np.arange(FRAMES)))
_SHAPES = np.array([np.eye(FRAMES), 0.8**_APART, 0.995**_APART])

# Sizes are bounded so that a system's entries are within this factor, and it can be solved.
CONDITION = 1e11

# Suspects named: those with at least this share of the first one's weight, up to this many.
WORTH_NAMING = 0.5
MOST_SUSPECTS = 5

# An error explains a broken relation if it leaves at most this share of its deviation.
LEFT_OVER = 0.6

# In units of its noise: a residual in each frame, and its slope by each sensor's value in each frame.
_Check = tuple[Floats, dict[str, Floats]]


def likeliest(weights: dict[str, float]) -> tuple[str, ...]:
    ranked = sorted(weights, key=lambda sensor: -weights[sensor])[:MOST_SUSPECTS]
    return tuple(sensor for sensor in ranked if weights[sensor] >= WORTH_NAMING * weights[ranked[0]])


class Blame(NamedTuple):
    weights: dict[str, float]  # For each sensor in the incident's relations, the log odds of an error in it.
    errors: dict[str, Floats]  # Its likeliest error in each frame.
    checks: dict[int, _Check]  # Of each of those relations.

    def accounted(self, sensor: str, broken: list[int], moment: Moment) -> float:
        """The share of these relations in which an error in this sensor would leave little of the deviation."""
        explained = 0
        for at in broken:
            (residual, slopes), window = self.checks[at], WINDOWS[moment.arrays.relations[at]["scores"].argmax()]
            left = residual - slopes[sensor] @ self.errors[sensor] if sensor in slopes else None
            if left is not None and abs(left[-window:].sum()) <= LEFT_OVER * abs(residual[-window:].sum()):
                explained += 1
        return explained / len(broken)


def weigh_suspects(moment: Moment, slot: int) -> Blame:
    """The odds of a sensor in trouble are doubled: freezing its partner instead would explain the residuals as well."""
    arrays, model = moment.arrays, moment.model
    owner = arrays.relations["incident"].tolist()
    members = [relation for relation, incident in zip(model.relations, owner, strict=True) if incident == slot]
    candidates = {sensor: at for at, sensor in enumerate(dict.fromkeys(s for one in members for s in one.sensors))}
    recent, blame = cache(partial(_recent, arrays, moment.columns)), Blame({}, {}, {})
    normal, overlap = np.zeros((len(candidates), FRAMES, FRAMES)), np.zeros((len(candidates), FRAMES))
    with one_thread(), np.errstate(all="ignore"):
        for at, relation in enumerate(model.relations):
            # A recent level that holds has moved with its sensor, so its past residuals are not known.
            weighs = owner[at] == slot or (owner[at] == -1 and relation.form != "recent")
            if weighs and not candidates.keys().isdisjoint(relation.sensors):
                blame.checks[at] = _linearised(relation, arrays.relations[at], recent)
                steps = (
                    [_steps(relation, recent(relation.target))] if relation.form == "level" and relation.motion else []
                )
                for residual, slopes in [blame.checks[at], *steps]:
                    for sensor in candidates.keys() & slopes.keys():
                        normal[candidates[sensor]] += slopes[sensor].T @ slopes[sensor]
                        overlap[candidates[sensor]] += slopes[sensor].T @ residual
        for name, at in candidates.items():
            odds, blame.errors[name] = _log_odds(normal[at], overlap[at], model.profiles[name].spread)
            blame.weights[name] = 2 * odds if moment.trouble(name) else odds
    return blame


def _recent(arrays: Arrays, columns: dict[str, int], given: Input) -> Floats:
    head, history = arrays.head[0], arrays.history[:, columns[given.sensor]]
    back = given.lag + np.arange(FRAMES, 0, -1)
    values = history[(head["count"] - back) % len(history)]
    if given.counter:
        values -= history[(head["count"] - back - 1) % len(history)]
        values[values < 0] = np.nan
    return np.where(back <= head["run"], values, np.nan)


def _linearised(relation: Relation, monitor: Record, recent: Callable[[Input], Floats]) -> _Check:
    residual, frames = recent(relation.target) - relation.constant - monitor["offset"], np.arange(FRAMES)
    slopes: defaultdict[str, Floats] = defaultdict(lambda: np.zeros((FRAMES, FRAMES)))
    slopes[relation.target.sensor][frames, frames] = 1
    for term in relation.terms:
        values = list(map(recent, term.factors))
        residual -= term.coefficient * math.prod(values)
        for which, factor in enumerate(term.factors):
            others = math.prod(values[:which] + values[which + 1 :])
            slopes[factor.sensor][frames, np.maximum(frames - factor.lag, 0)] -= term.coefficient * others
    if relation.form == "lagged":  # Its residual is older than these frames, so a steady error stands for it.
        residual = np.where(np.isfinite(residual), monitor["means"][1], np.nan)
        slopes.update({name: np.eye(FRAMES) * slope[-1].sum() / relation.leak for name, slope in slopes.items()})
    return _in_noise_units(residual, slopes, NOISE * relation.tolerances[0])


def _steps(level: Relation, values: Floats) -> _Check:
    """A sensor's changes from frame to frame, as one more check: of those that share a relation, one has jumped."""
    slope = np.eye(FRAMES) - np.eye(FRAMES, k=-1)
    return _in_noise_units(np.diff(values, prepend=np.nan), {level.target.sensor: slope}, STEP_NOISE * level.motion)


def _in_noise_units(residual: Floats, slopes: dict[str, Floats], usual: float) -> _Check:
    known = np.isfinite(residual)
    residual = np.where(known, residual, 0)
    noise = np.hypot(usual, ROUGHNESS * np.sqrt(np.mean(residual**2)))
    return residual / noise, {sensor: np.where(known[:, None], slope / noise, 0) for sensor, slope in slopes.items()}


# With r = G·f + noise and f ~ N(0, K):  log odds = ½·bᵀ(I + K·A)⁻¹K·b − ½·log det(I + K·A),  A = GᵀG,  b = Gᵀr.
def _log_odds(normal: Floats, overlap: Floats, spread: float) -> tuple[float, Floats]:
    # An error far beyond the usual sizes, as any is for a constant, is considered at the size that it seems to have.
    seeming = np.sqrt(np.mean((overlap / np.maximum(normal.diagonal(), 1e-300)) ** 2))
    sizes = np.array([*(size * spread for size in SIZES), max(seeming, SIZES[-1] * spread)])
    sizes = np.minimum(sizes, np.sqrt(CONDITION / max(np.abs(normal).max(), 1e-300)))
    priors = (sizes[:, None, None, None] ** 2 * _SHAPES).reshape(-1, FRAMES, FRAMES)
    system = np.eye(FRAMES) + priors @ normal
    if not np.isfinite(system).all():
        return 0.0, np.zeros(FRAMES)
    errors = np.linalg.solve(system, (priors @ overlap)[..., None])[..., 0]
    odds = np.nan_to_num((errors @ overlap - np.linalg.slogdet(system)[1]) / 2)
    return float(max(odds.max(), 1e-3)), errors[odds.argmax()]
