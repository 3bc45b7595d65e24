"""The real partition, ledger and engine on a simulated log, under seeded schedules of faults.

    python -m tests.consumers.simulation [SCHEDULES]

Workers are greenlets that give way at every call to the log, so any of them can crash or freeze between any two.
"""

import json
import logging
import random
import sys
from collections import Counter
from functools import cache
from multiprocessing import Pool
from typing import NamedTuple
from unittest.mock import patch

import msgspec
from greenlet import getcurrent, greenlet

from interwoven.consumers.partition import Partition, Source
from interwoven.consumers.state import records
from interwoven.consumers.state.ledger import SupersededError
from interwoven.consumers.tally import Tally
from interwoven.pipeline.engine import Engine
from interwoven.pipeline.ports import Message
from interwoven.producers.client.connecting import UnavailableError
from interwoven.schemas.settings import Settings
from tests.feeds import ARRIVAL_MS, biased, block, command, monitored, reading, rig, state_of

SETTINGS = Settings(max_assets=5)
SCRIPTS = 32
STEPS = 700


class Stored(NamedTuple):
    offset: int
    key: bytes
    value: bytes | None


@cache
def script(number):
    """Messages, and the alert events and final state of an uninterrupted run."""
    rng, sensors = random.Random(number), ["rpm", "valve", "flow"]
    model = json.loads(monitored(rig()[sensors]).export_model())
    feeds = []
    for name in "abc":
        frame = biased(rig(240, rng.randrange(99))[sensors], "flow", 20, cut := rng.choice([78, 118, 158]), cut + 3)
        feed = [block(frame[first : first + 40], name) for first in range(0, 240, 40)]
        for action in rng.sample(["ack", "import", "rollback", "relearn", "forget"], 2) if name != "a" else ["ack"]:
            feed.insert(rng.randrange(2, 7), command(action, name, **({"model": model} if action == "import" else {})))
        feeds.append([command("import", name, model=model), *feed])
    feeds[-1].append(command("forget", "c"))
    feeds.append([reading(0, {"x": 1}, f"invented-{n}") for n in range(4)])
    values = [feed.pop(0) for feed in feeds[:3]]
    while any(feeds):
        values.append(rng.choice([feed for feed in feeds if feed]).pop(0))
    messages = [Message(value, ARRIVAL_MS + n * 300_000, n) for n, value in enumerate([*values, b"last"])]
    engine = Engine(SETTINGS, guarded=True)
    events = set(map(msgspec.json.encode, engine.process(messages).events))
    assert events
    assert "c" not in engine.roster.by_name
    return messages, events, states(engine)


def states(engine):
    return {name: state_of(asset) for name, asset in engine.roster.by_name.items()}


class World:
    def __init__(self, seed):
        self.rng, self.seen = random.Random(seed), Counter()
        self.messages, self.events, self.states = script(seed % SCRIPTS)
        self.published, self.state, self.state_end, self.alerts, self.pointer = 0, [], 0, set(), None
        self.workers, self.owner, self.in_flight, self.is_calm = [], None, [], False

    def step(self):
        rng, awake = self.rng, [worker for worker in self.workers if worker.frozen_for == 0]
        for worker in self.workers:
            worker.frozen_for = max(worker.frozen_for - 1, 0)
        if not self.is_calm and rng.random() < 0.045:
            rng.choice([self.crash, self.freeze, self.freeze, self.revoke, self.compact, self.fail_send])()
        elif self.owner is None:
            self.assign()
        elif self.published < len(self.messages) - 1 and rng.random() < 0.06:
            self.published += 1
        elif (queues := [queue for queue in self.in_flight if queue]) and (not awake or rng.random() < 0.3):
            self.deliver(rng.choice(queues))
        elif awake:
            rng.choice(awake).thread.switch()

    def assign(self):
        zombies = [worker for worker in self.workers if worker.frozen_for == 0]
        if zombies and self.rng.random() < 0.2:  # It is not even told that it had lost the partition.
            self.owner = self.rng.choice(zombies)
            return
        if not self.workers and not any(self.in_flight) and self.rng.random() < 0.1:
            self.pointer = None
            self.seen["expired commit"] += 1
        self.owner = Worker(self)
        self.workers.append(self.owner)

    def crash(self):
        if self.workers:
            worker = self.rng.choice(self.workers)
            self.seen[f"crash in {worker.doing}"] += 1
            for queue in (worker.state_queue, worker.alert_queue):
                del queue[self.rng.randrange(len(queue) + 1) :]
            self.remove(worker)

    def remove(self, worker):
        self.workers.remove(worker)
        self.owner = None if self.owner is worker else self.owner

    def freeze(self):
        if worker := self.owner:
            self.seen[f"freeze in {worker.doing}"] += 1
            worker.frozen_for, worker.is_member, self.owner = self.rng.randrange(200), False, None

    def revoke(self):
        if self.owner:
            self.owner.is_leaving = True

    def fail_send(self):
        worker = self.workers and self.rng.choice(self.workers)
        if worker and (queue := self.rng.choice([worker.state_queue, worker.alert_queue])):
            del queue[self.rng.randrange(len(queue))]
            worker.has_failed = True
            self.seen["failed send"] += 1

    def compact(self):
        """Up to some offset. Tombstones go too, once what they deleted has gone."""
        end, last = self.rng.randrange(self.state_end + 1), {record.key: record for record in self.state}
        before = len(self.state)
        self.state = [one for one in self.state if one.offset >= end or (last[one.key] is one and one.value)]
        self.seen["compaction"] += len(self.state) < before

    def deliver(self, queue):
        for item in queue[: (count := self.rng.randrange(1, len(queue) + 1))]:
            if isinstance(item, bytes):
                self.alerts.add(item)
            else:
                self.state.append(Stored(self.state_end, *item))
                self.state_end += 1
        del queue[:count]

    def contents(self):
        contents = records.Contents()
        contents.add(self.state)
        return contents

    def check(self):
        """Whoever restored now would find the committed checkpoint whole, and every alert before it delivered."""
        if self.pointer:
            manifest = (contents := self.contents()).manifests().get(self.pointer.manifest)
            assert manifest, "the committed manifest is gone"
            assert all(map(contents.has, manifest.blobs())), "a committed section is gone"
            missing = [event for event in self.events - self.alerts if json.loads(event)["offset"] < manifest.offset]
            assert not missing, "an alert was committed past and never delivered"


class Worker:
    """The worker's loop for one partition, and its view of Kafka."""

    def __init__(self, world):
        self.world, self.thread, self.scheduler = world, greenlet(self.run), getcurrent()
        self.state_queue, self.alert_queue = [], []
        world.in_flight += [self.state_queue, self.alert_queue]
        self.frozen_for, self.is_member, self.is_leaving, self.has_failed, self.doing = 0, True, False, False, "start"
        self.partition = None

    def run(self):
        while True:
            try:
                self.serve()
                return self.world.remove(self)
            except (UnavailableError, SupersededError) as error:
                self.world.seen[type(error).__name__] += 1
                self.state_queue, self.alert_queue, self.has_failed = [], [], False
                self.world.in_flight += [self.state_queue, self.alert_queue]

    def serve(self):
        world, rng, tally, self.doing = self.world, self.world.rng, Tally(), "restore"
        self.partition = partition = Partition(0, SETTINGS, self, tally)
        for _ in partition.restore(Source("topic", 1, world.published)):
            pass
        assert not tally.state_losses, "a restore found state missing"
        while True:
            self.wait("work")
            self.is_member = world.owner is self  # A poll.
            if not self.is_member and rng.random() < 0.2:
                return
            if not partition.waiting:
                partition.give(world.messages[partition.position or 0 : world.published][: rng.randrange(1, 8)])
            if partition.waiting:
                self.alert_queue += map(msgspec.json.encode, partition.work().events)
            if self.is_leaving or rng.random() < 0.3:
                partition.save()
            if self.is_leaving:
                return

    def wait(self, doing):
        self.doing = doing
        self.scheduler.switch()

    def committed(self, partition):
        self.wait(self.doing)
        return self.world.pointer

    def read(self, partition):
        position = 0
        while position < self.world.state_end:
            found = [one for one in self.world.state if one.offset >= position][: self.world.rng.randrange(1, 60)]
            position = found[-1].offset + 1 if found else self.world.state_end
            self.wait("restore")
            yield found

    def write(self, partition, key, value):
        if self.world.rng.random() < 0.2:
            self.wait("sweep" if value is None else "write")
        self.state_queue.append((key, value))

    def flush(self, partition):
        while self.state_queue or self.alert_queue:
            self.wait("flush")
        if self.has_failed:
            raise UnavailableError
        return 0

    def commit(self, pointers):
        self.wait("commit")
        if not self.is_member:
            self.world.seen["fenced commit"] += 1
            return False
        self.world.pointer = pointers[0]
        self.world.check()
        self.wait("after commit")
        return self.world.is_calm or self.world.rng.random() > 0.1  # The answer can be lost.


def simulate(seed):
    """Returns how often each kind of fault happened."""
    logging.disable(logging.CRITICAL)
    try:
        with patch.object(records, "CHUNK_BYTES", 8192):
            world = World(seed)
            for _ in range(STEPS):
                world.step()
            _finish(world)
    finally:
        logging.disable(logging.NOTSET)
    return world.seen


def _finish(world):
    """Zombies run their course, and then a new worker takes over for the last message."""
    world.is_calm = True
    for worker in world.workers:
        worker.is_leaving = True
    _until(world, lambda: not world.workers and not any(world.in_flight), assign=False)
    world.check()
    world.published, world.owner = len(world.messages), None
    _until(world, lambda: world.owner and world.owner.doing == "work" and not any(world.in_flight) and _is_done(world))
    world.check()
    assert world.alerts == world.events, "the alerts differ"
    assert states(world.owner.partition.engine) == world.states, "the final state differs"
    contents = world.contents()
    kept = {world.pointer.manifest, *contents.manifests()[world.pointer.manifest].blobs()}
    assert contents.chunks.keys() == kept, "litter was left"


def _is_done(world):
    return world.pointer and world.pointer.offset == world.published


def _until(world, is_done, assign=True):
    for _ in range(100_000):
        if is_done():
            return
        world.owner = world.owner or (None if assign else "nobody")
        world.step()
    raise AssertionError("no progress")


if __name__ == "__main__":
    schedules, seen = int(sys.argv[1]) if sys.argv[1:] else 10_000, Counter()
    with Pool() as pool:
        for counts in pool.imap_unordered(simulate, range(schedules), 50):
            seen += counts
    print(
        f"{schedules:,} schedules passed, with:",
        *(f"{count:9,} {what}" for what, count in sorted(seen.items())),
        sep="\n",
    )
