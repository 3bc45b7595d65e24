"""Merges the blocks of an asset that several sources feed, however far one runs ahead of another."""

from msgspec import Struct

from interwoven.schemas.block import Block, decode_block, encode_block
from interwoven.schemas.times import NEVER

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
    end: int
    due: int  # The arrival from which it waits for no other source.
    block: bytes


class Sources(Struct):
    sources: dict[str, Source] = {}
    waiting: list[Waiting] = []
    first_arrival: int | None = None

    def merge(self, name: str, block: Block, arrival: int) -> list[Block] | None:
        """The rows that need wait no longer, to be taken together in time order. None if the block is a repeat.

        `arrival` is in milliseconds.
        """
        header, source = block.header, self.sources.setdefault(name, Source())
        if header.source_offset is not None:
            if source.offset is not None and header.source_offset <= source.offset:
                return None
            source.offset = header.source_offset
        if self.first_arrival is None:
            self.first_arrival = arrival
        end = int(block.times.max(initial=-NEVER))
        source.watermark = max(source.watermark, end if header.watermark is None else header.watermark)
        source.idle = header.idle
        horizon = NEVER if header.horizon is None else header.horizon
        passed = min((source.watermark for source in self.sources.values() if not source.idle), default=NEVER)
        overdue = max((waiting.end for waiting in self.waiting if waiting.due <= arrival), default=-NEVER)
        # At first there may be sources that it has not heard of yet.
        is_early = header.patience is not None and arrival < self.first_arrival + header.patience
        due = NEVER if header.patience is None else min(arrival + header.patience, NEVER)
        ready = self.release(-NEVER if is_early else min(horizon, max(passed, overdue)), block, due)
        for until in (min(horizon, passed), horizon, NEVER):
            if sum(len(waiting.block) for waiting in self.waiting) <= MOST_WAITING_BYTES:
                break
            ready += self.release(until)
        return ready

    def release(self, until: int = NEVER, new: Block | None = None, due: int = NEVER) -> list[Block]:
        blocks = [(decode_block(waiting.block), waiting.due) for waiting in self.waiting if waiting.start <= until]
        self.waiting, ready = [waiting for waiting in self.waiting if waiting.start > until], []
        for block, its_due in [*blocks, (new, due)] if new else blocks:
            if (later := block.times > until).any():
                rest, block = block.rows(later), block.rows(~later)
                self.waiting.append(Waiting(int(rest.times.min()), int(rest.times.max()), its_due, encode_block(rest)))
            if len(block.times):
                ready.append(block)
        return ready
