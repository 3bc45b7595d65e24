"""Keeps the fleet's influences up to date, looking again at an asset once it or a neighbour has enough that is new."""

from collections.abc import Iterator
from typing import Literal, NamedTuple

from interwoven.pipeline.containment import OnFailure, contained
from interwoven.pipeline.fleet.neighbours import Neighbours
from interwoven.pipeline.fleet.tracks import Tracks
from interwoven.pipeline.influence.cases import Cases
from interwoven.pipeline.influence.finding import Influence, Tested, discoveries, examine
from interwoven.pipeline.influence.means import Means
from interwoven.schemas.fleet import FleetSettings
from interwoven.schemas.times import parse_duration

# Enough is this share of the buckets that are kept of it.
ENOUGH = 1 / 16

Cause = Literal["examined", "too_few_values", "no_settings", "too_many_sensors", "failed"]


class Examined(NamedTuple):
    """An asset that has outcomes."""

    cause: Cause
    settings: int  # Of its neighbours, that moved enough to be judged.
    neighbours: str  # Why these.
    longest_lag: int


class Influences(NamedTuple):
    found: list[Influence]
    assets: dict[str, Examined]


class _Result(NamedTuple):
    editions: int
    tested: list[Tested]
    has_failed: bool


class InfluenceStudy:
    def __init__(self, settings: FleetSettings, tracks: Tracks, on_failure: OnFailure[str] = None) -> None:
        self._on_failure = on_failure
        self._tracks, self._lag = tracks, parse_duration(settings.longest_lag) if settings.longest_lag else None
        self._editions: dict[str, int] = {}  # The buckets that each asset had had, when it last had enough new ones.
        self._results: dict[str, _Result] = {}
        self.latest = Influences([], {})

    def update(self) -> Iterator[float]:
        """Yields the share done after each outcome. Summaries may be added meanwhile."""
        neighbours, tracks, cases = self._tracks.neighbours(), dict(self._tracks.by_name), Cases(self._lag)
        means = {name: track.means for name, track in tracks.items() if track.means.columns}
        self._editions = {name: self._edition(name, own) for name, own in means.items()}
        targets, results = sorted(name for name, own in means.items() if own.names(outcomes=True)), {}
        for done, name in enumerate(targets):
            near = [one for one in neighbours[name].names if one in means]
            editions, result = hash(tuple((one, self._editions[one]) for one in [name, *near])), self._results.get(name)
            if not result or result.editions != editions:
                result, tested = _Result(editions, [], has_failed=True), []
                with contained(name, self._on_failure):
                    for outcome in means[name].names(outcomes=True):
                        if outcome in means[name].columns and (case := cases.of(name, outcome, near, means)):
                            tested.append(examine(case))
                        yield done / len(targets)
                    result = _Result(editions, tested, has_failed=False)
            results[name] = result
        is_same = results.keys() == self._results.keys() and all(results[one] is self._results[one] for one in results)
        found = self.latest.found if is_same else discoveries(one for own in results.values() for one in own.tested)
        assets = {name: _examined(own, tracks[name].is_cut, neighbours[name]) for name, own in results.items()}
        self._results, self.latest = results, Influences(found, assets)

    def _edition(self, name: str, means: Means) -> int:
        kept, before = max(len(column.values) for column in means.columns.values()), self._editions.get(name, 0)
        return before if 0 <= means.added - before < ENOUGH * kept else means.added


def _examined(result: _Result, is_cut: bool, neighbours: Neighbours) -> Examined:
    if result.has_failed:
        return Examined("failed", 0, neighbours.reason, 0)
    tested = result.tested
    settings = max((one.settings for one in tested), default=0)
    lag = max((one.longest_lag for one in tested), default=0)
    cause: Cause = "too_few_values" if not tested else "examined" if settings else "no_settings"
    return Examined("too_many_sensors" if is_cut else cause, settings, neighbours.reason, lag)
