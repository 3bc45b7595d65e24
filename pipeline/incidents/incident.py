"""An open incident, and the moment at which it is looked at."""

from typing import NamedTuple

import numpy as np
from msgspec import Struct

from interwoven.pipeline.relations.model import Model, Relation
from interwoven.pipeline.state import SOUND, Arrays
from interwoven.schemas.alert import Alert, Kind


class Incident(Struct):
    slot: int
    opened_count: int
    grown_count: int
    telling_count: int
    review_count: int
    absence: bool  # Whether it is about missing sensors, which no other fault shares an incident with.
    alert: Alert | None = None
    revision: int = 0
    weights: dict[str, float] = {}  # Of each suspect, summed over the reviews.
    votes: dict[Kind, float] = {}  # For each kind, likewise.
    crept: bool = False  # Whether it opened gently.
    relapses: int = 0  # How many like it came just before, and the longest pause between them.
    longest_pause: int = 0


class Moment(NamedTuple):
    asset: str
    time: int
    partition: int
    offset: int
    arrays: Arrays
    model: Model
    columns: dict[str, int]

    @property
    def frame_count(self) -> int:
        return int(self.arrays.head[0]["count"])

    def members(self, incident: Incident) -> list[int]:
        return list(np.flatnonzero(self.arrays.relations["incident"] == incident.slot).tolist())

    def relations(self, places: list[int]) -> list[Relation]:
        return [self.model.relations[at] for at in places]

    def relations_of(self, incident: Incident) -> list[Relation]:
        return self.relations(self.members(incident))

    def target_of(self, at: int) -> str:
        return self.model.relations[at].target.sensor

    def trouble(self, sensor: str) -> int:
        return int(self.arrays.sensors[self.columns[sensor]]["trouble"])

    def trouble_in(self, at: int) -> int:
        """Of the sensor whose level this relation is."""
        relation = self.model.relations[at]
        return self.trouble(relation.target.sensor) if relation.form == "level" else SOUND
