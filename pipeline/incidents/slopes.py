"""What a relation says of the last frames: its residuals, and how an error in each of its sensors would move them."""

import math
from typing import NamedTuple

import numpy as np

from interwoven.pipeline.compiled import Floats, Ints, Items, kernel
from interwoven.pipeline.relations.model import Relation
from interwoven.pipeline.state import Arrays

# Frames weighed at a time: longer than the longest window, so that they hold all of what broke a relation.
FRAMES = 24

# A relation's noise, as a share of its single-frame tolerance.
NOISE = 0.2

# A sensor's ordinary change in one frame, as a share of its largest usual one.
STEP_NOISE = 0.5

# Slopes hold only roughly for a large error. This share of each residual counts as noise, so no one relation decides.
ROUGHNESS = 0.2

_STEPS = np.eye(FRAMES) - np.eye(FRAMES, k=-1)


class Check(NamedTuple):
    """In units of its noise."""

    residual: Floats
    columns: Ints
    slopes: Floats  # [place in columns, frame of the residual, frame of the error]


class Checker:
    def __init__(self, arrays: Arrays) -> None:
        self._arrays, self._recent = arrays, _recent(arrays)
        self._columns, self._lags = (arrays.inputs[key].astype(np.int64) for key in ("column", "lag"))

    def of_relation(self, at: int, relation: Relation) -> Check:
        arrays, room = self._arrays, 1 + sum(len(term.factors) for term in relation.terms)
        monitor, columns, slopes = arrays.relations[at], np.empty(room, np.int64), np.zeros((room, FRAMES, FRAMES))
        target, terms = int(monitor["target"]), arrays.terms[monitor["first"] : monitor["end"]]
        residual = self._recent[target] - relation.constant - monitor["offset"]
        columns[0] = self._columns[target]
        used = _linearise(terms, arrays.products, self._columns, self._lags, self._recent, residual, columns, slopes)
        if relation.form == "lagged":  # Its residual is older than these frames, so a steady error stands for it.
            residual = np.where(np.isfinite(residual), monitor["means"][1], np.nan)
            slopes = np.eye(FRAMES) * slopes[:, -1].sum(axis=1)[:, None, None] / relation.leak
        return _scaled(Check(residual, columns[:used], slopes[:used]), NOISE * relation.tolerances[0])

    def of_steps(self, at: int, level: Relation) -> Check:
        """A sensor's changes from frame to frame: of those that share a relation, one has jumped."""
        target, changes = int(self._arrays.relations[at]["target"]), np.full(FRAMES, np.nan)
        changes[1:] = self._recent[target, 1:] - self._recent[target, :-1]
        return _scaled(
            Check(changes, self._columns[target : target + 1], _STEPS[None].copy()), STEP_NOISE * level.motion
        )


def _recent(arrays: Arrays) -> Floats:
    """[input, frame], of the inputs that are no products."""
    head, inputs = arrays.head[0], arrays.inputs[: len(arrays.inputs) - len(arrays.products), None]
    back, depth = inputs["lag"] + np.arange(FRAMES, 0, -1), len(arrays.history)
    values, before = (arrays.history[(head["count"] - back - more) % depth, inputs["column"]] for more in (0, 1))
    values = np.where(inputs["counter"], np.where(values >= before, values - before, np.nan), values)
    return np.where(back <= head["run"], values, np.nan)


def _scaled(check: Check, usual: float) -> Check:
    _scale(check.residual, check.slopes, usual)
    return check


# residual ← residual − Σ c·Πx;  slope by x = −c·(the other factors), in the column of the frame that x was read in
@kernel
def _linearise(
    terms: Items,
    products: Items,
    column_of: Ints,
    lags: Ints,
    recent: Floats,
    residual: Floats,
    columns: Ints,
    slopes: Floats,
) -> int:
    """The target's column is the first. Returns how many there are."""
    used, simple = 1, len(recent)
    for frame in range(FRAMES):
        slopes[0, frame, frame] = 1
    for term in terms:
        first, degree = np.int64(term.input), 1
        while first >= simple:
            first, degree = np.int64(products[first - simple].left), degree + 1
        for left_out in range(-1, degree):  # With none left out, it is the term itself.
            place, own = 0, np.int64(0)
            for frame in range(FRAMES):
                rest, value = np.int64(term.input), term.coefficient
                for which in range(degree):
                    factor = np.int64(products[rest - simple].right) if rest >= simple else rest
                    rest = np.int64(products[rest - simple].left) if rest >= simple else rest
                    if which == left_out:
                        own = factor
                    else:
                        value *= recent[factor, frame]
                if left_out < 0:
                    residual[frame] -= value
                    continue
                while place < used and columns[place] != column_of[own]:
                    place += 1
                columns[place], used = column_of[own], max(used, place + 1)
                slopes[place, frame, max(frame - lags[own], 0)] -= value
    return used


# noise² = usual² + ROUGHNESS²·mean(residual²). A frame without a residual says nothing.
@kernel
def _scale(residual: Floats, slopes: Floats, usual: float) -> None:
    squares = 0.0
    for value in residual:
        squares += value**2 if math.isfinite(value) else 0.0
    noise = math.hypot(usual, ROUGHNESS * math.sqrt(squares / FRAMES))
    for frame in range(FRAMES):
        is_known = math.isfinite(residual[frame])
        residual[frame] = (residual[frame] if is_known else 0.0) / noise
        for slope in slopes:
            for at in range(FRAMES):
                if slope[frame, at] != 0:
                    slope[frame, at] = slope[frame, at] / noise if is_known else 0.0


# A ← A + GᵀG,  b ← b + Gᵀr,  for each sensor that has a place. Most of G is zero.
@kernel
def add_check(residual: Floats, columns: Ints, slopes: Floats, places: Ints, normal: Floats, overlap: Floats) -> None:
    for at in range(len(columns)):
        place = places[columns[at]]
        for frame in range(FRAMES if place >= 0 else 0):
            row = slopes[at, frame]
            for one in range(FRAMES):
                if row[one] != 0:
                    overlap[place, one] += row[one] * residual[frame]
                    for other in range(FRAMES):
                        normal[place, one, other] += row[one] * row[other]
