"""A self-organising map on a square grid, trained in batches, and the clusters among its units."""

from typing import NamedTuple

import numpy as np

from interwoven.pipeline.compiled import Floats, Ints

# A hundred units leave ten points to each in a sample of a thousand.
SIDE = 10
UNITS = SIDE**2

# The neighbourhood's radius in each pass, in units: wide while the map unfolds, and narrow while it fits.
RADII = np.geomspace(3, 0.6, 12)

# A cluster has at least this share of the points.
LEAST_SHARE = 0.04
MOST_CLUSTERS = 6

# Noise about one point has a silhouette below this. More clusters say more, so they may have this share of the best.
LEAST_SILHOUETTE = 0.25
NEARLY = 0.9

_PLACES = np.indices((SIDE, SIDE)).reshape(2, -1).T
_APART = ((_PLACES[:, None] - _PLACES) ** 2).sum(axis=2)


class Scale(NamedTuple):
    """Each column from 0 to 1. Its ends are cut off, so that a few wild values do not squeeze the rest."""

    low: Floats
    high: Floats

    @classmethod
    def of(cls, values: Floats) -> Scale:
        (least, low, high, most) = np.quantile(values, [0, 0.01, 0.99, 1], axis=0)
        return cls(np.where(high > low, low, least), np.where(high > low, high, most))

    def points(self, values: Floats) -> Floats:
        return np.clip((values - self.low) / np.where(self.high > self.low, self.high - self.low, 1), 0, 1)


def trained(points: Floats) -> Floats:
    """[unit, column] from [point, column]. It starts on the plane of the first two principal components."""
    mean = points.mean(axis=0)
    variances, directions = np.linalg.eigh((points - mean).T @ (points - mean) / len(points))
    axes = (directions * np.sqrt(np.maximum(variances, 0))).T[::-1][:2]
    axes *= np.copysign(1, axes.sum(axis=1, keepdims=True))
    units = mean + (4 * _PLACES[:, : len(axes)] / (SIDE - 1) - 2) @ axes
    for radius in RADII:
        units = _moved(units, points, np.exp(-_APART / (2 * radius**2)))
    return units


def distances(units: Floats, points: Floats) -> Floats:
    """[point, unit], squared and less the point's own length. A column that a point lacks does not count."""
    known = np.hstack([np.where(is_known := points == points, points, 0), is_known], dtype="f4")
    return np.asarray(known @ np.hstack([-2 * units, units**2], dtype="f4").T)


def nearest(units: Floats, points: Floats) -> Ints:
    return np.asarray(distances(units, points).argmin(axis=1))


def u_matrix(units: Floats) -> Floats:
    """Each unit's mean distance from those beside it. A ridge parts two clusters."""
    beside = _APART == 1
    return np.asarray((np.linalg.norm(units[:, None] - units, axis=2) * beside).sum(axis=1) / beside.sum(axis=1))


def clusters(units: Floats, points: Floats) -> Ints:
    """The cluster of each unit: k-means, each new centre from splitting the widest cluster, and k by the silhouette."""
    hits, centres = np.bincount(nearest(units, points), minlength=len(units)), points.mean(axis=0, keepdims=True)
    found = [(LEAST_SILHOUETTE, np.zeros(len(units), np.int64))]
    for count in range(2, MOST_CLUSTERS + 1):
        offsets = np.sqrt(hits)[:, None] * (units - centres[own := nearest(centres, units)])
        widest = np.bincount(own, (offsets**2).sum(axis=1)).argmax()
        along = 1e-3 * np.linalg.eigh(offsets[own == widest].T @ offsets[own == widest])[1][:, -1]
        centres = np.vstack([np.delete(centres, widest, axis=0), centres[widest] - along, centres[widest] + along])
        for _ in range(6):
            centres = _moved(centres, units, np.eye(count), hits)
        if np.bincount(nearest(centres, units), hits, count).min() >= LEAST_SHARE * len(points):
            found.append((_silhouette(centres, points), nearest(centres, units)))
    enough = max(NEARLY * max(score for score, _ in found), LEAST_SILHOUETTE)
    return next(labels for score, labels in reversed(found) if score >= enough)


# unit ← Σ pull(unit, winner)·point / Σ pull(unit, winner)
def _moved(units: Floats, points: Floats, pull: Floats, hits: Ints | None = None) -> Floats:
    """Each point counts as often as its `hits`."""
    winners, width = nearest(units, points), points.shape[1]
    cells = (winners[:, None] * width + np.arange(width)).ravel()
    sums = np.bincount(cells, (points if hits is None else points * hits[:, None]).ravel(), units.size).reshape(
        units.shape
    )
    weights = (pull @ np.bincount(winners, hits, len(units)))[:, None]
    return np.asarray(np.divide(pull @ sums, weights, out=units.copy(), where=weights > 0))


# 1 − (distance to the nearest centre) / (distance to the next)
def _silhouette(centres: Floats, points: Floats) -> float:
    apart = np.sort(distances(centres, points), axis=1)[:, :2] + (points**2).sum(axis=1, keepdims=True)
    return float(1 - np.sqrt(np.maximum(apart[:, 0], 0) / np.maximum(apart[:, 1], 1e-12)).mean())
