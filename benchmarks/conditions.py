"""`python -m benchmarks.conditions`: planted thresholds, finding the same fault again, and the map beside MiniSom."""

import time
from collections.abc import Callable

import numpy as np
from minisom import MiniSom

from interwoven import Monitor
from interwoven.pipeline.compiled import Floats
from interwoven.pipeline.conditions import som
from interwoven.pipeline.conditions.abnormal import abnormal_when
from interwoven.pipeline.search.archive import Archive, signature_of
from interwoven.producers.simulator.faults import Fault
from interwoven.producers.simulator.machines import MACHINES
from interwoven.producers.simulator.plant import Plant
from interwoven.schemas.times import DAY, HOUR, MINUTE

SEEDS = 20
COPIES = 3


def thresholds() -> None:
    """After a week, a pump vibrates for three more whenever it runs fast against a throttled valve."""
    errors = []
    for seed in range(SEEDS):
        [block], monitor = Plant(1, 0, MINUTE, seed).advance(28 * DAY // MINUTE), Monitor()
        fast, throttled = np.random.default_rng(seed).uniform([1100, 60], [1300, 80])
        speed, valve, *_, vibration = block.values.T
        vibration += 0.8 * ((speed > fast) & (valve < throttled) & (block.times > 7 * DAY))
        monitor.update_blocks([block])
        asset = monitor.engine.roster.by_name["pump-1"]
        found = abnormal_when(
            asset.cases().frames(asset.columns, asset.tracker.first_suspects()), asset.standing_model()
        )
        told = {(one.sensor, one.sign): float(one.value) for rule in found.conditions[:1] for one in rule.clauses}
        errors.append(
            np.abs([told.get(("speed", ">"), 0) / fast - 1, told.get(("valve", "<"), 0) / throttled - 1]).max()
        )
    within = [one for one in errors if one <= 0.05]
    print(f"Both thresholds are within 5% for {len(within)} of {SEEDS} pumps", end="; ")
    print(f"the larger error has a median of {np.median(errors):.2%}, and is at most {max(errors):.2%}")


def similar() -> None:
    """Each fault of a pump comes on a few different ones, at different sizes."""
    sensors, sizes = list(MACHINES["pump"].sensors), np.linspace(0.6, 1.6, COPIES).tolist()
    kinds = [("bias", name, sign * 0.08) for name in sensors for sign in (1, -1)] + [
        ("stuck", name, 0) for name in sensors
    ]
    cases = [(*kind, size) for kind in [*kinds, ("wear", None, 0.1), ("friction", None, 0.5)] for size in sizes]
    faults = [
        Fault(f"pump-{number}", kind, sensor, 7 * DAY + number * HOUR // 8, 4 * HOUR, usual * size)
        for number, (kind, sensor, usual, size) in enumerate(cases, 1)
    ]
    monitor, archive, truths = (
        Monitor(),
        Archive("fleet"),
        {one.asset: case[:3] for one, case in zip(faults, cases, strict=True)},
    )
    blocks = Plant(2 * len(faults), 0, MINUTE, 0, faults).advance(8 * DAY // MINUTE)
    monitor.update_blocks(one for one in blocks if one.header.asset in truths)
    alerts = {one.asset: one for one in reversed(monitor.alerts) if one.pages}
    for alert in alerts.values():
        archive.add(alert)
    firsts = {name: archive.matches(signature_of(one), one.id, 1) for name, one in alerts.items()}
    same = sum(truths[one.asset] == truths[name] for name, found in firsts.items() for one in found)
    print(
        f"Of {len(alerts)} incidents of {len(set(truths.values()))} faults, {same} have the same fault as their closest"
    )


def maps() -> None:
    causes = np.random.default_rng(0).normal(size=(1024, 3)) @ np.random.default_rng(1).normal(size=(3, 24))
    points = som.Scale.of(causes).points(causes)

    def with_minisom(method: str, rounds: int) -> Floats:
        peer = MiniSom(som.SIDE, som.SIDE, points.shape[1], sigma=3, random_seed=0)
        peer.pca_weights_init(points)
        getattr(peer, method)(points, rounds)
        return np.asarray(peer.get_weights().reshape(som.UNITS, -1))

    ways: dict[str, Callable[[], Floats]] = {
        "interwoven": lambda: som.trained(points),
        "MiniSom, in batches": lambda: with_minisom("train_batch_offline", len(som.RADII)),
        "MiniSom, point by point": lambda: with_minisom("train", 4 * len(points)),
    }
    for name, train in ways.items():
        began, units = time.process_time(), [train() for _ in range(5)].pop()
        error = np.linalg.norm(points - units[som.nearest(units, points)], axis=1).mean()
        print(f"{name}: {(time.process_time() - began) * 200:.0f} ms a map, with points {error:.3f} from their units")


if __name__ == "__main__":
    thresholds()
    similar()
    maps()
