"""Times every interface beside a peer, and prints a table of the ratios. Higher is better.

A time is the median CPU time of the laps, how far the furthest lap was from it, and in brackets the median wall time.
"""

import argparse
import json
import signal
import sys
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

from threadpoolctl import threadpool_limits

from benchmarks.speed import commands, files, growth, latency, library, mic, publishing, race, scrapes, sparse
from benchmarks.speed.timing import Bench, Result
from interwoven.cli.compile import compile_kernels

PARTS: dict[str, Callable[[Bench], Iterator[Result]]] = {
    "worker": race.workers,
    "route": race.routers,
    "latency": latency.results,
    "scrape": scrapes.results,
    "publisher": publishing.results,
    "start": commands.start_up,
    "replay": commands.replays,
    "fleet": commands.across_assets,
    "files": files.results,
    "python": library.results,
    "sparse": sparse.results,
    "mic": mic.results,
    "growth": growth.results,
}


def row_of(result: Result) -> str:
    target = "" if result.target is None else f"{result.target:.3g}" + ", **missed**" * (result.ratio < result.target)
    ratio = f"{result.ratio:,.0f}" if result.ratio >= 100 else f"{result.ratio:.3g}"
    return f"| {result.name} | {result.own} | {result.peer} | {ratio} | {target} |"


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("parts", nargs="*", choices=PARTS, help="by default, all")
    parser.add_argument("--json", action="store_true", help="print {name, ratio, target} of each row that has a target")
    parser.add_argument("--laps", type=int, default=3, help="timed laps for each program; the median counts")
    parser.add_argument("--seed", type=int, default=0, help="of the inputs")
    options, results = parser.parse_args(), []
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # So that the broker and the programs are stopped.
    compile_kernels()
    table = sys.stderr if options.json else sys.stdout
    print("| Work / beside | Time | The other's | Ratio | Target |", "| --- " * 5 + "|", sep="\n", file=table)
    # Idle BLAS threads spin, which would count against a peer.
    with tempfile.TemporaryDirectory() as folder, threadpool_limits(1):
        bench = Bench(options.laps, options.seed, Path(folder))
        with bench.cleanup:
            for part in options.parts or PARTS:
                for result in PARTS[part](bench):
                    results.append(result)
                    print(row_of(result), file=table, flush=True)
    if options.json:
        rows = [{"name": one.name, "ratio": round(one.ratio, 3), "target": one.target} for one in results if one.target]
        print(json.dumps(rows, indent=2))


main()
