"""The JSON reading: what any Kafka client can send, keyed by asset."""

import re
from collections.abc import Iterable
from datetime import datetime
from typing import Annotated, Literal

from msgspec import Meta, Struct

from interwoven.schemas.limits import MAX_NAME_LENGTH

Name = Annotated[str, Meta(min_length=1, max_length=MAX_NAME_LENGTH)]
Instant = Annotated[datetime, Meta(tz=True, description="RFC 3339, with Z or an offset")]


class Reading(Struct, gc=False, omit_defaults=True):
    """Any subset of one asset's sensors at one time. true and false are 1 and 0, text is a state, null is no value."""

    asset: Name
    time: Instant
    values: dict[str, float | bool | str | None]
    version: Literal[1] = 1


# Numbers in quotes, and what gateways and historians write in place of a number.
_NO_STATE = re.compile(
    r"[-+]?[\d.,\s]*(e[-+]?\d+)?|true|false|[-+]?(nan|inf|infinity)|null|none|#?n/?a|bad\b.*|i/o timeout|no data",
    re.IGNORECASE,
)


def is_state(text: str) -> bool:
    """
    >>> [is_state(text) for text in ("RUN", "stage 2", "E12", "12.5", "Bad", "")]
    [True, True, True, False, False, False]
    """
    text = text.strip()
    return len(text) <= MAX_NAME_LENGTH and (text[:1] in ("e", "E") or not _NO_STATE.fullmatch(text))


def state_column(sensor: str, state: str) -> str:
    """A sensor of text is framed as one on/off signal for each of its states."""
    return f"{sensor}={state}"


def sensor_of(column: str, states: Iterable[str]) -> str:
    """The sensor of text whose signal this is, or else the column itself."""
    return next((sensor for sensor in states if column.startswith(f"{sensor}=")), column)
