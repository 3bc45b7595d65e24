"""How far the slowest source partition has come, whichever router has it."""

import time
from collections import deque
from collections.abc import Mapping
from typing import Any

from kafka import TopicPartition
from kafka.admin import OffsetSpec

from interwoven.producers.client.asking import Asker
from interwoven.producers.client.connecting import UnavailableError
from interwoven.producers.client.looking import describe_topics
from interwoven.producers.routing.lane import Mark
from interwoven.schemas.errors import InterwovenError
from interwoven.schemas.times import NEVER
from interwoven.schemas.wording import some

# Between looks at the partitions' ends, which must be shorter than BEHIND_SECONDS, and for new partitions.
LOOK_SECONDS = 0.5
TOPICS_SECONDS = 5

# A partition is behind while it has a message that has waited this long. Less than that is within an asset's patience.
BEHIND_SECONDS = 1


class Pace:
    def __init__(self, asker: Asker, topics: list[str], group: str) -> None:
        self._asker, self._topics, self._group = asker, topics, group
        self.sources: dict[Any, str] = {}  # A name for each partition, which a topic that is made anew does not share.
        self._describe(needed=True)
        self._ends: deque[tuple[float, dict[Any, int]]] = deque()
        self._marks: dict[Any, Mark] = {}
        self.ends: dict[Any, int] = {}

    def committed(self) -> dict[Any, tuple[int, Mark]]:
        found = self._asker.ask(
            f"reading the offsets of {self._group}", lambda admin: admin.list_group_offsets(self._group)
        )
        return {one: (at.offset, Mark.parse(at.offset, at.metadata)) for one, at in found[self._group].items()}

    def offsets(self, which: OffsetSpec) -> dict[Any, int]:
        asked = dict.fromkeys(self.sources, which)
        found = self._asker.ask("looking at the topics", lambda admin: admin.list_partition_offsets(asked))
        return {one: at.offset for one, at in found.items()}

    def horizon(self, own: Mapping[Any, Mark], is_held_up: bool) -> int:
        """The time up to which every partition's readings are on the readings topic."""
        now = time.monotonic()
        if now > self._described + TOPICS_SECONDS:
            self._describe(needed=False)
        if is_due := not self._ends or now > self._ends[-1][0] + LOOK_SECONDS:
            self.ends = self.offsets(OffsetSpec.LATEST)
            self._ends.append((now, self.ends))
        if (is_due or is_held_up) and own.keys() != self.sources.keys():
            self._marks = {one: mark for one, (_, mark) in self.committed().items()}
        while len(self._ends) > 1 and self._ends[1][0] <= now - BEHIND_SECONDS:
            self._ends.popleft()
        marks = ((own.get(one) or self._marks.get(one) or Mark(0, 0), end) for one, end in self._ends[0][1].items())
        return min((mark.clock for mark, end in marks if mark.acknowledged < end), default=NEVER)

    def start_anew(self) -> None:
        """After a pause, whatever has not been read counts as behind."""
        self._ends.clear()

    def _describe(self, needed: bool) -> None:
        described = self._asker.ask("looking for the topics", lambda admin: describe_topics(admin, self._topics))
        if lacking := [topic for topic in self._topics if topic not in described]:
            kind = InterwovenError if needed else UnavailableError
            raise kind(f"there is no topic {some(lacking)}, or this user may not see it")
        before, self._described = self.sources, time.monotonic()
        self.sources = {
            TopicPartition(name, number): f"{name[-200:]}/{number}/{str(topic.get('topic_id'))[:8]}"
            for name, topic in described.items()
            for number in range(len(topic["partitions"]))
        }
        if any(self.sources.get(one) != source for one, source in before.items()):
            raise UnavailableError("a topic was deleted and made anew")
