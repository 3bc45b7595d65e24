"""kafka-python with safe defaults and plain errors: connecting, polling, and sending with every send checked."""

import logging
import time
from collections import deque
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from typing import Any

from kafka import KafkaAdminClient, KafkaConsumer, KafkaProducer, TopicPartition
from kafka.errors import KafkaError, KafkaTimeoutError, RetriableError
from kafka.partitioner.default import murmur2

from interwoven.schemas.errors import InterwovenError
from interwoven.schemas.settings import Settings

# A broker that is up answers in milliseconds, and a typing mistake should show at once.
CONNECT_SECONDS = 8

# The longest pause between attempts to reach a broker. The client's own 30 s would hold up alerts after an outage.
RETRY_SECONDS = 2

# Bytes sent and not yet acknowledged, at which `send` waits. kafka-python's own buffer has no limit.
BUFFER_BYTES = 32 * 2**20

# What the client keeps for each message beside its bytes.
MESSAGE_OVERHEAD = 1024

# Long enough to ride out the restart of a broker.
DELIVERY_SECONDS = 120


log = logging.getLogger(__name__)


@contextmanager
def explained(doing: str) -> Iterator[None]:
    try:
        yield
    except KafkaError as error:
        raise InterwovenError(f"Kafka failed while {doing}: {error}") from error


def connect(kind: Any, settings: Settings, **options: Any) -> Any:
    if not settings.bootstrap:
        raise InterwovenError("no Kafka broker is set: give --bootstrap HOST:PORT or set INTERWOVEN_BOOTSTRAP")
    try:
        return kind(
            bootstrap_servers=[server.strip() for server in settings.bootstrap.split(",")],
            bootstrap_timeout_ms=CONNECT_SECONDS * 1000,
            client_id="interwoven",
            reconnect_backoff_max_ms=RETRY_SECONDS * 1000,
            **options,
        )
    except (KafkaError, OSError, ValueError) as error:
        advice = "check that it is running and that bootstrap is HOST:PORT"
        raise InterwovenError(f"cannot reach Kafka at {settings.bootstrap}: {advice}") from error


def open_consumer(settings: Settings, topic: str, **options: Any) -> Any:
    """A consumer that starts at the beginning and commits nothing by itself."""
    safe = {"enable_auto_commit": False, "auto_offset_reset": "earliest", "allow_auto_create_topics": False}
    consumer = connect(KafkaConsumer, settings, metrics_enabled=False, **safe, **options)
    with explained(f"looking for {topic}"):
        if not consumer.partitions_for_topic(topic):
            consumer.close()
            raise _missing(topic)
    return consumer


class Poller:
    """Polls through outages, and says when Kafka is lost and when it is back."""

    def __init__(self, consumer: Any, topic: str) -> None:
        self._consumer, self._topic, self._heard = consumer, topic, time.monotonic()
        self._next: dict[Any, int] = {}  # The offset after the last one returned, by partition.
        self.connected = True

    def poll(self, timeout_ms: int) -> list[Any]:
        with explained(f"reading {self._topic}"):
            try:
                polled = self._consumer.poll(timeout_ms=timeout_ms)
                if not polled:
                    if self.connected and time.monotonic() - self._heard < CONNECT_SECONDS:
                        return []
                    # A quiet topic and a dead broker both give empty polls, so ask something.
                    self._consumer.end_offsets([TopicPartition(self._topic, 0)], timeout_ms=RETRY_SECONDS * 1000)
            except RetriableError:
                self._recover()
                return []
        if not self.connected:
            log.warning("Kafka is answering again")
        self.connected, self._heard = True, time.monotonic()
        self._next.update((partition, records[-1].offset + 1) for partition, records in polled.items() if records)
        return [record for records in polled.values() for record in records]

    def rewind(self, partition: Any) -> None:
        self._next.pop(partition, None)
        self._consumer.seek_to_beginning(partition)

    def _recover(self) -> None:
        """A poll that fails may already have moved past records that it never returned, so go back."""
        if self.connected:
            log.warning("Kafka is not answering; trying again until it does")
        self.connected = False
        for partition in self._consumer.assignment():
            if partition in self._next:
                self._consumer.seek(partition, self._next[partition])
            else:
                self.rewind(partition)
        time.sleep(0.1)


class Sender:
    """Sends keyed messages to the topics named. A message that Kafka did not take raises from a later call."""

    def __init__(self, settings: Settings, *topics: str) -> None:
        with closing(connect(KafkaAdminClient, settings)) as admin, explained("looking for the topics"):
            self._partitions = partition_counts(admin, topics)
        for topic in topics:
            if topic not in self._partitions:
                raise _missing(topic)
        self._producer = connect(
            KafkaProducer,
            settings,
            acks="all",
            linger_ms=5,
            batch_size=256 * 1024,
            delivery_timeout_ms=DELIVERY_SECONDS * 1000,
            allow_auto_create_topics=False,
            metrics_enabled=False,
        )
        self._unacknowledged: deque[tuple[Any, int, str]] = deque()
        self.buffered_bytes = 0

    def send(self, topic: str, key: bytes, value: bytes) -> None:
        size = len(value) + MESSAGE_OVERHEAD
        self.check(room=size)
        partition = (murmur2(key) & 0x7FFFFFFF) % self._partitions[topic]  # As Java clients choose it.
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
                    log.warning("Kafka is not answering; waiting for up to %d s", DELIVERY_SECONDS)
                future.get(timeout=DELIVERY_SECONDS)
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


def partition_counts(admin: Any, topics: tuple[str, ...]) -> dict[str, int]:
    described = admin.describe_topics(list(topics))
    return {topic["name"]: len(topic["partitions"]) for topic in described if topic["partitions"]}


def _missing(topic: str) -> InterwovenError:
    return InterwovenError(f"the topic {topic} does not exist: run `interwoven topics create` first")
