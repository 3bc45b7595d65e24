"""How incidents spread among the assets of a backtest, as the fleet agent would have learned it by the end."""

from collections.abc import Sequence
from typing import NamedTuple

from interwoven.api.backtest import Backtest
from interwoven.pipeline.cascades.outlook import Onset
from interwoven.pipeline.cascades.spells import MOST_SPELLS
from interwoven.pipeline.fleet.cascades import CascadeStudy, Outlook
from interwoven.pipeline.fleet.tracks import Room, Track, Tracks
from interwoven.schemas.fleet import FleetSettings


class Burst(NamedTuple):
    origin: Onset
    followers: list[Onset]  # In order of time.


class Cascades(NamedTuple):
    horizon: int
    outlooks: dict[str, Outlook]
    bursts: list[Burst]  # The largest first.


def cascades_of(results: Sequence[Backtest], settings: FleetSettings) -> Cascades:
    tracks = Tracks(settings, Room(window=0, sensors_each=0))
    for result in results:
        tracks.put(result.asset, Track(result.end, result.model.step if result.model else 1, spells=result.spells))
    study, followers = CascadeStudy(settings, tracks), dict[Onset, list[Onset]]()
    for _ in study.update(max(result.end for result in results)):
        pass
    for onset, (time, asset, _) in sorted(study.bursts(MOST_SPELLS).items()):
        if onset != (time, asset):
            followers.setdefault((time, asset), []).append(onset)
    bursts = sorted(map(Burst, followers, followers.values(), strict=True), key=lambda one: -len(one.followers))
    return Cascades(study.horizon, study.latest, bursts)
