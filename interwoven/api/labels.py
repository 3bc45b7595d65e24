"""Scores a backtest against known faults."""

from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path
from statistics import median_low
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from interwoven.api.backtest import Backtest
from interwoven.producers.conventions.names import folded, tidy
from interwoven.producers.files.opening import File, naming
from interwoven.producers.tables.clock_change import both_readings
from interwoven.producers.tables.columns import cells_of, named
from interwoven.producers.tables.dates import NO_TIME
from interwoven.producers.tables.numbers import Plain
from interwoven.producers.tables.times import Times
from interwoven.schemas.alert import Alert
from interwoven.schemas.errors import InterwovenError
from interwoven.schemas.feeds import FileSettings
from interwoven.schemas.times import DAY, format_duration, to_micros
from interwoven.schemas.wording import counted, some


class Label(NamedTuple):
    asset: str
    start: int
    end: int  # Included.


@dataclass
class Scored:
    outcomes: list[tuple[Label, str]] = field(default_factory=list)
    watched_faults: int = 0
    delays: list[int] = field(default_factory=list)  # Of the faults that were found.
    false_alerts: int = 0
    healthy_time: int = 0  # Monitored and outside faults, over all assets.

    def verdicts(self) -> Iterator[str]:
        delay = f", after a median of {format_duration(median_low(self.delays))}" if self.delays else ""
        yield f"found {len(self.delays)} of {counted(self.watched_faults, 'fault')}{delay}"
        if self.healthy_time:
            rate = f"{self.false_alerts * 7 * DAY / self.healthy_time:,.2f} a week for each asset"
            yield f"{counted(self.false_alerts, 'false alert')} in {format_duration(self.healthy_time)}: {rate}"


def read_labels(path: Path, assets: list[str], settings: FileSettings) -> list[Label]:
    """The faults of these assets. In a file without an asset column, each row is a fault of them all."""
    settings = FileSettings(timezone=settings.timezone, date_order=settings.date_order, time_unit=settings.time_unit)
    labels = []
    with naming(path), closing(File(path, settings, lambda share: None)) as file:
        chunks = [named(chunk) for chunk in file.chunks(Plain())]
        if not chunks:
            return []
        table = pa.concat_tables(chunks).rename_columns([name.lower() for name in chunks[0].column_names])
        if not {"start", "end"} <= set(table.column_names):
            raise InterwovenError(f"needs the columns start and end, and has {some(table.column_names)}")
        spans = zip(*_instants([cells_of(table, name) for name in ("start", "end")], settings), strict=True)
        for number, (row, (start, end)) in enumerate(zip(table.to_pylist(), spans, strict=True), 1):
            if not any(row.values()):
                continue
            if NO_TIME in (start, end):
                raise InterwovenError(f"row {number}: it needs both a start and an end, like 2027-01-02T10:00:00Z")
            if end < start:
                raise InterwovenError(f"row {number}: it ends before it starts")
            labels += [
                Label(name, start, end) for name in assets if folded(name) == folded(tidy(str(row.get("asset", name))))
            ]
        if len(table) and not labels:
            raise InterwovenError(f"names none of the assets replayed, which are {some(assets)}")
    return labels


def _instants(columns: list[pa.Array], settings: FileSettings) -> list[list[int]]:
    """The columns are read as one, so that each settles the other's dates."""
    reader = Times(settings)
    times, is_local = reader.read(pa.concat_arrays([column.cast(pa.string()) for column in columns]))
    reader.order.finish()
    if settings.timezone and (is_local := is_local & (times != NO_TIME)).any():
        times[is_local] = both_readings(times[is_local], settings.timezone)[0]
    return [part.tolist() for part in np.split(times, len(columns))]


def score_labels(labels: list[Label], results: list[Backtest]) -> Scored:
    scored = Scored()
    for result in results:
        own = sorted(label for label in labels if label.asset == result.asset)
        begin = result.monitored_from
        for label in own:
            scored.outcomes.append((label, _outcome(label, result, begin, scored)))
        scored.false_alerts += sum(not any(_touches(alert, label) for label in own) for alert in result.alerts)
        for _, start, end in [*own, Label(result.asset, result.end, result.end)]:
            scored.healthy_time += max(min(start, result.end) - begin, 0)
            begin = max(begin, end)
    return scored


def _outcome(label: Label, result: Backtest, monitored_from: int, scored: Scored) -> str:
    if label.start > result.end:
        return "after the last reading"
    if label.end < monitored_from:
        return "in the learning period, so learned as normal"
    scored.watched_faults += 1
    alert = next((alert for alert in result.alerts if _touches(alert, label)), None)
    if alert is None:
        return "missed"
    delay = to_micros(alert.fired_at) - label.start
    scored.delays.append(max(delay, 0))
    when = "an alert was open already" if delay < 0 else f"found after {format_duration(delay)}"
    return f"{when}: {alert.suspects[0]}"


def _touches(alert: Alert, label: Label) -> bool:
    return to_micros(alert.fired_at) <= label.end and (
        not alert.resolved_at or to_micros(alert.resolved_at) > label.start
    )
