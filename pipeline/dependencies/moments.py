"""Exponentially weighted means and covariances of an asset's sensors, updated for as long as it runs."""

import math

import numpy as np

from interwoven.pipeline.compiled import Floats, Ints, step
from interwoven.pipeline.state import Arrays
from interwoven.schemas.settings import AssetSettings
from interwoven.schemas.times import DAY, parse_duration

# The default half-life is the longer of these: a daily cycle, and enough frames for a correlation good to ±0.02.
HALF_LIFE_TIME = DAY
HALF_LIFE_FRAMES = 1000

# An update costs sensors², so an asset with more than 22 sensors uses every k-th frame, k = 1 + sensors² // this.
PRODUCTS_PER_FRAME = 512


def forgetting(settings: AssetSettings, step: int) -> float:
    """The share of its weight that an observation keeps with each frame."""
    if settings.half_life:
        return float(0.5 ** (step / parse_duration(settings.half_life)))
    return float(0.5 ** (1 / max(HALF_LIFE_TIME / step, HALF_LIFE_FRAMES)))


# w ← λ·w + 1,  a = 1/w,  δ = x − mean,  mean ← mean + a·δ,  C ← (1 − a)·(C + a·δ·δᵀ)
# A missing sensor has a = 0, which leaves its row and column alone. A pair takes the smaller a of the two.
@step
def update_moments(arrays: Arrays) -> None:
    head = arrays.head[0]
    stride = 1 + head.expected**2 // PRODUCTS_PER_FRAME
    if head.count % stride:
        return
    frame, kept = arrays.history[(head.count - 1) % len(arrays.history)], head.forgetting**stride
    deviation, share = arrays.work[0], arrays.work[1]
    for column in range(len(frame)):
        deviation[column] = share[column] = 0.0
        if not math.isnan(frame[column]):
            sensor = arrays.sensors[column]
            sensor.weight = kept * sensor.weight + 1
            share[column] = 1 / sensor.weight
            if sensor.weight == 1:
                arrays.mean[column] = frame[column]
            deviation[column] = frame[column] - arrays.mean[column]
            arrays.mean[column] += share[column] * deviation[column]
    for column in range(len(frame)):
        row, own_share, own_deviation = arrays.covariance[column], share[column], deviation[column]
        for other in range(column + 1):
            a = min(own_share, share[other])
            row[other] = (1 - a) * (row[other] + a * own_deviation * deviation[other])


def covariance_of(arrays: Arrays, columns: Ints) -> Floats:
    pairs = np.maximum.outer(columns, columns), np.minimum.outer(columns, columns)
    return np.asarray(arrays.covariance[pairs])


def correlation_of(covariance: Floats) -> Floats:
    """NaN where a sensor has not varied."""
    spread = np.sqrt(np.diag(covariance))
    spread[spread == 0] = np.nan
    return np.asarray(np.clip(covariance / np.outer(spread, spread), -1, 1))
