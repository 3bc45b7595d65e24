"""interwoven demo"""

from typing import Annotated

from typer import Option

from interwoven.cli.options import Bootstrap, MetricsHost, MetricsPort, load_settings
from interwoven.schemas.settings import settings_from


def demo(
    bootstrap: Bootstrap = None,
    duration: Annotated[float, Option(metavar="SECONDS", min=1, max=86_400, help="How long to run.")] = 30,
    metrics_port: MetricsPort = None,
    metrics_host: MetricsHost = None,
) -> None:
    """Watch a simulated plant learn, fail and alert. In-process unless --bootstrap is given."""
    asked = load_settings(None, metrics_port=metrics_port, metrics_host=metrics_host)
    from interwoven.cli.demo_run import run_demo

    keys = {"bootstrap": bootstrap, "metrics_port": asked.metrics_port, "metrics_host": asked.metrics_host}
    run_demo(settings_from(keys), duration)
