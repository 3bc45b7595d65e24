"""Commands as a user runs them, from the start of their process to its end."""

import subprocess
import sys
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.csv

from benchmarks.feed import table_of
from benchmarks.speed.timing import Bench, Lap, Result, compared, in_turns, timed

# A child's peak memory starts from its parent's, so a small process stands between.
_PARENT = """
import os, subprocess, sys, time
began = time.perf_counter()
_, status, used = os.wait4(subprocess.Popen(sys.argv[1:], stdout=subprocess.DEVNULL).pid, 0)
print(used.ru_utime + used.ru_stime, time.perf_counter() - began, used.ru_maxrss / 1000)
sys.exit(bool(status))
"""

_FAULTS = ["--fault=pump-1:bias:flow@7.5d+2h", "--fault=pump-1:friction@9d+6h"]


def python(*arguments: object) -> Callable[[], Lap]:
    def lap() -> Lap:
        command = [sys.executable, "-Sc", _PARENT, sys.executable, *map(str, arguments)]
        if (done := subprocess.run(command, capture_output=True, text=True)).returncode:
            raise SystemExit(f"{arguments} failed:\n{done.stderr[-2000:]}")
        return Lap(*map(float, done.stdout.split()))

    return lap


interwoven = partial(python, "-m", "interwoven")


def simulated(bench: Bench, *flags: str) -> Path:
    path = bench.folder / "simulated.csv"
    interwoven("simulate", "--out", path, "--start=2026-03-02", "--seed", bench.seed, *flags)()
    return path


def start_up(bench: Bench) -> Iterator[Result]:
    path = simulated(bench, "--assets=1", "--step=5m", "--history=10d", *_FAULTS)
    peer, usage, replay, report = in_turns(
        2 * bench.laps - 1,
        python("-c", "import pandas"),
        interwoven("--help"),
        interwoven("replay", path),
        interwoven("replay", path, "--report", bench.folder / "report.html"),
    )
    yield compared("`--help` / `import pandas`", usage, peer, 1)
    yield compared("`replay`, 2,880 rows of a pump / `import pandas`", replay, peer, 1 / 4)
    yield compared("The same with `--report` / without", report, replay)


def replays(bench: Bench) -> Iterator[Result]:
    """`read_csv` is timed without the start of its process."""
    for rows, target in ((100_000, None), (1_000_000, 1 / 3)):
        table = pa.Table.from_pandas(table_of(rows, bench.seed, step="10s").reset_index())
        times = table["time"].cast(pa.timestamp("s", "UTC"))
        pyarrow.csv.write_csv(table.set_column(0, "time", times), path := bench.folder / "wide.csv")
        del table
        own, peer = in_turns(bench.laps, interwoven("replay", path), timed(partial(pd.read_csv, path)))
        yield compared(f"`replay`, {rows:,} rows of 50 sensors / `read_csv`", own, peer, target)
    path = simulated(bench, "--assets=1", "--step=1s", "--history=1000000s", *_FAULTS)
    report = interwoven("replay", path, "--report", bench.folder / "report.html")
    own, peer, drawn = in_turns(bench.laps, interwoven("replay", path), timed(partial(pd.read_csv, path)), report)
    yield compared("`replay`, 1,000,000 rows of a pump's 10 sensors / `read_csv`", own, peer, 1 / 3)
    yield compared("The same with `--report` / without", drawn, own)
    path = simulated(bench, "--assets=1", "--step=1s", "--history=10000000s", *_FAULTS)
    longer = [interwoven("replay", path)()]
    yield grown("`replay`, 10,000,000 rows of a pump", longer, own)


def across_assets(bench: Bench) -> Iterator[Result]:
    marks = ["--setting=speed", "--setting=gear", "--setting=mode", "--outcome=quality"]
    for name, command, usual, larger in (
        ("`influence`, 6 machines for 20 days", ["influence", *marks], ["--history=2d"], ["--history=20d"]),
        ("`fleet analyze`, 300 machines for a week", ["fleet", "analyze"], ["--assets=30"], ["--assets=300"]),
    ):
        flags = (
            ["--plant=line", "--assets=6", "--step=1m"] if "influence" in command else ["--step=10m", "--history=7d"]
        )
        small, large = (
            in_turns(bench.laps, interwoven(*command, simulated(bench, *flags, *size)))[0] for size in (usual, larger)
        )
        yield grown(name, large, small)


def grown(name: str, large: list[Lap], small: list[Lap]) -> Result:
    """A ratio of 1 is linear growth."""
    result = compared(f"{name} / ten times a tenth of it", large, small)
    return result._replace(ratio=10 * result.ratio)
