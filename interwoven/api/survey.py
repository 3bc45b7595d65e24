"""Each recorded sensor's type, rate, gaps and problems, and whether there is enough to learn from."""

from typing import ClassVar, Literal

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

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
from interwoven.schemas.limits import MAX_MAGNITUDE
from interwoven.schemas.settings import AssetSettings
from interwoven.schemas.times import SECOND, format_duration, format_time, parse_duration
from interwoven.schemas.wording import counted, some

# A gap is a silence of more than this many usual intervals.
GAP = 3

# Readings are even if most intervals are within this factor of the usual one.
EVEN = 1.5

# A sensor that changes with most readings, and once stood still for this many, is pointed out.
LONG_STILL = 100

# What instruments write in place of a reading.
_CODES = (-99999, -32768, -32767, -9999, -7999, -6999, -999.9, -999, -888.8, 888.8, 9999, 32767, 65535, 99999)

# Intervals are counted in classes, this many to each doubling, so that memory does not grow with the file.
_CLASSES = 8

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


class _Intervals:
    def __init__(self) -> None:
        self._counts, self._sums = np.zeros((2, 64 * _CLASSES))
        self.last = np.zeros(0, np.int64)
        self.longest = 0

    def add(self, times: NDArray[np.int64]) -> None:
        times = np.concatenate([self.last, times])
        intervals, self.last = np.diff(times), times[-1:]
        classes = (_CLASSES * np.log2(intervals)).astype(np.int64)
        self._counts += np.bincount(classes, minlength=len(self._counts))
        self._sums += np.bincount(classes, intervals, len(self._sums))
        self.longest = max(self.longest, int(intervals.max(initial=0)))

    @property
    def usual(self) -> int:
        middle = np.searchsorted(self._counts.cumsum(), self._counts.sum() / 2)
        return round(self._sums[middle] / self._counts[middle]) if self.longest else 0

    def between(self, low: float, high: float) -> int:
        """How many are from `low` to `high` times the usual one."""
        sizes = self._sums / np.maximum(self._counts, 1)
        return int(self._counts[(sizes > low * self.usual) & (sizes < high * self.usual)].sum())


class _Watch:
    """One sensor's readings as they go by."""

    def __init__(self) -> None:
        self.intervals, self.count = _Intervals(), 0
        self.first = self.last = self.low = self.high = np.nan
        self.rises = self.falls = self.still = self.stillest = self.unusable = 0
        self.levels: set[float] = set()
        self.codes: dict[float, int] = {}

    def add(self, times: NDArray[np.int64], values: NDArray[np.float64]) -> None:
        self.unusable += int(np.count_nonzero(np.abs(values) > MAX_MAGNITUDE))
        given = np.abs(values) <= MAX_MAGNITUDE
        if not len(values := values[given]):
            return
        self.intervals.add(times[given])
        changes = np.diff(values, prepend=self.last)
        self.rises, self.falls = self.rises + int((changes > 0).sum()), self.falls + int((changes < 0).sum())
        runs = np.diff(np.flatnonzero(changes != 0), prepend=-self.still, append=len(values))
        levels = np.append(self.last, values[changes != 0])
        self.still, self.stillest = int(runs[-1]), max(self.stillest, int(runs[levels != 0].max(initial=0)))
        self.first, self.last = self.first if self.count else float(values[0]), float(values[-1])
        self.low, self.high = float(np.fmin(self.low, values.min())), float(np.fmax(self.high, values.max()))
        self.count += len(values)
        if len(self.levels) <= 2:
            self.levels.update(np.unique(values)[:3].tolist())
        for code in {self.low, self.high}.intersection(_CODES):
            self.codes[code] = self.codes.get(code, 0) + int((values == code).sum())


def survey(history: History, settings: AssetSettings) -> tuple[AssetSurvey, list[SensorSurvey]]:
    watches, rows = [_Watch() for _ in history.header.sensors], _Intervals()
    for block in history.blocks():
        rows.add(block.times)
        for watch, values in zip(watches, np.ascontiguousarray(block.values.T), strict=True):
            watch.add(block.times, values)
    used = {sensor.name: sensor for sensor in history.sensors}
    pairs = zip(history.header.sensors, watches, strict=True)
    sensors = [_sensor(history, used[name], watch, rows) for name, watch in pairs]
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


def _sensor(history: History, sensor: Sensor, watch: _Watch, rows: _Intervals) -> SensorSurvey:
    states, intervals = history.header.states.get(sensor.name, ()), watch.intervals
    kind: Type = "state" if states else {1: "constant", 2: "on/off"}.get(len(watch.levels), "measurement")  # type: ignore[assignment]
    kind = "counter" if kind == "measurement" and is_counter(watch.rises, watch.falls) else kind
    gaps, first, last = intervals.between(GAP, np.inf), *(_shown(one, states) for one in (watch.first, watch.last))
    return SensorSurvey(
        asset=history.name,
        name=sensor.name,
        type=kind,
        readings=watch.count,
        interval_seconds=intervals.usual / SECOND or None,
        gaps=gaps,
        longest_gap_seconds=intervals.longest / SECOND if gaps else 0,
        lowest=None if states else watch.low,
        highest=None if states else watch.high,
        first=first,
        last=last,
        states=states,
        problems=_problems(history, sensor, kind, watch, rows),
    )


def _shown(value: float, states: tuple[str, ...]) -> float | str | None:
    return None if np.isnan(value) else states[int(value)] if states else value


def _problems(history: History, sensor: Sensor, kind: Type, watch: _Watch, rows: _Intervals) -> list[str]:
    intervals, changes, found = watch.intervals, watch.rises + watch.falls, []
    bad = [(word, count) for word, count in sensor.words.most_common() if word not in sensor.states]
    if bad:
        found.append(f"{counted(sum(count for _, count in bad), 'cell')} such as {bad[0][0]!r:.30}")
    if watch.unusable:
        found.append(f"{counted(watch.unusable, 'value')} infinite or absurd")
    found += [f"{count:,} × {code:g}, which may mean no reading" for code, count in watch.codes.items()]
    is_sparse = changes == watch.count - 1 and 4 * watch.count < history.rows
    if is_sparse and watch.count > 3 and 2 * intervals.between(1 / EVEN, EVEN) < watch.count:
        return [*found, "seems to report only when it changes"]
    if watch.count < FEWEST_READINGS <= history.rows:
        found.append("too few readings to be watched")
    elif watch.count and history.end - intervals.last[0] > max(LONG_STILL * rows.usual, GAP * intervals.longest):
        found.append(f"stops at {format_time(int(intervals.last[0]))}")
    if kind == "measurement" and watch.stillest >= LONG_STILL and 2 * changes > watch.count - watch.stillest:
        found.append(f"stands still for {watch.stillest:,} readings")
    return found


def _verdict(history: History, sensors: list[SensorSurvey], settings: AssetSettings) -> tuple[bool, str]:
    rates = sorted(one.interval_seconds for one in sensors if one.interval_seconds)
    step = (
        parse_duration(settings.step) if settings.step else rates[(len(rates) - 1) // 4] * SECOND if rates else SECOND
    )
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
