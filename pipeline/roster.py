"""The assets that an engine holds, by name and by the slot through which kernels find them."""

import numpy as np

from interwoven.pipeline.asset import Asset
from interwoven.schemas.settings import AssetSettings, Settings


class Roster:
    def __init__(self, settings: Settings, provisional_fits: bool) -> None:
        self._settings, self.provisional_fits = settings, provisional_fits
        self._free: list[int] = []
        self.by_name: dict[str, Asset] = {}
        self.by_slot: dict[int, Asset] = {}
        self.addresses = np.zeros(64, np.int64)  # Of each slot's table of arrays, or 0 while it has none.

    def create(self, name: str, partition: int, settings: AssetSettings | None = None) -> Asset:
        slot = self._free.pop() if self._free else len(self.by_slot)
        if slot == len(self.addresses):
            self.addresses = np.pad(self.addresses, (0, slot))
        asset = Asset(name, partition, settings or self._settings.for_asset(name), slot, self)
        self.by_name[name] = self.by_slot[slot] = asset
        return asset

    def remove(self, name: str) -> None:
        slot = self.by_name.pop(name).slot
        del self.by_slot[slot]
        self.addresses[slot] = 0
        self._free.append(slot)

    def bind(self, slot: int, address: int) -> None:
        self.addresses[slot] = address
