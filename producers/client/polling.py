"""Consumers that lose nothing by default, or in an outage."""

import logging
import time
from typing import Any

from kafka import KafkaConsumer, TopicPartition
from kafka.errors import (
    RetriableError,
)

from interwoven.producers.client.connecting import CONNECT_SECONDS, RETRY_SECONDS, connect, explained
from interwoven.producers.client.looking import missing
from interwoven.schemas.settings import Settings

log = logging.getLogger(__name__)


def open_consumer(settings: Settings, topic: str, **options: Any) -> Any:
    """A consumer that starts at the beginning and commits nothing by itself."""
    safe = {"enable_auto_commit": False, "auto_offset_reset": "earliest", "allow_auto_create_topics": False}
    consumer = connect(KafkaConsumer, settings, metrics_enabled=False, **safe | options)
    with explained(f"looking for {topic}"):
        if not consumer.partitions_for_topic(topic):
            consumer.close()
            raise missing(topic)
    return consumer


def log_connection(is_back: bool) -> None:
    if is_back:
        log.warning("Kafka is answering again", extra={"event": "connected"})
    else:
        log.warning("Kafka is not answering; trying again until it does", extra={"event": "outage"})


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
