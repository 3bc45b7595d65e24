"""The series of each asset, within limits on their number."""

import logging
from collections.abc import Callable, Iterable, Iterator, Mapping
from itertools import islice
from typing import NamedTuple
from weakref import WeakKeyDictionary

from prometheus_client.core import GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from interwoven.pipeline.asset import Asset
from interwoven.pipeline.dependencies.information import strongest_edges
from interwoven.pipeline.readouts import edges_of, residuals_of
from interwoven.pipeline.status import status_of
from interwoven.pipeline.upkeep.configure import waiting_keys
from interwoven.schemas.times import SECOND

log = logging.getLogger(__name__)

# Once a worker has this many series of assets, further assets get only those of their open incidents.
MOST_SERIES = 200_000

# Assets that have sent too little to start, as invented names have, and that get series all the same.
MOST_NEWCOMERS = 200

# Series of each per-sensor metric, for one asset.
ASSET_DETAIL_SERIES = 200

# Edges of mutual information that are exported: those at least this strong, found anew after so many glimpses.
LEAST_INFORMATION = 0.5
NEW_GLIMPSES = 32

# Unwatched sensors that are named for one asset. Its coverage counts them all.
UNWATCHED_SERIES = 10

# name: (labels beside the asset, help)
_ASSET_METRICS = {
    "asset_status": (["status", "cause"], "1 for the asset's present status"),
    "asset_learning_progress_ratio": ([], "How much of its learning the asset has done"),
    "asset_score": ([], "The asset's worst residual over its tolerance; above 1 is abnormal"),
    "asset_last_reading_timestamp_seconds": ([], "The time in the asset's newest reading"),
    "asset_silence_seconds": ([], "How long no message of the asset has arrived, whatever the consumer's lag"),
    "asset_step_seconds": ([], "The time between the asset's frames"),
    "asset_split": (["partition"], "1 for each partition of an asset that is on several"),
    "asset_setting_waiting": (["setting"], "1 for a changed setting that is not in effect yet"),
    "asset_last_alert_timestamp_seconds": ([], "When the asset's newest alert fired"),
    "asset_surplus_readings": ([], "Readings unused because their sensor had a value in that frame already"),
    "asset_coverage_ratio": ([], "The share of the asset's sensors that are learned and sound"),
    "alert_active": (["id", "severity"], "1 while the incident is open"),
    "alert_info": (["id", "kind", "acknowledged", "summary", "regime"], "1 for what is known of an open incident now"),
    "alert_ended": (["id", "severity", "summary"], "1 for an incident that ended in the last hour of the asset's time"),
    "sensor_unwatched": (["sensor", "cause"], "1 for a sensor that is missing, frozen, noisy, out of range or new"),
    "alert_suspect": (["sensor"], "The sensor's rank among an open incident's suspects; 1 is the likeliest"),
    "sensor_value": (["sensor"], "The sensor's value when it was last judged; for a counter, its rise"),
    "sensor_tolerance": (["sensor"], "How far the residual may be from zero, in the sensor's units"),
    "sensor_residual": (["sensor"], "Actual less expected, in the sensor's units"),
    "sensor_score": (["sensor"], "The sensor's residual over its tolerance; above 1 is abnormal"),
    "dependency_correlation": (["source", "target"], "The present correlation along an edge of the dependency graph"),
    "dependency_information": (["source", "target", "lag"], "Mutual information, on the scale of a correlation"),
    "relation_info": (["sensor", "form", "provisional", "equation"], "1 for each relation between sensors"),
}

_Series = tuple[str, list[str], float]


class Surroundings(NamedTuple):
    """What a worker knows of its assets beyond their own state."""

    read_until: Mapping[int, float] = {}  # By partition.
    splits: Mapping[str, list[int]] = {}


class AssetCollector(Collector):
    def __init__(
        self, assets: Callable[[], list[Asset]], surroundings: Callable[[], Surroundings], detail_sensors: int
    ) -> None:
        self._assets, self._surroundings, self._detail_sensors = assets, surroundings, detail_sensors
        self._has_failed = False
        self._edges: WeakKeyDictionary[Asset, tuple[int, list[_Series]]] = WeakKeyDictionary()

    def collect(self) -> Iterable[Metric]:
        families = {
            name: GaugeMetricFamily(f"interwoven_{name}", meaning, labels=["asset", *labels])
            for name, (labels, meaning) in _ASSET_METRICS.items()
        }
        assets, surroundings = self._assets(), self._surroundings()
        shown = [asset for asset in assets if not asset.is_newcomer]
        shown.sort(key=lambda asset: (not asset.tracker.incidents, asset.name))
        shown += [asset for asset in assets if asset.is_newcomer][:MOST_NEWCOMERS]
        copies: dict[str, list[Asset]] = {}
        for asset in shown:
            copies.setdefault(asset.name, []).append(asset)
        count, omitted, detail_room = 0, len(assets) - len(shown), self._detail_sensors
        for name, own in copies.items():
            series = list(_incidents(own))
            if count < MOST_SERIES:
                asset = max(own, key=lambda asset: asset.heard)
                series += self._described(asset, detail_room > 0 and not asset.failure, surroundings)
                detail_room -= min(len(asset.columns), ASSET_DETAIL_SERIES)
            else:
                omitted += 1
            count += len(series)
            for metric, labels, value in series:
                families[metric].add_metric([name, *labels], value)
        meaning = "Assets that have no series but those of open incidents, as a limit was reached"
        return [*families.values(), GaugeMetricFamily("interwoven_assets_omitted", meaning, omitted)]

    def _described(self, asset: Asset, is_whole: bool, surroundings: Surroundings) -> list[_Series]:
        try:
            return [
                *_overview(asset, surroundings),
                *_detail(asset, is_whole),
                *(self._information(asset) if is_whole else ()),
            ]
        except Exception:  # One asset must not take the others' series with it.
            if not self._has_failed:
                log.exception("cannot describe %r", asset.name, extra={"event": "failure", "asset": asset.name})
            self._has_failed = True
            return [("asset_status", ["degraded", "failed"], 1)]

    def _information(self, asset: Asset) -> list[_Series]:
        if not (running := asset.running):
            return []
        edition = int(running.arrays.head[0]["glimpses"]) // NEW_GLIMPSES
        if asset not in self._edges or self._edges[asset][0] != edition:
            columns = dict(islice(asset.columns.items(), len(running.arrays.sensors)))
            edges = islice(strongest_edges(running.arrays, columns), ASSET_DETAIL_SERIES)
            strong = (one for one in edges if one.strength >= LEAST_INFORMATION)
            self._edges[asset] = (
                edition,
                [("dependency_information", [a, b, str(lag)], size) for a, b, size, lag in strong],
            )
        return self._edges[asset][1]


def _incidents(copies: list[Asset]) -> Iterator[_Series]:
    ranks: dict[str, int] = {}
    for alert in {alert.id: alert for asset in copies for alert in asset.tracker.alerts()}.values():
        yield "alert_active", [alert.id, alert.severity], 1
        acknowledged = str(alert.acknowledged_at is not None).lower()
        yield "alert_info", [alert.id, alert.kind, acknowledged, alert.summary, alert.regime], 1
        ranks |= {sensor: min(rank, ranks.get(sensor, rank)) for rank, sensor in enumerate(alert.suspects, 1)}
    for over in {over.id: over for asset in copies for over in asset.tracker.lately_over(asset.now)}.values():
        yield "alert_ended", [over.id, over.severity, over.summary], 1
    yield from (("alert_suspect", [sensor], rank) for sensor, rank in ranks.items())


def _overview(asset: Asset, surroundings: Surroundings) -> Iterator[_Series]:
    status, running, tracker = status_of(asset), asset.running, asset.tracker
    places = surroundings.splits.get(asset.name, [])
    yield "asset_status", ["degraded", "second_partition"] if places else [status.state, status.cause], 1
    yield from (("asset_split", [str(number)], 1) for number in places)
    yield from (("asset_setting_waiting", [key], 1) for key in waiting_keys(asset))
    if read_until := surroundings.read_until.get(asset.partition):
        yield "asset_silence_seconds", [], max(read_until - asset.heard / 1000, 0)
    yield "asset_learning_progress_ratio", [], status.progress
    if status.score is not None:
        yield "asset_score", [], status.score
        yield "asset_coverage_ratio", [], status.coverage
    yield from (("sensor_unwatched", list(pair), 1) for pair in list(status.unwatched.items())[:UNWATCHED_SERIES])
    if running:
        yield "asset_last_reading_timestamp_seconds", [], running.arrays.head[0]["newest"] / SECOND
        yield "asset_step_seconds", [], running.arrays.head[0]["step"] / SECOND
        yield "asset_surplus_readings", [], running.arrays.head[0]["surplus"]
    if tracker.last_fired is not None:
        yield "asset_last_alert_timestamp_seconds", [], tracker.last_fired / SECOND


def _detail(asset: Asset, is_whole: bool) -> Iterator[_Series]:
    """If not whole, only the residuals of any suspects."""
    most, suspects = ASSET_DETAIL_SERIES * is_whole, asset.tracker.suspects()
    if is_whole or suspects:
        for at, (sensor, value, residual, tolerance, score) in enumerate(residuals_of(asset)):
            if at < most or sensor in suspects:
                yield "sensor_value", [sensor], value
                yield "sensor_tolerance", [sensor], tolerance
                yield "sensor_residual", [sensor], residual
                yield "sensor_score", [sensor], score
    if is_whole:
        yield from (("dependency_correlation", [a, b], correlation) for a, b, correlation in edges_of(asset)[:most])
    if is_whole and asset.running and (model := asset.running.model):
        relations = islice((one for one in model.relations if one.terms), most)
        for sensor, form, equation in dict.fromkeys((one.target.sensor, one.form, one.equation) for one in relations):
            yield "relation_info", [sensor, form, str(model.provisional).lower(), equation], 1
