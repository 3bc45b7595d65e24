"""The worker: polls readings, runs them through each partition's engine, sends what comes out, and checkpoints."""

import logging
import time
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from threading import Event

from interwoven.consumers.lookout import Lookout
from interwoven.consumers.outlet import Outlet, send_changed_settings
from interwoven.consumers.partition import Partition, Source
from interwoven.consumers.state.ledger import SupersededError
from interwoven.consumers.state.topics import KafkaStore, Reader
from interwoven.consumers.subscription import Subscription
from interwoven.consumers.tally import Tally
from interwoven.pipeline.asset import Asset
from interwoven.producers.client.connecting import RETRY_SECONDS, UnavailableError
from interwoven.producers.client.looking import verify_cleanup
from interwoven.schemas.settings import Settings

log = logging.getLogger(__name__)

# Work between two polls, give or take a batch. A rebalance waits for every worker's next poll.
TURN_SECONDS = 0.5

# How long a worker that is told to stop waits for a rebalance to end, as it cannot commit during one.
LAST_JOIN_SECONDS = 10


class Worker:
    def __init__(self, settings: Settings) -> None:
        self.settings, self.tally = settings, Tally()
        self.partitions: dict[int, Partition] = {}
        self._last_served = -1
        self._restoring: tuple[Partition, Iterator[None]] | None = None
        self._restore_steps = 0
        self._unconfigured: set[int] = set()
        with ExitStack() as connections:
            self._reader = Reader(settings)
            connections.callback(self._reader.close)
            self._reader.ask(
                "checking the topics", lambda admin: verify_cleanup(admin, settings.topics.state, "compact")
            )
            self._subscription = Subscription(settings, self.tally)
            connections.callback(self._subscription.close)
            self._connect()
            connections.callback(lambda: self._outlet.sender.close(wait=False))
            self.lookout = Lookout(settings, self.partitions, lambda: self._restore_steps)
            connections.callback(self.lookout.close)
            self._connections = connections.pop_all()

    @property
    def is_ready(self) -> bool:
        return self.lookout.connected and self._subscription.is_member

    def assets(self) -> list[Asset]:
        """Not those that are going over what another worker has shown already: old incidents would show again."""
        live = [one for one in list(self.partitions.values()) if one.phase == "live"]
        return [asset for one in live for asset in list(one.engine.roster.by_name.values())]

    def run(self, stop: Event) -> None:
        """Works until told to stop, then saves its partitions and leaves its group."""
        with self._connections:
            while not stop.is_set():
                try:
                    self._poll()
                    if self._subscription.is_member:  # A join is lost if it ends between two polls.
                        self._work(stop)
                        self._look_after_partitions()
                except UnavailableError as error:
                    self._start_over(error, stop)
            self._finish()

    def _poll(self) -> None:
        subscription, partitions = self._subscription, self.partitions
        subscription.read_only({number for number, one in partitions.items() if one.is_restored and not one.waiting})
        polled = subscription.poll(is_busy=any(one.waiting or one.phase == "restoring" for one in partitions.values()))
        leaving = []
        while subscription.changes:
            change, number = subscription.changes.popleft()
            if change == "assigned":
                self._take(number)
            elif partition := partitions.pop(number, None):
                log.info("partition %d is %s", number, change, extra={"event": change, "partition": number})
                leaving += [partition] if change == "revoked" and partition.is_restored else []
        for partition in leaving:
            self._save(partition)
        for number, records in polled.items():
            if partitions[number].is_restored:
                partitions[number].give(records)

    def _take(self, number: int) -> None:
        self.partitions[number] = partition = Partition(number, self.settings, self._store, self.tally)
        self._unconfigured.add(number)
        if number >= self._reader.counts[self.settings.topics.state]:
            partition.phase = "unserved"
            message = "partition %d is left unread, as %s has no such partition: run `interwoven topics grow`"
            log.error(message, number, self.settings.topics.state, extra={"event": "unserved", "partition": number})

    def _work(self, stop: Event) -> None:
        """Each partition in turn gets one batch, or one step of its restore."""
        deadline = time.monotonic() + TURN_SECONDS
        while time.monotonic() < deadline and not stop.is_set():
            is_restoring = self._restore_a_little()
            if waiting := [number for number, one in self.partitions.items() if one.waiting]:
                self._last_served = min(waiting, key=lambda number: (number <= self._last_served, number))
                self._outlet.emit(self.partitions[self._last_served].work())
            elif not is_restoring:
                break
        self._outlet.sender.check()

    def _restore_a_little(self) -> bool:
        """Returns whether there was any to do."""
        if self._restoring is None or self._restoring[0] not in self.partitions.values():
            self._restoring = None
            if not (partition := next((one for one in self.partitions.values() if one.phase == "restoring"), None)):
                return False
            self._restoring = partition, self._restore(partition)
        self._restore_steps += 1
        with suppress(StopIteration):
            next(self._restoring[1])
            return True
        self._restoring = None
        return True

    def _restore(self, partition: Partition) -> Iterator[None]:
        reader, number = self._reader, partition.number
        try:
            end = reader.ends(reader.topics.readings, [number])[number]
            yield from partition.restore(Source(reader.topic_id(), reader.partitions, end))
            self._subscription.start(number, partition.position)
        except UnavailableError as error:
            log.warning("partition %d is restored again: %s", number, error, extra={"partition": number})
            self._take(number)
            time.sleep(TURN_SECONDS)

    def _look_after_partitions(self) -> None:
        for number, partition in self.partitions.items():
            seen = self.lookout.progress.get(partition)
            is_short = partition.is_restored and not partition.waiting and seen and seen.is_standing
            if is_short and (position := self._subscription.position(number)) is not None:
                partition.skip_to(position)
            self._outlet.tell(partition.summaries(at_once=False))
            partition.hurry_for(self.lookout.splits)
            if number in self._unconfigured and partition.has_caught_up:
                self._unconfigured.remove(number)
                send_changed_settings(self.settings, partition)
        if due := next((one for one in self.partitions.values() if one.is_restored and one.is_due()), None):
            self._save(due)

    def _save(self, partition: Partition) -> None:
        self._outlet.tell(partition.summaries(at_once=True))
        try:
            partition.save()
        except SupersededError:
            fields = {"event": "superseded", "partition": partition.number}
            log.warning("another worker has had partition %d meanwhile", partition.number, extra=fields)
            if partition.number in self.partitions:
                self._take(partition.number)

    def _connect(self) -> None:
        self._outlet = Outlet(self.settings)
        self._store = KafkaStore(self._reader, self._outlet.sender, self._subscription.commit)

    def _start_over(self, error: UnavailableError, stop: Event) -> None:
        """An alert may not have been delivered, so the state that is past it must never be saved."""
        log.error("going back to the last checkpoints: %s", error, extra={"event": "starting_over"})
        numbers = list(self.partitions)
        self.partitions.clear()
        self._outlet.sender.close(wait=False)
        while not stop.is_set():
            with suppress(UnavailableError):
                self._connect()
                for number in numbers:
                    self._take(number)
                return
            stop.wait(RETRY_SECONDS)

    def _finish(self) -> None:
        if not self.lookout.connected:
            log.warning("Kafka is not answering, so the next owners go on from the last checkpoints")
            return
        deadline = time.monotonic() + LAST_JOIN_SECONDS
        while self.partitions and not self._subscription.is_member and time.monotonic() < deadline:
            self._poll()
        for partition in [one for one in self.partitions.values() if one.is_restored]:
            self._save(partition)
        if self.partitions:
            self._outlet.sender.flush()
