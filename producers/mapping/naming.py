"""The asset and the sensor that each tag stands for, worked out once for each."""

from functools import lru_cache
from typing import Any, NamedTuple

from interwoven.producers.conventions.names import any_of, split_tag, tidy
from interwoven.producers.mapping.packing import Skip
from interwoven.producers.mapping.paths import fields_in, listed, paths_in
from interwoven.schemas.feeds import MappingSettings
from interwoven.schemas.limits import MAX_NAME_LENGTH
from interwoven.schemas.rejection import UnreadableError

# Names that are remembered. A million would take 300 MB.
MOST_NAMES = 200_000


class Place(NamedTuple):
    asset: str | None  # If the tag itself names one.
    sensors: tuple[str, ...]


class Layout(NamedTuple):
    """What to do with each field of an object that has a field for each sensor."""

    groups: list[tuple[Place, list[int]]]
    skipped: list[Skip]


class Naming:
    def __init__(self, mapping: MappingSettings) -> None:
        self._mapping, self._is_ignored = mapping, any_of(mapping.ignore)
        self.asset = lru_cache(MOST_NAMES, typed=True)(self._asset)
        self.place = lru_cache(MOST_NAMES, typed=True)(self._place)
        self._layouts: dict[object, Layout] = {}
        self._size = 0
        fields = [field for path in paths_in(mapping) for field in fields_in(path)]
        inner = [f"{path}." for path in listed(mapping.values)]
        self._taken = {
            True: set(fields),
            False: {one.removeprefix(path) for one in fields for path in inner if one.startswith(path)},
        }

    def layout(self, fields: tuple[str, ...], prefix: Any, is_item: bool) -> Layout:
        """`is_item` says whether the fields are beside the item's asset and time, and not in an object of their own."""
        if layout := self._layouts.get(key := (fields, prefix, is_item)):
            return layout
        groups: dict[str | None, tuple[list[str], list[int]]] = {}
        skipped: list[Skip] = []
        for at, field in enumerate(fields):
            if field not in self._taken[is_item] and not field.startswith("@"):
                if isinstance(place := self.place(field if prefix is None else f"{prefix}.{field}"), str):
                    skipped.append(place)
                else:
                    sensors, places = groups.setdefault(place.asset, ([], []))
                    sensors += place.sensors
                    places.append(at)
        if self._size > MOST_NAMES:
            self._layouts, self._size = {}, 0
        self._size += len(fields) + sum(map(len, fields)) // MAX_NAME_LENGTH
        found = [(Place(asset, tuple(sensors)), places) for asset, (sensors, places) in groups.items()]
        return self._layouts.setdefault(key, Layout(found, skipped))

    def _asset(self, name: object) -> str:
        if name is None and not self._mapping.asset_name:
            looked = ", ".join(listed(self._mapping.asset)) or "no field"
            raise UnreadableError("bad_name", f"no asset (looked in {looked}): set asset, a pattern or asset_name")
        return _checked("asset", self._mapping.asset_name if name is None else name)

    def _place(self, tag: object) -> Place | Skip:
        if tag is None:
            raise UnreadableError(
                "bad_name", f"no sensor (looked in {', '.join(listed(self._mapping.sensor))}): set sensor"
            )
        name = _checked("sensor", tag, longest=4 * MAX_NAME_LENGTH)
        split = split_tag(self._mapping.tag_pattern, name)
        if self._is_ignored(name) or (split and self._is_ignored(split[1])):
            return "ignored"
        return (
            Place(split[0] and _checked("asset", split[0]), (_checked("sensor", split[1]),)) if split else "unmatched"
        )


def _checked(what: str, name: object, longest: int = MAX_NAME_LENGTH) -> str:
    is_short = type(name) is int or (isinstance(name, str) and len(name) <= longest)
    text = tidy(str(name)).encode(errors="replace").decode() if is_short else ""
    if not 0 < len(text) <= longest:
        raise UnreadableError("bad_name", f"the {what} must be text of 1 to {MAX_NAME_LENGTH} characters: {name!r:.80}")
    return text
