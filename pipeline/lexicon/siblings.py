"""Which assets are compared with one another: those that the settings say, or else those with the same sensors."""

import re
from collections import Counter
from collections.abc import Mapping

from interwoven.pipeline.fleet.neighbours import natural
from interwoven.schemas.fleet import FleetSettings
from interwoven.schemas.knowledge import Page
from interwoven.schemas.patterns import matches_any

# Siblings have this share of their sensors in common with the commonest set among them.
LEAST_SHARED = 2 / 3

# A larger kind is cut into equal parts by name, so that no comparison takes long.
MOST_SIBLINGS = 64


def siblings_in(pages: Mapping[str, Page], settings: FleetSettings) -> dict[str, list[str]]:
    """The assets of each kind, under its name."""
    kinds, by_sensors = dict[str, list[str]](), dict[frozenset[str], list[str]]()
    for name in sorted(pages, key=natural):
        given = (kind for kind, listed in settings.siblings.items() if _is_among(listed, name, pages[name]))
        if (kind := next(given, None)) is None:
            by_sensors.setdefault(frozenset(pages[name].sensors), []).append(name)
        else:
            kinds.setdefault(kind, []).append(name)
    for names in _alike(by_sensors):
        bare = [pages[name].asset for name in names]
        stem = Counter(re.sub(r"[\W_]*\d.*", "", one, flags=re.DOTALL) or one for one in bare).most_common(1)[0][0]
        while stem in kinds:
            stem = f"like {names[0]}" if not stem.startswith("like ") else f"{stem}+"
        kinds[stem] = names
    found = {}
    for kind, names in kinds.items():
        parts = -(-len(names) // MOST_SIBLINGS)
        for part in range(parts):
            own = names[part * len(names) // parts : (part + 1) * len(names) // parts]
            found[kind if parts == 1 else f"{kind} ({part + 1} of {parts})"] = own
    return found


def _is_among(patterns: tuple[str, ...], name: str, page: Page) -> bool:
    return matches_any(patterns, name) or matches_any(patterns, page.asset)


def _alike(by_sensors: dict[frozenset[str], list[str]]) -> list[list[str]]:
    kinds: dict[frozenset[str], list[str]] = {}
    having: dict[str, list[frozenset[str]]] = {}
    for own, names in sorted(by_sensors.items(), key=lambda pair: -len(pair[1])):
        shared = Counter(kind for sensor in sorted(own) for kind in having.get(sensor, ()))
        kind = next((one for one, count in shared.most_common() if count >= LEAST_SHARED * len(own | one)), own)
        if kind not in kinds:
            for sensor in kind:
                having.setdefault(sensor, []).append(kind)
        kinds.setdefault(kind, []).extend(names)
    return [sorted(names, key=natural) for names in kinds.values()]
