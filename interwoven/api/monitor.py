"""The engine in the user's own process."""

import time as clock
from collections import Counter, deque
from collections.abc import Iterable, Mapping
from datetime import datetime
from typing import Any, NamedTuple

import pandas as pd

from interwoven.pipeline.asset import Asset
from interwoven.pipeline.engine import Engine
from interwoven.pipeline.relations.model import Model
from interwoven.pipeline.status import Status, dependencies_of, status_of
from interwoven.producers.playback import play
from interwoven.producers.tables import block_of, blocks_of, header_of
from interwoven.schemas.alert import Alert, AlertLog
from interwoven.schemas.block import Block
from interwoven.schemas.errors import InterwovenError
from interwoven.schemas.rejection import Rejection
from interwoven.schemas.settings import Settings, settings_from

RECENT_REJECTIONS = 100


class Dependencies(NamedTuple):
    mean: "pd.Series[float]"
    covariance: pd.DataFrame
    correlation: pd.DataFrame


class Monitor:
    """Learns and watches any number of assets, exactly as a worker does.

    Keywords are the keys of the settings file, such as `Monitor(learn_for="12h", targets=["flow"])`.
    """

    def __init__(self, settings: Settings | None = None, /, **keys: Any) -> None:
        self.engine = Engine(settings or settings_from(keys), provisional_fits=False)
        self._log = AlertLog()
        self.rejected: Counter[str] = Counter()  # Values, by reason.
        self.rejections: deque[Rejection] = deque(maxlen=RECENT_REJECTIONS)

    def update(self, asset: str, time: datetime | str, values: Mapping[str, float | None]) -> list[Alert]:
        """Take one reading. Returns the alerts that it opened, changed or resolved."""
        return self.update_blocks([block_of(asset, time, values)])

    def update_frame(self, frame: pd.DataFrame, asset: str = "asset") -> list[Alert]:
        """Take a table with times in its index or a `time` column. An `asset` column overrides `asset`."""
        return self.update_blocks(play(blocks_of(frame, asset), None))

    def update_blocks(self, blocks: Iterable[Block]) -> list[Alert]:
        events = []
        for block in blocks:
            output = self.engine.process_blocks([block], clock.time_ns() // 1000)
            events += output.events
            self.rejections += output.rejections
            for rejection in output.rejections:
                self.rejected[rejection.reason] += rejection.count
        return self._log.add(events)

    def flush(self) -> list[Alert]:
        """The feeds have ended: close the frames that are waiting for later readings."""
        return self.update_blocks(Block.marker(header_of(asset, flush=True)) for asset in self.assets)

    @property
    def assets(self) -> list[str]:
        return list(self.engine.roster.by_name)

    @property
    def alerts(self) -> list[Alert]:
        """Every alert so far, oldest first. An open one has no `resolved_at`."""
        return self._log.alerts()

    def status(self, asset: str = "asset") -> Status:
        return status_of(self._asset(asset))

    def model(self, asset: str = "asset") -> Model | None:
        """The asset's relations. While it learns, provisional ones fitted now; before its first frame, None."""
        found = self._asset(asset)
        return found.fit(provisional=True) if found.learning else found.running.model if found.running else None

    def dependencies(self, asset: str = "asset") -> Dependencies:
        """The running mean, covariance and correlation of the asset's sensors."""
        found = dependencies_of(self._asset(asset))
        square = (
            pd.DataFrame(matrix, found.sensors, found.sensors) for matrix in (found.covariance, found.correlation)
        )
        return Dependencies(pd.Series(found.mean, found.sensors), *square)

    def _asset(self, name: str) -> Asset:
        if name not in self.engine.roster.by_name:
            raise InterwovenError(f"no reading of {name!r} has come; the assets are {self.assets[:10]}")
        return self.engine.roster.by_name[name]
