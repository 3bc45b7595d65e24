"""The assets that an engine holds, by name and by the slot through which kernels find them."""

import weakref
from collections import OrderedDict
from typing import NamedTuple

import numpy as np

from interwoven.pipeline.asset import Asset
from interwoven.pipeline.intake.shapes import Shapes
from interwoven.schemas.settings import AssetSettings, Settings
from interwoven.schemas.times import NEVER

# Established assets may add this share of sensors beyond the limit, so that newcomers cannot take all their room.
RESERVE = 0.1

# Assets whose alerts are still counted after they were forgotten.
MOST_REMEMBERED = 10_000


class Room(NamedTuple):
    assets: int = NEVER
    sensors: int = NEVER


class Roster:
    def __init__(self, settings: Settings, provisional_fits: bool, room: Room) -> None:
        self._settings, self.provisional_fits, self.room = settings, provisional_fits, room
        self._free: list[int] = []
        self.by_name: dict[str, Asset] = {}
        self.by_slot: dict[int, Asset] = {}
        self.newcomers: OrderedDict[str, Asset] = OrderedDict()  # The longest silent first.
        self.sensors, self.shapes = 0, Shapes()
        self.alert_counts: dict[str, int] = {}  # Of assets that are gone, so that none comes back to an id it has used.
        self.addresses = np.zeros(64, np.int64)  # Of each slot's table of arrays, or 0 while it does not run.

    def create(self, name: str, partition: int, settings: AssetSettings | None = None) -> Asset:
        slot = self._free.pop() if self._free else len(self.by_slot)
        if slot == len(self.addresses):
            self.addresses = np.pad(self.addresses, (0, slot))
        # With a cycle, the assets of a partition that has moved would stay in memory until a full collection.
        asset = Asset(name, partition, settings or self._settings.for_asset(name), slot, weakref.proxy(self))
        asset.tracker.opened = self.alert_counts.pop(name, 0)
        self.by_name[name] = self.by_slot[slot] = self.newcomers[name] = asset
        return asset

    def in_order(self) -> list[Asset]:
        """Restored in this order, newcomers keep their places in the queue."""
        return [*(asset for asset in self.by_name.values() if not asset.is_newcomer), *self.newcomers.values()]

    def retire(self, asset: Asset) -> None:
        """Its name and its room are free at once. Its slot is not, as the batch may still have rows for it."""
        del self.by_name[asset.name]
        self.newcomers.pop(asset.name, None)
        self.shapes.forget(asset.name.encode())
        self.sensors -= len(asset.columns)
        if asset.tracker.opened:
            self.alert_counts[asset.name] = asset.tracker.opened
            if len(self.alert_counts) > MOST_REMEMBERED:
                del self.alert_counts[next(iter(self.alert_counts))]

    def free(self, asset: Asset) -> None:
        del self.by_slot[asset.slot]
        self.addresses[asset.slot] = 0
        self._free.append(asset.slot)

    def bind(self, slot: int, address: int) -> None:
        self.addresses[slot] = address

    def grant(self, asset: Asset, sensors: int) -> int:
        """How many of these new sensors there is room for."""
        most = self.room.sensors + (0 if asset.is_newcomer else int(RESERVE * self.room.sensors))
        granted = max(min(sensors, most - self.sensors), 0)
        self.sensors += granted
        return granted
