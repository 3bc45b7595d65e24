"""Decodes the messages of one poll into flat rows for the engine."""

import struct
from collections.abc import Buffer, Callable, Iterable, Iterator

import msgspec
import numpy as np
from msgspec.structs import astuple

from interwoven.pipeline.asset import Asset
from interwoven.pipeline.commands import Order
from interwoven.pipeline.containment import contained
from interwoven.pipeline.failures import noted_in
from interwoven.pipeline.frames.grid import FIRST_READINGS
from interwoven.pipeline.frames.sources import MAX_SOURCES
from interwoven.pipeline.intake.admission import hear, make_room
from interwoven.pipeline.intake.clocks import time_problem, timely, without_fast_clocks
from interwoven.pipeline.intake.rows import COMMAND, FLUSH, ON_CHANGE, SKIPPED, Layout, Rows
from interwoven.pipeline.intake.salvage import command_in, salvage
from interwoven.pipeline.intake.shapes import FEWEST_SENSORS
from interwoven.pipeline.intake.states import Refused, admit, block_of_numbers, check_codes, numbers_of
from interwoven.pipeline.ports import Output, Record
from interwoven.pipeline.roster import Roster
from interwoven.pipeline.upkeep.exchange import import_model
from interwoven.schemas.block import MAGIC, Block, decode_block
from interwoven.schemas.command import Command, Import, Mute
from interwoven.schemas.errors import InterwovenError
from interwoven.schemas.limits import MAX_MESSAGE_BYTES, MAX_NAME_LENGTH, MAX_SENSORS, MAX_STATES
from interwoven.schemas.nesting import check_nesting
from interwoven.schemas.reading import Reading
from interwoven.schemas.rejection import UnreadableError
from interwoven.schemas.times import EARLIEST, EPOCH, LATEST, MICROSECOND, to_micros
from interwoven.schemas.wording import some

# An asset's messages may each name another subset of its sensors, so its cache of layouts is emptied once it holds
# about this many bytes for each sensor, and for this many more.
LAYOUT_BYTES = 2048
SPARE_SENSORS = 32

# A batch ends once this many of its assets may have a fit to do, or fewer with this many sensors between them. So a
# worker is never busy for much longer than its largest fit.
MOST_WAKING = 4
MOST_WAKING_SENSORS = 200

_PROBLEMS = {
    "not_finite": "not a finite number",
    "wrong_type": "not a number",
    "too_many_states": f"a sensor of text may have {MAX_STATES} states at most",
    "too_many_sensors": f"an asset may have {MAX_SENSORS} sensors at most, and a partition max_sensors",
}


class _Plain(Reading, forbid_unknown_fields=True):
    """It has two levels, so its nesting needs no check."""


_decode_plain: Callable[[bytes], Reading] = msgspec.json.Decoder(_Plain).decode
_decode_reading = msgspec.json.Decoder(Reading).decode


def _decode_with_extras(message: bytes) -> Reading:
    check_nesting(message)
    return _decode_reading(message)


class Batch:
    def __init__(self, roster: Roster, max_future: int, output: Output, guarded: bool) -> None:
        self._roster, self._max_future, self.output = roster, max_future, output
        self._on_failure = noted_in(output, guarded)
        self._parts: list[Buffer] = []
        self._extra_rows = 0  # Beyond one for each chunk.
        self._merges: list[range] = []
        self._decode = _decode_plain
        self.on_change: dict[int, tuple[str, ...]] = {}  # What the row of each such chunk says.
        self.origins: list[Record] = []  # For each chunk.
        self.order: Order | None = None  # A command ends its batch, as it may change how later messages are read.
        self.waking: set[Asset] = set()
        self.evicted: list[Asset] = []
        self.forgotten: list[Asset] = []

    def rows(self) -> Rows:
        return Rows.of(self._parts, len(self.origins), len(self.origins) + self._extra_rows, self._merges)

    def add(self, records: Iterator[Record]) -> bool:
        """Returns whether the batch ended before the records did.

        The loop is the hot path: a clean reading of a known shape. Anything else takes `_add_slowly`.
        """
        assets, max_future, decode = self._roster.by_name, self._max_future, self._decode
        add_part, add_origin, shapes = self._parts.append, self.origins.append, self._roster.shapes
        shape_for, instant, time = shapes.by_key.get, EPOCH, 0
        values: Iterable[object]
        for record in records:
            plain = None
            try:
                message: bytes = record.value  # type: ignore[assignment]
                if len(message) > MAX_MESSAGE_BYTES:
                    raise ValueError
                if shape := shape_for(record.key):
                    reading = shape.decode(message)
                    sensors, values = shape.sensors, astuple(reading.values)
                else:
                    reading = plain = decode(message)
                    sensors, values = tuple(reading.values), reading.values.values()
                asset, arrival = assets[reading.asset], record.timestamp
                head, pack_row = asset.layouts[sensors]
                if reading.time != instant:  # Tags come many at a time.
                    instant, time = reading.time, (reading.time - EPOCH) // MICROSECOND
                if not EARLIEST <= time <= arrival * 1000 + max_future:
                    raise ValueError
                row = pack_row(1, time, *values)
            except ValueError, KeyError, TypeError, struct.error, UnreadableError:
                shapes.forget(record.key)
                self._add_slowly(record, plain)
                decode = self._decode
            else:
                add_part(head)
                add_part(row)
                add_origin(record)
                asset.heard, asset.offset = arrival, record.offset
                if not shape and len(sensors) >= FEWEST_SENSORS:
                    shapes.note(record.key, asset.name, sensors)
                if time < asset.wake_time:
                    continue
                self.waking.add(asset)
            if self.order or (self.waking and self._is_heavy()):
                return True
        return False

    def _is_heavy(self) -> bool:
        return len(self.waking) >= MOST_WAKING or sum(len(one.columns) for one in self.waking) >= MOST_WAKING_SENSORS

    def add_block(self, block: Block, record: Record) -> None:
        header = block.header
        block = timely(block, record, self._max_future, self.output)
        announces_source = header.source and header.patience is None
        if not len(block.times) and header.asset not in self._roster.by_name and not announces_source:
            return
        asset = self._asset(header.asset, record, len(block.times), len(header.sensors))
        blocks: list[Block] | None = [block]
        if header.source:
            if len(asset.sources.sources) >= MAX_SOURCES and header.source not in asset.sources.sources:
                raise UnreadableError("malformed", f"an asset may have {MAX_SOURCES} sources at most")
            if header.states:
                check_codes(block)  # Now, and not when its rows have waited.
            blocks = asset.sources.merge(header.source, block, record.timestamp)
        if blocks is None:
            return
        blocks += asset.sources.release() if header.flush else []
        self._add_rows(asset, blocks, record)
        if header.flush:
            self._add_row(Layout.of(asset.slot, []), FLUSH, [], record)

    def _add_rows(self, asset: Asset, blocks: list[Block], record: Record) -> None:
        refused: Refused = {}
        numbers = [block_of_numbers(asset, block, refused) for block in blocks]
        layouts = [self._layout(asset, block.header.sensors, record) for block in numbers]
        self._refuse_values(refused, record, asset.name)
        numbers = without_fast_clocks(asset, numbers, record, self.output)
        if announced := {name for block in blocks for name in block.header.on_change}:
            self._announce(asset, announced.difference(asset.on_change), record)
        if any(block.header.source for block in blocks):
            self._merges.append(range(len(self.origins), len(self.origins) + len(blocks)))
        for block, layout in zip(numbers, layouts, strict=True):
            times, values = np.ascontiguousarray(block.times, np.int64), np.ascontiguousarray(block.values, np.float64)
            self._parts += [layout.head, struct.pack("q", len(times)), times, values]
            self._extra_rows += len(block.times) - 1
            self.origins.append(record)
            self._note_time(asset, max(block.span()[1], EARLIEST))

    def _announce(self, asset: Asset, sensors: set[str], record: Record) -> None:
        if known := tuple(name for name in sensors if name in asset.columns or name in asset.states):
            self.on_change[len(self.origins)] = known
            self._add_row(Layout.of(asset.slot, []), ON_CHANGE, [], record)

    def forget(self, asset: Asset) -> None:
        self._roster.retire(asset)
        self.forgotten.append(asset)

    def _add_slowly(self, record: Record, reading: Reading | None) -> None:
        with contained(record, self._on_failure):
            try:
                self._add_message(record, reading)
            except UnreadableError as error:
                self.output.refuse(record, error.reason, str(error), error.asset, error.count)

    def _add_message(self, record: Record, reading: Reading | None) -> None:
        """`reading` is what it says, if that is known already."""
        if reading:
            self._add_values(reading, {}, record)
            return
        if (message := record.value) is None:
            raise UnreadableError("tombstone", "the message has no value")
        if len(message) > MAX_MESSAGE_BYTES:
            raise UnreadableError("too_large", f"a message may have {MAX_MESSAGE_BYTES:,} bytes at most")
        if message.startswith(MAGIC):
            self.add_block(decode_block(message), record)
            return
        check_nesting(message)
        if command := command_in(message):
            self._add_command(command, record)
        else:
            self._add_reading(message, record)

    def _add_reading(self, message: bytes, record: Record) -> None:
        refused: Refused = {}
        try:
            reading = self._decode(message)
        except ValueError:
            reading, refused = salvage(message)
            if not refused:  # Its only flaw was a field of the producer's own, which the next ones will have too.
                self._decode = _decode_with_extras
        self._add_values(reading, refused, record)

    def _add_values(self, reading: Reading, refused: Refused, record: Record) -> None:
        time, values = to_micros(reading.time), reading.values
        if problem := time_problem(time, record, self._max_future):
            self.output.refuse(record, *problem, reading.asset, max(len(values), 1))
        elif values:
            asset = self._asset(reading.asset, record, 1, len(values))
            numbers = numbers_of(asset, values, refused)
            self._add_row(self._layout(asset, tuple(numbers), record), time, list(numbers.values()), record)
            self._note_time(asset, time)
        self._refuse_values(refused, record, reading.asset)

    def _add_command(self, command: Command, record: Record) -> None:
        """Only a mute or an import may come before an asset's first reading."""
        action, is_new = command.command, command.asset not in self._roster.by_name
        try:
            model = import_model(action.model) if isinstance(action, Import) else None
            establishes = isinstance(action, Import | Mute)
            if is_new and not establishes:
                raise InterwovenError(f"no reading of {command.asset!r} has come")
            asset = self._asset(
                command.asset, record, FIRST_READINGS * establishes, len(model.profiles) if model else 0
            )
            if model:
                for sensor, states in model.states.items():
                    for state in states:
                        admit(asset, sensor, state)
                if unwanted := [name for name in model.profiles if not asset.wants(name)] or asset.register(
                    list(model.profiles)
                ):
                    raise InterwovenError(f"the model needs sensors that the asset may not have: {some(unwanted)}")
        except (InterwovenError, UnreadableError) as error:
            if is_new and command.asset in self._roster.by_name:
                self.forget(self._roster.by_name[command.asset])
            raise UnreadableError("bad_command", str(error), command.asset) from None
        self.order = Order(command, model, min(max(record.timestamp * 1000, 0), LATEST), is_new)
        self._add_row(Layout.of(asset.slot, []), COMMAND, [], record)

    def _refuse_values(self, refused: Refused, record: Record, asset: str) -> None:
        for reason, sensors in refused.items():
            self.output.refuse(
                record, reason, f"{_PROBLEMS[reason]}: {some(list(dict.fromkeys(sensors)))}", asset, len(sensors)
            )

    def _add_row(self, layout: Layout, time: int, values: list[float], record: Record) -> None:
        self._parts += [layout.head, layout.pack_row(1, time, *values)]
        self.origins.append(record)

    def _asset(self, name: str, record: Record, rows: int, sensors: int) -> Asset:
        roster = self._roster
        if name not in roster.by_name:
            self.evicted += make_room(roster, name, rows, min(sensors, MAX_SENSORS), record.offset, record.timestamp)
            roster.create(name, record.partition)
        hear(roster, asset := roster.by_name[name], rows, record.offset, record.timestamp)
        return asset

    def _note_time(self, asset: Asset, time: int) -> None:
        if time >= asset.wake_time and not asset.is_newcomer:
            self.waking.add(asset)

    def _layout(self, asset: Asset, sensors: tuple[str, ...], record: Record) -> Layout:
        if layout := asset.layouts.get(sensors):
            return layout
        wanted = [sensor for sensor in sensors if asset.wants(sensor)]
        misnamed = [sensor for sensor in wanted if not 0 < len(sensor) <= MAX_NAME_LENGTH]
        surplus = asset.register([sensor for sensor in wanted if 0 < len(sensor) <= MAX_NAME_LENGTH])
        layout = Layout.of(asset.slot, [asset.columns.get(sensor, SKIPPED) for sensor in sensors])
        if misnamed:
            detail = f"sensor names have 1 to {MAX_NAME_LENGTH} characters: {some(misnamed)}"
            self.output.refuse(record, "bad_name", detail, asset.name, len(misnamed))
        if surplus:
            self._refuse_values({"too_many_sensors": surplus}, record, asset.name)
        if not misnamed and not surplus and not asset.is_newcomer:  # A newcomer's messages are counted one by one.
            size, room = _size_of(sensors), LAYOUT_BYTES * (len(asset.columns) + SPARE_SENSORS)
            if asset.layout_bytes + size > room:
                asset.layouts, asset.layout_bytes = {}, 0
            if size <= room:
                asset.layouts[sensors], asset.layout_bytes = layout, asset.layout_bytes + size
        return layout


def _size_of(sensors: tuple[str, ...]) -> int:
    """Roughly the bytes of a cached layout and its key."""
    return 300 + sum(80 + len(sensor) for sensor in sensors)
