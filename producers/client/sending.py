"""A producer with a bounded buffer, and every send checked."""

import logging
from collections import deque
from contextlib import closing, suppress
from functools import lru_cache
from typing import Any

from kafka import KafkaProducer
from kafka.errors import (
    KafkaError,
    KafkaTimeoutError,
)
from kafka.partitioner.default import murmur2

from interwoven.producers.client.connecting import CONNECT_SECONDS, connect, explained, open_admin
from interwoven.producers.client.looking import partition_counts
from interwoven.schemas.limits import MAX_MESSAGE_BYTES
from interwoven.schemas.settings import Settings

# Bytes sent and not yet acknowledged, at which `send` waits. kafka-python's own buffer has no limit.
BUFFER_BYTES = 32 * 2**20

# What the client keeps for each message beside its bytes.
MESSAGE_OVERHEAD = 1024

# Long enough to ride out the restart of a broker.
DELIVERY_SECONDS = 120


log = logging.getLogger(__name__)


class Sender:
    """Sends keyed messages to the topics named. A message that Kafka did not take raises from a later call."""

    def __init__(self, settings: Settings, *topics: str, compressed: bool = False) -> None:
        with closing(open_admin(settings)) as admin, explained("looking for the topics"):
            self._partitions = partition_counts(admin, topics, needed=True)
        self._producer = connect(
            KafkaProducer,
            settings,
            acks="all",
            linger_ms=5,
            batch_size=256 * 1024,
            compression_type="zstd" if compressed else None,
            max_request_size=MAX_MESSAGE_BYTES + MESSAGE_OVERHEAD,
            request_timeout_ms=DELIVERY_SECONDS * 1000 // 4,
            max_block_ms=DELIVERY_SECONDS * 1000 // 2,
            delivery_timeout_ms=DELIVERY_SECONDS * 1000,
            allow_auto_create_topics=False,
            metrics_enabled=False,
        )
        self._unacknowledged: deque[tuple[Any, int, str]] = deque()
        self.buffered_bytes = 0
        self.offsets: dict[tuple[str, int], int] = {}  # Of the last message acknowledged, by topic and partition.

    def send(self, topic: str, key: bytes, value: bytes | None, partition: int | None = None) -> None:
        size = len(value or b"") + MESSAGE_OVERHEAD
        self.check(room=size)
        if partition is None:
            partition = java_partition(key, self._partitions[topic])
        with explained(f"sending to {topic}"):
            self._unacknowledged.append((self._producer.send(topic, value, key, partition=partition), size, topic))
        self.buffered_bytes += size

    def check(self, room: int = 0) -> None:
        """Look at the acknowledgements that have come, and wait for more until the buffer has this much room."""
        while self._unacknowledged:
            future, size, topic = self._unacknowledged[0]
            if not future.is_done and self.buffered_bytes + room <= BUFFER_BYTES:
                return
            with explained(f"sending to {topic}, with {len(self._unacknowledged)} messages unacknowledged"):
                with suppress(KafkaTimeoutError):
                    future.get(timeout=CONNECT_SECONDS)
                if not future.is_done:
                    log.warning(
                        "Kafka is not answering; waiting for up to %d s", DELIVERY_SECONDS, extra={"event": "outage"}
                    )
                stored = future.get(timeout=DELIVERY_SECONDS)
            self.offsets[topic, stored.partition] = stored.offset
            self._unacknowledged.popleft()
            self.buffered_bytes -= size

    def flush(self) -> None:
        self.check(room=BUFFER_BYTES)

    def close(self, wait: bool = True) -> None:
        """Without waiting, what Kafka has not taken within a second is reported and given up."""
        try:
            if wait:
                self.flush()
        finally:
            try:
                self._producer.close(timeout=1)
            except KafkaError:
                # The client's close gives up before it stops its thread, and would try again when collected.
                self._producer._sender.force_close()
                self._producer._closed = True
                lost = sum(not future.succeeded() for future, _, _ in self._unacknowledged)
                log.warning("%d messages were not acknowledged", lost)


@lru_cache(65_536)
def java_partition(key: bytes, partitions: int) -> int:
    return int(murmur2(key) & 0x7FFFFFFF) % partitions
