"""All that is kept of the fleet's summaries, within limits."""

from collections import OrderedDict
from typing import NamedTuple

from msgspec import Struct, field

from interwoven.pipeline.cascades.spells import Spells
from interwoven.pipeline.fleet.neighbours import Directory, Neighbours
from interwoven.pipeline.influence.means import Means
from interwoven.schemas.fleet import FleetSettings
from interwoven.schemas.summary import Summary
from interwoven.schemas.times import DAY, MINUTE, NEVER

# An asset is silent once no summary has come for the longer of these.
SILENT_TIME = 15 * MINUTE
SILENT_STEPS = 3

# When there is no room, one that has been silent for this long makes way.
GONE_TIME = DAY


class Room(NamedTuple):
    window: int  # Buckets of each sensor.
    sensors_each: int
    assets: int = NEVER
    sensors: int = NEVER


class Track(Struct):
    heard: int = 0
    step: int = 1
    is_cut: bool = False  # Whether some of its marked sensors found no room.
    spells: Spells = field(default_factory=Spells)
    means: Means = field(default_factory=Means)

    def is_silent(self, now: int) -> bool:
        return now - self.heard > max(SILENT_TIME, SILENT_STEPS * self.step)


class Tracks:
    """Repeats change nothing, and it does not matter in which order different assets' summaries come."""

    def __init__(self, settings: FleetSettings, room: Room) -> None:
        self._room, self._directory = room, Directory(settings)
        self._neighbours: dict[str, Neighbours] | None = None
        self.by_name: OrderedDict[str, Track] = OrderedDict()  # The longest silent first.
        self.sensors = 0
        self.unsaved: set[str] = set()  # Also those that are gone.
        self.stirred: set[str] = set()  # Assets that came or went, or whose incidents did.

    def add(self, summary: Summary, heard: int) -> bool:
        """Returns whether there was room for the asset."""
        name = summary.asset
        if summary.forgotten:
            self._drop(name)
            return True
        if not (summary.statuses or summary.times):
            return True
        if name not in self.by_name:
            if len(self.by_name) >= self._room.assets:
                if heard - self.by_name[oldest := next(iter(self.by_name))].heard < GONE_TIME:
                    return False
                self._drop(oldest)
            self.put(name, Track())
        self.by_name.move_to_end(name)
        track, room = self.by_name[name], self._room
        track.heard, track.step, before = max(heard, track.heard), summary.step, len(track.means.columns)
        if track.spells.add(summary.statuses):
            self.stirred.add(name)
        if summary.times:
            free = max(min(room.sensors_each - before, room.sensors - self.sensors), 0)
            track.is_cut = not track.means.add(summary, room.window, free)
            self.sensors += len(track.means.columns) - before
        self.unsaved.add(name)
        return True

    def put(self, name: str, track: Track) -> None:
        self.by_name[name], self._neighbours = track, None
        self.sensors += len(track.means.columns)
        self.stirred.add(name)

    def neighbours(self) -> dict[str, Neighbours]:
        """A new object whenever an asset has come or gone."""
        if self._neighbours is None:
            self._neighbours = self._directory.neighbours(self.by_name)
        return self._neighbours

    def _drop(self, name: str) -> None:
        if track := self.by_name.pop(name, None):
            self.sensors, self._neighbours = self.sensors - len(track.means.columns), None
            self.unsaved.add(name)
            self.stirred.add(name)
