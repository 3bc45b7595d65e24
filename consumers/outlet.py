"""Sends what the engine puts out, and logs what an operator should know of it."""

import logging
from contextlib import closing

import msgspec

from interwoven.consumers.partition import Partition
from interwoven.consumers.tracebacks import Tracebacks
from interwoven.pipeline.ports import Output
from interwoven.producers.client.sending import Sender
from interwoven.schemas.command import Command, Configure
from interwoven.schemas.errors import InterwovenError
from interwoven.schemas.settings import Settings
from interwoven.schemas.summary import Summary
from interwoven.schemas.wording import counted

log = logging.getLogger(__name__)


class Outlet:
    def __init__(self, settings: Settings) -> None:
        self._topics = topics = settings.topics
        self.sender = Sender(settings, topics.alerts, topics.rejected, topics.state, topics.summaries, compressed=True)
        self._reasons: set[str] = set()
        self._tracebacks = Tracebacks(log)

    def emit(self, output: Output) -> None:
        for event in output.events:
            alert = event.alert
            self.sender.send(self._topics.alerts, alert.asset.encode(), msgspec.json.encode(event))
            if event.change != "updated":
                fields = {"event": f"alert_{event.change}", "asset": alert.asset, "alert": alert.id}
                log.info("alert %s %s on %r: %r", alert.id, event.change, alert.asset, alert.summary, extra=fields)
        for name, error in output.failures:
            what = "a message is refused" if name is None else f"{name!r} is no longer watched"
            self._tracebacks.add(what, name, error)
        for rejection in output.rejections:
            key = f"{rejection.partition}:{rejection.offset}:{rejection.reason}"
            self.sender.send(self._topics.rejected, key.encode(), msgspec.json.encode(rejection))
            if rejection.reason not in self._reasons:
                self._reasons.add(rejection.reason)
                message, fields = "rejected %s: %r. Later ones go only to %s", {"reason": rejection.reason}
                log.warning(message, key, rejection.detail, self._topics.rejected, extra=fields | {"event": "rejected"})

    def tell(self, summaries: list[Summary]) -> None:
        for summary in summaries:
            self.sender.send(self._topics.summaries, summary.asset.encode(), msgspec.json.encode(summary))


def send_changed_settings(settings: Settings, partition: Partition) -> None:
    """They travel as commands, so that every replay meets them at the same place among the readings."""
    assets, topic = partition.engine.roster.by_name, settings.topics.readings
    changed = {name: own for name, asset in assets.items() if (own := settings.for_asset(name)) != asset.wanted}
    if not changed:
        return
    fields = {"event": "settings_changed", "partition": partition.number, "assets": len(changed)}
    keys = dict.fromkeys(key for name, own in changed.items() for key in own.differences(assets[name].wanted))
    what = f"the changed {', '.join(keys)} of {counted(len(changed), 'asset')} on partition {partition.number}"
    try:
        with closing(Sender(settings, topic)) as sender:
            for name, own in changed.items():
                command = Command(name, Configure(settings=own))
                sender.send(topic, name.encode(), msgspec.json.encode(command), partition.number)
        log.warning("sent %s", what, extra=fields)
    except InterwovenError as error:
        log.error("could not send %s, which keep their old ones until a restart: %s", what, error, extra=fields)
