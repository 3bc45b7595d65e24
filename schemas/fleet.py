"""The `fleet` table of the settings."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

from interwoven.schemas.keys import PREFIX_PATTERN, about, check_durations
from interwoven.schemas.times import parse_duration

AgentName = Annotated[str, Meta(pattern=r"^[A-Za-z0-9._-]{1,100}$")]
Patterns = tuple[str, ...]
PolicyName = Literal["bfs", "network", "rules"]

# After those of the worker, the router, the bridge and the local stack's second worker.
AGENT_PORT = 9468
MAX_PEERS = 256

# With an agent's 1,024 moments, a week.
SAMPLE_EVERY = "10m"


class FleetSettings(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True, omit_defaults=True):
    """What is found across assets."""

    name: Annotated[AgentName, about("What peers call this agent. Its state is under it")] = "fleet"
    assets: Annotated[Patterns, about("The assets that this agent is for")] = ("*",)
    sensors: Annotated[Patterns, about("Those of their sensors that it puts into words")] = ("*",)
    peers: Annotated[tuple[AgentName, ...], about("Each must list it too", max_length=MAX_PEERS)] = ()
    private: Annotated[Patterns, about("Words that it tells no other agent")] = ()
    shared_prefix: Annotated[str, about("Of the topics that agents share", pattern=PREFIX_PATTERN)] | None = None
    siblings: Annotated[dict[str, Patterns], about("Kinds of asset. Default: by their sensors")] = {}
    systems: Annotated[Patterns, about("Assets named like SYSTEM/PART are compared as one")] = ()
    sample_every: Annotated[str, about("Time between the moments that are compared")] | None = None
    groups: Annotated[dict[str, Patterns], about("Patterns of assets that are neighbours")] = {}
    feeds: Annotated[dict[str, Patterns], about("For a pattern of assets, those downstream")] = {}
    horizon: Annotated[str, about("The risk is that of an incident within this time")] = "1h"
    longest_lag: Annotated[str, about("Of an influence. Default: 16 buckets")] | None = None
    max_assets: Annotated[int, about("Assets of one agent", ge=1)] = 20_000
    max_sensors: Annotated[int, about("Settings and outcomes of all of them", ge=0)] = 20_000
    max_sampled: Annotated[int, about("Sensors that it compares with siblings'", ge=0)] = 50_000

    def __post_init__(self) -> None:
        check_durations(self, "horizon", "sample_every")
        check_durations(self, "longest_lag", least=0)
        if self.name in self.peers:
            raise ValueError(f"{self.name} is among its own peers: give each agent a name of its own")

    @property
    def sample_micros(self) -> int:
        return parse_duration(self.sample_every or SAMPLE_EVERY)
