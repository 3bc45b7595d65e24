"""One partition, for as long as one worker owns it: its engine, how far that has read, and its checkpoints."""

import logging
import time
from collections.abc import Iterable, Iterator
from operator import length_hint
from typing import Literal, NamedTuple

import msgspec
from msgspec import structs

from interwoven.consumers.state.keeper import Keeper
from interwoven.consumers.state.ledger import Ledger, Store
from interwoven.consumers.state.records import Manifest
from interwoven.consumers.tally import Tally
from interwoven.pipeline.engine import Engine
from interwoven.pipeline.ports import Output, Record
from interwoven.pipeline.summaries.summariser import MOST_HELD_CELLS, Summariser
from interwoven.schemas.settings import Settings
from interwoven.schemas.summary import Summary
from interwoven.schemas.times import SECOND, parse_duration
from interwoven.schemas.wording import counted

log = logging.getLogger(__name__)

# A checkpoint is due once a replay would take this many times as long as the last one took, and at least this long.
WORTHWHILE = 20
LEAST_SECONDS = 5

# Summaries wait this long, so that a backlog is not told bucket by bucket, unless they are many.
SUMMARY_SECONDS = 5

Phase = Literal["restoring", "replaying", "live", "unserved"]


class Source(NamedTuple):
    """The readings topic as it is now."""

    topic_id: str
    partitions: int
    end: int  # Of this partition.


class Partition:
    def __init__(self, number: int, settings: Settings, store: Store, tally: Tally) -> None:
        self.number, self._settings, self._tally = number, settings, tally
        self.engine, self._ledger = Engine(settings, guarded=True), Ledger(store, settings.consumer_group, number)
        self.engine.summariser = self._summariser = Summariser(self.engine.roster, settings.fleet.sample_micros)
        self._summarised_at = time.monotonic()
        self._keeper = Keeper(self.engine.roster, self._ledger)
        self.phase: Phase = "restoring"
        self.position: int | None = None  # The next offset to process. None for wherever the partition starts.
        self.last_arrival = 0.0  # Of the last message processed, in seconds.
        self.saved_at: float | None = None
        self._records: list[Record] = []
        self._remaining: Iterator[Record] = iter(())
        self._saved_position: int | None = None
        self._every = parse_duration(settings.checkpoint_every) / SECOND
        self._tried_at, self._work_seconds, self._save_seconds, self._is_urgent = time.monotonic(), 0.0, 0.0, True

    @property
    def is_restored(self) -> bool:
        return self.phase in ("replaying", "live")

    @property
    def waiting(self) -> int:
        return length_hint(self._remaining)

    @property
    def has_caught_up(self) -> bool:
        """With all that an earlier owner can have seen."""
        return self.is_restored and (self.position or 0) >= self._source.end

    def restore(self, source: Source) -> Iterator[None]:
        """Yields often, so that the worker can do other things meanwhile."""
        began, fields = time.monotonic(), {"partition": self.number}
        log.info("restoring partition %d", self.number, extra=fields | {"event": "restoring"})
        reads = self._ledger.load()
        while not (loaded := next(reads)):
            yield
        damaged = yield from self._keeper.restore(loaded, self.number)
        manifest, self._source = loaded.manifest, source
        self._tally.state_losses += len(damaged) + loaded.is_behind
        if loaded.is_behind:
            message = "the last checkpoint of partition %d is gone from the state topic: going on from %s"
            start = "an earlier one" if manifest else "its oldest readings, which are learned from again"
            log.error(message, self.number, start, extra=fields | {"event": "state_lost"})
        if manifest and manifest.topic_id != source.topic_id:
            message = "the readings topic is a new one: partition %d keeps its assets and is read from its start"
            log.warning(message, self.number, extra=fields | {"event": "new_topic"})
        elif manifest:
            self._source = source._replace(partitions=manifest.partitions)
            # Whoever reads on from a checkpoint takes the settings in it for the workers', so new ones are saved soon.
            self.position = manifest.offset
            self._saved_position = manifest.offset if manifest.settings == self._own_settings() else None
        self._tried_at, self._is_urgent = time.monotonic(), self._saved_position is None
        self._save_seconds = self._tried_at - began
        self.phase = "replaying" if manifest and (self.position or 0) < source.end else "live"
        self._tally.restores += 1
        self._report("restored", self._save_seconds)

    def give(self, records: list[Record]) -> None:
        self._records = [*self._remaining, *records]
        self._remaining = iter(self._records)

    def skip_to(self, offset: int) -> None:
        """Past offsets that hold no message. Nothing may be waiting."""
        self.position = offset
        if self.has_caught_up:
            self.phase = "live"

    def work(self) -> Output:
        """One batch of the waiting records. The caller sends its alerts before any checkpoint."""
        began, before, output = time.monotonic(), self.waiting, Output.empty()
        self.engine.process_some(self._remaining, output)
        last = self._records[-self.waiting - 1]
        self.last_arrival = last.timestamp / 1000
        self.skip_to(last.offset + 1)
        self._records = self._records if self.waiting else []
        for receipt in output.receipts:
            self._ledger.confirm(receipt)
            self._is_urgent |= receipt.applied
        self._tally.add(before - self.waiting, output)
        self._work_seconds += time.monotonic() - began
        return output

    def summaries(self, at_once: bool) -> list[Summary]:
        """Those that are due. The caller sends them all before any checkpoint."""
        is_due = time.monotonic() - self._summarised_at >= SUMMARY_SECONDS or self._summariser.held >= MOST_HELD_CELLS
        if not (at_once or is_due):
            return []
        self._summarised_at = time.monotonic()
        return self._summariser.take()

    def hurry_for(self, names: Iterable[str]) -> None:
        """Others know of its assets only from its checkpoints."""
        self._is_urgent |= any(map(self._keeper.lacks, names))

    def is_due(self) -> bool:
        """After enough work or time. The first checkpoint, and one after a command, need not wait for either."""
        if self.position == self._saved_position:
            return False
        since, enough = time.monotonic() - self._tried_at, max(LEAST_SECONDS, WORTHWHILE * self._save_seconds)
        return since >= self._every or self._work_seconds >= enough or (self._is_urgent and since >= enough)

    def save(self) -> None:
        if self.position is None or self.position == self._saved_position:
            return
        began, written = time.monotonic(), self._ledger.written_bytes
        log.debug("saving partition %d", self.number, extra={"event": "saving", "partition": self.number})
        manifest = Manifest(
            offset=self.position,
            topic_id=self._source.topic_id,
            partitions=self._source.partitions,
            settings=self._own_settings(),
            assets=self._keeper.write(),
            newcomers=list(self.engine.roster.newcomers),
            alert_counts=self.engine.roster.alert_counts,
        )
        is_saved = self._ledger.save(manifest)
        self._tally.checkpoint_bytes += self._ledger.written_bytes - written
        self._tried_at, self._work_seconds, self._is_urgent = time.monotonic(), 0.0, not is_saved
        self._save_seconds = self._tried_at - began
        if is_saved:
            # No earlier owner did more work than this without saving, so the replay is no longer of the past.
            self._saved_position, self.saved_at, self.phase = self.position, time.time(), "live"
            self._tally.checkpoints += 1
            self._report("saved", self._save_seconds, logging.DEBUG)

    def _own_settings(self) -> bytes:
        return msgspec.msgpack.encode(structs.replace(self._settings, bootstrap=None, metrics_port=0))

    def _report(self, event: str, seconds: float, level: int = logging.INFO) -> None:
        assets = len(self.engine.roster.by_name)
        fields = {"event": event, "partition": self.number, "offset": self.position, "assets": assets}
        message = f"{event} partition {self.number} with {counted(assets, 'asset')} in {seconds:.2f} s"
        log.log(level, message, extra=fields | {"seconds": round(seconds, 3)})
