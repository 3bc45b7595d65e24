"""The readings that every contestant gets: assets of 50 sensors driven by a few hidden causes."""

from collections.abc import Iterator
from typing import Literal

import msgspec
import numpy as np
from numpy.typing import NDArray

from interwoven.schemas.times import SECOND, format_time

SENSORS = [f"sensor_{number:02}" for number in range(50)]
CAUSES = 8
START = 1_700_000_000 * SECOND

Shape = Literal["rows", "tags", "narrow"]


class Feed:
    """A frame a second. Most sensors are mixes of the causes, and every fifth is a product of two."""

    def __init__(self, assets: int) -> None:
        self._rng = np.random.default_rng(0)
        self._names = [f"asset-{number}" for number in range(assets)]
        self._mix = self._rng.normal(size=(assets, CAUSES, len(SENSORS)))
        self._causes = self._rng.normal(size=(assets, CAUSES))
        self._frame = 0

    def messages(self, frames: int, shape: Shape) -> Iterator[tuple[str, bytes]]:
        """Keys and JSON readings, with the assets taking turns."""
        for _ in range(frames):
            time = format_time(START + self._frame * SECOND)
            for name, row in zip(self._names, self.next_rows().tolist(), strict=True):
                pairs = zip(SENSORS, row, strict=True)
                if shape == "narrow":  # As a plant has it, keyed by tag.
                    for tag, value in pairs:
                        yield tag, msgspec.json.encode({"machine": name, "tag": tag, "value": value, "ts": time})
                    continue
                for values in [dict(pairs)] if shape == "rows" else ({sensor: value} for sensor, value in pairs):
                    yield name, msgspec.json.encode({"asset": name, "time": time, "values": values})

    def next_rows(self) -> NDArray[np.float64]:
        self._frame += 1
        self._causes = 0.8 * self._causes + 0.6 * self._rng.normal(size=self._causes.shape)
        rows = 50 + np.einsum("ac,acs->as", self._causes, self._mix)
        rows[:, ::5] = rows[:, 1::5] * rows[:, 2::5] / 50
        return np.asarray((rows + self._rng.normal(0, 0.05, rows.shape)).round(3))
