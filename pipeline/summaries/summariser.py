"""Gathers the cells that the kernels write, until someone takes them as summaries."""

from collections.abc import Callable, Iterator
from itertools import pairwise
from typing import Any, get_args

import numpy as np

from interwoven.pipeline.asset import Asset
from interwoven.pipeline.compiled import Floats, Items
from interwoven.pipeline.roster import Roster
from interwoven.pipeline.summaries.cells import SAMPLE, STATUS, new_sheet
from interwoven.schemas.reading import sensor_of
from interwoven.schemas.summary import Health, Summary

# Cells of one summary. As JSON, they stay well below Kafka's limit on a message.
MOST_CELLS = 16_000

# With this many, it is time to take them.
MOST_HELD_CELLS = 200_000

_HEALTHS: tuple[Health, ...] = get_args(Health)


class Summariser:
    """What it says of each bucket depends only on the readings. How that is cut into summaries depends on `take`."""

    def __init__(self, roster: Roster, sample_every: int = 0) -> None:
        self._roster, self.sheet = roster, new_sheet(sample_every)
        self._parts: list[Items] = []
        self._forgotten: list[Summary] = []
        self.held = 0  # Cells.

    def spill(self) -> None:
        used, self.sheet.used[0] = int(self.sheet.used[0]), 0
        if used:
            self._parts.append(self.sheet.cells[:used].copy())
            self.held += used

    def forget(self, asset: Asset) -> None:
        if asset.running:
            self.spill()
            self._parts = [part[part["slot"] != asset.slot] for part in self._parts]
            self._forgotten.append(Summary(asset=asset.name, forgotten=True))

    def take(self) -> list[Summary]:
        self.spill()
        found, parts, self._forgotten, self._parts, self.held = self._forgotten, self._parts, [], [], 0
        if parts:
            cells = np.concatenate(parts)
            cells = cells[np.argsort(cells["slot"], kind="stable")]
            for first, end in pairwise([*np.flatnonzero(np.diff(cells["slot"], prepend=-1)).tolist(), len(cells)]):
                found += _summaries(self._roster.by_slot[cells[first]["slot"]], cells[first:end])
        return found


def _summaries(asset: Asset, cells: Items) -> Iterator[Summary]:
    assert asset.running
    step, statuses = int(asset.running.arrays.head[0]["bucket"]), _changes(cells[cells["column"] == STATUS])
    means, samples = cells[(cells["column"] > STATUS) & (cells["time"] % step == 0)], cells[cells["column"] < STATUS]
    samples["column"] = SAMPLE - samples["column"]
    times, columns = _by_column(asset, means, asset.settings.role_of)
    moments, sampled = _by_column(asset, samples, lambda sensor: "sample")
    rows = max(MOST_CELLS // (len(columns) + len(sampled) + 2), 1)
    for first in range(0, max(len(times), len(statuses), len(moments)), rows):
        part: dict[str, Any] = {"setting": {}, "outcome": {}, "sample": {}}
        for (role, sensor), values in (columns | sampled).items():
            part[role][sensor] = values[first : first + rows]
        yield Summary(
            asset=asset.name,
            statuses=statuses[first : first + rows],
            step=step,
            times=times[first : first + rows],
            settings=part["setting"],
            outcomes=part["outcome"],
            moments=moments[first : first + rows],
            samples=part["sample"] if first < len(moments) else {},
        )


def _changes(cells: Items) -> list[tuple[int, Health]]:
    """With the first and the last, which say how far they reach."""
    if len(cells) > 2:
        cells = cells[np.concatenate([[True], np.diff(cells["value"])[:-1] != 0, [True]])]
    return [(time, _HEALTHS[int(status)]) for _, _, time, status in cells.tolist()]


def _by_column(
    asset: Asset, cells: Items, role_of: Callable[[str], str | None]
) -> tuple[list[int], dict[tuple[str, str], list[Any]]]:
    """An outcome of text is the share of each state. Any other text is its commonest state."""
    if not len(cells):
        return [], {}
    (times, rows), (columns, places) = (np.unique(cells[key], return_inverse=True) for key in ("time", "column"))
    table, names = np.full((len(columns), len(times)), np.nan), list(asset.columns)
    table[places, rows] = cells["value"]
    found: dict[tuple[str, str], list[Any]] = {}
    shares: dict[tuple[str, str], dict[str, Floats]] = {}
    for name, values in sorted(zip((names[at] for at in columns), table, strict=True), key=lambda pair: pair[0]):
        role = role_of(sensor := sensor_of(name, asset.states))
        if role and role != "outcome" and sensor != name:
            shares.setdefault((role, sensor), {})[name[len(sensor) + 1 :]] = values
        elif role:
            found[role, name] = np.where(values == values, values.astype(object), None).tolist()  # type: ignore[call-overload]
    for key, own in shares.items():
        states = np.array([None, *own], object)
        found[key] = states[np.nan_to_num([np.zeros(len(times)), *own.values()]).argmax(axis=0)].tolist()
    return times.tolist(), found
