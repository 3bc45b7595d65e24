"""Ranks suspects: for each sensor, how well would an error in it alone explain the recent residuals?

An error f(t) in one sensor moves every relation that uses it by that relation's slope. So the sensor at fault explains
the broken relations in their true proportions, while an innocent one would have broken others that still hold.
"""

from typing import NamedTuple

import numpy as np

from interwoven.pipeline.compiled import Floats, one_thread
from interwoven.pipeline.incidents.incident import Moment
from interwoven.pipeline.incidents.slopes import FRAMES, Checker, add_check
from interwoven.pipeline.state import WINDOWS

# The errors considered: these sizes, in spreads of the sensor, each as noise and as a slowly changing offset.
SIZES = (0.1, 0.5, 3.0)
_APART = np.abs(np.subtract.outer(np.arange(FRAMES), np.arange(FRAMES)))
_ROOTS = np.linalg.cholesky(np.array([np.eye(FRAMES), 0.8**_APART, 0.995**_APART]))
_DIAGONAL = np.diag([*np.ones(FRAMES), np.inf])  # The corner is not used, and must not make the factoring fail.

# Sizes are bounded so that a system's entries are within this factor, and it can be solved.
CONDITION = 1e11

# Suspects named: those with at least this share of the first one's weight, up to this many.
WORTH_NAMING = 0.5
MOST_SUSPECTS = 5

# An error explains a broken relation if it leaves at most this share of its deviation.
LEFT_OVER = 0.6

# Sensors weighed at a time, so that their systems stay in the cache.
SENSORS_AT_ONCE = 8


def likeliest(weights: dict[str, float]) -> tuple[str, ...]:
    ranked = sorted(weights, key=lambda sensor: -weights[sensor])[:MOST_SUSPECTS]
    return tuple(sensor for sensor in ranked if weights[sensor] >= WORTH_NAMING * weights[ranked[0]])


class Blame(NamedTuple):
    weights: dict[str, float]  # For each sensor in the incident's relations, the log odds of an error in it.
    errors: dict[str, Floats]  # Its likeliest error in each frame.
    checker: Checker

    def accounted(self, sensor: str, broken: list[int], moment: Moment) -> float:
        """The share of these relations in which an error in this sensor would leave little of the deviation."""
        explained = 0
        for at in broken:
            residual, columns, slopes = self.checker.of_relation(at, moment.model.relations[at])
            window = WINDOWS[moment.arrays.relations[at]["scores"].argmax()]
            for slope in slopes[columns == moment.columns[sensor]]:
                left = residual - slope @ self.errors[sensor]
                explained += bool(abs(left[-window:].sum()) <= LEFT_OVER * abs(residual[-window:].sum()))
        return explained / len(broken)


def weigh_suspects(moment: Moment, slot: int) -> Blame:
    """The odds of a sensor in trouble are doubled: freezing its partner instead would explain the residuals as well."""
    arrays, model = moment.arrays, moment.model
    owner = arrays.relations["incident"].tolist()
    members = [relation for relation, incident in zip(model.relations, owner, strict=True) if incident == slot]
    candidates = dict.fromkeys(sensor for one in members for sensor in one.sensors)
    places = np.full(len(arrays.sensors), -1)
    places[[moment.columns[name] for name in candidates]] = range(len(candidates))
    normal, overlap = np.zeros((len(candidates), FRAMES, FRAMES)), np.zeros((len(candidates), FRAMES))
    with one_thread(), np.errstate(all="ignore"):
        blame = Blame({}, {}, checker := Checker(arrays))
        for at, relation in enumerate(model.relations):
            # A recent level that holds has moved with its sensor, so its past residuals are not known.
            weighs = owner[at] == slot or (owner[at] == -1 and relation.form != "recent")
            if weighs and relation.uses_any(candidates):
                add_check(*checker.of_relation(at, relation), places, normal, overlap)
                if relation.form == "level" and relation.motion:
                    add_check(*checker.of_steps(at, relation), places, normal, overlap)
        names, spreads = list(candidates), np.array([model.profiles[name].spread for name in candidates])
        for first in range(0, len(names), SENSORS_AT_ONCE):
            some = slice(first, first + SENSORS_AT_ONCE)
            for name, odds, errors in zip(
                names[some], *_log_odds(normal[some], overlap[some], spreads[some]), strict=True
            ):
                blame.weights[name], blame.errors[name] = 2 * odds if moment.trouble(name) else odds, errors
    return blame


# With r = G·f + noise, f = s·L·z and z ~ N(0, I):  log odds = ½·cᵀM⁻¹c − ½·log det M,  f = s·L·M⁻¹c,
# where M = I + s²·LᵀGᵀG·L and c = s·LᵀGᵀr. With c as one more row, M's Cholesky factor gives both terms.
def _log_odds(normal: Floats, overlap: Floats, spreads: Floats) -> tuple[list[float], Floats]:
    """For each of some sensors."""
    # An error far beyond the usual sizes, as any is for a constant, is considered at the size that it seems to have.
    seeming = np.sqrt(np.mean((overlap / np.maximum(normal.diagonal(0, 1, 2), 1e-300)) ** 2, axis=1))
    sizes = np.column_stack([np.outer(spreads, SIZES), np.maximum(seeming, SIZES[-1] * spreads)])
    sizes = np.minimum(sizes, np.sqrt(CONDITION / np.maximum(np.abs(normal).max(axis=(1, 2)), 1e-300))[:, None])
    systems = np.zeros((len(normal), sizes.shape[1], len(_ROOTS), FRAMES + 1, FRAMES + 1))
    systems[..., :-1, :-1] = sizes[..., None, None, None] ** 2 * (_ROOTS.mT @ normal[:, None] @ _ROOTS)[:, None]
    systems[..., -1, :-1] = sizes[..., None, None] * (overlap[:, None, None] @ _ROOTS)[:, None, :, 0]
    systems = systems.reshape(len(normal), -1, FRAMES + 1, FRAMES + 1)
    is_usable = np.isfinite(systems.sum(axis=(1, 2, 3)))
    systems[~is_usable], sizes[~is_usable] = 0, 0
    systems += _DIAGONAL
    factors = np.linalg.cholesky(systems)
    odds = (factors[..., -1, :-1] ** 2).sum(axis=-1) / 2 - np.log(factors.diagonal(0, 2, 3)[..., :-1]).sum(axis=-1)
    each, best = np.arange(len(normal)), (odds := np.nan_to_num(odds)).argmax(axis=1)
    chosen, (size, shape) = systems[each, best], np.divmod(best, len(_ROOTS))
    errors = _ROOTS[shape] @ np.linalg.solve(chosen[:, :-1, :-1], chosen[:, -1, :-1, None])
    return (np.maximum(odds[each, best], 1e-3) * is_usable).tolist(), sizes[each, size, None] * errors[..., 0]
