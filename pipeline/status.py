"""What an asset is doing and why. These functions only read, and are safe beside a thread that runs the engine."""

from typing import Literal

import numpy as np
from msgspec import Struct, structs

from interwoven.pipeline.asset import Asset
from interwoven.pipeline.frames.grid import time_of
from interwoven.pipeline.frames.on_change import holding
from interwoven.pipeline.readouts import reporting_sensors
from interwoven.pipeline.relations.model import Model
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
Trouble = Literal["missing", "frozen", "noisy", "out_of_range", "unlearned"]

_TROUBLES: dict[int, Trouble] = {ABSENT: "missing", FROZEN: "frozen", NOISY: "noisy", OUT_OF_RANGE: "out_of_range"}

# The status shows a sensor as missing once it has skipped this many of its usual intervals, and this many times its
# longest absence. Fewer would flicker with each dropout. An alert waits about twice as long: see health/checks.py.
SILENT_INTERVALS = 16
SILENT_ABSENCES = 2

# With this many rows in a row too late to use, the feed's clock has gone back.
LATE_ROWS = 16


class Status(Struct, frozen=True):
    state: State
    cause: Cause
    reason: str
    progress: float  # Of learning, from 0 to 1.
    score: float | None = None  # Above 1 is abnormal. None while learning.
    coverage: float = 0.0  # The share of its sensors that are learned and sound.
    unwatched: dict[str, Trouble] = {}  # The others.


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


def _doing(asset: Asset, arrays: Arrays, model: Model, unwatched: dict[str, Trouble]) -> tuple[State, Cause, str]:
    settings, clauses, head = asset.settings, asset.clauses, arrays.head[0]
    if problem := _misnamed(asset, model):
        return "degraded", "unknown_sensors", problem
    if not model.relations:
        return "degraded", "no_relations", "no sensor reported often enough to learn from"
    if head["muted"]:
        return "muted", "muted", f"no new alerts until {format_time(_end_of_mute(asset))}"
    missing = [name for name, trouble in unwatched.items() if trouble == "missing"]
    if missing and (not head["stopped"] or any(one.column in missing for one in clauses)):
        reason = f"{len(missing)} of {len(model.profiles)} sensors have stopped: {some(missing)}"
        return "degraded", "missing_sensors", reason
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
        reason += f"; not watched: {some([f'{name} ({trouble})' for name, trouble in unwatched.items()])}"
    if study := asset.planner.study:
        reason += f"; {study.gathered / study.frames:.0%} of the way to a refit, after {study.why}"
    is_idle = head["idle"] and not asset.tracker.incidents
    return ("monitoring", "idle", f"idle; {reason}") if is_idle else ("monitoring", "ok", reason)


def _misnamed(asset: Asset, model: Model) -> str | None:
    """What the settings name that the asset does not report."""
    settings, clauses = asset.settings, asset.clauses
    named = [*(settings.sensors or ()), *(settings.targets or ()), *(settings.sensor or ())]
    named += [clause.sensor for clause in clauses]
    if unknown := [name for name in dict.fromkeys(named) if name not in model.profiles and name not in model.states]:
        return f"the settings name sensors that did not report while it learned: {some(unknown)}"
    for sensor, state, *_ in clauses:
        for reported in asset.states.get(sensor, ()):
            if state and reported != state and reported.lower() == state.lower():
                return f"off_when has {sensor} as {state}, but it reports {reported}"
    return None


def _end_of_mute(asset: Asset) -> int:
    end = time_of(asset.running.arrays, asset.running.arrays.head[0]["next_index"]) if asset.running else 0
    for first, last in sorted(asset.mutes):
        end = max(end, last) if first <= end else end
    return end


def _unwatched(asset: Asset, arrays: Arrays, model: Model) -> dict[str, Trouble]:
    sensors, columns = arrays.sensors, asset.columns
    silence = arrays.head[0]["next_index"] - sensors["last_index"]
    silent = silence > np.maximum(SILENT_INTERVALS * sensors["interval"], SILENT_ABSENCES * sensors["longest_absence"])
    silent &= ~holding(sensors)
    troubles = np.where(silent, ABSENT, sensors["trouble"]).tolist()
    found = {name: _TROUBLES[troubles[columns[name]]] for name in model.profiles if troubles[columns[name]]}
    new = (
        name for name in reporting_sensors(asset, arrays) if name not in model.profiles and not silent[columns[name]]
    )
    return found | dict.fromkeys(new, "unlearned")
