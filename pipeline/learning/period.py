"""When an asset has learned enough."""

from msgspec import Struct

from interwoven.pipeline.frames.grid import first_index_from
from interwoven.pipeline.learning.needs import DEFAULT_FEWEST_FRAMES, DEFAULT_PERIOD, FEWEST_FRAMES
from interwoven.pipeline.state import Arrays
from interwoven.schemas.settings import AssetSettings
from interwoven.schemas.times import NEVER, parse_duration

# An outage must not use up the period: at least this share of its frames have to have come.
FEWEST_SHARE = 0.25

# Provisional relations come after this many frames, and again each time that there are this many times as many.
FIRST_PROVISIONAL = 512
PROVISIONAL_GROWTH = 16

# Later than this in the period, the real fit is near enough to wait for.
LAST_PROVISIONAL = 0.5


class Period(Struct):
    start: int
    end: int
    frames: int  # The fewest that will do.
    first_count: int  # The asset's frames, and those that could be learned from, before the period.
    taught_before: int
    provisional_frames: int = FIRST_PROVISIONAL

    @classmethod
    def of(cls, settings: AssetSettings, start: int, arrays: Arrays) -> Period:
        step, *before = arrays.head[0][["step", "count", "taught"]].item()
        if (end := settings.learning_end(start)) is not None:
            return cls(start, end, FEWEST_FRAMES, *before)
        length = parse_duration(settings.learn_for or DEFAULT_PERIOD)
        fewest = FEWEST_FRAMES if settings.learn_for else DEFAULT_FEWEST_FRAMES
        return cls(start, start + length, max(fewest, int(FEWEST_SHARE * length / step)), *before)

    def taught(self, arrays: Arrays) -> int:
        return int(arrays.head[0]["taught"]) - self.taught_before

    def is_over(self, arrays: Arrays) -> bool:
        head = arrays.head[0]
        return bool(head["next_index"] >= first_index_from(arrays, self.end) and self.taught(arrays) >= self.frames)

    def progress(self, arrays: Arrays) -> float:
        head = arrays.head[0]
        elapsed = (head["newest"] - self.start) / (self.end - self.start) if self.end > self.start else 1
        return float(min(elapsed, self.taught(arrays) / self.frames, 1))

    def take_provisional(self, arrays: Arrays) -> bool:
        """Whether a provisional fit is due. Each is reported once."""
        if arrays.head[0]["count"] < self.first_count + self.provisional_frames:
            return False
        self.provisional_frames *= PROVISIONAL_GROWTH
        return self.progress(arrays) <= LAST_PROVISIONAL

    def wake(self, arrays: Arrays) -> tuple[int, int]:
        """The frame count and the frame index at which to look again."""
        head, provisional_count = arrays.head[0], self.first_count + self.provisional_frames
        if head["next_index"] < first_index_from(arrays, self.end):
            return provisional_count, first_index_from(arrays, self.end)
        return min(provisional_count, head["count"] + self.frames - self.taught(arrays)), NEVER
