"""The latest samples and events of the assets that one agent is for, within limits."""

from collections import OrderedDict
from collections.abc import Callable

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from interwoven.pipeline.compiled import Ints
from interwoven.pipeline.fleet.tracks import GONE_TIME
from interwoven.pipeline.influence.means import numbers_of
from interwoven.schemas.knowledge import MAX_PAGE_SENSORS
from interwoven.schemas.summary import Summary

# Of an event's text, this many characters count.
LONGEST_EVENT = 200


class Sampled(Struct):
    heard: int = 0
    moments: bytes = b""
    sensors: dict[str, list[str]] = {}  # With the states of each.
    data: bytes = b""  # [moment, sensor]
    events: list[tuple[int, str]] = []

    @property
    def times(self) -> Ints:
        return np.frombuffer(self.moments, "<i8")

    @property
    def values(self) -> NDArray[np.float32]:
        return np.frombuffer(self.data, "<f4").reshape(len(self.times), len(self.sensors))

    def add(self, summary: Summary, window: int, wanted: list[str], room: int) -> None:
        """Moments and events that it has had change nothing. A sensor goes once it has no value left."""
        if summary.events:
            self.events = sorted({*self.events, *((at, text[:LONGEST_EVENT]) for at, text in summary.events)})[-window:]
        times, rows = np.unique(np.array(summary.moments, "<i8"), return_index=True)
        if len(self.times):
            times, rows = times[is_new := times > self.times[-1]], rows[is_new]
        if not len(times):
            return
        before, room = self.values, min(room, MAX_PAGE_SENSORS - len(self.sensors))
        sensors = self.sensors | {
            name: list[str]() for name in sorted(set(wanted) - self.sensors.keys())[: max(room, 0)]
        }
        values = np.full((len(before) + len(times), len(sensors)), np.nan, "<f4")
        values[: len(before), : before.shape[1]] = before
        for at, (name, states) in enumerate(sensors.items()):
            if name in wanted:
                values[len(before) :, at] = numbers_of(summary.samples[name], states)[rows]
        is_alive = ~np.isnan(values := values[-window:]).all(axis=0)
        self.sensors = {name: states for (name, states), alive in zip(sensors.items(), is_alive, strict=True) if alive}
        self.moments, self.data = (self.moments + times.tobytes())[-8 * window :], values[:, is_alive].tobytes()


class Samples:
    def __init__(self, window: int, most_sensors: int, is_own: Callable[[str], bool] = bool) -> None:
        """`is_own` says which sensors to keep. An asset itself takes the room of one."""
        self.window, self._room, self.is_own = window, most_sensors, is_own
        self.by_name: OrderedDict[str, Sampled] = OrderedDict()  # The longest silent first.
        self.unsaved: set[str] = set()  # Also those that are gone.
        self.stirred: set[str] = set()  # The same, for whoever makes their pages.

    def add(self, summary: Summary, heard: int) -> bool:
        """Returns whether there was room for the asset."""
        name = summary.asset
        if summary.forgotten:
            self._drop(name)
        elif summary.moments or summary.events:
            wanted = list(filter(self.is_own, summary.samples))
            if name not in self.by_name:
                needed = min(len(wanted), MAX_PAGE_SENSORS) + 1
                while self._room < needed:
                    if not self.by_name or heard - self.by_name[oldest := next(iter(self.by_name))].heard < GONE_TIME:
                        return False
                    self._drop(oldest)
                self.put(name, Sampled())
            self.by_name.move_to_end(name)
            sampled = self.by_name[name]
            sampled.heard, before = max(heard, sampled.heard), len(sampled.sensors)
            sampled.add(summary, self.window, wanted, self._room)
            self._room -= len(sampled.sensors) - before
            self._note(name)
        return True

    def put(self, name: str, sampled: Sampled) -> None:
        self.by_name[name], self._room = sampled, self._room - len(sampled.sensors) - 1
        self.stirred.add(name)

    def _drop(self, name: str) -> None:
        if sampled := self.by_name.pop(name, None):
            self._room += len(sampled.sensors) + 1
            self._note(name)

    def _note(self, name: str) -> None:
        self.unsaved.add(name)
        self.stirred.add(name)
