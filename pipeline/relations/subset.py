"""Chooses the few columns that explain a target best, from their correlations alone."""

import math
from typing import Any, NamedTuple

import numpy as np

from interwoven.pipeline.compiled import Flags, Floats, Ints, vector_kernel

# An unexplained share of variance below this is rounding error.
EXACT = 1e-13

# A column this close to a combination of those chosen adds only noise.
COLLINEAR = 1e-11

# Columns taken beyond the limit before pruning, since an early greedy choice may be made redundant by later ones.
OVERSHOOT = 4


class Correlations(NamedTuple):
    among: Floats  # Columns with each other.
    target: Floats  # Columns with the target.


def standardised(columns: Floats) -> Floats:
    """Rows of zero mean and unit length, whose products are correlations. A constant row becomes zeros."""
    centred = columns - columns.mean(axis=-1, keepdims=True)
    length = np.sqrt(np.einsum("...i,...i", centred, centred))[..., None]
    varies = np.ptp(columns, axis=-1, keepdims=True) > 0
    centred /= np.where(varies & (length > 0), length, np.inf)
    return np.asarray(centred)


def correlations(columns: Floats, target: Floats) -> Correlations:
    """`columns` is [column, row]."""
    unit = standardised(columns)
    return Correlations(unit @ unit.T, unit @ standardised(target))


def best_subset(problem: Correlations, most: int, price: float, allowed: Flags | None = None) -> Ints:
    """Up to `most` columns, each of which lowers the log of the unexplained variance by at least `price`."""
    width, room = len(problem.target), most + OVERSHOOT
    chosen, work = np.zeros(room, np.int64), np.empty((room + 2, width))
    allowed = np.ones(width, bool) if allowed is None else allowed
    return chosen[: _search(problem.among, problem.target, allowed, chosen, most, price, work)]


# Cholesky steps: work[k] = ⟨column, k-th orthogonal direction⟩. The last two rows of work hold what the chosen columns
# leave of each column's variance (v) and of its covariance with the target (c). Adding a column gains c²/v.
@vector_kernel
def _best_addition(
    among: Floats, target: Floats, allowed: Flags, chosen: Ints, count: int, without: int, work: Floats
) -> tuple[float, int, float]:
    """Leaving out chosen[without]: the unexplained variance, the best column to add, and what would remain then."""
    width, variance, covariance = len(target), work[-1], work[-2]
    for column in range(width):
        variance[column], covariance[column] = among[column, column], target[column]
    unexplained, depth = 1.0, 0
    for at in range(count):
        pivot = chosen[at]
        if at == without or variance[pivot] <= 0:
            continue
        direction, scale = work[depth], 1 / math.sqrt(variance[pivot])
        for column in range(width):
            direction[column] = among[pivot, column] * scale
        for earlier in range(depth):
            overlap = work[earlier, pivot] * scale
            for column in range(width):
                direction[column] -= overlap * work[earlier, column]
        explained = covariance[pivot] * scale
        for column in range(width):
            variance[column] -= direction[column] ** 2
            covariance[column] -= direction[column] * explained
        unexplained -= explained**2
        depth += 1
    best, best_gain = -1, 0.0
    for column in range(width):
        if allowed[column] and variance[column] > COLLINEAR and covariance[column] ** 2 > best_gain * variance[column]:
            best, best_gain = column, covariance[column] ** 2 / variance[column]
    return max(unexplained, 0.0) + EXACT, best, max(unexplained - best_gain, 0.0) + EXACT


@vector_kernel
def _search(among: Floats, target: Floats, allowed: Flags, chosen: Ints, most: int, price: float, work: Floats) -> int:
    """Add greedily, then swap columns for better ones and drop those that do not pay, until nothing changes."""
    count: Any = np.int64(0)  # A literal 0 would compile _best_addition a second time.
    while True:
        before, best, unexplained = _best_addition(among, target, allowed, chosen, count, count, work)
        if best < 0 or before < 2 * EXACT or count == len(chosen):
            unexplained = before
            break
        chosen[count] = best
        count += 1
    while count:
        swapped, cheapest, after_drop = False, 0, np.inf
        for at in range(count):
            dropped, best, replaced = _best_addition(among, target, allowed, chosen, count, at, work)
            if best != chosen[at] and best >= 0 and replaced < 0.9999 * unexplained - EXACT:
                chosen[at], unexplained, swapped = best, replaced, True
            if dropped < after_drop:
                cheapest, after_drop = at, dropped
        if swapped:
            continue
        if count <= most and after_drop - unexplained > 10 * EXACT and math.log(after_drop / unexplained) >= price:
            break
        count -= 1
        chosen[cheapest], unexplained = chosen[count], after_drop
    return int(count)
