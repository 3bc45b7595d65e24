"""Each recorded sensor's type, rate, gaps and problems, and whether there is enough to learn from."""

from typing import ClassVar, Literal

import numpy as np
from msgspec import Struct

from interwoven.api.tallies import Intervals, SensorTally
from interwoven.pipeline.learning.needs import (
    DEFAULT_FEWEST_FRAMES,
    DEFAULT_PERIOD,
    FEW_FRAMES,
    FEWEST_FRAMES,
    FEWEST_READINGS,
    is_counter,
)
from interwoven.producers.tables.history import History, Sensor
from interwoven.producers.tables.spool import Cells, Spool
from interwoven.schemas.settings import AssetSettings
from interwoven.schemas.times import SECOND, format_duration, format_time, parse_duration
from interwoven.schemas.wording import counted, some

# A gap is a silence of more than this many usual intervals.
GAP = 3

# Readings are even if most intervals are within this factor of the usual one.
EVEN = 1.5

# A sensor that changes with most readings, and once stood still for this many, is pointed out.
LONG_STILL = 100


Type = Literal["measurement", "on/off", "counter", "constant", "state"]


class SensorSurvey(Struct):
    asset: str
    name: str
    type: Type
    readings: int
    interval_seconds: float | None  # The usual one.
    gaps: int
    longest_gap_seconds: float
    lowest: float | None
    highest: float | None
    first: float | str | None
    last: float | str | None
    states: tuple[str, ...]
    problems: list[str]

    HEADINGS: ClassVar = ("sensor", "type", "readings", "every", "gaps", "range", "problems")

    def cells(self) -> list[str]:
        every = format_duration(round(self.interval_seconds * SECOND)) if self.interval_seconds else ""
        gaps = f"{self.gaps:,}, up to {format_duration(round(self.longest_gap_seconds * SECOND))}" if self.gaps else ""
        span = some(list(self.states)) or " to ".join(
            dict.fromkeys(f"{end:.6g}" for end in (self.lowest, self.highest))
        )
        return [self.name, self.type, f"{self.readings:,}", every, gaps, span, "; ".join(self.problems)]


class AssetSurvey(Struct):
    name: str
    rows: int
    start: str
    end: str
    enough: bool
    verdict: str
    left_out: list[str]


def survey(history: History, settings: AssetSettings) -> tuple[AssetSurvey, list[SensorSurvey]]:
    tallies, rows = [SensorTally() for _ in history.header.sensors], Intervals()
    for block in history.blocks():
        rows.add(block.times)
        for tally, values in zip(tallies, np.ascontiguousarray(block.values.T), strict=True):
            tally.add(block.times, values)
    used = {sensor.name: sensor for sensor in history.sensors}
    pairs = zip(history.header.sensors, tallies, strict=True)
    sensors = [_sensor(history, used[name], tally, rows) for name, tally in pairs]
    left_out = [name for name, one in used.items() if name not in history.header.sensors and (one.numbers or one.words)]
    enough, verdict = _verdict(history, sensors, settings)
    start, end = format_time(history.start), format_time(history.end)
    return AssetSurvey(history.name, history.rows, start, end, enough, verdict, left_out), sensors


def distinct_times(assets: list[History]) -> int:
    if len(assets) == 1:
        return assets[0].rows
    spool, none = Spool(), np.zeros(0, np.int64)
    times = (block.times for asset in assets for block in asset.blocks())
    pieces = [piece for one in times for piece in spool.keep(Cells(one, none, np.zeros((len(one), 0))))]
    return sum(len(np.unique(np.concatenate([one.times for _, one in span]))) for span in spool.in_order(pieces, 1))


def _sensor(history: History, sensor: Sensor, tally: SensorTally, rows: Intervals) -> SensorSurvey:
    states, intervals = history.header.states.get(sensor.name, ()), tally.intervals
    kind: Type = "state" if states else {1: "constant", 2: "on/off"}.get(len(tally.levels), "measurement")  # type: ignore[assignment]
    kind = "counter" if kind == "measurement" and is_counter(tally.rises, tally.falls) else kind
    gaps, first, last = intervals.between(GAP, np.inf), *(_shown(one, states) for one in (tally.first, tally.last))
    return SensorSurvey(
        asset=history.name,
        name=sensor.name,
        type=kind,
        readings=tally.count,
        interval_seconds=intervals.usual / SECOND or None,
        gaps=gaps,
        longest_gap_seconds=intervals.longest / SECOND if gaps else 0,
        lowest=None if states else tally.low,
        highest=None if states else tally.high,
        first=first,
        last=last,
        states=states,
        problems=_problems(history, sensor, kind, tally, rows),
    )


def _shown(value: float, states: tuple[str, ...]) -> float | str | None:
    return None if np.isnan(value) else states[int(value)] if states else value


def _problems(history: History, sensor: Sensor, kind: Type, tally: SensorTally, rows: Intervals) -> list[str]:
    intervals, changes, found = tally.intervals, tally.rises + tally.falls, []
    bad = [(word, count) for word, count in sensor.words.most_common() if word not in sensor.states]
    if bad:
        found.append(f"{counted(sum(count for _, count in bad), 'cell')} such as {bad[0][0]!r:.30}")
    if tally.unusable:
        found.append(f"{counted(tally.unusable, 'value')} infinite or absurd")
    found += [f"{count:,} × {code:g}, which may mean no reading" for code, count in tally.codes.items()]
    is_sparse = changes == tally.count - 1 and 4 * tally.count < history.rows
    if is_sparse and tally.count > 3 and 2 * intervals.between(1 / EVEN, EVEN) < tally.count:
        return [*found, "seems to report only when it changes"]
    if tally.count < FEWEST_READINGS <= history.rows:
        found.append("too few readings to be watched")
    elif tally.count and history.end - intervals.last[0] > max(LONG_STILL * rows.usual, GAP * intervals.longest):
        found.append(f"stops at {format_time(int(intervals.last[0]))}")
    if kind == "measurement" and tally.stillest >= LONG_STILL and 2 * changes > tally.count - tally.stillest:
        found.append(f"stands still for {tally.stillest:,} readings")
    return found


def _verdict(history: History, sensors: list[SensorSurvey], settings: AssetSettings) -> tuple[bool, str]:
    rates = sorted(one.interval_seconds for one in sensors if one.interval_seconds)
    usual = rates[(len(rates) - 1) // 4] * SECOND if rates else SECOND  # The lower quartile, as for the grid.
    step = parse_duration(settings.step) if settings.step else usual
    span = history.end - history.start
    frames, period = min(history.rows, int(span / step) + 1), parse_duration(settings.learn_for or DEFAULT_PERIOD)
    has = f"{counted(frames, 'frame')} of {format_duration(round(step))} over {format_duration(span)}"
    varying = sum(one.type != "constant" and one.readings >= FEWEST_READINGS for one in sensors)
    if frames <= FEWEST_FRAMES:
        return False, f"too little to learn from: {has}. It needs over {FEWEST_FRAMES}, and {FEW_FRAMES} to do well"
    if varying < 2:
        return False, f"nothing to relate: {has}, but relations need two sensors that vary, and it has {varying}"
    if span > period and frames > DEFAULT_FEWEST_FRAMES:
        return True, f"enough to learn from: {has}, which is more than the learning period of {format_duration(period)}"
    if frames < FEW_FRAMES:
        return True, f"barely enough to learn from: {has}. Below {FEW_FRAMES}, expect false alarms and misses"
    quarter = "replay learns from the first quarter, unless --learn-until says otherwise"
    return True, f"enough to learn from: {has}. That is less than a full learning period, so {quarter}"
