"""The readings that every program gets: assets whose sensors are driven by a few hidden causes."""

import numpy as np
import pandas as pd
from scipy.signal import lfilter

from interwoven.pipeline.compiled import Floats
from interwoven.schemas.times import SECOND

START = 1_700_000_000 * SECOND


def sensor_names(count: int) -> list[str]:
    return [f"sensor_{number:02}" for number in range(count)]


SENSORS = sensor_names(50)


class Feed:
    """A frame a second. Most sensors are mixes of the causes, and every fifth is a product of two."""

    def __init__(self, assets: int, seed: int = 0, sensors: int = len(SENSORS)) -> None:
        self._rng, causes = np.random.default_rng(seed), min(sensors // 3, 8)
        self._mix = self._rng.normal(size=(assets, causes, sensors))
        self._state = 0.8 * self._rng.normal(size=(assets, 1, causes))

    def next_rows(self, frames: int) -> Floats:
        """[asset, frame, sensor]"""
        shocks = self._rng.normal(size=(len(self._mix), frames, self._mix.shape[1]))
        causes, self._state = lfilter([0.6], [1, -0.8], shocks, axis=1, zi=self._state)
        rows = 50 + causes @ self._mix
        rows[..., ::5] = rows[..., 1::5] * rows[..., 2::5] / 50
        return np.asarray((rows + self._rng.normal(0, 0.05, rows.shape)).round(3))


def table_of(rows: int, seed: int, sensors: int = len(SENSORS), step: str = "s") -> pd.DataFrame:
    times = pd.date_range(pd.Timestamp(START, unit="us", tz="UTC"), periods=rows, freq=step, name="time")
    return pd.DataFrame(Feed(1, seed, sensors).next_rows(rows)[0], times, sensor_names(sensors))
