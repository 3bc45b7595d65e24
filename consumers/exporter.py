"""Prometheus collectors. Series are built at each scrape from the assets held then, so none outlives its asset."""

from collections.abc import Callable, Iterable, Iterator
from typing import get_args

from prometheus_client import CollectorRegistry, ProcessCollector
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from interwoven.consumers.tally import Tally
from interwoven.pipeline.asset import Asset
from interwoven.pipeline.roster import Roster
from interwoven.pipeline.status import edges_of, residuals_of, status_of
from interwoven.schemas.rejection import Reason
from interwoven.schemas.times import SECOND

# Series of each per-sensor metric: for one worker, shared evenly among its assets, and for one asset.
DETAIL_SERIES = 10_000
ASSET_DETAIL_SERIES = 200

# Unwatched sensors that are named for one asset. Its coverage counts them all.
UNWATCHED_SERIES = 10

# name: (labels beside the asset, help)
_ASSET_METRICS = {
    "asset_status": (["status", "cause"], "1 for the asset's present status"),
    "asset_learning_progress_ratio": ([], "How much of its learning the asset has done"),
    "asset_score": ([], "The asset's worst residual over its tolerance; above 1 is abnormal"),
    "asset_last_reading_timestamp_seconds": ([], "The time in the asset's newest reading"),
    "asset_last_alert_timestamp_seconds": ([], "When the asset's newest alert fired"),
    "asset_surplus_readings": ([], "Readings unused because their sensor had a value in that frame already"),
    "asset_coverage_ratio": ([], "The share of the asset's sensors that are learned and sound"),
    "alert_active": (["id", "severity"], "1 while the incident is open"),
    "alert_info": (["id", "kind", "acknowledged"], "1 for what is known of an open incident now"),
    "sensor_unwatched": (["sensor", "cause"], "1 for a sensor that is missing, frozen, noisy, out of range or new"),
    "alert_suspect": (["sensor"], "The sensor's rank among an open incident's suspects; 1 is the likeliest"),
    "sensor_residual": (["sensor"], "Actual less expected, in the sensor's units"),
    "sensor_score": (["sensor"], "The sensor's residual over its tolerance; above 1 is abnormal"),
    "dependency_correlation": (["source", "target"], "The present correlation along an edge of the dependency graph"),
    "relation_info": (["sensor", "form", "provisional", "equation"], "1 for each relation between sensors"),
}

_Series = tuple[str, list[str], float]


def registry_of(roster: Roster, tally: Tally, lag: Callable[[], dict[int, int]] = dict) -> CollectorRegistry:
    registry = CollectorRegistry(auto_describe=True)
    ProcessCollector(registry=registry)
    registry.register(WorkCollector(roster, tally, lag))
    registry.register(AssetCollector(roster))
    return registry


class WorkCollector(Collector):
    def __init__(self, roster: Roster, tally: Tally, lag: Callable[[], dict[int, int]]) -> None:
        self._roster, self._tally, self._lag = roster, tally, lag

    def collect(self) -> Iterator[Metric]:
        tally = self._tally
        yield GaugeMetricFamily("interwoven_assets", "Assets on this worker", len(self._roster.by_name))
        yield CounterMetricFamily("interwoven_messages", "Messages processed", tally.messages)
        yield CounterMetricFamily("interwoven_alert_events", "Alerts opened, updated or resolved", tally.alert_events)
        for name, counts, meaning in (
            ("rejected", tally.rejections, "Messages refused in whole or in part"),
            ("rejected_values", tally.rejected_values, "Values refused; a message that cannot be read counts as one"),
        ):
            rejected = CounterMetricFamily(f"interwoven_{name}", meaning, labels=["reason"])
            for reason in get_args(Reason):  # From zero, or increase() would miss the first.
                rejected.add_metric([reason], counts[reason])
            yield rejected
        lag = GaugeMetricFamily("interwoven_consumer_lag_messages", "Messages not yet read", labels=["partition"])
        for partition, messages in sorted(self._lag().items()):
            lag.add_metric([str(partition)], messages)
        yield lag


class AssetCollector(Collector):
    def __init__(self, roster: Roster) -> None:
        self._roster = roster

    def collect(self) -> Iterable[Metric]:
        families = {
            name: GaugeMetricFamily(f"interwoven_{name}", meaning, labels=["asset", *labels])
            for name, (labels, meaning) in _ASSET_METRICS.items()
        }
        assets = list(self._roster.by_name.values())
        share = min(DETAIL_SERIES // max(len(assets), 1), ASSET_DETAIL_SERIES)
        for asset in assets:
            for name, labels, value in (*_overview(asset), *_detail(asset, share)):
                families[name].add_metric([asset.name, *labels], value)
        return families.values()


def _overview(asset: Asset) -> Iterator[_Series]:
    status, running, tracker = status_of(asset), asset.running, asset.tracker
    yield "asset_status", [status.state, status.cause], 1
    yield "asset_learning_progress_ratio", [], status.progress
    if status.score is not None:
        yield "asset_score", [], status.score
        yield "asset_coverage_ratio", [], status.coverage
    yield from (("sensor_unwatched", list(pair), 1) for pair in list(status.unwatched.items())[:UNWATCHED_SERIES])
    if running:
        yield "asset_last_reading_timestamp_seconds", [], running.arrays.head[0]["newest"] / SECOND
        yield "asset_surplus_readings", [], running.arrays.head[0]["surplus"]
    if tracker.last_fired is not None:
        yield "asset_last_alert_timestamp_seconds", [], tracker.last_fired / SECOND
    ranks: dict[str, int] = {}
    for alert in tracker.alerts():
        yield "alert_active", [alert.id, alert.severity], 1
        yield "alert_info", [alert.id, alert.kind, str(alert.acknowledged_at is not None).lower()], 1
        ranks |= {sensor: min(rank, ranks.get(sensor, rank)) for rank, sensor in enumerate(alert.suspects, 1)}
    yield from (("alert_suspect", [sensor], rank) for sensor, rank in ranks.items())


def _detail(asset: Asset, share: int) -> Iterator[_Series]:
    """Up to `share` series of each metric, and the residuals of any suspects."""
    suspects = {sensor for alert in asset.tracker.alerts() for sensor in alert.suspects}
    if share or suspects:
        for at, (sensor, residual, score) in enumerate(residuals_of(asset)):
            if at < share or sensor in suspects:
                yield "sensor_residual", [sensor], residual
                yield "sensor_score", [sensor], score
    if share:
        yield from (("dependency_correlation", [a, b], correlation) for a, b, correlation in edges_of(asset)[:share])
    if share and asset.running and (model := asset.running.model):
        for sensor, form, equation in list(
            dict.fromkeys((r.target.sensor, r.form, r.equation) for r in model.relations if r.terms)
        )[:share]:
            yield "relation_info", [sensor, form, str(model.provisional).lower(), equation], 1
