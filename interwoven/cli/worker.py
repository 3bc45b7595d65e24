"""interwoven worker"""

from interwoven.cli.flags import with_shared_flags
from interwoven.cli.logs import start_logging
from interwoven.cli.options import (
    Bootstrap,
    Group,
    LearnFor,
    LearnUntil,
    MetricsPort,
    Sensitivity,
    Serving,
    Step,
    load_settings,
)
from interwoven.cli.service import run_until_stopped, stop_on_signals


@with_shared_flags
def worker(
    bootstrap: Bootstrap = None,
    learn_until: LearnUntil = None,
    learn_for: LearnFor = None,
    step: Step = None,
    sensitivity: Sensitivity = None,
    metrics_port: MetricsPort = None,
    group: Group = None,
    *,
    serving: Serving,
) -> None:
    """Consume readings, raise alerts and serve /metrics. Start more to scale."""
    settings = load_settings(
        bootstrap=bootstrap,
        learn_until=learn_until,
        learn_for=learn_for,
        step=step,
        sensitivity=sensitivity,
        metrics_port=metrics_port,
        group=group,
        **serving._asdict(),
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
