"""Reads each message as its mapping says. What is wrong with one item or value does not affect the others."""

import re
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from typing import Any, Protocol

from interwoven.producers.conventions.names import any_of
from interwoven.producers.conventions.quality import is_good
from interwoven.producers.mapping.decoding import decoder_of
from interwoven.producers.mapping.instants import ARRIVAL, Instants
from interwoven.producers.mapping.naming import MOST_NAMES, Naming
from interwoven.producers.mapping.packing import Packer
from interwoven.producers.mapping.paths import Scopes, expander, finder, listed, paths_in
from interwoven.producers.mapping.presets import resolved
from interwoven.producers.mapping.values import flattened, meaning_of, parts_of_reading
from interwoven.schemas.block import LOST, Block
from interwoven.schemas.feeds import MappingSettings
from interwoven.schemas.limits import MAX_MESSAGE_BYTES, MAX_NAME_LENGTH
from interwoven.schemas.rejection import UnreadableError


class Incoming(Protocol):
    """`timestamp` is the broker's, in milliseconds."""

    @property
    def topic(self) -> str: ...
    @property
    def key(self) -> bytes | None: ...
    @property
    def value(self) -> bytes | None: ...
    @property
    def timestamp(self) -> int: ...


class Mapper:
    def __init__(self, settings: MappingSettings) -> None:
        self.mapping = mapping = resolved(settings)
        self._decode, self._expand = decoder_of(mapping), expander(mapping.each)
        self._asset, self._sensor, self._prefix = finder(mapping.asset), finder(mapping.sensor), finder(mapping.prefix)
        self._value, self._time, self._quality = finder(mapping.value), finder(mapping.time), finder(mapping.quality)
        # A status is often the machine's, and so counts only where it says that the reading is bad.
        self._has_status = mapping.preset == "narrow" and not settings.quality
        self._objects = list(map(finder, listed(mapping.values)))
        self._names, self._instants = Naming(mapping), Instants(mapping)
        self._envelope = lru_cache(MOST_NAMES)(self._envelope_of)
        self._uses_key = bool(mapping.key_pattern) or "@key" in repr(mapping)
        patterns = ["*"] if mapping.on_change is True else mapping.on_change
        self._is_on_change = lru_cache(MOST_NAMES)(any_of(patterns)) if patterns else None
        self._problems: list[UnreadableError] = []

    def read(self, message: Incoming, packer: Packer) -> list[UnreadableError]:
        """Returns what was refused."""
        if self._problems:
            self._problems = []
        try:
            key = message.key if self._uses_key else None
            if key and len(key) > 4 * MAX_NAME_LENGTH:
                raise UnreadableError("bad_name", f"a key may have {4 * MAX_NAME_LENGTH} bytes at most")
            if not (envelope := self._envelope(message.topic, key)) or not (value := message.value):
                packer.skipped["empty" if envelope else "unmatched"] += 1
                return self._problems
            if len(value) > MAX_MESSAGE_BYTES:
                raise UnreadableError("too_large", f"a message may have {MAX_MESSAGE_BYTES:,} bytes at most")
            items = self._expand(self._decode(value), envelope)
        except UnreadableError as error:
            return [error]
        if not items:
            packer.skipped["empty"] += 1
        for item in items:
            try:
                self._read_item(item, message.timestamp, packer)
            except UnreadableError as error:
                self._problems.append(error)
            except TypeError:  # From a cache, which cannot hold a list or an object.
                self._problems.append(
                    UnreadableError("bad_name", "an asset or a sensor is named by a list or an object")
                )
        return self._problems

    def unused_fields(self, message: Incoming) -> set[str]:
        """Of items that are one reading each. In others, every field is a sensor."""
        used = {part.partition(".")[0] for path in paths_in(self.mapping) for part in re.split("[{}]", path)}
        with suppress(UnreadableError):
            items = [] if self._objects else self._expand(self._decode(message.value or b""), ())
            return {name for item in items for name in item[0] if name not in used and not name.startswith("@")}
        return set()

    def blocks(self, packer: Packer) -> Iterator[Block]:
        return packer.blocks(self._is_on_change)

    def _envelope_of(self, topic: str, key: bytes | None) -> Scopes:
        """The fields that are not in the message itself. Empty if a pattern does not match."""
        fields = {"@topic": topic, "@key": key and key.decode(errors="replace"), "@timestamp": ARRIVAL}
        # Over MQTT there are no keys, and the same path is the topic.
        path = str(fields["@key"] or topic.replace("/", "."))
        for pattern, text in ((self.mapping.key_pattern, path), (self.mapping.topic_pattern, topic)):
            if pattern and not (match := re.fullmatch(pattern, text)):
                return ()
            fields |= {f"@{name}": found for name, found in match.groupdict().items()} if pattern and match else {}
        return (fields,)

    def _read_item(self, item: Scopes, arrival: int, packer: Packer) -> None:
        own = item[:1]
        if type(line := own[0].get("@item")) is UnreadableError:
            raise line
        if (stamp := self._time(item)) is None:
            looked = ", ".join(listed(self.mapping.time))
            advice = 'set time, or "@timestamp" for its arrival'
            advice += "; a bare value also needs topic_pattern or key_pattern" if "@item" in own[0] else ""
            raise UnreadableError("bad_time", f"no time (looked in {looked}): {advice}")
        time, quality = self._instants.micros(stamp, arrival), self._quality(item)
        is_bad = quality is not None and quality is not True and not self._is_good(quality)
        if self._has_status and type(status := own[0].get("status") or own[0].get("Status")) is str:
            is_bad = is_bad or status.lower().startswith(("bad", "uncertain"))
        value = self._value(own)
        if value is not None or not self._objects:
            self._read_one(item, time, value, is_bad, packer)
        for find in self._objects:
            if type(fields := find(own)) is dict:
                self._read_fields(item, time, fields, self._prefix(item), is_bad, packer)
                return
        if self._objects and value is None:
            raise UnreadableError("malformed", f"no object in {', '.join(listed(self.mapping.values))}: set values")

    def _is_good(self, quality: object) -> bool:
        if (verdict := is_good(quality, self.mapping.quality_codes)) is None:
            advice = "set quality_codes to opc-da (192 is good), opc-ua (0 is good), boolean (1 is good) or ignore"
            raise UnreadableError("unknown_quality", f"the quality {quality!r:.40} may be good or bad: {advice}")
        return verdict

    def _read_one(self, item: Scopes, time: int, value: Any, is_bad: bool, packer: Packer) -> None:
        tag = self._sensor(item)
        if type(value) is dict and tag is not None:
            self._read_fields(item, time, value, tag, is_bad, packer)
        elif isinstance(place := self._names.place(tag), str):
            packer.skipped[place] += 1
        else:
            asset = place.asset or self._names.asset(self._asset(item))
            if is_bad or type(value) is not float:
                self._read_others(asset, time, place.sensors, [value], is_bad, packer)
            else:
                packer.add(asset, time, place.sensors, [value])

    def _read_fields(
        self, item: Scopes, time: int, fields: dict[str, Any], prefix: Any, is_bad: bool, packer: Packer
    ) -> None:
        is_item = fields is item[0]
        if dict in map(type, values := list(fields.values())):
            fields = dict(flattened(fields))
            for name in [name for name, value in fields.items() if type(value) is dict]:
                self._read_nested(item, time, name, fields.pop(name), prefix, is_bad, packer)
            values = list(fields.values())
        layout = self._names.layout(tuple(fields), prefix, is_item)
        if layout.skipped:
            packer.skipped.update(layout.skipped)
        elif not layout.groups and not (is_item and self._value(item[:1]) is not None):
            packer.skipped["empty"] += 1
        for (own_asset, sensors), places in layout.groups:
            asset = own_asset or self._names.asset(self._asset(item))
            own = values if len(places) == len(values) else [values[at] for at in places]
            try:
                if is_bad:
                    raise TypeError
                packer.add(asset, time, sensors, own)
            except TypeError, OverflowError:
                self._read_others(asset, time, sensors, own, is_bad, packer)

    def _read_nested(
        self, item: Scopes, time: int, name: str, reading: dict[str, Any], prefix: Any, is_bad: bool, packer: Packer
    ) -> None:
        """A sensor's field that is an object, with its value beside a quality or a time of its own."""
        value, quality, stamp = parts_of_reading(reading)
        is_bad = is_bad or (quality is not None and not self._is_good(quality))
        own_time = time if stamp is None else self._instants.micros(stamp, time // 1000)
        self._read_fields(item, own_time, {name: value}, prefix, is_bad, packer)

    def _read_others(
        self, asset: str, time: int, sensors: tuple[str, ...], values: list[Any], is_bad: bool, packer: Packer
    ) -> None:
        """Values that are not all good numbers."""
        if is_bad:
            packer.skipped["bad_quality"] += len(values)
            packer.add(asset, time, sensors, [LOST] * len(values))
            return
        numbers: dict[str, float] = {}
        for sensor, value in zip(sensors, values, strict=True):
            try:
                if isinstance(found := value if type(value) is float else meaning_of(value, sensor, asset), str):
                    packer.add_word(asset, time, sensor, found)
                    continue
                numbers[sensor] = found
                if found == LOST:
                    packer.skipped["no_value"] += 1
            except UnreadableError as error:
                self._problems.append(error)
        if numbers:
            packer.add(asset, time, tuple(numbers), list(numbers.values()))
