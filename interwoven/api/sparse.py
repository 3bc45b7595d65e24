"""Sparse polynomial regression on arrays."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from interwoven.pipeline.compiled import Floats, one_thread
from interwoven.pipeline.relations.model import format_polynomial
from interwoven.pipeline.relations.monomials import count_monomials
from interwoven.pipeline.relations.sparse import THOROUGH, choose_monomials, solve
from interwoven.schemas.errors import InterwovenError

# Screening holds about 50 bytes for each candidate, and a pass over this many takes a quarter of a second.
MAX_CANDIDATES = 5_000_000


@dataclass(frozen=True)
class SparseFit:
    terms: dict[tuple[int, ...], float]  # The exponent of each input → the coefficient. All zeros is the constant.
    names: tuple[str, ...]

    def predict(self, x: ArrayLike) -> Floats:
        inputs = np.asarray(x, float)
        inputs = inputs.reshape(-1, 1) if len(self.names) == 1 and inputs.ndim < 2 else np.atleast_2d(inputs)
        if inputs.shape[1:] != (len(self.names),):
            raise InterwovenError(f"x must have the {len(self.names)} columns that were fitted; it is {inputs.shape}")
        values = np.zeros(len(inputs))
        for exponents, coefficient in self.terms.items():
            values += coefficient * np.prod([inputs[:, at] ** power for at, power in enumerate(exponents) if power], 0)
        return values

    def __str__(self) -> str:
        factors = (np.repeat(self.names, exponents).tolist() for exponents in self.terms)
        return format_polynomial(list(zip(self.terms.values(), factors, strict=True)))


def fit_sparse(x: ArrayLike, y: ArrayLike, degree: int = 3, max_terms: int = 24) -> SparseFit:
    """The polynomial of few terms in x's columns that explains y. Rows with a NaN are left out.

    >>> x = np.random.default_rng(0).uniform(-1, 1, (500, 6))
    >>> print(fit_sparse(x, x[:, 0] ** 2 - 30 * x[:, 1] * x[:, 3] ** 3 - 1, degree=5))
    x0^2 - 30*x1*x3^3 - 1
    """
    inputs, target = _checked(x, y, degree, max_terms)
    names = tuple(map(str, getattr(x, "columns", [f"x{at}" for at in range(len(inputs))])))
    with one_thread():
        polynomial = solve(choose_monomials(inputs, target, degree, max_terms, THOROUGH), inputs, target)
    terms = dict(zip(polynomial.monomials, polynomial.coefficients.tolist(), strict=True))
    if abs(polynomial.constant) > 1e-9 * target.std():
        terms[()] = polynomial.constant
    return SparseFit(
        {tuple(map(monomial.count, range(len(inputs)))): value for monomial, value in terms.items()}, names
    )


def _checked(x: ArrayLike, y: ArrayLike, degree: int, max_terms: int) -> tuple[Floats, Floats]:
    """[input, row] and the target."""
    try:
        inputs, target = np.asarray(x, float), np.asarray(y, float).squeeze()
    except (TypeError, ValueError) as error:
        raise InterwovenError(f"x and y must hold numbers: {error}") from None
    labels = [index for one in (x, y) if hasattr(index := getattr(one, "index", None), "equals")]
    if len(labels) == 2 and not labels[0].equals(labels[1]):  # type: ignore[union-attr]
        raise InterwovenError("x and y have different indexes: align them, or pass arrays to pair rows by position")
    inputs = inputs[:, None] if inputs.ndim == 1 else inputs
    if inputs.ndim != 2 or target.shape != inputs.shape[:1] or not inputs.shape[1]:
        raise InterwovenError(
            f"x must be rows × inputs and y one value a row; they are {inputs.shape} and {target.shape}"
        )
    if not all(isinstance(number, int | np.integer) and number >= 1 for number in (degree, max_terms)):
        raise InterwovenError(f"degree and max_terms must be whole and at least 1; they are {degree} and {max_terms}")
    if (candidates := count_monomials(inputs.shape[1], degree)) > MAX_CANDIDATES:
        advice = f"the limit is {MAX_CANDIDATES:,}, so lower the degree or leave inputs out"
        raise InterwovenError(f"{inputs.shape[1]} inputs at degree {degree} give {candidates:,} monomials: {advice}")
    usable = np.isfinite(target) & np.isfinite(inputs).all(axis=1)
    if not usable.all():
        if np.isinf(target).any() or np.isinf(inputs).any():
            raise InterwovenError("x or y holds an infinity: replace it with NaN to leave its row out")
        inputs, target = inputs[usable], target[usable]
    if len(target) < 10:
        raise InterwovenError(f"only {len(target)} rows have no NaN: at least 10 are needed")
    return inputs.T, target
