"""Plays recorded rows back in time order: as fast as they are taken, or paced by the clock."""

import time
from collections.abc import Iterator

import numpy as np

from interwoven.producers.tables.history import History
from interwoven.schemas.block import Block
from interwoven.schemas.times import SECOND

# Paced rows go out at most this often, in seconds.
TICK = 0.05


def play(assets: list[History], speed: float | None = None) -> Iterator[Block]:
    """`speed` is recorded seconds for each real one. None is no waiting."""
    if speed is None:
        yield from (block for asset in assets for block in asset.blocks(marks_bad=True))
        return
    feeds = [asset.blocks(marks_bad=True, share=1 / len(assets)) for asset in assets]
    left = {feed: next(feed) for feed in feeds}
    origin, began = min((int(block.times[0]) for block in left.values()), default=0), time.monotonic()
    while left:
        due = (min(int(block.times[0]) for block in left.values()) - origin) / SECOND / speed
        time.sleep(max(due - (time.monotonic() - began), TICK))
        now = origin + (time.monotonic() - began) * speed * SECOND
        for feed in list(left):
            block: Block | None = left.pop(feed)
            while block and block.times[-1] <= now:
                yield block
                block = next(feed, None)
            if block:
                if cut := int(np.searchsorted(block.times, now, "right")):
                    yield block.rows(slice(cut))
                left[feed] = block.rows(slice(cut, None))
