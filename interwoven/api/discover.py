"""The relations in a table of healthy readings."""

import warnings
from typing import Any

import pandas as pd
from msgspec import structs

from interwoven.api.monitor import Monitor
from interwoven.pipeline.learning.period import FEWEST_FRAMES
from interwoven.pipeline.relations.model import Model
from interwoven.producers.playback import play
from interwoven.producers.tables import blocks_of, time_column
from interwoven.schemas.errors import InterwovenError
from interwoven.schemas.times import LATEST, to_datetime


def discover(frame: pd.DataFrame, **settings: Any) -> Model:
    """Learn from the whole table, as a monitor would from its learning period.

    Times come from the index or a `time` column; without either, each row is a frame. Keywords are settings:
    `degree`, `d`, `nd`, `recursive`, `targets`, and `sensor` for one sensor's own.
    """
    if not isinstance(frame.index, pd.DatetimeIndex) and time_column(frame) is None:
        frame = frame.set_axis(pd.date_range("2000-01-01", periods=len(frame), freq="s", tz="UTC"))
    blocks = blocks_of(frame, "asset")
    if len(blocks) > 1:
        raise InterwovenError(f"the table has {len(blocks)} assets: pass one asset's rows at a time")
    monitor = Monitor(**{"learn_until": to_datetime(LATEST), **settings})
    monitor.update_blocks(play(blocks, None))
    monitor.flush()
    for reason, count in monitor.rejected.items():
        warnings.warn(f"left out {count:,} values as {reason}", stacklevel=2)
    model = monitor.model(blocks[0].header.asset) if monitor.assets else None
    if model is None or model.frames < FEWEST_FRAMES:
        raise InterwovenError(f"relations need at least {FEWEST_FRAMES} frames; the table has {len(frame)} rows")
    if unknown := {*settings.get("targets", ()), *settings.get("sensor", ())} - model.profiles.keys():
        raise InterwovenError(f"the table has no usable sensor named {', '.join(sorted(unknown))}")
    return structs.replace(model, provisional=False)
