"""A worker's membership of its consumer group."""

import logging
from collections import deque
from collections.abc import Iterable
from contextlib import suppress
from typing import Any, Literal

from kafka import ConsumerRebalanceListener, TopicPartition
from kafka.coordinator.assignors.cooperative_sticky import CooperativeStickyAssignor
from kafka.errors import AuthorizationError, KafkaError, LogTruncationError, OffsetOutOfRangeError, RetriableError
from kafka.structs import MemberState

from interwoven.consumers.state.records import Pointer
from interwoven.consumers.state.topics import offsets_of
from interwoven.consumers.tally import Tally
from interwoven.pipeline.ports import Record
from interwoven.producers.client.connecting import CONNECT_SECONDS, explained
from interwoven.producers.client.polling import JOINING_POLL_MS, POLL_MS, Poller, member_options, open_consumer
from interwoven.schemas.settings import Settings

log = logging.getLogger(__name__)

Change = Literal["assigned", "revoked", "lost"]


class _HandOverError(Exception):
    """Ends a poll at once. Left to go on, it would join again and hand over a revoked partition before it is saved."""


class Subscription(ConsumerRebalanceListener):  # type: ignore[misc]
    """A partition is paused from when it is assigned until `start`."""

    def __init__(self, settings: Settings, tally: Tally) -> None:
        self._topic, self._tally = settings.topics.readings, tally
        self._assignor = CooperativeStickyAssignor()
        self._consumer = open_consumer(
            settings,
            self._topic,
            group_id=settings.consumer_group,
            partition_assignment_strategy=(self._assignor,),
            auto_offset_reset="none",
            **member_options(settings),
        )
        self._poller = Poller(self._consumer)
        self._from_start: set[int] = set()  # Partitions that have no checkpoint, and so can have no gap yet.
        self.changes: deque[tuple[Change, int]] = deque()  # To be dealt with before the next poll or commit.
        self._consumer.subscribe([self._topic], listener=self)

    @property
    def is_member(self) -> bool:
        return bool(self._consumer.group_metadata().state == MemberState.STABLE)

    def poll(self, is_busy: bool) -> dict[int, list[Record]]:
        with explained(f"reading {self._topic}"):
            try:
                polled = self._poller.poll(JOINING_POLL_MS if not self.is_member else 1 if is_busy else POLL_MS)
            except OffsetOutOfRangeError as error:
                with suppress(RetriableError):  # It is raised again.
                    self._find_range(error.args[0])
                return {}
            except LogTruncationError as error:
                for partition, last in error.divergent_offsets.items():
                    self._go_back(partition, last.offset if last else 0)
                return {}
            except KafkaError as error:
                if isinstance(error.__cause__, _HandOverError):
                    return {}
                raise
        if self._from_start:
            self._from_start -= {partition.partition for partition in polled}
        return {partition.partition: records for partition, records in polled.items()}

    def start(self, number: int, offset: int | None) -> None:
        self._from_start = self._from_start | {number} if offset is None else self._from_start - {number}
        self._poller.seek(TopicPartition(self._topic, number), offset or 0)

    def read_only(self, numbers: set[int]) -> None:
        for partition in self._consumer.assignment():
            (self._consumer.resume if partition.partition in numbers else self._consumer.pause)(partition)

    def position(self, number: int) -> int | None:
        """It can be past the last record: a transaction's markers take offsets too."""
        with suppress(KafkaError):
            if number not in self._from_start:
                return self._consumer.position(TopicPartition(self._topic, number), timeout_ms=0)  # type: ignore[no-any-return]
        return None

    def commit(self, pointers: dict[int, Pointer]) -> bool:
        with explained("committing offsets"):
            try:
                self._consumer.commit(offsets_of(self._topic, pointers), timeout_ms=CONNECT_SECONDS * 1000)
            except AuthorizationError:
                raise
            except KafkaError as error:
                fields = {"event": "not_committed", "partitions": list(pointers)}
                log.warning("a checkpoint was not committed (%s)", type(error).__name__, extra=fields)
                return False
        return True

    def close(self) -> None:
        with suppress(KafkaError):  # Without a goodbye, the group finds out when the session ends.
            self._consumer.close(autocommit=False, timeout_ms=5000)

    # The client calls these during a poll, on the thread that sends heartbeats, so they only take note.
    def on_partitions_assigned(self, assigned: Iterable[Any]) -> None:
        for partition in sorted(assigned):
            self._consumer.pause(partition)
            self._poller.seek(partition, 0)
            self.changes.append(("assigned", partition.partition))
        raise _HandOverError

    def on_partitions_revoked(self, revoked: Iterable[Any]) -> None:
        self.changes.extend(("revoked", partition.partition) for partition in sorted(revoked))
        raise _HandOverError

    def on_partitions_lost(self, lost: Iterable[Any]) -> None:
        self.changes.extend(("lost", partition.partition) for partition in lost)
        # It would go on claiming them, and the group would hold them back for a handover that never comes.
        self._assignor.member_assignment = None

    def _find_range(self, asked: dict[Any, int]) -> None:
        for partition, start in self._consumer.beginning_offsets(list(asked), CONNECT_SECONDS * 1000).items():
            if (gap := start - asked[partition]) < 0:
                self._go_back(partition, start)
                continue
            if gap and partition.partition not in self._from_start:
                self._tally.skipped_messages += gap
                message = "%d messages of partition %d left retention before they were read: going on without them"
                fields = {"event": "gap", "partition": partition.partition, "messages": gap}
                log.error(message, gap, partition.partition, extra=fields)
            self._from_start.discard(partition.partition)
            self._poller.seek(partition, start)

    def _go_back(self, partition: Any, offset: int) -> None:
        message = "partition %d has lost messages that were already read: going on from offset %d"
        log.error(message, partition.partition, offset, extra={"event": "truncated", "partition": partition.partition})
        self._poller.seek(partition, offset)
