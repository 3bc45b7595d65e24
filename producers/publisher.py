"""Publishes readings to Kafka, packed in blocks."""

from collections.abc import Mapping
from datetime import datetime
from types import TracebackType
from typing import Self

import pandas as pd

from interwoven.producers.client.sending import Sender
from interwoven.producers.playback import play
from interwoven.producers.tables.frames import histories_of
from interwoven.producers.tables.history import header_of
from interwoven.producers.tables.singles import block_of
from interwoven.schemas.block import Block, encode_block, parts_of
from interwoven.schemas.settings import Settings, settings_from


class Publisher:
    """Sends readings to the readings topic, keyed by asset.

    Sending waits only while 32 MB are unacknowledged. If Kafka does not take a message, a later call raises
    `InterwovenError`, `flush` or `close` at the latest. Use it from one thread.
    """

    def __init__(self, bootstrap: str | Settings, topic_prefix: str = "interwoven") -> None:
        if not isinstance(bootstrap, Settings):
            bootstrap = settings_from({"bootstrap": bootstrap, "topic_prefix": topic_prefix})
        self._topic, self._files = bootstrap.topics.readings, bootstrap.files
        self._sender = Sender(bootstrap, self._topic)

    def send(self, asset: str, time: datetime | str, values: Mapping[str, float | str | None]) -> None:
        """One reading. A time without a zone is UTC."""
        self.send_block(block_of(asset, time, values))

    def send_frame(self, frame: pd.DataFrame, asset: str = "asset") -> None:
        """A table with times in its index or a `time` column. An `asset` column overrides `asset`."""
        for block in play(histories_of(frame, asset, self._files)):
            self.send_block(block)

    def send_block(self, block: Block) -> None:
        for part in parts_of(block):
            self._sender.send(self._topic, block.header.asset.encode(), encode_block(part))

    def end(self, asset: str) -> None:
        """Say that the asset's feed ends here, so that its last frames need not wait for later readings."""
        self.send_block(Block.marker(header_of(asset, flush=True)))

    def flush(self) -> None:
        """Wait until Kafka has acknowledged everything sent."""
        self._sender.flush()

    def close(self) -> None:
        self._sender.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: TracebackType | None) -> None:
        self._sender.close(wait=not isinstance(error, KeyboardInterrupt))
