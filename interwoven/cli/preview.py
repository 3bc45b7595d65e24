"""Shows how sample messages would be read."""

from collections.abc import Sequence
from contextlib import suppress

from msgspec import structs

from interwoven.producers.forwarding import SKIPS, Mapped, Stored, map_batch
from interwoven.producers.mapping.mapper import Mapper
from interwoven.producers.mapping.presets import PRESETS
from interwoven.schemas.block import LOST, Block
from interwoven.schemas.errors import InterwovenError
from interwoven.schemas.feeds import MappingSettings
from interwoven.schemas.times import format_time
from interwoven.schemas.wording import counted, plain, some

# What is shown of one message, so that it fits on a screen: its rows, each row's values, and its own bytes.
MOST_ROWS = 8
MOST_VALUES = 12
LONGEST_QUOTE = 300


def preview(settings: MappingSettings, messages: Sequence[Stored]) -> None:
    if not messages:
        raise InterwovenError("there are no messages to show")
    best = max(PRESETS, key=lambda preset: _merit(structs.replace(settings, preset=preset), messages))
    fits = _merit(structs.replace(settings, preset=best), messages)[0] > 0
    if is_guess := not (settings.preset or settings.value or settings.values):
        settings = structs.replace(settings, preset=best if fits else "wide")
    mapper = Mapper(settings)
    for message in messages:
        key = f", key {message.key.decode(errors='replace')[:LONGEST_QUOTE]}" if message.key else ""
        print(plain(f"{message.topic} {message.partition}@{message.offset}{key}"))
        print(plain(f"  {(message.value or b'')[:LONGEST_QUOTE].decode(errors='replace')}"))
        for line in _lines(map_batch(mapper, [message])):
            print(plain(f"    {line}"))
    whole = map_batch(mapper, messages)
    names = [block.header.asset for block in whole.blocks]
    assets = f"{counted(len(names), 'asset')}: {some(names)}" if names else "any asset"
    print(plain(f"{counted(len(messages), 'message')} gave {counted(whole.packer.readings, 'reading')} of {assets}"))
    if clashes := whole.packer.skipped["clash"]:
        print(f"{clashes:,} of them are {SKIPS['clash']}: the asset or the sensor may need another field in its name")
    if unused := sorted({name for message in messages for name in mapper.unused_fields(message)}):
        print(plain(f"Fields not used: {some(unused)}. If one says whether a reading is good, give it as --quality"))
    if fits and (is_guess or (best != settings.preset and not whole.blocks)):
        print(f"They fit --preset {best}")
    print("Nothing was written.")
    if not whole.blocks:
        raise InterwovenError("the mapping finds no reading in these messages")


def _merit(settings: MappingSettings, messages: Sequence[Stored]) -> tuple[int, int, int]:
    """A wide mapping reads narrow messages too, but takes their tags for states."""
    with suppress(InterwovenError):
        mapper = Mapper(settings)
        each = [map_batch(mapper, [message]) for message in messages]
        states = sum(len(block.header.states) for one in each for block in one.blocks)
        fitting = (one.blocks or any(found.reason == "unknown_quality" for found in one.rejections) for one in each)
        return sum(map(bool, fitting)), -sum(len(one.rejections) for one in each), -states
    return 0, 0, 0


def _lines(mapped: Mapped) -> list[str]:
    rows = [_row(block, at) for block in mapped.blocks for at in range(len(block.times))]
    lines = [*rows[:MOST_ROWS], *([f"and {len(rows) - MOST_ROWS} more"] if len(rows) > MOST_ROWS else [])]
    lines += [f"skipped {count:,} {SKIPS[reason]}" for reason, count in mapped.packer.skipped.items()]
    return lines + [f"rejected as {one.reason}: {one.detail}" for one in mapped.rejections]


def _row(block: Block, at: int) -> str:
    header, shown = block.header, []
    for name, value in zip(header.sensors, block.values[at].tolist(), strict=True):
        if value == value:
            shown.append(f"{name} = {_value_text(value, header.states.get(name))}")
    more = f" and {len(shown) - MOST_VALUES} more" if len(shown) > MOST_VALUES else ""
    return f"{header.asset}  {format_time(int(block.times[at]))}  {', '.join(shown[:MOST_VALUES])}{more}"


def _value_text(value: float, states: tuple[str, ...] | None) -> str:
    if value == LOST:
        return "(bad)"
    return f"{value:.15g}" if states is None else repr(states[int(value)])
