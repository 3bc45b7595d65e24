"""Times that cannot be right, going by when their message arrived."""

from itertools import compress

import numpy as np

from interwoven.pipeline.asset import Asset
from interwoven.pipeline.ports import Output, Record
from interwoven.schemas.block import Block
from interwoven.schemas.rejection import Reason
from interwoven.schemas.times import EARLIEST, LATEST, SECOND, format_time
from interwoven.schemas.wording import some

# A clock that is further ahead than this is wrong, and not merely imprecise.
SKEW = 5 * SECOND

# Rows from the future that come a few at a time are refuted by the readings between them. A burst has none between.
BURST_ROWS = 16


def time_problem(time: int, record: Record, max_future: int) -> tuple[Reason, str] | None:
    if not EARLIEST <= time <= LATEST:
        return "bad_time", "the time is not between the years 1900 and 9000"
    if time > _latest(record, max_future):
        return "future_time", f"{format_time(time)} is further ahead of its arrival than max_future allows"
    return None


def timely(block: Block, record: Record, max_future: int, output: Output) -> Block:
    (first, last), latest = block.span(), _latest(record, max_future)
    if first >= EARLIEST and last <= latest:
        return block
    wrong = (block.times < EARLIEST) | (block.times > latest)
    if problem := time_problem(int(block.times[wrong][0]), record, max_future):
        output.refuse(record, *problem, block.header.asset, int(np.count_nonzero(~np.isnan(block.values[wrong]))))
    return block.rows(~wrong)


def without_fast_clocks(asset: Asset, blocks: list[Block], record: Record, output: Output) -> list[Block]:
    """A burst must not let a few sensors take the asset's time into the future, where the others would all be late."""
    now = _latest(record, SKEW)
    if not asset.ahead and all(block.span()[1] <= now for block in blocks):
        return blocks
    reported, fast, rows, values = set[str](), set[str](), 0, 0
    for block in blocks:
        given, is_future = block.values == block.values, block.times > now
        reported.update(compress(block.header.sensors, given.any(axis=0)))
        fast.update(compress(block.header.sensors, given[is_future].any(axis=0)))
        rows, values = rows + int(is_future.sum()), values + int(given[is_future].sum())
    asset.ahead = sorted((set(asset.ahead) - reported | fast) & asset.columns.keys())
    if rows < BURST_ROWS or 2 * len(asset.ahead) >= len(asset.columns):
        return blocks
    detail = f"the clock of {some(sorted(fast))} is ahead of the present, and of the asset's other sensors"
    output.refuse(record, "future_time", detail, asset.name, values)
    return [block.rows(block.times <= now) for block in blocks]


def _latest(record: Record, ahead: int) -> int:
    return min(record.timestamp * 1000 + ahead, LATEST) if record.timestamp > 0 else LATEST
