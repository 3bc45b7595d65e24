"""interwoven worker"""

import signal
from threading import Event
from typing import Annotated

from typer import Exit, Option

from interwoven.cli.logs import start_logging
from interwoven.cli.options import (
    Bootstrap,
    Config,
    Group,
    LearnFor,
    LearnUntil,
    MetricsHost,
    MetricsPort,
    Sensitivity,
    Step,
    TopicPrefix,
    load_settings,
)
from interwoven.schemas.errors import InterwovenError


def worker(
    bootstrap: Bootstrap = None,
    learn_until: LearnUntil = None,
    learn_for: LearnFor = None,
    step: Step = None,
    sensitivity: Sensitivity = None,
    metrics_port: MetricsPort = None,
    metrics_host: MetricsHost = None,
    group: Group = None,
    log_format: Annotated[str | None, Option(metavar="text|json", help="[default: text on a terminal]")] = None,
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
        log_format=log_format,
        topic_prefix=topic_prefix,
    )
    from interwoven.consumers.exporter import worker_registry
    from interwoven.consumers.server import MetricsServer
    from interwoven.consumers.worker import Worker, collect_rarely

    log, stop = start_logging(settings), Event()

    def ask_to_stop(number: int, frame: object) -> None:
        stop.set()
        signal.signal(number, signal.SIG_DFL)  # A second one ends it at once.

    with MetricsServer(settings) as server:
        running = Worker(settings)
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, ask_to_stop)
        server.start(worker_registry(running), lambda: running.is_ready, lambda: not running.lookout.stalled)
        where = settings.topics.readings, settings.consumer_group, server.url
        log.info("reading %s in group %s; metrics at %s", *where, extra={"event": "started"})
        collect_rarely()
        try:
            running.run(stop)
        except InterwovenError as error:
            log.error("error: %s", error, extra={"event": "exit"})
            raise Exit(1) from None
    log.info("stopped", extra={"event": "stopped"})
