"""`python -m benchmarks.siblings [FOLDER]`: how often a machine that was faulty from the start ranks first.

FOLDER has labelled runs of one rig, such as SKAB's: a CSV for each, and `labels.csv` with `asset,start,end`.
"""

import sys
import warnings
from collections import Counter
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.stats import mannwhitneyu

from interwoven import analyze
from interwoven.api.analysis import Analysed
from interwoven.pipeline.lexicon.standing import STANDS_OUT
from interwoven.producers.simulator.faults import PROCESS_FAULTS, SENSOR_FAULTS, Fault
from interwoven.producers.simulator.machines import MACHINES
from interwoven.producers.simulator.plant import Plant
from interwoven.schemas.times import DAY, MINUTE

ASSETS, MOMENTS, STEP = 30, 1024, 10 * MINUTE
FAULTS = (*SENSOR_FAULTS, *PROCESS_FAULTS)
SEEDS, MORE_SEEDS, HEALTHY_SEEDS = 20, 180, 100
SMALL, SMALL_SEEDS = (3, 5, 8), 60


def fault_of(seed: int, assets: int = ASSETS) -> Fault:
    """Each kind in turn at its default size, on any sensor of any machine."""
    random, kind = np.random.default_rng(seed), FAULTS[seed % len(FAULTS)]
    machine = str(random.choice(list(MACHINES)))
    sensor = str(random.choice(list(MACHINES[machine].sensors))) if kind in SENSOR_FAULTS else None
    return Fault(f"{machine}-{random.integers(assets // len(MACHINES)) + 1}", kind, sensor, 0)


def fleet(seed: int, *faults: Fault, assets: int = ASSETS) -> dict[str, pd.DataFrame]:
    """A week, at some time of the year."""
    blocks = Plant(assets, (20_000 + 37 * seed % 365) * DAY, STEP, seed, faults).advance(MOMENTS)
    return {
        one.header.asset: pd.DataFrame(
            one.values, pd.to_datetime(one.times, unit="us", utc=True), list(one.header.sensors)
        )
        for one in blocks
    }


def compared(tables: dict[str, pd.DataFrame]) -> Analysed:
    return analyze(tables, fleet={"sample_every": "10m"})


def simulated() -> None:
    first, out, named, tried = Counter[str](), Counter[str](), Counter[str](), Counter[str]()
    for seed in range(SEEDS + MORE_SEEDS):
        top = compared(fleet(seed, fault := fault_of(seed))).assets[0]
        tried[fault.kind] += 1
        if top.asset == fault.asset:
            first[fault.kind] += 1
            out[fault.kind] += top.value >= STANDS_OUT
            named[fault.kind] += top.sensors[0].sensor == fault.sensor
        if seed == SEEDS - 1:
            print(f"It ranks first in {first.total()} of the first {SEEDS} seeds. The target is 18.", flush=True)
    print("| Fault | Fleets | Ranks first | And stands out | And its sensor is named first |")
    for kind in FAULTS:
        print(
            f"| {kind} | {tried[kind]} | {first[kind]} | {out[kind]} | {named[kind] if kind in SENSOR_FAULTS else ''} |"
        )
    healthy = [compared(fleet(10_000 + seed)) for seed in range(HEALTHY_SEEDS)]
    values, lately = np.array([(one.value, one.lately) for found in healthy for one in found.assets]).T
    for name, own in (("value", values), ("value of late", lately)):
        print(f"Healthy machines' {name}: median {np.median(own):.2f}, highest {own.max():.2f}", end="; ")
        print(f"{(own >= STANDS_OUT).sum()} of {len(own):,} stand out")
    for size in SMALL:
        highest = [compared(fleet(20_000 + seed, assets=2 * size)).assets[0].value for seed in range(SMALL_SEEDS)]
        faulty = (
            compared(fleet(seed, fault_of(seed, 2 * size), assets=2 * size)).assets[0] for seed in range(SMALL_SEEDS)
        )
        found = sum(
            one.asset == fault_of(seed, 2 * size).asset and one.value >= STANDS_OUT for seed, one in enumerate(faulty)
        )
        print(
            f"{SMALL_SEEDS} fleets with {size} of each kind: {sum(one >= STANDS_OUT for one in highest)} healthy ones",
            end=" ",
        )
        print(f"have one that stands out, and in {found} faulty ones the right one does")
    print(f"Themes of the large healthy fleets: {Counter(one.category for found in healthy for one in found.themes)}")


def labelled(folder: Path) -> None:
    labels = pd.read_csv(folder / "labels.csv", parse_dates=["start", "end"])
    paths = sorted(path for path in folder.glob("*.csv*") if path.name != "labels.csv")
    tables = {path.name.partition(".")[0]: pd.read_csv(path) for path in paths}
    alone = pd.concat([analyze({name: table}).moments for name, table in tables.items()])
    for name, moments in (("as siblings", analyze(tables).moments), ("each alone", alone)):
        moments = moments.reset_index(drop=True).assign(faulty=False)
        for asset, start, end in labels[["asset", "start", "end"]].itertuples(index=False):
            moments.loc[(moments["asset"] == asset) & moments["time"].between(start, end), "faulty"] = True
        each = [_area(own) for _, own in moments.groupby("asset") if own["faulty"].nunique() > 1]
        print(
            f"Area under the ROC curve of V, {name}: {_area(moments):.3f} over all {len(moments):,} moments", end="; "
        )
        print(f"within a run, mean {np.mean(each):.3f}, from {min(each):.2f} to {max(each):.2f}")


def _area(moments: pd.DataFrame) -> float:
    faulty, sound = (moments["value"][moments["faulty"] == kind].to_numpy(float) for kind in (True, False))
    return float(mannwhitneyu(faulty, sound).statistic) / len(faulty) / len(sound)


if __name__ == "__main__":
    warnings.simplefilter("ignore", UserWarning)
    labelled(Path(sys.argv[1])) if sys.argv[1:] else simulated()
