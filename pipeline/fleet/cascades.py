"""Keeps each asset's hazard up to date, and says what follows from the statuses as they are now."""

from collections.abc import Iterator
from typing import Literal, NamedTuple

from interwoven.pipeline.cascades.hazards import Hazard, learn
from interwoven.pipeline.cascades.outlook import Onset, Origin, origins, risks, spread
from interwoven.pipeline.containment import OnFailure, contained
from interwoven.pipeline.fleet.tracks import Tracks
from interwoven.pipeline.summaries.cells import HEALTHY, INCIDENT, UNJUDGED
from interwoven.schemas.fleet import FleetSettings
from interwoven.schemas.times import DAY, parse_duration

# An asset has a risk once it has had this many incidents. Its rate is then good to about a half.
FEWEST_INCIDENTS = 5

# The origin of an open incident is looked for among this many of each asset's last.
RECENT_INCIDENTS = 8

Cause = Literal["forecast", "too_few_incidents", "incident", "unjudged", "silent", "failed"]


class Influencer(NamedTuple):
    source: str
    spread: float  # The chance that an incident of it is followed by one of this asset, within the horizon.
    share: float  # Of this asset's incidents.


class Outlook(NamedTuple):
    cause: Cause
    incidents: int
    risk: float | None
    usual_risk: float | None  # While no neighbour is in an incident.
    influencers: list[Influencer]  # The likeliest first.
    origin: Origin | None  # Of its open incident, if that is one of a burst.


class CascadeStudy:
    def __init__(self, settings: FleetSettings, tracks: Tracks, on_failure: OnFailure[str] = None) -> None:
        self._tracks, self.horizon, self._on_failure = tracks, parse_duration(settings.horizon), on_failure
        self._hazards: dict[str, Hazard] = {}  # But for those whose learning has failed.
        self._days: dict[str, int] = {}  # On which each was learned. Time without incidents teaches too.
        self.latest: dict[str, Outlook] = {}

    def update(self, now: int) -> Iterator[float]:
        """Yields the share done after each asset that it learns. Summaries may be added meanwhile."""
        neighbours, tracks = self._tracks.neighbours(), dict(self._tracks.by_name)
        spells, hazards, days = {name: track.spells for name, track in tracks.items()}, {}, {}
        stirred, self._tracks.stirred = self._tracks.stirred, set()
        for name, (near, upstream, _) in neighbours.items():
            days[name] = spells[name].until // DAY
            if name in stirred or days[name] != self._days.get(name) or (stirred and not stirred.isdisjoint(near)):
                with contained(name, self._on_failure):
                    hazards[name] = learn(spells[name], {one: spells[one] for one in near}, upstream, self.horizon)
                yield len(days) / len(neighbours)
            elif name in self._hazards:
                hazards[name] = self._hazards[name]
        self._hazards, self._days = hazards, days
        self.latest = self.outlooks(now)

    def outlooks(self, now: int) -> dict[str, Outlook]:
        tracks = self._tracks.by_name
        hazards = {name: hazard for name, hazard in self._hazards.items() if name in tracks}
        silent = {name for name in hazards if tracks[name].is_silent(now)}
        statuses = {name: UNJUDGED if name in silent else tracks[name].spells.status for name in hazards}
        began = {name: tracks[name].spells.starts[-1] for name in hazards if statuses[name] == INCIDENT}
        ages = {name: (tracks[name].spells.until - start) / self.horizon for name, start in began.items()}
        present, usual = risks(hazards, statuses, ages), risks(hazards, dict.fromkeys(hazards, HEALTHY), {})
        bursts, found = self.bursts(RECENT_INCIDENTS) if began else {}, {}
        for (name, hazard), risk, usual_risk in zip(hazards.items(), present.tolist(), usual.tolist(), strict=True):
            is_learned = hazard.onsets >= FEWEST_INCIDENTS
            causes: dict[int, Cause] = {INCIDENT: "incident", UNJUDGED: "silent" if name in silent else "unjudged"}
            cause = causes.get(statuses[name], "forecast" if is_learned else "too_few_incidents")
            links = [one for one in hazard.links if is_learned and one.source in hazards]
            influencers = (
                Influencer(one.source, spread(one, hazards[one.source].recovery), one.share) for one in links
            )
            found[name] = Outlook(
                cause=cause,
                incidents=hazard.onsets,
                risk=risk if cause == "forecast" else None,
                usual_risk=usual_risk if is_learned else None,
                influencers=sorted(influencers, key=lambda one: -one.spread),
                origin=bursts.get((began[name], name)) if name in began else None,
            )
        failed = (self._days.keys() & tracks.keys()) - hazards.keys()
        return found | dict.fromkeys(sorted(failed), Outlook("failed", 0, None, None, [], None))

    def bursts(self, last: int) -> dict[Onset, Origin]:
        """The origin of each incident that likely came from another, or led to one."""
        spells = {name: track.spells for name, track in self._tracks.by_name.items()}
        hazards = {
            name: one
            if one.onsets >= FEWEST_INCIDENTS
            else one._replace(links=[link for link in one.links if link.is_known])
            for name, one in self._hazards.items()
            if name in spells
        }
        every = origins(hazards, spells, self.horizon, last)
        caused = {onset: origin for onset, origin in every.items() if origin[:2] != onset}
        return {one[:2]: every.get(one[:2], one._replace(chance=1.0)) for one in caused.values()} | caused
