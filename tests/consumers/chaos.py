"""Real workers on a real broker, under live load, while they and it are killed and frozen.

python -m tests.consumers.chaos [--assets 200] [--faults 50] [--seed 0] [--flaw NAME]
"""

import argparse
import itertools
import json
import random
import shutil
import signal
import tempfile
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from threading import Event

import confluent_kafka
import msgspec
from kafka.admin import ConfigResource

from interwoven.pipeline.engine import Engine
from interwoven.pipeline.ports import Message
from interwoven.producers.simulator.faults import Fault
from interwoven.producers.simulator.plant import Plant
from interwoven.schemas.alert import AlertLog
from interwoven.schemas.block import encode_block
from interwoven.schemas.settings import Settings
from interwoven.schemas.times import HOUR, MINUTE, format_time
from tests.feeds import START, command, state_of
from tests.programs import Broker, Cluster, eventually

PARTITIONS, SESSION_SECONDS, LEARNING_FRAMES, FRAMES_A_TICK, TICK_SECONDS = 8, 4, 300, 4, 0.25
SETTINGS = {"learn_for": "5h", "checkpoint_every": "3s", "session_timeout": f"{SESSION_SECONDS}s", "log_level": "debug"}

# Segments roll, and are compacted, within seconds.
COMPACTING = {"segment.ms": "2000", "min.cleanable.dirty.ratio": "0.01", "delete.retention.ms": "5000"}

KINDS = ["kill in a checkpoint", "kill in a restore", "freeze in a checkpoint", "restart the broker", "kill", "freeze"]


def load(cluster, assets, seed, stop):
    """Rows as JSON and as blocks, with faults coming and going on every other asset, and operators' commands."""
    rng, names = random.Random(seed), Plant(assets, 0, MINUTE).assets
    faults = [
        Fault(name, "bias", "power", (start + rng.randrange(20)) * HOUR, rng.randrange(1, 6) * HOUR)
        for name in names[::2]
        for start in range(6, 400, 30)
    ]
    plant = Plant(assets, START.value // 1000, MINUTE, seed, faults)
    producer = confluent_kafka.Producer({"bootstrap.servers": cluster.settings.bootstrap, "enable.idempotence": True})
    for tick in range(20_000):
        for block in plant.advance(FRAMES_A_TICK):
            name, values = block.header.asset, [encode_block(block)]
            if rng.random() < 0.1:
                rows = (dict(zip(block.header.sensors, row, strict=True)) for row in block.values.tolist())
                times = map(format_time, block.times.tolist())
                values = [
                    json.dumps({"asset": name, "time": at, "values": row}) for at, row in zip(times, rows, strict=True)
                ]
            if tick * FRAMES_A_TICK > LEARNING_FRAMES and rng.random() < 0.1 / assets:
                values.append(command(rng.choice(["ack", "accept", "relearn", "rollback", "forget"]), name))
            for value in values:
                producer.produce(cluster.topics.readings, value, name)
        producer.poll(0)
        if stop.wait(TICK_SECONDS) and plant.frames > 3 * LEARNING_FRAMES:
            break
    assert producer.flush(120) == 0


class Chaos:
    def __init__(self, cluster, broker, seed, flaw):
        self.cluster, self.broker, self.rng, self.flaw = cluster, broker, random.Random(seed), flaw
        self.workers, self.all, self.done = [], [], Counter()

    def start(self):
        self.all.append(self.cluster.worker(ready=False, flaw=self.flaw, **SETTINGS))
        self.workers.append(self.all[-1])
        return self.all[-1]

    def scale_to(self, count):
        while len(self.workers) < count:
            self.start()
        while len(self.workers) > count:
            worker = self.workers.pop(0)
            eventually(lambda worker=worker: worker.log("started") and any(one.log("saved") for one in self.all))
            assert worker.stop() == 0

    def inflict(self, kind):
        """It counts only if it struck where it was meant to."""
        for worker in self.workers:
            assert worker.process.poll() is None, worker.process.log.read_text()[-3000:]
        if kind == "restart the broker":
            eventually(lambda: all(one.log("started") for one in self.workers))  # With no broker, none would start.
            self.broker.kill()
            eventually(lambda: self.broker.run("start").returncode == 0)
        else:
            if "restore" in kind:
                self._kill(self.rng.choice(self.workers))
            worker = self._caught({"checkpoint": "saving", "restore": "restoring"}.get(kind.split()[-1]))
            if kind.startswith("kill"):
                self._kill(worker)
            else:
                time.sleep(SESSION_SECONDS + self.rng.uniform(1, 6))
                worker.process.send_signal(signal.SIGCONT)
        self.done[kind] += 1
        time.sleep(self.rng.uniform(0, 4))

    def _kill(self, worker):
        worker.process.kill()
        worker.process.wait()
        self.workers.remove(worker)
        self.start()

    def _caught(self, begin):
        """A worker that is stopped while this is the last event in its log, or anywhere."""
        if begin is None:
            worker = self.rng.choice(self.workers)
            eventually(lambda: worker.log("restored"), 180)
            worker.process.send_signal(signal.SIGSTOP)
            return worker
        deadline = time.monotonic() + 180
        while time.monotonic() < deadline:
            for worker in (one for one in self.workers if _last_event(one) == begin):
                worker.process.send_signal(signal.SIGSTOP)
                time.sleep(0.02)
                if _last_event(worker) == begin:
                    return worker
                worker.process.send_signal(signal.SIGCONT)
            time.sleep(0.002)
        raise AssertionError(f"no worker was seen {begin}")


def _last_event(worker):
    with worker.process.log.open("rb") as file:
        file.seek(max(worker.process.log.stat().st_size - 400, 0))
        return file.read().rpartition(b'"event": "')[2].partition(b'"')[0].decode()


def uninterrupted(cluster):
    """The alerts and states of one engine for each partition, on the messages as Kafka holds them."""
    engines, log = (
        [Engine(Settings(learn_for=SETTINGS["learn_for"]), guarded=True) for _ in range(PARTITIONS)],
        AlertLog(),
    )
    held = cluster.consume(cluster.topics.readings)
    for number, engine in enumerate(engines):
        own = (
            Message(one.value(), one.timestamp()[1], one.offset(), number) for one in held if one.partition() == number
        )
        log.add(engine.process(own).events)
    alerts = "".join(f"{msgspec.json.encode(alert).decode()}\n" for alert in log.alerts())
    return len(held), alerts, {name: state_of(asset) for one in engines for name, asset in one.roster.by_name.items()}


def run(folder, assets, kinds, seed=0, flaw=None, stages=(1, 4, 2)):
    """Returns what happened. It raises if the result is not that of an uninterrupted run."""
    with Broker(folder / "kafka") as broker, ThreadPoolExecutor(1) as threads:
        cluster, stop = Cluster(broker.address, "chaos", folder), Event()
        try:
            cluster.create_topics(PARTITIONS)
            with cluster.admin() as admin:
                admin.alter_configs([ConfigResource("topic", cluster.topics.state, COMPACTING)])
            chaos, loading = Chaos(cluster, broker, seed, flaw), threads.submit(load, cluster, assets, seed, stop)
            for stage, count in enumerate(stages):
                chaos.scale_to(count)
                for kind in kinds[stage * len(kinds) // len(stages) : (stage + 1) * len(kinds) // len(stages)]:
                    assert not loading.done(), loading.exception()
                    chaos.inflict(kind)
            stop.set()
            loading.result()
            messages, alerts, states = uninterrupted(cluster)
            eventually(lambda: sum(cluster.committed(PARTITIONS)) == messages, 600)
            chaos.scale_to(0)
            assert cluster.alerts() == alerts != "", "the alerts differ"
            assert not any(worker.log("state_lost") for worker in chaos.all), "state was lost"
            saved = cluster.saved_states()
            assert not [name for name in saved | states if saved.get(name) != states.get(name)], "the states differ"
            kept, written = cluster.held_and_written(cluster.topics.state)
            assert kept < 0.9 * written, "the state topic was hardly compacted"
        finally:
            stop.set()
            cluster.stop()
    events = Counter(line.get("event") for worker in chaos.all for line in worker.log())
    return {
        "faults": dict(chaos.done),
        "messages": messages,
        "alerts": alerts.count("\n"),
        "models": sum("model" in state for state in states.values()),
        "state records written, and left by compaction": (written, kept),
        **{event: events[event] for event in ("saved", "restored", "revoked", "lost", "not_committed", "superseded")},
    }


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    for flag, default in (("--assets", 200), ("--faults", 50), ("--seed", 0)):
        parser.add_argument(flag, type=int, default=default)
    parser.add_argument("--flaw", choices=["resumes_one_late", "sweeps_everything"], help="the run must then fail")
    options = parser.parse_args()
    kinds = list(itertools.islice(itertools.cycle(KINDS), options.faults))
    random.Random(options.seed).shuffle(kinds)
    folder = Path(tempfile.mkdtemp(prefix="interwoven-chaos-"))
    print(f"The workers' logs are in {folder}, and stay if the run fails", flush=True)
    print(json.dumps(run(folder, options.assets, kinds, options.seed, options.flaw), indent=2))
    shutil.rmtree(folder)
