"""Which assets may act on which: the taxonomy's choice by the size of the system, unless the settings have groups."""

import fnmatch
import re
from collections.abc import Collection, Iterable
from typing import NamedTuple

from interwoven.schemas.fleet import FleetSettings
from interwoven.schemas.patterns import matches, matches_any
from interwoven.schemas.wording import counted, some

# Of one asset in one group, so that the work grows with the fleet and not with its square.
MOST_NEIGHBOURS = 64


class Neighbours(NamedTuple):
    names: list[str]  # The nearest first.
    upstream: list[str]  # Those that are known to feed it.
    reason: str


class _Place(NamedTuple):
    groups: list[str]
    feeds: list[str]  # Keys of `feeds` that it matches, and those under which it is listed.
    fed_by: list[str]


class Directory:
    def __init__(self, settings: FleetSettings) -> None:
        self._settings = settings
        self._places: dict[str, _Place] = {}

    def neighbours(self, assets: Collection[str]) -> dict[str, Neighbours]:
        self._places = places = {
            name: self._places.get(name) or self._place(name) for name in sorted(assets, key=natural)
        }
        members, feeders = dict[str, list[str]](), dict[str, list[str]]()
        ranks: dict[tuple[str, str], int] = {}
        for name, place in places.items():
            for group in place.groups:
                ranks[group, name] = len(members.setdefault(group, []))
                members[group].append(name)
            for pattern in place.feeds:
                feeders.setdefault(pattern, []).append(name)
        found = {}
        for name, place in places.items():
            near = (one for group in place.groups for one in _nearest(members[group], ranks[group, name]))
            upstream = _others(name, (one for key in place.fed_by for one in feeders.get(key, [])[:MOST_NEIGHBOURS]))
            reason = _reason(place.groups, max((len(members[group]) for group in place.groups), default=0), upstream)
            found[name] = Neighbours(_others(name, [*upstream, *near]), upstream, reason)
        return found

    def _place(self, name: str) -> _Place:
        groups, feeds = self._settings.groups or {"": ("*",)}, self._settings.feeds
        own, fed_by = ([key for key, listed in table.items() if matches_any(listed, name)] for table in (groups, feeds))
        return _Place(own, [pattern for pattern in feeds if matches(pattern, name)], fed_by)


def unmatched(settings: FleetSettings, assets: Collection[str]) -> list[str]:
    """A sentence, if some patterns in the groups or the feeds match no asset."""
    listed = (one for table in (settings.groups, settings.feeds) for own in table.values() for one in own)
    idle = [
        one
        for one in dict.fromkeys([*settings.feeds, *listed])
        if one not in assets and not fnmatch.filter(assets, one)
    ]
    return [f"in the fleet's groups or feeds, no asset matches {some(idle)}"] if idle else []


def natural(name: str) -> list[object]:
    """
    >>> sorted(["pump-10", "pump-9", "fan"], key=natural)
    ['fan', 'pump-9', 'pump-10']
    """
    return [(len(part), part) if at % 2 else part for at, part in enumerate(re.split("([0-9]+)", name))]


def _nearest(members: list[str], rank: int) -> list[str]:
    first = max(min(rank - MOST_NEIGHBOURS // 2, len(members) - MOST_NEIGHBOURS - 1), 0)
    ranks = range(first, min(first + MOST_NEIGHBOURS + 1, len(members)))
    return [members[at] for at in sorted(ranks, key=lambda at: abs(at - rank))]


def _others(name: str, names: Iterable[str]) -> list[str]:
    return [one for one in dict.fromkeys(names) if one != name]


def _reason(groups: list[str], largest: int, upstream: list[str]) -> str:
    nearest, is_large = f"the {MOST_NEIGHBOURS} nearest by name", largest > MOST_NEIGHBOURS + 1
    if groups == [""]:
        small = f"all others, as a system of {counted(largest, 'asset')} is small enough"
        reason = f"{nearest}, as a large system needs groups and none is set" if is_large else small
    elif groups:
        reason = f"{nearest if is_large else 'the others'} in {some(groups)}"
    else:
        reason = "" if upstream else "none, as it is in no group"
    return " and ".join(filter(None, [reason, "those that feed it" if upstream else ""]))
