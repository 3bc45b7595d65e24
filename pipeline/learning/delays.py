"""Finds transport delays: pairs of sensors that agree clearly better some frames apart."""

import numpy as np

from interwoven.pipeline.compiled import Floats
from interwoven.pipeline.relations.subset import standardised

# A quarter of a sample segment. Longer delays need d and nd, or a longer step.
LONGEST_DELAY = 32

# A delay is offered to the search if it leaves at most this share of what the same sensor leaves without delay.
CLEARLY_BETTER = 0.85

# Delayed sensors offered for each target.
MOST_DELAYS = 2

# Frames looked at, enough to place a correlation to ±0.02.
MOST_FRAMES = 4096


def find_delays(values: Floats) -> list[set[tuple[int, int]]]:
    """For each sensor of [sensor, frame], pairs of another sensor and its lag."""
    values = values[:, -MOST_FRAMES:]
    found: list[set[tuple[int, int]]] = [set() for _ in values]
    longest = min(LONGEST_DELAY, values.shape[1] // 8)
    # Levels show the delay of a smooth, noisy input; changes show that of one input among several.
    for series in (values, np.diff(values)):
        unit = standardised(series).astype(np.float32)
        left = 1 - (unit @ unit.T) ** 2
        best, best_lag = left.copy(), np.zeros(left.shape, int)
        for lag in range(1, longest + 2):
            later, earlier = unit[:, lag:], unit[:, :-lag]
            lengths = np.outer(np.einsum("ij,ij->i", later, later), np.einsum("ij,ij->i", earlier, earlier))
            left_here = 1 - (later @ earlier.T) ** 2 / np.maximum(lengths, 1e-12)
            best_lag[left_here < best] = lag
            best = np.minimum(best, left_here)
        # Agreement that is still rising past the longest delay comes from a slow lag, which no one delay describes.
        is_delay = (best < CLEARLY_BETTER * left - 1e-6) & (best_lag <= longest)
        for target, others in enumerate(np.where(is_delay, best, np.inf)):
            others[target] = np.inf
            nearest = np.argsort(others, kind="stable")[:MOST_DELAYS].tolist()
            found[target] |= {(other, int(best_lag[target, other])) for other in nearest if others[other] < np.inf}
    return found
