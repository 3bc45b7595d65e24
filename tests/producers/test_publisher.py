import itertools

import numpy as np
import pandas as pd
import pytest
from confluent_kafka.admin import AdminClient, NewTopic

from interwoven import InterwovenError, Publisher
from interwoven.producers import playback
from interwoven.producers.client import sending
from interwoven.producers.tables.frames import histories_of
from interwoven.schemas.block import decode_block
from interwoven.schemas.feeds import FileSettings
from tests.feeds import START, rig
from tests.programs import eventually, interwoven


def create_by_hand(cluster, topic, config):
    admin = AdminClient({"bootstrap.servers": cluster.settings.bootstrap})
    admin.create_topics([NewTopic(topic, 1, config=config)])[topic].result(30)
    eventually(lambda: admin.list_topics(topic, timeout=10).topics[topic].partitions)


def test_a_table_arrives_whole_in_blocks_on_one_partition(cluster):
    cluster.create_topics(4)
    frame = rig(30_000)
    with Publisher(cluster.settings) as publisher:
        publisher.send_frame(frame, "pump-7")
    messages = cluster.consume(cluster.topics.readings)
    assert 1 < len(messages) < 10
    assert len({(message.key(), message.partition()) for message in messages}) == 1
    np.testing.assert_array_equal(np.vstack([decode_block(message.value()).values for message in messages]), frame)


def test_a_message_that_kafka_refuses_raises(cluster):
    create_by_hand(cluster, cluster.topics.readings, {"max.message.bytes": "2000"})
    publisher = Publisher(cluster.settings)
    publisher.send("a", START, {f"sensor-{n}": n for n in range(500)})
    with pytest.raises(InterwovenError, match="Kafka failed while sending"):
        publisher.close()


def test_unacknowledged_bytes_stay_within_the_buffer(cluster, monkeypatch):
    cluster.create_topics()
    monkeypatch.setattr(sending, "BUFFER_BYTES", 300_000)
    sender, buffered = sending.Sender(cluster.settings, cluster.topics.readings), []
    for _ in range(100):
        sender.send(cluster.topics.readings, b"key", bytes(50_000))
        buffered.append(sender.buffered_bytes)
    sender.close()
    assert max(buffered) <= 300_000
    assert len(cluster.consume(cluster.topics.readings)) == 100


def test_topics_are_created_once_and_verified_after(cluster):
    assert interwoven("topics", "create", *cluster.flags, "--partitions", 3).stdout.count("created") == 8
    assert f"{cluster.topics.readings}: verified, 3 partitions" in interwoven("topics", "create", *cluster.flags).stdout
    with pytest.raises(InterwovenError, match="has 3 partitions, not 5"):
        cluster.create_topics(5)


def test_a_compacted_readings_topic_is_refused(cluster):
    create_by_hand(cluster, cluster.topics.readings, {"cleanup.policy": "compact"})
    with pytest.raises(InterwovenError, match="would lose data"):
        cluster.create_topics(1)


@pytest.mark.parametrize("command", [["worker", "--metrics-port", 0], ["alerts"], ["simulate"]])
def test_a_missing_topic_says_how_to_create_it(cluster, command):
    done = interwoven(*command, *cluster.flags, check=False)
    assert (done.returncode, done.stderr.count("\n")) == (1, 1)
    assert "run `interwoven topics create`" in done.stderr


def test_simulate_sends_its_history_and_then_live_rows(cluster):
    cluster.create_topics()
    interwoven("simulate", *cluster.flags, "--assets", 1, "--step", "100ms", "--history", "1m", "--duration", 1)
    times = np.concatenate(
        [decode_block(message.value()).times for message in cluster.consume(cluster.topics.readings)]
    )
    assert len(times) > 600
    assert set(np.diff(times)) == {100_000}


def test_playback_sends_each_row_when_it_is_due_at_the_speed(monkeypatch):
    class Clock:
        now = 0.0

        def monotonic(self):
            return self.now

        def sleep(self, seconds):
            self.now += seconds

    clock, frame = Clock(), rig(100)
    monkeypatch.setattr(playback, "time", clock)
    assets = histories_of(pd.concat([frame.assign(asset="a"), frame[50:].assign(asset="b")]), "", FileSettings())
    sent = [[(time, clock.now) for time in part.times] for part in playback.play(assets, speed=10)]
    delays = [when - (time - assets[0].start) / 1e6 / 10 for time, when in itertools.chain(*sent)]
    assert len(delays) == 150
    assert min(delays) > -1e-6
    assert max(delays) < 0.06
