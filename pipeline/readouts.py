"""An asset's figures as they are now. These functions only read, and are safe beside a thread that runs the engine."""

from typing import Any, NamedTuple

import numpy as np

from interwoven.pipeline.asset import Asset
from interwoven.pipeline.compiled import Floats
from interwoven.pipeline.dependencies.information import ties_of
from interwoven.pipeline.dependencies.moments import correlation_of, covariance_of
from interwoven.pipeline.frames.grid import time_of
from interwoven.pipeline.relations.model import CLARITY
from interwoven.pipeline.state import Arrays

# Before there is any model, each sensor's edge is its strongest correlation, if it is at least this.
LEAST_CORRELATION = 0.7


class Dependencies(NamedTuple):
    sensors: list[str]
    mean: Floats
    covariance: Floats

    @property
    def correlation(self) -> Floats:
        return correlation_of(self.covariance)


class Residual(NamedTuple):
    sensor: str
    value: float
    residual: float  # Actual less expected, in the sensor's units.
    tolerance: float
    score: float  # The highest of all its relations.


class Edge(NamedTuple):
    source: str
    target: str
    correlation: float


class Peak(NamedTuple):
    score: float
    sensor: str
    time: int


def peak_of(asset: Asset) -> Peak | None:
    """The highest score since learning ended."""
    running = asset.running
    if not running or not running.model or not running.arrays.head[0]["peak_score"]:
        return None
    head = running.arrays.head[0]
    sensor = list(asset.columns)[head["peak_column"]]
    return Peak(float(head["peak_score"]), sensor, time_of(running.arrays, head["peak_index"]))


def blind_shares(asset: Asset) -> dict[str, float]:
    """For each learned sensor, the share of monitored frames that had other readings and lacked it."""
    running = asset.running
    if not running or not running.model or not running.arrays.head[0]["watched"]:
        return {}
    shares = running.arrays.sensors["missed"] / running.arrays.head[0]["watched"]
    return {name: float(shares[asset.columns[name]]) for name in running.model.profiles}


def dependencies_of(asset: Asset) -> Dependencies:
    running = asset.running
    if running is None:
        return Dependencies([], np.empty(0), np.empty((0, 0)))
    weights = running.arrays.sensors["weight"]
    sensors = [name for name in reporting_sensors(asset, running.arrays) if weights[asset.columns[name]]]
    columns = np.array([asset.columns[name] for name in sensors], np.int64)
    return Dependencies(sensors, running.arrays.mean[columns], covariance_of(running.arrays, columns))


def information_of(asset: Asset) -> Floats:
    """Between the sensors of its dependencies, at whichever lag it is highest, on the scale of a correlation."""
    columns = {name: asset.columns[name] for name in dependencies_of(asset).sensors}
    rows = [one.strength.max(axis=1) for one in ties_of(asset.running.arrays, columns)] if asset.running else []
    return np.asarray(np.reshape(rows, (len(columns), len(columns))) + np.eye(len(columns)))


def residuals_of(asset: Asset) -> list[Residual]:
    """For each sensor, by the clearest of its relations that are out of tolerance, or else the clearest of all."""
    if not (running := asset.running) or not running.model:
        return []
    monitors, scores, shown = running.arrays.relations, dict[str, float](), dict[str, tuple[Any, ...]]()
    is_out = (monitors["score"] > 1) | (monitors["incident"] >= 0)
    windows = np.arange(len(monitors)), monitors["scores"].argmax(axis=1) * is_out
    columns = (monitors["last_actual"], monitors["means"][windows], monitors["limits"][windows], monitors["score"])
    rows = zip(running.model.relations, monitors["seen"].tolist(), *(one.tolist() for one in columns), strict=True)
    for relation, seen, value, residual, limit, score in rows:
        if seen:
            sensor, rank = relation.target.sensor, (score <= 1, CLARITY[relation.form], relation.error)
            scores[sensor] = max(score, scores.get(sensor, score))
            shown[sensor] = min(own := (rank, value, residual, limit), shown.get(sensor, own))
    return [Residual(name, value, off, limit, scores[name]) for name, (_, value, off, limit) in shown.items()]


def edges_of(asset: Asset) -> list[Edge]:
    """The sparse dependency graph, with each edge's correlation now. A pair of sensors appears once."""
    dependencies, model = dependencies_of(asset), asset.model
    place, correlation = {name: at for at, name in enumerate(dependencies.sensors)}, dependencies.correlation
    if model:
        pairs = model.edges()
    else:
        strength, names = np.nan_to_num(np.abs(correlation) - np.eye(len(place))), dependencies.sensors
        pairs = [(names[row.argmax()], names[at]) for at, row in enumerate(strength) if row.max() >= LEAST_CORRELATION]
    edges: dict[frozenset[str], Edge] = {}
    for source, target in pairs:
        if source != target and source in place and target in place:
            edge = Edge(source, target, float(correlation[place[source], place[target]]))
            edges.setdefault(frozenset((source, target)), edge)
    return list(edges.values())


def reporting_sensors(asset: Asset, arrays: Arrays) -> list[str]:
    readings = arrays.sensors["readings"].tolist()
    return sorted(name for name, count in zip(asset.columns, readings, strict=False) if count)
