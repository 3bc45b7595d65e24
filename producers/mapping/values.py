"""What a field's value stands for: a number, a state, no value, or further fields."""

import math
from collections.abc import Iterator
from decimal import Decimal
from typing import Any

from interwoven.producers.conventions.names import tidy
from interwoven.producers.mapping.paths import finder
from interwoven.producers.mapping.presets import PRESETS
from interwoven.schemas.block import LOST
from interwoven.schemas.limits import MAX_NAME_LENGTH, MAX_NESTING
from interwoven.schemas.reading import is_state
from interwoven.schemas.rejection import UnreadableError

_BOOLEANS = {"true": 1.0, "false": 0.0}

_NESTED = [finder(PRESETS["narrow"][key]) for key in ("value", "quality", "time")]


def meaning_of(value: object, sensor: str, asset: str) -> float | str:
    """A number, a state, or NaN or LOST for no value."""
    if value is None:
        return math.nan
    if isinstance(value, int | Decimal):
        return float(value) if -1e300 < value < 1e300 else math.inf
    if isinstance(value, str) and len(value) <= MAX_NAME_LENGTH:
        try:
            return float(_BOOLEANS.get((text := tidy(value).encode(errors="replace").decode()).lower(), text))
        except ValueError:
            if is_state(text):
                return text
            if not any(map(str.isdigit, text[:2])):
                return LOST if text else math.nan
    raise UnreadableError("wrong_type", f"{sensor} is {value!r:.40}, which is no number or state", asset)


def parts_of_reading(fields: dict[str, Any]) -> list[Any]:
    """The value, the quality and the time of an object that may be one reading. None for each that it lacks."""
    return [find((fields,)) for find in _NESTED]


def _is_reading(fields: dict[str, Any]) -> bool:
    value, quality, stamp = parts_of_reading(fields)
    return value is not None and type(value) is not dict and (quality is not None or stamp is not None)


def flattened(fields: dict[str, Any], prefix: str = "", depth: int = 0) -> Iterator[tuple[str, Any]]:
    """Fields of nested objects get dots in their names. An object that is one reading stays whole."""
    if depth > MAX_NESTING:
        raise UnreadableError("too_deep", f"JSON may be nested {MAX_NESTING} levels deep at most")
    for name, value in fields.items():
        if type(value) is dict and not _is_reading(value):
            yield from flattened(value, f"{prefix}{name}.", depth + 1)
        else:
            yield prefix + name, value
