"""Reads an asset's last frames."""

import numpy as np

from interwoven.pipeline.compiled import Floats, Ints
from interwoven.pipeline.state import FRESH, Arrays


def recent_rows(arrays: Arrays) -> Ints:
    """The rows of the history that hold frames, oldest first."""
    count, depth = int(arrays.head[0]["count"]), len(arrays.history)
    return np.arange(max(count - depth, 0), count) % depth


def fresh_readings(arrays: Arrays, column: int) -> Floats:
    rows = recent_rows(arrays)
    values = arrays.history[rows, column]
    return np.asarray(values[(arrays.marks[rows, column] == FRESH) & ~np.isnan(values)])
