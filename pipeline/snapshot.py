"""An asset's whole state as plain data, in named sections that are versioned, and change, independently."""

from typing import Any, TypeVar

import msgspec
import numpy as np
from msgspec import Struct, structs
from numpy.typing import NDArray

from interwoven.pipeline.asset import Asset
from interwoven.pipeline.duty.spans import Span
from interwoven.pipeline.frames.held import HeldRows
from interwoven.pipeline.frames.sources import Sources
from interwoven.pipeline.health.changes import Changes
from interwoven.pipeline.incidents.tracker import Tracker
from interwoven.pipeline.learning.period import Period
from interwoven.pipeline.learning.sample import Sample, Segment
from interwoven.pipeline.relations.model import Model
from interwoven.pipeline.roster import Roster
from interwoven.pipeline.state import Arrays, new_arrays
from interwoven.pipeline.upkeep.study import Planner
from interwoven.pipeline.upkeep.versions import Versions
from interwoven.schemas.errors import InterwovenError
from interwoven.schemas.settings import AssetSettings

VERSIONS = {"running": 1, "model": 1, "preset": 1, "sample": 1, "memory": 1, "versions": 1}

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


class _Attributes(Struct):
    """Those of the asset that are plain data already."""

    states: dict[str, list[str]]
    sources: Sources
    held: HeldRows
    held_at: int
    earliest_decision: int
    period: Period | None
    tracker: Tracker
    changes: Changes
    planner: Planner
    covered: list[str]
    mutes: list[Span]
    command_ids: list[str]
    checkup_count: int


class _Running(Struct):
    """What changes with every reading."""

    name: str
    partition: int
    settings: AssetSettings
    sensors: list[str]
    attributes: _Attributes
    arrays: dict[str, _Array] | None


class _Sample(Struct):
    length: int
    next_number: int
    segments: dict[int, tuple[_Array, _Array]]

    @classmethod
    def of(cls, sample: Sample) -> "_Sample":
        segments = {number: (_Array.of(one.values), _Array.of(one.marks)) for number, one in sample.segments.items()}
        return cls(sample.length, sample.next_number, segments)

    def sample(self) -> Sample:
        segments = {n: Segment.of(v.array(np.float64), m.array(np.uint8)) for n, (v, m) in self.segments.items()}
        return Sample(self.length, segments, self.next_number)


def snapshot(asset: Asset) -> dict[str, Section]:
    """Valid between batches."""
    running = asset.running
    attributes = _Attributes(*(getattr(asset, name) for name in _Attributes.__struct_fields__))
    arrays = {name: _Array.of(array) for name, array in running.arrays._asdict().items()} if running else None
    sections = {
        "running": _Running(asset.name, asset.partition, asset.settings, list(asset.columns), attributes, arrays),
        "model": running and running.model,
        "preset": asset.preset,
        "sample": asset.sample and _Sample.of(asset.sample),
        "memory": asset.memory and _Sample.of(asset.memory),
        "versions": asset.versions,
    }
    return {name: Section(VERSIONS[name], msgspec.msgpack.encode(data)) for name, data in sections.items() if data}


def restore(roster: Roster, sections: dict[str, Section]) -> Asset:
    """Adds an asset that goes on exactly as the one in the snapshot would have, with the settings that it had."""
    for name, section in sections.items():
        if section.version != VERSIONS.get(name):
            raise InterwovenError(f"the saved {name!r} has format {section.version}, from a newer release: upgrade")

    def read(name: str, kind: type[_T]) -> _T | None:
        return msgspec.msgpack.decode(sections[name].data, type=kind) if name in sections else None

    saved = msgspec.msgpack.decode(sections["running"].data, type=_Running)
    asset = roster.create(saved.name, saved.partition, saved.settings)
    asset.register(saved.sensors)
    for name, value in structs.asdict(saved.attributes).items():
        setattr(asset, name, value)
    samples = read("sample", _Sample), read("memory", _Sample)
    asset.sample, asset.memory = (one.sample() if one else None for one in samples)
    asset.preset, asset.versions = read("preset", Model), read("versions", Versions) or Versions()
    if saved.arrays:
        empty = new_arrays(1, 1, 0)._asdict()
        arrays = Arrays(**{name: saved.arrays[name].array(like.dtype) for name, like in empty.items()})
        asset.run_on(arrays, read("model", Model))
    return asset
