"""The map of where an asset runs and its regimes, as a model keeps them."""

from collections.abc import Mapping

import numpy as np
from msgspec import Struct

from interwoven.pipeline.compiled import Floats, Ints
from interwoven.pipeline.conditions.rules import Rule
from interwoven.pipeline.conditions.som import UNITS, Scale, nearest


class Regime(Struct, frozen=True):
    name: str  # Such as "high speed, low valve".
    share: float  # Of the running time that it was learned from.
    rule: Rule | None  # None if it is the only one.

    def __str__(self) -> str:
        return f"{self.name}, {self.share:.0%} of the time" + (f": {self.rule.scored}" if self.rule else "")


class OperatingMap(Struct, frozen=True):
    ranges: dict[str, tuple[float, float]]  # Of each sensor on it.
    levels: bytes  # [unit, sensor], each from 0 to 255 across its range.
    zones: bytes  # Each unit's regime.
    regimes: tuple[Regime, ...]

    @property
    def is_whole(self) -> bool:
        is_sized = (len(self.levels), len(self.zones)) == (UNITS * len(self.ranges), UNITS)
        return is_sized and bool(self.ranges) and max(self.zones) < len(self.regimes)

    @property
    def scale(self) -> Scale:
        return Scale(*np.array(list(self.ranges.values())).T)

    @property
    def units(self) -> Floats:
        return np.frombuffer(self.levels, np.uint8).reshape(UNITS, -1) / 255

    def units_of(self, columns: Mapping[str, Floats]) -> Ints:
        """The unit of each row, going by those of its sensors that the row has. −1 if it has none."""
        lacking = np.full(len(next(iter(columns.values()), ())), np.nan)
        values = np.array([columns.get(name, lacking) for name in self.ranges], float).T
        return np.where((values == values).any(axis=1), nearest(self.units, self.scale.points(values)), -1)
