"""Saves a partition's assets through its ledger, writing only what has changed, and restores them."""

import logging
from collections.abc import Generator
from typing import NamedTuple

from interwoven.consumers.state.ledger import Ledger, Loaded
from interwoven.consumers.state.records import Sections
from interwoven.pipeline.asset import Asset
from interwoven.pipeline.roster import Roster
from interwoven.pipeline.snapshot import encode, lasting_parts, restore, running_part

log = logging.getLogger(__name__)


class _Saved(NamedTuple):
    mark: tuple[int, int]  # Of the asset's last message.
    sections: Sections
    parts: dict[str, object]  # Kept, so that no other object can take their ids.


class Keeper:
    def __init__(self, roster: Roster, ledger: Ledger) -> None:
        self._roster, self._ledger = roster, ledger
        self._saved: dict[str, _Saved] = {}

    def restore(self, loaded: Loaded, partition: int) -> Generator[None, None, list[str]]:
        """Yields after each asset. Returns those that were damaged."""
        contents, damaged = loaded.contents, []
        for name, sections in loaded.manifest.assets.items() if loaded.manifest else ():
            try:
                if not contents.has_all(sections.values()):
                    raise ValueError("a part of it is missing")
                asset = restore(self._roster, contents.sections(sections), partition)
            except (ValueError, LookupError) as error:
                damaged.append(name)
                fields = {"event": "state_lost", "partition": partition, "asset": name}
                log.error("the saved state of %r is lost, and it learns again: %s", name, error, extra=fields)
                continue
            for blob in sections.values():
                contents.chunks.pop(blob, None)  # So that the state is not in memory twice.
            if all(map(self._ledger.holds, sections.values())):  # Those of another group are copied.
                self._saved[name] = _Saved(_mark(asset), sections, lasting_parts(asset))
            yield
        self._roster.alert_counts = loaded.manifest.alert_counts if loaded.manifest else {}
        return damaged

    def lacks(self, name: str) -> bool:
        return name in self._roster.by_name and name not in self._saved

    def write(self) -> dict[str, Sections]:
        before, self._saved = self._saved, {}
        for asset in self._roster.in_order():
            if saved := self._written(asset, before.get(asset.name)):
                self._saved[asset.name] = saved
        return {name: saved.sections for name, saved in self._saved.items()}

    def _written(self, asset: Asset, before: _Saved | None) -> _Saved | None:
        if before and before.mark == _mark(asset):
            return before
        parts, known = lasting_parts(asset), dict[int, str]()
        if before:
            known = {id(part): before.sections[name] for name, part in before.parts.items()}
        # A blob is popped so that it serves one section only, as a restore uses each up.
        sections = {name: blob for name, part in parts.items() if (blob := known.pop(id(part), ""))}
        try:
            new = {"running": running_part(asset), **parts}
            encoded = {name: encode(name, part) for name, part in new.items() if name not in sections}
        except (TypeError, ValueError, OverflowError) as error:
            if not asset.failure:
                fields = {"event": "failure", "asset": asset.name}
                log.exception("%r cannot be saved, and keeps its last checkpoint", asset.name, extra=fields)
                asset.set_failure(f"{type(error).__name__} while saving")
            return before
        sections |= {name: self._ledger.put(data) for name, data in encoded.items()}
        return _Saved(_mark(asset), sections, parts)


def _mark(asset: Asset) -> tuple[int, int]:
    return asset.offset, asset.heard
