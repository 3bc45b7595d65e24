"""What the tables of settings share: descriptions of their keys, and checks whose errors name the key."""

from collections.abc import Callable
from typing import Any

from msgspec import Meta, Struct

from interwoven.schemas.errors import InterwovenError
from interwoven.schemas.times import parse_duration

# What Kafka allows in a topic's name, with room left for the rest of it.
PREFIX_PATTERN = r"^[A-Za-z0-9._-]{1,200}$"


def about(text: str, **constraints: Any) -> Meta:
    return Meta(description=text, **constraints)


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
