"""The peers, each a program of its own: `python -m benchmarks.peers NAME PORT BOOTSTRAP TOPIC...`.

Each serves its count of messages under the name that a worker uses, so that all are timed in the same way.
"""

import sys
import tempfile
from collections import defaultdict
from collections.abc import Callable
from typing import Any

import msgspec
from prometheus_client import CollectorRegistry, Gauge, start_http_server

from interwoven.cli.service import collect_rarely
from interwoven.producers.client.polling import FETCHING, POLL_RECORDS
from interwoven.schemas.reading import Reading


class Done:
    messages = 0


def quix_with_river(bootstrap: str, topic: str) -> None:
    """The pipeline of river's own example, one for each asset. Models stay in memory, which spares Quix its store."""
    from quixstreams import Application
    from river import anomaly, compose, preprocessing

    models: defaultdict[str, Any] = defaultdict(
        lambda: compose.Pipeline(preprocessing.MinMaxScaler(), anomaly.HalfSpaceTrees(seed=42))
    )

    def detect(reading: dict[str, Any]) -> None:
        model = models[reading["asset"]]
        model.score_one(reading["values"])
        model.learn_one(reading["values"])
        Done.messages += 1

    with tempfile.TemporaryDirectory() as state:
        app = Application(bootstrap, consumer_group="quix", auto_offset_reset="earliest", state_dir=state)
        app.dataframe(app.topic(topic, value_deserializer="json")).update(detect)
        collect_rarely()
        app.run()


def bare_client(bootstrap: str, topic: str) -> None:
    """kafka-python set up as a worker sets it up, and msgspec: the limit for a worker."""
    decode, consumer = msgspec.json.Decoder(Reading).decode, _consumer(bootstrap, topic)
    while True:
        for records in consumer.poll(timeout_ms=200).values():
            for record in records:
                decode(record.value)
            Done.messages += len(records)


def bare_relay(bootstrap: str, topic: str, onward: str) -> None:
    """Copies each message as it is, without looking at it or committing."""
    from kafka import KafkaProducer

    producer = KafkaProducer(bootstrap_servers=bootstrap, metrics_enabled=False, batch_size=2**18, linger_ms=20)
    consumer = _consumer(bootstrap, topic)
    while True:
        records = [record for records in consumer.poll(timeout_ms=200).values() for record in records]
        for record in records:
            producer.send(onward, record.value, record.key)
        producer.flush()
        Done.messages += len(records)


def _consumer(bootstrap: str, topic: str) -> Any:
    from kafka import KafkaConsumer

    options = {"auto_offset_reset": "earliest", "metrics_enabled": False, "max_poll_records": POLL_RECORDS}
    consumer = KafkaConsumer(topic, bootstrap_servers=bootstrap, **options, **FETCHING)
    collect_rarely()
    return consumer


PEERS: dict[str, Callable[..., None]] = {"quix": quix_with_river, "bare": bare_client, "relay": bare_relay}

if __name__ == "__main__":
    name, port, *where = sys.argv[1:]
    registry = CollectorRegistry()
    Gauge("interwoven_messages_total", "Messages processed", registry=registry).set_function(lambda: Done.messages)
    start_http_server(int(port), "127.0.0.1", registry)
    PEERS[name](*where)
