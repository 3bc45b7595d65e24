"""Checks of settings that are text, with errors that name their key."""

from collections.abc import Callable

from msgspec import Struct

from interwoven.schemas.errors import InterwovenError
from interwoven.schemas.times import parse_duration


def check_durations(settings: Struct, *keys: str, least: int = 1) -> None:
    for key in keys:
        text = getattr(settings, key)
        if text is not None and parsed(key, parse_duration, text) < least:
            raise ValueError(f"{key} must be longer than zero")


def parsed[T](key: str, parse: Callable[[str], T], text: str) -> T:
    try:
        return parse(text)
    except InterwovenError as error:
        raise ValueError(f"{key}: {error}") from None
