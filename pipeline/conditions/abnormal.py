"""The detector's decisions about an asset, distilled into rules."""

from typing import NamedTuple

from interwoven.pipeline.conditions.casebook import Frames
from interwoven.pipeline.conditions.rules import FEWEST_ROWS, Brevity, Rule, distil
from interwoven.pipeline.relations.model import Model
from interwoven.schemas.wording import counted

# A rule is shown if, on the frames held out, it covers this much and is this far from guessing to being always right.
LEAST_COVERAGE = 0.1
LEAST_EDGE = 0.5

# A sensor is a suspect here if it was the first of this share of the incidents.
OFTEN = 0.2

# With fewer incidents, the frames held out are of one that was also learned from.
FEW_INCIDENTS = 3


class Distilled(NamedTuple):
    conditions: list[Rule]  # Without the suspects.
    symptoms: list[Rule]  # With them.
    share: float  # Of the judged frames, those that were abnormal.
    normal: int  # Frames in the sample.
    abnormal: int
    incidents: int

    def lines(self) -> list[str]:
        """The last says what they rest on."""
        if not self.abnormal:
            return []
        rules = [one.scored for one in self.conditions] + [f"symptom: {one.scored}" for one in self.symptoms]
        is_few = min(self.normal, self.abnormal) < FEWEST_ROWS
        none = "too few frames for a rule" if is_few else "no short rule held on the frames held out"
        sample = f"{self.normal:,} normal and {self.abnormal:,} abnormal frames, the latest third held out"
        doubt = ", too few to tell a cause from a coincidence" * (self.incidents < FEW_INCIDENTS and bool(rules))
        seen = f"{100 * self.share:.3g}% of the time was abnormal, in {counted(self.incidents, 'incident')}{doubt}"
        return [*(rules or [none]), f"{seen}. The sample has {sample}"]


def abnormal_when(frames: Frames, model: Model) -> Distilled:
    """A suspect's own reading would explain most faults, and hide when they come. Counters only tell the time."""
    columns, weights, is_abnormal, blamed = frames
    suspects = {name for name, count in blamed.items() if count >= OFTEN * blamed.total()}
    usable = {name: columns[name] for name, one in model.profiles.items() if not one.counter}
    share = float(weights[is_abnormal].sum() / (weights.sum() or 1))

    def holding(names: list[str], brevity: Brevity) -> list[Rule]:
        rules = distil({name: usable[name] for name in names}, is_abnormal, weights, model.states, brevity)
        least = share + LEAST_EDGE * (1 - share)
        return [one for one in rules if one.precision >= least and one.coverage >= LEAST_COVERAGE]

    conditions = holding([name for name in usable if name not in suspects], Brevity())
    symptoms = [one for one in holding(list(usable), Brevity(rules=1)) if suspects & {c.column for c in one.clauses}]
    return Distilled(conditions, symptoms, share, int((~is_abnormal).sum()), int(is_abnormal.sum()), blamed.total())
