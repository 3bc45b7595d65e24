"""From publishing a reading until the broker has the alert event that it opens, while a worker is half busy."""

import time
from collections.abc import Iterator
from contextlib import closing
from itertools import count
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
LAPS, LAP_SECONDS = 3, 10
FAULTS_A_SECOND = 10

# A fault adds this to a sensor, for so many frames.
BIAS, FAULT_FRAMES = 3, 6

Sent = dict[tuple[str, str], float]  # When each faulty reading was published, by its asset and time.


def results(bench: Bench) -> Iterator[Result]:
    entry = Entry("worker", ASSETS, "rows", 600)
    with running(bench, entry._replace(program="prompt-relay")) as relay:
        relay_rate = _half_rate(relay)
        copied = _delays(relay, relay_rate)
    with running(bench, entry) as worker:
        rate = _half_rate(worker)
        own = _delays(worker, rate)
    with running(bench, entry._replace(program="alerting-relay")) as relay:
        passed = _delays(relay, rate)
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


def _delays(runner: Runner, rate: float) -> list[float]:
    settings, sent, faults = runner.fleet.settings, Sent(), 0
    _stamp_alerts_by_the_broker(settings)
    for _ in range(LAPS):
        rows = list(runner.fleet.rows(int(rate * LAP_SECONDS / ASSETS)))
        faulty = _add_faults(rows, int(rate / FAULTS_A_SECOND))
        faults += len(faulty) // FAULT_FRAMES
        runner.fleet.feed(_noting(paced(rows, rate), faulty, sent))
    time.sleep(1)
    delays = [stored - sent[key] for key, stored in _stored(settings) if key in sent]
    if len(delays) < 0.9 * faults:
        raise SystemExit(f"{runner.entry.program} told of {len(delays)} of {faults} faults")
    return delays


def _add_faults(rows: list[tuple[str, bytes]], every: int) -> dict[int, tuple[str, str]]:
    """The assets and their sensors take turns. Returns the asset and time of each row that was changed."""
    changed, apart = {}, every // ASSETS * ASSETS + 1
    for number, first in enumerate(range(0, len(rows) - FAULT_FRAMES * ASSETS, apart)):
        for at in range(first, first + FAULT_FRAMES * ASSETS, ASSETS):
            reading = msgspec.json.decode(rows[at][1])
            reading["values"][SENSORS[number % len(SENSORS)]] += BIAS
            rows[at], changed[at] = (rows[at][0], msgspec.json.encode(reading) + MARK), (rows[at][0], reading["time"])
    return changed


def _noting(
    rows: Iterator[tuple[str, bytes]], faulty: dict[int, tuple[str, str]], sent: Sent
) -> Iterator[tuple[str, bytes]]:
    for at, row in zip(count(), rows):
        if at in faulty:
            sent[faulty[at]] = time.time()
        yield row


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
