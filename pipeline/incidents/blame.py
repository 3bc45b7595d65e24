"""Ranks suspects: for each sensor, how well would an error in it alone explain the recent residuals?

An error f(t) in one sensor moves every relation that uses it by that relation's slope. So the sensor at fault explains
the broken relations in their true proportions, while an innocent one would have broken others that still hold.
"""

import math
from collections import defaultdict
from collections.abc import Callable
from functools import cache, partial

import numpy as np

from interwoven.pipeline.compiled import Floats, one_thread
from interwoven.pipeline.incidents.incident import Moment
from interwoven.pipeline.relations.model import Input, Relation
from interwoven.pipeline.state import Arrays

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

# Suspects named: those with at least this share of the first one's weight, up to this many.
WORTH_NAMING = 0.5
MOST_SUSPECTS = 5


def likeliest(weights: dict[str, float]) -> tuple[str, ...]:
    ranked = sorted(weights, key=lambda sensor: -weights[sensor])[:MOST_SUSPECTS]
    return tuple(sensor for sensor in ranked if weights[sensor] >= WORTH_NAMING * weights[ranked[0]])


def weigh_suspects(now: Moment, slot: int) -> tuple[dict[str, float], float]:
    """For each sensor in an incident's relations, the log odds of an error in it against no error. And the share of
    those relations' residuals that the best of them accounts for.

    The odds of a sensor in trouble are doubled: freezing its partner instead would explain the residuals as well.
    """
    arrays, model = now.arrays, now.model
    owner = arrays.relations["incident"].tolist()
    members = [relation for relation, incident in zip(model.relations, owner, strict=True) if incident == slot]
    candidates = {sensor: at for at, sensor in enumerate(dict.fromkeys(s for one in members for s in one.sensors))}
    recent, unexplained = cache(partial(_recent, arrays, now.columns)), 1.0
    normal, moment = np.zeros((len(candidates), FRAMES, FRAMES)), np.zeros((len(candidates), FRAMES))
    with one_thread(), np.errstate(all="ignore"):
        for at, relation in enumerate(model.relations):
            # A recent level that holds has moved with its sensor, so its past residuals are not known.
            weighs = owner[at] == slot or (owner[at] == -1 and relation.form != "recent")
            if weighs and not candidates.keys().isdisjoint(relation.sensors):
                checks = [_linearised(relation, arrays.relations[at]["offset"], recent)]
                if relation.form == "level" and relation.motion:
                    checks.append(_steps(relation, recent(relation.target)))
                for residual, slopes in checks:
                    unexplained += float(residual @ residual) if owner[at] == slot else 0
                    for sensor in candidates.keys() & slopes.keys():
                        normal[candidates[sensor]] += slopes[sensor].T @ slopes[sensor]
                        moment[candidates[sensor]] += slopes[sensor].T @ residual
        odds = {name: _log_odds(normal[at], moment[at], model.profiles[name].spread) for name, at in candidates.items()}
    weights = {name: 2 * odd if now.trouble(name) else odd for name, odd in odds.items()}
    return weights, float(2 * max(odds.values()) / unexplained)


def _recent(arrays: Arrays, columns: dict[str, int], given: Input) -> Floats:
    head, history = arrays.head[0], arrays.history[:, columns[given.sensor]]
    back = given.lag + np.arange(FRAMES, 0, -1)
    values = history[(head["count"] - back) % len(history)]
    if given.counter:
        values -= history[(head["count"] - back - 1) % len(history)]
        values[values < 0] = np.nan
    return np.where(back <= head["run"], values, np.nan)


def _linearised(
    relation: Relation, offset: float, recent: Callable[[Input], Floats]
) -> tuple[Floats, dict[str, Floats]]:
    """In units of its noise: the residual in each frame, and its slope by each sensor's value in each frame."""
    residual, frames = recent(relation.target) - relation.constant - offset, np.arange(FRAMES)
    slopes: defaultdict[str, Floats] = defaultdict(lambda: np.zeros((FRAMES, FRAMES)))
    slopes[relation.target.sensor][frames, frames] = 1
    for term in relation.terms:
        values = list(map(recent, term.factors))
        residual -= term.coefficient * math.prod(values)
        for which, factor in enumerate(term.factors):
            others = math.prod(values[:which] + values[which + 1 :])
            slopes[factor.sensor][frames, np.maximum(frames - factor.lag, 0)] -= term.coefficient * others
    return _in_noise_units(residual, slopes, NOISE * relation.tolerances[0])


def _steps(level: Relation, values: Floats) -> tuple[Floats, dict[str, Floats]]:
    """A sensor's changes from frame to frame, as one more check: of those that share a relation, one has jumped."""
    slope = np.eye(FRAMES) - np.eye(FRAMES, k=-1)
    return _in_noise_units(np.diff(values, prepend=np.nan), {level.target.sensor: slope}, STEP_NOISE * level.motion)


def _in_noise_units(residual: Floats, slopes: dict[str, Floats], usual: float) -> tuple[Floats, dict[str, Floats]]:
    known = np.isfinite(residual)
    residual = np.where(known, residual, 0)
    noise = np.hypot(usual, ROUGHNESS * np.sqrt(np.mean(residual**2)))
    return residual / noise, {sensor: np.where(known[:, None], slope / noise, 0) for sensor, slope in slopes.items()}


# With r = G·f + noise and f ~ N(0, K):  log odds = ½·bᵀ(I + K·A)⁻¹K·b − ½·log det(I + K·A),  A = GᵀG,  b = Gᵀr.
def _log_odds(normal: Floats, moment: Floats, spread: float) -> float:
    # An error far beyond the usual sizes, as any is for a constant, is considered at the size that it seems to have.
    seeming = np.sqrt(np.mean((moment / np.maximum(normal.diagonal(), 1e-300)) ** 2))
    sizes = np.array([*(size * spread for size in SIZES), max(seeming, SIZES[-1] * spread)])
    priors = (sizes[:, None, None, None] ** 2 * _SHAPES).reshape(-1, FRAMES, FRAMES)
    system = np.eye(FRAMES) + priors @ normal
    if not np.isfinite(system).all():
        return 0.0
    odds = np.linalg.solve(system, (priors @ moment)[..., None])[..., 0] @ moment - np.linalg.slogdet(system)[1]
    return float(np.nan_to_num(odds / 2).max().clip(min=1e-3))
