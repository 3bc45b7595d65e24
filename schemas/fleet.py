"""The `fleet` table of the settings."""

from typing import Annotated

from msgspec import Meta, Struct

from interwoven.schemas.checks import check_durations


class FleetSettings(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True, omit_defaults=True):
    """What is found across assets."""

    name: Annotated[str, Meta(pattern=r"^[A-Za-z0-9._-]{1,100}$", description="An agent's state is under it")] = "fleet"
    groups: Annotated[dict[str, tuple[str, ...]], Meta(description="Patterns of assets that are neighbours")] = {}
    feeds: Annotated[dict[str, tuple[str, ...]], Meta(description="For a pattern of assets, those downstream")] = {}
    horizon: Annotated[str, Meta(description="The risk is that of an incident within this time")] = "1h"
    longest_lag: Annotated[str, Meta(description="Of an influence. Default: 16 buckets")] | None = None
    max_assets: Annotated[int, Meta(ge=1, description="Assets of one agent")] = 20_000
    max_sensors: Annotated[int, Meta(ge=0, description="Settings and outcomes of all of them")] = 20_000

    def __post_init__(self) -> None:
        check_durations(self, "horizon")
        check_durations(self, "longest_lag", least=0)
