"""A bounded sample of the frames that the detector found normal and abnormal.

It is a priority sample: a frame that stands for w others has the priority w/u, with u spread evenly from 0 to 1. The
highest are kept, and each then stands for the larger of w and the highest priority that was dropped.
"""

from collections import Counter
from collections.abc import Iterable
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from interwoven.pipeline.compiled import Flags, Floats, Ints
from interwoven.pipeline.conditions.verdicts import ABNORMAL, NORMAL
from interwoven.pipeline.learning.sample import GOLDEN
from interwoven.pipeline.state import Arrays

# Of each verdict, an asset keeps this many values, or 64 kB, within these numbers of frames.
KEPT_VALUES = 16_384
FEWEST_CASES, MOST_CASES = 32, 512


class Cases(Struct, frozen=True):
    """Frames of one verdict, oldest first."""

    width: int = 0
    data: bytes = b""
    dropped: float = 0.0  # The highest priority that was.

    @property
    def rows(self) -> NDArray[np.void]:
        return np.frombuffer(self.data, _row(self.width))

    def offered(self, counts: Ints, values: Floats, weight: float, room: int) -> Cases:
        """Itself, if it takes none of these frames."""
        taken = np.flatnonzero(_priority(counts, weight) > self.dropped)
        if not len(taken):
            return self
        old = self.rows
        rows = np.zeros(len(old) + len(taken), _row(values.shape[1]))
        before, new = rows[: len(old)], rows[len(old) :]
        before["count"], before["weight"] = old["count"], old["weight"]
        before["values"][:, : self.width], before["values"][:, self.width :] = old["values"], np.nan
        new["count"], new["weight"], new["values"] = counts[taken], weight, values[taken]
        priorities = _priority(rows["count"], rows["weight"])
        dropped = float(np.partition(priorities, -room - 1)[-room - 1]) if len(rows) > room else self.dropped
        return Cases(values.shape[1], rows.compress(priorities > dropped).tobytes(), dropped)


class Frames(NamedTuple):
    columns: dict[str, Floats]
    weights: Floats
    is_abnormal: Flags
    suspects: Counter[str]  # The first of each incident.


class Casebook(NamedTuple):
    normal: Cases = Cases()
    abnormal: Cases = Cases()

    def offered(self, counts: Ints, values: Floats, verdicts: NDArray[np.uint8], weight: float, room: int) -> Casebook:
        parts = ((self.normal, verdicts == NORMAL), (self.abnormal, verdicts == ABNORMAL))
        return Casebook(*(cases.offered(counts[own], values[own], weight, room) for cases, own in parts))

    def since(self, count: int, arrays: Arrays) -> Casebook:
        """With the frames from this count on. Those that the history still has stand for the rest."""
        now, (depth, width) = int(arrays.head[0]["count"]), arrays.history.shape
        counts = np.arange(max(count, now - depth), now)
        room = min(max(KEPT_VALUES // width, FEWEST_CASES), MOST_CASES)
        rows = counts % depth
        return self.offered(
            counts, arrays.history[rows], arrays.verdicts[rows], (now - count) / max(len(rows), 1), room
        )

    def frames(self, names: Iterable[str], suspects: Counter[str]) -> Frames:
        """`names` are those of the asset's columns."""
        columns = {
            name: np.concatenate(
                [one.rows["values"][:, at] if at < one.width else np.full(len(one.rows), np.nan) for one in self]
            ).astype(float)
            for at, name in enumerate(names)
        }
        weights = np.concatenate([np.maximum(one.rows["weight"], one.dropped) for one in self])
        return Frames(columns, weights, np.arange(len(weights)) >= len(self.normal.rows), suspects)


@lru_cache(64)
def _row(width: int) -> np.dtype[np.void]:
    return np.dtype([("count", "<i8"), ("weight", "<f8"), ("values", "<f4", (width,))])


def _priority(counts: Ints, weights: Floats | float) -> Floats:
    return np.asarray(weights * 2**32 / (counts % 2**31 * GOLDEN % 2**32 + 1))
