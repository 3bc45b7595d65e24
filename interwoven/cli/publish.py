"""interwoven publish"""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from interwoven.cli.options import Bootstrap, Config, TopicPrefix, load_settings
from interwoven.cli.terminal import note, progress_bar
from interwoven.schemas.errors import InterwovenError
from interwoven.schemas.wording import counted


def publish(
    files: Annotated[list[Path], Argument(metavar="FILE...", help="CSV or Parquet files.")],
    bootstrap: Bootstrap = None,
    speed: Annotated[float | None, Option(metavar="X", help="Play at X times real time. [default: no waiting]")] = None,
    topic_prefix: TopicPrefix = None,
    config: Config = None,
) -> None:
    """Send the readings in files to Kafka."""
    settings = load_settings(config, bootstrap=bootstrap, topic_prefix=topic_prefix)
    if speed is not None and not speed > 0:
        raise InterwovenError(f"--speed must be above 0, not {speed:g}: leave it out to send without waiting")
    from interwoven.producers.files import read_files
    from interwoven.producers.playback import play
    from interwoven.producers.publisher import Publisher

    blocks, notes = read_files(files)
    for text in notes:
        note(text)
    rows = sum(len(block.times) for block in blocks)
    with Publisher(settings) as publisher, progress_bar("Publishing", rows) as on_rows:
        for part in play(blocks, speed):
            publisher.send_block(part)
            on_rows(len(part.times))
        for block in blocks:
            publisher.end(block.header.asset)
    print(f"Published {counted(rows, 'row')} of {counted(len(blocks), 'asset')} to {settings.topics.readings}")
