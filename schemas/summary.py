"""What a worker tells the fleet agent of one asset: its statuses, means of marked sensors, and samples of all."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

from interwoven.schemas.limits import MAX_MAGNITUDE
from interwoven.schemas.reading import Name
from interwoven.schemas.times import EARLIEST, LATEST

# Unjudged is learning, off, muted, or without readings.
Health = Literal["unjudged", "healthy", "incident"]

Micros = Annotated[int, Meta(ge=EARLIEST, le=LATEST, description="Microseconds since the epoch")]
Mean = Annotated[float, Meta(ge=-MAX_MAGNITUDE, le=MAX_MAGNITUDE)]


class Summary(Struct, frozen=True, kw_only=True):
    """It goes on from the asset's last one. After a restart or a handover, it may overlap that."""

    version: Literal[1] = 1
    asset: Name
    forgotten: Annotated[bool, Meta(description="Drop all that is known of the asset")] = False
    statuses: Annotated[list[tuple[Micros, Health]], Meta(description="Each holds from its time on")] = []
    step: Annotated[int, Meta(ge=1, le=LATEST, description="The length of a bucket, in microseconds")] = 1
    times: Annotated[list[Micros], Meta(description="The start of each bucket, a multiple of step")] = []
    settings: Annotated[
        dict[Name, list[Mean | Name | None]], Meta(description="A mean or a state for each bucket")
    ] = {}
    outcomes: dict[Name, list[Mean | None]] = {}
    moments: Annotated[list[Micros], Meta(description="The time of each sample, a multiple of sample_every")] = []
    samples: Annotated[dict[Name, list[Mean | Name | None]], Meta(description="A reading for each moment")] = {}
    events: Annotated[list[tuple[Micros, str]], Meta(description="Lines of its event log, in any order")] = []

    def __post_init__(self) -> None:
        if {*map(len, self.settings.values()), *map(len, self.outcomes.values())} - {len(self.times)}:
            raise ValueError("each sensor must have a value, or null, for each of the times")
        if set(map(len, self.samples.values())) - {len(self.moments)}:
            raise ValueError("each sensor must have a sample, or null, for each of the moments")
