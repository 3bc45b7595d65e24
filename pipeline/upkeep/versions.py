"""The models that an asset had before, and the record of what was done to it."""

import zlib
from datetime import datetime
from typing import Literal

import msgspec
from msgspec import Struct

from interwoven.pipeline.relations.model import Model, compacted
from interwoven.schemas.times import to_datetime

# Models that a rollback can reach. They are kept compressed.
EARLIER_MODELS = 3

# Entries of the record that are kept.
ENTRIES = 32

What = Literal[
    "learned",
    "refitted",
    "refit_declined",
    "ack",
    "accept",
    "mute",
    "unmute",
    "relearn",
    "rollback",
    "import",
    "configure",
]


class Entry(Struct, frozen=True):
    time: datetime  # The asset's.
    what: What
    detail: str


class Versions(Struct):
    earlier: list[bytes] = []
    record: list[Entry] = []

    def note(self, time: int, what: What, detail: str) -> None:
        self.record = [*self.record, Entry(to_datetime(time), what, detail)][-ENTRIES:]

    def keep(self, model: Model) -> None:
        self.earlier = [*self.earlier, zlib.compress(msgspec.msgpack.encode(model))][-EARLIER_MODELS:]

    def take_back(self) -> Model:
        return compacted(msgspec.msgpack.decode(zlib.decompress(self.earlier.pop()), type=Model))
