"""What the simulated plants whose assets act on one another share."""

from abc import abstractmethod
from collections.abc import Iterator
from typing import ClassVar, NamedTuple

import numpy as np

from interwoven.producers.simulator.simulation import Simulation


class Link(NamedTuple):
    """A true influence."""

    source: str
    setting: str
    target: str
    outcome: str
    lag: int  # Frames.


class Coupled(Simulation):
    kind: ClassVar[str]
    settings: ClassVar[tuple[str, ...]]
    outcomes: ClassVar[tuple[str, ...]]

    def __init__(self, assets: int, start: int, step: int, seed: int = 0) -> None:
        super().__init__(assets, start, step)
        self._seed = seed
        self.assets = [f"{self.kind}-{number + 1}" for number in range(assets)]
        self._generators: dict[str, np.random.Generator] = {}
        self._last: dict[str, np.ndarray] = {}

    @abstractmethod
    def links(self) -> Iterator[Link]: ...

    def random(self, name: str) -> np.random.Generator:
        if name not in self._generators:
            self._generators[name] = np.random.default_rng([self._seed, *name.encode()])
        return self._generators[name]

    def held(self, name: str, shape: tuple[int, ...], chance: float, frames: int) -> np.ndarray:
        """[frame, …]: numbers from 0 to 1, each of which is drawn anew with this chance."""
        if name not in self._last:
            self._last[name] = self.random(name).random(shape)
        draws = self.random(name).random((frames, 2, *shape))
        latest = np.where(draws[:, 0] < chance, np.arange(1, frames + 1).reshape(-1, *[1] * len(shape)), 0)
        values = np.take_along_axis(np.concatenate([[self._last[name]], draws[:, 1]]), np.maximum.accumulate(latest), 0)
        self._last[name] = values[-1]
        return values

    def with_past(self, name: str, values: np.ndarray, frames: int) -> np.ndarray:
        """With so many earlier frames before them."""
        joined = np.concatenate([self._last.get(name, values[:1].repeat(frames, axis=0)), values])
        self._last[name] = joined[-frames:]
        return joined
