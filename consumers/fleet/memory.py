"""Keeps what a fleet agent has learned, and its offsets, on the compacted agents topic.

A key is the agent's name and a shelf, such as `:samples`. That of an item goes on with a slash and the item's name. A
value is one byte for its version and then MessagePack. The offsets go last. Repeats change nothing, so a checkpoint
that is cut short does no harm.
"""

import logging
from collections.abc import Callable, Mapping
from contextlib import closing
from typing import Any, NamedTuple, Protocol

import msgspec

from interwoven.consumers.fleet.post import Outbox, Place
from interwoven.pipeline.fleet.tracks import Track
from interwoven.pipeline.lexicon.samples import Sampled
from interwoven.pipeline.search.archive import Past
from interwoven.producers.client.polling import read_whole
from interwoven.schemas.errors import NewerFormatError
from interwoven.schemas.settings import Settings

log = logging.getLogger(__name__)

VERSION = 1


class Shelf(Protocol):
    unsaved: set[str]

    @property
    def by_name(self) -> Mapping[str, Any]: ...
    def put(self, name: str, item: Any, /) -> None: ...


class Shelves(NamedTuple):
    tracks: Shelf
    samples: Shelf
    incidents: Shelf


_KINDS: dict[str, type[object]] = {"": Track, ":samples": Sampled, ":incidents": Past}


def load(settings: Settings, shelves: Shelves, is_own: Callable[[str], bool]) -> dict[str, Place]:
    """Returns the place in each topic that feeds them. What it has of assets that are no longer its own stays saved."""
    topics, found = _topics(settings), dict[tuple[str, str], Any]()
    owners = {f"{settings.fleet.name}{shelf}".encode(): shelf for shelf in _KINDS}
    for records in read_whole(settings, settings.topics.agents):
        for record in records or ():
            owner, _, name = (record.key or b"").partition(b"/")
            try:
                if owner in owners:
                    kind: type[object] = _KINDS[owners[owner]] if name else Place
                    found[owners[owner], name.decode()] = _decode(record.value, kind) if record.value else None
            except ValueError as error:
                log.error(
                    "offset %d of %s is damaged: %s", record.offset, record.topic, error, extra={"event": "state_lost"}
                )
    for key, shelf in zip(_KINDS, shelves, strict=True):
        items = [(name, item) for (own, name), item in found.items() if own == key and name and item]
        for name, item in sorted(items, key=lambda pair: getattr(pair[1], "heard", 0)):
            if is_own(item.alert.asset if isinstance(item, Past) else name):
                shelf.put(name, item)
    return {topic: found.get((key, "")) or Place() for key, topic in topics.items()}


def save(settings: Settings, shelves: Shelves, places: Mapping[str, Place]) -> None:
    agent = settings.fleet.name
    with closing(Outbox(settings, settings.topics.agents)) as outbox:
        outbox.send(
            (f"{agent}{key}/{name}", _encode(item) if (item := shelf.by_name.get(name)) else None)
            for key, shelf in zip(_KINDS, shelves, strict=True)
            for name in shelf.unsaved
        )
        outbox.send((f"{agent}{key}", _encode(places[topic])) for key, topic in _topics(settings).items())
    for shelf in shelves:
        shelf.unsaved = set()


def _topics(settings: Settings) -> dict[str, str]:
    return {"": settings.topics.summaries, ":incidents": settings.topics.alerts}


def _encode(part: object) -> bytes:
    return bytes([VERSION]) + msgspec.msgpack.encode(part)


def _decode[T](value: bytes, kind: type[T]) -> T:
    if value[0] != VERSION:
        raise NewerFormatError(f"the fleet agent's saved state has format {value[0]}")
    return msgspec.msgpack.decode(value[1:], type=kind)
