"""Merges the blocks of an asset that several sources feed, however far one runs ahead of another."""

import numpy as np
from msgspec import Struct

from interwoven.pipeline.state import NEVER
from interwoven.schemas.block import Block, decode_block, encode_block

# Past this, waiting rows go on without the slowest source, whose readings are then late.
MOST_WAITING_BYTES = 16 * 2**20

# Far more than the partitions that one asset's tags lie on.
MAX_SOURCES = 1024


class Source(Struct):
    offset: int | None = None
    watermark: int = -NEVER
    idle: bool = False


class Waiting(Struct):
    start: int
    block: bytes


class Sources(Struct):
    sources: dict[str, Source] = {}
    waiting: list[Waiting] = []

    def merge(self, name: str, block: Block) -> list[Block] | None:
        """The rows that every active source has now passed, in time order. None if the block is a repeat."""
        header, source = block.header, self.sources.setdefault(name, Source())
        if header.source_offset is not None:
            if source.offset is not None and header.source_offset <= source.offset:
                return None
            source.offset = header.source_offset
        reached = block.times.max(initial=-NEVER) if header.watermark is None else header.watermark
        source.watermark, source.idle = max(source.watermark, int(reached)), header.idle
        self._keep(block)
        passed = min((source.watermark for source in self.sources.values() if not source.idle), default=NEVER)
        if sum(len(waiting.block) for waiting in self.waiting) > MOST_WAITING_BYTES:
            passed = NEVER
        return self.release(passed)

    def release(self, until: int = NEVER) -> list[Block]:
        due = [decode_block(waiting.block) for waiting in self.waiting if waiting.start <= until]
        self.waiting = [waiting for waiting in self.waiting if waiting.start > until]
        for block in due:
            self._keep(block.rows(block.times > until))
        return _interleaved([block.rows(block.times <= until) for block in due])

    def _keep(self, block: Block) -> None:
        if len(block.times):
            self.waiting.append(Waiting(int(block.times.min()), encode_block(block)))


def _interleaved(blocks: list[Block]) -> list[Block]:
    """The blocks' rows by time, as runs of rows from one block."""
    if not blocks:
        return []
    owner = np.repeat(np.arange(len(blocks)), [len(block.times) for block in blocks])
    row = np.concatenate([np.arange(len(block.times)) for block in blocks])
    order = np.argsort(np.concatenate([block.times for block in blocks]), kind="stable")
    runs = np.split(order, np.flatnonzero((np.diff(owner[order]) != 0) | (np.diff(row[order]) != 1)) + 1)
    return [blocks[owner[run[0]]].rows(slice(row[run[0]], row[run[-1]] + 1)) for run in runs]
