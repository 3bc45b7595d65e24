"""The maximal information coefficient of two arrays."""

from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from interwoven.pipeline.influence.mic import mic_of
from interwoven.schemas.errors import InterwovenError

# The work grows with the cube of a grid's cells. The defaults reach this at 100,000 points, and take about 20 s.
MOST_CELLS = 1000
MOST_CLUMPS = 7500


def mic(
    x: ArrayLike, y: ArrayLike, *, estimator: Literal["mic", "mic_e"] = "mic", alpha: float = 0.6, c: float = 15
) -> float:
    """From 0 for no dependency to 1 for any noiseless function. Pairs with a NaN are left out.

    A grid has at most n^alpha cells, and its columns are chosen among c times as many clumps.
    """
    try:
        first, second = (np.asarray(values, np.float64) for values in (x, y))
        alpha, c = float(alpha), float(c)
    except (TypeError, ValueError) as error:
        raise InterwovenError(f"x, y, alpha and c must be numbers: {error}") from None
    if first.ndim != 1 or first.shape != second.shape:
        raise InterwovenError(
            f"x and y must be two series of one length, not of shapes {first.shape} and {second.shape}"
        )
    if estimator not in ("mic", "mic_e") or not 0 < alpha <= 1 or not c > 0:
        raise InterwovenError('estimator is "mic" or "mic_e", alpha is above 0 and at most 1, and c is above 0')
    size = int(np.count_nonzero(given := (first == first) & (second == second)))
    if size < 2:
        raise InterwovenError(f"it needs two pairs of numbers at least, and has {size}")
    if (cells := max(size**alpha, 4)) > MOST_CELLS or min(c * cells / 2, size) > MOST_CLUMPS:
        raise InterwovenError(f"{size:,} points would take too long: take a sample, or a lower alpha or c")
    return mic_of(first[given], second[given], alpha, c, estimator == "mic_e")
