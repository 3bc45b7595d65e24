"""The engine as a river anomaly detector."""

from collections.abc import Mapping
from datetime import datetime
from typing import Any

from river.base import AnomalyDetector

from interwoven.api.monitor import Monitor
from interwoven.pipeline.asset import Asset
from interwoven.pipeline.learning.needs import FEWEST_FRAMES
from interwoven.pipeline.preview import note_gap, score_as_next_frame
from interwoven.pipeline.relations.model import Model
from interwoven.producers.tables.frames import block_of
from interwoven.producers.tables.history import header_of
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
        self._rows = 0
        self._scored: Block | None = None  # The first sample that was scored since the last was learned.

    def learn_one(self, x: Mapping[Any, Any]) -> None:
        block = self._block(x)
        if self._follows_gap(block) and self._asset:
            note_gap(self._asset)
        self._monitor.update_blocks([block, Block.marker(header_of(_ASSET, flush=True))])
        self._rows, self._scored = self._rows + 1, None

    def score_one(self, x: Mapping[Any, Any]) -> float:
        block = self._block(x)
        after_gap, values = self._follows_gap(block), dict(zip(block.header.sensors, block.values[0], strict=True))
        self._scored = self._scored or block
        return score_as_next_frame(self._asset, values, after_gap) if self._asset else 0.0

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
        return block_of(_ASSET, _time(self._rows), {str(feature): value for feature, value in x.items()})


def _time(row: int) -> datetime:
    return to_datetime(row * SECOND)
