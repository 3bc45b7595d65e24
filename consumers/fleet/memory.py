"""Keeps a fleet agent's tracks and offsets on the compacted agents topic.

A key is the agent's name or, for a track, that name, a slash and the asset. A value is one byte for its version and
then MessagePack. The offsets go last. Repeats change nothing, so a checkpoint that is cut short does no harm.
"""

import logging
from contextlib import closing

import msgspec
from msgspec import Struct

from interwoven.pipeline.fleet.tracks import Track, Tracks
from interwoven.producers.client.polling import read_whole
from interwoven.producers.client.sending import Sender
from interwoven.schemas.errors import NewerFormatError
from interwoven.schemas.settings import Settings

log = logging.getLogger(__name__)

VERSION = 1


class Place(Struct):
    topic_id: str = ""
    offsets: dict[int, int] = {}  # The next of each partition of summaries.


def load(settings: Settings, tracks: Tracks) -> Place:
    name, place, found = settings.fleet.name.encode(), Place(), dict[str, Track]()
    for records in read_whole(settings, settings.topics.agents):
        for record in records or ():
            owner, _, asset = (record.key or b"").partition(b"/")
            try:
                if owner == name and not asset:
                    place = _decode(record.value, Place) if record.value else Place()
                elif owner == name and record.value:
                    found[asset.decode()] = _decode(record.value, Track)
                elif owner == name:
                    found.pop(asset.decode(), None)
            except ValueError as error:
                log.error(
                    "offset %d of %s is damaged: %s", record.offset, record.topic, error, extra={"event": "state_lost"}
                )
    for asset_name, track in sorted(found.items(), key=lambda pair: pair[1].heard):
        tracks.put(asset_name, track)
    return place


def save(settings: Settings, tracks: Tracks, place: Place) -> None:
    name, topic = settings.fleet.name, settings.topics.agents
    with closing(Sender(settings, topic, compressed=True)) as sender:
        for asset in tracks.unsaved:
            track = tracks.by_name.get(asset)
            sender.send(topic, f"{name}/{asset}".encode(), _encode(track) if track else None)
        sender.flush()
        sender.send(topic, name.encode(), _encode(place))
    tracks.unsaved = set()


def _encode(part: object) -> bytes:
    return bytes([VERSION]) + msgspec.msgpack.encode(part)


def _decode[T](value: bytes, kind: type[T]) -> T:
    if value[0] != VERSION:
        raise NewerFormatError(f"the fleet agent's saved state has format {value[0]}")
    return msgspec.msgpack.decode(value[1:], type=kind)
