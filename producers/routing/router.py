"""The router's loop: poll, see the last batches acknowledged, cut new ones, commit, map and send."""

import logging
import time
from collections.abc import Iterator
from contextlib import ExitStack
from threading import Event
from typing import Any

import msgspec
from kafka.admin import OffsetSpec
from msgspec import structs
from prometheus_client.core import GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from interwoven.producers.client.asking import Asker
from interwoven.producers.client.connecting import CONNECT_SECONDS, RETRY_SECONDS, UnavailableError
from interwoven.producers.client.polling import POLL_MS
from interwoven.producers.forwarding import Forwarder, map_batch
from interwoven.producers.mapping.mapper import Mapper
from interwoven.producers.routing.lane import Lane, Mark
from interwoven.producers.routing.membership import Membership
from interwoven.producers.routing.pace import Pace
from interwoven.schemas.block import Block, BlockHeader, parts_of
from interwoven.schemas.errors import InterwovenError
from interwoven.schemas.settings import Settings
from interwoven.schemas.times import NEVER, parse_duration

log = logging.getLogger(__name__)

# One batch of every partition together. Two of each may wait on one asset, which has room for 16 MB.
ROUND_BYTES = 3 * 2**20
BATCH_BYTES = (16 * 2**10, 2**20)

# A block's source_offset is the end of its batch times this, and its number among the asset's blocks.
_PARTS = 2**16

# How often a router that waits for another asks how far that has come.
HELD_UP_MS = 20

# Beyond the patience, so that an asset's rows are overdue by the broker's clock too.
MARGIN_SECONDS = 0.2


class Router(Collector):
    def __init__(self, settings: Settings, topics: list[str]) -> None:
        if own := [topic for topic in topics if topic in settings.topics]:
            raise InterwovenError(f"{own[0]} is one of interwoven's own topics: name those of the plant")
        self.group = settings.mapping.group or f"{settings.topic_prefix}.routers"
        self._mapper = Mapper(settings.mapping)
        self._patience_ms = parse_duration(settings.mapping.patience) // 1000
        self._lanes: dict[Any, Lane] = {}
        self._committed: dict[Any, tuple[int, Mark]] = {}
        self._horizon, self._turned_at, self._is_troubled = -NEVER, time.monotonic(), False
        with ExitStack() as connections:
            connections.callback((asker := Asker(settings)).close)
            self._pace = Pace(asker, topics, self.group)
            self.forwarder = Forwarder(settings)
            connections.callback(lambda: self.forwarder.sender.close(wait=False))
            self._membership = Membership(settings, topics, self.group)
            connections.callback(self._membership.close)
            self._connections = connections.pop_all()

    @property
    def is_ready(self) -> bool:
        return self._membership.is_member and time.monotonic() - self._turned_at < CONNECT_SECONDS

    def run(self, stop: Event) -> None:
        with self._connections:
            while not stop.is_set():
                try:
                    self._turn()
                except UnavailableError as error:
                    self._start_over(error, stop)
            if self._lanes and self._membership.is_member and not self._membership.has_changed:
                self._acknowledge()
                self._commit()

    def _turn(self) -> None:
        if self._is_troubled:
            self.forwarder.reconnect()
        is_held_up = self._poll()
        if not self._membership.is_member:
            return
        self._acknowledge()
        if self._membership.has_changed:
            self._load()
        marks = {one: lane.mark for one, lane in self._lanes.items()}
        self._horizon = horizon = self._pace.horizon(marks, is_held_up)
        batches = [(one, *lane.take()) for one, lane in self._lanes.items() if lane.may_go(horizon)]
        if not self._commit():
            return
        for partition, records, first, is_new in batches:
            self._forward(partition, records, first, is_new)
        quiet_since = time.monotonic() - self._patience_ms / 1000 - MARGIN_SECONDS
        for partition, lane in self._lanes.items():
            for asset in lane.take_quiet(quiet_since, horizon):
                self.forwarder.send(self._labelled(Block.marker(BlockHeader(asset)), partition, None))
        if self._is_troubled:
            log.warning("routing again", extra={"event": "connected"})
        self._turned_at, self._is_troubled = time.monotonic(), False

    def _poll(self) -> bool:
        """Returns whether a partition is waiting for a slower one."""
        lanes = self._lanes
        is_held_up = any(lane.may_go(NEVER) and not lane.may_go(self._horizon) for lane in lanes.values())
        is_busy = any(lane.may_go(self._horizon) or lane.mark.acknowledged < lane.mark.cut for lane in lanes.values())
        wanted = set() if self._membership.has_changed else {one for one, lane in lanes.items() if not lane.is_full}
        polled = self._membership.poll(1 if is_busy else HELD_UP_MS if is_held_up else POLL_MS, wanted)
        for partition in () if self._membership.has_changed else wanted:
            if records := polled.get(partition):
                lanes[partition].give(records)
            elif lanes[partition].fetched < self._pace.ends.get(partition, 0):
                lanes[partition].fetched = max(lanes[partition].fetched, self._membership.position(partition))
        return is_held_up

    def _acknowledge(self) -> None:
        self.forwarder.sender.flush()
        for lane in self._lanes.values():
            lane.acknowledge(time.monotonic())

    def _load(self) -> None:
        self._membership.has_changed = False
        self._pace.start_anew()
        self._committed, starts = self._pace.committed(), self._pace.offsets(OffsetSpec.EARLIEST)
        size, lanes = min(max(ROUND_BYTES // len(self._pace.sources), BATCH_BYTES[0]), BATCH_BYTES[1]), {}
        for partition in self._membership.partitions:
            if partition not in starts:
                raise UnavailableError(f"Kafka does not know {partition.topic} {partition.partition} just now")
            offset, mark = self._committed.get(partition) or (start := starts[partition], Mark(start, start))
            if (gap := starts[partition] - mark.acknowledged) > 0:
                message = "%d messages of %s partition %d left retention before they were read: going on without them"
                log.error(message, gap, *partition, extra={"event": "gap", "messages": gap})
            lanes[partition] = Lane(offset, mark, size)
            self._membership.start(partition, offset)
        self._lanes = lanes
        log.info("routing %d of %d partitions", len(lanes), len(starts), extra={"event": "assigned"})

    def _commit(self) -> bool:
        now = {one: (lane.commit_offset, lane.mark) for one, lane in self._lanes.items()}
        changed = {one: at for one, at in now.items() if at != self._committed.get(one)}
        texts = {one: (offset, msgspec.json.encode(mark).decode()) for one, (offset, mark) in changed.items()}
        if changed and not self._membership.commit(texts):
            self._lanes, self._membership.has_changed = {}, True
            return False
        self._committed |= changed
        return True

    def _forward(self, partition: Any, records: list[Any], first: int, is_new: bool) -> None:
        mapped, lane = map_batch(self._mapper, records), self._lanes[partition]
        lane.note(mapped.blocks, first)
        if is_new:
            for block in mapped.blocks:
                for number, part in enumerate(parts_of(block)):
                    self.forwarder.send(self._labelled(part, partition, lane.mark.cut * _PARTS + number))
            self.forwarder.account_for(mapped)

    def _labelled(self, block: Block, partition: Any, offset: int | None) -> Block:
        header = structs.replace(
            block.header,
            source=self._pace.sources[partition],
            source_offset=offset,
            horizon=None if self._horizon == NEVER else self._horizon,
            patience=self._patience_ms,
        )
        return Block(header, block.times, block.values)

    def _start_over(self, error: UnavailableError, stop: Event) -> None:
        """From the committed offsets, which are all that is certain."""
        if not self._is_troubled:
            log.warning("%s; trying again until it works", error, extra={"event": "outage"})
        self._lanes, self._membership.has_changed, self._is_troubled = {}, True, True
        stop.wait(RETRY_SECONDS)

    def collect(self) -> Iterator[Metric]:
        lag = GaugeMetricFamily(
            "interwoven_source_lag_messages", "Messages not yet sent on", labels=["topic", "partition"]
        )
        for one, lane in sorted(self._lanes.items(), key=lambda pair: pair[0]):
            lag.add_metric(
                [one.topic, str(one.partition)], max(self._pace.ends.get(one, 0) - lane.mark.acknowledged, 0)
            )
        yield lag
        yield from self.forwarder.collect()
