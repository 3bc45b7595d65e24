"""The engine as a river anomaly detector."""

import math
from collections.abc import Mapping
from datetime import datetime
from typing import Any

from river.base import AnomalyDetector

from interwoven.api.monitor import Monitor
from interwoven.pipeline.asset import Asset
from interwoven.pipeline.learning.needs import FEWEST_FRAMES
from interwoven.pipeline.preview import Preview, is_waiting, note_gap
from interwoven.pipeline.relations.model import Model
from interwoven.producers.tables.singles import block_of
from interwoven.schemas.alert import Alert
from interwoven.schemas.block import Block
from interwoven.schemas.errors import InterwovenError
from interwoven.schemas.times import SECOND, to_datetime

_ASSET = "asset"


class RelationDetector(AnomalyDetector):  # type: ignore[misc]
    """Learns relations between features from the first samples, then scores how far each sample is from them.

    Samples are taken as frames a second apart from 1970 on. A score above 1 is abnormal.
    """

    def __init__(self, learn_rows: int = 1000, sensitivity: float = 1.0, degree: int | None = None) -> None:
        if learn_rows < FEWEST_FRAMES:
            raise InterwovenError(f"learn_rows must be at least {FEWEST_FRAMES}, not {learn_rows}")
        self.learn_rows, self.sensitivity, self.degree = learn_rows, sensitivity, degree
        self._monitor = Monitor(step="1s", learn_until=_time(learn_rows), sensitivity=sensitivity, degree=degree)
        self._rows, self._preview = 0, Preview()
        self._scored: Block | None = None  # The first sample that was scored since the last was learned.

    def learn_one(self, x: Mapping[Any, Any]) -> None:
        block = self._block(x)
        is_empty = all(map(math.isnan, block.values.flat))
        if (is_empty or self._follows_gap(block)) and self._asset:
            note_gap(self._asset)
        if not is_empty:
            self._monitor.update_blocks([block])
            if self._asset and is_waiting(self._asset):
                self._monitor.flush()
            self._rows += 1
        self._scored = None

    def score_one(self, x: Mapping[Any, Any]) -> float:
        block, asset = self._block(x), self._asset
        after_gap, self._scored = self._follows_gap(block), self._scored or block
        return self._preview.score(asset, block, after_gap) if asset else 0.0

    def _follows_gap(self, block: Block) -> bool:
        """Whether another sample was scored and not learned, as river's filters do with anomalies."""
        return self._scored is not None and self._scored.values.tobytes() != block.values.tobytes()

    @property
    def _asset(self) -> Asset | None:
        return self._monitor.engine.roster.by_name.get(_ASSET)

    @property
    def alerts(self) -> list[Alert]:
        return self._monitor.alerts

    @property
    def model(self) -> Model | None:
        return self._monitor.model(_ASSET) if self._rows else None

    def _block(self, x: Mapping[Any, Any]) -> Block:
        return block_of(_ASSET, _time(self._rows), x)


def _time(row: int) -> datetime:
    return to_datetime(row * SECOND)
