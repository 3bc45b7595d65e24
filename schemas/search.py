"""The messages of a search for similar incidents."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

from interwoven.schemas.fleet import AgentName, PolicyName
from interwoven.schemas.reading import Instant, Name

# The longest path that NeuroSearch's authors saw.
MAX_HOPS = 7
MAX_MATCHES = 50
MAX_FEATURES = 256

Signature = Annotated[dict[str, Annotated[float, Meta(ge=0, le=1000)]], Meta(max_length=MAX_FEATURES)]


class Query(Struct, frozen=True, kw_only=True, tag="query"):
    """One packet, for the last agent on its path."""

    version: Literal[1] = 1
    id: Name
    path: Annotated[tuple[AgentName, ...], Meta(min_length=1, max_length=MAX_HOPS + 1)]
    visited: Annotated[tuple[AgentName, ...], Meta(description="Those that the agents on it have sent it to")] = ()
    alert: Annotated[Name, Meta(description="The incident that is asked about, which is no answer")]
    signature: Annotated[Signature, Meta(description="The first agent makes it, as it knows what is private")] = {}
    policy: Annotated[PolicyName, Meta(description="Default: the best for the number of agents")] | None = None
    depth: Annotated[int, Meta(ge=0, le=MAX_HOPS, description="The most hops")] = MAX_HOPS
    most: Annotated[int, Meta(ge=1, le=MAX_MATCHES, description="Matches from each agent")] = 5


class Match(Struct, frozen=True, kw_only=True):
    similarity: Annotated[float, Meta(ge=0, le=1)]
    agent: AgentName
    hops: int = 0
    id: str
    asset: str
    fired_at: Instant
    kind: str
    summary: str
    regime: str = ""
    note: str = ""


class Reply(Struct, frozen=True, kw_only=True, tag="reply"):
    """To one packet. From `forwarded`, the asker knows which replies are still to come."""

    version: Literal[1] = 1
    id: Name
    path: Annotated[tuple[AgentName, ...], Meta(min_length=1)]
    matches: list[Match]
    forwarded: tuple[AgentName, ...]
    agents: Annotated[int, Meta(description="Those that this one can reach, itself included")]
    unlinked: Annotated[tuple[AgentName, ...], Meta(description="Peers that it lists and cannot reach")] = ()
    declined: Annotated[Literal["unknown", "private"], Meta(description="Why the first agent asked nobody")] | None = (
        None
    )
