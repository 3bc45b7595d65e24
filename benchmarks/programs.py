"""A broker of the benchmark's own, and an ordinary producer and scraper."""

import os
import socket
import subprocess
import tempfile
import time
import urllib.request
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

import confluent_kafka
from prometheus_client.parser import text_string_to_metric_families
from prometheus_client.samples import Sample

from interwoven.schemas.settings import Settings

ROOT = Path(__file__).resolve().parents[1]

# The longest that any one stage may take.
PATIENCE_SECONDS = 1800

_direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))


@contextmanager
def local_broker() -> Iterator[str]:
    with tempfile.TemporaryDirectory() as folder:
        port, controller = map(str, free_ports(2))
        env = {**os.environ, "KAFKA_PORT": port, "KAFKA_CONTROLLER_PORT": controller, "KAFKA_DIR": f"{folder}/kafka"}
        script = ROOT / "deploy/local/kafka.sh"
        try:
            yield subprocess.check_output([script, "start"], env=env, text=True).split()[-1]
        finally:
            subprocess.run([script, "stop"], env=env, check=True)


def publish(settings: Settings, messages: Iterable[tuple[str, bytes]], topic: str | None = None) -> int:
    options = {"bootstrap.servers": settings.bootstrap, "enable.idempotence": True, "queue.buffering.max.messages": 0}
    producer, count, topic = confluent_kafka.Producer(options), 0, topic or settings.topics.readings
    for key, value in messages:
        producer.produce(topic, value, key)
        if (count := count + 1) % 1000 == 0:
            producer.poll(0)  # It keeps what was delivered until then.
    if producer.flush(PATIENCE_SECONDS):
        raise RuntimeError("the broker did not take every message")
    return count


def paced(messages: Iterable[tuple[str, bytes]], rate: float) -> Iterator[tuple[str, bytes]]:
    began = time.monotonic()
    for number, message in enumerate(messages):
        if (early := began + number / rate - time.monotonic()) > 0:
            time.sleep(early)
        yield message


def fetch(port: int, path: str) -> str:
    with _direct.open(f"http://127.0.0.1:{port}{path}", timeout=60) as response:
        return str(response.read().decode())


def scrape(port: int, name: str) -> list[Sample]:
    families = text_string_to_metric_families(fetch(port, f"/metrics?name[]={name}"))
    return [one for family in families for one in family.samples]


def free_ports(count: int) -> list[int]:
    with ExitStack() as stack:
        return [stack.enter_context(socket.create_server(("127.0.0.1", 0))).getsockname()[1] for _ in range(count)]
