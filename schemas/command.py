"""An operator's action on one asset. It travels among the asset's readings, and takes effect between two of them."""

from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta, Struct

from interwoven.schemas.errors import InterwovenError
from interwoven.schemas.limits import MAX_NOTE_LENGTH
from interwoven.schemas.reading import Instant, Name
from interwoven.schemas.settings import AssetSettings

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
    end: Instant | None = None
    duration: Annotated[str, Meta(description="Such as 4h, in place of an end")] | None = None

    def __post_init__(self) -> None:
        if (self.end is None) == (self.duration is None):
            raise ValueError("a mute needs either an end or a duration")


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


class Forget(_Action, frozen=True, kw_only=True, tag="forget"):
    """Resolve the asset's alerts and drop all that is known of it. A later reading starts it afresh."""


class Configure(_Action, frozen=True, kw_only=True, tag="configure"):
    """Use these settings from here on. A worker sends this itself when its settings have changed."""

    settings: AssetSettings


Action = Ack | Accept | Mute | Unmute | Relearn | Rollback | Import | Forget | Configure


class Command(Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    """An operator's action on one asset."""

    asset: Name
    command: Action
    id: Annotated[Name, Meta(description="A command with the id of one of the last 64 is skipped")] | None = None
    version: Literal[1] = 1


def command_of(asset: str, action: str, id: str | None = None, **fields: Any) -> Command:
    """Checked as a worker will check it."""
    try:
        message = msgspec.json.encode({"asset": asset, "command": {"action": action, **fields}, "id": id})
        return msgspec.json.decode(message, type=Command)
    except (TypeError, ValueError, RecursionError) as error:
        raise InterwovenError(f"cannot {action}: {error}") from None


class Receipt(Struct, frozen=True):
    """What became of the command at this offset."""

    offset: int
    applied: bool
    detail: str
