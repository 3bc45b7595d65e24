"""The influences in recorded readings, found from the summaries that workers would have sent."""

import warnings
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from msgspec import structs

from interwoven.api.marking import marked, with_marks_kept
from interwoven.api.summarising import Tables, named_tables, round_duration, summaries_of
from interwoven.pipeline.fleet.influences import Influences, InfluenceStudy
from interwoven.pipeline.fleet.neighbours import unmatched
from interwoven.pipeline.fleet.tracks import Room, Tracks
from interwoven.pipeline.influence.cases import FEWEST_VALUES
from interwoven.pipeline.influence.finding import Influence
from interwoven.pipeline.influence.series import FEWEST_MOVES
from interwoven.producers.playback import play
from interwoven.producers.tables.frames import histories_of
from interwoven.producers.tables.history import History
from interwoven.schemas.block import Block
from interwoven.schemas.errors import InterwovenError
from interwoven.schemas.limits import MAX_SENSORS
from interwoven.schemas.settings import AssetSettings, Settings, settings_from
from interwoven.schemas.times import duration_text, format_duration
from interwoven.schemas.wording import counted, some

# Unless summary_every is set, buckets are as short as leaves an asset this many, and no more than the window.
MOST_BUCKETS = 50_000
WINDOW = 2**18

# In a block of held values, so that the engine's summaries can be taken between two.
HELD_ROWS = 4096


class Studied(NamedTuple):
    influences: Influences
    notes: list[str]
    buckets: list[int]  # Their lengths.

    @property
    def verdict(self) -> str:
        if self.influences.found:
            return f"{counted(len(self.influences.found), 'influence')}, the strongest first:"
        was_examined = any(one.cause == "examined" for one in self.influences.assets.values())
        return "No influence stands out from chance at those lags." if was_examined else "Nothing could be examined."

    def remarks(self) -> list[str]:
        """What was looked at, and what could not be."""
        problems = {
            "too_few_values": f"no outcome has {FEWEST_VALUES} buckets",
            "no_settings": f"no neighbour has a setting that moved {FEWEST_MOVES} times meanwhile",
        }
        lines: dict[str, list[str]] = {}
        for name, (cause, settings, neighbours, lag) in self.influences.assets.items():
            seen = f"examined against {counted(settings, 'setting')}, at lags up to {format_duration(lag)}"
            line = f"not examined, as {problems[cause]}" if cause in problems else seen
            lines.setdefault(f"{line}; neighbours: {neighbours}", []).append(name)
        buckets = [f"lags are in buckets of {some(list(map(format_duration, self.buckets)))}"] * bool(self.buckets)
        return [*self.notes, *buckets, *(f"{some(names)}: {line}" for line, names in lines.items())]


def influences(readings: Tables, **settings: Any) -> list[Influence]:
    """Which asset's settings move which other asset's outcomes, the strongest first.

    `readings` is one table with an `asset` column, or a table for each asset. Keywords are keys of the settings file,
    such as `settings=["speed"], outcomes=["quality"]`, or `longest_lag`.
    """
    if "longest_lag" in settings:
        settings["fleet"] = {**settings.get("fleet", {}), "longest_lag": duration_text(settings.pop("longest_lag"))}
    settings |= {key: [settings[key]] for key in ("settings", "outcomes") if isinstance(settings.get(key), str)}
    checked, tables = with_marks_kept(settings_from(settings)), named_tables(readings)
    histories = [one for name, frame in tables for one in histories_of(frame, name, checked.files, states_do=True)]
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
    (own, notes), tracks = marked(histories, settings), Tracks(settings.fleet, Room(WINDOW, MAX_SENSORS))
    # Those with outcomes come first, and decide the buckets.
    turns = sorted(zip(histories, own, strict=True), key=lambda pair: not _has_outcomes(*pair))
    buckets: set[int] = set()
    for done, (history, one) in enumerate(turns, 1):
        is_sparse = (
            bool(buckets)
            and not _has_outcomes(history, one)
            and 2 * history.rows * min(buckets) < history.end - history.start
        )
        blocks = _held(history, min(buckets), max(one.end for one in histories)) if is_sparse else play([history])
        if one.has_roles:
            bucketed = structs.replace(one, summary_every=one.summary_every or _bucket(history))
            for summary in summaries_of(history.name, bucketed, settings, blocks):
                tracks.add(summary, 0)
                buckets |= {summary.step} if summary.outcomes else set()
        on_share(done / len(histories) / 2)
    found = InfluenceStudy(settings.fleet, tracks)
    for share in found.update():
        on_share((1 + share) / 2)
    return Studied(found.latest, [*notes, *unmatched(settings.fleet, [one.name for one in histories])], sorted(buckets))


def _has_outcomes(history: History, own: AssetSettings) -> bool:
    return "outcome" in map(own.role_of, history.header.sensors)


def _held(history: History, bucket: int, end: int) -> Iterator[Block]:
    """A log of changes has no rate for the engine to find, so each bucket is given the values at its middle."""
    blocks = list(history.blocks())
    times, values = np.concatenate([one.times for one in blocks]), np.vstack([one.values for one in blocks])
    values = pd.DataFrame(values).ffill().to_numpy()
    grid = bucket * np.arange(max(history.start // bucket, end // bucket - WINDOW) + 1, end // bucket + 1)
    for part in np.array_split(grid, len(grid) // HELD_ROWS + 1):
        yield Block(history.header, part, values[np.searchsorted(times, part + bucket // 2, "right") - 1])


def _bucket(history: History) -> str:
    step = np.median(np.diff(next(history.blocks()).times)) if history.rows > MOST_BUCKETS else 0
    least = max(step * history.rows / MOST_BUCKETS, (history.end - history.start) / WINDOW)
    return format_duration(round_duration(least)) if least > step or step else "1us"
