import tracemalloc

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from interwoven import InterwovenError, fit_sparse


def exponents(width, **powers):
    return tuple(powers.get(f"x{at}", 0) for at in range(width))


def published(x):
    width = x.shape[1]
    terms = {exponents(width, x0=2): 1, exponents(width, x1=1, x3=3): -30, exponents(width, x5=5): 4, (0,) * width: -1}
    return x[:, 0] ** 2 - 30 * x[:, 1] * x[:, 3] ** 3 + 4 * x[:, 5] ** 5 - 1, terms


@pytest.mark.parametrize(("low", "high"), [(-1, 1), (0, 1)])
def test_the_published_example_gives_exactly_its_four_terms(low, high):
    x = np.random.default_rng(0).uniform(low, high, (100_000, 7))
    y, terms = published(x)
    fit = fit_sparse(x, y, degree=9)
    assert fit.terms == pytest.approx(terms)
    np.testing.assert_allclose(fit.predict(x[:100]), y[:100], atol=1e-9)


def test_noise_adds_no_terms():
    rng = np.random.default_rng(0)
    x = rng.uniform(-1, 1, (20_000, 10))
    y, terms = published(x)
    assert fit_sparse(x, y + rng.normal(0, 0.3, len(y)), degree=5).terms == pytest.approx(terms, abs=0.05)


@settings(max_examples=40)
@given(st.integers(0, 2**32))
def test_random_sparse_polynomials_are_recovered_exactly(seed):
    rng = np.random.default_rng(seed)
    x = rng.uniform(-1, 1, (2000, 12))
    monomials = {tuple(np.bincount(rng.integers(12, size=rng.integers(1, 5)), minlength=12).tolist()) for _ in range(6)}
    terms = {monomial: rng.choice([-1, 1]) * rng.uniform(0.2, 20) for monomial in sorted(monomials)}
    y = sum(coefficient * (x**monomial).prod(axis=1) for monomial, coefficient in terms.items())
    assert fit_sparse(x, y, degree=4).terms == pytest.approx(terms)


def test_three_hundred_thousand_candidates_take_little_memory():
    x = np.random.default_rng(0).uniform(-1, 1, (20_000, 50))
    y = 2 * x[:, 3] * x[:, 17] ** 2 * x[:, 49] - x[:, 20] ** 4 + 0.5 * x[:, 8]
    fit_sparse(x[:50, :2], y[:50])  # Compiles.
    tracemalloc.start()
    fit = fit_sparse(x, y, degree=4)  # 316,251 candidates: 51 GB as columns.
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert fit.terms == pytest.approx(
        {exponents(50, x3=1, x17=2, x49=1): 2, exponents(50, x20=4): -1, exponents(50, x8=1): 0.5}
    )
    assert peak < 100e6


def test_scales_offsets_duplicates_and_constants_do_not_lose_the_terms():
    rng = np.random.default_rng(0)
    x = pd.DataFrame(
        {"rpm": rng.uniform(1300, 1500, 3000), "gap": rng.uniform(1e-6, 2e-6, 3000), "one": 1.0, "zero": 0.0}
    )
    x["on"], x["copy"] = rng.integers(2, size=3000), x["rpm"]
    x.loc[5, "gap"] = np.nan
    y = 2e-6 * x["rpm"] ** 2 + 3e6 * x["gap"] * x["on"] + 7
    assert str(fit_sparse(x, y, degree=3)) == "2e-06*rpm^2 + 3e+06*gap*on + 7"


def test_a_target_that_nothing_explains_gets_only_its_mean():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(3000, 8))
    assert fit_sparse(x, rng.normal(5, 1, 3000)).terms == pytest.approx({(0,) * 8: 5}, abs=0.1)
    assert fit_sparse(x, np.full(3000, 2.5)).terms == pytest.approx({(0,) * 8: 2.5})


@pytest.mark.parametrize(
    ("x", "y", "degree", "message"),
    [
        (np.ones((20, 2)), np.ones(19), 2, r"\(20, 2\) and \(19,\)"),
        (np.ones((20, 2)), np.ones(20), 0, "at least 1"),
        (np.ones((20, 200)), np.ones(20), 6, "lower the degree"),
        (np.full((20, 2), np.inf), np.ones(20), 2, "infinity"),
        (np.full((20, 2), np.nan), np.ones(20), 2, "only 0 rows"),
        (np.ones((20, 2)), np.ones(20), 2.5, "must be whole"),
        (pd.DataFrame(np.ones((20, 2))), pd.Series(np.ones(20))[::-1], 2, "different indexes"),
        ([["a"]], [1], 2, "must hold numbers"),
    ],
)
def test_bad_arguments_are_named(x, y, degree, message):
    with pytest.raises(InterwovenError, match=message):
        fit_sparse(x, y, degree=degree)
