"""Random signals for many machines at once. Each continues where it left off, however time is cut into calls."""

import numpy as np
from numpy.typing import NDArray

from interwoven.pipeline.compiled import kernel

Signal = NDArray[np.float64]  # [frame, machine]


class Signals:
    """Each named signal has its own random stream and memory."""

    def __init__(self, seed: list[int], machines: int, step_seconds: float) -> None:
        self._seed, self._machines, self._step = seed, machines, step_seconds
        self._streams: dict[str, np.random.Generator] = {}
        self._last: dict[str, Signal] = {}
        self.frames = 0

    def trait(self, name: str, spread: float) -> Signal:
        """A fixed factor near 1 for each machine."""
        return self._fresh_stream(name).uniform(1 - spread, 1 + spread, self._machines)

    def noise(self, name: str) -> Signal:
        return self._stream(name).standard_normal((self.frames, self._machines))

    def wander(self, name: str, seconds: float) -> Signal:
        """Unit variance, forgetting over this long."""
        kept = np.exp(-self._step / seconds)
        start = self._fresh_stream(f"{name} start").standard_normal(self._machines)
        return self.lag(name, self.noise(name) * np.sqrt((1 + kept) / (1 - kept)), seconds, start)

    def setting(self, name: str, low: float, high: float, seconds: float, off: float = 0) -> Signal:
        """Stays for this long on average, then moves to a new value or, with the chance `off`, to zero."""
        moves, value, stops = np.moveaxis(self._stream(name).random((self.frames, self._machines, 3)), 2, 0)
        values = np.where(stops < off, 0, low + (high - low) * value)
        values = np.vstack([self._last.get(name, np.full(self._machines, (low + high) / 2)), values])
        moved = np.where(moves < -np.expm1(-self._step / seconds), np.arange(1, self.frames + 1)[:, None], 0)
        result = np.take_along_axis(values, np.maximum.accumulate(moved), axis=0)
        self._last[name] = result[-1]
        return np.asarray(result)

    def lag(self, name: str, signal: Signal, seconds: float, start: Signal | None = None) -> Signal:
        """A first-order lag with this time constant."""
        name = f"{name} lagged"
        result = np.array(signal, order="C")
        _follow(
            result, self._last.get(name, result[0].copy() if start is None else start), np.exp(-self._step / seconds)
        )
        self._last[name] = result[-1].copy()
        return result

    def _stream(self, name: str) -> np.random.Generator:
        if name not in self._streams:
            self._streams[name] = self._fresh_stream(name)
        return self._streams[name]

    def _fresh_stream(self, name: str) -> np.random.Generator:
        return np.random.default_rng([*self._seed, *name.encode()])


# y[t] = kept·y[t−1] + (1 − kept)·x[t], in place
@kernel
def _follow(signal: Signal, before: Signal, kept: float) -> None:
    for frame in range(len(signal)):
        for machine in range(len(before)):
            last = signal[frame - 1, machine] if frame else before[machine]
            signal[frame, machine] += kept * (last - signal[frame, machine])
