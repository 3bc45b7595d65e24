"""Who gets a place among a partition's assets. An established asset never loses its own.

A newcomer has sent too little to start, as most invented names do. When there is no room, the newcomers that have been
silent longest make way. That depends only on the partition's messages, so a replay decides the same.
"""

import zlib

from interwoven.pipeline.asset import Asset
from interwoven.pipeline.frames.grid import FIRST_READINGS
from interwoven.pipeline.roster import Roster
from interwoven.schemas.rejection import UnreadableError

# A newcomer that was silent for this long makes way for anyone.
STALE_MS = 600_000

# One that has sent a single row makes way for one message in this many. If it did for all, a fleet a little too large
# would take turns at evicting itself, and no asset would ever start.
LOTTERY = 16


def make_room(roster: Roster, name: str, rows: int, width: int, offset: int, arrival: int) -> list[Asset]:
    """Retires newcomers until a new asset with a message of this size fits, and returns them."""
    room, leaving = roster.room, list[Asset]()
    assets, sensors = len(roster.by_name) + 1, roster.sensors + width
    is_lucky, waiting = zlib.crc32(b"%d" % offset) % LOTTERY == 0, iter(roster.newcomers.values())

    def makes_way(one: Asset) -> bool:
        return rows >= FIRST_READINGS or arrival - one.heard >= STALE_MS or (is_lucky and one.first_rows <= 1)

    while assets > room.assets or sensors > room.sensors:
        oldest = next(waiting, None)
        if oldest is None or not makes_way(oldest):
            limits = f"{room.assets:,} assets (max_assets) with {room.sensors:,} sensors (max_sensors)"
            raise UnreadableError(
                "too_many_assets", f"a partition may have {limits} at most", name, max(rows * width, 1)
            )
        leaving.append(oldest)
        assets, sensors = assets - 1, sensors - len(oldest.columns)
    for asset in leaving:
        roster.retire(asset)
    return leaving


def hear(roster: Roster, asset: Asset, rows: int, offset: int, arrival: int) -> None:
    asset.heard, asset.offset = arrival, offset
    if asset.is_newcomer:
        asset.first_rows = min(asset.first_rows + rows, FIRST_READINGS)
        if asset.is_newcomer:
            roster.newcomers.move_to_end(asset.name)
        else:
            del roster.newcomers[asset.name]
