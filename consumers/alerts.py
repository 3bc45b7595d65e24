"""Reads the alerts topic, without the repeats that restarts and handovers leave in it."""

import logging
from collections.abc import Iterable, Iterator
from typing import Any

import msgspec

from interwoven.producers.client.polling import read_whole
from interwoven.schemas.alert import Alert, AlertEvent, AlertLog
from interwoven.schemas.settings import Settings

log = logging.getLogger(__name__)


def read_alerts(settings: Settings, follow: bool = False) -> Iterator[Alert]:
    """Each alert as it stands now. When following, each one again whenever it changes."""
    alerts, is_current = AlertLog(), False
    for records in read_whole(settings, settings.topics.alerts, follow):
        changed, is_current = alerts.add(_events(records or [])), is_current or records is None
        yield from alerts.alerts() if records is None else changed if is_current else ()


def _events(records: list[Any]) -> Iterable[AlertEvent]:
    for record in records:
        try:
            yield msgspec.json.decode(record.value or b"", type=AlertEvent)
        except ValueError as error:
            log.warning("skipped offset %d of %s, which is not an alert event: %s", record.offset, record.topic, error)
