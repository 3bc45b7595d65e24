"""Laps, and the ratios between them."""

import time
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from statistics import median
from typing import NamedTuple

from benchmarks.programs import local_broker


@dataclass
class Bench:
    """What the parts of one run share."""

    laps: int
    seed: int
    folder: Path
    cleanup: ExitStack = field(default_factory=ExitStack)

    @cached_property
    def bootstrap(self) -> str:
        return self.cleanup.enter_context(local_broker())


class Lap(NamedTuple):
    """Seconds for one unit of work."""

    cpu: float
    wall: float
    megabytes: float = 0  # At most, if it had a process to itself.

    def over(self, units: float) -> Lap:
        return Lap(self.cpu / units, self.wall / units, self.megabytes)


Laps = list[Lap]


class Result(NamedTuple):
    name: str
    ratio: float  # Higher is better.
    target: float | None
    own: str
    peer: str


def timed(work: Callable[[], object], units: float = 1) -> Callable[[], Lap]:
    def lap() -> Lap:
        cpu, wall = time.process_time(), time.perf_counter()
        work()
        return Lap(time.process_time() - cpu, time.perf_counter() - wall).over(units)

    return lap


def in_turns(count: int, *runners: Callable[[], Lap]) -> list[Laps]:
    """Each runner's laps. They take turns, so that a machine whose speed drifts favours none."""
    rounds = [[runner() for runner in runners] for _ in range(count)]
    return [list(laps) for laps in zip(*rounds, strict=True)]


def cpu_of(laps: Laps) -> float:
    return median(lap.cpu for lap in laps)


def compared(name: str, own: Laps, peer: Laps, target: float | None = None) -> Result:
    return Result(name, cpu_of(peer) / cpu_of(own), target, described(own), described(peer))


def described(laps: Laps) -> str:
    cpu, size = cpu_of(laps), max(lap.megabytes for lap in laps)
    spread = f" ±{max(abs(lap.cpu / cpu - 1) for lap in laps):.0%}" if len(laps) > 1 else ""
    return f"{seconds(cpu)}{spread} ({seconds(median(lap.wall for lap in laps))})" + f", {size:,.0f} MB" * bool(size)


def seconds(value: float) -> str:
    unit, size = next(((unit, size) for unit, size in (("s", 1), ("ms", 1e-3)) if value >= 0.9995 * size), ("µs", 1e-6))
    return f"{value / size:.3g} {unit}"
