"""Finds the items of a message, and the fields of each. An item also has the fields of the objects around it."""

import re
from collections.abc import Callable
from typing import Any

from interwoven.schemas.feeds import MappingSettings, Paths

Scopes = tuple[dict[str, Any], ...]  # Innermost first.
Finder = Callable[[Scopes], Any]

_FIELD = re.compile(r"\{([^{}]+)\}")


def listed(paths: Paths) -> list[str]:
    return [paths] if isinstance(paths, str) else paths or []


def paths_in(mapping: MappingSettings) -> list[str]:
    """Those of the fields that make up one reading."""
    keys = mapping.asset, mapping.sensor, mapping.value, mapping.time, mapping.quality
    return [path for paths in keys for path in listed(paths)]


def fields_in(path: str) -> list[str]:
    """Those that a template such as {site}/{line} is filled from, or else the path itself."""
    return _FIELD.findall(path) or [path]


def finder(paths: Paths) -> Finder:
    """It gives None if the item has none of the paths.

    >>> finder(["id", "{site}/{tags.line}"])(({"tags": {"line": 4}}, {"site": "oslo"}))
    'oslo/4'
    """
    options = [(path, _inside(path)) for path in listed(paths)]

    def find(scopes: Scopes) -> Any:
        for at, scope in enumerate(scopes):
            for path, inside in options:
                if (found := scope.get(path)) is not None or (inside and (found := inside(scopes[at:])) is not None):
                    return found
        return None

    return find if options else lambda scopes: None


def _inside(path: str) -> Finder | None:
    """For a path that is more than a field's name."""
    if path == ".":
        return lambda scopes: scopes[0]
    if _FIELD.search(path):
        texts, fields = _FIELD.split(path)[::2], list(map(finder, _FIELD.findall(path)))

        def fill(scopes: Scopes) -> str | None:
            parts = [field(scopes) for field in fields]
            return None if None in parts else "".join(map("{}{}".format, texts, [*parts, ""], strict=True))

        return fill
    steps = path.split(".")

    def descend(scopes: Scopes) -> Any:
        found: Any = scopes[0]
        for step in steps:
            if type(found) is not dict:
                return None
            found = found.get(step)
        return found

    return descend if len(steps) > 1 else None


def expander(each: str | None) -> Callable[[Any, Scopes], list[Scopes]]:
    """A step is a field, or several with | between. With ? it may be absent, and * is every field. Arrays are opened.

    >>> [scopes[0] for scopes in expander("payload?.tags.*")([{"tags": {"a": 1}}], ())]
    [{'@item': 1, '@name': 'a'}]
    """
    steps = [(step.removesuffix("?").split("|"), step.endswith("?")) for step in each.split(".")] if each else []

    def expand(node: Any, around: Scopes) -> list[Scopes]:
        items = [(node, *around)] if type(node) is dict else _opened(node, around)
        for names, is_optional in steps:
            inner: list[Scopes] = []
            for scopes in items:
                for name in names:
                    if name == "*":
                        inner += _fields(scopes)
                        break
                    if type(found := scopes[0].get(name)) in (dict, list):
                        inner += _opened(found, scopes)
                        break
                else:
                    if is_optional:
                        inner.append(scopes)
            items = inner
        return items

    return expand


def _opened(node: Any, around: Scopes) -> list[Scopes]:
    nodes = node if type(node) is list else [node]
    return [(one if type(one) is dict else {"@item": one}, *around) for one in nodes]


def _fields(scopes: Scopes) -> list[Scopes]:
    """A field's siblings are other sensors, so they are not in its scope unless they are all there is around it."""
    around = scopes[1:] if len(scopes) > 2 else scopes
    return [
        (value, {"@name": name}, *around) if type(value) is dict else ({"@item": value, "@name": name}, *around)
        for name, value in scopes[0].items()
    ]
