"""Replays recorded readings through a monitor."""

from collections import Counter
from collections.abc import Callable, Iterator
from datetime import datetime
from typing import NamedTuple

from msgspec import structs

from interwoven.api.monitor import Monitor
from interwoven.pipeline.cascades.spells import Spells
from interwoven.pipeline.learning.needs import DEFAULT_PERIOD, FEW_FRAMES
from interwoven.pipeline.readouts import Peak, blind_shares, peak_of
from interwoven.pipeline.relations.model import Model
from interwoven.pipeline.status import Status
from interwoven.pipeline.summaries.summariser import MOST_HELD_CELLS, Summariser
from interwoven.pipeline.tap import Tap
from interwoven.pipeline.upkeep.exchange import export_model
from interwoven.pipeline.upkeep.versions import Entry
from interwoven.producers.playback import play
from interwoven.producers.tables.history import History
from interwoven.schemas.alert import Alert
from interwoven.schemas.errors import InterwovenError
from interwoven.schemas.settings import AssetSettings, Settings
from interwoven.schemas.summary import Summary
from interwoven.schemas.times import format_time, parse_duration, to_datetime
from interwoven.schemas.wording import counted, some

# A sensor that is missing in this share of frames is pointed out.
NOTABLY_BLIND = 0.01

# Rows that span less than this cannot finish the default learning period, whatever their step.
SURELY_SHORT = 0.9 * parse_duration(DEFAULT_PERIOD)


class Run(NamedTuple):
    """All that decides a backtest, so that it can be run again."""

    history: History
    settings: Settings
    own: AssetSettings
    model: Model | None

    def replayed(
        self,
        on_rows: Callable[[int], None] = lambda rows: None,
        tap: Tap | None = None,
        on_summary: Callable[[Summary], object] | None = None,
    ) -> Monitor:
        monitor, name, header = Monitor(self.settings), self.history.name, self.history.header
        monitor.engine.roster.create(name, 0, self.own)
        monitor.engine.tap, summariser = tap, Summariser(monitor.engine.roster) if on_summary else None
        monitor.engine.summariser = summariser

        def tell(least: int) -> None:
            if summariser and on_summary and summariser.held >= least:
                for summary in summariser.take():
                    on_summary(summary)

        if self.model:
            if lacking := [one for one in self.model.measured if one not in header.sensors]:
                raise InterwovenError(f"the model needs sensors that {name} does not have: {some(lacking)}")
            monitor.import_model(name, export_model(self.model))
        for part in play([self.history]):
            monitor.update_blocks([part])
            if monitor.rejected["bad_command"]:
                raise InterwovenError(f"the model does not fit: {monitor.history(name)[-1].detail.partition(': ')[2]}")
            on_rows(len(part.times))
            tell(MOST_HELD_CELLS)
        monitor.flush()
        tell(0)
        return monitor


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
    monitored_from: int
    end: int  # The time of its last usable reading.
    shortened_to: datetime | None  # Where learning ended, if the default period did not fit.
    spells: Spells
    run: Run

    def remarks(self) -> Iterator[str]:
        """What a reader should know beside its alerts."""
        if self.shortened_to:
            flag = f"--learn-until {format_time(self.shortened_to)}"
            yield f"too short for the default learning period, so the first quarter taught: {flag}"
        if self.model:
            doubt = ", which is few: expect false alarms and misses" if self.model.frames < FEW_FRAMES else ""
            yield f"{'its model ' * bool(self.run.model)}learned from {counted(self.model.frames, 'frame')}{doubt}"
        yield f"{self.status.state}: {self.status.reason}"
        if blind := [f"{sensor} ({share:.0%})" for sensor, share in self.blind.items() if share >= NOTABLY_BLIND]:
            yield f"missing in some of the monitored frames: {some(blind)}"
        if self.peak and not self.alerts:
            score, sensor, time = self.peak
            brief = ", too briefly to alert" if score > 1 else ""
            yield f"closest: {sensor} reached {score:.0%} of its tolerance at {format_time(time)}{brief}"
        if self.rejected:
            yield f"values rejected: {', '.join(f'{n:,} {reason}' for reason, n in self.rejected.most_common())}"
        if refits := [format_time(entry.time) for entry in self.history if entry.what == "refitted"]:
            yield f"refitted at {some(refits)}"


def backtest(
    history: History, settings: Settings, on_rows: Callable[[int], None] = lambda rows: None, model: Model | None = None
) -> Backtest:
    """One asset's rows, in time order, watched with `model` or learned from.

    If the default learning period outlasts them, the first quarter teaches.
    """
    name, own, shortened_to = history.name, settings.for_asset(history.name), None
    is_default = not own.learn_for and own.learning_end(history.start) is None
    spells = Spells()

    def note(summary: Summary) -> None:
        spells.add(summary.statuses)

    run, may_shorten = Run(history, settings, own, model), is_default and not model
    is_too_short = may_shorten and history.end - history.start < SURELY_SHORT
    monitor = None if is_too_short else run.replayed(on_rows, on_summary=note)
    if monitor is None or (may_shorten and monitor.status(name).score is None):
        shortened_to, spells = to_datetime(history.time_of_row(history.rows // 4)), Spells()
        run = run._replace(own=structs.replace(own, learn_until=shortened_to))
        monitor = run.replayed(on_rows if is_too_short else lambda rows: None, on_summary=note)
    status, asset = monitor.status(name), monitor.engine.roster.by_name[name]
    end = int(asset.running.arrays.head[0]["newest"] if asset.running else history.end)
    standing = None if status.score is None else asset.standing_model()
    return Backtest(
        asset=name,
        rows=history.rows,
        status=status,
        model=standing,
        alerts=[alert for alert in monitor.alerts if alert.pages],
        notices=[alert for alert in monitor.alerts if not alert.pages],
        history=monitor.history(name),
        rejected=monitor.rejected,
        blind=blind_shares(asset),
        peak=peak_of(asset),
        monitored_from=history.start if model else standing.until if standing else end + 1,
        end=end,
        shortened_to=shortened_to,
        spells=spells,
        run=run,
    )
