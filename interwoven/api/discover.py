"""The relations in a table of healthy readings."""

import warnings
from itertools import takewhile
from typing import Any

import pandas as pd
from msgspec import structs

from interwoven.api.monitor import Monitor
from interwoven.pipeline.learning.needs import FEWEST_FRAMES
from interwoven.pipeline.relations.model import Model
from interwoven.producers.playback import play
from interwoven.producers.tables.frames import has_times, histories_of
from interwoven.producers.tables.history import History
from interwoven.schemas.errors import InterwovenError
from interwoven.schemas.settings import Settings, settings_from
from interwoven.schemas.times import LATEST, to_datetime
from interwoven.schemas.wording import counted


def discover(frame: pd.DataFrame, **settings: Any) -> Model:
    """Learn from the whole table, as a monitor would from its learning period.

    Times come from the index or a `time` column; without either, each row is a frame. Keywords are settings:
    `degree`, `d`, `nd`, `recursive`, `targets`, and `sensor` for one sensor's own.
    """
    if not has_times(frame):
        frame = frame.set_axis(pd.date_range("2000-01-01", periods=len(frame), freq="s", tz="UTC"))
    checked = settings_from({"learn_until": to_datetime(LATEST), **settings})
    assets = histories_of(frame, "asset", checked.files)
    if len(assets) > 1:
        raise InterwovenError(f"the table has {len(assets)} assets: pass one asset's rows at a time")
    model = learned(assets[0], checked, LATEST)
    if unknown := {*settings.get("targets", ()), *settings.get("sensor", ())} - model.profiles.keys():
        raise InterwovenError(f"the table has no usable sensor named {', '.join(sorted(unknown))}")
    return model


def learned(history: History, settings: Settings, end: int) -> Model:
    """From the rows before `end`."""
    monitor = Monitor(settings)
    blocks = takewhile(lambda block: block.times[0] < end, play([history]))
    monitor.update_blocks(block.rows(block.times < end) for block in blocks)
    monitor.flush()
    for reason, count in monitor.rejected.items():
        warnings.warn(f"left out {count:,} values as {reason}", stacklevel=3)
    model = monitor.model(history.name) if monitor.assets else None
    if model is None or model.frames < FEWEST_FRAMES:
        rows = counted(sum(int((block.times < end).sum()) for block in history.blocks()), "row")
        found = f", which make {model.frames}" if model else ""
        raise InterwovenError(
            f"relations need at least {FEWEST_FRAMES} frames; the table has {rows} to learn from{found}"
        )
    return structs.replace(model, provisional=False)
