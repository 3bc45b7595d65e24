"""Readings that cannot be framed yet: an asset's first, which start it, and those that jump far ahead of its time."""

import msgspec
from msgspec import structs

from interwoven.pipeline.asset import Asset, history_frames
from interwoven.pipeline.dependencies.moments import forgetting
from interwoven.pipeline.frames import grid, jumps
from interwoven.pipeline.frames.held import HeldRows
from interwoven.pipeline.ports import Message, Output
from interwoven.pipeline.state import new_arrays
from interwoven.schemas.block import LOST
from interwoven.schemas.reading import Reading
from interwoven.schemas.rejection import Reason
from interwoven.schemas.times import MICROSECOND, NEVER, duration_text, format_duration, format_time, to_datetime


def hold(asset: Asset, time: int, values: list[tuple[int, float]], offset: int, output: Output) -> HeldRows | None:
    """Keep one of the first rows, or one far ahead. If it is returned others to run first, it was not kept."""
    if asset.running:
        drop_refuted(asset, output)
    if time not in asset.held.rows:
        if asset.running is None and grid.has_enough(asset.held):
            return _start(asset, output)
        if asset.running and jumps.is_confirmed(asset.held, asset.running.arrays):
            confirmed, asset.held = asset.held, HeldRows()
            asset.running.arrays.head[0]["trusted"] = min(confirmed.rows)
            return confirmed
    if asset.running and not asset.held.rows:
        head = asset.running.arrays.head[0]
        asset.held_at, head["wake_count"] = int(head["newest"]), min(head["wake_count"], head["count"] + 1)
    if values := [(column, value) for column, value in values if value != LOST]:
        asset.held.add(time, values, offset)
    return None


def flush(asset: Asset, output: Output) -> None:
    if asset.running:
        _refuse(asset, list(asset.held.rows), "the feed ended before later readings confirmed the jump to", output)
        asset.held = HeldRows()
        head = asset.running.arrays.head[0]
        head["due_index"] = max(head["due_index"], head["placed_index"])
        # That the feed has ended is known only after its last reading.
        asset.earliest_decision = int(head["newest"]) + 1


def _start(asset: Asset, output: Output) -> HeldRows:
    if asset.preset and (own := grid.infer_grid(asset.held, asset.settings).step) >= 2 * asset.preset.step:
        steps = f"a step of {format_duration(asset.preset.step)}, and {asset.name} one of {format_duration(own)}"
        asset.preset, detail = None, f"the imported model is dropped, and it learns: the model has {steps}"
        asset.versions.note(max(asset.held.rows), "import", detail)
        output.refuse(
            Message(None, 0, max(asset.held.offsets.values()), asset.partition), "bad_command", detail, asset.name
        )
    settings = (
        structs.replace(asset.settings, step=duration_text(asset.preset.step * MICROSECOND))
        if asset.preset
        else asset.settings
    )
    step, phase, lateness, start = grid.infer_grid(asset.held, settings)
    _refuse(asset, [time for time in asset.held.rows if time < start], "no other reading is near", output)
    depth = history_frames(settings, asset.preset.longest_lag if asset.preset else 0)
    arrays = new_arrays(lateness + 1, depth, len(asset.columns))
    head, index = arrays.head[0], (start - phase + step // 2) // step
    head["step"], head["phase"], head["forgetting"] = step, phase, forgetting(settings, step)
    head["newest"], head["next_index"], head["due_index"], head["placed_index"] = start, index, index - 1, index
    arrays.sensors["known_from"][list(asset.held.readings)] = -NEVER
    head["expected"] = len(asset.held.readings)
    asset.run_on(arrays, None)
    asset.declare_on_change()
    asset.mark()
    if asset.preset:
        asset.begin_watching(asset.preset, memory=None)
    else:
        asset.begin_learning(settings, start)
    first, asset.held, asset.preset = asset.held, HeldRows(), None
    return first


def drop_refuted(asset: Asset, output: Output) -> None:
    """A jump is refuted when the asset's time goes on without it."""
    assert asset.running
    if asset.held.rows and asset.running.arrays.head[0]["newest"] > asset.held_at:
        _refuse(asset, list(asset.held.rows), "the asset's other readings did not follow the jump to", output)
        asset.held = HeldRows()


def give_up_rows(asset: Asset, output: Output) -> None:
    """Those that still wait when a newcomer has to make way."""
    why = "a partition that is full made way for another asset, before this one had started from"
    _refuse(asset, list(asset.held.rows), why, output, "too_many_assets")
    for waiting in asset.sources.waiting:
        record = Message(waiting.block, asset.heard, asset.offset, asset.partition)
        output.refuse(record, "too_many_assets", f"{why} {format_time(waiting.start)}", asset.name)


def _refuse(asset: Asset, times: list[int], why: str, output: Output, reason: Reason = "time_jump") -> None:
    names = list(asset.columns)
    for time in times:
        values: dict[str, float | bool | str | None] = {
            names[at]: value for at, value in asset.held.rows.pop(time).items()
        }
        message = msgspec.json.encode(Reading(asset.name, to_datetime(time), values))
        record = Message(message, asset.heard, asset.held.offsets[time], asset.partition)
        output.refuse(record, reason, f"{why} {format_time(time)}", asset.name, len(values))
