"""Checks what a user gives the Influence Model, and puts it in the form that the model works with."""

from collections.abc import Mapping
from numbers import Integral
from typing import Any

import numpy as np
from scipy import sparse

from interwoven.pipeline.compiled import Floats
from interwoven.schemas.errors import InterwovenError

# Rows of a matrix that is held, or decomposed, whole.
MOST_DENSE = 4096


def link_matrices(transitions: Any, links: list[tuple[int, int]]) -> dict[tuple[int, int], Floats]:
    is_mapping, checked = isinstance(transitions, Mapping), dict[int, tuple[Any, Floats]]()
    try:
        if not is_mapping and all(np.ndim(cell) == 0 and cell is not None for cell in transitions[0]):
            return dict.fromkeys(links, stochastic(transitions, "transitions").toarray())
        found = {}
        for source, site in links:
            given = transitions[source, site] if is_mapping else transitions[source][site]
            if id(given) not in checked:
                checked[id(given)] = given, stochastic(given, f"transitions[{source}, {site}]").toarray()
            found[source, site] = checked[id(given)][1]
    except LookupError, TypeError, ValueError:
        raise InterwovenError(
            "transitions must be one matrix, or have one at [j, i] wherever network[i, j] > 0"
        ) from None
    return found


def stochastic(given: Any, name: str) -> Any:
    try:
        numbers: Any = given if sparse.issparse(given) else np.asarray(given, float)
        matrix: Any = sparse.csr_array(numbers, dtype=float, copy=True)
    except TypeError, ValueError:
        raise InterwovenError(f"{name} must be a matrix of numbers") from None
    if (
        matrix.ndim != 2
        or not matrix.nnz
        or not matrix.data.min() >= 0
        or not np.allclose(sums := matrix.sum(axis=1), 1)
    ):
        raise InterwovenError(f"{name} must be a matrix of probabilities, each row of which sums to 1")
    matrix.eliminate_zeros()
    matrix.data /= np.repeat(sums, np.diff(matrix.indptr))
    return matrix


def whole_number(number: Any, name: str) -> int:
    if not isinstance(number, Integral) or int(number) < 0:
        raise InterwovenError(f"{name} must be a whole number from 0, not {number!r}")
    return int(number)


def check_dense(size: float, what: str) -> None:
    if size > MOST_DENSE:
        raise InterwovenError(f"this is for up to {MOST_DENSE:,} {what}, and the model has more")
