"""What fleet agents publish on the knowledge topic: a card each, and a page for each of their assets."""

from typing import Annotated, Literal

import numpy as np
from msgspec import Meta, Struct
from numpy.typing import NDArray

from interwoven.schemas.fleet import MAX_PEERS, AgentName
from interwoven.schemas.limits import MAX_MAGNITUDE, MAX_STATES
from interwoven.schemas.reading import Name
from interwoven.schemas.summary import Micros
from interwoven.schemas.times import EARLIEST, LATEST

# Of one page. With an agent's 1,024 moments, they fit one Kafka message.
MAX_PAGE_SENSORS = 128
MAX_PHRASES = 64
MAX_MOMENTS = 4096


class Column(Struct, frozen=True, omit_defaults=True):
    """The word that a sensor or a phrase has at each moment of a page."""

    codes: Annotated[bytes, Meta(description="A byte for each moment: 0 for no word, else its place counted from 1")]
    levels: Annotated[bytes, Meta(description="The middle of each range, as little-endian 32-bit floats")] = b""
    states: Annotated[tuple[Name, ...], Meta(max_length=MAX_STATES, description="In place of levels")] = ()

    def __post_init__(self) -> None:
        levels = np.frombuffer(self.levels, "<f4")
        if len(levels) > 255 or not (np.abs(levels) <= np.float32(MAX_MAGNITUDE)).all():
            raise ValueError(f"there may be 255 levels, each within {MAX_MAGNITUDE:g}")
        if bool(len(levels)) == bool(self.states) or self.places.max(initial=0) > len(levels) + len(self.states):
            raise ValueError("a column has either levels or states, and each code must be of one")

    @property
    def places(self) -> NDArray[np.uint8]:
        return np.frombuffer(self.codes, np.uint8)

    @property
    def values(self) -> NDArray[np.float64]:
        """At each moment, the middle of its range or the place of its state. NaN where it has no word."""
        levels = np.arange(len(self.states)) if self.states else np.frombuffer(self.levels, "<f4")
        return np.concatenate([[np.nan], levels]).astype(np.float64)[self.places]


class Page(Struct, frozen=True, kw_only=True, tag="page"):
    """What one agent knows of one asset. It replaces any of that agent and asset with a lower revision."""

    version: Literal[1] = 1
    agent: AgentName
    revision: Annotated[int, Meta(ge=0, le=LATEST)] = 0
    site: Annotated[
        str, Meta(max_length=200, description="Its topics' prefix. Empty for a system, which spans them")
    ] = ""
    asset: Name
    moments: Annotated[bytes, Meta(description="Rising microseconds since the epoch, as little-endian 64-bit integers")]
    sensors: Annotated[dict[str, Column], Meta(max_length=MAX_PAGE_SENSORS)] = {}
    phrases: Annotated[dict[str, Column], Meta(max_length=MAX_PHRASES, description="Word pairs of event text")] = {}

    def __post_init__(self) -> None:
        times = self.times
        if not (0 < len(times) <= MAX_MOMENTS and EARLIEST <= times.min() <= times.max() <= LATEST):
            raise ValueError(f"a page has 1 to {MAX_MOMENTS:,} moments, each a valid time")
        lengths = {len(one.codes) for one in (*self.sensors.values(), *self.phrases.values())}
        if (np.diff(times) <= 0).any() or lengths - {len(times)}:
            raise ValueError("moments must rise, and each column must have a code for each")

    @property
    def times(self) -> NDArray[np.int64]:
        return np.frombuffer(self.moments, "<i8")


class Card(Struct, frozen=True, kw_only=True, tag="card"):
    """An agent's peer list. It writes it again every ten minutes."""

    version: Literal[1] = 1
    agent: AgentName
    site: Annotated[str, Meta(max_length=200, description="The prefix of its own topics")] = ""
    written: Micros
    peers: Annotated[tuple[AgentName, ...], Meta(max_length=MAX_PEERS)] = ()
