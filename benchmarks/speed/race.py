"""Workers, routers and their peers on the same backlogs, by the CPU time of each whole process."""

import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, nullcontext
from typing import Literal, NamedTuple
from uuid import uuid4

from benchmarks.feed import SENSORS
from benchmarks.fleet import Fleet, fleet_of, wait_until
from benchmarks.programs import publish, scrape
from benchmarks.speed.timing import Bench, Lap, Laps, Result, compared, in_turns

# HalfSpaceTrees scores nothing in its first 250 rows.
QUIX_WARM_UP, WARM_UP = 260, 20


class Entry(NamedTuple):
    program: str  # worker, route or a peer.
    assets: int
    shape: Literal["rows", "tags", "narrow", "blocks"]
    frames: int  # In a lap.


class Runner:
    """One program on topics of its own."""

    def __init__(self, entry: Entry, fleet: Fleet, topic: str) -> None:
        self.entry, self.fleet, self._sent, self._frames = entry, fleet, 0, 0
        self._topic, self._counter = topic, "messages_total"
        if entry.program == "worker":
            self.process = fleet.start()
            fleet.settle()
        elif entry.program == "route":
            self._counter = "source_messages_total"
            self.process = fleet.serve("route", self._topic, f"--preset={entry.shape.replace('rows', 'wide')}")
        else:
            fleet.skip_learning()
            self.process = fleet.serve(entry.program, module="benchmarks.speed.peers")
        self._send(QUIX_WARM_UP if entry.program == "quix" else WARM_UP)
        wait_until(self._is_done)

    def lap(self) -> Lap:
        """For a message or, in blocks, a row. The program is paused while they are published."""
        self.process.process.suspend()
        before, messages = self.process.cpu_seconds(), self._send(self.entry.frames)
        self.process.process.resume()
        began = time.monotonic()
        wait_until(self._is_done)
        lap = Lap(self.process.cpu_seconds() - before, time.monotonic() - began)
        return lap.over(self.entry.frames * self.entry.assets if self.entry.shape == "blocks" else messages)

    def check_it_did_the_work(self) -> None:
        process, assets = self.process, self.entry.assets
        if self.entry.program == "worker":
            statuses = [one.labels["status"] for one in scrape(process.port, "interwoven_asset_status")]
            if statuses != ["monitoring"] * assets or process.total("rejected_total"):
                raise SystemExit(f"{self.entry} rejected messages, or did not monitor every asset")
        elif self.entry.program == "route":
            wait_until(lambda: process.total("source_readings_total") == self._frames * assets * len(SENSORS))

    def _send(self, frames: int) -> int:
        count = publish(self.fleet.settings, getattr(self.fleet, self.entry.shape)(frames), self._topic)
        self._sent, self._frames = self._sent + count, self._frames + frames
        return count

    def _is_done(self) -> bool:
        return self.process.total(self._counter) >= self._sent


@contextmanager
def running(bench: Bench, entry: Entry) -> Iterator[Runner]:
    own = fleet_of(bench.bootstrap, uuid4().hex, entry.assets, entry.program == "worker", bench.seed)
    plants = fleet_of(bench.bootstrap, uuid4().hex, 0, False) if entry.program == "route" else nullcontext()
    with plants as plant, own as fleet:
        yield Runner(entry, fleet, (plant or fleet).settings.topics.readings)


def race(bench: Bench, *entries: Entry) -> list[Laps]:
    with ExitStack() as stack:
        runners = [stack.enter_context(running(bench, entry)) for entry in entries]
        laps = in_turns(bench.laps, *(runner.lap for runner in runners))
        for runner in runners:
            runner.check_it_did_the_work()
        return laps


def workers(bench: Bench) -> Iterator[Result]:
    one, quix, bare, confluent, blocks, many, quix_many = race(
        bench,
        Entry("worker", 1, "rows", 200_000),
        Entry("quix", 1, "rows", 50_000),
        Entry("bare", 1, "rows", 200_000),
        Entry("confluent", 1, "rows", 200_000),
        Entry("worker", 1, "blocks", 1_000_000),
        Entry("worker", 1000, "rows", 200),
        Entry("quix", 1000, "rows", 30),
    )
    yield compared("Worker, JSON rows / Quix Streams with river", one, quix, 3)
    yield compared("Worker, JSON rows / bare kafka-python", one, bare, 0.7)
    yield compared("Worker, JSON rows / bare confluent-kafka", one, confluent)
    yield compared("Worker, a row of a block / Quix Streams with river on JSON rows", blocks, quix, 20)
    yield compared("Worker, 1,000 assets / worker, 1 asset", many, one, 0.6)
    yield compared("Worker, 1,000 assets / Quix Streams with river", many, quix_many, 3)
    tags, bare, confluent = race(
        bench, *(Entry(program, 20, "tags", 400) for program in ("worker", "bare", "confluent"))
    )
    yield compared("Worker, one tag a message / bare kafka-python", tags, bare, 0.6)
    yield compared("Worker, one tag a message / bare confluent-kafka", tags, confluent)


def routers(bench: Bench) -> Iterator[Result]:
    for name, entry in {"wide": Entry("route", 100, "rows", 500), "narrow": Entry("route", 20, "narrow", 100)}.items():
        own, peer = race(bench, entry, entry._replace(program="relay"))
        yield compared(f"`route`, {name} JSON / bare relay", own, peer, 0.5)
