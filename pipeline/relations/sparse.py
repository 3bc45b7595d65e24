"""Fits a polynomial with few terms: screen all monomials on some rows, then choose among the survivors on many."""

import math
from typing import NamedTuple

import numpy as np

from interwoven.pipeline.compiled import Floats
from interwoven.pipeline.relations.monomials import Monomial, count_monomials, evaluate, screen
from interwoven.pipeline.relations.subset import EXACT, best_subset, correlations

# Rows × candidates in one pass, about a tenth of a second.
SCREENING_BUDGET = 400_000_000

# Rows at a time in the final least squares.
SOLVING_ROWS = 65_536


class Effort(NamedTuple):
    screening_rows: tuple[int, ...]  # In each round. Clean data needs one; later ones find terms hidden by noise.
    choosing_rows: int  # On which terms are chosen. Coefficients come from every row.


THOROUGH = Effort((512, 2048, 8192, 8192), 16_384)

# For a search that is one of a hundred on an asset, where a term too small to show in these rows does not matter.
QUICK = Effort((512, 512), 2048)


class Polynomial(NamedTuple):
    constant: float
    monomials: list[Monomial]
    coefficients: Floats


def price_of_term(samples: float, candidates: int) -> float:
    """The extended BIC: by how much a term must lower the log of the unexplained variance."""
    return (math.log(max(samples, 2)) + 2 * math.log(max(candidates, 1))) / max(samples, 2)


def choose_monomials(inputs: Floats, target: Floats, degree: int, most: int, effort: Effort) -> list[Monomial]:
    """`inputs` is [input, row]."""
    rng = np.random.default_rng(0)
    rows = rng.permutation(len(target))[: effort.choosing_rows]
    inputs, target = _scaled(inputs[:, rows]), _scaled(target[rows])
    candidates = count_monomials(len(inputs), degree)
    price = price_of_term(len(target), candidates)
    chosen: list[Monomial] = []
    for wanted in effort.screening_rows:
        some = rng.permutation(len(target))[: min(wanted, max(SCREENING_BUDGET // candidates, 256))]
        more = min(most + 8, len(some) // 2)
        screened, _ = screen(inputs[:, some], target[some], degree, chosen, more)
        # Simplest first, so that the simplest wins among columns that are equal, as x and x² are for an on/off signal.
        pool = sorted({*chosen, *screened, *_neighbours(chosen or screened[:4], degree)}, key=lambda m: (len(m), m))
        if not pool:
            break
        problem = correlations(evaluate(pool, inputs), target)
        twin = np.count_nonzero(np.triu(np.abs(problem.among) > 1 - EXACT, 1), axis=0)
        best = np.sort(best_subset(problem, most, price, twin == 0))
        before, chosen = chosen, [pool[at] for at in best]
        explained = problem.target[best] @ np.linalg.solve(problem.among[np.ix_(best, best)], problem.target[best])
        if chosen == before or explained > 1 - 10 * EXACT:
            break
    return chosen


def solve(monomials: list[Monomial], inputs: Floats, target: Floats) -> Polynomial:
    """Least squares by QR, a block of rows at a time."""
    size = len(monomials) + 1
    triangle = np.empty((0, size + 1))
    for start in range(0, len(target), SOLVING_ROWS):
        rows = slice(start, start + SOLVING_ROWS)
        block = np.vstack([evaluate([(), *monomials], inputs[:, rows]), target[rows]])
        triangle = np.asarray(np.linalg.qr(np.hstack([triangle.T, block]).T, mode="r"))
    length = np.linalg.norm(triangle[:, :size], axis=0)
    length[length == 0] = 1
    solution = np.linalg.lstsq(triangle[:, :size] / length, triangle[:, size], rcond=1e-13)[0] / length
    return Polynomial(float(solution[0]), monomials, solution[1:])


def _scaled(columns: Floats) -> Floats:
    """Scaled but not centred, since centring would turn one term into many."""
    size = np.abs(columns).max(axis=-1, keepdims=True)
    return np.asarray(columns / np.where(size > 0, size, 1))


def _neighbours(monomials: list[Monomial], degree: int) -> set[Monomial]:
    """Each monomial with a factor removed, repeated or swapped for another of its own: what noise mistakes it for."""
    near = set()
    for monomial in monomials:
        shorter = {monomial[:at] + monomial[at + 1 :] for at in range(len(monomial))}
        near |= shorter | {tuple(sorted((*base, factor))) for base in (monomial, *shorter) for factor in monomial}
    return {monomial for monomial in near if 0 < len(monomial) <= degree}
