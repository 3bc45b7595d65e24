"""The faults that can be injected, and how they are written on the command line."""

import re
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from interwoven.schemas.errors import InterwovenError
from interwoven.schemas.times import DAY, HOUR, parse_duration

SENSOR_FAULTS = ("bias", "drift", "stuck", "noise")
PROCESS_FAULTS = ("wear", "friction")

# The default size: of a sensor's span (for drift, in each day), of the head lost, or of the normal friction.
SIZES = {"bias": 0.08, "drift": 0.2, "stuck": 0.0, "noise": 0.05, "wear": 0.1, "friction": 0.5}

_SPEC = re.compile(r"([^:]+):(\w+)(?::(\w+))?@([^+=]+)(?:\+([^=]+))?(?:=(-?\d+(?:\.\d+)?))?")


class Fault(NamedTuple):
    asset: str
    kind: str
    sensor: str | None
    start: int  # Microseconds after the simulation's start.
    length: int | None = None
    size: float | None = None

    @classmethod
    def parse(cls, spec: str) -> Fault:
        """ASSET:KIND[:SENSOR]@START[+LENGTH][=SIZE]

        >>> Fault.parse("pump-1:bias:flow@2s+1s=0.1")
        Fault(asset='pump-1', kind='bias', sensor='flow', start=2000000, length=1000000, size=0.1)
        """
        match = _SPEC.fullmatch(spec)
        if not match or match[2] not in (SENSOR_FAULTS if match[3] else PROCESS_FAULTS):
            forms = f"ASSET:{'|'.join(SENSOR_FAULTS)}:SENSOR@START or ASSET:{'|'.join(PROCESS_FAULTS)}@START"
            raise InterwovenError(f"{spec!r} is not a fault: write {forms}, such as pump-1:bias:flow@7.5d+2h")
        asset, kind, sensor, start, length, size = match.groups()
        lasts = parse_duration(length) if length else None
        return cls(asset, kind, sensor, parse_duration(start), lasts, float(size) if size else None)

    def active(self, elapsed: NDArray[np.int64]) -> NDArray[np.bool_]:
        return (elapsed >= self.start) & (self.length is None or elapsed < self.start + self.length)

    def amount(self, elapsed: NDArray[np.int64]) -> NDArray[np.float64]:
        """Its size at each time. A process fault takes an hour to develop."""
        age = elapsed - self.start
        growth = age / DAY if self.kind == "drift" else np.minimum(age / HOUR, 1) if self.sensor is None else 1
        return np.asarray(self.active(elapsed) * growth * (SIZES[self.kind] if self.size is None else self.size))
