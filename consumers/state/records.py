"""What the state topic holds: blobs, cut into chunks, and among them manifests that name the others.

    key = FORMAT/group/kind/id/index/count

No key ever gets a second value, so compaction removes only what was tombstoned on purpose.
"""

import hashlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from typing import Any, Literal, NamedTuple

import msgspec
from msgspec import Struct

from interwoven.schemas.errors import NewerFormatError
from interwoven.schemas.settings import Settings

FORMAT = 1

# Half of Kafka's default limit on a message.
CHUNK_BYTES = 512 * 1024

Kind = Literal["manifest", "section", "receipt"]
Sections = dict[str, str]  # The blob of each section of an asset.


class Manifest(Struct):
    """Every asset of a partition, as it was before the message at `offset`."""

    offset: int
    topic_id: str  # Of the readings topic.
    partitions: int  # How many there were when its assets were placed.
    settings: bytes  # Those of the worker, for whoever reads on from here.
    assets: dict[str, Sections]  # In the order in which to restore them.
    newcomers: list[str]
    alert_counts: dict[str, int] = {}  # Of assets that were forgotten.

    def worker_settings(self) -> Settings:
        return msgspec.msgpack.decode(self.settings, type=Settings)

    def blobs(self) -> set[str]:
        return {blob for sections in self.assets.values() for blob in sections.values()}


class Pointer(NamedTuple):
    """A group's committed offset, whose metadata names the manifest that counts."""

    offset: int
    manifest: str
    hint: int  # An offset of the state partition before the manifest.

    @classmethod
    def parse(cls, offset: int, metadata: str | None) -> Pointer | None:
        """None for an offset that some other tool committed."""
        manifest, _, hint = (metadata or "").rpartition("@")
        return cls(offset, manifest, int(hint)) if manifest and hint.isdecimal() else None

    @property
    def metadata(self) -> str:
        return f"{self.manifest}@{self.hint}"


def prefix_of(group: str) -> str:
    """Groups that share the topics never touch each other's blobs."""
    return f"{FORMAT}/{hashlib.blake2b(group.encode(), digest_size=4).hexdigest()}/"


def blob_name(group: str, kind: Kind, identity: object) -> str:
    return f"{prefix_of(group)}{kind}/{identity}"


def is_manifest(blob: str) -> bool:
    return "/manifest/" in blob


def chunks_of(blob: str, data: bytes) -> Iterator[tuple[bytes, bytes]]:
    starts = range(0, len(data), CHUNK_BYTES)
    for index, start in enumerate(starts):
        yield f"{blob}/{index}/{len(starts)}".encode(), data[start : start + CHUNK_BYTES]


class Contents:
    """The blobs in the records of a state partition."""

    def __init__(self, wanted: Callable[[str], bool] = lambda blob: True) -> None:
        self._wanted = wanted
        self.chunks: dict[str, dict[bytes, bytes]] = {}

    def add(self, records: Iterable[Any]) -> None:
        for record in records:
            fields = (record.key or b"").decode("ascii", "replace").split("/")
            if fields[0].isdecimal() and len(fields) > 1 and int(fields[0][:9]) > FORMAT:
                raise NewerFormatError(f"the state topic holds format {fields[0]:.9}")
            blob = "/".join(fields[:-2])
            if len(fields) != 6 or not self._wanted(blob):
                continue
            if record.value is not None:
                self.chunks.setdefault(blob, {})[record.key] = record.value
            elif blob in self.chunks:
                self.chunks[blob].pop(record.key, None)
                if not self.chunks[blob]:
                    del self.chunks[blob]

    def has(self, blob: str) -> bool:
        chunks = self.chunks.get(blob, {})
        return any(key.endswith(b"/%d" % len(chunks)) for key in chunks)

    def has_all(self, blobs: Iterable[str]) -> bool:
        return all(map(self.has, blobs))

    def get(self, blob: str) -> bytes:
        chunks = self.chunks[blob]
        return b"".join(chunks[f"{blob}/{index}/{len(chunks)}".encode()] for index in range(len(chunks)))

    def sections(self, blobs: Sections) -> dict[str, bytes]:
        return {name: self.get(blob) for name, blob in blobs.items()}

    def manifests(self) -> dict[str, Manifest]:
        """Those that are whole and can be read."""
        found = {}
        for blob in filter(is_manifest, self.chunks):
            with suppress(KeyError, ValueError):
                if self.has(blob):
                    found[blob] = msgspec.msgpack.decode(self.get(blob), type=Manifest)
        return found


def best_manifest(contents: Contents, pointer: Pointer | None, group: str) -> Manifest | None:
    """The committed one. A commit can expire, or the group be renamed: then it is the latest that is whole."""
    manifests = contents.manifests()

    def rank(blob: str) -> tuple[bool, bool, bool, int]:
        is_committed, is_own = pointer is not None and blob == pointer.manifest, blob.startswith(prefix_of(group))
        return contents.has_all(manifests[blob].blobs()), is_committed, is_own, manifests[blob].offset

    return manifests[max(manifests, key=rank)] if manifests else None
