"""Times `mic` beside minepy, which runs in an environment of its own from conda-forge, and checks that they agree."""

import json
import os
import shutil
import subprocess
import sys
import time
from pathlib import Path
from statistics import median
from typing import Literal

import numpy as np

from interwoven import mic
from interwoven.pipeline.compiled import Floats

TARGET = 10
SIZES = (1000, 5000)
CHECKED = 400

Estimator = Literal["mic", "mic_e"]
ESTIMATORS: tuple[Estimator, ...] = ("mic", "mic_e")

_PEER = """
import json, sys, time, minepy
for x, y, estimator in json.load(sys.stdin):
    mine, before = minepy.MINE(est={"mic": "mic_approx"}.get(estimator, estimator)), time.process_time()
    mine.compute_score(x, y)
    print(mine.mic(), time.process_time() - before)
"""


def name_of(size: int, estimator: Estimator) -> str:
    return f"{estimator}, {size:,} points / minepy"


def pair(seed: int, size: int = 0) -> tuple[Floats, Floats]:
    """A line, a wave, a ring or nothing, with noise. Without a size, it is small and may be rounded into ties."""
    rng = np.random.default_rng(seed)
    x = rng.uniform(-1, 1, size or rng.integers(8, 400))
    shapes = x, np.sin(9 * x), np.sqrt(1 - x**2) * rng.choice([-1, 1], len(x)), 0 * x
    y = shapes[seed % 4] + 0.3 * rng.normal(size=len(x))
    return (x, y) if size else (x.round(rng.choice([0, 1, 9])), y.round(rng.choice([0, 1, 9])))


def by_minepy(cases: list[tuple[Floats, Floats, Estimator]]) -> Floats:
    """[case, value or seconds]"""
    home = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache"), "interwoven/minepy")
    if not (home / "bin/python").exists():
        if not shutil.which("micromamba"):
            raise SystemExit("the rows for mic need micromamba, to install minepy")
        subprocess.run(
            ["micromamba", "create", "-qy", "-p", home, "-c", "conda-forge", "minepy"], check=True, stdout=sys.stderr
        )
    asked = json.dumps([(x.tolist(), y.tolist(), estimator) for x, y, estimator in cases])
    return np.loadtxt(subprocess.check_output([home / "bin/python", "-c", _PEER], input=asked, text=True).splitlines())


def ratio(size: int, estimator: Estimator, laps: int) -> float:
    timed = [pair(seed, size) for seed in range(4 * laps)]
    cases, own = [(x, y, estimator) for x, y in [*map(pair, range(CHECKED)), *timed]], []
    for x, y, _ in cases:
        before = time.process_time()
        own.append((mic(x, y, estimator=estimator), time.process_time() - before))
    (values, seconds), (wanted, peer_seconds) = np.array(own).T, by_minepy(cases).T
    if (apart := np.abs(values - wanted).max()) > 1e-9:
        raise SystemExit(f"{estimator} is {apart:g} from minepy's")
    times = f"{1000 * seconds[CHECKED:].mean():.1f} ms, and minepy {1000 * peer_seconds[CHECKED:].mean():.0f}"
    print(f"{estimator}, {size:,} points: {times}; within {apart:.0e} on {len(cases)} cases", file=sys.stderr)
    return float(
        median(peer_seconds[CHECKED:].reshape(-1, 4).sum(axis=1) / seconds[CHECKED:].reshape(-1, 4).sum(axis=1))
    )
