"""What goes to the rejected topic: input that was not used, why, and where it came from."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

Reason = Literal[
    "malformed",
    "tombstone",
    "unknown_version",
    "wrong_type",
    "not_finite",
    "bad_time",
    "future_time",
    "time_jump",
    "late",
    "bad_name",
    "unknown_quality",
    "too_many_sensors",
    "too_many_states",
    "too_many_assets",
    "too_large",
    "too_deep",
    "engine_error",
    "bad_command",
]


class Rejection(Struct, kw_only=True):
    """One message, or some of its values, refused for one reason. Its other values were used."""

    version: Literal[1] = 1
    reason: Reason
    detail: str
    asset: str | None = None
    count: Annotated[int, Meta(description="Values refused, or 1 for a message that could not be read")] = 1
    topic: Annotated[str, Meta(description="Where it came from, unless that is the readings topic")] | None = None
    partition: int
    offset: int
    message: Annotated[bytes, Meta(description="The message, or the refused part of it as a reading")] | None = None


class UnreadableError(Exception):
    """A whole message is refused."""

    def __init__(self, reason: Reason, detail: str, asset: str | None = None, count: int = 1) -> None:
        super().__init__(detail)
        self.reason, self.asset, self.count = reason, asset, count
