"""When an asset has learned enough."""

from msgspec import Struct

from interwoven.pipeline.state import NEVER, Arrays
from interwoven.schemas.settings import AssetSettings
from interwoven.schemas.times import parse_duration, to_micros

# One full cycle of shifts, nights and a weekend.
DEFAULT_PERIOD = "7d"

# Below this no tolerance can be trusted, so learning goes on past any period that is set.
FEWEST_FRAMES = 100

# A slow feed learns for longer than the default period: a week of hourly frames is only 168.
DEFAULT_FEWEST_FRAMES = 500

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
    provisional_count: int = FIRST_PROVISIONAL

    @classmethod
    def of(cls, settings: AssetSettings, start: int, step: int) -> "Period":
        # An asset that first reports after learn_until learns as if that were not set.
        if settings.learn_until and to_micros(settings.learn_until) > start:
            return cls(start, to_micros(settings.learn_until), FEWEST_FRAMES)
        length = parse_duration(settings.learn_for or DEFAULT_PERIOD)
        fewest = FEWEST_FRAMES if settings.learn_for else DEFAULT_FEWEST_FRAMES
        return cls(start, start + length, max(fewest, int(FEWEST_SHARE * length / step)))

    def is_over(self, arrays: Arrays) -> bool:
        head = arrays.head[0]
        return bool(head["next_index"] >= self._end_index(arrays) and head["filled"] >= self.frames)

    def progress(self, arrays: Arrays) -> float:
        head = arrays.head[0]
        elapsed = (head["newest"] - self.start) / (self.end - self.start) if self.end > self.start else 1
        return float(min(elapsed, head["filled"] / self.frames, 1))

    def take_provisional(self, arrays: Arrays) -> bool:
        """Whether a provisional fit is due. Each is reported once."""
        if arrays.head[0]["count"] < self.provisional_count:
            return False
        self.provisional_count *= PROVISIONAL_GROWTH
        return self.progress(arrays) <= LAST_PROVISIONAL

    def wake(self, arrays: Arrays) -> tuple[int, int]:
        """The frame count and the frame index at which to look again."""
        head = arrays.head[0]
        if head["next_index"] < self._end_index(arrays):
            return self.provisional_count, self._end_index(arrays)
        return min(self.provisional_count, head["count"] + self.frames - head["filled"]), NEVER

    def _end_index(self, arrays: Arrays) -> int:
        head = arrays.head[0]
        return int(-((head["phase"] - self.end) // head["step"]))
