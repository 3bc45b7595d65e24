"""Patterns of names in the settings: a name itself, or a shell-style pattern."""

from fnmatch import fnmatchcase


def matches(pattern: str, name: str) -> bool:
    return pattern == name or fnmatchcase(name, pattern)


def matches_any(patterns: tuple[str, ...], name: str) -> bool:
    return any(matches(pattern, name) for pattern in patterns)
