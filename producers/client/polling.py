"""Consumers that lose nothing by default, or in an outage."""

import logging
import time
from collections.abc import Iterator
from contextlib import closing
from itertools import chain
from typing import Any

from kafka import KafkaConsumer, TopicPartition
from kafka.errors import (
    RetriableError,
)

from interwoven.producers.client.connecting import CONNECT_SECONDS, RETRY_SECONDS, connect, explained
from interwoven.producers.client.looking import missing
from interwoven.schemas.errors import InterwovenError
from interwoven.schemas.settings import Settings
from interwoven.schemas.times import parse_duration

log = logging.getLogger(__name__)

# Enough to spread the cost of a poll thin, and few enough to stay in the processor's cache.
POLL_RECORDS = 4000
POLL_MS = 200

# A broker holds a fetch for this long unless it has this much. Each costs milliseconds, however little it brings.
FETCHING = {
    "fetch_max_wait_ms": 100,
    "fetch_min_bytes": 2**20,
    "fetch_max_bytes": 8 * 2**20,
    "max_partition_fetch_bytes": 4 * 2**20,
}

# The client throws away a join that finishes between two polls, so until it has joined, a member only polls.
JOINING_POLL_MS = 1000

# Far longer than the largest fit. Heartbeats go on meanwhile and catch a dead worker, and /healthz a stuck one.
LONGEST_POLL_INTERVAL_MS = 3600 * 1000

# A member hears of a rebalance with its next heartbeat.
HEARTBEAT_MS = 1000


def member_options(settings: Settings) -> dict[str, Any]:
    """For a member of a consumer group."""
    session = parse_duration(settings.session_timeout) // 1000
    return FETCHING | {
        "max_poll_records": POLL_RECORDS,
        "max_poll_interval_ms": LONGEST_POLL_INTERVAL_MS,
        "session_timeout_ms": session,
        "request_timeout_ms": max(30_000, session + 5000),
        "heartbeat_interval_ms": HEARTBEAT_MS,
    }


def open_consumer(settings: Settings, topic: str | None, **options: Any) -> Any:
    """A consumer that starts at the beginning and commits nothing by itself."""
    safe = {"enable_auto_commit": False, "auto_offset_reset": "earliest", "allow_auto_create_topics": False}
    consumer = connect(KafkaConsumer, settings, metrics_enabled=False, **safe | options)
    with explained(f"looking for {topic}"):
        if topic and not consumer.partitions_for_topic(topic):
            consumer.close()
            raise missing(topic)
    return consumer


def log_connection(is_back: bool) -> None:
    if is_back:
        log.warning("Kafka is answering again", extra={"event": "connected"})
    else:
        log.warning("Kafka is not answering; trying again until it does", extra={"event": "outage"})


def read_whole(settings: Settings, topic: str, follow: bool = False) -> Iterator[list[Any] | None]:
    """A topic's records up to its present end, then None and, when following, all that come."""
    with closing(open_consumer(settings, topic)) as consumer, explained(f"reading {topic}"):
        partitions = [TopicPartition(topic, number) for number in consumer.partitions_for_topic(topic)]
        consumer.assign(partitions)
        ends, poller = consumer.end_offsets(partitions), Poller(consumer, topic)
        while any((consumer.position(one, timeout_ms=1000) or 0) < end for one, end in ends.items()):
            yield list(chain(*poller.poll(1000).values()))
            if not poller.connected and not follow:
                raise InterwovenError(f"Kafka at {settings.bootstrap} stopped answering while {topic} was being read")
        yield None
        while follow:
            yield list(chain(*poller.poll(1000).values()))


class Poller:
    """Polls through outages. Given a topic to ask about, it also says when Kafka is lost and when it is back."""

    def __init__(self, consumer: Any, topic: str | None = None) -> None:
        self._consumer, self._topic, self._heard = consumer, topic, time.monotonic()
        self._next: dict[Any, int] = {}  # The offset after the last one returned, by partition.
        self.connected = True

    def poll(self, timeout_ms: int) -> dict[Any, list[Any]]:
        try:
            polled: dict[Any, list[Any]] = self._consumer.poll(timeout_ms=timeout_ms)
            if not polled:
                if not self._topic or (self.connected and time.monotonic() - self._heard < CONNECT_SECONDS):
                    return {}
                # A quiet topic and a dead broker both give empty polls, so ask something.
                self._consumer.end_offsets([TopicPartition(self._topic, 0)], timeout_ms=RETRY_SECONDS * 1000)
        except RetriableError:
            self._note(connected=False)
            self._recover()
            return {}
        self._note(connected=True)
        self._next.update((partition, records[-1].offset + 1) for partition, records in polled.items() if records)
        return polled

    def seek(self, partition: Any, offset: int) -> None:
        self._next[partition] = offset
        self._consumer.seek(partition, offset)

    def _note(self, connected: bool) -> None:
        if self._topic and connected != self.connected:
            log_connection(connected)
        self.connected, self._heard = connected, time.monotonic()

    def _recover(self) -> None:
        """A poll that fails may already have moved past records that it never returned, so go back."""
        for partition in self._consumer.assignment():
            if partition in self._next:
                self._consumer.seek(partition, self._next[partition])
            else:
                self._consumer.seek_to_beginning(partition)
        time.sleep(0.1)
