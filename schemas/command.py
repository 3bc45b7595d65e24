"""An operator's action on one asset. It travels among the asset's readings, and takes effect between two of them."""

from typing import Annotated, Any, Literal

from msgspec import Meta, Struct

from interwoven.schemas.limits import MAX_NOTE_LENGTH
from interwoven.schemas.reading import Instant, Name

_Alert = Annotated[Name, Meta(description="The id of an open alert. Default: all that are open")]


class _Action(Struct, frozen=True, kw_only=True, tag_field="action", forbid_unknown_fields=True, omit_defaults=True):
    note: Annotated[str, Meta(max_length=MAX_NOTE_LENGTH)] = ""


class Ack(_Action, frozen=True, kw_only=True, tag="ack"):
    """Someone has seen the alert. It stays open."""

    alert: _Alert | None = None


class Accept(_Action, frozen=True, kw_only=True, tag="accept"):
    """What the alert shows is the new normal."""

    alert: _Alert | None = None


class Mute(_Action, frozen=True, kw_only=True, tag="mute"):
    """Open no alert, and learn nothing, from readings in this span."""

    start: Annotated[Instant, Meta(description="Default: the asset's present time")] | None = None
    end: Instant


class Unmute(_Action, frozen=True, kw_only=True, tag="unmute"):
    """Cancel every mute."""


class Relearn(_Action, frozen=True, kw_only=True, tag="relearn"):
    """Learn afresh from the readings that follow."""

    learn_for: Annotated[str, Meta(description="Default: the setting")] | None = None


class Rollback(_Action, frozen=True, kw_only=True, tag="rollback"):
    """Go back to the model before this one."""


class Import(_Action, frozen=True, kw_only=True, tag="import"):
    """Use an exported model."""

    model: dict[str, Any]


Action = Ack | Accept | Mute | Unmute | Relearn | Rollback | Import


class Command(Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    """An operator's action on one asset."""

    asset: Name
    command: Action
    id: Annotated[Name, Meta(description="A command with the id of one of the last 64 is skipped")] | None = None
    version: Literal[1] = 1
