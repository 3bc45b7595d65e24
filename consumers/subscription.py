"""A worker's membership of its consumer group."""

import time
from collections import deque
from collections.abc import Iterable
from contextlib import suppress
from typing import Any

from kafka import ConsumerRebalanceListener
from kafka.coordinator.assignors.cooperative_sticky import CooperativeStickyAssignor
from kafka.errors import KafkaError
from kafka.structs import MemberState

from interwoven.pipeline.intake.batch import Record
from interwoven.producers.client import Poller, open_consumer
from interwoven.schemas.settings import Settings

# Enough to spread the cost of a poll thin, and few enough to stay in the processor's cache.
POLL_RECORDS = 4000
POLL_MS = 200
FETCH_BYTES = 4 * 2**20

# The client throws away a join that finishes between two polls, so a poll must outlast a join.
JOINING_POLL_MS = 10_000

# One poll can end the learning of thousands of assets. Heartbeats go on meanwhile, and catch a dead worker.
LONGEST_POLL_INTERVAL_MS = 3600 * 1000

# How soon a dead worker's partitions move.
SESSION_MS = 30_000

LAG_SECONDS = 1


class Subscription(ConsumerRebalanceListener):  # type: ignore[misc]
    """Commits no offset: assets' state is not saved, so a partition is read from its start by whoever gets it."""

    def __init__(self, settings: Settings) -> None:
        self.group = settings.group or f"{settings.topic_prefix}.workers"
        self._consumer = open_consumer(
            settings,
            settings.topics.readings,
            group_id=self.group,
            partition_assignment_strategy=(CooperativeStickyAssignor,),
            max_poll_records=POLL_RECORDS,
            max_poll_interval_ms=LONGEST_POLL_INTERVAL_MS,
            session_timeout_ms=SESSION_MS,
            max_partition_fetch_bytes=FETCH_BYTES,
        )
        self._poller = Poller(self._consumer, settings.topics.readings)
        self._taken_away: deque[int] = deque()
        self._lag_due = 0.0
        self.lag: dict[int, int] = {}  # Messages not yet read, by partition.
        self._consumer.subscribe([settings.topics.readings], listener=self)

    @property
    def joined(self) -> bool:
        return self._poller.connected and self._is_member()

    def poll(self) -> tuple[set[int], list[Record]]:
        """The partitions lost since the last poll, whose assets must go first, and new records."""
        records = self._poller.poll(POLL_MS if self._is_member() else JOINING_POLL_MS)
        lost = {self._taken_away.popleft() for _ in range(len(self._taken_away))}
        if lost or time.monotonic() >= self._lag_due:
            with suppress(KafkaError):  # The next poll meets the same trouble, and deals with it.
                self._measure_lag()
        return lost, records

    def close(self) -> None:
        with suppress(KafkaError):  # Without a goodbye, the group finds out when the session ends.
            self._consumer.close(autocommit=False, timeout_ms=5000)

    # The client calls these on the thread that sends heartbeats, so they only take note.
    def on_partitions_assigned(self, assigned: Iterable[Any]) -> None:
        for partition in assigned:
            self._poller.rewind(partition)

    def on_partitions_revoked(self, revoked: Iterable[Any]) -> None:
        self._taken_away.extend(partition.partition for partition in revoked)

    on_partitions_lost = on_partitions_revoked

    def _is_member(self) -> bool:
        return bool(self._consumer.group_metadata().state == MemberState.STABLE)

    def _measure_lag(self) -> None:
        lag = {}
        for partition in self._consumer.assignment():
            end = self._consumer.highwater(partition)
            if end is not None and (position := self._consumer.position(partition, timeout_ms=0)) is not None:
                lag[partition.partition] = max(end - position, 0)
        self.lag, self._lag_due = lag, time.monotonic() + LAG_SECONDS
