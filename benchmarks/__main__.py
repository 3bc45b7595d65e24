"""Prints each ratio beside its target. Higher is better."""

import argparse
import json
import signal
import sys
from contextlib import nullcontext
from functools import cache
from statistics import median
from typing import NamedTuple

from benchmarks import files, mic
from benchmarks.programs import local_broker
from benchmarks.race import Course, rates

ONE = Course(assets=1, shape="rows", learning_frames=5000, lap_frames=100_000)
MANY = Course(assets=1000, shape="rows", learning_frames=300, lap_frames=100)
TAGS = Course(assets=20, shape="tags", learning_frames=1000, lap_frames=300)
PLANT_ROWS = Course(assets=100, shape="rows", learning_frames=0, lap_frames=1000)
PLANT_TAGS = Course(assets=20, shape="narrow", learning_frames=0, lap_frames=300)


class Row(NamedTuple):
    name: str
    course: Course
    peer: str
    peer_course: Course
    target: float
    own: str = "worker"


ROWS = [
    Row("worker, JSON rows, 1 asset / Quix Streams with river", ONE, "quix", ONE, 2),
    Row("worker, JSON rows, 1,000 assets / Quix Streams with river", MANY, "quix", MANY, 2),
    Row("worker, JSON rows, 1 asset / bare kafka-python and decode", ONE, "bare", ONE, 0.7),
    Row("worker, JSON rows, 1,000 assets / worker, 1 asset", MANY, "worker", ONE, 0.6),
    Row("worker, one tag a message / bare kafka-python and decode", TAGS, "bare", TAGS, 0.6),
    Row("route, wide JSON / bare consume and produce", PLANT_ROWS, "relay", PLANT_ROWS, 0.5, "router"),
    Row("route, narrow JSON / bare consume and produce", PLANT_TAGS, "relay", PLANT_TAGS, 0.5, "router"),
]


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("--json", action="store_true", help="print a list of {name, ratio, target}")
    parser.add_argument("--only", default="", metavar="TEXT", help="run the rows whose name contains this")
    parser.add_argument("--laps", type=int, default=3, help="timed laps for each program; the median counts")
    options, results = parser.parse_args(), []
    rows = [row for row in ROWS if options.only in row.name]
    kinds = [kind for kind in files.KINDS if options.only in files.name_of(kind)]
    mics = [(size, one) for size in mic.SIZES for one in mic.ESTIMATORS if options.only in mic.name_of(size, one)]
    if not rows and not kinds and not mics:
        parser.error(f"no row's name contains {options.only!r}")
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # So that the broker and the contestant are stopped.
    with local_broker() if rows else nullcontext("") as bootstrap:

        @cache
        def rate(contestant: str, course: Course) -> float:
            laps = rates(bootstrap, contestant, course, options.laps)
            spread = f"{median(laps):,.0f} messages a CPU second ({min(laps):,.0f} to {max(laps):,.0f})"
            print(f"{contestant}, {course.assets:,} assets, {course.shape}: {spread}", file=sys.stderr, flush=True)
            return median(laps)

        for row in rows:
            ratio = rate(row.own, row.course) / rate(row.peer, row.peer_course)
            results.append((row.name, round(ratio, 3), row.target))
    results += [(files.name_of(kind), round(files.ratio(kind, options.laps), 3), files.TARGET) for kind in kinds]
    results += [(mic.name_of(*one), round(mic.ratio(*one, options.laps), 3), mic.TARGET) for one in mics]
    if options.json:
        print(
            json.dumps([{"name": name, "ratio": ratio, "target": target} for name, ratio, target in results], indent=2)
        )
    else:
        for name, ratio, target in results:
            print(f"{name:<60} {ratio:6.2f}  target {target:g}{'' if ratio >= target else '  MISSED'}")


main()
