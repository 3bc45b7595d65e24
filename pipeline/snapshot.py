"""An asset's whole state as plain data, in named sections that are versioned, and change, independently.

A section is one byte for its version and then MessagePack. Its name is its kind, or its kind, a slash and a number.
"""

from typing import Any

import msgspec
import numpy as np
from msgspec import Struct, structs
from numpy.typing import NDArray

from interwoven.pipeline.asset import Asset, Running
from interwoven.pipeline.conditions.casebook import Casebook, Cases
from interwoven.pipeline.duty.spans import Span
from interwoven.pipeline.frames.held import HeldRows
from interwoven.pipeline.frames.sources import Sources
from interwoven.pipeline.health.changes import Changes
from interwoven.pipeline.incidents.tracker import Tracker
from interwoven.pipeline.learning.period import Period
from interwoven.pipeline.learning.sample import Sample, Segment
from interwoven.pipeline.relations.model import Model, compacted
from interwoven.pipeline.roster import Roster
from interwoven.pipeline.state import Arrays, new_arrays
from interwoven.pipeline.upkeep.study import Planner
from interwoven.pipeline.upkeep.versions import Entry, Versions
from interwoven.schemas.errors import NewerFormatError
from interwoven.schemas.settings import AssetSettings

VERSIONS = {"running": 1, "model": 1, "preset": 1, "sample": 1, "memory": 1, "earlier": 1, "cases": 1}

_DTYPES = {name: array.dtype for name, array in new_arrays(1, 1, 0)._asdict().items()}


class _Array(Struct, array_like=True):
    shape: tuple[int, ...]
    data: bytearray


class _Attributes(Struct):
    """Those of the asset that are plain data already."""

    wanted: AssetSettings
    columns: dict[str, int]
    states: dict[str, list[str]]
    on_change: list[str]
    ahead: list[str]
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
    cased_count: int
    first_rows: int
    heard: int
    offset: int
    failure: str


class _Sample(Struct):
    length: int
    next_number: int
    numbers: list[int]


class _Running(Struct):
    """What may change with every message."""

    name: str
    settings: AssetSettings
    attributes: _Attributes
    arrays: dict[str, _Array] | None
    samples: dict[str, _Sample]
    earlier_models: int
    record: list[Entry]


def lasting_parts(asset: Asset) -> dict[str, object]:
    """What goes in each section but `running`. None is changed in place, so the same object is the same data."""
    parts: dict[str, object] = {"model": asset.model, "preset": asset.preset}
    parts |= {f"earlier/{at}": model for at, model in enumerate(asset.versions.earlier)}
    parts |= {f"cases/{at}": cases for at, cases in enumerate(asset.casebook) if cases.data}
    for kind, sample in _samples(asset).items():
        parts |= {f"{kind}/{number}": segment for number, segment in sample.segments.items()}
    return {name: part for name, part in parts.items() if part is not None}


def running_part(asset: Asset) -> object:
    """Valid between batches, and to be encoded before the next."""
    return _Running(
        name=asset.name,
        settings=asset.settings,
        attributes=_Attributes(*(getattr(asset, name) for name in _Attributes.__struct_fields__)),
        arrays=asset.running and asset.running.arrays._asdict(),
        samples={kind: _Sample(one.length, one.next_number, [*one.segments]) for kind, one in _samples(asset).items()},
        earlier_models=len(asset.versions.earlier),
        record=asset.versions.record,
    )


def encode(name: str, part: object) -> bytes:
    data = msgspec.msgpack.encode(part, enc_hook=_plain)
    return bytes([VERSIONS[name.partition("/")[0]]]) + data


def snapshot(asset: Asset) -> dict[str, bytes]:
    return {name: encode(name, part) for name, part in {"running": running_part(asset), **lasting_parts(asset)}.items()}


def restore(roster: Roster, sections: dict[str, bytes], partition: int = 0) -> Asset:
    """Adds an asset that goes on exactly as the one in the snapshot would have, with the settings that it had."""
    for name, section in sections.items():
        if section[0] != VERSIONS.get(name.partition("/")[0]):
            raise NewerFormatError(f"a saved {name!r:.40} has format {section[0]}")

    def read[T](name: str, kind: type[T]) -> T:
        return msgspec.msgpack.decode(memoryview(sections[name])[1:], type=kind)

    def sample_of(kind: str, sample: _Sample) -> Sample:
        parts = {number: read(f"{kind}/{number}", tuple[bytes, int, _Array]) for number in sample.numbers}
        segments = {n: Segment(packed, frames, _array(ends, np.float64)) for n, (packed, frames, ends) in parts.items()}
        return Sample(sample.length, segments, sample.next_number)

    saved = read("running", _Running)
    samples = {kind: sample_of(kind, sample) for kind, sample in saved.samples.items()}
    model, preset = (compacted(read(name, Model)) if name in sections else None for name in ("model", "preset"))
    versions = Versions([read(f"earlier/{at}", bytes) for at in range(saved.earlier_models)], saved.record)
    casebook = Casebook(*(read(name, Cases) if name in sections else Cases() for name in ("cases/0", "cases/1")))
    running = saved.arrays and Running(
        Arrays(**{name: _array(saved.arrays[name], dtype) for name, dtype in _DTYPES.items()}), model
    )

    asset = roster.create(saved.name, partition, saved.settings)
    roster.sensors += len(saved.attributes.columns) - len(asset.columns)  # Whatever the limit is now.
    for name, value in structs.asdict(saved.attributes).items():
        setattr(asset, name, value)
    asset.wanted = asset.settings if asset.wanted == asset.settings else asset.wanted
    asset.sample, asset.memory, asset.preset = samples.get("sample"), samples.get("memory"), preset
    asset.versions, asset.casebook = versions, casebook
    if running:
        asset.run_on(*running)
    if not asset.is_newcomer:
        del roster.newcomers[asset.name]
    return asset


def _plain(array: Any) -> object:
    return array.item() if isinstance(array, np.generic) else (array.shape, array.tobytes())


def _samples(asset: Asset) -> dict[str, Sample]:
    return {kind: sample for kind, sample in (("sample", asset.sample), ("memory", asset.memory)) if sample}


def _array(saved: _Array, dtype: Any) -> NDArray[Any]:
    return np.frombuffer(saved.data, dtype).reshape(saved.shape)
