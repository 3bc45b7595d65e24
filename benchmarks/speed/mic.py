"""Times `mic` beside minepy, which runs in an environment of its own from conda-forge, and checks that they agree."""

import json
import os
import shutil
import subprocess
import sys
import time
from collections.abc import Iterator
from itertools import product
from pathlib import Path
from typing import Literal

import numpy as np

from benchmarks.speed.timing import Bench, Lap, Result, compared
from interwoven import mic
from interwoven.pipeline.compiled import Floats

SHAPES = 4
SIZES = (1000, 10_000)
CHECKED = 400

Estimator = Literal["mic", "mic_e"]
ESTIMATORS: tuple[Estimator, ...] = ("mic", "mic_e")

_PEER = """
import json, sys, time, minepy
for x, y, estimator in json.load(sys.stdin):
    mine = minepy.MINE(est={"mic": "mic_approx"}.get(estimator, estimator))
    cpu, wall = time.process_time(), time.perf_counter()
    mine.compute_score(x, y)
    print(mine.mic(), time.process_time() - cpu, time.perf_counter() - wall)
"""


def pair(seed: int, size: int = 0) -> tuple[Floats, Floats]:
    """A line, a wave, a ring or nothing, with noise. Without a size, it is small and may be rounded into ties."""
    rng = np.random.default_rng(seed)
    x = rng.uniform(-1, 1, size or rng.integers(8, 400))
    shapes = x, np.sin(9 * x), np.sqrt(1 - x**2) * rng.choice([-1, 1], len(x)), 0 * x
    y = shapes[seed % SHAPES] + 0.3 * rng.normal(size=len(x))
    return (x, y) if size else (x.round(rng.choice([0, 1, 9])), y.round(rng.choice([0, 1, 9])))


def by_minepy(cases: list[tuple[Floats, Floats, Estimator]]) -> Floats:
    """For each case, its value, CPU time and wall time."""
    home = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache"), "interwoven/minepy")
    if not (home / "bin/python").exists():
        if not shutil.which("micromamba"):
            raise SystemExit("the rows for mic need micromamba, to install minepy")
        subprocess.run(
            ["micromamba", "create", "-qy", "-p", home, "-c", "conda-forge", "minepy"], check=True, stdout=sys.stderr
        )
    asked = json.dumps([(x.tolist(), y.tolist(), estimator) for x, y, estimator in cases])
    return np.loadtxt(subprocess.check_output([home / "bin/python", "-c", _PEER], input=asked, text=True).splitlines())


def results(bench: Bench) -> Iterator[Result]:
    for size, estimator in product(SIZES, ESTIMATORS):
        timed = [pair(SHAPES * bench.seed + number, size) for number in range(SHAPES * bench.laps)]
        cases, own = [(x, y, estimator) for x, y in [*map(pair, range(CHECKED)), *timed]], []
        for x, y, _ in cases:
            cpu, wall = time.process_time(), time.perf_counter()
            own.append((mic(x, y, estimator=estimator), time.process_time() - cpu, time.perf_counter() - wall))
        both = np.array([own, by_minepy(cases)])
        if (apart := np.abs(both[0, :, 0] - both[1, :, 0]).max()) > 1e-12:
            raise SystemExit(f"{estimator} is {apart:g} from minepy's")
        ours, theirs = ([Lap(*lap) for lap in one[CHECKED:, 1:].reshape(-1, SHAPES, 2).mean(axis=1)] for one in both)
        yield compared(f"`mic`, estimator {estimator}, {size:,} points / minepy", ours, theirs, 10)
