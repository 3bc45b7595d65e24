"""The JSON reading: what any Kafka client can send, keyed by asset."""

from datetime import datetime
from typing import Annotated, Literal

from msgspec import Meta, Struct

from interwoven.schemas.limits import MAX_NAME_LENGTH

Name = Annotated[str, Meta(min_length=1, max_length=MAX_NAME_LENGTH)]
Instant = Annotated[datetime, Meta(tz=True, description="RFC 3339, with Z or an offset")]


class Reading(Struct, gc=False, omit_defaults=True):
    """Any subset of one asset's sensors at one time. true and false count as 1 and 0; null is no value."""

    asset: Name
    time: Instant
    values: dict[str, float | bool | None]
    version: Literal[1] = 1
