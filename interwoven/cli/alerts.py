"""interwoven alerts"""

from typing import Annotated

from typer import Option

from interwoven.cli.options import Bootstrap, Config, TopicPrefix, load_settings
from interwoven.cli.terminal import alert_json, alert_text, note


def alerts(
    bootstrap: Bootstrap = None,
    follow: Annotated[bool, Option("--follow", help="Go on, printing an alert again whenever it changes.")] = False,
    as_json: Annotated[bool, Option("--json", help="Print the lines that `replay --alerts` writes.")] = False,
    topic_prefix: TopicPrefix = None,
    config: Config = None,
) -> None:
    """Print the alerts that workers have raised."""
    settings = load_settings(config, bootstrap=bootstrap, topic_prefix=topic_prefix)
    from interwoven.consumers.alerts import read_alerts

    alert = None
    for alert in read_alerts(settings, follow):
        print(alert_json(alert) if as_json else alert_text(alert), flush=True)
    if alert is None and not as_json:
        note(f"No alerts on {settings.topics.alerts}. A worker's /metrics shows whether its assets are still learning.")
