"""Prometheus collectors. Series are built at each scrape from what is held then, so none outlives its asset."""

import time
from collections.abc import Callable, Iterable, Iterator
from typing import get_args

from prometheus_client import CollectorRegistry
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from interwoven.consumers.asset_series import AssetCollector, Surroundings
from interwoven.consumers.server import registry_with
from interwoven.consumers.tally import Tally
from interwoven.consumers.worker import Worker
from interwoven.pipeline.asset import Asset
from interwoven.schemas.rejection import Reason
from interwoven.schemas.settings import Settings

_COUNTERS = {
    "messages": "Messages processed",
    "alert_events": "Alerts opened, updated or resolved",
    "checkpoints": "Checkpoints committed",
    "checkpoint_bytes": "Bytes of checkpoints written, before compression",
    "restores": "Partitions restored, at a start or a handover",
    "state_losses": "Assets and checkpoints that should have been on the state topic and were not",
    "skipped_messages": "Messages that left retention before they were read",
    "failures": "Exceptions that were contained",
}

# name: (labels beside the partition, help)
_PARTITION_METRICS = {
    "partition_status": (["status"], "1 for what the worker is doing with the partition"),
    "partition_stalled": ([], "1 if it has lag and has not advanced for stall_after"),
    "partition_checkpoint_timestamp_seconds": ([], "When this worker last saved it"),
    "consumer_lag_messages": ([], "Messages not yet processed"),
    "consumer_lag_seconds": ([], "Every message that arrived longer ago than this has been processed"),
}


def registry_of(
    assets: Callable[[], list[Asset]],
    tally: Tally,
    settings: Settings,
    surroundings: Callable[[], Surroundings] = Surroundings,
) -> CollectorRegistry:
    return registry_with(WorkCollector(assets, tally), AssetCollector(assets, surroundings, settings.detail_sensors))


def worker_registry(worker: Worker) -> CollectorRegistry:
    def surroundings() -> Surroundings:
        read_until = {one.number: seen.read_until for one, seen in worker.lookout.progress.items() if seen.read_until}
        return Surroundings(read_until, worker.lookout.splits)

    registry = registry_of(worker.assets, worker.tally, worker.settings, surroundings)
    registry.register(PartitionCollector(worker))
    return registry


class WorkCollector(Collector):
    def __init__(self, assets: Callable[[], list[Asset]], tally: Tally) -> None:
        self._assets, self._tally = assets, tally

    def collect(self) -> Iterator[Metric]:
        tally = self._tally
        yield GaugeMetricFamily("interwoven_assets", "Assets on this worker", len(self._assets()))
        for name, meaning in _COUNTERS.items():
            yield CounterMetricFamily(f"interwoven_{name}", meaning, getattr(tally, name))
        for name, counts, meaning in (
            ("rejected", tally.rejections, "Messages refused in whole or in part"),
            ("rejected_values", tally.rejected_values, "Values refused; a message that cannot be read counts as one"),
        ):
            rejected = CounterMetricFamily(f"interwoven_{name}", meaning, labels=["reason"])
            for reason in get_args(Reason):  # From zero, or increase() would miss the first.
                rejected.add_metric([reason], counts[reason])
            yield rejected


class PartitionCollector(Collector):
    def __init__(self, worker: Worker) -> None:
        self._worker = worker

    def collect(self) -> Iterable[Metric]:
        families = {
            name: GaugeMetricFamily(f"interwoven_{name}", meaning, labels=["partition", *labels])
            for name, (labels, meaning) in _PARTITION_METRICS.items()
        }
        lookout = self._worker.lookout
        for number, partition in sorted(dict(self._worker.partitions).items()):
            label = [str(number)]
            families["partition_status"].add_metric([*label, partition.phase], 1)
            families["partition_stalled"].add_metric(label, number in lookout.stalled)
            if partition.saved_at:
                families["partition_checkpoint_timestamp_seconds"].add_metric(label, partition.saved_at)
            if (seen := lookout.progress.get(partition)) and partition.phase != "restoring":
                families["consumer_lag_messages"].add_metric(label, max(seen.end - (partition.position or 0), 0))
                if seen.read_until:
                    families["consumer_lag_seconds"].add_metric(label, max(time.time() - seen.read_until, 0))
        meaning = "0 once Kafka has not answered for some seconds"
        return [*families.values(), GaugeMetricFamily("interwoven_kafka_connected", meaning, lookout.connected)]
