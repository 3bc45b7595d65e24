"""What goes into the engine, and all that comes out of it."""

from typing import NamedTuple, Protocol

from interwoven.schemas.alert import AlertEvent
from interwoven.schemas.command import Receipt
from interwoven.schemas.rejection import Reason, Rejection

# A rejection quotes this much of its message, and of its cause, so that it fits Kafka's default 1 MB once encoded.
MOST_QUOTED_BYTES = 512 * 1024
LONGEST_DETAIL = 1000


class Record(Protocol):
    """A message as Kafka delivers it. `timestamp` is when it arrived, in milliseconds."""

    @property
    def key(self) -> bytes | None: ...
    @property
    def value(self) -> bytes | None: ...
    @property
    def partition(self) -> int: ...
    @property
    def offset(self) -> int: ...
    @property
    def timestamp(self) -> int: ...


class Message(NamedTuple):
    """A record that did not come through Kafka."""

    value: bytes | None
    timestamp: int
    offset: int = 0
    partition: int = 0
    key: bytes | None = None


class Output(NamedTuple):
    events: list[AlertEvent]
    rejections: list[Rejection]
    receipts: list[Receipt]
    failures: list[tuple[str | None, Exception]]  # That were contained, each with its asset.

    @classmethod
    def empty(cls) -> Output:
        return cls([], [], [], [])

    def refuse(self, record: Record, reason: Reason, detail: str, asset: str | None = None, count: int = 1) -> None:
        rejection = Rejection(
            reason=reason,
            detail=detail[:LONGEST_DETAIL],
            asset=asset,
            count=count,
            partition=record.partition,
            offset=record.offset,
            message=record.value and record.value[:MOST_QUOTED_BYTES],
        )
        self.rejections.append(rejection)
        if reason == "bad_command":
            self.receipts.append(Receipt(record.offset, False, rejection.detail))
