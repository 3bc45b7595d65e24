"""Which sensors of recorded readings are settings and which are outcomes, where the settings do not say it all."""

import difflib

import numpy as np
from msgspec import structs

from interwoven.producers.tables.history import History
from interwoven.schemas.errors import InterwovenError
from interwoven.schemas.limits import MAX_STATES
from interwoven.schemas.patterns import matches
from interwoven.schemas.settings import AssetSettings, Settings
from interwoven.schemas.wording import some

# If nothing is marked, a sensor that changes with fewer than this share of its readings is taken for a setting.
STEPWISE = 0.3


def _stepwise(history: History) -> list[str]:
    """Its sensors of text, and those that mostly stand still."""
    changes, readings = np.zeros((2, len(history.header.sensors)))
    for block in history.blocks():
        for at, values in enumerate(block.values.T):
            changes[at] += np.count_nonzero(np.diff(values := values[values == values]))
            readings[at] += len(values)
    is_still = zip(history.header.sensors, changes < STEPWISE * readings, strict=True)
    return [name for name, still in is_still if still or name in history.header.states]


def marked(histories: list[History], settings: Settings) -> tuple[list[AssetSettings], list[str]]:
    """Where only one kind is marked, the other sensors are of the other."""
    own, notes = [settings.for_asset(one.name) for one in histories], []
    sensors = {name for one in histories for name in one.header.sensors}
    for pattern in sorted({pattern for one in own for pattern in (*(one.settings or ()), *(one.outcomes or ()))}):
        if not any(matches(pattern, name) for name in sensors):
            if any(matches(pattern, sensor.name) and sensor.words for one in histories for sensor in one.sensors):
                raise InterwovenError(f"{pattern!r} was left out: a sensor of text may have {MAX_STATES} states")
            nearest = some(difflib.get_close_matches(pattern, sensors, len(sensors) or 1, 0))
            raise InterwovenError(f"no sensor is named {pattern!r}: give one at a time, of {nearest}")

    def named(role: str) -> list[str]:
        pairs = zip(histories, own, strict=True)
        return sorted({name for history, one in pairs for name in history.header.sensors if one.role_of(name) == role})

    if not named("setting") and not named("outcome"):
        own = [
            structs.replace(one, settings=tuple(_stepwise(history)))
            for history, one in zip(histories, own, strict=True)
        ]
        if named("setting"):
            notes.append(
                f"nothing is marked, so sensors that change in steps are taken as settings: {some(named('setting'))}"
            )
    if not named("setting") and not named("outcome"):
        raise InterwovenError("no sensor is marked, and none changes in steps: mark the settings (--setting)")
    for role in ("setting", "outcome"):
        if not named(role):
            rest = [
                tuple(name for name in h.header.sensors if not one.role_of(name))
                for h, one in zip(histories, own, strict=True)
            ]
            own = [structs.replace(one, **{f"{role}s": names}) for one, names in zip(own, rest, strict=True)]
            if not named(role):
                raise InterwovenError(
                    f"no sensor is left to be {'an' if role == 'outcome' else 'a'} {role}: mark some as {role}s"
                )
            notes.append(f"no {role} is marked, so the other sensors are taken as {role}s: {some(named(role))}")
    return own, notes


def with_marks_kept(settings: Settings) -> Settings:
    """A column that is marked is a sensor, whatever it looks like."""
    marks = (
        name for own in (settings, *settings.assets.values()) for name in (*(own.settings or ()), *(own.outcomes or ()))
    )
    kept = (*settings.files.keep, *(name for name in marks if name != "*"))
    return structs.replace(settings, files=structs.replace(settings.files, keep=kept))
