"""Checks a hint of the running mutual information against the sample, and finds its exact delay."""

import numpy as np

from interwoven.pipeline.compiled import Flags, Floats
from interwoven.pipeline.learning.delays import MOST_FRAMES
from interwoven.pipeline.learning.table import Table

# Enough for a cubic.
BINS = 12

# The share of the residual that some function of the sensor must explain, to be worth a search.
LEAST_EXPLAINED = 0.3


def best_lag(table: Table, source: int, lags: range, rows: Flags, residual: Floats) -> int | None:
    """`residual` has a value for each of the frames in `rows`."""
    frames, residual = np.flatnonzero(rows)[-MOST_FRAMES:], residual[-MOST_FRAMES:] - residual[-MOST_FRAMES:].mean()
    values = table.bridged[source]
    bins = np.searchsorted(np.quantile(values, np.arange(1, BINS) / BINS), values)
    explained = []
    for lag in lags:
        own = bins[np.maximum(frames - lag, 0)]
        explained.append((np.bincount(own, residual) ** 2 / np.bincount(own).clip(1)).sum())
    return lags[int(np.argmax(explained))] if max(explained) > LEAST_EXPLAINED * (residual @ residual) else None
