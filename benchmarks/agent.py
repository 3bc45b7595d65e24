"""What the fleet agent needs for many lines of ten machines with a month of jams, and for many siblings."""

import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import msgspec
import numpy as np

from benchmarks.cascades import spells_of
from benchmarks.feed import SENSORS, Feed
from benchmarks.fleet import Process, fleet_of, wait_until
from benchmarks.programs import fetch, publish, scrape
from interwoven.consumers.fleet.agent import MOMENTS, WINDOW
from interwoven.producers.simulator.line import MODES, Line
from interwoven.schemas.summary import Summary
from interwoven.schemas.times import DAY, MINUTE

LINES, MACHINES = 100, 10
SIBLINGS = 980  # As many as fleet.max_sampled allows.
MONTH = 30 * DAY // MINUTE


def _summaries() -> Iterator[tuple[str, bytes]]:
    for number in range(LINES):
        line = Line(MACHINES, (MONTH - WINDOW) * MINUTE, MINUTE, seed=number)
        for block, jams in zip(list(line.advance(WINDOW)), line.jams(MONTH).T, strict=True):
            (speed, gear, mode, quality), spells = block.values.T[:4].tolist(), spells_of(jams)
            changes = zip([*spells.starts, spells.until], [*spells.statuses, spells.status], strict=True)
            summary = Summary(
                asset=f"line-{number}/{block.header.asset}",
                statuses=[(at, "healthy" if status == 1 else "incident") for at, status in changes],
                step=MINUTE,
                times=block.times.tolist(),
                settings={"speed": speed, "gear": gear, "mode": np.take(MODES, np.int64(mode)).tolist()},
                outcomes={"quality": quality},
            )
            yield summary.asset, msgspec.json.encode(summary)


def agent(bootstrap: str) -> Iterator[str]:
    assets = LINES * MACHINES
    with fleet_of(bootstrap, "agent", 0, learned=False) as fleet, tempfile.TemporaryDirectory() as folder:
        groups = "".join(f'{number} = ["line-{number}/*"]\n' for number in range(LINES))
        (config := Path(folder, "interwoven.toml")).write_text(f"[fleet.groups]\n{groups}")
        publish(fleet.settings, _summaries(), fleet.settings.topics.summaries)

        def started() -> tuple[Process, float]:
            running = fleet.serve("fleet", "run", f"--config={config}")
            began = time.monotonic()
            wait_until(lambda: running.total("cascade_status") == assets)
            return running, time.monotonic() - began

        first, seconds = started()
        yield f"{assets:,} assets of 4 marked sensors: risks after {seconds:.0f} s, and {first.megabytes():.0f} MB"
        while not (found := len(scrape(first.port, "interwoven_influence_strength"))):
            time.sleep(5)
        yield f"{found:,} influences after {first.cpu_seconds():.0f} CPU seconds, and {first.megabytes():.0f} MB"
        before, began = first.cpu_seconds(), time.monotonic()
        fetch(first.port, "/metrics")
        scraped = time.monotonic() - began
        time.sleep(20)
        yield f"a scrape in {scraped:.2f} s; {(first.cpu_seconds() - before) / 20:.0%} of a core with nothing new"
        began = time.monotonic()
        fleet.stop(first)
        yield f"a stop in {time.monotonic() - began:.1f} s, and risks again {started()[1]:.0f} s after a start"


def _samples(first: int, moments: int) -> Iterator[tuple[str, bytes]]:
    feed, times = Feed(SIBLINGS), [10 * MINUTE * number for number in range(first, first + moments)]
    for number, rows in enumerate(feed.next_rows(moments).transpose(0, 2, 1)):
        samples = dict(zip(SENSORS, rows.tolist(), strict=True))
        yield f"asset-{number}", msgspec.json.encode(Summary(asset=f"asset-{number}", moments=times, samples=samples))


def siblings(bootstrap: str) -> Iterator[str]:
    with fleet_of(bootstrap, "siblings", 0, learned=False) as fleet:
        publish(fleet.settings, _samples(0, MOMENTS), fleet.settings.topics.summaries)
        running = fleet.serve("fleet", "run")
        wait_until(lambda: running.total("sibling_assets"))
        yield f"{SIBLINGS:,} siblings: {running.cpu_seconds():.0f} CPU seconds, {running.megabytes():.0f} MB"
        before, value = running.cpu_seconds(), running.total("sibling_moment_value")
        publish(fleet.settings, _samples(MOMENTS, 1), fleet.settings.topics.summaries)
        while running.total("sibling_moment_value") == value:
            time.sleep(10)
        yield f"a new moment of each: {running.cpu_seconds() - before:.0f} CPU seconds, {running.megabytes():.0f} MB"
