"""interwoven fleet"""

from typing import Annotated

import typer
from typer import Option

from interwoven.cli.logs import start_logging
from interwoven.cli.options import Bootstrap, Config, LogFormat, MetricsHost, TopicPrefix, load_settings
from interwoven.cli.service import run_until_stopped, stop_on_signals

AGENT_PORT = 9468

app = typer.Typer(help="What spans assets.", no_args_is_help=True, rich_markup_mode=None)


@app.command()
def run(
    bootstrap: Bootstrap = None,
    horizon: Annotated[
        str | None, Option(metavar="DURATION", help="The time that a risk is for. [default: 1h]")
    ] = None,
    metrics_port: Annotated[int | None, Option(metavar="PORT", help=f"Of /metrics. [default: {AGENT_PORT}]")] = None,
    metrics_host: MetricsHost = None,
    log_format: LogFormat = None,
    topic_prefix: TopicPrefix = None,
    config: Config = None,
) -> None:
    """The fleet agent: serves influences and the risk of cascades at /metrics. Run one."""
    settings = load_settings(
        config,
        {"metrics_port": AGENT_PORT},
        bootstrap=bootstrap,
        fleet={"horizon": horizon} if horizon else None,
        metrics_port=metrics_port,
        metrics_host=metrics_host,
        log_format=log_format,
        topic_prefix=topic_prefix,
    )
    from interwoven.consumers.fleet.agent import Agent
    from interwoven.consumers.fleet.series import agent_registry
    from interwoven.consumers.server import MetricsServer

    log = start_logging(settings)
    with MetricsServer(settings) as server:
        agent, stop = Agent(settings), stop_on_signals()
        server.start(agent_registry(agent), lambda: agent.is_ready, lambda: agent.is_live)
        log.info("reading %s; metrics at %s", settings.topics.summaries, server.url, extra={"event": "started"})
        run_until_stopped(agent.run, stop)
