"""The peers, each a program of its own: `python -m benchmarks.peers NAME BOOTSTRAP TOPIC PORT`.

Each serves its count of messages under the name that a worker uses, so that all are timed in the same way.
"""

import sys
import tempfile
from collections import defaultdict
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
    from kafka import KafkaConsumer

    decode = msgspec.json.Decoder(Reading).decode
    consumer = KafkaConsumer(
        topic,
        bootstrap_servers=bootstrap,
        auto_offset_reset="earliest",
        metrics_enabled=False,
        max_poll_records=POLL_RECORDS,
        **FETCHING,
    )
    collect_rarely()
    while True:
        for records in consumer.poll(timeout_ms=200).values():
            for record in records:
                decode(record.value)
            Done.messages += len(records)


PEERS = {"quix": quix_with_river, "bare": bare_client}

if __name__ == "__main__":
    name, bootstrap, topic, port = sys.argv[1:]
    registry = CollectorRegistry()
    Gauge("interwoven_messages_total", "Messages processed", registry=registry).set_function(lambda: Done.messages)
    start_http_server(int(port), "127.0.0.1", registry)
    PEERS[name](bootstrap, topic)
