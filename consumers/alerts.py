"""Reads the alerts topic, without the repeats that restarts and handovers leave in it."""

import logging
from collections.abc import Iterable, Iterator
from contextlib import closing
from itertools import chain
from typing import Any

import msgspec
from kafka import TopicPartition

from interwoven.producers.client.connecting import explained
from interwoven.producers.client.polling import Poller, open_consumer
from interwoven.schemas.alert import Alert, AlertEvent, AlertLog
from interwoven.schemas.errors import InterwovenError
from interwoven.schemas.settings import Settings

log = logging.getLogger(__name__)


def read_alerts(settings: Settings, follow: bool = False) -> Iterator[Alert]:
    """Each alert as it stands now. When following, each one again whenever it changes."""
    topic, alerts = settings.topics.alerts, AlertLog()
    with closing(open_consumer(settings, topic)) as consumer, explained(f"reading {topic}"):
        partitions = [TopicPartition(topic, number) for number in consumer.partitions_for_topic(topic)]
        consumer.assign(partitions)
        ends, poller = consumer.end_offsets(partitions), Poller(consumer, topic)
        while any((consumer.position(one, timeout_ms=1000) or 0) < end for one, end in ends.items()):
            alerts.add(_events(poller.poll(1000)))
            if not poller.connected and not follow:
                raise InterwovenError(f"Kafka at {settings.bootstrap} stopped answering while {topic} was being read")
        yield from alerts.alerts()
        while follow:
            yield from alerts.add(_events(poller.poll(1000)))


def _events(polled: dict[Any, list[Any]]) -> Iterable[AlertEvent]:
    for record in chain(*polled.values()):
        try:
            yield msgspec.json.decode(record.value or b"", type=AlertEvent)
        except ValueError as error:
            log.warning("skipped offset %d of %s, which is not an alert event: %s", record.offset, record.topic, error)
