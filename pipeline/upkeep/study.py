"""When to gather readings for a refit, while the present model goes on watching, and which readings are safe."""

import math
from typing import Literal

from msgspec import Struct, field

from interwoven.pipeline.incidents.incident import Moment
from interwoven.pipeline.incidents.kinds import is_operating_point
from interwoven.pipeline.incidents.tracker import Tracker
from interwoven.pipeline.learning.needs import FEWEST_READINGS
from interwoven.pipeline.upkeep.strengths import Strengths
from interwoven.schemas.times import DAY
from interwoven.schemas.wording import some

# A study gathers for as long as the asset first learned, up to this long, and at least this many frames. A new
# operating point has an alert open meanwhile, so it needs only one daily cycle.
LONGEST = {"change": 7 * DAY, "accepted": 7 * DAY, "operating_point": DAY}
FEWEST_GATHERED = 1024

# An operating point that has not come back for this many times the length of its study was a passing upset.
FORGOTTEN = 7

# The rest after a study is as long as the study, and doubles with each refit in a row that was declined, up to this.
LONGEST_REST = 8

Cause = Literal["change", "accepted", "operating_point"]


class Study(Struct):
    cause: Cause
    why: str
    frames: int  # That it needs, and that it has.
    gathered: int
    last_count: int  # When it last gathered any.


class Planner(Struct):
    study: Study | None = None
    wanted: str = ""  # Why a study should start once the rest is over.
    rest_until: dict[str, int] = {}  # By cause.
    declined: int = 0
    strengths: Strengths = field(default_factory=Strengths)
    strengths_count: int = 0  # When they were last added to, and the asset's `strange` frames then.
    strange: int = 0

    def look_for_changes(self, moment: Moment) -> None:
        head, model = moment.arrays.head[0], moment.model
        readings = moment.arrays.sensors["readings"]
        if new := [
            name
            for name, at in moment.columns.items()
            if name not in model.profiles and readings[at] >= FEWEST_READINGS
        ]:
            self.wanted = f"new sensors: {some(sorted(new))}"
        frames = moment.frame_count - self.strengths_count
        if frames >= math.log(0.5) / math.log(min(max(head["forgetting"], 0.5), 1 - 1e-12)):
            varying = [name for name, profile in model.profiles.items() if profile.spread and not profile.counter]
            if drifted := self.strengths.add(moment.arrays, moment.columns, varying):
                self.wanted = f"the dependencies of {some(drifted)} changed"
            elif 2 * (head["strange"] - self.strange) > frames:
                self.wanted = "sensors are outside the range that was learned"
            self.strengths_count, self.strange = moment.frame_count, int(head["strange"])

    def plan(self, tracker: Tracker, moment: Moment) -> bool:
        """Start a study, or give one up, if that is called for. Returns whether it did either."""
        count, study = moment.frame_count, self.study
        if (
            (not study or study.cause == "change")
            and self._is_rested("operating_point", count)
            and _has_moved(tracker, moment)
        ):
            self.begin("operating_point", "a new operating point", moment)
        elif study and study.cause == "operating_point" and count - study.last_count > FORGOTTEN * study.frames:
            self.study = None
        elif not study and self.wanted and self._is_rested("change", count) and not tracker.incidents:
            self.begin("change", self.wanted, moment)
        return self.study is not study

    def begin(self, cause: Cause, why: str, moment: Moment) -> None:
        frames = max(min(moment.model.span, LONGEST[cause]) // moment.model.step, FEWEST_GATHERED)
        self.study = Study(cause, why, frames, 0, moment.frame_count)

    def admits(self, tracker: Tracker, moment: Moment) -> bool:
        """Whether the segment that has just ended belongs in the study. No frame of a fault does."""
        assert self.study
        calm = not tracker.incidents and tracker.busy_count <= moment.frame_count - len(moment.arrays.history)
        if self.study.cause == "change":
            return calm
        return _has_moved(tracker, moment) or (calm and self.study.cause == "accepted")

    def end(self, replaced: bool, count: int) -> None:
        assert self.study
        self.declined = 0 if replaced else self.declined + 1
        self.rest_until[self.study.cause] = count + self.study.frames * min(2**self.declined // 2, LONGEST_REST)
        self.study, self.wanted, self.strengths = None, "", Strengths()

    def _is_rested(self, cause: Cause, count: int) -> bool:
        return count >= self.rest_until.get(cause, 0)


def _has_moved(tracker: Tracker, moment: Moment) -> bool:
    frames = len(moment.arrays.history)
    return bool(tracker.incidents) and all(is_operating_point(one, moment, frames) for one in tracker.incidents)
