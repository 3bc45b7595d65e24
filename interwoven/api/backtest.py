"""Replays recorded readings through a monitor."""

from collections import Counter
from collections.abc import Callable
from datetime import datetime
from typing import NamedTuple

from msgspec import structs

from interwoven.api.monitor import Monitor
from interwoven.pipeline.relations.model import Model
from interwoven.pipeline.status import Status
from interwoven.producers.playback import slices
from interwoven.schemas.alert import Alert
from interwoven.schemas.block import Block
from interwoven.schemas.settings import Settings
from interwoven.schemas.times import to_datetime


class Backtest(NamedTuple):
    asset: str
    rows: int
    status: Status | None  # None if no reading was usable.
    model: Model | None
    alerts: list[Alert]
    rejected: Counter[str]
    shortened_to: datetime | None  # Where learning ended, if the default period did not fit.


def backtest(block: Block, settings: Settings, on_rows: Callable[[int], None]) -> Backtest:
    """One asset's rows, in time order. If the default learning period outlasts them, the first quarter teaches."""
    asset, own, shortened_to = block.header.asset, settings.for_asset(block.header.asset), None
    monitor = _replayed(block, settings, on_rows)
    if monitor.assets and monitor.status(asset).score is None and not own.learn_until and not own.learn_for:
        shortened_to = to_datetime(block.times[len(block.times) // 4])
        monitor = _replayed(block, structs.replace(settings, learn_until=shortened_to), lambda rows: None)
    status = monitor.status(asset) if monitor.assets else None
    model = monitor.model(asset) if status and status.score is not None else None
    return Backtest(asset, len(block.times), status, model, monitor.alerts, monitor.rejected, shortened_to)


def _replayed(block: Block, settings: Settings, on_rows: Callable[[int], None]) -> Monitor:
    monitor = Monitor(settings)
    for part in slices(block):
        monitor.update_blocks([part])
        on_rows(len(part.times))
    monitor.flush()
    return monitor
