"""The protocol by which one owner of a partition reads and writes its checkpoints.

A checkpoint counts once the group's offset is committed with its manifest's name. Kafka refuses that commit from a
worker that has lost its place in the group, and nothing is deleted before it succeeds. So a zombie's writes are only
litter, and its late tombstones hit only blobs that no later checkpoint can refer to.
"""

import secrets
from collections.abc import Iterator
from typing import Any, NamedTuple, Protocol

import msgspec

from interwoven.consumers.state.records import (
    Contents,
    Kind,
    Manifest,
    Pointer,
    best_manifest,
    blob_name,
    chunks_of,
    prefix_of,
)
from interwoven.schemas.command import Receipt


class Store(Protocol):
    def committed(self, partition: int) -> Pointer | None: ...
    def read(self, partition: int) -> Iterator[list[Any]]:
        """The state partition's records, some at a time, up to what is still its end once that is reached."""

    def write(self, partition: int, key: bytes, value: bytes | None) -> None: ...
    def flush(self, partition: int) -> int:
        """Wait for all that was sent, alerts included. Returns an offset that the state partition has reached."""

    def commit(self, pointers: dict[int, Pointer]) -> bool: ...


class SupersededError(Exception):
    """Another worker has had the partition, so what this one holds of it must be dropped."""


class Loaded(NamedTuple):
    manifest: Manifest | None
    contents: Contents
    is_behind: bool  # Whether a later checkpoint was committed, and is gone.


class Ledger:
    def __init__(self, store: Store, group: str, partition: int) -> None:
        self._store, self._group, self._partition = store, group, partition
        self._writer, self._serial = secrets.token_hex(6), 0
        self._keys: dict[str, list[bytes]] = {}  # Of each of the group's blobs that it has read or written.
        self._loaded: Pointer | None = None
        self.written_bytes = 0

    def load(self) -> Iterator[Loaded | None]:
        """Yields None between reads, and then what it found."""
        pointer, contents = self._store.committed(self._partition), Contents()
        for records in self._store.read(self._partition):
            contents.add(records)
            yield None
        own, self._loaded = prefix_of(self._group), pointer
        self._keys = {
            blob: list(chunks) for blob, chunks in contents.chunks.items() if blob.startswith(own)
        } | self._keys
        manifest = best_manifest(contents, pointer, self._group)
        yield Loaded(manifest, contents, pointer is not None and (not manifest or manifest.offset < pointer.offset))

    def holds(self, blob: str) -> bool:
        return blob in self._keys

    def put(self, data: bytes, kind: Kind = "section") -> str:
        self._serial += 1
        return self._write(blob_name(self._group, kind, f"{self._writer}-{self._serial}"), data)

    def confirm(self, receipt: Receipt) -> None:
        """For whoever waits for a command. The next checkpoint clears it away."""
        self._write(blob_name(self._group, "receipt", receipt.offset), msgspec.json.encode(receipt))

    def save(self, manifest: Manifest) -> bool:
        """Returns whether the checkpoint counts."""
        pointer = self.prepare(manifest)
        # 3. Its blobs are intact only if no other owner has committed, and swept, since this one loaded them.
        latest = self._store.committed(self._partition)
        if latest and latest != self._loaded and self._writer not in latest.manifest:
            raise SupersededError(self._partition)
        if not self._store.commit({self._partition: pointer}):
            return False
        # 4. Only now is anything deleted.
        self.sweep(manifest, pointer)
        return True

    def prepare(self, manifest: Manifest) -> Pointer:
        # 1. Alerts and sections are safe before any manifest says that the messages behind them are done with.
        hint = self._store.flush(self._partition)
        # 2. The manifest is safe before the commit names it.
        blob = self.put(msgspec.msgpack.encode(manifest), "manifest")
        self._store.flush(self._partition)
        return Pointer(manifest.offset, blob, hint)

    def sweep(self, manifest: Manifest, committed: Pointer) -> None:
        """Tombstones that are lost leave litter, which the next owner finds."""
        for blob in sorted(self._keys.keys() - manifest.blobs() - {committed.manifest}):
            for key in self._keys.pop(blob):
                self._store.write(self._partition, key, None)

    def _write(self, blob: str, data: bytes) -> str:
        self._keys[blob] = []
        for key, chunk in chunks_of(blob, data):
            self._keys[blob].append(key)
            self._store.write(self._partition, key, chunk)
        self.written_bytes += len(data)
        return blob
