"""An asset's whole state as plain data, in named sections that are versioned, and change, independently."""

from typing import Any, TypeVar

import msgspec
import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from interwoven.pipeline.asset import Asset, Learning
from interwoven.pipeline.frames.held import HeldRows
from interwoven.pipeline.frames.sources import Sources
from interwoven.pipeline.incidents.tracker import Tracker
from interwoven.pipeline.learning.period import Period
from interwoven.pipeline.learning.sample import Sample, Segment
from interwoven.pipeline.relations.model import Model
from interwoven.pipeline.roster import Roster
from interwoven.pipeline.state import Arrays, new_arrays
from interwoven.schemas.errors import InterwovenError
from interwoven.schemas.settings import AssetSettings

VERSIONS = {"running": 1, "model": 1, "sample": 1}

_T = TypeVar("_T")


class Section(Struct, frozen=True):
    version: int
    data: bytes  # MessagePack.


class _Array(Struct, array_like=True):
    shape: tuple[int, ...]
    data: bytes

    @classmethod
    def of(cls, array: NDArray[Any]) -> "_Array":
        return cls(array.shape, array.tobytes())

    def array(self, dtype: Any) -> NDArray[Any]:
        return np.frombuffer(bytearray(self.data), dtype).reshape(self.shape)


class _Running(Struct):
    """What changes with every reading."""

    name: str
    partition: int
    settings: AssetSettings
    sensors: list[str]
    sources: Sources
    held: HeldRows
    held_at: int
    earliest_decision: int
    tracker: Tracker
    period: Period | None
    arrays: dict[str, _Array] | None


class _Sample(Struct):
    length: int
    next_number: int
    segments: dict[int, tuple[_Array, _Array]]


def snapshot(asset: Asset) -> dict[str, Section]:
    """Valid between batches."""
    running, learning = asset.running, asset.learning
    sections: dict[str, Any] = {
        "running": _Running(
            name=asset.name,
            partition=asset.partition,
            settings=asset.settings,
            sensors=list(asset.columns),
            sources=asset.sources,
            held=asset.held,
            held_at=asset.held_at,
            earliest_decision=asset.earliest_decision,
            tracker=asset.tracker,
            period=learning.period if learning else None,
            arrays={name: _Array.of(array) for name, array in running.arrays._asdict().items()} if running else None,
        )
    }
    if running and running.model:
        sections["model"] = running.model
    if learning:
        sample = learning.sample
        segments = {
            number: (_Array.of(values), _Array.of(marks)) for number, (values, marks, _) in sample.segments.items()
        }
        sections["sample"] = _Sample(sample.length, sample.next_number, segments)
    return {name: Section(VERSIONS[name], msgspec.msgpack.encode(data)) for name, data in sections.items()}


def restore(roster: Roster, sections: dict[str, Section]) -> Asset:
    """Adds an asset that goes on exactly as the one in the snapshot would have, with the settings that it had."""
    for name, section in sections.items():
        if section.version != VERSIONS.get(name):
            raise InterwovenError(f"the saved {name!r} has format {section.version}, from a newer release: upgrade")

    def read(name: str, kind: type[_T]) -> _T:
        return msgspec.msgpack.decode(sections[name].data, type=kind)

    saved = read("running", _Running)
    asset = roster.create(saved.name, saved.partition, saved.settings)
    asset.register(saved.sensors)
    asset.sources, asset.held, asset.tracker = saved.sources, saved.held, saved.tracker
    asset.held_at, asset.earliest_decision = saved.held_at, saved.earliest_decision
    if saved.period:
        sample = read("sample", _Sample)
        segments = {n: Segment.of(v.array(np.float64), m.array(np.uint8)) for n, (v, m) in sample.segments.items()}
        asset.learning = Learning(saved.period, Sample(sample.length, segments, sample.next_number))
    if saved.arrays:
        empty = new_arrays(1, 1, 0)._asdict()
        arrays = Arrays(**{name: saved.arrays[name].array(like.dtype) for name, like in empty.items()})
        asset.run_on(arrays, read("model", Model) if "model" in sections else None)
    return asset
