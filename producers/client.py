"""kafka-python with safe defaults and plain errors: connecting, sending with every acknowledgement checked, topics."""

from collections import deque
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from typing import Any

from kafka import KafkaAdminClient, KafkaConsumer, KafkaProducer
from kafka.admin import ConfigResource
from kafka.errors import KafkaError, TopicAlreadyExistsError
from kafka.partitioner.default import murmur2

from interwoven.schemas.errors import InterwovenError
from interwoven.schemas.settings import Settings

# A broker that is up answers in milliseconds, and a typing mistake should show at once.
CONNECT_SECONDS = 8

# Bytes sent and not yet acknowledged, at which `send` waits. kafka-python's own buffer has no limit.
BUFFER_BYTES = 32 * 2**20

# What the client keeps for each message beside its bytes.
MESSAGE_OVERHEAD = 1024

# Long enough to ride out the restart of a broker.
DELIVERY_SECONDS = 120

# Divides evenly among 1, 2, 3, 4, 6 or 12 workers.
DEFAULT_PARTITIONS = 12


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


class Sender:
    """Sends keyed messages to the topics named. A message that Kafka did not take raises from a later call."""

    def __init__(self, settings: Settings, *topics: str) -> None:
        with closing(connect(KafkaAdminClient, settings)) as admin, explained("looking for the topics"):
            self._partitions = _partition_counts(admin, topics)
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
                future.get(timeout=DELIVERY_SECONDS + CONNECT_SECONDS)
            self._unacknowledged.popleft()
            self.buffered_bytes -= size

    def flush(self) -> None:
        self.check(room=BUFFER_BYTES)

    def close(self) -> None:
        try:
            self.flush()
        finally:
            with suppress(KafkaError):  # Whatever is still unsent has just been reported.
                self._producer.close(timeout=1)


def create_topics(settings: Settings, partitions: int | None = None) -> dict[str, tuple[int, bool]]:
    """Create the missing topics and verify the others. Returns each one's partition count and whether it is new."""
    topics, configs = settings.topics, settings.topics.configs()
    with closing(connect(KafkaAdminClient, settings)) as admin, explained("creating the topics"):
        existing = _partition_counts(admin, topics)
        count = partitions or existing.get(topics.readings, DEFAULT_PARTITIONS)
        for topic in (topics.readings, topics.state):
            if existing.get(topic, count) != count:
                reason = "changing the count would move assets away from their history"
                raise InterwovenError(f"{topic} has {existing[topic]} partitions, not {count}: {reason}")
        for topic in existing:
            _verify_cleanup(admin, topic, configs[topic]["cleanup.policy"])
        replicas = min(len(admin.describe_cluster()["brokers"]), 3)
        sizes = {topic: count if topic in (topics.readings, topics.state, topics.summaries) else 1 for topic in topics}
        for topic in topics:
            if topic not in existing:
                new = {"num_partitions": sizes[topic], "replication_factor": replicas, "configs": configs[topic]}
                with suppress(TopicAlreadyExistsError):  # Another replica got there first.
                    admin.create_topics({topic: new})
        admin.wait_for_topics(list(topics))
    return {topic: (existing.get(topic, sizes[topic]), topic not in existing) for topic in topics}


def delete_topics(settings: Settings) -> None:
    with closing(connect(KafkaAdminClient, settings)) as admin, explained("deleting the topics"):
        admin.delete_topics(list(settings.topics))


def _partition_counts(admin: Any, topics: tuple[str, ...]) -> dict[str, int]:
    described = admin.describe_topics(list(topics))
    return {topic["name"]: len(topic["partitions"]) for topic in described if topic["partitions"]}


def _verify_cleanup(admin: Any, topic: str, wanted: str) -> None:
    described = admin.describe_configs([ConfigResource("topic", topic, ["cleanup.policy"])], config_filter="all")
    policy = described["topic"][topic]["cleanup.policy"]["value"]
    if policy != wanted:
        raise InterwovenError(f"{topic} has cleanup.policy={policy}, which would lose data: set it to {wanted}")


def _missing(topic: str) -> InterwovenError:
    return InterwovenError(f"the topic {topic} does not exist: run `interwoven topics create` first")
