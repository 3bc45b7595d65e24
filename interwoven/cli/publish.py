"""interwoven publish"""

from typing import Annotated, Any

from typer import Option

from interwoven.cli.options import Bootstrap, Config, TopicPrefix, load_settings
from interwoven.cli.reading import Files, read, with_file_flags
from interwoven.cli.terminal import progress_bar
from interwoven.schemas.errors import InterwovenError
from interwoven.schemas.wording import counted


@with_file_flags
def publish(
    files: Files,
    reading: dict[str, Any],
    bootstrap: Bootstrap = None,
    speed: Annotated[float | None, Option(metavar="X", help="Play at X times real time. [default: no waiting]")] = None,
    topic_prefix: TopicPrefix = None,
    config: Config = None,
) -> None:
    """Send the readings in files to Kafka."""
    settings = load_settings(config, bootstrap=bootstrap, topic_prefix=topic_prefix, files=reading)
    if speed is not None and not speed > 0:
        raise InterwovenError(f"--speed must be above 0, not {speed:g}: leave it out to send without waiting")
    from interwoven.producers.playback import play
    from interwoven.producers.publisher import Publisher

    assets = read(files, settings).assets
    rows = sum(asset.rows for asset in assets)
    with Publisher(settings) as publisher, progress_bar("Publishing", rows) as on_rows:
        for part in play(assets, speed):
            publisher.send_block(part)
            on_rows(len(part.times))
        for asset in assets:
            publisher.end(asset.name)
    print(f"Published {counted(rows, 'row')} of {counted(len(assets), 'asset')} to {settings.topics.readings}")
