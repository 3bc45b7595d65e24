"""kafka-python with safe defaults and plain errors: connecting, polling, and sending with every send checked."""

import logging
import re
import time
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager, suppress
from typing import Any

from kafka import KafkaAdminClient, KafkaConsumer, KafkaProducer, TopicPartition
from kafka.admin import ConfigResource
from kafka.errors import (
    AuthorizationError,
    KafkaConfigurationError,
    KafkaError,
    KafkaTimeoutError,
    OutOfOrderSequenceNumberError,
    RetriableError,
    TopicAuthorizationFailedError,
    UnknownBrokerIdError,
    UnknownProducerIdError,
)
from kafka.partitioner.default import murmur2

from interwoven.producers.credentials import security_options
from interwoven.schemas.connection import Connection, parse_connection
from interwoven.schemas.errors import InterwovenError
from interwoven.schemas.limits import MAX_MESSAGE_BYTES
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

# Errors that pass: the broker is away, a partition has no leader, or the broker has forgotten this producer.
_PASSING = (RetriableError, UnknownBrokerIdError, OutOfOrderSequenceNumberError, UnknownProducerIdError)


class UnavailableError(InterwovenError):
    """Kafka did not answer. The same thing may work later."""


@contextmanager
def explained(doing: str) -> Iterator[None]:
    try:
        yield
    except AuthorizationError as error:
        raise InterwovenError(f"Kafka's ACLs do not allow {doing}: {type(error).__name__}") from error
    except KafkaError as error:
        kind = UnavailableError if isinstance(error, _PASSING) else InterwovenError
        raise kind(f"Kafka failed while {doing}: {error}") from error


class _Refusals(logging.Handler):
    """The client only logs why a connection failed, and then reports a timeout."""

    text = ""

    def emit(self, record: logging.LogRecord) -> None:
        self.text += f"{record.getMessage()}\n"


def _refusal(connection: Connection, logged: str) -> InterwovenError:
    where, user = f"Kafka at {','.join(connection.servers)}", repr(connection.user)
    if untrusted := re.search(r"certificate verify failed: (.*?) \(", logged):
        advice = "give ?ca=FILE, and a host that the certificate names"
        return InterwovenError(f"{where} has a certificate that is not trusted ({untrusted[1]}): {advice}")
    # After a wrong password the client often sees the connection close before it has read why.
    if connection.uses_sasl and re.search("Sasl|socket disconnected", logged):
        advice = f"check the password, the mechanism ({connection.mechanism}) and that it speaks {connection.protocol}"
        return UnavailableError(f"{where} refused the user {user}, or hung up: {advice}")
    advice = f"check that it is running, that bootstrap is HOST:PORT, and that it speaks {connection.protocol}"
    advice += " without SASL, and accepts this client's certificate" if connection.protocol == "ssl" else ""
    return UnavailableError(f"cannot reach {where}: {advice}")


def connect(kind: Any, settings: Settings, **options: Any) -> Any:
    if not settings.bootstrap:
        raise InterwovenError("no Kafka broker is set: give --bootstrap HOST:PORT or set INTERWOVEN_BOOTSTRAP")
    connection, refusals, client_log = parse_connection(settings.bootstrap), _Refusals(), logging.getLogger("kafka.net")
    options |= security_options(connection)
    client_log.addHandler(refusals)
    try:
        return kind(
            bootstrap_servers=connection.servers,
            bootstrap_timeout_ms=CONNECT_SECONDS * 1000,
            client_id="interwoven",
            reconnect_backoff_max_ms=RETRY_SECONDS * 1000,
            **options,
        )
    except KafkaConfigurationError as error:
        raise InterwovenError(f"the Kafka client cannot use these settings: {error}") from None
    except (KafkaError, OSError, ValueError) as error:
        raise _refusal(connection, f"{refusals.text}{error!r}") from error
    finally:
        client_log.removeHandler(refusals)


def open_admin(settings: Settings) -> Any:
    """Looking at topics and offsets with it needs no admin rights."""
    return connect(KafkaAdminClient, settings, request_timeout_ms=2 * CONNECT_SECONDS * 1000)


def open_consumer(settings: Settings, topic: str, **options: Any) -> Any:
    """A consumer that starts at the beginning and commits nothing by itself."""
    safe = {"enable_auto_commit": False, "auto_offset_reset": "earliest", "allow_auto_create_topics": False}
    consumer = connect(KafkaConsumer, settings, metrics_enabled=False, **safe | options)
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

    def poll(self, timeout_ms: int) -> dict[Any, list[Any]]:
        try:
            polled: dict[Any, list[Any]] = self._consumer.poll(timeout_ms=timeout_ms)
            if not polled:
                if self.connected and time.monotonic() - self._heard < CONNECT_SECONDS:
                    return {}
                # A quiet topic and a dead broker both give empty polls, so ask something.
                self._consumer.end_offsets([TopicPartition(self._topic, 0)], timeout_ms=RETRY_SECONDS * 1000)
        except RetriableError:
            self._recover()
            return {}
        if not self.connected:
            log.warning("Kafka is answering again", extra={"event": "connected"})
        self.connected, self._heard = True, time.monotonic()
        self._next.update((partition, records[-1].offset + 1) for partition, records in polled.items() if records)
        return polled

    def seek(self, partition: Any, offset: int) -> None:
        self._next[partition] = offset
        self._consumer.seek(partition, offset)

    def _recover(self) -> None:
        """A poll that fails may already have moved past records that it never returned, so go back."""
        if self.connected:
            log.warning("Kafka is not answering; trying again until it does", extra={"event": "outage"})
        self.connected = False
        for partition in self._consumer.assignment():
            if partition in self._next:
                self._consumer.seek(partition, self._next[partition])
            else:
                self._consumer.seek_to_beginning(partition)
        time.sleep(0.1)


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


def describe_topics(admin: Any, topics: Iterable[str]) -> dict[str, Any]:
    """Those of the topics that exist, by name."""
    described = {topic["name"]: topic for topic in admin.describe_topics(list(topics))}
    for name, topic in described.items():
        if topic["error_code"] == TopicAuthorizationFailedError.errno:
            raise InterwovenError(f"Kafka's ACLs give this user no rights on {name}")
    return {name: topic for name, topic in described.items() if topic["partitions"]}


def partition_counts(admin: Any, topics: Iterable[str], needed: bool = False) -> dict[str, int]:
    counts = {name: len(topic["partitions"]) for name, topic in describe_topics(admin, topics).items()}
    for topic in topics if needed else ():
        if topic not in counts:
            raise _missing(topic)
    return counts


def verify_cleanup(admin: Any, topic: str, wanted: str) -> None:
    described = admin.describe_configs([ConfigResource("topic", topic, ["cleanup.policy"])], config_filter="all")
    if not (policy := described["topic"][topic].get("cleanup.policy")):
        log.warning("may not describe the configuration of %s, so cannot check for cleanup.policy=%s", topic, wanted)
    elif policy["value"] != wanted:
        raise InterwovenError(
            f"{topic} has cleanup.policy={policy['value']}, which would lose data: set it to {wanted}"
        )


def java_partition(key: bytes, partitions: int) -> int:
    return int(murmur2(key) & 0x7FFFFFFF) % partitions


def _missing(topic: str) -> InterwovenError:
    return InterwovenError(
        f"the topic {topic} does not exist, or may not be seen: run `interwoven topics create` first"
    )
