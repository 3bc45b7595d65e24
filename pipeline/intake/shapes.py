"""Decoders for readings that keep naming the same sensors. They build no dictionary, and so take half the time."""

from collections.abc import Callable
from functools import lru_cache
from typing import Any, Literal, NamedTuple

import msgspec

from interwoven.schemas.reading import Instant

# A decoder takes as long to make as some tens of readings take to decode, so it waits for this many alike in a row.
ALIKE_READINGS = 16

# With fewer sensors, a dictionary is as quick.
FEWEST_SENSORS = 4


class Shape(NamedTuple):
    sensors: tuple[str, ...]
    decode: Callable[[bytes], Any]  # Refuses any reading but one with a number for each sensor, and nothing more.


class Shapes:
    """A message's key says which decoder to try. That is only a guess, so none of this is part of an asset's state."""

    def __init__(self) -> None:
        self.by_key: dict[bytes | None, Shape] = {}
        self._runs: dict[bytes | None, tuple[tuple[str, ...], int]] = {}

    def note(self, key: bytes | None, asset: str, sensors: tuple[str, ...]) -> None:
        """A reading of these sensors was all numbers."""
        before, run = self._runs.get(key, ((), 0))
        if run or key == asset.encode():
            self._runs[key] = sensors, (run := run + 1 if sensors == before else 1)
            if run == ALIKE_READINGS and (shape := _shape_of(sensors)):
                self.by_key[key] = shape

    def forget(self, key: bytes | None) -> None:
        self.by_key.pop(key, None)
        self._runs.pop(key, None)


@lru_cache(256)
def _shape_of(sensors: tuple[str, ...]) -> Shape | None:
    names = {f"sensor_{at}": sensor for at, sensor in enumerate(sensors)}
    strict: dict[str, Any] = {"forbid_unknown_fields": True, "gc": False}
    try:
        values = msgspec.defstruct("Values", [(name, float | bool) for name in names], rename=names, **strict)
    except ValueError:  # A name has a quote, a backslash or a control character.
        return None
    fields: list[Any] = [("asset", str), ("time", Instant), ("values", values), ("version", Literal[1], 1)]
    return Shape(sensors, msgspec.json.Decoder(msgspec.defstruct("Shaped", fields, **strict)).decode)
