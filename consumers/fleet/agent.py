"""The fleet agent: reads every summary, studies them between polls, and checkpoints."""

import logging
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import ExitStack, suppress
from threading import Event
from typing import Any

import msgspec
from kafka import TopicPartition

from interwoven.consumers.fleet import memory
from interwoven.consumers.tracebacks import Tracebacks
from interwoven.pipeline.fleet.cascades import CascadeStudy
from interwoven.pipeline.fleet.influences import InfluenceStudy
from interwoven.pipeline.fleet.neighbours import unmatched
from interwoven.pipeline.fleet.tracks import Room, Tracks
from interwoven.producers.client.asking import Asker
from interwoven.producers.client.connecting import UnavailableError, explained
from interwoven.producers.client.looking import describe_topics, verify_cleanup
from interwoven.producers.client.polling import FETCHING, POLL_MS, Poller, open_consumer
from interwoven.schemas.nesting import check_nesting
from interwoven.schemas.rejection import UnreadableError
from interwoven.schemas.settings import Settings
from interwoven.schemas.summary import Summary
from interwoven.schemas.times import SECOND, parse_duration
from interwoven.schemas.wording import counted

log = logging.getLogger(__name__)

# Buckets and marked sensors of each asset. Together they fit one Kafka message.
WINDOW = 8192
MOST_SENSORS = 24

# Work on each study between two polls, and the least rest after it is done.
TURN_SECONDS = 0.25
REST_SECONDS = 2

LOOK_SECONDS = 10

# A checkpoint writes every track that has changed, and an hour of summaries is read again in seconds.
CHECKPOINT_SECONDS = 3600

REASONS = ("malformed", "too_many_assets")

_decode = msgspec.json.Decoder(Summary).decode


class _Chore:
    """A study that runs a little at a time, and then rests for as long as it took."""

    def __init__(self, begin: Callable[[], Iterator[float]]) -> None:
        self._begin, self._due, self._spent = begin, 0.0, 0.0
        self._work: Iterator[float] | None = None

    @property
    def is_busy(self) -> bool:
        return self._work is not None

    def work(self) -> None:
        began = time.monotonic()
        if not self._work and began >= self._due:
            self._work, self._spent = self._begin(), 0.0
        if self._work:
            is_cut = any(time.monotonic() - began > TURN_SECONDS for _ in self._work)
            self._spent += time.monotonic() - began
            if not is_cut:
                self._work, self._due = None, time.monotonic() + max(REST_SECONDS, self._spent)


class Agent:
    def __init__(self, settings: Settings) -> None:
        self.settings, fleet, topics = settings, settings.fleet, settings.topics
        self.tracks = Tracks(fleet, Room(WINDOW, MOST_SENSORS, fleet.max_assets, fleet.max_sensors))
        self.influences = InfluenceStudy(fleet, self.tracks, self._note_failure)
        self.cascades = CascadeStudy(fleet, self.tracks, self._note_failure)
        self._tracebacks = Tracebacks(log)
        self.summaries, self.rejected, self.lag = 0, Counter[str](), 0
        self.saved_at: float | None = None
        self._checked: object = None
        self._unmatched: list[str] = []
        self._is_current, self._turned_at = False, time.monotonic()
        with ExitStack() as connections:
            self._consumer = open_consumer(settings, topics.summaries, **FETCHING)
            connections.callback(self._consumer.close)
            self._asker, self._poller = Asker(settings), Poller(self._consumer, topics.summaries)
            connections.callback(self._asker.close)
            self._place = memory.load(settings, self.tracks)
            self._asker.ask("checking the topics", lambda admin: verify_cleanup(admin, topics.agents, "compact"))
            self._look()
            self._connections = connections.pop_all()
        log.info("restored %s", counted(len(self.tracks.by_name), "asset"), extra={"event": "restored"})

    @property
    def is_ready(self) -> bool:
        return self._poller.connected

    @property
    def is_live(self) -> bool:
        return time.monotonic() - self._turned_at < parse_duration(self.settings.stall_after) / SECOND

    def run(self, stop: Event) -> None:
        chores = _Chore(lambda: self.cascades.update(time.time_ns() // 1000)), _Chore(self.influences.update)
        looked_at = saved_at = time.monotonic()
        with self._connections:
            while not stop.is_set():
                self._turned_at = time.monotonic()
                with suppress(UnavailableError), explained("reading summaries"):
                    self._take(self._poller.poll(10 if any(chore.is_busy for chore in chores) else POLL_MS))
                    if self._turned_at - looked_at >= LOOK_SECONDS and self._poller.connected:
                        looked_at = self._turned_at
                        self._look()
                        self._check_patterns()
                    if self._turned_at - saved_at >= CHECKPOINT_SECONDS and self._poller.connected:
                        saved_at = self._turned_at
                        self._save()
                # After a start, the incidents of an hour ago must not show as open.
                if not self._is_current and not self.lag:
                    self._is_current = True
                    log.info(
                        "caught up, with %s", counted(len(self.tracks.by_name), "asset"), extra={"event": "current"}
                    )
                for chore in chores if self._is_current else ():
                    chore.work()
            if self._poller.connected:
                self._save()

    def _take(self, polled: dict[Any, list[Any]]) -> None:
        for partition, records in polled.items():
            for record in records:
                try:
                    check_nesting(record.value or b"")
                    summary = _decode(record.value or b"")
                except (ValueError, UnreadableError) as error:
                    self._reject(record, "malformed", str(error))
                else:
                    if not self.tracks.add(summary, min(record.timestamp * 1000, time.time_ns() // 1000)):
                        self._reject(record, "too_many_assets", f"{summary.asset} is past fleet.max_assets")
            self.summaries, self.lag = self.summaries + len(records), max(self.lag - len(records), 0)
            self._place.offsets[partition.partition] = records[-1].offset + 1

    def _reject(self, record: Any, reason: str, detail: str) -> None:
        if not self.rejected[reason]:
            message, fields = "rejected summary %d:%d: %.300r. Later ones are only counted", {"reason": reason}
            log.warning(message, record.partition, record.offset, detail, extra=fields | {"event": "rejected"})
        self.rejected[reason] += 1

    def _note_failure(self, asset: str, error: Exception) -> None:
        self._tracebacks.add(f"{asset!r} is left out of a study", asset, error)

    def _look(self) -> None:
        """For new partitions, a new topic, and how far behind it is."""
        topic, consumer = self.settings.topics.summaries, self._consumer
        if not (
            found := self._asker.ask(f"looking at {topic}", lambda admin: describe_topics(admin, [topic])).get(topic)
        ):
            raise UnavailableError(f"Kafka does not know {topic} just now")
        partitions = [TopicPartition(topic, number) for number in range(len(found["partitions"]))]
        with explained(f"looking at {topic}"):
            if (is_new := self._place.topic_id != str(found.get("topic_id"))) or set(
                partitions
            ) != consumer.assignment():
                self._place = memory.Place(str(found.get("topic_id"))) if is_new else self._place
                consumer.assign(partitions)
                for one, first in consumer.beginning_offsets(partitions).items():
                    if 0 < (wanted := self._place.offsets.get(one.partition, 0)) < first:
                        message = "%d summaries left retention before they were read"
                        log.warning(message, first - wanted, extra={"event": "skipped", "partition": one.partition})
                    self._poller.seek(one, max(wanted, first))
            self.lag = sum(
                max(end - consumer.position(one), 0) for one, end in consumer.end_offsets(partitions).items()
            )

    def _check_patterns(self) -> None:
        """Whenever assets have come or gone."""
        if self._is_current and self._checked is not (neighbours := self.tracks.neighbours()) and neighbours:
            self._checked, found = neighbours, unmatched(self.settings.fleet, neighbours)
            if found and found != self._unmatched:
                log.warning("%s", *found, extra={"event": "unmatched"})
            self._unmatched = found

    def _save(self) -> None:
        if self.tracks.unsaved:
            memory.save(self.settings, self.tracks, self._place)
            self.saved_at = time.time()
