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
from interwoven.producers.playback import play
from interwoven.producers.tables.history import History
from interwoven.schemas.alert import Alert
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


def backtest(history: History, settings: Settings, on_rows: Callable[[int], None]) -> Backtest:
    """One asset's rows, in time order. If the default learning period outlasts them, the first quarter teaches."""
    name, own, shortened_to = history.name, settings.for_asset(history.name), None
    is_default = not own.learn_for and own.learning_end(history.start) is None
    monitor = _replayed(history, settings, own, on_rows)
    if is_default and monitor.status(name).score is None:
        shortened_to = to_datetime(history.time_of_row(history.rows // 4))
        monitor = _replayed(history, settings, structs.replace(own, learn_until=shortened_to), lambda rows: None)
    status, asset = monitor.status(name), monitor.engine.roster.by_name[name]
    return Backtest(
        asset=name,
        rows=history.rows,
        status=status,
        model=None if status.score is None else asset.standing_model(),
        alerts=[alert for alert in monitor.alerts if alert.pages],
        notices=[alert for alert in monitor.alerts if not alert.pages],
        history=monitor.history(name),
        rejected=monitor.rejected,
        blind=blind_shares(asset),
        peak=peak_of(asset),
        end=int(asset.running.arrays.head[0]["newest"] if asset.running else history.end),
        shortened_to=shortened_to,
    )


def _replayed(history: History, settings: Settings, own: AssetSettings, on_rows: Callable[[int], None]) -> Monitor:
    monitor = Monitor(settings)
    monitor.engine.roster.create(history.name, 0, own)
    for part in play([history]):
        monitor.update_blocks([part])
        on_rows(len(part.times))
    monitor.flush()
    return monitor
