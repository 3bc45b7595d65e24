"""A real broker that dies and comes back, under a worker and a publisher."""

import signal
from contextlib import ExitStack
from itertools import count

import confluent_kafka.admin
from kafka import TopicPartition
from kafka.errors import KafkaConnectionError

from interwoven.producers.client.polling import Poller, open_consumer
from tests.feeds import LEARN_UNTIL, biased, block, readings, rig
from tests.programs import COMMAND, Broker, Cluster, eventually, free_ports, get, status_of


def test_a_poll_that_fails_after_taking_records_loses_none(cluster, monkeypatch):
    cluster.create_topics(1)
    cluster.produce(("rig", b"%d" % number) for number in range(100))
    consumer, calls, read = open_consumer(cluster.settings, cluster.topics.readings, max_poll_records=30), count(), []
    consumer.assign([TopicPartition(cluster.topics.readings, 0)])
    real_poll, poller = consumer.poll, Poller(consumer, cluster.topics.readings)

    def failing_poll(**options):
        polled = real_poll(**options)
        if polled and next(calls) in (0, 2):
            raise KafkaConnectionError
        return polled

    monkeypatch.setattr(consumer, "poll", failing_poll)
    eventually(
        lambda: (
            read.extend(int(record.value) for records in poller.poll(200).values() for record in records) or 99 in read
        )
    )
    consumer.close()
    assert read == list(range(100))


def test_a_worker_rides_out_an_outage_and_a_publisher_can_be_interrupted_in_it(tmp_path):
    frame = biased(rig(), "flow", 20, 1400)
    rig().to_csv(tmp_path / "slow.csv")
    with Broker(tmp_path / "kafka") as broker:
        cluster = Cluster(broker.address, "outage", tmp_path)
        try:
            cluster.create_topics()
            worker = cluster.worker("--learn-until", LEARN_UNTIL)
            publisher = cluster.start([*COMMAND, "publish", tmp_path / "slow.csv", "--speed", 5, *cluster.flags])
            cluster.produce(("rig", message) for message in readings(frame[:1200]))
            eventually(lambda: worker.total("interwoven_assets") == 2 and worker.samples("interwoven_asset_score"))

            broker.kill()
            eventually(lambda: status_of(worker.port, "/readyz") == 503, 30)
            assert worker.labelled("interwoven_kafka_connected") == {(): 0}
            publisher.send_signal(signal.SIGINT)
            assert publisher.wait(15) != 0
            assert (tmp_path / "process-1.log").read_text().endswith("messages were not acknowledged\n")

            assert broker.run("start").returncode == 0
            cluster.produce(("rig", message) for message in readings(frame[1200:]))
            eventually(lambda: get(worker.port, "/readyz") and worker.total("interwoven_alert_active") == 1)
            assert worker.stop() == 0
            log = (tmp_path / "process-0.log").read_text()
            assert ("not answering" in log, "answering again" in log, "Traceback" in log) == (True, True, False)
            assert len(cluster.alerts().splitlines()) == 1
        finally:
            cluster.stop()


def test_on_three_brokers_a_worker_goes_on_saving_when_its_coordinator_dies(tmp_path):
    frame, replicated = biased(rig(), "flow", 20, 1400), "offsets.topic.replication.factor=3\n"
    with ExitStack() as stack:
        brokers = [
            stack.enter_context(Broker(tmp_path / "1", properties=replicated + "broker.session.timeout.ms=3000"))
        ]
        for node, port in enumerate(free_ports(2), 2):
            own = f"process.roles=broker\nnode.id={node}\nlisteners=PLAINTEXT://127.0.0.1:{port}\n"
            voters = f"controller.quorum.voters=1@127.0.0.1:{brokers[0].controller}\nbroker.heartbeat.interval.ms=500\n"
            brokers.append(stack.enter_context(Broker(tmp_path / str(node), port, own + voters + replicated)))
        cluster = Cluster(brokers[0].address, "three", tmp_path)
        stack.callback(cluster.stop)
        cluster.create_topics(3)
        cluster.run("asset", "list")  # Which has Kafka make its topic of offsets.
        peer = confluent_kafka.admin.AdminClient({"bootstrap.servers": brokers[0].address})
        assert len(peer.list_topics(timeout=30).topics[cluster.topics.state].partitions[0].replicas) == 3
        groups = peer.describe_consumer_groups([f"group-{n}" for n in range(8)])
        group, node = next((name, at) for name, one in groups.items() if (at := one.result().coordinator.id) > 1)

        worker = cluster.worker("--learn-until", LEARN_UNTIL, "--group", group, checkpoint_every="1s")
        cluster.produce([("rig", block(frame[:1200]))])
        eventually(lambda: worker.total("interwoven_checkpoints_total") == 1)
        brokers[node - 1].kill()
        cluster.produce([("rig", block(frame[1200:]))])
        eventually(lambda: worker.total("interwoven_checkpoints_total") == 2)
        assert (worker.stop(), len(cluster.alerts().splitlines())) == (0, 1)
