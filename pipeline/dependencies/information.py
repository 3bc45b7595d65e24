"""The binned mutual information between an asset's sensors, from its glimpses."""

import math
from collections.abc import Iterator, Mapping
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from interwoven.pipeline.compiled import Floats, Ints, kernel
from interwoven.pipeline.dependencies.glimpses import BINS
from interwoven.pipeline.state import GLIMPSES, LAGS, Arrays

# With fewer glimpses of a pair, chance alone fills its table.
FEWEST_GLIMPSES = 96

# A sensor is offered to the search for another's relation if it explains this much more of it than a line could.
BEYOND_CORRELATION = 0.25
MOST_HINTS = 2

# An edge takes a later lag only if that leaves at most this share of what an earlier one leaves.
CLEARLY_BETTER = 0.8

_X_LOG_X = np.arange(GLIMPSES + 1.0) * np.log(np.arange(GLIMPSES + 1).clip(1))


class Ties(NamedTuple):
    """Of one sensor to each of them, as [source, lag]."""

    target: str
    strength: Floats  # √(1 − e^(−2·information)), which for a straight line is its correlation.
    correlation: Floats  # Of the same bins.


class Edge(NamedTuple):
    source: str
    target: str
    strength: float
    lag: int  # Frames.


def ties_of(arrays: Arrays, columns: Mapping[str, int]) -> Iterator[Ties]:
    codes = arrays.glimpses[:, list(columns.values())].T.reshape(len(columns), len(LAGS), GLIMPSES).copy()
    for at, name in enumerate(columns):
        found = np.zeros((2, len(columns), len(LAGS)))
        _measure(codes[at, 0], codes, _X_LOG_X, np.zeros((BINS + 1, BINS + 1), np.int64), found)
        found[:, at] = 0
        yield Ties(name, *found)


def strongest_edges(arrays: Arrays, columns: Mapping[str, int]) -> Iterator[Edge]:
    """For each sensor, the one that says most about it."""
    names = list(columns)
    for target, strength, _ in ties_of(arrays, columns):
        left = 1 - strength[source := int(strength.max(axis=1).argmax())] ** 2
        at = int((CLEARLY_BETTER * left <= left.min()).argmax())
        yield Edge(names[source], target, float(strength[source, at]), LAGS[at])


def hints_of(arrays: Arrays, columns: Mapping[str, int]) -> dict[str, list[str]]:
    """For each sensor, those that it depends on in a way that correlation misses."""
    names, hints = sorted(columns), {}
    for target, strength, correlation in ties_of(arrays, {name: columns[name] for name in names}):
        beyond = np.square(strength).max(axis=1) - np.square(correlation).max(axis=1)
        best = np.argsort(-beyond, kind="stable")[:MOST_HINTS]
        hints[target] = [names[at] for at in best if beyond[at] >= BEYOND_CORRELATION]
    return hints


# n·I = Σ nᵢⱼ·ln nᵢⱼ − Σ nᵢ·ln nᵢ − Σ nⱼ·ln nⱼ + n·ln n, less (rows − 1)·(columns − 1)/2 for what chance gives.
@kernel
def _measure(target: NDArray[np.uint8], codes: NDArray[np.uint8], x_log_x: Floats, counts: Ints, found: Floats) -> None:
    for source in range(len(codes)):
        for lag in range(codes.shape[1]):
            for row in range(BINS + 1):
                for column in range(BINS + 1):
                    counts[row, column] = 0
            own = codes[source, lag]
            for at in range(len(target)):
                counts[target[at], own[at]] += 1
            size = rows = columns = x = y = xx = yy = xy = 0
            nats = 0.0
            for one in range(1, BINS + 1):
                across = down = 0
                for other in range(1, BINS + 1):
                    across, down = across + counts[one, other], down + counts[other, one]
                    nats, xy = nats + x_log_x[counts[one, other]], xy + one * other * counts[one, other]
                nats -= x_log_x[across] + x_log_x[down]
                size, rows, columns = size + across, rows + (across > 0), columns + (down > 0)
                x, xx, y, yy = x + one * across, xx + one * one * across, y + one * down, yy + one * one * down
            if size >= FEWEST_GLIMPSES and min(rows, columns) > 1:
                nats = (nats + x_log_x[size] - (rows - 1) * (columns - 1) / 2) / size
                found[0, source, lag] = math.sqrt(1 - math.exp(-2 * max(nats, 0)))
                found[1, source, lag] = (size * xy - x * y) / math.sqrt((size * xx - x * x) * (size * yy - y * y))
