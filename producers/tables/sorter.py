"""Sorts a table's rows by the asset and the sensor that each value belongs to."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from interwoven.producers.conventions.names import any_of, split_tag, tidy
from interwoven.producers.tables.columns import cells_of
from interwoven.producers.tables.gathering import Gathering
from interwoven.producers.tables.numbers import PADDING
from interwoven.producers.tables.roles import Roles
from interwoven.producers.tables.spool import Cells, Spool
from interwoven.schemas.errors import InterwovenError
from interwoven.schemas.feeds import FileSettings

# WinCC logs its own stops, errors and counts as if they were tags.
_NO_TAG = re.compile(r"\$RT_\w+\$")


class Rows(NamedTuple):
    times: NDArray[np.int64]
    series: NDArray[np.int64]  # The asset, and the tag if it has one, as a place in the sorter's list.
    values: NDArray[np.float64]

    def take(self, which: slice | NDArray[np.bool_] | NDArray[np.int64]) -> Rows:
        return Rows(self.times[which], self.series[which], self.values[which])


class Sorter:
    def __init__(self, asset: str, settings: FileSettings, spool: Spool) -> None:
        self._asset, self._settings, self._spool = asset, settings, spool
        self.is_ignored = any_of(settings.ignore)
        self._series: dict[tuple[str, str], int] = {}
        self.left_out: defaultdict[str, dict[str, None]] = defaultdict(dict)  # Columns and tags, by reason.
        self.assets: defaultdict[str, Gathering] = defaultdict(Gathering)

    def series_of(self, chunk: pa.Table, roles: Roles, numbers: NDArray[np.int64]) -> NDArray[np.int64]:
        """`numbers` are those of the rows, for a message."""
        (assets, codes), (tags, tag_codes) = (self._labels(chunk, roles, role, numbers) for role in ("asset", "tag"))
        pairs: Iterable[tuple[int, int]]
        if len(assets) == 1:
            pairs, codes = ((0, at) for at in range(len(tags))), tag_codes
        else:
            coded = pa.array(codes.astype(np.int64) * len(tags) + tag_codes).dictionary_encode()
            pairs, codes = (divmod(pair, len(tags)) for pair in coded.dictionary.to_pylist()), coded.indices.to_numpy()
        found = ((assets[asset] or self._asset, tags[tag]) for asset, tag in pairs)
        return np.array([self._series.setdefault(one, len(self._series)) for one in found]).take(codes)

    def _labels(
        self, chunk: pa.Table, roles: Roles, role: str, numbers: NDArray[np.int64]
    ) -> tuple[list[str], NDArray[np.int32]]:
        if not (name := getattr(roles, role)):
            return [""], np.zeros(len(chunk), np.int32)
        coded = cells_of(chunk, name).cast(pa.string()).dictionary_encode(null_encoding="encode")
        labels = [tidy(text or "").strip(PADDING) for text in coded.dictionary.to_pylist()]
        if "" in labels and not (role == "asset" and self._settings.asset_name):
            row = numbers[np.argmax(coded.indices.to_numpy() == labels.index(""))]
            raise InterwovenError(f"row {row} has no {role}: fill in its {name}, or delete the row")
        return labels, coded.indices.to_numpy()

    def add(self, rows: Rows, names: list[str], is_long: bool) -> None:
        series = list(self._series)
        present = np.flatnonzero(np.bincount(rows.series)).tolist()
        if is_long:
            self._add_long(rows, {number: self._place(*series[number]) for number in present})
            return
        groups: defaultdict[str, dict[int, str]] = defaultdict(dict)  # By the asset that a column's name gives.
        for at, name in enumerate(names):
            if place := self._place("", name):
                groups[place[0]][at] = place[1]
        for number, own in _grouped(rows, rows.series):
            for asset, sensors in groups.items():
                gathering = self.assets[asset or series[number][0]]
                values = own.values if len(sensors) == len(names) else own.values[:, list(sensors)]
                gathering.add(Cells(own.times, gathering.columns_of(tuple(sensors.values())), values), self._spool)

    def _add_long(self, rows: Rows, places: dict[int, tuple[str, str] | None]) -> None:
        by_asset: defaultdict[str, dict[int, str]] = defaultdict(dict)
        for number, place in places.items():
            if place:
                by_asset[place[0]][number] = place[1]
        owners, columns = np.full(len(self._series), -1), np.zeros(len(self._series), np.int64)
        for owner, (asset, sensors) in enumerate(by_asset.items()):
            owners[list(sensors)], columns[list(sensors)] = (
                owner,
                self.assets[asset].columns_of(tuple(sensors.values())),
            )
        assets = list(by_asset)
        for owner, own in _grouped(rows, owners[rows.series]):
            if owner >= 0:
                self.assets[assets[owner]].add(Cells(own.times, columns[own.series][:, None], own.values), self._spool)

    def _place(self, asset: str, tag: str) -> tuple[str, str] | None:
        """The asset and the sensor, unless it is left out."""
        split = split_tag(self._settings.tag_pattern, tag)
        if ignored := [name for name in (tag, split[1] if split else tag) if self.is_ignored(name)]:
            self.left_out[""][ignored[0]] = None
        elif _NO_TAG.fullmatch(tag):
            self.left_out["it marks an event of the logger"][tag] = None
        elif not split:
            self.left_out["--tag-pattern does not match"][tag] = None
        else:
            return split[0] or asset, split[1]
        return None


def _grouped(rows: Rows, keys: NDArray[np.int64]) -> Iterator[tuple[int, Rows]]:
    if (keys[1:] < keys[:-1]).any():
        order = np.argsort(keys, kind="stable")
        rows, keys = rows.take(order), keys[order]
    edges = [0, *(np.flatnonzero(np.diff(keys)) + 1).tolist(), len(keys)] if len(keys) else []
    for first, end in pairwise(edges):
        yield int(keys[first]), rows.take(slice(first, end))
