"""interwoven route and interwoven mqtt"""

import time
from collections.abc import Callable
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, NamedTuple

from typer import Argument, Option

from interwoven.cli.flags import with_flags, with_shared_flags
from interwoven.cli.logs import start_logging
from interwoven.cli.options import Bootstrap, Serving, load_settings
from interwoven.cli.service import run_until_stopped, stop_on_signals
from interwoven.schemas.errors import InterwovenError
from interwoven.schemas.feeds import MappingSettings
from interwoven.schemas.settings import Settings

if TYPE_CHECKING:
    from interwoven.producers.mqtt.bridge import Bridge
    from interwoven.producers.routing.router import Router

# Next to the worker's, so that all three can run on one host.
ROUTE_PORT, MQTT_PORT = 9465, 9466

# An MQTT broker has no past to read, so a preview listens for this long at most.
SAMPLE_SECONDS = 15

Preview = Annotated[bool, Option("--preview", help="Show how sample messages would be read, and write nothing.")]
Samples = Annotated[int, Option(min=1, max=10_000, metavar="N", help="How many messages to preview.")]
SampleFile = Annotated[Path | None, Option(metavar="FILE", help="Preview the messages in this file, one a line.")]
_FLAGS = [key for key in MappingSettings.__struct_fields__ if key not in ("on_change", "patience", "group")]


class Sampling(NamedTuple):
    preview: Preview = False
    samples: Samples = 10
    sample_file: SampleFile = None

    @property
    def is_preview(self) -> bool:
        return self.preview or self.sample_file is not None


@with_flags(MappingSettings, "mapping", *_FLAGS, "group")
@with_shared_flags
def route(
    topics: Annotated[list[str], Argument(metavar="TOPIC...", help="The plant's own Kafka topics.")],
    mapping: dict[str, Any],
    bootstrap: Bootstrap = None,
    *,
    sampling: Sampling,
    metrics_port: Annotated[int | None, Option(metavar="PORT", help=f"0 picks one. [default: {ROUTE_PORT}]")] = None,
    serving: Serving,
) -> None:
    """Map the messages of existing topics to readings, and republish them by asset. Start more to scale."""
    flags: dict[str, Any] = {"bootstrap": bootstrap, "metrics_port": metrics_port, "mapping": mapping}
    settings = load_settings(defaults={"metrics_port": ROUTE_PORT}, **flags, **serving._asdict())
    topics = list(dict.fromkeys(topics))
    if sampling.is_preview:
        from interwoven.producers.routing.sampling import newest_messages

        _preview(settings, sampling, topics[0], lambda: newest_messages(settings, topics, sampling.samples))
        return
    from interwoven.producers.routing.router import Router

    _serve(settings, lambda: Router(settings, topics), f"routing {', '.join(topics)}")


@with_flags(MappingSettings, "mapping", *_FLAGS)
@with_shared_flags
def mqtt(
    broker: Annotated[str, Argument(metavar="URL", help="Such as mqtt://HOST or mqtts://USER@HOST:8883.")],
    filters: Annotated[list[str], Argument(metavar="TOPIC...", help="Topic filters, such as 'plant/#'.")],
    mapping: dict[str, Any],
    bootstrap: Bootstrap = None,
    client_id: Annotated[str | None, Option(metavar="NAME", help="[default: from the prefix and the topics]")] = None,
    *,
    sampling: Sampling,
    metrics_port: Annotated[int | None, Option(metavar="PORT", help=f"0 picks one. [default: {MQTT_PORT}]")] = None,
    serving: Serving,
) -> None:
    """Map the messages of an MQTT broker to readings, and publish them to Kafka."""
    flags: dict[str, Any] = {"bootstrap": bootstrap, "metrics_port": metrics_port, "mapping": mapping}
    settings = load_settings(defaults={"metrics_port": MQTT_PORT}, **flags, **serving._asdict())
    from interwoven.producers.mqtt.bridge import Bridge, client_id_of
    from interwoven.producers.mqtt.subscriber import Subscriber

    def listen() -> list[Any]:
        found, deadline = list[Any](), time.monotonic() + SAMPLE_SECONDS
        with closing(Subscriber(broker, filters, None)) as subscriber:
            while len(found) < sampling.samples and time.monotonic() < deadline:
                found += (batch := subscriber.take())
                subscriber.acknowledge(batch)
        return found

    if sampling.is_preview:
        if not sampling.sample_file and any(one.startswith("$share/") for one in filters):
            raise InterwovenError("a preview would take messages from the shared subscription: leave out $share/NAME/")
        _preview(settings, sampling, filters[0], listen)
        return
    name = client_id or client_id_of(settings, filters)
    _serve(settings, lambda: Bridge(settings, broker, filters, name), f"bridging {', '.join(filters)} as {name}")


def _preview(settings: Settings, sampling: Sampling, topic: str, fetch: Callable[[], list[Any]]) -> None:
    from interwoven.cli.preview import preview
    from interwoven.producers.mapping.samples import samples_in

    file = sampling.sample_file
    messages = samples_in(file, topic, time.time_ns() // 10**6) if file else fetch()
    preview(settings.mapping, messages[: sampling.samples])


def _serve(settings: Settings, start: Callable[[], Router | Bridge], doing: str) -> None:

    from interwoven.consumers.server import MetricsServer, registry_with

    log = start_logging(settings)
    with MetricsServer(settings) as server:
        running, stop = start(), stop_on_signals()
        server.start(registry_with(running), lambda: running.is_ready)
        log.info("%s to %s; metrics at %s", doing, settings.topics.readings, server.url, extra={"event": "started"})
        run_until_stopped(running.run, stop)
