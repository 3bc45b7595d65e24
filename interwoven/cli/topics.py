"""interwoven topics"""

from typing import Annotated

from typer import Option, Typer

from interwoven.cli.options import Bootstrap, Config, Group, TopicPrefix, load_settings
from interwoven.schemas.wording import counted, plain, some

app = Typer(no_args_is_help=True, rich_markup_mode=None, help="Manage the Kafka topics.")


@app.command()
def create(
    bootstrap: Bootstrap = None,
    partitions: Annotated[
        int | None, Option(metavar="N", min=1, help="The most workers that can share the readings. [default: 12]")
    ] = None,
    replicas: Annotated[int | None, Option(metavar="N", min=1, help="[default: 3, or one for each broker]")] = None,
    topic_prefix: TopicPrefix = None,
    config: Config = None,
) -> None:
    """Create the topics that are missing, and verify the others."""
    settings = load_settings(config, bootstrap=bootstrap, topic_prefix=topic_prefix)
    from interwoven.producers.topics import create_topics

    for topic, (count, is_new) in create_topics(settings, partitions, replicas).items():
        print(f"{topic}: {'created' if is_new else 'verified'}, {counted(count, 'partition')}")


@app.command()
def grow(
    partitions: Annotated[int, Option(metavar="N", min=1, help="The new number of partitions.")],
    bootstrap: Bootstrap = None,
    partitioner: Annotated[
        str | None, Option(metavar="murmur2|crc32|fnv1a", help="The hash to go by where several fit an asset.")
    ] = None,
    group: Group = None,
    topic_prefix: TopicPrefix = None,
    config: Config = None,
) -> None:
    """Add partitions, and move each asset's state to where its readings will go. Stop producers and workers first."""
    settings = load_settings(config, bootstrap=bootstrap, group=group, topic_prefix=topic_prefix)
    from interwoven.api.growth import grow_topics

    grown = grow_topics(settings, partitions, partitioner)
    print(f"{settings.topics.readings} has {counted(partitions, 'partition')}; moved {counted(grown.moved, 'asset')}")
    if grown.replaced:
        print(plain(f"These lost a younger copy, and have their older state back: {some(grown.replaced)}"))
    if grown.unexplained:
        print(plain(f"No known hash put these where they are, so they stayed: {some(grown.unexplained)}"))
