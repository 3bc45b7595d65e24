"""A router's membership of its consumer group."""

from collections.abc import Iterable
from contextlib import suppress
from typing import Any

from kafka import ConsumerRebalanceListener
from kafka.errors import AuthorizationError, KafkaError
from kafka.structs import MemberState, OffsetAndMetadata

from interwoven.producers.client.connecting import CONNECT_SECONDS, explained
from interwoven.producers.client.polling import JOINING_POLL_MS, Poller, member_options, open_consumer
from interwoven.producers.routing.pace import TOPICS_SECONDS
from interwoven.schemas.settings import Settings


class Membership(ConsumerRebalanceListener):  # type: ignore[misc]
    """After any change, every partition is paused until `start`."""

    def __init__(self, settings: Settings, topics: list[str], group: str) -> None:
        options = member_options(settings) | {"metadata_max_age_ms": TOPICS_SECONDS * 1000}
        self._consumer = open_consumer(settings, None, group_id=group, **options)
        self._poller = Poller(self._consumer)
        self.has_changed = True
        self._consumer.subscribe(topics, listener=self)

    @property
    def is_member(self) -> bool:
        return bool(self._consumer.group_metadata().state == MemberState.STABLE)

    @property
    def partitions(self) -> set[Any]:
        return set(self._consumer.assignment())

    def poll(self, timeout_ms: int, wanted: set[Any]) -> dict[Any, list[Any]]:
        for partition in self.partitions:
            (self._consumer.resume if partition in wanted else self._consumer.pause)(partition)
        with explained("reading the topics"):
            return self._poller.poll(timeout_ms if self.is_member else JOINING_POLL_MS)

    def start(self, partition: Any, offset: int) -> None:
        self._poller.seek(partition, offset)

    def position(self, partition: Any) -> int:
        """It can be past the last record: a transaction's markers take offsets too, and retention removes records."""
        with suppress(KafkaError):
            return int(self._consumer.position(partition, timeout_ms=0) or 0)
        return 0

    def commit(self, offsets: dict[Any, tuple[int, str]]) -> bool:
        """Kafka refuses it from a router that has lost its partitions."""
        with explained("committing offsets"):
            try:
                marks = {one: OffsetAndMetadata(offset, text, -1) for one, (offset, text) in offsets.items()}
                self._consumer.commit(marks, timeout_ms=CONNECT_SECONDS * 1000)
            except AuthorizationError:
                raise
            except KafkaError:
                return False
        return True

    def close(self) -> None:
        with suppress(KafkaError):
            self._consumer.close(autocommit=False, timeout_ms=5000)

    def on_partitions_assigned(self, assigned: Iterable[Any]) -> None:
        self._consumer.pause(*assigned)
        self.has_changed = True

    def on_partitions_revoked(self, revoked: Iterable[Any]) -> None:
        self.has_changed = True
