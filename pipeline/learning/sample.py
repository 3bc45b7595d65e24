"""A bounded sample of the learning period, however long it lasts, in contiguous segments.

Half of the room goes to segments spread evenly in time. The other half goes to those least like any other: a week of
one-second frames is seventy times the sample, and its few starts and stops are where relations go wrong.
"""

from compression import zstd
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from interwoven.pipeline.compiled import Flags, Floats, kernel
from interwoven.pipeline.state import BREAK, MISSING, Arrays

# With 50 sensors these take 3.7 MB before compression.
SAMPLE_FRAMES = 8192

# Values that are kept after learning, for refits: 460 kB. An asset with very many sensors keeps these segments.
MEMORY_VALUES = 51_200
FEWEST_SEGMENTS = 2

# Those of a few sensors would fill a sample, and leave a refit no room for new frames.
MEMORY_FRAMES = SAMPLE_FRAMES * 3 // 4

# 2³²/φ. The segments whose number times this is lowest (mod 2³²) are evenly spaced, and lock on to no daily cycle.
GOLDEN = 2_654_435_769

Marks = NDArray[np.uint8]


def blanked(values: Floats, marks: Marks, frames: Flags) -> tuple[Floats, Marks]:
    """Copies in which these frames are missing."""
    values, marks = values.copy(), marks.copy()
    values[frames], marks[frames] = np.nan, np.where(marks[frames] == BREAK, BREAK, MISSING)
    return values, marks


class Segment(NamedTuple):
    """Compressed, as it is read only for a fit and is most of what an asset keeps."""

    packed: bytes
    frames: int
    extremes: Floats  # [lowest or highest, column]

    @classmethod
    def of(cls, values: Floats, marks: Marks) -> Segment:
        """`values` is [frame, column]."""
        return cls(zstd.compress(values.T.tobytes() + marks.T.tobytes(), 1), len(values), _extremes(values))

    def unpacked(self) -> tuple[Floats, Marks]:
        data, size = zstd.decompress(self.packed), self.frames * self.extremes.shape[1]
        values, marks = np.frombuffer(data, np.float64, size), np.frombuffer(data, np.uint8, size, 8 * size)
        return values.reshape(-1, self.frames).T, marks.reshape(-1, self.frames).T


@dataclass
class Sample:
    """A segment is one turn of the asset's history ring: number k holds the frames from count k·length on."""

    length: int
    segments: dict[int, Segment] = field(default_factory=dict)
    next_number: int = 0

    @classmethod
    def from_now(cls, arrays: Arrays) -> Sample:
        length = len(arrays.history)
        return cls(length, {}, -(-int(arrays.head[0]["count"]) // length))

    @property
    def due_count(self) -> int:
        return (self.next_number + 1) * self.length

    def take(self, arrays: Arrays, room: int = SAMPLE_FRAMES) -> None:
        """Add the segment that the ring has just completed, and drop the most ordinary one if there is no room."""
        number, self.next_number = self.next_number, self.next_number + 1
        values, marks, taught = arrays.history, arrays.marks, np.count_nonzero(arrays.teaches)
        if taught < self.length:
            values, marks = blanked(values, marks, arrays.teaches == 0)
        if taught:
            self.segments[number] = Segment(b"", self.length, _extremes(values))
        self._thin(room // self.length, len(arrays.sensors))
        if number in self.segments:  # Most are dropped at once, and so need no compressing.
            self.segments[number] = Segment.of(values, marks)

    def finished(self, arrays: Arrays) -> Sample:
        """A copy with the ring's unfinished segment too."""
        segments, rows = dict(self.segments), int(arrays.head[0]["count"]) - self.next_number * self.length
        if rows > 0:
            unfinished = blanked(arrays.history[:rows], arrays.marks[:rows], arrays.teaches[:rows] == 0)
            segments[self.next_number] = Segment.of(*unfinished)
        return Sample(self.length, segments, self.next_number + 1)

    def joined(self, later: dict[int, Segment]) -> Sample:
        return Sample(self.length, self.segments | later, self.next_number)

    def condensed(self, sensors: int, width: int) -> Sample:
        """A copy that is small enough to keep for good."""
        kept = self.joined({})
        kept._thin(max(min(MEMORY_VALUES // max(sensors, 1), MEMORY_FRAMES) // self.length, FEWEST_SEGMENTS), width)
        return kept

    def _thin(self, room: int, width: int) -> None:
        if len(self.segments) <= room:
            return
        numbers = np.array(list(self.segments))
        extremes = np.array([_padded(segment.extremes, width) for segment in self.segments.values()])
        span = np.fmax.reduce(extremes[:, 1]) - np.fmin.reduce(extremes[:, 0])
        extremes /= np.where(span > 0, span, 1)
        while True:
            nearest = np.full(len(numbers), np.inf)
            _nearest(extremes, nearest)
            nearest[np.argsort(numbers * GOLDEN % 2**32)[: room // 2]] = np.inf
            del self.segments[int(numbers[nearest.argmin()])]
            if len(self.segments) <= room:
                return
            numbers, extremes = np.delete(numbers, nearest.argmin()), np.delete(extremes, nearest.argmin(), axis=0)

    def frames(self, width: int) -> tuple[Floats, Marks]:
        """[frame, column]: the segments, with a break wherever frames were left out."""
        parts = {number: segment.unpacked() for number, segment in self.segments.items()}
        whole = {number for number, (values, _) in parts.items() if len(values) == self.length}
        breaks = {number for number in list(parts)[1:] if number - 1 not in whole}
        shape = sum(len(values) for values, _ in parts.values()) + len(breaks), width
        values, marks, at = np.full(shape, np.nan), np.full(shape, MISSING, np.uint8), 0
        for number, (part, part_marks) in parts.items():
            if number in breaks:
                marks[at] = BREAK
                at += 1
            where = slice(at, at + len(part)), slice(part.shape[1])
            values[where], marks[where] = part, part_marks
            at += len(part)
        return values, marks


def _extremes(values: Floats) -> Floats:
    return np.array([np.fmin.reduce(values), np.fmax.reduce(values)])


def _padded(extremes: Floats, width: int) -> Floats:
    """An older segment lacks the newer sensors."""
    lacking = width - extremes.shape[1]
    return np.pad(extremes, ((0, 0), (0, lacking)), constant_values=np.nan) if lacking else extremes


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
