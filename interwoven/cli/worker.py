"""interwoven worker"""

from interwoven.cli.logs import start_logging
from interwoven.cli.options import (
    Bootstrap,
    Config,
    Group,
    LearnFor,
    LearnUntil,
    LogFormat,
    MetricsHost,
    MetricsPort,
    Sensitivity,
    Step,
    TopicPrefix,
    load_settings,
)
from interwoven.cli.service import run_until_stopped, stop_on_signals


def worker(
    bootstrap: Bootstrap = None,
    learn_until: LearnUntil = None,
    learn_for: LearnFor = None,
    step: Step = None,
    sensitivity: Sensitivity = None,
    metrics_port: MetricsPort = None,
    metrics_host: MetricsHost = None,
    group: Group = None,
    log_format: LogFormat = None,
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
    from interwoven.consumers.worker import Worker

    log = start_logging(settings)
    with MetricsServer(settings) as server:
        running, stop = Worker(settings), stop_on_signals()
        server.start(worker_registry(running), lambda: running.is_ready, lambda: not running.lookout.stalled)
        where = settings.topics.readings, settings.consumer_group, server.url
        log.info("reading %s in group %s; metrics at %s", *where, extra={"event": "started"})
        run_until_stopped(running.run, stop)
