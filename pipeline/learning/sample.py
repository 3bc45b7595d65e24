"""A bounded sample of the learning period, in contiguous segments spread evenly over it, however long it lasts."""

import itertools
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from interwoven.pipeline.compiled import Floats
from interwoven.pipeline.state import BREAK, MISSING, Arrays

# With 50 sensors these take 3.7 MB.
SAMPLE_FRAMES = 8192

# 2³²/φ. The segments whose number times this is lowest (mod 2³²) are evenly spaced, and lock on to no daily cycle.
_GOLDEN = 2_654_435_769

Marks = NDArray[np.uint8]


def _rank(number: int) -> int:
    return number * _GOLDEN % 2**32


@dataclass
class Sample:
    """A segment is one turn of the asset's history ring: number k holds the frames from count k·length on."""

    length: int
    segments: dict[int, tuple[Floats, Marks]] = field(default_factory=dict)
    wanted: int = 0

    @property
    def due_count(self) -> int:
        return (self.wanted + 1) * self.length

    def take(self, arrays: Arrays) -> None:
        """Keep the segment that the ring has just completed, and choose the next."""
        self.segments[self.wanted] = arrays.history.copy(), arrays.marks.copy()
        room = SAMPLE_FRAMES // self.length
        if len(self.segments) > room:
            del self.segments[max(self.segments, key=_rank)]
        worst = max(map(_rank, self.segments)) if len(self.segments) == room else 2**32
        self.wanted = next(number for number in itertools.count(self.wanted + 1) if _rank(number) < worst)

    def frames(self, arrays: Arrays) -> tuple[Floats, Marks]:
        """[frame, column]: the segments and the ring's unfinished one, with a break wherever some were left out."""
        number, unfinished = divmod(int(arrays.head[0]["count"]), self.length)
        parts = {**self.segments, number: (arrays.history[:unfinished], arrays.marks[:unfinished])}
        breaks = {number for number in parts if number and number - 1 not in parts}
        shape = sum(len(values) for values, _ in parts.values()) + len(breaks), len(arrays.sensors)
        values, marks, at = np.full(shape, np.nan), np.full(shape, MISSING, np.uint8), 0
        for number, (part, part_marks) in parts.items():
            if number in breaks:
                marks[at] = BREAK
                at += 1
            where = slice(at, at + len(part)), slice(part.shape[1])
            values[where], marks[where] = part, part_marks
            at += len(part)
        return values, marks
