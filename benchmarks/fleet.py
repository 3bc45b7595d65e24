"""A large fleet that has learned already, and workers to serve it."""

import json
import sys
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, contextmanager, suppress
from functools import cache
from typing import Any

import msgspec
import numpy as np
import psutil

from benchmarks.feed import SENSORS, START, Feed
from benchmarks.programs import PATIENCE_SECONDS, ROOT, free_ports, publish, scrape
from interwoven.api.placement import PARTITIONERS
from interwoven.consumers.state.ledger import Ledger
from interwoven.consumers.state.records import Manifest
from interwoven.consumers.state.topics import KafkaStore, Reader
from interwoven.pipeline.asset import Asset
from interwoven.pipeline.engine import Engine
from interwoven.pipeline.snapshot import snapshot
from interwoven.producers.client.sending import Sender
from interwoven.producers.topics import create_topics, delete_topics
from interwoven.schemas.block import Block, BlockHeader, encode_block
from interwoven.schemas.settings import Settings
from interwoven.schemas.times import SECOND, format_time

# Fitting thousands of assets would take an hour, so they are copies of these few, each of which fills its sample.
ORIGINALS = 8
LEARNING_FRAMES = 9000
LEARN_FOR = "8500s"

BLOCK_ROWS = 100


class Process:
    def __init__(self, settings: Settings, module: str, *arguments: str) -> None:
        [self.port], self._log = free_ports(1), tempfile.NamedTemporaryFile("r")  # noqa: SIM115
        own = [f"--bootstrap={settings.bootstrap}", f"--topic-prefix={settings.topic_prefix}"]
        command = [sys.executable, "-m", module, *arguments, *own, f"--metrics-port={self.port}"]
        with open(self._log.name, "a") as log:  # noqa: PTH123
            self.process = psutil.Popen(command, stderr=log, cwd=ROOT)

    def total(self, name: str) -> float:
        if self.process.poll() is not None:
            self._log.seek(0)
            raise SystemExit(f"{' '.join(map(str, self.process.args))} ended:\n{self._log.read()[-2000:]}")
        with suppress(OSError):  # It is not serving yet.
            return sum(one.value for one in scrape(self.port, f"interwoven_{name}"))
        return 0

    def events(self, event: str) -> list[dict[str, Any]]:
        self._log.seek(0)
        return [line for line in map(json.loads, self._log.read().split("\n")[:-1]) if line.get("event") == event]

    def cpu_seconds(self) -> float:
        return float(sum(self.process.cpu_times()[:2]))

    def megabytes(self) -> float:
        return float(self.process.memory_info().rss / 1e6)


class Fleet:
    """Assets of 50 sensors at 1 Hz, on 12 partitions."""

    def __init__(self, settings: Settings, assets: int, seed: int) -> None:
        self.settings, self.names = settings, [f"asset-{number}" for number in range(assets)]
        self._feed, self._frame = Feed(min(assets, ORIGINALS), seed), 0
        self.workers: list[Process] = []
        self._seed = seed

    def skip_learning(self) -> None:
        self.next_blocks(LEARNING_FRAMES)

    def learn(self) -> None:
        self.skip_learning()
        originals, state = _originals(min(len(self.names), ORIGINALS), self._seed), self.settings.topics.state
        with closing(Reader(self.settings)) as reader, closing(Sender(self.settings, state, compressed=True)) as sender:
            store, count = KafkaStore(reader, sender, reader.commit), reader.partitions
            for number in range(count):
                ledger = Ledger(store, reader.group, number)
                manifest = Manifest(0, reader.topic_id(), count, msgspec.msgpack.encode(self.settings), {}, [])
                for at, name in enumerate(self.names):
                    if PARTITIONERS["crc32"](name.encode(), count) == number:
                        (copy := originals[at % ORIGINALS]).name = name
                        manifest.assets[name] = {key: ledger.put(data) for key, data in snapshot(copy).items()}
                ledger.save(manifest)

    def rows(self, frames: int, every: int = 1) -> Iterator[tuple[str, bytes]]:
        """JSON readings, with the assets, or every so-many-th of them, taking turns."""
        for at, values in self._frames(frames):
            tails = [msgspec.json.encode({"time": at, "values": own})[1:] for own in values]
            for number, name in list(enumerate(self.names))[::every]:
                yield name, b'{"asset":"%s",%s' % (name.encode(), tails[number % ORIGINALS])

    def tags(self, frames: int) -> Iterator[tuple[str, bytes]]:
        for at, name, tag, value in self._values(frames):
            yield name, msgspec.json.encode({"asset": name, "time": at, "values": {tag: value}})

    def narrow(self, frames: int) -> Iterator[tuple[str, bytes]]:
        """As a plant has it, keyed by tag."""
        for at, name, tag, value in self._values(frames):
            yield tag, msgspec.json.encode({"machine": name, "tag": tag, "value": value, "ts": at})

    def blocks(self, frames: int) -> Iterator[tuple[str, bytes]]:
        for first in range(0, frames, BLOCK_ROWS):
            blocks = self.next_blocks(min(BLOCK_ROWS, frames - first))
            for number, name in enumerate(self.names):
                original = blocks[number % ORIGINALS]
                yield name, encode_block(Block(BlockHeader(name, tuple(SENSORS)), original.times, original.values))

    def start(self, *flags: str) -> Process:
        return self.serve("worker", *flags or [f"--learn-for={LEARN_FOR}"])

    def serve(self, *arguments: str, module: str = "interwoven") -> Process:
        self.workers.append(Process(self.settings, module, *arguments))
        return self.workers[-1]

    def stop(self, worker: Process, gently: bool = True) -> None:
        with suppress(psutil.NoSuchProcess):
            worker.process.terminate() if gently else worker.process.kill()
        worker.process.wait()
        self.workers.remove(worker)

    def total(self, name: str) -> float:
        return sum(worker.total(name) for worker in self.workers)

    def feed(self, messages: Iterable[tuple[str, bytes]]) -> None:
        target = self.total("messages_total") + publish(self.settings, messages)
        wait_until(lambda: self.total("messages_total") >= target)

    def settle(self) -> None:
        """Until every worker has its share."""

        def is_settled() -> bool:
            counts = [worker.total("assets") for worker in self.workers]
            return sum(counts) == len(self.names) and min(counts) > 0.6 * len(self.names) / len(counts)

        wait_until(is_settled)

    def next_blocks(self, frames: int) -> list[Block]:
        """One for each of the originals."""
        times, self._frame = START + (self._frame + np.arange(frames)) * SECOND, self._frame + frames
        originals = enumerate(self._feed.next_rows(frames))
        return [Block(BlockHeader(str(at), tuple(SENSORS)), times, values) for at, values in originals]

    def _frames(self, frames: int) -> Iterator[tuple[str, list[dict[str, float]]]]:
        blocks = self.next_blocks(frames)
        for row, at in enumerate(blocks[0].times.tolist()):
            yield format_time(at), [dict(zip(SENSORS, block.values[row].tolist(), strict=True)) for block in blocks]

    def _values(self, frames: int) -> Iterator[tuple[str, str, str, float]]:
        for at, values in self._frames(frames):
            for number, name in enumerate(self.names):
                yield from ((at, name, *pair) for pair in values[number % ORIGINALS].items())


@cache
def _originals(count: int, seed: int) -> list[Asset]:
    engine = Engine(settings := Settings(learn_for=LEARN_FOR), provisional_fits=False)
    engine.process_blocks(Fleet(settings, count, seed).next_blocks(LEARNING_FRAMES), time.time_ns() // 1000)
    return list(engine.roster.by_name.values())


@contextmanager
def fleet_of(bootstrap: str, name: str, assets: int, learned: bool = True, seed: int = 0) -> Iterator[Fleet]:
    fleet = Fleet(Settings(bootstrap=bootstrap, topic_prefix=name), assets, seed)
    create_topics(fleet.settings)
    try:
        if learned:
            fleet.learn()
        yield fleet
    finally:
        for worker in list(fleet.workers):
            fleet.stop(worker, gently=False)
        delete_topics(fleet.settings)


def wait_until(is_done: Callable[[], object]) -> None:
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not is_done():
        if time.monotonic() > deadline:
            raise SystemExit("the workers did not get there")
        time.sleep(0.1)
