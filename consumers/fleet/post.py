"""What a fleet agent reads from Kafka, how far it has got, and what it sends to other agents."""

import logging
from collections.abc import Iterable
from contextlib import ExitStack
from functools import partial
from typing import Any

from kafka import TopicPartition
from msgspec import Struct

from interwoven.producers.client.asking import Asker
from interwoven.producers.client.connecting import UnavailableError, explained
from interwoven.producers.client.looking import describe_topics, missing, verify_cleanup
from interwoven.producers.client.polling import FETCHING, Poller, open_consumer
from interwoven.producers.client.sending import Sender
from interwoven.schemas.settings import Settings

log = logging.getLogger(__name__)


class Place(Struct):
    topic_id: str = ""
    offsets: dict[int, int] = {}  # The next of each partition.


class Inbox:
    def __init__(self, settings: Settings, places: dict[str, Place], compacted: Iterable[str]) -> None:
        """It reads the topics that have a place. Of searches, it reads only those that come from now on."""
        self.places, self._searches = places, settings.topics.searches
        self._ends: dict[Any, int] = {}
        with ExitStack() as connections:
            self._consumer = open_consumer(settings, settings.topics.summaries, **FETCHING)
            connections.callback(self._consumer.close)
            self._asker, self.poller = Asker(settings), Poller(self._consumer, settings.topics.summaries)
            connections.callback(self._asker.close)
            if lacking := places.keys() - self._described().keys():
                raise missing(min(lacking))
            for topic in compacted:
                self._asker.ask("checking the topics", partial(verify_cleanup, topic=topic, wanted="compact"))
            self.look()
            self.close = connections.pop_all().close

    @property
    def lag(self) -> int:
        """As of the last look."""
        return sum(
            max(end - self.places[one.topic].offsets.get(one.partition, 0), 0) for one, end in self._ends.items()
        )

    def poll(self, timeout_ms: int) -> Iterable[Any]:
        for partition, records in self.poller.poll(timeout_ms).items():
            yield from records
            self.places[partition.topic].offsets[partition.partition] = records[-1].offset + 1

    def look(self) -> None:
        """For new partitions, new topics, and how far behind it is."""
        found, consumer = self._described(), self._consumer
        if lacking := self.places.keys() - found.keys():
            raise UnavailableError(f"Kafka does not know {min(lacking)} just now")
        partitions = [TopicPartition(topic, at) for topic, one in found.items() for at in range(len(one["partitions"]))]
        ids = {topic: str(one.get("topic_id")) for topic, one in found.items()}
        with explained("looking at the topics"):
            ends = consumer.end_offsets(partitions)
            if ends.keys() != self._ends.keys() or any(self.places[topic].topic_id != ids[topic] for topic in ids):
                firsts = consumer.beginning_offsets(partitions)
                consumer.assign(partitions)
                self.places |= {topic: Place(ids[topic]) for topic in ids if self.places[topic].topic_id != ids[topic]}
                for one, first in firsts.items():
                    self._seek(one, ends[one] if one.topic == self._searches else first)
            for one in partitions:  # Retention, or a transaction's marker, may have moved it past the last record.
                self.places[one.topic].offsets[one.partition] = consumer.position(one)
        self._ends = ends

    def _seek(self, partition: Any, first: int) -> None:
        if 0 < (wanted := self.places[partition.topic].offsets.get(partition.partition, 0)) < first:
            message, fields = "%d messages of %s were gone before they were read", {"partition": partition.partition}
            log.warning(message, first - wanted, partition.topic, extra=fields | {"event": "skipped"})
        self.poller.seek(partition, max(wanted, first))

    def _described(self) -> dict[str, Any]:
        return self._asker.ask("looking at the topics", lambda admin: describe_topics(admin, list(self.places)))


class Outbox:
    def __init__(self, settings: Settings, topic: str) -> None:
        self._settings, self._topic = settings, topic
        self._sender: Sender | None = None

    def send(self, messages: Iterable[tuple[str, bytes | None]]) -> None:
        """Pairs of key and value. It returns once Kafka has them all."""
        try:
            for key, value in messages:
                self._sender = self._sender or Sender(self._settings, self._topic, compressed=True)
                self._sender.send(self._topic, key.encode(), value)
            if self._sender:
                self._sender.flush()
        except UnavailableError:
            self.close()
            raise

    def close(self) -> None:
        sender, self._sender = self._sender, None
        if sender:
            sender.close(wait=False)
