"""What an asset is doing and why. These functions only read, and are safe beside a thread that runs the engine."""

from typing import Any, Literal, NamedTuple

import numpy as np
from msgspec import Struct, structs

from interwoven.pipeline.asset import Asset
from interwoven.pipeline.compiled import Floats
from interwoven.pipeline.dependencies.information import ties_of
from interwoven.pipeline.dependencies.moments import correlation_of, covariance_of
from interwoven.pipeline.frames.grid import time_of
from interwoven.pipeline.frames.on_change import holding
from interwoven.pipeline.relations.model import CLARITY, Model
from interwoven.pipeline.state import ABSENT, FROZEN, NOISY, OUT_OF_RANGE, Arrays
from interwoven.schemas.times import format_duration, format_time
from interwoven.schemas.wording import counted, some

State = Literal["learning", "monitoring", "off", "muted", "degraded"]
Cause = Literal[
    "starting",
    "learning",
    "ok",
    "idle",
    "stopped",
    "settling",
    "muted",
    "late_readings",
    "no_relations",
    "missing_sensors",
    "unknown_sensors",
    "failed",
    "second_partition",  # Which only a worker can tell.
]
Ailment = Literal["missing", "frozen", "noisy", "out_of_range", "unlearned"]

_AILMENTS: dict[int, Ailment] = {ABSENT: "missing", FROZEN: "frozen", NOISY: "noisy", OUT_OF_RANGE: "out_of_range"}

# A sensor is missing once it has skipped this many of its usual intervals. Fewer would flicker with each dropout.
MISSING_INTERVALS = 16

# With this many rows in a row too late to use, the feed's clock has gone back.
LATE_ROWS = 16

# Before there is any model, each sensor's edge is its strongest correlation, if it is at least this.
LEAST_CORRELATION = 0.7


class Status(Struct, frozen=True):
    state: State
    cause: Cause
    reason: str
    progress: float  # Of learning, from 0 to 1.
    score: float | None = None  # Above 1 is abnormal. None while learning.
    coverage: float = 0.0  # The share of its sensors that are learned and sound.
    unwatched: dict[str, Ailment] = {}  # The others.


class Dependencies(NamedTuple):
    sensors: list[str]
    mean: Floats
    covariance: Floats

    @property
    def correlation(self) -> Floats:
        return correlation_of(self.covariance)


class Residual(NamedTuple):
    sensor: str
    value: float
    residual: float  # Actual less expected, in the sensor's units.
    tolerance: float
    score: float  # The highest of all its relations.


class Edge(NamedTuple):
    source: str
    target: str
    correlation: float


class Peak(NamedTuple):
    score: float
    sensor: str
    time: int


def status_of(asset: Asset) -> Status:
    period, running = asset.period, asset.running
    if asset.failure:
        return Status("degraded", "failed", f"stopped by {asset.failure}: relearn, rollback, import or forget it", 0)
    if running is None:
        then = "; its imported model then watches them all" if asset.preset else ""
        return Status("learning", "starting", f"waiting for enough readings to tell how often they come{then}", 0)
    (arrays, model), head = running, running.arrays.head[0]
    if period or model is None:
        end, fewest, taught = (format_time(period.end), period.frames, period.taught(arrays)) if period else ("", 0, 0)
        reason = f"learning until {end} and from at least {fewest:,} frames; it has {taught:,}"
        reason += ", and is off" if head["stopped"] else ""
        status = Status("learning", "learning", reason, period.progress(arrays) if period else 0)
    else:
        unwatched = _unwatched(asset, arrays, model)
        coverage = 1 - len(unwatched) / max(len(model.profiles.keys() | unwatched.keys()), 1)
        status = Status(*_doing(asset, arrays, model, unwatched), 1.0, float(head["score"]), coverage, unwatched)
    if head["late_rows"] >= LATE_ROWS:
        reason = f"readings are too late to use: the asset's time is already {format_time(int(head['newest']))}"
        return structs.replace(status, state="degraded", cause="late_readings", reason=reason)
    return status


def peak_of(asset: Asset) -> Peak | None:
    """The highest score since learning ended."""
    running = asset.running
    if not running or not running.model or not running.arrays.head[0]["peak_score"]:
        return None
    head = running.arrays.head[0]
    sensor = list(asset.columns)[head["peak_column"]]
    return Peak(float(head["peak_score"]), sensor, time_of(running.arrays, head["peak_index"]))


def blind_shares(asset: Asset) -> dict[str, float]:
    """For each learned sensor, the share of monitored frames that had other readings and lacked it."""
    running = asset.running
    if not running or not running.model or not running.arrays.head[0]["watched"]:
        return {}
    shares = running.arrays.sensors["missed"] / running.arrays.head[0]["watched"]
    return {name: float(shares[asset.columns[name]]) for name in running.model.profiles}


def dependencies_of(asset: Asset) -> Dependencies:
    running = asset.running
    if running is None:
        return Dependencies([], np.empty(0), np.empty((0, 0)))
    weights = running.arrays.sensors["weight"]
    sensors = [name for name in _reporting(asset, running.arrays) if weights[asset.columns[name]]]
    columns = np.array([asset.columns[name] for name in sensors], np.int64)
    return Dependencies(sensors, running.arrays.mean[columns], covariance_of(running.arrays, columns))


def information_of(asset: Asset) -> Floats:
    """Between the sensors of its dependencies, at whichever lag it is highest, on the scale of a correlation."""
    columns = {name: asset.columns[name] for name in dependencies_of(asset).sensors}
    rows = [one.strength.max(axis=1) for one in ties_of(asset.running.arrays, columns)] if asset.running else []
    return np.asarray(np.reshape(rows, (len(columns), len(columns))) + np.eye(len(columns)))


def residuals_of(asset: Asset) -> list[Residual]:
    """For each sensor, by the clearest of its relations that are out of tolerance, or else the clearest of all."""
    if not (running := asset.running) or not running.model:
        return []
    monitors, scores, shown = running.arrays.relations, dict[str, float](), dict[str, tuple[Any, ...]]()
    is_out = (monitors["score"] > 1) | (monitors["incident"] >= 0)
    windows = np.arange(len(monitors)), monitors["scores"].argmax(axis=1) * is_out
    columns = (monitors["last_actual"], monitors["means"][windows], monitors["limits"][windows], monitors["score"])
    rows = zip(running.model.relations, monitors["seen"].tolist(), *(one.tolist() for one in columns), strict=True)
    for relation, seen, value, residual, limit, score in rows:
        if seen:
            sensor, rank = relation.target.sensor, (score <= 1, CLARITY[relation.form], relation.error)
            scores[sensor] = max(score, scores.get(sensor, score))
            shown[sensor] = min(own := (rank, value, residual, limit), shown.get(sensor, own))
    return [Residual(name, value, off, limit, scores[name]) for name, (_, value, off, limit) in shown.items()]


def edges_of(asset: Asset) -> list[Edge]:
    """The sparse dependency graph, with each edge's correlation now. A pair of sensors appears once."""
    dependencies, model = dependencies_of(asset), asset.running and asset.running.model
    place, correlation = {name: at for at, name in enumerate(dependencies.sensors)}, dependencies.correlation
    if model:
        pairs = model.edges()
    else:
        strength, names = np.nan_to_num(np.abs(correlation) - np.eye(len(place))), dependencies.sensors
        pairs = [(names[row.argmax()], names[at]) for at, row in enumerate(strength) if row.max() >= LEAST_CORRELATION]
    edges: dict[frozenset[str], Edge] = {}
    for source, target in pairs:
        if source != target and source in place and target in place:
            edge = Edge(source, target, float(correlation[place[source], place[target]]))
            edges.setdefault(frozenset((source, target)), edge)
    return list(edges.values())


def _doing(asset: Asset, arrays: Arrays, model: Model, unwatched: dict[str, Ailment]) -> tuple[State, Cause, str]:
    settings, clauses, head = asset.settings, asset.clauses, arrays.head[0]
    named = [
        *(settings.sensors or ()),
        *(settings.targets or ()),
        *(settings.sensor or ()),
        *(one.sensor for one in clauses),
    ]
    if unknown := [name for name in dict.fromkeys(named) if name not in model.profiles and name not in model.states]:
        return (
            "degraded",
            "unknown_sensors",
            f"the settings name sensors that did not report while it learned: {some(unknown)}",
        )
    for sensor, state, *_ in clauses:
        if state and (
            alike := [one for one in asset.states.get(sensor, ()) if one != state and one.lower() == state.lower()]
        ):
            return "degraded", "unknown_sensors", f"off_when has {sensor} as {state}, but it reports {alike[0]}"
    if not model.relations:
        return "degraded", "no_relations", "no sensor reported often enough to learn from"
    if head["muted"]:
        return "muted", "muted", f"no new alerts until {format_time(_end_of_mute(asset))}"
    missing = [name for name, ailment in unwatched.items() if ailment == "missing"]
    if missing and (not head["stopped"] or any(one.column in missing for one in clauses)):
        return (
            "degraded",
            "missing_sensors",
            f"{len(missing)} of {len(model.profiles)} sensors have stopped: {some(missing)}",
        )
    if head["stopped"]:
        at_zero = f"with {some(list(model.stop_levels)) or 'several sensors'} at zero"
        return "off", "stopped", f"stopped, {f'as {settings.off_when}' if clauses else at_zero}"
    if head["unknown_idle"] and head["knows_load"]:
        return "off", "idle", "running far below any load that it learned; relearn to have that watched"
    if head["count"] <= head["settled_count"]:
        return "off", "settling", f"settling for {settings.settle_for} after a stop"
    relations = sum(bool(relation.terms) for relation in model.relations)
    sensors, step = counted(len(model.profiles), "sensor"), format_duration(model.step)
    reason = f"{counted(relations, 'relation')} among {sensors}, every {step}"
    if unwatched:
        reason += f"; not watched: {some([f'{name} ({ailment})' for name, ailment in unwatched.items()])}"
    if study := asset.planner.study:
        reason += f"; {study.gathered / study.frames:.0%} of the way to a refit, after {study.why}"
    is_idle = head["idle"] and not asset.tracker.incidents
    return ("monitoring", "idle", f"idle; {reason}") if is_idle else ("monitoring", "ok", reason)


def _end_of_mute(asset: Asset) -> int:
    end = time_of(asset.running.arrays, asset.running.arrays.head[0]["next_index"]) if asset.running else 0
    for first, last in sorted(asset.mutes):
        end = max(end, last) if first <= end else end
    return end


def _unwatched(asset: Asset, arrays: Arrays, model: Model) -> dict[str, Ailment]:
    sensors, columns = arrays.sensors, asset.columns
    silence = arrays.head[0]["next_index"] - sensors["last_index"]
    silent = silence > np.maximum(MISSING_INTERVALS * sensors["interval"], 2 * sensors["longest_absence"])
    silent &= ~holding(sensors)
    troubles = np.where(silent, ABSENT, sensors["trouble"]).tolist()
    found = {name: _AILMENTS[troubles[columns[name]]] for name in model.profiles if troubles[columns[name]]}
    new = (name for name in _reporting(asset, arrays) if name not in model.profiles and not silent[columns[name]])
    return found | dict.fromkeys(new, "unlearned")


def _reporting(asset: Asset, arrays: Arrays) -> list[str]:
    readings = arrays.sensors["readings"].tolist()
    return sorted(name for name, count in zip(asset.columns, readings, strict=False) if count)
