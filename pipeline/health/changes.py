"""Changes in a sensor that are no fault: a constant that is set anew, a counter's reset, coarser rounding."""

import itertools
from typing import NamedTuple

import numpy as np
from msgspec import Struct

from interwoven.pipeline.frames.history import fresh_readings, recent_rows
from interwoven.pipeline.health.resolution import Rounding, are_round, rounding_of
from interwoven.pipeline.relations.model import Model
from interwoven.pipeline.residuals.program import clear, newly_broken
from interwoven.pipeline.state import Arrays
from interwoven.schemas.alert import Kind
from interwoven.schemas.times import DAY

# A constant that takes more new values than this within a day is no set-point, and pages like any other sensor.
NEW_VALUES = 3

# The values of a constant that are remembered. Going back to one of them is no news.
KNOWN_VALUES = 16

# Rounding is allowed for at once, but announced only if it lasts this many frames: a few round values may be chance.
CONFIRMING_FRAMES = 32

# Frames in a quick look for rounding. So many are hardly ever all round by chance.
GLANCE_FRAMES = 8


class Notice(NamedTuple):
    kind: Kind
    sensors: tuple[str, ...]
    summary: str


class Changes(Struct):
    values: dict[str, list[tuple[int, float]]] = {}  # For each constant that changed: when it first took each value.
    coarse: dict[str, Rounding] = {}  # For each sensor that is rounded more than it was.
    unconfirmed: dict[str, int] = {}  # For those not announced yet, the frame count at which to.

    def adopt_constants(self, arrays: Arrays, model: Model, columns: dict[str, int], now: int) -> list[Notice]:
        notices = []
        for at in newly_broken(arrays):
            monitor, name = arrays.relations[at], model.relations[at].target.sensor
            sensor = arrays.sensors[columns[name]]
            if not monitor["is_constant"] or sensor["trouble"]:
                continue
            before, value = float(monitor["constant"] + monitor["offset"]), float(sensor["last_value"])
            known = self.values.setdefault(name, [(now - DAY, before)])
            if all(abs(value - earlier) > monitor["tolerances"][0] for _, earlier in known):
                if sum(now - time < DAY for time, _ in known) >= NEW_VALUES:
                    continue
                known[:] = [*known, (now, value)][-KNOWN_VALUES:]
                summary = f"{name}, which was constant while learning, changed from {before:g} to {value:g}"
                notices.append(Notice("constant_changed", (name,), summary))
            monitor["offset"] = value - monitor["constant"]
            clear(monitor)
        return notices

    def find_rounding(self, arrays: Arrays, model: Model, columns: dict[str, int], sensors: set[str]) -> list[Notice]:
        """Looks at these sensors, and again at those that are coarse already."""
        motions = {one.target.sensor: one.motion for one in model.relations if one.form == "level"}
        coarse, count = {}, int(arrays.head[0]["count"])
        for name in sorted({*sensors, *self.coarse} & model.profiles.keys()):
            profile, readings = model.profiles[name], fresh_readings(arrays, columns[name])
            found = rounding_of(readings, profile, motions.get(name, 0))
            if not (found and found.alive) and name in self.coarse and len(np.unique(readings)) <= 2:
                found = self.coarse[name] if self.coarse[name].alive else found  # It has stood too still to tell.
            if found:
                coarse[name] = found
        alive, known = ({name for name, one in ones.items() if one.alive} for ones in (coarse, self.coarse))
        due = self.unconfirmed | dict.fromkeys(sorted(alive - known), count + CONFIRMING_FRAMES)
        self.coarse, self.unconfirmed = coarse, {name: at for name, at in due.items() if name in alive and at > count}
        summary = "{} is rounded more than while learning, to about {:g}; its tolerances allow for that"
        confirmed = [name for name, at in due.items() if name in alive and at <= count]
        return [Notice("resolution_changed", (name,), summary.format(name, coarse[name].step)) for name in confirmed]


def seemingly_coarse(arrays: Arrays, model: Model, columns: dict[str, int]) -> list[str]:
    """A quick look at every sensor: those whose last few frames are all round."""
    frames = arrays.history[recent_rows(arrays)[-GLANCE_FRAMES:]][:, [columns[name] for name in model.profiles]]
    is_round = are_round(frames, np.array([profile.resolution for profile in model.profiles.values()]))
    return list(itertools.compress(model.profiles, is_round.tolist()))


def counter_resets(arrays: Arrays, columns: dict[str, int]) -> list[Notice]:
    """Each counter's first reset is news. Later ones are handled in the same way, silently."""
    notices, names = [], list(columns)
    for column in np.flatnonzero(arrays.sensors["resets"] == 2).tolist():
        sensor = arrays.sensors[column]
        sensor["resets"], value = 0, sensor["last_value"]
        fall = f"from {value - sensor['change']:g} to {value:g}"
        summary = f"the counter {names[column]} fell {fall}; its rate is still watched"
        notices.append(Notice("counter_reset", (names[column],), summary))
    return notices
