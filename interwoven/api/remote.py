"""Assets that workers hold, as the topics show them, and commands to them."""

import time
from collections.abc import Iterator
from contextlib import closing
from typing import Any

import msgspec

from interwoven.consumers.state.records import Contents, Manifest, blob_name
from interwoven.consumers.state.topics import Reader
from interwoven.pipeline.asset import Asset
from interwoven.pipeline.engine import Engine
from interwoven.pipeline.intake.salvage import asset_in
from interwoven.pipeline.snapshot import restore
from interwoven.producers.client.sending import Sender
from interwoven.schemas.command import Command, Receipt
from interwoven.schemas.errors import InterwovenError
from interwoven.schemas.limits import MAX_MESSAGE_BYTES
from interwoven.schemas.settings import Settings

# A checkpoint can be replaced, and swept away, while it is being read.
ATTEMPTS = 5

# Between looks for a receipt, too short for whoever waits to notice.
RECEIPT_SECONDS = 0.1


class Remote:
    def __init__(self, settings: Settings) -> None:
        self._settings, self.reader = settings, Reader(settings)
        self._topics = settings.topics
        self._topic_id = self.reader.topic_id()
        self._read_manifests()
        groups = {manifest.worker_settings().consumer_group for manifest in self.manifests.values()}
        if groups and self.reader.group not in groups:
            if settings.group:
                self.close()
                raise InterwovenError(f"the checkpoints are of the group {min(groups)!r}, not {settings.group!r}")
            self.reader.group = min(groups)
            self._read_manifests()

    def close(self) -> None:
        self.reader.close()

    def unread(self, number: int) -> Iterator[tuple[str, Any]]:
        """The messages that came after the partition's checkpoint, each with its asset."""
        manifest = self.manifests.get(number)
        start = manifest.offset if manifest and manifest.topic_id == self._topic_id else 0
        for records in self.reader.records(self._topics.readings, number, start):
            yield from ((name, record) for record in records if (name := asset_in(record.value)))

    def directory(self) -> dict[str, list[int]]:
        """The partitions of each asset, as of the last checkpoints."""
        places: dict[str, list[int]] = {}
        for number, manifest in self.manifests.items():
            for name in manifest.assets:
                places.setdefault(name, []).append(number)
        return places

    def locate(self, name: str) -> list[int]:
        return self.directory().get(name) or [
            number for number in range(self.reader.partitions) if any(one == name for one, _ in self.unread(number))
        ]

    def load(self, name: str, number: int) -> Asset | None:
        """The asset as it is now: its last checkpoint, and its messages since."""
        for _ in range(ATTEMPTS):
            manifest = self.manifests.get(number)
            sections = manifest.assets.get(name, {}) if manifest else {}
            contents = Contents({*sections.values()}.__contains__)
            for records in self.reader.records(self._topics.state, number) if sections else ():
                contents.add(records)
                if contents.has_all(sections.values()):
                    break
            if contents.has_all(sections.values()):
                break
            self._read_manifests()
        else:
            raise InterwovenError(f"a part of the saved state of {name!r} is missing from {self._topics.state}")
        engine = Engine(self._settings_of(manifest), provisional_fits=False, guarded=True)
        engine.roster.alert_counts = dict(manifest.alert_counts) if manifest else {}
        if sections:
            restore(engine.roster, contents.sections(sections), number)
        engine.process(record for one, record in self.unread(number) if one == name)
        return engine.roster.by_name.get(name)

    def send(self, commands: list[tuple[Command, int]], seconds: float) -> Iterator[Receipt | None]:
        """Sends each command to its partition. Yields the workers' receipts in turn, and None where none came."""
        readings, state, group = self._topics.readings, self._topics.state, self.reader.group
        positions, awaited = self.reader.ends(state, {number for _, number in commands}), []
        with closing(Sender(self._settings, readings, compressed=True)) as sender:
            for command, number in commands:
                if len(message := msgspec.json.encode(command)) > MAX_MESSAGE_BYTES:
                    raise InterwovenError(f"the command has {len(message):,} bytes, and may have {MAX_MESSAGE_BYTES:,}")
                sender.send(readings, command.asset.encode(), message, number)
                sender.flush()
                awaited.append((number, blob_name(group, "receipt", sender.offsets[readings, number])))
        deadline = time.monotonic() + seconds
        receipts = {number: Contents(lambda blob: "/receipt/" in blob) for number in positions}
        for number, blob in awaited:
            while not receipts[number].has(blob) and time.monotonic() < deadline:
                time.sleep(RECEIPT_SECONDS)
                for records in self.reader.records(state, number, positions[number]):
                    receipts[number].add(record for record in records if record.value is not None)
                    positions[number] = records[-1].offset + 1 if records else positions[number]
            yield msgspec.json.decode(receipts[number].get(blob), type=Receipt) if receipts[number].has(blob) else None

    def _read_manifests(self) -> None:
        pointers = self.reader.pointers()
        found = (
            (number, self.reader.manifest(number, pointers.get(number))) for number in range(self.reader.partitions)
        )
        self.manifests = {number: manifest for number, manifest in found if manifest}

    def _settings_of(self, manifest: Manifest | None) -> Settings:
        """The workers' own, for an asset that no checkpoint has yet."""
        manifest = manifest or next(iter(self.manifests.values()), None)
        return manifest.worker_settings() if manifest else self._settings
