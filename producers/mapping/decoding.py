"""Bytes to Python's values, in each format."""

import json
from collections.abc import Callable
from typing import Any

import msgspec

from interwoven.producers.mapping.influx import parse_lines
from interwoven.schemas.feeds import MappingSettings
from interwoven.schemas.reading import is_state
from interwoven.schemas.rejection import UnreadableError

_decode = msgspec.json.Decoder().decode


def decoder_of(mapping: MappingSettings) -> Callable[[bytes], Any]:
    if mapping.format == "avro" and mapping.registry:
        from interwoven.producers.mapping.avro import Avro

        return Avro(mapping.registry).decode
    return parse_lines if mapping.format == "influx" else _json


def _json(message: bytes) -> Any:
    try:
        try:
            return _decode(message)
        except ValueError as error:
            return _leniently(message, error)
    except RecursionError:
        raise UnreadableError("too_deep", "the JSON is nested too deeply") from None


def _leniently(message: bytes, error: ValueError) -> Any:
    """Bare NaN, an object on each line, or a word such as ON for the whole message."""
    try:
        text = message.decode("utf-8-sig").strip()
        if text.replace(" ", "").replace("_", "").isalpha() and is_state(text):
            return text
        try:
            return json.loads(text)
        except json.JSONDecodeError:
            return [json.loads(line) for line in text.split("\n") if line.strip()]
    except ValueError:
        raise UnreadableError("malformed", f"not JSON: {error}") from None
