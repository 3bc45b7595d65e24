"""Counts of what one process has done. They start at zero with it, as Prometheus expects of counters."""

from collections import Counter
from dataclasses import dataclass, field

from interwoven.pipeline.ports import Output


@dataclass
class Tally:
    messages: int = 0
    alert_events: int = 0
    checkpoints: int = 0
    checkpoint_bytes: int = 0
    restores: int = 0
    state_losses: int = 0
    skipped_messages: int = 0
    failures: int = 0
    rejections: Counter[str] = field(default_factory=Counter)
    rejected_values: Counter[str] = field(default_factory=Counter)

    def add(self, messages: int, output: Output) -> None:
        self.messages += messages
        self.alert_events += len(output.events)
        self.failures += len(output.failures)
        for rejection in output.rejections:
            self.rejections[rejection.reason] += 1
            self.rejected_values[rejection.reason] += rejection.count
