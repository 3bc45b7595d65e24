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


def screen(inputs: Floats, target: Floats, degree: int, known: list[Monomial], more: int) -> list[Monomial]:
    """Up to `more` monomials, each the one that explains most of what `known` and those before it leave.

    This is forward selection with orthogonalised gains ⟨c, r⟩² / ‖c⊥‖². With each new direction q, one pass gives every
    ⟨c, q⟩, from which both the numerators and the denominators are downdated.
    """
    inputs = np.ascontiguousarray(inputs)
    prefixes, starts = _prefixes(len(inputs), degree)
    products = np.ones((degree, len(target)))

    def dots(factors: Floats, vector: Floats) -> Floats:
        products[0], result = vector, np.empty(starts[-1])
        _dot_all(factors, prefixes, products, result)
        return result

    length = dots(inputs**2, np.ones(len(target)))
    floor = LOST_IN_ROUNDING * length
    residual, overlap = target.astype(float), dots(inputs, target)
    directions, found = np.empty((0, len(target))), list[Monomial]()
    waiting, exact = [(), *known], 1e-22 * (target @ target)
    while len(found) < more:
        if waiting:
            monomial = waiting.pop(0)
        else:
            gains = overlap**2 / np.where(length > floor, length, np.inf)
            best = int(gains.argmax())
            if not gains[best] > 0 or residual @ residual <= exact:
                break
            at = int(np.searchsorted(starts, best, "right")) - 1
            prefix = tuple(factor for factor in prefixes[at].tolist() if factor >= 0)
            monomial = (*prefix, max(prefix, default=0) + best - int(starts[at]))
            found.append(monomial)
            length[best] = 0
        direction = evaluate([monomial], inputs)[0]
        for _ in range(2):  # Twice is enough to keep Gram-Schmidt orthogonal.
            direction -= (directions @ direction) @ directions
        if direction.any():
            direction /= np.linalg.norm(direction)
            along, explained = dots(inputs, direction), direction @ residual
            length -= along**2
            overlap -= along * explained
            residual -= direction * explained
            directions = np.vstack([directions, direction])
    return found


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
