"""The smart cameras of the paper on mutual influence: two that see one spot share the credit for it."""

from collections.abc import Iterator

import numpy as np

from interwoven.producers.simulator.coupled import Coupled, Link
from interwoven.schemas.block import Block, BlockHeader

# Cameras stand in pairs on a line. The two of a pair can see the same ground, and those of different pairs cannot.
PAIR_APART = 1.0
PAIRS_APART = 8.0

# Each setting's lowest and highest value: the bearing, the distance of the view's middle, and its radius.
_RANGES = np.array([[0, 2 * np.pi], [0.1, 1.0], [0.5, 1.3]])
_SETTINGS = ("pan", "tilt", "zoom")

# The chance that a camera changes each setting in one frame.
TURNING = 0.25


class Cameras(Coupled):
    """A camera's `performance` is the targets that it sees, each divided by the number of cameras that see it."""

    kind, settings, outcomes = "camera", _SETTINGS, ("performance",)
    sensors = (*_SETTINGS, "performance")

    def links(self) -> Iterator[Link]:
        for at, target in enumerate(self.assets):
            if at ^ 1 < len(self.assets):
                yield from (Link(self.assets[at ^ 1], setting, target, "performance", 0) for setting in _SETTINGS)

    def _blocks(self, times: np.ndarray) -> Iterator[Block]:
        count = len(self.assets)
        aims = self.held("aims", (count, 3), TURNING, len(times)) * np.ptp(_RANGES, axis=1) + _RANGES[:, 0]
        places = np.arange(count) // 2 * PAIRS_APART + np.arange(count) % 2 * PAIR_APART
        middles, radii = places + aims[..., 1] * np.exp(1j * aims[..., 0]), aims[..., 2]
        partners = np.minimum(np.arange(count) ^ 1, count - 1)
        shared = _overlap(abs(middles - middles[:, partners]), radii, radii[:, partners]) * (
            partners != np.arange(count)
        )
        seen = (np.pi * radii**2 - shared / 2) * (1 + 0.05 * self.random("targets").normal(size=radii.shape))
        for at, name in enumerate(self.assets):
            yield Block(BlockHeader(name, self.sensors), times, np.column_stack([aims[:, at], seen[:, at]]).round(4))


def _overlap(apart: np.ndarray, one: np.ndarray, other: np.ndarray) -> np.ndarray:
    """The area that two discs share."""
    apart, area = np.maximum(apart, 1e-9), np.zeros_like(apart)
    for own, far in ((one, other), (other, one)):
        angle = np.arccos(np.clip((apart**2 + own**2 - far**2) / (2 * apart * own), -1, 1))
        area += own**2 * (angle - np.sin(2 * angle) / 2)
    return np.asarray(area)
