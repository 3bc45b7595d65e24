"""The bridge's loop. A message is acknowledged to the MQTT broker only once Kafka has its readings."""

import logging
import zlib
from collections.abc import Iterator
from contextlib import closing
from threading import Event

from prometheus_client.core import Metric
from prometheus_client.registry import Collector

from interwoven.producers.client.connecting import RETRY_SECONDS, UnavailableError
from interwoven.producers.forwarding import Forwarder, map_batch
from interwoven.producers.mapping.mapper import Mapper
from interwoven.producers.mapping.paths import listed
from interwoven.producers.mqtt.subscriber import Received, Subscriber
from interwoven.schemas.block import parts_of
from interwoven.schemas.errors import InterwovenError
from interwoven.schemas.settings import Settings

log = logging.getLogger(__name__)


def client_id_of(settings: Settings, filters: list[str]) -> str:
    """The same after a restart, so that the broker has kept its messages, and another for another job."""
    job = "\n".join([settings.topic_prefix, *sorted(filters)])
    return f"interwoven-{zlib.crc32(job.encode()):08x}"


class Bridge(Collector):
    def __init__(self, settings: Settings, url: str, filters: list[str], client_id: str) -> None:
        self._mapper = Mapper(settings.mapping)
        # A retained message is old news, which must not be given the present time.
        self._takes_retained = "@timestamp" not in listed(self._mapper.mapping.time) or self._mapper.mapping.on_change
        self.forwarder = Forwarder(settings)
        try:
            self._subscriber = Subscriber(url, filters, client_id)
        except InterwovenError:
            self.forwarder.sender.close()
            raise
        self._is_troubled = False

    @property
    def is_ready(self) -> bool:
        return self._subscriber.is_connected and not self._is_troubled

    def collect(self) -> Iterator[Metric]:
        return self.forwarder.collect()

    def run(self, stop: Event) -> None:
        try:
            with closing(self._subscriber):
                for batch in self._batches(stop):
                    if self._forward(batch, stop):
                        self._subscriber.acknowledge(batch)
        finally:
            self.forwarder.sender.close(wait=False)

    def _batches(self, stop: Event) -> Iterator[list[Received]]:
        while not stop.is_set():
            if batch := self._subscriber.take():
                yield batch
        if not self._is_troubled:
            yield self._subscriber.take()  # The broker does not send again what has no quality of service.

    def _forward(self, batch: list[Received], stop: Event) -> bool:
        while True:
            try:
                if self._is_troubled:
                    self.forwarder.reconnect()
                mapped = map_batch(self._mapper, (one for one in batch if self._takes_retained or not one.is_retained))
                for part in (part for block in mapped.blocks for part in parts_of(block)):
                    self.forwarder.send(part)
                self.forwarder.account_for(mapped)
                self.forwarder.sender.flush()
            except UnavailableError as error:
                if not self._is_troubled:
                    log.warning("%s; trying again until it works", error, extra={"event": "outage"})
                self._is_troubled = True
                if stop.wait(RETRY_SECONDS):
                    return False
            else:
                self._is_troubled = False
                return True
