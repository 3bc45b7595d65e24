"""The summaries that a worker would have sent of recorded readings."""

from collections.abc import Iterable, Iterator, Mapping

import pandas as pd
from msgspec import structs

from interwoven.api.monitor import Monitor
from interwoven.pipeline.summaries.summariser import MOST_HELD_CELLS, Summariser
from interwoven.schemas.block import Block
from interwoven.schemas.settings import AssetSettings, Settings
from interwoven.schemas.summary import Summary
from interwoven.schemas.times import DAY, HOUR, LATEST, MINUTE, SECOND, to_datetime

type Tables = pd.DataFrame | Mapping[str, pd.DataFrame]

_ROUND = sorted(
    {*(n * unit for n in (1, 2, 5, 10, 30) for unit in (SECOND // 100, SECOND, MINUTE)), HOUR, 6 * HOUR, DAY}
)


def named_tables(readings: Tables) -> list[tuple[str, pd.DataFrame]]:
    """The public function calls `histories_of` on each itself, so that warnings point at the user's line."""
    return (
        [(str(name), one) for name, one in readings.items()] if isinstance(readings, Mapping) else [("asset", readings)]
    )


def round_duration(least: float) -> int:
    return next((size for size in _ROUND if size >= least), DAY)


def summaries_of(
    name: str, own: AssetSettings, settings: Settings, blocks: Iterable[Block], sample_every: int = 0
) -> Iterator[Summary]:
    """It never ends its learning, as no fit is needed."""
    monitor = Monitor(settings)
    monitor.engine.summariser = summariser = Summariser(monitor.engine.roster, sample_every)
    monitor.engine.roster.create(name, 0, structs.replace(own, learn_until=to_datetime(LATEST)))
    for block in blocks:
        monitor.update_blocks([block])
        yield from summariser.take() if summariser.held >= MOST_HELD_CELLS else ()
    monitor.flush()
    yield from summariser.take()
