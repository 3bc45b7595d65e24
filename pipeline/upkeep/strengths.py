"""Notices that an asset's structure has changed: a sensor has come to move with others, or has ceased to."""

import numpy as np
from msgspec import Struct

from interwoven.pipeline.dependencies.moments import correlation_of, covariance_of
from interwoven.pipeline.state import Arrays

# Strengths kept for each sensor, a half-life apart. The first few stay for good, so that a slow change adds up.
KEPT = 32
FIRST = 4

# Page-Hinkley, in hundredths of a correlation: the change that is ignored, and the sum of the rest that is a drift.
IGNORED = 5
DRIFT = 50


class Strengths(Struct):
    """Each sensor's strongest running correlation. Detectors are run over these afresh, so state stays plain data."""

    series: dict[str, list[int]] = {}

    def add(self, arrays: Arrays, columns: dict[str, int], sensors: list[str]) -> list[str]:
        """Returns the sensors whose strength has drifted."""
        correlation = correlation_of(covariance_of(arrays, np.array([columns[name] for name in sensors], np.int64)))
        strongest = np.nan_to_num(np.abs(correlation) - np.eye(len(sensors))).max(axis=1, initial=0)
        for name, strength in zip(sensors, strongest.tolist(), strict=True):
            series = self.series.setdefault(name, [])
            series.append(round(100 * strength))
            if len(series) > KEPT:
                del series[FIRST]
        return [name for name in sensors if _has_drifted(self.series[name])]


def _has_drifted(series: list[int]) -> bool:
    if len(series) < FIRST or max(series) - min(series) <= 2 * IGNORED:
        return False
    from river.drift import PageHinkley  # It takes a second to import, and a steady asset never needs it.

    detector = PageHinkley(min_instances=FIRST, delta=IGNORED, threshold=DRIFT)
    for strength in series:
        detector.update(strength)
        if detector.drift_detected:
            return True
    return False
