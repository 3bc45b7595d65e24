"""The peers, each a program of its own. They take a worker's flags, and count messages under its metric's name."""

import argparse
import tempfile
from collections import defaultdict
from collections.abc import Callable
from functools import partial
from typing import Any

import msgspec
from prometheus_client import CollectorRegistry, Gauge, start_http_server

from interwoven.cli.service import collect_rarely
from interwoven.producers.client.polling import FETCHING, POLL_RECORDS
from interwoven.schemas.reading import Reading
from interwoven.schemas.settings import Settings

# A reading that the alerting relay passes on ends in this, which JSON ignores.
MARK = b" "


class Done:
    messages = 0


def half_space_trees() -> Any:
    """The pipeline of river's own example."""
    from river import anomaly, compose, preprocessing

    return compose.Pipeline(preprocessing.MinMaxScaler(), anomaly.HalfSpaceTrees(seed=42))


def quix_with_river(settings: Settings) -> None:
    """A model for each asset. They stay in memory, which spares Quix its store."""
    from quixstreams import Application

    models: defaultdict[str, Any] = defaultdict(half_space_trees)

    def detect(reading: dict[str, Any]) -> None:
        model = models[reading["asset"]]
        model.score_one(reading["values"])
        model.learn_one(reading["values"])
        Done.messages += 1

    with tempfile.TemporaryDirectory() as state:
        group = settings.consumer_group
        app = Application(settings.bootstrap, consumer_group=group, auto_offset_reset="earliest", state_dir=state)
        app.dataframe(app.topic(settings.topics.readings, value_deserializer="json")).update(detect)
        collect_rarely()
        app.run()


def bare_client(settings: Settings) -> None:
    """kafka-python with a worker's fetch sizes, and msgspec."""
    decode, consumer = msgspec.json.Decoder(Reading).decode, _consumer(settings, **FETCHING)
    while True:
        for records in consumer.poll(timeout_ms=200).values():
            for record in records:
                decode(record.value)
            Done.messages += len(records)


def bare_confluent(settings: Settings) -> None:
    from confluent_kafka import Consumer

    options = {"group.id": settings.consumer_group, "auto.offset.reset": "earliest"}
    decode, consumer = (
        msgspec.json.Decoder(Reading).decode,
        Consumer({"bootstrap.servers": settings.bootstrap} | options),
    )
    consumer.subscribe([settings.topics.readings])
    collect_rarely()
    while True:
        for record in (records := consumer.consume(POLL_RECORDS, 0.2)):
            decode(record.value())
        Done.messages += len(records)


def bare_relay(settings: Settings) -> None:
    """Copies each message as it is, in large batches, without looking at it or committing."""
    producer, consumer = _producer(settings, batch_size=2**18, linger_ms=20), _consumer(settings, **FETCHING)
    while True:
        records = [record for records in consumer.poll(timeout_ms=200).values() for record in records]
        for record in records:
            producer.send(settings.topics.summaries, record.value, record.key)
        producer.flush()
        Done.messages += len(records)


def prompt_relay(settings: Settings, only: bytes) -> None:
    """Fetches and sends at once, as the client does by default. It passes on the messages that end in `only`."""
    producer, consumer = _producer(settings, batch_size=2**18), _consumer(settings)
    while True:
        for records in consumer.poll(timeout_ms=200).values():
            for record in records:
                if record.value.endswith(only):
                    producer.send(settings.topics.alerts, record.value, record.key)
            Done.messages += len(records)


def _producer(settings: Settings, **options: Any) -> Any:
    from kafka import KafkaProducer

    return KafkaProducer(bootstrap_servers=settings.bootstrap, metrics_enabled=False, **options)


def _consumer(settings: Settings, **options: Any) -> Any:
    from kafka import KafkaConsumer

    options |= {"auto_offset_reset": "earliest", "metrics_enabled": False, "max_poll_records": POLL_RECORDS}
    consumer = KafkaConsumer(settings.topics.readings, bootstrap_servers=settings.bootstrap, **options)
    collect_rarely()
    return consumer


PEERS: dict[str, Callable[[Settings], None]] = {
    "quix": quix_with_river,
    "bare": bare_client,
    "confluent": bare_confluent,
    "relay": bare_relay,
    "prompt-relay": partial(prompt_relay, only=b""),
    "alerting-relay": partial(prompt_relay, only=MARK),
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("peer", choices=PEERS)
    for flag in ("--bootstrap", "--topic-prefix", "--metrics-port"):
        parser.add_argument(flag, required=True)
    given, registry = parser.parse_args(), CollectorRegistry()
    Gauge("interwoven_messages_total", "Messages processed", registry=registry).set_function(lambda: Done.messages)
    start_http_server(int(given.metrics_port), "127.0.0.1", registry)
    PEERS[given.peer](Settings(bootstrap=given.bootstrap, topic_prefix=given.topic_prefix))
