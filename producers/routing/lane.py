"""One source partition on the router that owns it: what it has fetched, sent, and had acknowledged.

A batch's end is committed before the batch is sent. Whoever takes the partition over sends exactly that batch again, so
the workers know each of its blocks for a repeat.
"""

from collections import deque
from itertools import islice
from typing import NamedTuple

import msgspec
import numpy as np

from interwoven.producers.forwarding import Stored
from interwoven.schemas.block import Block
from interwoven.schemas.times import NEVER


class Mark(msgspec.Struct, frozen=True):
    """What a partition's committed offset has as its metadata."""

    acknowledged: int  # Every message before this offset is on the readings topic.
    cut: int  # Those before this one may be.
    clock: int = -NEVER  # The usual time of the readings last acknowledged.

    @classmethod
    def parse(cls, offset: int, metadata: str) -> Mark:
        try:
            return msgspec.json.decode(metadata, type=cls)
        except ValueError, TypeError:  # Someone has set the offset.
            return cls(offset, offset)


class _Pending(NamedTuple):
    """An asset whose last rows may still be waiting on its worker."""

    offset: int
    newest: int
    since: float


class Lane:
    def __init__(self, offset: int, mark: Mark, batch_bytes: int) -> None:
        self.mark, self._batch_bytes = mark, batch_bytes
        self._next = offset  # It is before the mark while the lane finds out which assets were pending.
        self._records: deque[Stored] = deque()
        self._bytes, self.fetched = 0, offset
        self._clock = self._earlier_clock = mark.clock
        self._sent: dict[str, tuple[int, int]] = {}
        self._pending: dict[str, _Pending] = {}  # Oldest first.

    @property
    def is_full(self) -> bool:
        return self._bytes >= self._batch_bytes and self.fetched >= self.mark.cut

    @property
    def commit_offset(self) -> int:
        return min(self._next, self.mark.acknowledged, next(iter(self._pending.values()), (NEVER,))[0])

    def give(self, records: list[Stored]) -> None:
        self._records += records
        self._bytes += sum(map(_size, records))
        self.fetched = records[-1].offset + 1

    def may_go(self, horizon: int) -> bool:
        """It may be two batches ahead of the slowest partition."""
        if self._next < self.mark.cut:
            return self.fetched >= self.mark.cut
        return self.fetched > self._next and min(self._earlier_clock, self._clock) <= horizon

    def take(self) -> tuple[list[Stored], int, bool]:
        """A batch, its first offset, and whether it is still to be sent. Commit the mark before that."""
        first, mark, count, size = self._next, self.mark, 0, 0
        end = mark.acknowledged if first < mark.acknowledged else mark.cut if first < mark.cut else None
        for record in self._records:
            if size >= self._batch_bytes if end is None else record.offset >= end:
                break
            count, size = count + 1, size + _size(record)
        batch, self._records = list(islice(self._records, count)), deque(islice(self._records, count, None))
        self._bytes -= size
        if end is None:
            end = self._records[0].offset if self._records else self.fetched
            self.mark = Mark(mark.acknowledged, end, mark.clock)
        self._next = end
        return batch, first, end > mark.acknowledged

    def note(self, blocks: list[Block], first: int) -> None:
        """The median is the partition's time, since a wrong clock may be anywhere."""
        self._sent = {block.header.asset: (first, int(block.times[-1])) for block in blocks}
        if blocks:
            self._earlier_clock = self._clock
            self._clock = int(np.quantile(np.concatenate([block.times for block in blocks]), 0.5, method="lower"))

    def acknowledge(self, now: float) -> None:
        """All that was sent has been acknowledged."""
        if self._next >= self.mark.cut:
            self.mark = Mark(self.mark.cut, self.mark.cut, self._clock)
        for asset, (offset, newest) in self._sent.items():
            before = self._pending.pop(asset, None)
            self._pending[asset] = _Pending(offset, max(newest, before.newest) if before else newest, now)
        self._sent = {}

    def take_quiet(self, since: float, horizon: int) -> list[str]:
        """Assets that have had nothing since then, and whose rows the slowest partition has passed."""
        quiet = []
        for asset, pending in self._pending.items():
            if pending.since > since:
                break
            if pending.newest <= horizon and asset not in self._sent:
                quiet.append(asset)
        for asset in quiet:
            del self._pending[asset]
        return quiet


def _size(record: Stored) -> int:
    return len(record.value or b"") + 16
