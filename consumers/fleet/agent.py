"""The fleet agent: reads summaries, alerts and what its peers tell, studies them between polls, and checkpoints."""

import logging
import time
from collections import Counter
from collections.abc import Callable
from contextlib import closing, suppress
from functools import lru_cache, partial
from threading import Event
from typing import Any

import msgspec

from interwoven.consumers.fleet import memory
from interwoven.consumers.fleet.chore import Chore
from interwoven.consumers.fleet.exchange import Exchange
from interwoven.consumers.fleet.post import Inbox, Outbox, Place
from interwoven.consumers.tracebacks import Tracebacks
from interwoven.pipeline.compiled import one_thread
from interwoven.pipeline.fleet.cascades import CascadeStudy
from interwoven.pipeline.fleet.influences import InfluenceStudy
from interwoven.pipeline.fleet.neighbours import unmatched
from interwoven.pipeline.fleet.tracks import Room, Tracks
from interwoven.pipeline.lexicon.samples import Samples
from interwoven.pipeline.lexicon.study import Steps
from interwoven.pipeline.search.archive import Archive
from interwoven.pipeline.search.responder import Responder
from interwoven.producers.client.connecting import UnavailableError, explained
from interwoven.producers.client.polling import POLL_MS
from interwoven.schemas.alert import AlertEvent
from interwoven.schemas.knowledge import Card, Page
from interwoven.schemas.nesting import check_nesting
from interwoven.schemas.patterns import matches_any
from interwoven.schemas.rejection import UnreadableError
from interwoven.schemas.search import Query, Reply
from interwoven.schemas.settings import Settings
from interwoven.schemas.summary import Summary
from interwoven.schemas.times import SECOND, parse_duration
from interwoven.schemas.wording import counted

log = logging.getLogger(__name__)

# Buckets and marked sensors of each asset. Together they fit one Kafka message, and so do its samples.
WINDOW = 8192
MOST_SENSORS = 24
MOMENTS = 1024

# Between looks at the topics. Each takes several requests, and only the lag and new partitions depend on it.
LOOK_SECONDS = 10

# A checkpoint writes every track that has changed, and an hour of summaries is read again in seconds.
CHECKPOINT_SECONDS = 3600

REASONS = ("malformed", "too_many_assets", "too_many_sampled", "too_much_knowledge")


class Agent:
    def __init__(self, settings: Settings, steps: Steps) -> None:
        self.settings, fleet, topics = settings, settings.fleet, settings.topics
        self._is_own = lru_cache(fleet.max_assets)(partial(matches_any, fleet.assets))
        self.tracks = Tracks(fleet, Room(WINDOW, MOST_SENSORS, fleet.max_assets, fleet.max_sensors))
        self.samples = Samples(MOMENTS, fleet.max_sampled, lru_cache(10_000)(partial(matches_any, fleet.sensors)))
        self.archive = Archive(fleet.name)
        self.influences = InfluenceStudy(fleet, self.tracks, self._note_failure)
        self.cascades = CascadeStudy(fleet, self.tracks, self._note_failure)
        self.exchange = Exchange(settings, self.samples, steps, self._note_failure)
        self._responder = Responder(fleet, self.archive)
        self._searches, self._tracebacks = Outbox(settings, topics.searches), Tracebacks(log)
        self.summaries, self.rejected = 0, Counter[str]()
        self.saved_at: float | None = None
        self._checked: object = None
        self._unmatched: list[str] = []
        self._is_current, self._turned_at = False, time.monotonic()
        self._readers: dict[str, tuple[msgspec.json.Decoder[Any], Callable[[Any, Any], None]]] = {
            topics.summaries: (msgspec.json.Decoder(Summary), self._take_summary),
            topics.alerts: (msgspec.json.Decoder(AlertEvent), self._take_alert),
            topics.knowledge: (msgspec.json.Decoder(Card | Page), self._take_knowledge),
            topics.searches: (msgspec.json.Decoder(Query | Reply), self._take_search),
        }
        self._shelves = memory.Shelves(self.tracks, self.samples, self.archive)
        places = memory.load(settings, self._shelves, self._is_own) | {
            topics.knowledge: Place(),
            topics.searches: Place(),
        }
        self.inbox = Inbox(settings, places, compacted=(topics.agents, topics.knowledge))
        log.info("restored %s", counted(len(self.tracks.by_name), "asset"), extra={"event": "restored"})

    @property
    def is_ready(self) -> bool:
        return self.inbox.poller.connected

    @property
    def is_live(self) -> bool:
        return time.monotonic() - self._turned_at < parse_duration(self.settings.stall_after) / SECOND

    def run(self, stop: Event) -> None:
        studies = lambda: self.cascades.update(time.time_ns() // 1000), self.influences.update, self.exchange.update
        chores, looked_at, saved_at = list(map(Chore, studies)), time.monotonic(), time.monotonic()
        with one_thread(), closing(self.inbox), closing(self._searches), closing(self.exchange.outbox):
            while not stop.is_set():
                self._turned_at = time.monotonic()
                with suppress(UnavailableError), explained("reading the fleet's topics"):
                    for record in self.inbox.poll(10 if any(chore.is_busy for chore in chores) else POLL_MS):
                        self._take(record)
                    if self._turned_at - looked_at >= LOOK_SECONDS and self.is_ready:
                        looked_at = self._turned_at
                        self.inbox.look()
                        self._check_patterns()
                    if self._turned_at - saved_at >= CHECKPOINT_SECONDS and self.is_ready:
                        saved_at = self._turned_at
                        self._save()
                    # After a start, the incidents of an hour ago must not show as open.
                    if not self._is_current and not self.inbox.lag:
                        self._is_current, assets = True, counted(len(self.tracks.by_name), "asset")
                        log.info("caught up, with %s", assets, extra={"event": "current"})
                    for chore in chores if self._is_current else ():
                        chore.work()
            if self.is_ready:
                self._save()

    def _take(self, record: Any) -> None:
        decoder, take = self._readers[record.topic]
        self.summaries += record.topic == self.settings.topics.summaries
        if record.value is None and record.topic == self.settings.topics.knowledge:
            self.exchange.withdraw((record.key or b"").decode(errors="replace"))
            return
        try:
            check_nesting(record.value or b"")
            message = decoder.decode(record.value or b"")
        except (ValueError, UnreadableError) as error:
            self._reject(record, "malformed", str(error))
        else:
            take(message, record)

    def _take_summary(self, summary: Summary, record: Any) -> None:
        if self._is_own(summary.asset):
            if not self.tracks.add(summary, heard := min(record.timestamp * 1000, time.time_ns() // 1000)):
                self._reject(record, "too_many_assets", f"{summary.asset} is past fleet.max_assets")
            elif not self.samples.add(summary, heard):
                self._reject(record, "too_many_sampled", f"{summary.asset} is past fleet.max_sampled")

    def _take_alert(self, event: AlertEvent, record: Any) -> None:
        if self._is_own(event.alert.asset):
            self.archive.add(event.alert, event.revision)

    def _take_knowledge(self, told: Card | Page, record: Any) -> None:
        if not self.exchange.take(told):
            self._reject(
                record, "too_much_knowledge", f"there is no room for more of {told.agent}: see fleet.max_sampled"
            )

    def _take_search(self, message: Query | Reply, record: Any) -> None:
        if isinstance(message, Query) and message.path[-1] == self.settings.fleet.name:
            answers = self._responder.answer(message, self.exchange.library.network())
            with suppress(UnavailableError):  # The asker is told who did not answer.
                self._searches.send((message.id, msgspec.json.encode(one)) for one in answers)

    def _reject(self, record: Any, reason: str, detail: str) -> None:
        if not self.rejected[reason]:
            message, fields = "rejected %s %d:%d: %.300r. Later ones are only counted", {"reason": reason}
            where = record.topic, record.partition, record.offset
            log.warning(message, *where, detail, extra=fields | {"event": "rejected"})
        self.rejected[reason] += 1

    def _note_failure(self, asset: str, error: Exception) -> None:
        self._tracebacks.add(f"{asset!r} is left out of a study", asset, error)

    def _check_patterns(self) -> None:
        """Whenever assets have come or gone."""
        if self._is_current and self._checked is not (neighbours := self.tracks.neighbours()) and neighbours:
            self._checked, found = neighbours, unmatched(self.settings.fleet, neighbours)
            if found and found != self._unmatched:
                log.warning("%s", *found, extra={"event": "unmatched"})
            self._unmatched = found

    def _save(self) -> None:
        if any(shelf.unsaved for shelf in self._shelves):
            memory.save(self.settings, self._shelves, self.inbox.places)
            self.saved_at = time.time()
