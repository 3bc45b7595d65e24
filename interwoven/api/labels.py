"""Scores a backtest against known faults."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from interwoven.api.backtest import Backtest
from interwoven.producers.files import naming, read_table
from interwoven.schemas.alert import Alert
from interwoven.schemas.errors import InterwovenError
from interwoven.schemas.times import format_duration, parse_time, to_micros
from interwoven.schemas.wording import some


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


def read_labels(path: Path, assets: list[str]) -> list[Label]:
    """The faults of these assets. In a file without an asset column, each row is a fault of them all."""
    labels = []
    with naming(path):
        table = read_table(path).rename(columns=lambda name: str(name).strip().lower()).dropna(how="all")
        if not {"start", "end"} <= set(table.columns):
            raise InterwovenError(f"needs the columns start and end, and has {some(list(table.columns))}")
        for number, row in enumerate(table.to_dict("records"), 1):
            try:
                if pd.isna(row["start"]) or pd.isna(row["end"]):
                    raise InterwovenError("it needs both a start and an end")
                start, end = (to_micros(parse_time(str(row[column]).strip())) for column in ("start", "end"))
                if end < start:
                    raise InterwovenError("it ends before it starts")
            except InterwovenError as error:
                raise InterwovenError(f"row {number}: {error}") from None
            labels += [Label(name, start, end) for name in assets if name == str(row.get("asset", name)).strip()]
        if len(table) and not labels:
            raise InterwovenError(f"names none of the assets replayed, which are {some(assets)}")
    return labels


def score_labels(labels: list[Label], results: list[Backtest]) -> Scored:
    scored = Scored()
    for result in results:
        own = sorted(label for label in labels if label.asset == result.asset)
        begin = result.model.until if result.model else result.end + 1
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
