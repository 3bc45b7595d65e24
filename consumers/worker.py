"""The worker: polls readings, runs them through the engine, and writes alert events and rejections."""

import gc
import logging
from contextlib import ExitStack
from threading import Event

import msgspec

from interwoven.consumers.subscription import Subscription
from interwoven.consumers.tally import Tally
from interwoven.pipeline.asset import Output
from interwoven.pipeline.engine import Engine
from interwoven.producers.client import Sender
from interwoven.schemas.settings import Settings

log = logging.getLogger(__name__)


def collect_rarely() -> None:
    """For a process that only consumes. By default Python would look for cycles many times in each poll."""
    gc.freeze()
    gc.set_threshold(100_000)


class Worker:
    def __init__(self, settings: Settings) -> None:
        self._topics = settings.topics
        self.engine, self.tally = Engine(settings), Tally()
        with ExitStack() as connections:
            self.subscription = Subscription(settings)
            connections.callback(self.subscription.close)
            self._sender = Sender(settings, self._topics.alerts, self._topics.rejected)
            connections.callback(self._sender.close)
            self._connections = connections.pop_all()

    def run(self, stop: Event) -> None:
        """Works until told to stop, then waits for what it has sent and leaves its group."""
        with self._connections:
            while not stop.is_set():
                lost, records = self.subscription.poll()
                if lost:
                    self._release(lost)
                if records:
                    output = self.engine.process(records)
                    self._emit(output)
                    self.tally.add(len(records), output)
                self._sender.check()

    def _release(self, partitions: set[int]) -> None:
        roster = self.engine.roster
        names = [name for name, asset in roster.by_name.items() if asset.partition in partitions]
        for name in names:
            roster.remove(name)
        log.info("gave up partitions %s with %d assets", sorted(partitions), len(names))

    def _emit(self, output: Output) -> None:
        for event in output.events:
            alert = event.alert
            self._sender.send(self._topics.alerts, alert.asset.encode(), msgspec.json.encode(event))
            if event.change != "updated":
                log.info("alert %s %s on %r: %r", alert.id, event.change, alert.asset, alert.summary)
        unseen = {rejection.reason for rejection in output.rejections} - self.tally.rejections.keys()
        for rejection in output.rejections:
            key = f"{rejection.partition}:{rejection.offset}:{rejection.reason}"
            self._sender.send(self._topics.rejected, key.encode(), msgspec.json.encode(rejection))
            if rejection.reason in unseen:
                unseen.remove(rejection.reason)
                log.warning("rejected %s: %r. Later ones go only to %s", key, rejection.detail, self._topics.rejected)
