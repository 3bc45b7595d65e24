"""The topics' names and the configuration that each is created with."""

from typing import NamedTuple

_DAY_MS = 24 * 3600 * 1000

_SHARED = ("knowledge", "searches")


class Topics(NamedTuple):
    readings: str
    alerts: str
    state: str
    summaries: str
    knowledge: str
    rejected: str
    agents: str
    searches: str

    @classmethod
    def under(cls, prefix: str, shared: str | None = None) -> Topics:
        """Agents meet on those with the `shared` prefix."""
        return cls(*(f"{shared if shared and name in _SHARED else prefix}.{name}" for name in cls._fields))

    @property
    def aligned(self) -> tuple[str, ...]:
        """Those in which an asset has the same partition number."""
        return self.state, self.summaries, self.readings

    def configs(self) -> dict[str, dict[str, str]]:
        # Kafka never compacts the active segment, so compacted topics roll theirs often.
        compacted = {
            "cleanup.policy": "compact",
            "segment.bytes": str(64 * 2**20),
            "min.cleanable.dirty.ratio": "0.3",
            "max.compaction.lag.ms": str(_DAY_MS),
        }
        return {
            # The broker's clock stamps readings: retention and the check for future times must not trust a sender's.
            self.readings: {**_kept_for(30), "message.timestamp.type": "LogAppendTime"},
            self.alerts: _kept_for(365),
            self.state: compacted,
            self.summaries: _kept_for(30),
            self.knowledge: compacted,
            self.rejected: _kept_for(7),
            self.agents: compacted,
            self.searches: {**_kept_for(1 / 24), "segment.ms": str(_DAY_MS // 24)},
        }


def _kept_for(days: float) -> dict[str, str]:
    return {"cleanup.policy": "delete", "retention.ms": str(round(days * _DAY_MS))}
