"""What the router and the MQTT bridge share: mapping a batch, sending it on, and counting all that was not used."""

import logging
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import NamedTuple, Protocol, get_args

import msgspec
from prometheus_client.core import CounterMetricFamily, Metric

from interwoven.pipeline.ports import LONGEST_DETAIL, MOST_QUOTED_BYTES
from interwoven.producers.client.sending import Sender
from interwoven.producers.mapping.mapper import Incoming, Mapper
from interwoven.producers.mapping.packing import Packer, Skip
from interwoven.schemas.block import Block, encode_block
from interwoven.schemas.rejection import Reason, Rejection, UnreadableError
from interwoven.schemas.settings import Settings

log = logging.getLogger(__name__)

SKIPS: dict[Skip, str] = {
    "bad_quality": "marked as bad",
    "no_value": "without a value",
    "ignored": "ignored",
    "unmatched": "not matched by a pattern",
    "empty": "without items, such as keep-alives",
    "clash": "with another value for the same sensor and time",
}


class Stored(Incoming, Protocol):
    @property
    def partition(self) -> int: ...
    @property
    def offset(self) -> int: ...


class Mapped(NamedTuple):
    messages: int
    blocks: list[Block]
    rejections: list[Rejection]
    packer: Packer


def map_batch(mapper: Mapper, messages: Iterable[Stored]) -> Mapped:
    packer, rejections, count, read = Packer(), list[Rejection](), 0, mapper.read
    for message in messages:
        count += 1
        if problems := read(message, packer):
            rejections += _rejections(message, problems)
    return Mapped(count, list(mapper.blocks(packer)), rejections, packer)


def _rejections(message: Stored, problems: list[UnreadableError]) -> Iterable[Rejection]:
    """One for each reason."""
    found: dict[Reason, Rejection] = {}
    for problem in problems:
        if problem.reason in found:
            found[problem.reason].count += problem.count
            continue
        found[problem.reason] = Rejection(
            reason=problem.reason,
            detail=str(problem)[:LONGEST_DETAIL].encode(errors="replace").decode(),
            asset=problem.asset,
            count=problem.count,
            topic=message.topic,
            partition=message.partition,
            offset=message.offset,
            message=message.value and message.value[:MOST_QUOTED_BYTES],
        )
    return found.values()


class Forwarder:
    def __init__(self, settings: Settings) -> None:
        self._settings, self._topics = settings, settings.topics
        self.sender = Sender(settings, self._topics.readings, self._topics.rejected)
        self.messages = self._readings = 0
        self._skipped: Counter[str] = Counter()
        self._rejected: Counter[str] = Counter()

    def reconnect(self) -> None:
        """What Kafka had not acknowledged may be lost."""
        self.sender.close(wait=False)
        self.sender = Sender(self._settings, self._topics.readings, self._topics.rejected)

    def send(self, block: Block) -> None:
        self.sender.send(self._topics.readings, block.header.asset.encode(), encode_block(block))

    def account_for(self, mapped: Mapped) -> None:
        """Counts the batch, and sends its rejections. The first of each kind is logged."""
        for rejection in mapped.rejections:
            key = f"{rejection.topic}:{rejection.partition}:{rejection.offset}:{rejection.reason}"
            self.sender.send(self._topics.rejected, key.encode(), msgspec.json.encode(rejection))
            if not self._rejected[rejection.reason]:
                fields = {"event": "rejected", "reason": rejection.reason}
                log.warning(
                    "rejected %s: %r. Later ones go only to %s",
                    key,
                    rejection.detail,
                    self._topics.rejected,
                    extra=fields,
                )
            self._rejected[rejection.reason] += 1
        for reason, count in mapped.packer.skipped.items():
            if not self._skipped[reason] and reason != "ignored":
                fields = {"event": "skipped", "reason": reason}
                log.warning(
                    "skipping readings or messages %s. Later ones are only counted", SKIPS[reason], extra=fields
                )
            self._skipped[reason] += count
        self.messages += mapped.messages
        self._readings += mapped.packer.readings

    def collect(self) -> Iterator[Metric]:
        yield CounterMetricFamily("interwoven_source_messages", "Messages read from the plant's topics", self.messages)
        yield CounterMetricFamily("interwoven_source_readings", "Values sent on", self._readings)
        for name, counts, reasons, meaning in (
            ("skipped", self._skipped, Skip, "Values or messages that were passed over"),
            ("rejected", self._rejected, Reason, "Messages refused in whole or in part"),
        ):
            family = CounterMetricFamily(f"interwoven_source_{name}", meaning, labels=["reason"])
            for reason in get_args(reasons):  # From zero, or increase() would miss the first.
                family.add_metric([reason], counts[reason])
            yield family
