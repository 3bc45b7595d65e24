"""interwoven fleet"""

from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Option

from interwoven.cli.flags import with_shared_flags
from interwoven.cli.logs import start_logging
from interwoven.cli.options import Bootstrap, Config, Serving, TopicPrefix, load_settings
from interwoven.cli.reading import Files, read, with_file_flags
from interwoven.cli.service import run_until_stopped, stop_on_signals
from interwoven.cli.terminal import check_not_an_input, note, print_json, progress_bar, writing
from interwoven.schemas.fleet import AGENT_PORT, PolicyName
from interwoven.schemas.search import MAX_HOPS, MAX_MATCHES
from interwoven.schemas.times import SECOND, parse_duration
from interwoven.schemas.wording import counted

app = typer.Typer(help="What spans assets.", no_args_is_help=True, rich_markup_mode=None)


@app.command()
@with_shared_flags
def run(
    bootstrap: Bootstrap = None,
    horizon: Annotated[
        str | None, Option(metavar="DURATION", help="The time that a risk is for. [default: 1h]")
    ] = None,
    metrics_port: Annotated[int | None, Option(metavar="PORT", help=f"Of /metrics. [default: {AGENT_PORT}]")] = None,
    *,
    serving: Serving,
) -> None:
    """The fleet agent: serves influences, risks and comparisons at /metrics, and answers searches."""
    fleet = {"horizon": horizon} if horizon else None
    flags: dict[str, Any] = {"bootstrap": bootstrap, "fleet": fleet, "metrics_port": metrics_port}
    settings = load_settings(defaults={"metrics_port": AGENT_PORT}, **flags, **serving._asdict())

    from interwoven.api.agent import started_agent
    from interwoven.pipeline.lexicon.study import Steps

    start_logging(settings)
    with started_agent(settings, Steps()) as run_agent:
        run_until_stopped(run_agent, stop_on_signals())


@app.command()
@with_file_flags
def analyze(
    files: Files,
    reading: dict[str, Any],
    events: Annotated[
        list[Path] | None, Option(metavar="FILE", help="An event log with a column of messages. May be repeated.")
    ] = None,
    agents: Annotated[int, Option(metavar="N", help="Share the sensors among this many agents.")] = 1,
    sample_every: Annotated[
        str | None, Option(metavar="DURATION", help="Time between moments. [default: from the readings]")
    ] = None,
    moments: Annotated[Path | None, Option(metavar="OUT.jsonl", help="Write the value of each moment here.")] = None,
    as_json: Annotated[bool, Option("--json", help="Print the assets and the themes as JSON.")] = False,
    config: Config = None,
) -> None:
    """Which assets are unlike their siblings, and what is new."""
    settings = load_settings(config, files=reading, fleet={"sample_every": sample_every} if sample_every else None)
    check_not_an_input("--moments", moments, [*files, *(events or ()), config])
    from interwoven.api.analysis import analysis_of
    from interwoven.cli.analysis_view import print_analysis
    from interwoven.pipeline.lexicon.study import Steps
    from interwoven.producers.files.events import read_events

    logs = {path.resolve() for path in events or ()}
    files = [path for path in files if path.resolve() not in logs]
    histories = read(files, settings, states_do=True).assets if files else []
    told, notes = read_events(events or (), settings.files)
    with progress_bar("Comparing") as on_share:
        found = analysis_of(histories, told, settings, agents, Steps(), on_share)
    note(*notes, *found.notes)
    if moments:
        with writing(moments) as file:
            found.moments.to_json(file, orient="records", lines=True, date_format="iso", force_ascii=False)
    if as_json:
        print_json({"assets": found.assets, "themes": found.themes})
    else:
        print_analysis(found)


@app.command("events")
@with_file_flags
def send_event_logs(
    files: Files,
    reading: dict[str, Any],
    bootstrap: Bootstrap = None,
    topic_prefix: TopicPrefix = None,
    config: Config = None,
) -> None:
    """Send event logs to the fleet agent. Sending a line again changes nothing."""
    settings = load_settings(config, files=reading, bootstrap=bootstrap, topic_prefix=topic_prefix)
    from interwoven.api.agent import send_events
    from interwoven.producers.files.events import read_events

    told, notes = read_events(files, settings.files)
    note(*notes)
    print(f"Sent {counted(send_events(settings, told), 'event')} of {counted(len(told), 'asset')}.")


@app.command()
def similar(
    alert: Annotated[str, Argument(metavar="ALERT_ID")],
    policy: Annotated[
        PolicyName | None, Option(help="How agents pass it on. [default: the best for their number]")
    ] = None,
    depth: Annotated[int, Option(metavar="N", min=0, max=MAX_HOPS, help="The most hops.")] = MAX_HOPS,
    most: Annotated[int, Option(metavar="N", min=1, max=MAX_MATCHES, help="Incidents to print.")] = 5,
    wait: Annotated[str, Option(metavar="DURATION", help="How long to wait for answers.")] = "10s",
    as_json: Annotated[bool, Option("--json", help="Print the incidents as a JSON list.")] = False,
    bootstrap: Bootstrap = None,
    topic_prefix: TopicPrefix = None,
    config: Config = None,
) -> None:
    """Has any site seen this, and what was it? Prints the closest incidents, with their notes."""
    settings = load_settings(config, bootstrap=bootstrap, topic_prefix=topic_prefix)
    from interwoven.api.similar import Asking, find_similar
    from interwoven.cli.similar_view import print_similar

    found = find_similar(settings, alert, Asking(policy, depth, most, parse_duration(wait) / SECOND))
    note(*found.notes)
    if as_json:
        print_json(found.matches)
    else:
        print_similar(found)
