"""Lines an outcome up with the settings of its asset and of that asset's neighbours."""

from collections.abc import Mapping, Sequence

import numpy as np
from scipy.fft import prev_fast_len

from interwoven.pipeline.compiled import Ints
from interwoven.pipeline.influence.finding import Case
from interwoven.pipeline.influence.means import Means
from interwoven.pipeline.influence.series import Series

# With fewer values of an outcome than this, the shifts say too little of chance.
FEWEST_VALUES = 200

# Delays that are tried, in steps: by default, at most, and as a share of the values.
USUAL_LAG = 16
LONGEST_LAG = 128
LAG_SHARE = 0.1

# Steps of all the series that are kept for the next case. Each takes about 80 bytes.
MOST_KEPT = 1_000_000


class Cases:
    """Neighbours mostly share a time axis, and so the work on their series."""

    def __init__(self, longest_lag: int | None) -> None:
        self._longest_lag, self._size = longest_lag, 0
        self._kept: dict[tuple[object, ...], Series] = {}

    def of(self, asset: str, outcome: str, neighbours: Sequence[str], means: Mapping[str, Means]) -> Case | None:
        own = means[asset]
        buckets = own.buckets(outcome, own.step)
        if len(buckets) < FEWEST_VALUES:
            return None
        step = own.step * int(np.median(np.diff(buckets)))  # An outcome may be measured seldom.
        buckets = np.unique(own.buckets(outcome, step))
        lag = USUAL_LAG if self._longest_lag is None else -(-self._longest_lag // step)
        lag = min(lag, LONGEST_LAG, int(LAG_SHARE * len(buckets)))
        # Of a long gap, only the end is kept, from which a delay could still reach a value.
        axis = np.unique(buckets[:, None] - np.arange(lag + 1))
        axis = axis[-prev_fast_len(len(axis), real=True) :]
        mark = step, hash(axis.tobytes())

        def settings_of(name: str) -> list[Series]:
            return [self._series(name, sensor, means[name], axis, mark) for sensor in means[name].names(outcomes=False)]

        others = [series for name in neighbours for series in settings_of(name)]
        return Case(own.series(asset, outcome, step, axis), settings_of(asset), others, step, lag)

    def _series(self, asset: str, sensor: str, means: Means, axis: Ints, mark: tuple[int, int]) -> Series:
        if (key := (asset, sensor, means.added, mark)) not in self._kept:
            if self._size > MOST_KEPT:
                self._kept, self._size = {}, 0
            self._kept[key], self._size = means.series(asset, sensor, mark[0], axis), self._size + len(axis)
        return self._kept[key]
