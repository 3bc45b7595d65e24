"""From publishing a reading until the broker has the alert event that it opens, while a worker is half busy."""

import time
from collections.abc import Iterator
from contextlib import closing
from statistics import median

import msgspec
import numpy as np
from confluent_kafka import Consumer, TopicPartition
from confluent_kafka.admin import AdminClient, AlterConfigOpType, ConfigEntry, ConfigResource

from benchmarks.feed import SENSORS
from benchmarks.programs import paced
from benchmarks.speed.peers import MARK
from benchmarks.speed.race import Entry, Runner, running
from benchmarks.speed.timing import Bench, Result, seconds
from interwoven.schemas.settings import Settings

ASSETS = 100
FAULTS_A_SECOND = 4

# A worker tells of each fault once, and a relay passes on each of its frames.
WARM_UP_SECONDS, WORKER_SECONDS, RELAY_SECONDS = 3, 75, 20

# A fault adds this to a sensor, for so many frames.
BIAS, FAULT_FRAMES = 3, 6

Sent = dict[tuple[str, str], float]  # When each faulty reading was published, by its asset and time.


def results(bench: Bench) -> Iterator[Result]:
    entry = Entry("worker", ASSETS, "rows", 600)
    with running(bench, entry._replace(program="prompt-relay")) as relay:
        relay_rate = _half_rate(relay)
        copied = _delays(relay, relay_rate, RELAY_SECONDS)
    with running(bench, entry) as worker:
        rate = _half_rate(worker)
        own = _delays(worker, rate, WORKER_SECONDS)
    with running(bench, entry._replace(program="alerting-relay")) as relay:
        passed = _delays(relay, rate, RELAY_SECONDS)
    for name, peer, peer_rate, target in (
        ("a bare relay at half of its own", copied, relay_rate, 1 / 3),
        ("a relay of the faulty readings alone, at the same rate", passed, rate, None),
    ):
        ratio = float(np.quantile(peer, 0.99) / np.quantile(own, 0.99))
        yield Result(f"p99 to an alert at half load / {name}", ratio, target, _told(own, rate), _told(peer, peer_rate))


def _told(delays: list[float], rate: float) -> str:
    p99, middle = (seconds(float(np.quantile(delays, share))) for share in (0.99, 0.5))
    return f"{p99}, median {middle}, of {len(delays):,} at {round(rate, -2):,.0f} rows/s"


def _half_rate(runner: Runner) -> float:
    return 0.5 / median(runner.lap().wall for _ in range(3))


def _delays(runner: Runner, rate: float, length: int) -> list[float]:
    settings, sent = runner.fleet.settings, Sent()
    _stamp_alerts_by_the_broker(settings)
    rows = runner.fleet.rows(int(rate * (WARM_UP_SECONDS + length) / ASSETS))
    runner.fleet.feed(_with_faults(paced(rows, rate), rate, sent))
    time.sleep(1)
    delays = [stored - sent[key] for key, stored in _stored(settings) if key in sent]
    if len(delays) < 0.9 * len(sent) / FAULT_FRAMES:
        raise SystemExit(f"{runner.entry.program} told of {len(delays)} of {len(sent) // FAULT_FRAMES} faults")
    return delays


def _with_faults(rows: Iterator[tuple[str, bytes]], rate: float, sent: Sent) -> Iterator[tuple[str, bytes]]:
    """The assets and their sensors take turns."""
    apart = int(rate / FAULTS_A_SECOND) // ASSETS * ASSETS + 1
    for at, (name, row) in enumerate(rows):
        fault, since = divmod(at, apart)
        if since % ASSETS == 0 and since < FAULT_FRAMES * ASSETS:
            reading = msgspec.json.decode(row)
            reading["values"][SENSORS[fault % len(SENSORS)]] += BIAS
            row = msgspec.json.encode(reading) + MARK
            if at > rate * WARM_UP_SECONDS:
                sent[name, reading["time"]] = time.time()
        yield name, row


def _stamp_alerts_by_the_broker(settings: Settings) -> None:
    entry = ConfigEntry("message.timestamp.type", "LogAppendTime", incremental_operation=AlterConfigOpType.SET)
    admin = AdminClient({"bootstrap.servers": settings.bootstrap, "log_level": 3})
    topic = ConfigResource("topic", settings.topics.alerts, incremental_configs=[entry])
    admin.incremental_alter_configs([topic])[topic].result(30)


def _stored(settings: Settings) -> Iterator[tuple[tuple[str, str], float]]:
    """The asset and time of each marked reading and opened alert on the alerts topic, and when it got there."""
    with closing(Consumer({"bootstrap.servers": settings.bootstrap, "group.id": "latency"})) as consumer:
        consumer.assign([start := TopicPartition(settings.topics.alerts, 0, 0)])
        left = consumer.get_watermark_offsets(start, timeout=30)[1]
        while left > 0 and (records := consumer.consume(min(left, 10_000), 30)):
            left -= len(records)
            for record in records:
                stored = record.timestamp()[1] / 1000
                if record.value().endswith(MARK):
                    yield ((reading := msgspec.json.decode(record.value()))["asset"], reading["time"]), stored
                elif b'"opened"' in record.value():
                    yield ((alert := msgspec.json.decode(record.value())["alert"])["asset"], alert["fired_at"]), stored
