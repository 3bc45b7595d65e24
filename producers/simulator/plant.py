"""A fleet of machines, read by noisy sensors."""

from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from interwoven.producers.simulator.faults import Fault
from interwoven.producers.simulator.machines import HOUR_SECONDS, MACHINES, Conditions
from interwoven.producers.simulator.signals import Signal, Signals
from interwoven.producers.simulator.simulation import Simulation
from interwoven.schemas.block import Block, BlockHeader
from interwoven.schemas.errors import InterwovenError
from interwoven.schemas.times import DAY, SECOND

YEAR = 1461 * DAY // 4


class Plant(Simulation):
    """Assets are pump-1, compressor-1, pump-2 and so on."""

    def __init__(
        self, assets: int, start: int, step: int, seed: int = 0, faults: Sequence[Fault] = (), nightly_stop: int = 0
    ) -> None:
        """Every machine stands for `nightly_stop` from midnight, UTC."""
        super().__init__(assets, start, step)
        self._faults, self._nightly_stop = faults, nightly_stop
        counts = {kind: len(range(at, assets, len(MACHINES))) for at, kind in enumerate(MACHINES)}
        self._names = {kind: [f"{kind}-{n + 1}" for n in range(count)] for kind, count in counts.items() if count}
        self._signals = {kind: Signals([seed, *kind.encode()], counts[kind], step / SECOND) for kind in self._names}
        self._stuck: dict[Fault, float] = {}
        self.assets = [name for names in self._names.values() for name in names]
        self.sensors = list(dict.fromkeys(sensor for kind in self._names for sensor in MACHINES[kind].sensors))
        for fault in faults:
            if fault.asset not in self.assets:
                raise InterwovenError(
                    f"there is no {fault.asset} among {assets} assets: they are pump-1, compressor-1, …"
                )
            sensors = MACHINES[fault.asset.partition("-")[0]].sensors
            if fault.sensor and fault.sensor not in sensors:
                raise InterwovenError(f"{fault.asset} has no sensor {fault.sensor}: it has {', '.join(sensors)}")

    def _blocks(self, times: NDArray[np.int64]) -> Iterator[Block]:
        for kind in self._names:
            yield from self._run(kind, times)

    def _run(self, kind: str, times: NDArray[np.int64]) -> Iterator[Block]:
        machine, names, signals = MACHINES[kind], self._names[kind], self._signals[kind]
        signals.frames, elapsed = len(times), times - self.start
        faults = [(fault, names.index(fault.asset)) for fault in self._faults if fault.asset in names]
        process = {name: np.zeros((len(elapsed), len(names))) for name in ("wear", "friction")}
        for fault, at in faults:
            if fault.sensor is None:
                process[fault.kind][:, at] += fault.amount(elapsed)
        daily = np.sin(2 * np.pi * (times % DAY / DAY - 0.375))[:, None]  # Warmest at 15:00.
        season = np.sin(2 * np.pi * (times % YEAR / YEAR - 0.3))[:, None]  # Warmest, and busiest, in late July.
        ambient = 14 + 10 * season + 4 * daily + signals.wander("ambient", 6 * HOUR_SECONDS)
        demand = (1 + 0.05 * season) * (times % DAY >= self._nightly_stop)[:, None]
        true = machine.physics(signals, Conditions(ambient, demand, **process))
        read = {
            name: true[name] + sensor.noise * signals.noise(f"{name} sensor")
            for name, sensor in machine.sensors.items()
        }
        for fault, at in faults:
            if fault.sensor:
                self._spoil(fault, read[fault.sensor][:, at], machine.sensors[fault.sensor].span, elapsed, signals, at)
        values = np.stack(list(read.values()), axis=-1).round(4)
        for at, name in enumerate(names):
            yield Block(BlockHeader(name, tuple(read)), times, values[:, at])

    def _spoil(
        self, fault: Fault, reading: Signal, span: float, elapsed: NDArray[np.int64], signals: Signals, at: int
    ) -> None:
        active = fault.active(elapsed)
        if fault.kind == "noise":
            reading += span * fault.amount(elapsed) * signals.noise(str(fault))[:, at]
        elif fault.kind != "stuck":
            reading += span * fault.amount(elapsed)
        elif active.any():
            reading[active] = self._stuck.setdefault(fault, float(reading[active][0]))
