"""The influences in recorded readings, found from the summaries that workers would have sent."""

import warnings
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from msgspec import structs

from interwoven.api.backtest import Run
from interwoven.pipeline.fleet.influences import Influences, InfluenceStudy
from interwoven.pipeline.fleet.tracks import Room, Tracks
from interwoven.pipeline.influence.cases import FEWEST_VALUES
from interwoven.pipeline.influence.finding import Influence
from interwoven.pipeline.influence.series import FEWEST_MOVES
from interwoven.producers.tables.frames import histories_of
from interwoven.producers.tables.history import History
from interwoven.schemas.errors import InterwovenError
from interwoven.schemas.limits import MAX_SENSORS
from interwoven.schemas.settings import AssetSettings, Settings, matches, settings_from
from interwoven.schemas.times import DAY, HOUR, LATEST, MINUTE, SECOND, format_duration, to_datetime
from interwoven.schemas.wording import counted, some

# Unless summary_every is set, buckets are as short as leaves an asset this many, and no more than the window.
MOST_BUCKETS = 50_000
WINDOW = 2**18

# If nothing is marked, a sensor that changes with fewer than this share of its readings is taken for a setting.
STEPWISE = 0.3

_ROUND = sorted(
    {*(n * unit for n in (1, 2, 5, 10, 30) for unit in (SECOND // 100, SECOND, MINUTE)), HOUR, 6 * HOUR, DAY}
)


class Studied(NamedTuple):
    influences: Influences
    notes: list[str]
    buckets: list[int]  # Their lengths.

    def remarks(self) -> list[str]:
        """What was looked at, and what could not be."""
        problems = {
            "too_few_values": f"have fewer than {FEWEST_VALUES} buckets of an outcome",
            "no_settings": f"have no neighbour with a setting that moved {FEWEST_MOVES} times while they ran",
        }
        lines: dict[str, list[str]] = {}
        for name, (cause, settings, neighbours) in self.influences.assets.items():
            seen = f"examined against {counted(settings, 'setting')}; neighbours: {neighbours}"
            lines.setdefault(f"not examined, as they {problems[cause]}" if cause in problems else seen, []).append(name)
        buckets = f"lags are in buckets of {some(list(map(format_duration, self.buckets)))}"
        return [
            *self.notes,
            *[buckets] * bool(self.buckets),
            *(f"{some(names)}: {line}" for line, names in lines.items()),
        ]


def influences(readings: pd.DataFrame | Mapping[str, pd.DataFrame], **settings: Any) -> list[Influence]:
    """Which asset's settings move which other asset's outcomes, the strongest first.

    `readings` is one table with an `asset` column, or a table for each asset. Keywords are keys of the settings file,
    such as `settings=["speed"], outcomes=["quality"]`.
    """
    checked, tables = settings_from(settings), readings if isinstance(readings, Mapping) else {"asset": readings}
    histories = [one for name, frame in tables.items() for one in histories_of(frame, str(name), checked.files)]
    studied = study(histories, checked)
    if studied.notes or any(one.cause != "examined" for one in studied.influences.assets.values()):
        warnings.warn("; ".join(studied.remarks()), stacklevel=2)
    return studied.influences.found


def is_marked(histories: list[History], settings: Settings) -> bool:
    return any(own.settings or own.outcomes for own in (settings.for_asset(one.name) for one in histories))


def study(
    histories: list[History], settings: Settings, on_share: Callable[[float], None] = lambda share: None
) -> Studied:
    if len(histories) < 2:
        raise InterwovenError(
            "influence is between assets, and there is only one: give a file for each, or an asset column"
        )
    marked, notes = _marked(histories, settings)
    tracks = Tracks(settings.fleet, Room(WINDOW, MAX_SENSORS))
    for done, (history, own) in enumerate(zip(histories, marked, strict=True), 1):
        if own.has_roles:  # It never ends its learning, as no fit is needed.
            keys = {"learn_until": to_datetime(LATEST), "summary_every": own.summary_every or _bucket(history)}
            Run(history, settings, structs.replace(own, **keys), None).replayed(on_summary=partial(tracks.add, heard=0))
        on_share(done / len(histories) / 2)
    found = InfluenceStudy(settings.fleet, tracks)
    for share in found.update():
        on_share((1 + share) / 2)
    return Studied(
        found.latest, notes, sorted({one.means.step for one in tracks.by_name.values() if one.means.columns})
    )


def stepwise(history: History) -> list[str]:
    """Its sensors of text, and those that mostly stand still."""
    changes, readings = np.zeros((2, len(history.header.sensors)))
    for block in history.blocks():
        for at, values in enumerate(block.values.T):
            changes[at] += np.count_nonzero(np.diff(values := values[values == values]))
            readings[at] += len(values)
    is_still = zip(history.header.sensors, changes < STEPWISE * readings, strict=True)
    return [name for name, still in is_still if still or name in history.header.states]


def _marked(histories: list[History], settings: Settings) -> tuple[list[AssetSettings], list[str]]:
    """Where only one kind is marked, the other sensors are of the other."""
    own, notes = [settings.for_asset(one.name) for one in histories], []
    sensors = {name for one in histories for name in one.header.sensors}
    for pattern in sorted({pattern for one in own for pattern in (*(one.settings or ()), *(one.outcomes or ()))}):
        if not any(matches(pattern, name) for name in sensors):
            raise InterwovenError(f"no sensor is named {pattern!r}: they are {some(sorted(sensors))}")

    def named(role: str) -> list[str]:
        pairs = zip(histories, own, strict=True)
        return sorted({name for history, one in pairs for name in history.header.sensors if one.role_of(name) == role})

    if not named("setting") and not named("outcome"):
        own = [
            structs.replace(one, settings=tuple(stepwise(history))) for history, one in zip(histories, own, strict=True)
        ]
        if named("setting"):
            notes.append(
                f"nothing is marked, so sensors that change in steps are taken as settings: {some(named('setting'))}"
            )
    if not named("setting") and not named("outcome"):
        raise InterwovenError("no sensor is marked, and none changes in steps: name them with --setting and --outcome")
    for role in ("setting", "outcome"):
        if not named(role):
            rest = [
                tuple(name for name in h.header.sensors if not one.role_of(name))
                for h, one in zip(histories, own, strict=True)
            ]
            own = [structs.replace(one, **{f"{role}s": names}) for one, names in zip(own, rest, strict=True)]
            if not named(role):
                raise InterwovenError(
                    f"no sensor is left to be {'an' if role == 'outcome' else 'a'} {role}: name some with --{role}"
                )
            notes.append(f"no {role} is marked, so the other sensors are taken as {role}s: {some(named(role))}")
    return own, notes


def _bucket(history: History) -> str:
    step = np.median(np.diff(next(history.blocks()).times)) if history.rows > MOST_BUCKETS else 0
    least = max(step * history.rows / MOST_BUCKETS, (history.end - history.start) / WINDOW)
    return format_duration(next((size for size in _ROUND if size >= least), DAY)) if least > step or step else "1us"
