"""Counts of what one process has done. They start at zero with it, as Prometheus expects of counters."""

from collections import Counter
from dataclasses import dataclass, field

from interwoven.pipeline.asset import Output


@dataclass
class Tally:
    messages: int = 0
    alert_events: int = 0
    rejections: Counter[str] = field(default_factory=Counter)
    rejected_values: Counter[str] = field(default_factory=Counter)

    def add(self, messages: int, output: Output) -> None:
        self.messages += messages
        self.alert_events += len(output.events)
        for rejection in output.rejections:
            self.rejections[rejection.reason] += 1
            self.rejected_values[rejection.reason] += rejection.count
