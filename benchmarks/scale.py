"""What workers need, and how they hand over: `python -m benchmarks.scale [NAME…]`."""

import signal
import sys
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from datetime import datetime
from statistics import median

from benchmarks.agent import agent, siblings
from benchmarks.fleet import Fleet, Process, fleet_of, wait_until
from benchmarks.programs import fetch, local_broker, paced, publish, scrape
from interwoven.producers.client.connecting import open_admin
from interwoven.producers.simulator.plant import Plant
from interwoven.schemas.block import encode_block
from interwoven.schemas.times import MINUTE, SECOND

Lines = Iterator[str]


def traffic(bootstrap: str) -> Lines:
    with fleet_of(bootstrap, "traffic", 1000) as fleet:
        yield f"the whole state of 1,000 assets: {_state_megabytes(fleet):.0f} MB on the broker"
        for share, every in (("all", 1), ("a tenth", 10), ("none", 0)):
            before, worker = _state_megabytes(fleet), fleet.start()
            fleet.settle()
            fleet.feed(fleet.rows(20, every) if every else [])
            began = time.monotonic()
            fleet.stop(worker)
            written = f"{_state_megabytes(fleet) - before:.1f} MB"
            yield f"a checkpoint when {share} reported: {written}, and a stop in {time.monotonic() - began:.1f} s"


def handover(bootstrap: str) -> Lines:
    """Each figure is for 500 assets that move, and runs until the last of them is shown by its new worker."""
    with fleet_of(bootstrap, "handover", 1000) as fleet:
        first = fleet.start()
        for gently in (True, False):
            fleet.settle()
            fleet.feed(fleet.rows(20))
            second = fleet.start()
            fleet.settle()
            if gently:
                gap = _when(second, "restored")[-1] - _when(first, "revoked")[0]
                yield f"to a worker that joins: {gap:.1f} s"
            fleet.feed(fleet.rows(20 if gently else 300))
            began = time.monotonic()
            fleet.stop(second, gently)
            fleet.settle()
            how = "gets SIGTERM" if gently else "is killed 5 minutes of readings after its checkpoint"
            yield f"from one that {how}: {time.monotonic() - began:.1f} s"


def cpu(bootstrap: str) -> Lines:
    """The counts take turns, so that a machine whose speed drifts favours none."""
    laps: dict[int, list[float]] = {1: [], 2: [], 4: []}
    with fleet_of(bootstrap, "cpu", 1000) as fleet:
        for count in [*laps] * 3:
            while len(fleet.workers) > count:
                fleet.stop(fleet.workers[-1])
            while len(fleet.workers) < count:
                fleet.start()
            fleet.settle()
            fleet.feed(fleet.rows(20))
            laps[count] += [_lap(fleet, 200) for _ in range(3)]
    for count, costs in laps.items():
        spread, change = f"({min(costs):.1f} to {max(costs):.1f})", median(costs) / median(laps[1]) - 1
        yield f"{count} at work: {median(costs):.1f} µs a row {spread}, {change:+.0%}"


def live(bootstrap: str) -> Lines:
    """Rows that come evenly in real time, so that polls are small. No checkpoint or scrape falls within it."""
    with fleet_of(bootstrap, "live", 1000) as fleet:
        worker = fleet.start()
        fleet.settle()
        fleet.feed(fleet.rows(20))
        for rate in (100, 1000, 10_000):
            before, began = worker.cpu_seconds(), time.monotonic()
            publish(fleet.settings, paced(fleet.rows(rate // 50), rate))
            share = (worker.cpu_seconds() - before) / (time.monotonic() - began)
            yield f"{rate:,} rows a second: {share:.0%} of a core"


def flood(bootstrap: str) -> Lines:
    """Every message has a new name, or is not a reading."""
    with fleet_of(bootstrap, "flood", 100) as fleet:
        worker, sizes = fleet.start(), []
        fleet.settle()
        [(_, row)], before = list(fleet.rows(1, 100)), worker.cpu_seconds()
        for lap in range(5):
            names = (f"junk-{lap}-{number}" for number in range(100_000))
            fleet.feed(
                ((name, row.replace(b"asset-0", name.encode())[: None if name[-1] > "1" else 99]) for name in names),
            )
            sizes.append(f"{worker.megabytes():.0f}")
        cost, real = (worker.cpu_seconds() - before) / 0.5, len(scrape(worker.port, "interwoven_asset_score"))
        yield f"MB after each 100,000 messages: {', '.join(sizes)}; {cost:.0f} µs each; {real} of 100 real assets kept"


def endurance(bootstrap: str) -> Lines:
    """A fifth of the rows are JSON, and the rest are blocks of a hundred."""
    with fleet_of(bootstrap, "endurance", 200) as fleet:
        worker, sizes = fleet.start(), []
        fleet.settle()
        for _ in range(10):
            fleet.feed(fleet.rows(1000))
            fleet.feed(fleet.blocks(4000))
            _scrape_seconds(worker)
            sizes.append(f"{worker.megabytes():.0f}")
        counts = (
            f"{worker.total('checkpoints_total'):.0f} checkpoints and {worker.total('rejected_total'):.0f} rejected"
        )
        yield f"MB with 200 assets after each million rows: {', '.join(sizes)}; {counts}"


def storm(bootstrap: str) -> Lines:
    """Simulated machines of 10 sensors, all of which finish learning with the same frame."""
    with fleet_of(bootstrap, "storm", 1000, learned=False) as fleet:
        plant, first = Plant(1000, 1_700_000_000 * SECOND, MINUTE), fleet.start("--learn-for=8h")

        def frames(count: int) -> Iterable[tuple[str, bytes]]:
            return ((block.header.asset, encode_block(block)) for block in plant.advance(count))

        fleet.feed(frames(479))
        began, scrapes = time.monotonic(), []
        publish(fleet.settings, frames(3))
        second = fleet.start("--learn-for=8h")
        while (
            sum(len(scrape(one.port, "interwoven_asset_score")) for one in fleet.workers if one.total("assets")) < 1000
        ):
            scrapes.append(_scrape_seconds(first))
            time.sleep(2)
        joined = _when(second, "restored")[-1] - _when(second, "started")[0]
        yield f"1,000 fits in {time.monotonic() - began:.0f} s; a second worker had its share after {joined:.1f} s"
        yield f"slowest of {len(scrapes)} scrapes: {max(scrapes):.1f} s; partitions lost: {len(first.events('lost'))}"


def _lap(fleet: Fleet, frames: int) -> float:
    """CPU microseconds a row, checkpoints included. Workers are paused while the rows are published."""
    done = fleet.total("messages_total")
    for worker in fleet.workers:
        worker.process.suspend()
    before, rows = sum(one.cpu_seconds() for one in fleet.workers), publish(fleet.settings, fleet.rows(frames))
    for worker in fleet.workers:
        worker.process.resume()
    wait_until(lambda: fleet.total("messages_total") >= done + rows)
    return (sum(one.cpu_seconds() for one in fleet.workers) - before) / rows * 1e6


def _scrape_seconds(worker: Process) -> float:
    began = time.monotonic()
    fetch(worker.port, "/metrics")
    return time.monotonic() - began


def _when(worker: Process, event: str) -> list[float]:
    return [datetime.fromisoformat(line["time"]).timestamp() for line in worker.events(event)]


def _state_megabytes(fleet: Fleet) -> float:
    with closing(open_admin(fleet.settings)) as admin:
        folders = [folder for broker in admin.describe_log_dirs() for folder in broker["log_dirs"]]
    topics = [topic for folder in folders for topic in folder["topics"] if topic["name"] == fleet.settings.topics.state]
    return float(sum(partition["partition_size"] for topic in topics for partition in topic["partitions"]) / 1e6)


MEASURES: dict[str, Callable[[str], Lines]] = {
    measure.__name__: measure for measure in (traffic, handover, cpu, live, endurance, flood, storm, agent, siblings)
}

if __name__ == "__main__":
    if unknown := set(sys.argv[1:]) - MEASURES.keys():
        raise SystemExit(f"there is no {unknown.pop()}: choose from {', '.join(MEASURES)}")
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # So that the broker and the workers are stopped.
    with local_broker() as address:
        for name in sys.argv[1:] or MEASURES:
            for line in MEASURES[name](address):
                print(f"{name}: {line}", flush=True)
