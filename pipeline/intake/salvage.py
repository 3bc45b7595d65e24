"""The slow path for a JSON message that is not a clean reading: says what is wrong and keeps what is not."""

import re
from typing import Any

import msgspec

from interwoven.schemas.block import MAGIC, decode_block
from interwoven.schemas.command import Command
from interwoven.schemas.nesting import STRING
from interwoven.schemas.reading import Instant, Name, Reading
from interwoven.schemas.rejection import Reason, UnreadableError

# Python and many gateways write bare NaN and Infinity, which JSON lacks. Strings are matched to be skipped.
_STRING_OR_NOT_FINITE = re.compile(b"(" + STRING + b")|-?(?:NaN|Infinity)", re.DOTALL)

_ABSENT = msgspec.Raw(b"null")


class _Envelope(msgspec.Struct):
    asset: msgspec.Raw = _ABSENT
    time: msgspec.Raw = _ABSENT
    values: msgspec.Raw = _ABSENT
    version: Any = 1
    command: msgspec.Raw = _ABSENT


class _Addressed(msgspec.Struct):
    asset: Name


_decode_asset = msgspec.json.Decoder(_Addressed).decode


def command_in(message: bytes) -> Command | None:
    """None if the message is meant as a reading."""
    if b'"command"' not in message:
        return None
    try:
        envelope = msgspec.json.decode(message, type=_Envelope)
    except ValueError:
        return None
    is_command = envelope.command is not _ABSENT and envelope.values is _ABSENT
    return _decode(message, Command, "bad_command", "command") if is_command else None


def asset_in(message: bytes | None) -> str | None:
    """The asset that a reading, a block or a command is for, without reading the rest."""
    try:
        if message is None or message.startswith(MAGIC):
            return decode_block(message).header.asset if message else None
        try:
            return _decode_asset(message).asset
        except ValueError:
            return salvage(message)[0].asset
    except UnreadableError, RecursionError:
        return None


def salvage(message: bytes) -> tuple[Reading, dict[Reason, list[str]]]:
    """The usable part of a reading, and the sensors whose values were refused, by reason."""
    message = _STRING_OR_NOT_FINITE.sub(lambda match: match[1] or b"1e999", message)
    envelope = _decode(message, _Envelope, "malformed", "not a JSON reading")
    if envelope.version != 1:
        raise UnreadableError("unknown_version", f"version {envelope.version!r:.40}; this release reads version 1")
    asset = _decode(envelope.asset, Name, "bad_name", "asset")
    time = _decode(envelope.time, Instant, "bad_time", "time must be like 2027-01-02T10:00:00Z")
    reading, refused = Reading(asset, time, {}), dict[Reason, list[str]]()
    for sensor, text in _decode(envelope.values, dict[str, msgspec.Raw], "malformed", "values").items():
        try:
            reading.values[sensor] = _decode_value(text)
        except ValueError:
            is_number = bytes(text)[:1] in b"-0123456789"
            refused.setdefault("not_finite" if is_number else "wrong_type", []).append(sensor)
    return reading, refused


_decode_value = msgspec.json.Decoder(float | bool | str | None).decode


def _decode(text: bytes | msgspec.Raw, kind: Any, reason: Reason, what: str) -> Any:
    if text is _ABSENT:
        raise UnreadableError(reason, f"{what}: the field is missing")
    try:
        return msgspec.json.decode(text, type=kind)
    except ValueError as error:
        raise UnreadableError(reason, f"{what}: {error}") from None
