"""Replays recorded readings through a monitor."""

from collections import Counter
from collections.abc import Callable
from datetime import datetime
from typing import NamedTuple

from msgspec import structs

from interwoven.api.monitor import Monitor
from interwoven.pipeline.relations.model import Model
from interwoven.pipeline.status import Peak, Status, blind_shares, peak_of
from interwoven.pipeline.upkeep.versions import Entry
from interwoven.producers.playback import slices
from interwoven.schemas.alert import Alert
from interwoven.schemas.block import Block
from interwoven.schemas.settings import AssetSettings, Settings
from interwoven.schemas.times import to_datetime


class Backtest(NamedTuple):
    asset: str
    rows: int
    status: Status
    model: Model | None
    alerts: list[Alert]  # Those that page.
    notices: list[Alert]
    history: list[Entry]
    rejected: Counter[str]
    blind: dict[str, float]  # The share of monitored frames that lacked each sensor.
    peak: Peak | None
    end: int  # The time of its last usable reading.
    shortened_to: datetime | None  # Where learning ended, if the default period did not fit.


def backtest(block: Block, settings: Settings, on_rows: Callable[[int], None]) -> Backtest:
    """One asset's rows, in time order. If the default learning period outlasts them, the first quarter teaches."""
    name, own, shortened_to = block.header.asset, settings.for_asset(block.header.asset), None
    is_default = not own.learn_for and own.learning_end(int(block.times[0])) is None
    monitor = _replayed(block, settings, own, on_rows)
    if is_default and monitor.status(name).score is None:
        shortened_to = to_datetime(block.times[len(block.times) // 4])
        monitor = _replayed(block, settings, structs.replace(own, learn_until=shortened_to), lambda rows: None)
    status, asset = monitor.status(name), monitor.engine.roster.by_name[name]
    return Backtest(
        asset=name,
        rows=len(block.times),
        status=status,
        model=None if status.score is None else asset.standing_model(),
        alerts=[alert for alert in monitor.alerts if alert.pages],
        notices=[alert for alert in monitor.alerts if not alert.pages],
        history=monitor.history(name),
        rejected=monitor.rejected,
        blind=blind_shares(asset),
        peak=peak_of(asset),
        end=int(asset.running.arrays.head[0]["newest"] if asset.running else block.times[-1]),
        shortened_to=shortened_to,
    )


def _replayed(block: Block, settings: Settings, own: AssetSettings, on_rows: Callable[[int], None]) -> Monitor:
    monitor = Monitor(settings)
    monitor.engine.roster.create(block.header.asset, 0, own)
    for part in slices(block):
        monitor.update_blocks([part])
        on_rows(len(part.times))
    monitor.flush()
    return monitor
