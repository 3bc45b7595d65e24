"""Decodes the messages of one poll into flat rows for the engine."""

import struct
from collections.abc import Iterable
from typing import NamedTuple, Protocol

import msgspec
import numpy as np

from interwoven.pipeline.asset import Asset
from interwoven.pipeline.commands import Order
from interwoven.pipeline.frames.sources import MAX_SOURCES
from interwoven.pipeline.intake.rows import COMMAND, FLUSH, SKIPPED, Layout, Rows
from interwoven.pipeline.intake.salvage import command_in, salvage
from interwoven.pipeline.intake.states import Refused, admit, block_of_numbers, numbers_of
from interwoven.pipeline.roster import Roster
from interwoven.pipeline.upkeep.exchange import import_model
from interwoven.schemas.block import MAGIC, Block, decode_block
from interwoven.schemas.command import Command, Import, Mute
from interwoven.schemas.errors import InterwovenError
from interwoven.schemas.limits import MAX_NAME_LENGTH, MAX_SENSORS, MAX_STATES
from interwoven.schemas.reading import Reading
from interwoven.schemas.rejection import Reason, Rejection, UnreadableError
from interwoven.schemas.times import EARLIEST, EPOCH, LATEST, MICROSECOND, format_time, to_micros
from interwoven.schemas.wording import some

# An asset's messages may each name another subset of its sensors, so its cache of layouts is emptied once it holds
# this many more than one for each sensor.
SPARE_LAYOUTS = 128

# A rejection quotes this much of its message, so that it fits Kafka's default limit of 1 MB once encoded.
MOST_QUOTED_BYTES = 512 * 1024

_PROBLEMS = {
    "not_finite": "not a finite number",
    "wrong_type": "not a number",
    "too_many_states": f"a sensor of text may have {MAX_STATES} states at most",
    "too_many_sensors": f"an asset may have {MAX_SENSORS} sensors at most",
}

_decode_reading = msgspec.json.Decoder(Reading).decode


class Record(Protocol):
    """A message as Kafka delivers it. `timestamp` is when it arrived, in milliseconds."""

    @property
    def value(self) -> bytes | None: ...
    @property
    def partition(self) -> int: ...
    @property
    def offset(self) -> int: ...
    @property
    def timestamp(self) -> int: ...


class Message(NamedTuple):
    """A record that did not come through Kafka."""

    value: bytes | None
    timestamp: int
    offset: int = 0
    partition: int = 0


class Batch:
    def __init__(self, assets: Roster, max_future: int) -> None:
        self._assets, self._max_future = assets, max_future
        self._parts: list[bytes] = []
        self._extra_rows = 0  # Beyond one for each chunk.
        self.origins: list[Record] = []  # For each chunk.
        self.orders: dict[int, Order] = {}  # For each chunk that is a command.
        self.rejections: list[Rejection] = []

    def rows(self) -> Rows:
        return Rows.of(self._parts, len(self.origins), len(self.origins) + self._extra_rows)

    def add(self, records: Iterable[Record]) -> None:
        """The loop is the hot path: a clean reading of a known shape. Anything else takes `_add_slowly`."""
        assets, max_future = self._assets.by_name, self._max_future
        add_part, add_origin = self._parts.append, self.origins.append
        for record in records:
            try:
                reading = _decode_reading(record.value)  # type: ignore[arg-type]
                asset, values = assets[reading.asset], reading.values
                head, pack_row = asset.layouts[tuple(values)]
                time = (reading.time - EPOCH) // MICROSECOND
                if EARLIEST <= time <= record.timestamp * 1000 + max_future and record.partition == asset.partition:
                    row = pack_row(1, time, *values.values())
                    add_part(head)
                    add_part(row)
                    add_origin(record)
                    continue
            except (ValueError, KeyError, TypeError, RecursionError, struct.error):
                pass
            self._add_slowly(record)

    def add_block(self, block: Block, record: Record) -> None:
        header = block.header
        block = self._timely(block, record)
        if not len(block.times) and header.asset not in self._assets.by_name and not header.source:
            return
        asset = self._asset(header.asset, record)
        if header.states:
            refused: Refused = {}
            block = block_of_numbers(asset, block, refused)
            self._refuse_values(refused, record, asset.name)
        blocks: list[Block] | None = [block]
        if header.source:
            if len(asset.sources.sources) >= MAX_SOURCES and header.source not in asset.sources.sources:
                raise UnreadableError("malformed", f"an asset may have {MAX_SOURCES} sources at most")
            blocks = asset.sources.merge(header.source, block)
        if blocks is None:
            return
        for ready in [*blocks, *(asset.sources.release() if header.flush else [])]:
            layout = self._layout(asset, ready.header.sensors, record)
            body = ready.times.astype(np.int64, copy=False), ready.values.astype(np.float64, copy=False)
            self._parts += [layout.head, struct.pack("q", len(ready.times)), *(part.tobytes() for part in body)]
            self._extra_rows += len(ready.times) - 1
            self.origins.append(record)
        if header.flush:
            self._add_row(Layout.of(asset.slot, []), FLUSH, [], record)

    def refuse(self, record: Record, reason: Reason, detail: str, asset: str | None = None, count: int = 1) -> None:
        self.rejections.append(
            Rejection(
                reason=reason,
                detail=detail,
                asset=asset,
                count=count,
                partition=record.partition,
                offset=record.offset,
                message=record.value and record.value[:MOST_QUOTED_BYTES],
            )
        )

    def _add_slowly(self, record: Record) -> None:
        try:
            if record.value is None:
                raise UnreadableError("tombstone", "the message has no value")
            if record.value.startswith(MAGIC):
                self.add_block(decode_block(record.value), record)
            elif command := command_in(record.value):
                self._add_command(command, record)
            else:
                self._add_reading(record.value, record)
        except UnreadableError as error:
            self.refuse(record, error.reason, str(error), error.asset)

    def _add_reading(self, message: bytes, record: Record) -> None:
        refused: Refused = {}
        try:
            reading = _decode_reading(message)
        except (ValueError, RecursionError):
            reading, refused = salvage(message)
        time, values = to_micros(reading.time), reading.values
        if problem := self._time_problem(time, record):
            self.refuse(record, *problem, reading.asset, max(len(values), 1))
        elif values:
            asset = self._asset(reading.asset, record)
            numbers = numbers_of(asset, values, refused)
            self._add_row(self._layout(asset, tuple(numbers), record), time, list(numbers.values()), record)
        self._refuse_values(refused, record, reading.asset)

    def _add_command(self, command: Command, record: Record) -> None:
        """Only a mute or an import may come before an asset's first reading."""
        action = command.command
        try:
            model = import_model(action.model) if isinstance(action, Import) else None
            if command.asset not in self._assets.by_name and not isinstance(action, Import | Mute):
                raise InterwovenError(f"no reading of {command.asset!r} has come")
            asset = self._asset(command.asset, record)
            if model:
                for sensor, states in model.states.items():
                    for state in states:
                        admit(asset, sensor, state)
                if unwanted := [name for name in model.profiles if not asset.wants(name)] or asset.register(
                    list(model.profiles)
                ):
                    raise InterwovenError(f"the model needs sensors that the asset may not have: {some(unwanted)}")
        except InterwovenError as error:
            raise UnreadableError("bad_command", str(error), command.asset) from None
        self.orders[len(self.origins)] = Order(command, model, min(max(record.timestamp * 1000, 0), LATEST))
        self._add_row(Layout.of(asset.slot, []), COMMAND, [], record)

    def _refuse_values(self, refused: Refused, record: Record, asset: str) -> None:
        for reason, sensors in refused.items():
            self.refuse(
                record, reason, f"{_PROBLEMS[reason]}: {some(list(dict.fromkeys(sensors)))}", asset, len(sensors)
            )

    def _add_row(self, layout: Layout, time: int, values: list[float], record: Record) -> None:
        self._parts += [layout.head, layout.pack_row(1, time, *values)]
        self.origins.append(record)

    def _latest(self, record: Record) -> int:
        return min(record.timestamp * 1000 + self._max_future, LATEST) if record.timestamp > 0 else LATEST

    def _time_problem(self, time: int, record: Record) -> tuple[Reason, str] | None:
        if not EARLIEST <= time <= LATEST:
            return "bad_time", "the time is not between the years 1900 and 9000"
        if time > self._latest(record):
            return "future_time", f"{format_time(time)} is further ahead of its arrival than max_future allows"
        return None

    def _timely(self, block: Block, record: Record) -> Block:
        wrong = (block.times < EARLIEST) | (block.times > self._latest(record))
        if wrong.any() and (problem := self._time_problem(int(block.times[wrong][0]), record)):
            self.refuse(record, *problem, block.header.asset, int(np.count_nonzero(~np.isnan(block.values[wrong]))))
            return block.rows(~wrong)
        return block

    def _asset(self, name: str, record: Record) -> Asset:
        asset = self._assets.by_name.get(name) or self._assets.create(name, record.partition)
        if asset.partition != record.partition:
            detail = (
                f"{name!r} is on partition {asset.partition} too: key its messages by asset, from one kind of client"
            )
            raise UnreadableError("second_partition", detail, name)
        return asset

    def _layout(self, asset: Asset, sensors: tuple[str, ...], record: Record) -> Layout:
        if layout := asset.layouts.get(sensors):
            return layout
        wanted = [sensor for sensor in sensors if asset.wants(sensor)]
        misnamed = [sensor for sensor in wanted if not 0 < len(sensor) <= MAX_NAME_LENGTH]
        surplus = asset.register([sensor for sensor in wanted if 0 < len(sensor) <= MAX_NAME_LENGTH])
        layout = Layout.of(asset.slot, [asset.columns.get(sensor, SKIPPED) for sensor in sensors])
        if misnamed:
            detail = f"sensor names have 1 to {MAX_NAME_LENGTH} characters: {some(misnamed)}"
            self.refuse(record, "bad_name", detail, asset.name, len(misnamed))
        if surplus:
            self._refuse_values({"too_many_sensors": surplus}, record, asset.name)
        if not misnamed and not surplus:
            if len(asset.layouts) >= len(asset.columns) + SPARE_LAYOUTS:
                asset.layouts.clear()
            asset.layouts[sensors] = layout
        return layout
