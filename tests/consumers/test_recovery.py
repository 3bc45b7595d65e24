"""What real workers make of state that is old, newer than they are, damaged, or saved under other settings."""

import json
import signal
from contextlib import closing

from kafka import TopicPartition

from interwoven.consumers.state.topics import Reader
from tests.feeds import LEARN_UNTIL, biased, block, readings, rig
from tests.programs import Broker, Cluster, eventually, get

FRAME = biased(rig(), "flow", 20, 1400)


def learned(cluster, *assets):
    """One partition with these assets, saved after they have learned."""
    cluster.create_topics(1)
    cluster.produce((asset, block(FRAME[:1100], asset)) for asset in assets)
    worker = cluster.worker("--learn-until", LEARN_UNTIL)
    eventually(lambda: worker.monitored() == set(assets))
    assert worker.stop() == 0


def delete_records(cluster, topic, before):
    with cluster.admin() as admin:
        admin.delete_records({TopicPartition(topic, 0): before})


def test_a_model_outlives_its_readings_and_a_gap_is_counted_and_said(cluster):
    learned(cluster, "rig")
    cluster.produce(("rig", message) for message in readings(FRAME[1100:]))
    delete_records(cluster, cluster.topics.readings, 101)
    worker = cluster.worker("--learn-until", LEARN_UNTIL)
    eventually(lambda: worker.labelled("interwoven_alert_suspect", "sensor").get(("flow",)) == 1)
    [line] = worker.log("gap")
    assert (line["level"], line["messages"], worker.total("interwoven_skipped_messages_total")) == ("error", 100, 100)


def test_a_first_start_on_a_topic_that_retention_has_trimmed_is_no_gap(cluster):
    cluster.create_topics(1)
    cluster.produce(("rig", message) for message in readings(FRAME[:50]))
    delete_records(cluster, cluster.topics.readings, 10)
    worker = cluster.worker()
    eventually(lambda: worker.total("interwoven_messages_total") == 40)
    assert worker.total("interwoven_skipped_messages_total") == 0


def test_state_in_a_newer_format_stops_the_worker_and_is_left_alone(cluster):
    learned(cluster, "rig")
    cluster.produce([("2/whatever/comes/next", b"?")], 0, cluster.topics.state)
    cluster.produce([("rig", block(FRAME[1100:]))])
    before = cluster.held_and_written(cluster.topics.state), cluster.committed(1)
    worker = cluster.worker(ready=False)
    assert worker.process.wait(60) == 1
    assert "format 2, from a newer release" in worker.log("exit")[0]["message"]
    assert (cluster.held_and_written(cluster.topics.state), cluster.committed(1)) == before


def test_a_damaged_asset_is_reported_and_the_others_are_kept(cluster):
    learned(cluster, "rig", "other")
    with closing(Reader(cluster.settings)) as reader:
        blob = reader.manifest(0, None).assets["other"]["model"]
    cluster.produce([(f"{blob}/0/1", None)], 0, cluster.topics.state)
    worker = cluster.worker("--learn-until", LEARN_UNTIL)
    eventually(lambda: worker.monitored() == {"rig"})
    assert [line["asset"] for line in worker.log("state_lost")] == ["other"]
    assert worker.total("interwoven_state_losses_total") == 1


def test_models_survive_expired_offsets_a_renamed_group_and_a_new_readings_topic(cluster):
    learned(cluster, "rig")
    with cluster.admin() as admin:
        admin.delete_groups([cluster.settings.consumer_group])
        admin.delete_topics([cluster.topics.readings])
        eventually(lambda: cluster.topics.readings not in admin.list_topics())
    cluster.create_topics(1)
    cluster.produce([("rig", block(FRAME[1100:1450])), ("rig", block(FRAME[1450:]))])
    for flags in (["--group", "renamed"], []):  # The first must not sweep away what the second needs.
        worker = cluster.worker("--learn-until", LEARN_UNTIL, *flags)
        eventually(lambda worker=worker: worker.total("interwoven_messages_total") == 2)
        assert (len(worker.log("new_topic")), worker.total("interwoven_alert_active"), worker.stop()) == (1, 1, 0)
    assert json.loads(cluster.alerts())["fired_at"] == "2024-03-01T00:23:21Z"


def test_changed_settings_reach_restored_assets_and_cost_no_model(cluster):
    learned(cluster, "rig")
    worker = cluster.worker("--step", "5s", min_deviation=50)
    eventually(lambda: worker.labelled("interwoven_asset_setting_waiting", "setting") == {("step",): 1})
    cluster.produce([("rig", block(FRAME[1100:]))])
    eventually(lambda: worker.total("interwoven_messages_total") == 2)
    assert (worker.monitored(), worker.stop(), cluster.alerts()) == ({"rig"}, 0, "")
    again = cluster.worker("--step", "5s", min_deviation=50)
    eventually(again.monitored)
    assert (again.stop(), again.log("settings_changed")) == (0, [])


def test_only_what_changed_is_written_again(cluster):
    learned(cluster, "rig", *(f"idle-{n}" for n in range(5)))
    before = len(cluster.consume(cluster.topics.state))
    worker = cluster.worker("--learn-until", LEARN_UNTIL)
    cluster.produce([("rig", block(FRAME[1100:1200]))])
    eventually(lambda: worker.total("interwoven_messages_total") == 1)
    assert worker.stop() == 0
    written = [(one.key().split(b"/")[2], bool(one.value())) for one in cluster.consume(cluster.topics.state)[before:]]
    assert sorted(written) == [(b"manifest", False), (b"manifest", True), (b"section", False), (b"section", True)]


def test_an_alert_that_could_not_be_sent_is_raised_again_from_the_last_checkpoint(tmp_path):
    with Broker(tmp_path / "kafka") as broker:
        cluster = Cluster(broker.address, "lost", tmp_path)
        try:
            cluster.create_topics(1)
            worker = cluster.worker("--learn-until", LEARN_UNTIL, flaw="gives_up_sending_soon", session_timeout="4s")
            cluster.produce([("rig", block(FRAME))])
            eventually(lambda: worker.log("about_to_send"))
            broker.kill()
            worker.process.send_signal(signal.SIGUSR1)
            eventually(lambda: worker.log("starting_over"))
            assert broker.run("start").returncode == 0
            eventually(lambda: get(worker.port, "/readyz") and worker.monitored() and cluster.alerts())
            assert worker.stop() == 0
        finally:
            cluster.stop()
