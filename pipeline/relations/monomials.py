"""Screens every monomial up to a degree against a target, holding a few numbers for each and never its column."""

import itertools
import math
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from interwoven.pipeline.compiled import Floats, vector_kernel

Monomial = tuple[int, ...]  # Its factors' indices, in order: x0·x2² is (0, 2, 2).

# Downdating leaves a candidate's squared length good to about this share of its first value.
LOST_IN_ROUNDING = 1e-13


def count_monomials(inputs: int, degree: int) -> int:
    """The constant included."""
    return math.comb(inputs + degree, degree)


def evaluate(monomials: list[Monomial], inputs: Floats) -> Floats:
    """[monomial, row] from [input, row]."""
    columns = np.ones((len(monomials), inputs.shape[1]))
    for column, monomial in zip(columns, monomials, strict=True):
        for factor in monomial:
            column *= inputs[factor]
    return columns


def screen(
    inputs: Floats, target: Floats, degree: int, known: list[Monomial], more: int
) -> tuple[list[Monomial], float]:
    """Up to `more` monomials, each explaining most of what `known` and those before it leave, and the share of the
    error that is left after them.

    This is forward selection with orthogonalised gains ⟨c, r⟩² / ‖c⊥‖². With each new direction q, one pass gives every
    ⟨c, q⟩, from which both the numerators and the denominators are downdated.
    """
    inputs = np.ascontiguousarray(inputs)
    prefixes, starts = _prefixes(len(inputs), degree)
    products, (length, overlap, along) = np.ones((degree, len(target))), np.empty((3, starts[-1]))
    _dot_all(inputs**2, prefixes, products, length)
    products[0] = residual = target.astype(float)
    _dot_all(inputs, prefixes, products, overlap)
    floor, directions = LOST_IN_ROUNDING * length, np.zeros((1 + len(known) + more, len(target)))

    def take(monomial: Monomial, count: int) -> int:
        """Project the monomial out of everything, and return the best candidate to follow it, or −1."""
        directions[count] = evaluate([monomial], inputs)
        explained = _orthogonalise(directions, count, residual)
        products[0] = directions[count]
        _dot_all(inputs, prefixes, products, along)
        return _downdate(length, overlap, floor, along, explained)

    *_, best = (take(monomial, count) for count, monomial in enumerate([(), *known]))
    found, before, exact = list[Monomial](), residual @ residual, 1e-22 * (target @ target)
    while len(found) < more and best >= 0 and residual @ residual > exact:
        at = int(starts.searchsorted(best, "right")) - 1
        prefix = tuple(factor for factor in prefixes[at].tolist() if factor >= 0)
        found.append((*prefix, max(prefix, default=0) + best - int(starts[at])))
        length[best] = 0
        best = take(found[-1], len(known) + len(found))
    return found, math.sqrt(residual @ residual / before) if before else 1.0


@lru_cache(maxsize=16)
def _prefixes(inputs: int, degree: int) -> tuple[NDArray[np.int16], NDArray[np.int64]]:
    """Every monomial below the degree, depth first and padded with −1, and where each one's candidates start.

    A prefix's candidates are itself times each input from its last factor on.
    """
    lower = (itertools.combinations_with_replacement(range(inputs), size) for size in range(degree))
    prefixes = np.array([(*p, *[-1] * (degree - len(p))) for p in sorted(itertools.chain(*lower))], np.int16)
    return prefixes, np.concatenate([[0], np.cumsum(inputs - prefixes.max(axis=1).clip(0), dtype=np.int64)])


# result[c] = Σ vector·c. products[k] holds the vector times the first k factors of the current prefix.
@vector_kernel
def _dot_all(inputs: Floats, prefixes: NDArray[np.int16], products: Floats, result: Floats) -> None:
    rows, at = inputs.shape[1], 0
    for prefix in range(len(prefixes)):
        size = last = 0
        while prefixes[prefix, size] >= 0:
            last = prefixes[prefix, size]
            size += 1
        if size:
            for row in range(rows):
                products[size, row] = products[size - 1, row] * inputs[last, row]
        for factor in range(last, len(inputs)):
            total = 0.0
            for row in range(rows):
                total += products[size, row] * inputs[factor, row]
            result[at] = total
            at += 1


# q ← the unit part of directions[count] that is orthogonal to those before it;  r ← r − ⟨q, r⟩·q
@vector_kernel
def _orthogonalise(directions: Floats, count: int, residual: Floats) -> float:
    new, rows = directions[count], len(residual)
    for earlier in range(2 * count):  # Twice is enough to keep Gram-Schmidt orthogonal.
        old, shared = directions[earlier % count], 0.0
        for row in range(rows):
            shared += old[row] * new[row]
        for row in range(rows):
            new[row] -= shared * old[row]
    squared = explained = 0.0
    for row in range(rows):
        squared += new[row] ** 2
        explained += new[row] * residual[row]
    scale = 1 / math.sqrt(squared) if squared else 0.0
    for row in range(rows):
        new[row] *= scale
        residual[row] -= explained * scale * new[row]
    return explained * scale


# ‖c⊥‖² ← ‖c⊥‖² − ⟨c, q⟩²;  ⟨c, r⟩ ← ⟨c, r⟩ − ⟨c, q⟩·⟨q, r⟩
@vector_kernel
def _downdate(length: Floats, overlap: Floats, floor: Floats, along: Floats, explained: float) -> int:
    best, best_gain = -1, 0.0
    for at in range(len(length)):
        length[at] -= along[at] ** 2
        overlap[at] -= along[at] * explained
        if length[at] > floor[at] and overlap[at] ** 2 > best_gain * length[at]:
            best, best_gain = at, overlap[at] ** 2 / length[at]
    return best
