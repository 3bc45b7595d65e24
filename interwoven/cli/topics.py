"""interwoven topics"""

from typing import Annotated

from typer import Option, Typer

from interwoven.cli.options import Bootstrap, Config, TopicPrefix, load_settings
from interwoven.schemas.wording import counted

app = Typer(no_args_is_help=True, rich_markup_mode=None, help="Manage the Kafka topics.")


@app.command()
def create(
    bootstrap: Bootstrap = None,
    partitions: Annotated[
        int | None, Option(metavar="N", min=1, help="The most workers that can share the readings. [default: 12]")
    ] = None,
    topic_prefix: TopicPrefix = None,
    config: Config = None,
) -> None:
    """Create the topics that are missing, and verify the others."""
    settings = load_settings(config, bootstrap=bootstrap, topic_prefix=topic_prefix)
    from interwoven.producers.topics import create_topics

    for topic, (count, is_new) in create_topics(settings, partitions).items():
        print(f"{topic}: {'created' if is_new else 'verified'}, {counted(count, 'partition')}")
