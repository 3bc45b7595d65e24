"""Real workers that share partitions, get stuck, meet a bad asset, or have a fleet finish learning at once."""

import json
import time

import confluent_kafka

from interwoven.api.placement import PARTITIONERS
from tests.feeds import LEARN_UNTIL, biased, block, reading, readings, rig
from tests.programs import eventually, get, status_of

FRAME = biased(rig(), "flow", 20, 1400)


def test_spare_workers_stand_by_and_an_asset_on_two_workers_is_reported_by_both(cluster):
    cluster.create_topics(2)
    workers = [cluster.worker("--learn-until", LEARN_UNTIL, ready=False) for _ in range(3)]
    eventually(lambda: sorted(len(one.samples("interwoven_partition_status")) for one in workers) == [0, 1, 1])
    eventually(lambda: all(get(one.port, "/readyz") for one in workers))
    for partition, sensors in enumerate([["rpm", "valve", "flow"], ["load", "fan", "heat"]]):
        cluster.produce([("rig", block(FRAME[:100][sensors])), ("x", block(FRAME[:100], f"x{partition}"))], partition)

    def reported(worker):
        return worker.labelled("interwoven_asset_split", "asset", "partition") == {("rig", "0"): 1, ("rig", "1"): 1}

    eventually(lambda: sum(map(reported, workers)) == 2)
    holder = next(filter(reported, workers))
    assert ("rig", "degraded", "second_partition") in holder.labelled(
        "interwoven_asset_status", "asset", "status", "cause"
    )
    assert [line["asset"] for line in holder.log("second_partition")] == ["rig"]
    assert "it is on partitions [0, 1]" in cluster.run("asset", "status", "rig").stdout
    assert "choose one with --partition" in cluster.run("asset", "forget", "rig", check=False).stderr
    cluster.run("asset", "forget", "rig", "--partition", 1)
    eventually(lambda: not any(one.samples("interwoven_asset_split") for one in workers))
    assert [one.stop() for one in workers] == [0, 0, 0]


def test_a_stuck_worker_fails_liveness_and_its_lag_is_not_taken_for_a_silent_feed(cluster):
    cluster.create_topics(1)
    worker = cluster.worker(flaw="hangs_on_its_second_batch", stall_after="2s")
    cluster.produce([("rig", block(FRAME[:100]))])
    eventually(lambda: worker.total("interwoven_asset_silence_seconds") > 3)
    assert (status_of(worker.port, "/healthz"), worker.total("interwoven_consumer_lag_seconds") < 2.5) == (200, True)
    cluster.produce([("rig", block(FRAME[100:200]))])
    eventually(lambda: status_of(worker.port, "/healthz") == 503, 20)
    silence = worker.total("interwoven_asset_silence_seconds")
    eventually(lambda: worker.total("interwoven_consumer_lag_seconds") > 5)
    assert worker.total("interwoven_asset_silence_seconds") == silence
    assert (worker.total("interwoven_consumer_lag_messages"), worker.total("interwoven_partition_stalled")) == (1, 1)


def test_every_codec_is_read_and_a_transactions_marker_is_no_lag(cluster):
    cluster.create_topics(1)
    for number, codec in enumerate(["gzip", "snappy", "lz4", "zstd"]):
        rows = readings(FRAME[50 * number : 50 * number + 50])
        cluster.produce((("rig", row) for row in rows), **{"compression.type": codec, "linger.ms": 100})
    producer = confluent_kafka.Producer({"bootstrap.servers": cluster.settings.bootstrap, "transactional.id": "t"})
    producer.init_transactions(60)
    producer.begin_transaction()
    producer.produce(cluster.topics.readings, reading(200, {"flow": 1}), "rig")
    producer.commit_transaction(60)
    worker = cluster.worker(checkpoint_every="1s")
    eventually(lambda: cluster.committed(1) == [202])
    assert (worker.total("interwoven_messages_total"), worker.total("interwoven_rejected_total")) == (201, 0)
    assert worker.labelled("interwoven_consumer_lag_messages", "partition") == {("0",): 0}


def test_one_assets_exception_is_shown_and_spares_the_others(cluster):
    name = 'pump "7"\n{"level": "error"} насос\x1b[2J'
    cluster.create_topics(1)
    cluster.produce((asset, block(FRAME, asset)) for asset in ("cursed", name))
    worker = cluster.worker("--learn-until", LEARN_UNTIL, flaw="cannot_fit_cursed")
    eventually(lambda: worker.labelled("interwoven_alert_active", "asset") == {(name,): 1})
    assert ("cursed", "failed") in worker.labelled("interwoven_asset_status", "asset", "cause")
    [failure] = eventually(lambda: worker.log("failure"))
    assert (failure["asset"], "ZeroDivisionError" in failure["traceback"]) == ("cursed", True)
    assert [line["asset"] for line in worker.log("alert_opened")] == [name]


def test_a_fleet_that_finishes_learning_at_once_costs_neither_the_group_nor_scrapes(cluster):
    """The fits take three times as long as the group waits for a poll, and a second worker joins meanwhile."""
    cluster.create_topics(2)
    names, frame = [f"pump-{n}" for n in range(72)], rig(130)[["rpm", "flow"]]
    cluster.produce((name, block(frame[:110], name)) for name in names)
    first = cluster.worker("--learn-for", "120s", flaw="fits_slowly")
    eventually(lambda: first.total("interwoven_messages_total") == len(names))
    cluster.produce(
        (name, row) for at in range(110, 130) for name in names for row in readings(frame[at : at + 1], name)
    )
    eventually(first.monitored)
    second, slowest = cluster.worker("--learn-for", "120s", flaw="fits_slowly"), []

    def are_all_monitored():
        began, found = time.monotonic(), first.monitored()
        slowest.append(time.monotonic() - began)
        return found | second.monitored() == set(names)

    assert not are_all_monitored()
    eventually(are_all_monitored)
    assert (first.log("lost"), len(first.log("revoked")), max(slowest) < 10) == ([], 1, True)


def test_growing_the_topics_keeps_every_model_where_its_producer_will_look_for_it(cluster):
    names = [f"pump-{n}" for n in range(12)]
    cluster.create_topics(2)
    cluster.produce((name, block(FRAME[:1100], name)) for name in names)
    flags = "--learn-until", LEARN_UNTIL, "--group", "mine"  # Which the commands below are not told.
    worker = cluster.worker(*flags)
    eventually(lambda: worker.monitored() == set(names) and worker.total("interwoven_checkpoints_total") == 2)
    assert "stop them first" in cluster.run("topics", "grow", "--partitions", 5, check=False).stderr
    assert worker.stop() == 0
    moving = next(name for name in names if PARTITIONERS["crc32"](name.encode(), 5) > 1)
    cluster.produce([(moving, block(FRAME[1100:1101], moving))])
    assert "would leave unread messages" in cluster.run("topics", "grow", "--partitions", 5, check=False).stderr

    with cluster.admin() as admin:  # As someone might by hand.
        admin.create_partitions({cluster.topics.readings: 5})
    twin = next(name for name in names if {0, 1} == {PARTITIONERS["crc32"](name.encode(), n) for n in (2, 5)})
    cluster.produce([(twin, block(biased(FRAME, "heat", 20, 1300), twin))], PARTITIONERS["crc32"](twin.encode(), 5))
    worker = cluster.worker(*flags)
    eventually(lambda: len(worker.log("unserved")) == 3 and worker.total("interwoven_messages_total") == 2)
    assert worker.stop() == 0
    assert f"older state back: {twin}" in cluster.run("topics", "grow", "--partitions", 5).stdout
    assert {json.loads(line)["resolved_by"] for line in cluster.alerts().splitlines()} == {"forget"}
    assert "moved 0" in cluster.run("topics", "grow", "--partitions", 5).stdout

    cluster.produce((name, block(FRAME[1101:], name)) for name in names)
    worker = cluster.worker(*flags)
    eventually(lambda: worker.total("interwoven_messages_total") == 12)
    assert (worker.total("interwoven_assets"), worker.total("interwoven_alert_active")) == (12, 12)
    assert sum(json.loads(line)["resolved_at"] is None for line in cluster.alerts().splitlines()) == 12


def test_the_partitioners_are_those_of_real_clients(cluster):
    cluster.create_topics(7)
    for kind, own in {"murmur2": "murmur2", "crc32": "consistent", "fnv1a": "fnv1a"}.items():
        cluster.produce(((f"насос-{n}", kind) for n in range(50)), partitioner=own)
    held = cluster.consume(cluster.topics.readings)
    assert [one.partition() for one in held] == [PARTITIONERS[one.value().decode()](one.key(), 7) for one in held]
