"""A worker with 5,000 assets: what a scrape holds, and whether it goes on consuming meanwhile."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from statistics import median
from threading import Event

from benchmarks.programs import fetch
from benchmarks.speed.race import Entry, Runner, running
from benchmarks.speed.timing import Bench, Lap, Result, described, in_turns, seconds, timed
from interwoven.consumers.asset_series import MOST_SERIES

ASSETS = 5000


def results(bench: Bench) -> Iterator[Result]:
    with running(bench, Entry("worker", ASSETS, "rows", 30)) as runner:
        port = runner.process.port
        series = sum(not line.startswith("#") for line in fetch(port, "/metrics").splitlines())
        [scrapes] = in_turns(bench.laps, timed(lambda: fetch(port, "/metrics")))
        plain, scraped = in_turns(bench.laps, runner.lap, lambda: _while_scraped(runner))
        runner.check_it_did_the_work()
        size = runner.process.megabytes() / ASSETS
    found = f"{series:,} series in {seconds(median(lap.wall for lap in scrapes))}"
    yield Result("A scrape of 5,000 assets / the limit on series", MOST_SERIES / series, 1, found, f"{MOST_SERIES:,}")
    ratio = median(lap.wall for lap in plain) / median(lap.wall for lap in scraped)
    name = "That worker's rate by the clock, scraped without a pause / not scraped"
    yield Result(name, ratio, 0.25, described(scraped), described(plain))
    yield Result("That worker's whole memory for each asset / the budget", 1 / size, 1, f"{size:.2f} MB", "1 MB")


def _while_scraped(runner: Runner) -> Lap:
    is_over = Event()

    def scrape_on() -> None:
        while not is_over.is_set():
            fetch(runner.process.port, "/metrics")

    with ThreadPoolExecutor(1) as pool:
        scraping = pool.submit(scrape_on)
        try:
            return runner.lap()
        finally:
            is_over.set()
            scraping.result()
