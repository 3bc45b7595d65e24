"""interwoven worker"""

import logging
import signal
from threading import Event
from typing import Annotated

from typer import Option

from interwoven.cli.options import (
    Bootstrap,
    Config,
    LearnFor,
    LearnUntil,
    MetricsHost,
    MetricsPort,
    Sensitivity,
    Step,
    TopicPrefix,
    load_settings,
)


def worker(
    bootstrap: Bootstrap = None,
    learn_until: LearnUntil = None,
    learn_for: LearnFor = None,
    step: Step = None,
    sensitivity: Sensitivity = None,
    metrics_port: MetricsPort = None,
    metrics_host: MetricsHost = None,
    group: Annotated[str | None, Option(metavar="NAME", help="Consumer group. [default: PREFIX.workers]")] = None,
    topic_prefix: TopicPrefix = None,
    config: Config = None,
) -> None:
    """Consume readings, raise alerts and serve /metrics. Start more to scale."""
    settings = load_settings(
        config,
        bootstrap=bootstrap,
        learn_until=learn_until,
        learn_for=learn_for,
        step=step,
        sensitivity=sensitivity,
        metrics_port=metrics_port,
        metrics_host=metrics_host,
        group=group,
        topic_prefix=topic_prefix,
    )
    from interwoven.consumers.exporter import registry_of
    from interwoven.consumers.server import MetricsServer
    from interwoven.consumers.worker import Worker, collect_rarely

    log, stop = logging.getLogger("interwoven"), Event()
    log.setLevel(logging.INFO)
    with MetricsServer(settings) as server:
        running = Worker(settings)
        subscription = running.subscription
        registry = registry_of(running.engine.roster, running.tally, lambda: subscription.lag)
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, lambda *_: stop.set())
        server.start(registry, lambda: subscription.joined)
        log.info("reading %s in group %s; metrics at %s", settings.topics.readings, subscription.group, server.url)
        collect_rarely()
        running.run(stop)
    log.info("stopped")
