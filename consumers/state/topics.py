"""The state topic and the group's offsets on a real broker."""

import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack
from typing import Any

from kafka import OffsetAndMetadata, TopicPartition
from kafka.admin import OffsetSpec
from kafka.errors import NoError

from interwoven.consumers.state.records import Contents, Manifest, Pointer, is_manifest
from interwoven.producers.client.asking import Asker
from interwoven.producers.client.connecting import CONNECT_SECONDS, UnavailableError, explained
from interwoven.producers.client.looking import describe_topics, partition_counts
from interwoven.producers.client.polling import open_consumer
from interwoven.producers.client.sending import Sender
from interwoven.schemas.settings import Settings

# Sixteen whole chunks, so that a restore takes few fetches.
FETCH_BYTES = 8 * 2**20

# A fetch that waits at the end of a partition holds up the next request to its broker.
FETCH_WAIT_MS = 20


def offsets_of(topic: str, pointers: dict[int, Pointer]) -> dict[Any, Any]:
    return {TopicPartition(topic, n): OffsetAndMetadata(one.offset, one.metadata, -1) for n, one in pointers.items()}


class Reader:
    """Looks at the topics and the group, and reads one partition at a time. Use it from one thread."""

    def __init__(self, settings: Settings) -> None:
        self._settings, self.topics, self.group = settings, settings.topics, settings.consumer_group
        asker = Asker(settings)
        self.ask = asker.ask
        with ExitStack() as stack:
            stack.callback(asker.close)
            needed = self.topics.readings, self.topics.state
            self.counts = self.ask("looking for the topics", lambda admin: partition_counts(admin, needed, needed=True))
            options = {"max_partition_fetch_bytes": FETCH_BYTES, "fetch_max_wait_ms": FETCH_WAIT_MS}
            self._consumer = open_consumer(settings, self.topics.state, max_poll_records=4000, **options)
            stack.callback(self._consumer.close)
            self.close = stack.pop_all().close

    @property
    def partitions(self) -> int:
        """Those that can be served: one of readings needs one of state."""
        return min(self.counts.values())

    def topic_id(self) -> str:
        topic = self.topics.readings
        described = self.ask(f"looking at {topic}", lambda admin: describe_topics(admin, [topic]))
        if topic not in described:
            raise UnavailableError(f"Kafka does not know {topic} just now")
        return str(described[topic].get("topic_id"))

    def pointers(self) -> dict[int, Pointer]:
        committed = self.ask(f"reading the offsets of {self.group}", lambda admin: admin.list_group_offsets(self.group))
        own = ((one.partition, at) for one, at in committed[self.group].items() if one.topic == self.topics.readings)
        return {number: pointer for number, at in own if (pointer := Pointer.parse(at.offset, at.metadata))}

    def commit(self, pointers: dict[int, Pointer]) -> bool:
        """Kafka takes offsets from outside a group only while it has no members."""
        offsets = offsets_of(self.topics.readings, pointers)
        results = self.ask("committing offsets", lambda admin: admin.alter_group_offsets(self.group, offsets))
        return all(result is NoError for result in results.values())

    def ends(self, topic: str, numbers: Iterable[int]) -> dict[int, int]:
        asked = {TopicPartition(topic, number): OffsetSpec.LATEST for number in numbers}
        found = self.ask(f"looking at {topic}", lambda admin: admin.list_partition_offsets(asked))
        return {one.partition: at.offset for one, at in found.items()}

    def records(self, topic: str, number: int, start: int = 0, settled: bool = False) -> Iterator[list[Any]]:
        """Up to the partition's present end. If `settled`, on until that has stopped moving."""
        partition, heard = TopicPartition(topic, number), time.monotonic()
        position, end = start, self.ends(topic, [number])[number]
        with explained(f"reading {topic}"):
            self._consumer.assign([partition])
            self._consumer.resume(partition)
            self._consumer.seek(partition, start)
            while position < end:
                records = self._consumer.poll(timeout_ms=100).get(partition, [])
                if (reached := self._consumer.position(partition, timeout_ms=1000) or 0) > position:
                    position, heard = reached, time.monotonic()
                elif time.monotonic() - heard > 4 * CONNECT_SECONDS:
                    raise UnavailableError(f"Kafka stopped answering while {topic} was being read")
                yield records
                if position >= end and settled:
                    end = self.ends(topic, [number])[number]
            self._consumer.unsubscribe()

    def manifest(self, number: int, pointer: Pointer | None) -> Manifest | None:
        """The committed one, which is found without reading the rest, or else the latest."""
        contents = Contents(is_manifest)
        for records in self.records(self.topics.state, number, pointer.hint if pointer else 0):
            contents.add(records)
            if pointer and contents.has(pointer.manifest):
                return contents.manifests().get(pointer.manifest)
        return max(contents.manifests().values(), key=lambda manifest: manifest.offset, default=None)


class KafkaStore:
    """What a ledger needs. Alerts go through the same sender, so that a flush covers them."""

    def __init__(self, reader: Reader, sender: Sender, commit: Callable[[dict[int, Pointer]], bool]) -> None:
        self._reader, self._sender, self._commit, self._topic = reader, sender, commit, reader.topics.state

    def committed(self, partition: int) -> Pointer | None:
        return self._reader.pointers().get(partition)

    def read(self, partition: int) -> Iterator[list[Any]]:
        return self._reader.records(self._topic, partition, settled=True)

    def write(self, partition: int, key: bytes, value: bytes | None) -> None:
        self._sender.send(self._topic, key, value, partition)

    def flush(self, partition: int) -> int:
        self._sender.flush()
        return self._sender.offsets.get((self._topic, partition), 0)

    def commit(self, pointers: dict[int, Pointer]) -> bool:
        return self._commit(pointers)
