"""What every simulated plant has: assets, a clock, and readings that are made a page at a time."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from interwoven.schemas.block import Block
from interwoven.schemas.errors import InterwovenError

# Rows, over all assets, that are simulated at a time. The most assets still get 50 frames to a page.
PAGE_ROWS = 500_000
MAX_ASSETS = 10_000


class Simulation(ABC):
    """The same arguments give the same readings, however they are asked for."""

    assets: list[str]
    sensors: Sequence[str]  # Of all the assets together.

    def __init__(self, assets: int, start: int, step: int) -> None:
        if not 1 <= assets <= MAX_ASSETS:
            raise InterwovenError(f"the simulator runs 1 to {MAX_ASSETS:,} assets, not {assets:,}")
        self.start, self.step, self.frames = start, step, 0

    def advance(self, frames: int) -> Iterator[Block]:
        """The next frames of every asset."""
        end = self.frames + frames
        while self.frames < end:
            count = min(end - self.frames, PAGE_ROWS // len(self.assets))
            times = self.start + (self.frames + np.arange(count)) * self.step
            self.frames += count
            yield from self._blocks(times)

    @abstractmethod
    def _blocks(self, times: NDArray[np.int64]) -> Iterator[Block]: ...
