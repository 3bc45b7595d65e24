"""Plays recorded rows back in time order: as fast as they are taken, or paced by the clock."""

import time
from collections.abc import Iterator

import numpy as np

from interwoven.schemas.block import Block
from interwoven.schemas.times import SECOND

# Values in one unpaced slice: large enough to amortise a call, small enough to move a progress bar.
SLICE_VALUES = 1_000_000

# Paced rows go out at most this often, in seconds.
TICK = 0.05


def slices(block: Block) -> Iterator[Block]:
    rows = SLICE_VALUES // max(len(block.header.sensors), 1)
    return (block.rows(slice(start, start + rows)) for start in range(0, len(block.times), rows))


def play(blocks: list[Block], speed: float | None) -> Iterator[Block]:
    """`speed` is recorded seconds for each real one. None is no waiting."""
    if speed is None:
        yield from (part for block in blocks for part in slices(block))
        return
    left = [block for block in blocks if len(block.times)]
    origin, began = min((int(block.times[0]) for block in left), default=0), time.monotonic()
    while left:
        due_in = (min(int(block.times[0]) for block in left) - origin) / SECOND / speed - (time.monotonic() - began)
        time.sleep(max(due_in, TICK))
        now = origin + (time.monotonic() - began) * speed * SECOND
        cuts = [(block, int(np.searchsorted(block.times, now, "right"))) for block in left]
        yield from (block.rows(slice(cut)) for block, cut in cuts if cut)
        left = [block.rows(slice(cut, None)) for block, cut in cuts if cut < len(block.times)]
