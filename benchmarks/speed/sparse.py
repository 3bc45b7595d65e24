"""`fit_sparse` among the 10,626 monomials of 20 inputs up to degree 4, beside scikit-learn's LassoLarsCV."""

import warnings
from collections.abc import Iterator
from functools import partial

import numpy as np
from sklearn.linear_model import LassoLarsCV
from sklearn.preprocessing import PolynomialFeatures

from benchmarks.speed.timing import Bench, Result, compared, in_turns, timed
from interwoven import fit_sparse
from interwoven.pipeline.compiled import Floats

INPUTS, DEGREE, TRIALS = 20, 4, 100
ROWS = 100_000

# These take it over a minute. On all the rows, its table alone would be 8.5 GB.
LASSO_ROWS = 2000

Terms = dict[tuple[int, ...], float]


def problem(seed: int, rows: int) -> tuple[Floats, Floats, Terms]:
    """Two to eight terms, with coefficients from 0.1 to 10. In every other trial the inputs are not centred."""
    rng = np.random.default_rng(seed)
    x, terms = rng.uniform(-1, 1, (rows, INPUTS)) + seed % 2, {}
    for _ in range(rng.integers(2, 9)):
        exponents = np.bincount(rng.integers(INPUTS, size=rng.integers(DEGREE) + 1), minlength=INPUTS)
        terms[tuple(exponents.tolist())] = float(rng.choice([-1, 1]) * 10 ** rng.uniform(-1, 1))
    columns = (np.prod([x[:, at] ** power for at, power in enumerate(term) if power], axis=0) for term in terms)
    return x, np.column_stack(list(columns)) @ list(terms.values()), terms


def results(bench: Bench) -> Iterator[Result]:
    x, y, _ = problem(TRIALS * bench.seed, 10 * ROWS)
    y += np.random.default_rng(bench.seed).normal(0, 0.01 * y.std(), len(y))
    own = (timed(partial(fit_sparse, x[:rows], y[:rows], DEGREE)) for rows in (ROWS, 10 * ROWS))
    (usual, large), peer = in_turns(bench.laps, *own), [timed(partial(_lasso, x[:LASSO_ROWS], y[:LASSO_ROWS]))()]
    yield compared(f"`fit_sparse`, {ROWS:,} rows / LassoLarsCV on {LASSO_ROWS:,}", usual, peer, 50)
    yield compared(f"`fit_sparse`, {10 * ROWS:,} rows / the same", large, peer)
    exact = sum(_is_exact(*problem(TRIALS * bench.seed + trial, ROWS)) for trial in range(TRIALS))
    yield Result("`fit_sparse`, exact terms / noise-free trials", exact / TRIALS, 0.95, str(exact), str(TRIALS))


def _is_exact(x: Floats, y: Floats, terms: Terms) -> bool:
    found = fit_sparse(x, y, DEGREE).terms
    return found.keys() == terms.keys() and np.allclose([found[term] for term in terms], list(terms.values()))


def _lasso(x: Floats, y: Floats) -> None:
    with warnings.catch_warnings(action="ignore"):
        LassoLarsCV().fit(PolynomialFeatures(DEGREE, include_bias=False).fit_transform(x), y)
