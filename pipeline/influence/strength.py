"""How strongly an outcome depends on a setting, within each part of the asset's own configuration."""

import numpy as np

from interwoven.pipeline.compiled import Floats, Ints
from interwoven.pipeline.influence.mic import mic_of
from interwoven.pipeline.influence.series import BINS, Series

# Points of each part that MIC looks at.
MOST_POINTS = 2000
FEWEST_POINTS = 16


def information(counts: Floats) -> Floats:
    """The mutual information, in nats, of tables of counts on the last two axes."""
    shares = counts / np.maximum(counts.sum(axis=(-2, -1), keepdims=True), 1e-300)
    apart = shares.sum(axis=-1, keepdims=True) * shares.sum(axis=-2, keepdims=True)
    return np.asarray((shares * np.log(np.maximum(shares, 1e-300) / np.maximum(apart, 1e-300))).sum(axis=(-2, -1)))


def strength(outcome: Series, setting: Series, lag: int, parts: Ints | None) -> float:
    """From 0 to 1: each part's measure, weighted by its rows. A nominal setting has no order for MIC to use."""
    earlier = np.concatenate([np.full(lag, np.nan), setting.values[: len(setting.values) - lag]])
    parts = np.where(np.isnan(earlier + outcome.values), -1, 0 if parts is None else parts)
    scores, weights = [0.0], [1e-9]
    for part in np.flatnonzero(np.bincount(parts[parts >= 0]) >= FEWEST_POINTS):
        rows = np.flatnonzero(parts == part)
        weights.append(len(rows))
        rows = rows[np.linspace(0, len(rows) - 1, min(len(rows), MOST_POINTS), dtype=int)]
        scores.append((_nominal if setting.is_nominal else mic_of)(earlier[rows], outcome.values[rows]))
    return float(np.average(scores, weights=weights))


def _nominal(states: Floats, outcome: Floats) -> float:
    rows, columns = np.unique(states, return_inverse=True)[1], Series("", "", outcome).bins(BINS)
    np.add.at(counts := np.zeros((rows.max() + 1, columns.max() + 1)), (rows, columns), 1)
    most = np.log(min(np.count_nonzero(counts.sum(axis=axis)) for axis in (0, 1)))
    return float(information(counts) / most) if most else 0.0
