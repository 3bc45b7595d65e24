"""A bounded sample of the learning period, however long it lasts, in contiguous segments.

Half of the room goes to segments spread evenly in time. The other half goes to those least like any other: a week of
one-second frames is seventy times the sample, and its few starts and stops are where relations go wrong.
"""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from interwoven.pipeline.compiled import Floats, kernel
from interwoven.pipeline.state import BREAK, MISSING, Arrays

# With 50 sensors these take 3.7 MB.
SAMPLE_FRAMES = 8192

# 2³²/φ. The segments whose number times this is lowest (mod 2³²) are evenly spaced, and lock on to no daily cycle.
_GOLDEN = 2_654_435_769

Marks = NDArray[np.uint8]


class Segment(NamedTuple):
    values: Floats  # [frame, column]
    marks: Marks
    extremes: Floats  # [lowest or highest, column]

    @classmethod
    def of(cls, values: Floats, marks: Marks) -> "Segment":
        return cls(values, marks, np.array([np.fmin.reduce(values), np.fmax.reduce(values)]))


@dataclass
class Sample:
    """A segment is one turn of the asset's history ring: number k holds the frames from count k·length on."""

    length: int
    segments: dict[int, Segment] = field(default_factory=dict)
    next_number: int = 0

    @property
    def due_count(self) -> int:
        return (self.next_number + 1) * self.length

    def take(self, arrays: Arrays) -> None:
        """Add the segment that the ring has just completed, and drop the most ordinary one if there is no room."""
        self.segments[self.next_number] = Segment.of(arrays.history.copy(), arrays.marks.copy())
        self.next_number += 1
        room, numbers = SAMPLE_FRAMES // self.length, np.array(list(self.segments))
        if len(numbers) > room:
            extremes, nearest = np.full((len(numbers), 2, len(arrays.sensors)), np.nan), np.full(len(numbers), np.inf)
            for row, segment in zip(extremes, self.segments.values(), strict=True):
                row[:, : segment.extremes.shape[1]] = segment.extremes
            span = np.fmax.reduce(extremes[:, 1]) - np.fmin.reduce(extremes[:, 0])
            _nearest(extremes / np.where(span > 0, span, 1), nearest)
            nearest[np.argsort(numbers * _GOLDEN % 2**32)[: room // 2]] = np.inf
            del self.segments[int(numbers[nearest.argmin()])]

    def frames(self, arrays: Arrays) -> tuple[Floats, Marks]:
        """[frame, column]: the segments and the ring's unfinished one, with a break wherever some were left out."""
        parts = {number: (segment.values, segment.marks) for number, segment in self.segments.items()}
        unfinished = int(arrays.head[0]["count"]) - self.next_number * self.length
        parts[self.next_number] = arrays.history[:unfinished], arrays.marks[:unfinished]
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


# The distance between two segments is the largest difference, over sensors, in the middle or the width of their ranges.
@kernel
def _nearest(extremes: Floats, nearest: Floats) -> None:
    for one in range(len(nearest)):
        for other in range(one):
            distance, enough = 0.0, max(nearest[one], nearest[other])
            for column in range(extremes.shape[2]):
                low = extremes[one, 0, column] - extremes[other, 0, column]
                high = extremes[one, 1, column] - extremes[other, 1, column]
                apart = max(abs(high + low) / 2, abs(high - low))
                if apart > distance:  # False for a sensor that either lacks.
                    distance = apart
                    if distance >= enough:
                        break
            nearest[one], nearest[other] = min(nearest[one], distance), min(nearest[other], distance)
