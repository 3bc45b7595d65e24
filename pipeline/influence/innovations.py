"""What is new in an outcome: the part that neither its own past nor what is already known to move it explains.

Two series that wander look related for long stretches. Their innovations do not.
"""

from collections.abc import Sequence
from itertools import combinations

import numpy as np
from scipy.special import ndtri
from scipy.stats import rankdata

from interwoven.pipeline.compiled import Floats
from interwoven.pipeline.influence.series import Series

# Earlier values of the outcome that are used. Noise on top of a slow wander needs several.
MEMORY = 6

# Each column of the fit has at least this many rows.
ROWS_PER_COLUMN = 8


def delayed(rows: Floats, lag: int) -> Floats:
    return np.roll(rows, lag, axis=-1)


def products(one: Floats, other: Floats) -> Floats:
    return np.asarray(one[:, None] * other).reshape(-1, one.shape[-1])


def own_effects(settings: Sequence[Series], longest_lag: int) -> list[Floats]:
    """Ways in which an asset's own settings may move its outcome, the likeliest first."""
    lines = [one.features if one.is_nominal else one.standard[None] for one in settings]
    effects = [*(one.shapes for one in settings), *(products(*pair) for pair in combinations(lines, 2))]
    later = (delayed(one, lag) for lag in range(1, longest_lag + 1) for one in lines)
    return [*effects, *(delayed(one, 1) for one in effects), *later]


# y[t] = Σ a[k]·y[t−k] + known effects + e[t]. A further effect w would show in Σ e[t]·(w[t] − Σ a[k]·w[t−k]), which
# is Σ w[t]·v[t] with v[t] = e[t] − Σ a[k]·e[t+k].
def weights_of(values: Floats, effects: Sequence[Floats], skipped: int) -> tuple[Floats, Floats] | None:
    """v, and e as normal scores so that a few large jumps decide nothing. None if too little is left to explain.

    The first `skipped` rows are left out, since delays wrap around there.
    """
    past = np.array([delayed(values, lag) for lag in range(MEMORY + 1)])
    rows = ~np.isnan(past).any(axis=0) & (np.arange(len(values)) > skipped + MEMORY)
    if rows.sum() < ROWS_PER_COLUMN * (MEMORY + 1):
        return None
    columns = np.vstack([past, *effects])[: rows.sum() // ROWS_PER_COLUMN, rows]
    columns -= columns.mean(axis=1, keepdims=True)
    columns /= np.maximum(columns.std(axis=1, keepdims=True), 1e-300)
    gram = columns @ columns.T / rows.sum()
    fitted = np.linalg.solve(gram[1:, 1:] + 1e-9 * np.eye(len(gram) - 1), gram[0, 1:])
    left = columns[0] - fitted @ columns[1:]
    if left.std() < 1e-6:
        return None
    new = np.zeros(len(rows))
    new[rows] = ndtri(rankdata(left) / (len(left) + 1))
    return new - sum(fitted[lag - 1] * delayed(new, -lag) for lag in range(1, MEMORY + 1)), np.where(rows, new, np.nan)
