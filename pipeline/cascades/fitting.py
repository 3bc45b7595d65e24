"""The Influence Model's EM: j's responsibility for a step of i is in proportion to network[i, j]·A[j, i][sⱼ, sᵢ′]."""

import numpy as np

from interwoven.pipeline.compiled import Floats, Ints

# Steps that each cell of a matrix is given before any is seen, so that none is impossible.
PRIOR = 1e-3

# EM crawls near its end, so it stops once a round adds less than this share of the log-likelihood.
MOST_ROUNDS = 2000
SETTLED = 1e-7


def fit_site(before: Ints, after: Ints, shape: tuple[int, int], start: Floats) -> tuple[Floats, Floats]:
    """A site's row of the network and its matrices, from its sources' statuses [step, source] and its own next ones."""
    steps = np.column_stack([before, after])
    as_bytes = np.ascontiguousarray(steps, ">u4").view(f"S{4 * steps.shape[1]}")  # Far quicker to sort than rows.
    _, firsts, counts = np.unique(as_bytes.ravel(), return_index=True, return_counts=True)
    steps = steps[firsts]
    cells = (np.arange(len(start)) * shape[0] + steps[:, :-1]) * shape[1] + steps[:, -1:]
    shares, likelihood = start * counts[:, None], -np.inf
    for _ in range(MOST_ROUNDS):
        sums = np.bincount(cells.ravel(), shares.ravel(), len(start) * shape[0] * shape[1]).reshape(-1, *shape) + PRIOR
        row, matrices = sums.sum(axis=(1, 2)) / sums.sum(), sums / sums.sum(axis=2, keepdims=True)
        chances = row * matrices.ravel()[cells]
        whole = chances.sum(axis=1)
        shares = chances * (counts / whole)[:, None]
        earlier, likelihood = likelihood, float(counts @ np.log(whole) / counts.sum())
        if likelihood - earlier < SETTLED * abs(likelihood):
            break
    return row, matrices
