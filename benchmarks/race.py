"""Times programs on the same messages, one at a time, by the CPU seconds of their whole process."""

import os
import socket
import subprocess
import sys
import tempfile
import time
import urllib.request
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

import confluent_kafka
import psutil
from prometheus_client.parser import text_string_to_metric_families
from prometheus_client.samples import Sample

from benchmarks.feed import START, Feed, Shape
from interwoven.producers.topics import create_topics, delete_topics
from interwoven.schemas.settings import Settings
from interwoven.schemas.times import SECOND, format_time

ROOT = Path(__file__).resolve().parents[1]

# The longest that any one stage may take.
PATIENCE_SECONDS = 1800

_direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))


class Course(NamedTuple):
    assets: int
    shape: Shape
    learning_frames: int  # Untimed. HalfSpaceTrees scores nothing in its first 250 rows.
    lap_frames: int


@contextmanager
def local_broker() -> Iterator[str]:
    with tempfile.TemporaryDirectory() as folder:
        port, controller = map(str, _free_ports(2))
        env = {**os.environ, "KAFKA_PORT": port, "KAFKA_CONTROLLER_PORT": controller, "KAFKA_DIR": f"{folder}/kafka"}
        script = ROOT / "deploy/local/kafka.sh"
        try:
            yield subprocess.check_output([script, "start"], env=env, text=True).split()[-1]
        finally:
            subprocess.run([script, "stop"], env=env, check=True)


def rates(bootstrap: str, contestant: str, course: Course, laps: int) -> list[float]:
    """Messages for each CPU second, in each lap. The program is paused while a lap's messages are published."""
    settings = Settings(bootstrap=bootstrap, topic_prefix=f"bench-{contestant}-{course.assets}-{course.shape}")
    create_topics(settings)
    feed, [port] = Feed(course.assets), _free_ports(1)
    sent = _publish(settings, feed.messages(course.learning_frames + 50, "rows"))
    with tempfile.TemporaryFile("w+") as log:
        process = psutil.Popen(_command(contestant, settings, course, port), cwd=ROOT, stdout=log, stderr=log)
        try:
            _wait_for(sent, process, port)
            found = []
            for _ in range(laps):
                process.suspend()
                before, lap = (
                    sum(process.cpu_times()[:2]),
                    _publish(settings, feed.messages(course.lap_frames, course.shape)),
                )
                process.resume()
                _wait_for(sent := sent + lap, process, port)
                found.append(lap / (sum(process.cpu_times()[:2]) - before))
            if contestant == "worker":
                _check_it_did_the_work(port, course)
            return found
        except RuntimeError as error:
            log.seek(0)
            raise SystemExit(f"{contestant}: {error}\n{log.read()[-2000:]}") from None
        finally:
            process.kill()
            process.wait()
            delete_topics(settings)


def _command(contestant: str, settings: Settings, course: Course, port: int) -> list[str]:
    if contestant != "worker":
        return [
            sys.executable,
            "-m",
            "benchmarks.peers",
            contestant,
            str(settings.bootstrap),
            settings.topics.readings,
            str(port),
        ]
    until = format_time(START + course.learning_frames * SECOND)
    flags = [f"--bootstrap={settings.bootstrap}", f"--topic-prefix={settings.topic_prefix}", f"--metrics-port={port}"]
    return [sys.executable, "-m", "interwoven", "worker", *flags, f"--learn-until={until}"]


def _publish(settings: Settings, messages: Iterable[tuple[str, bytes]]) -> int:
    options = {"bootstrap.servers": settings.bootstrap, "enable.idempotence": True, "queue.buffering.max.messages": 0}
    producer, count, topic = confluent_kafka.Producer(options), 0, settings.topics.readings
    for key, value in messages:
        producer.produce(topic, value, key)
        count += 1
    if producer.flush(PATIENCE_SECONDS):
        raise RuntimeError("the broker did not take every message")
    return count


def _wait_for(messages: int, process: psutil.Popen, port: int) -> None:
    deadline = time.monotonic() + PATIENCE_SECONDS
    while process.poll() is None and time.monotonic() < deadline:
        with suppress(OSError):  # It is not serving yet.
            if _scrape(port, "interwoven_messages_total")[0].value >= messages:
                return
        time.sleep(0.25)
    raise RuntimeError(f"did not get through {messages:,} messages")


def _check_it_did_the_work(port: int, course: Course) -> None:
    monitored = sum(one.labels["status"] == "monitoring" for one in _scrape(port, "interwoven_asset_status"))
    rejected = sum(one.value for one in _scrape(port, "interwoven_rejected_total"))
    if monitored != course.assets or rejected:
        raise RuntimeError(f"monitored {monitored} of {course.assets} assets and rejected {rejected:.0f} messages")


def _scrape(port: int, name: str) -> list[Sample]:
    with _direct.open(f"http://127.0.0.1:{port}/metrics?name[]={name}", timeout=60) as response:
        return [one for family in text_string_to_metric_families(response.read().decode()) for one in family.samples]


def _free_ports(count: int) -> list[int]:
    with ExitStack() as stack:
        return [stack.enter_context(socket.create_server(("127.0.0.1", 0))).getsockname()[1] for _ in range(count)]
