"""The running state of the nonlinear dependencies: a pool of frames, each binned at a few lags.

A new glimpse takes the place of a random one, so the pool forgets at the same rate as the covariances. It holds the
joint counts of every pair of sensors, in memory that grows with their number and not with its square.
"""

import math

from interwoven.pipeline.compiled import step
from interwoven.pipeline.state import GLIMPSES, LAGS, Arrays

# Bins are this many standard deviations wide, but for the outer two. They are numbered from 1, and 0 is no value.
BINS = 6
BIN_WIDTH = 0.55


@step
def _scrambled(number: int) -> int:
    """Seemingly random, from 0 to 2³¹."""
    for _ in range(2):
        number = ((number ^ (number >> 15)) & 0x7FFFFFFF) * 0x45D9F3B
    return (number >> 16) & 0x7FFFFFFF


@step
def take_glimpse(arrays: Arrays) -> None:
    head = arrays.head[0]
    if head.count < head.glimpse_count or head.run <= LAGS[-1]:
        return
    # A young asset looks often, so that its pool is soon full and then spans all that it has seen.
    stride, chance = min(head.count, 1 / (1 - head.forgetting)) / GLIMPSES, _scrambled(head.glimpses + 1)
    head.glimpse_count = head.count + 1 + int(2 * max(stride - 0.5, 0) * (chance >> 15) / 2**16)
    place = head.glimpses if head.glimpses < GLIMPSES else chance % GLIMPSES
    head.glimpses += 1
    per_bin = arrays.work[0]
    for column in range(len(per_bin)):
        variance = arrays.covariance[column, column]
        per_bin[column] = 1 / (BIN_WIDTH * math.sqrt(variance)) if variance > 0 else 0.0
    for at in range(len(LAGS)):
        frame = arrays.history[(head.count - 1 - LAGS[at]) % len(arrays.history)]
        codes = arrays.glimpses[at * GLIMPSES + place]
        for column in range(len(frame)):
            distance = (frame[column] - arrays.mean[column]) * per_bin[column]
            codes[column] = 1 + int(min(max(distance + BINS / 2, 0), BINS - 1)) if math.isfinite(distance) else 0
