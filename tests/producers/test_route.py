"""A plant's own topics, through real routers, to a real worker."""

import json
import signal
import time

from interwoven.schemas.block import decode_block
from tests.feeds import LEARN_UNTIL, biased, rig
from tests.producers.faulty import FAULTY, replayed, told, wait_until_read
from tests.programs import COMMAND, eventually
from tests.shapes import SHAPES, cells, flags_of, mapping_for, messages, registry, rows_of


def router(cluster, topic, ready=True, **mapping):
    return cluster.serve([*COMMAND, "route", topic, *flags_of(mapping)], ready, session_timeout="4s")


def routed(cluster):
    return [decode_block(one.value()) for one in cluster.consume(cluster.topics.readings)]


def test_one_faulty_plant_gives_the_alerts_of_its_file_in_every_shape(cluster, tmp_path):
    cluster.create_topics()
    worker, routers = cluster.worker("--learn-until", LEARN_UNTIL), []
    with registry() as url:
        for shape in SHAPES:
            topic = cluster.plant_topic(shape, partitions=3)
            cluster.produce(messages(shape, rows_of(FAULTY, f"line.{shape}")), topic=topic)
            routers.append(router(cluster, topic, ready=False, group=topic, **mapping_for(shape, url)))
        wait_until_read(worker, FAULTY, len(SHAPES))
    assert [one.total("interwoven_source_readings_total") for one in routers] == [FAULTY.size] * len(SHAPES)
    assert (worker.total("interwoven_rejected_total"), worker.stop()) == (0, 0)
    lines, expected = cluster.alerts().splitlines(), replayed(FAULTY, tmp_path)
    assert {shape: told(lines, f"line.{shape}") for shape in SHAPES} == dict.fromkeys(SHAPES, expected)
    assert [one.stop() for one in routers] == [0] * len(SHAPES)


def test_a_backlog_read_at_different_speeds_by_routers_that_die_loses_nothing_and_repeats_change_nothing(
    cluster, tmp_path
):
    """The flow shares its partition with a hundred times its bytes of other tags, so it is far behind the rest."""
    frame = biased(biased(rig(8000), "flow", 3, 3000, 3060), "heat", 4, 7000, 7060)
    cluster.create_topics()
    topic, sent = cluster.plant_topic(partitions=4), messages("narrow", rows_of(frame))
    noise = json.dumps({"machine": "rig", "tag": "debug", "value": 1, "ts": 1709251200000, "text": "x" * 700}).encode()
    for number, tags in enumerate([[b"rpm", b"valve"], [b"load", b"fan"], [b"heat"]]):
        cluster.produce([pair for pair in sent if pair[0] in tags], number, topic)
    slow = [one for pair in sent if pair[0] == b"flow" for one in [pair, *[(None, noise)] * 10]]
    cluster.produce(slow, 3, topic, **{"compression.type": "lz4"})
    worker = cluster.worker("--learn-until", LEARN_UNTIL)
    first, second = (router(cluster, topic, ready=False, preset="narrow", ignore="debug") for _ in range(2))
    eventually(lambda: worker.total("interwoven_messages_total") > 5)
    first.process.send_signal(signal.SIGSTOP)
    second.process.kill()
    assert len(cells(routed(cluster))) < frame.size
    router(cluster, topic, preset="narrow", ignore="debug")
    first.process.send_signal(signal.SIGCONT)
    wait_until_read(worker, frame)
    assert len(cells(routed(cluster))) == frame.size
    assert (worker.total("interwoven_rejected_total"), worker.stop()) == (0, 0)
    assert told(cluster.alerts().splitlines(), "rig") == replayed(frame, tmp_path)


def test_a_batch_that_was_sent_but_not_committed_comes_again_as_the_same_blocks(cluster, tmp_path):
    cluster.create_topics()
    topic = cluster.plant_topic()
    cluster.produce(messages("wide", rows_of(FAULTY)), topic=topic)
    dying = cluster.serve(
        [*COMMAND[:2], "tests.producers.dying", "route", topic, "--preset=wide"], False, session_timeout="4s"
    )
    assert dying.process.wait(90) == -signal.SIGKILL
    before = [one.value() for one in cluster.consume(cluster.topics.readings)]
    cluster.produce(messages("wide", rows_of(longer := rig(1510))[1500:]), topic=topic)
    router(cluster, topic, preset="wide")
    wait_until_read(worker := cluster.worker("--learn-until", LEARN_UNTIL), longer)
    first, again = (
        one for one in routed(cluster) if one.header.source_offset == decode_block(before[0]).header.source_offset
    )
    assert cells([first]) == cells([again]) != {}
    assert (worker.total("interwoven_rejected_total"), worker.stop()) == (0, 0)
    assert told(cluster.alerts().splitlines(), "rig")[:2] == replayed(FAULTY, tmp_path)


def test_live_readings_go_on_beside_a_silent_partition_a_wrong_clock_and_bad_messages(cluster):
    cluster.create_topics()
    topic, frame = cluster.plant_topic(partitions=3), rig(300)
    worker, routing = cluster.worker(), router(cluster, topic, preset="narrow")
    sent = messages("narrow", rows_of(frame))
    cluster.produce(sent[:6], 0, topic)
    odd = messages("narrow", [("rig", 4 * 10**15, {"rpm": 1.0})])
    cluster.produce([*odd, (None, b"{oops"), (None, None), *sent[6:]], 1, topic)
    started = time.monotonic()
    wait_until_read(worker, frame)
    assert time.monotonic() - started < 30
    rejections = {
        one["reason"]: one for one in (json.loads(one.value()) for one in cluster.consume(cluster.topics.rejected))
    }
    assert (sorted(rejections), rejections["malformed"]["topic"], rejections["malformed"]["offset"]) == (
        ["future_time", "malformed"],
        topic,
        1,
    )
    assert routing.labelled("interwoven_source_skipped_total", "reason")["empty",] == 1
    assert set(routing.labelled("interwoven_source_lag_messages", "partition").values()) == {0}


def test_a_preview_suggests_the_preset_and_writes_nothing(cluster):
    topic = cluster.plant_topic()
    cluster.produce(messages("kepware", rows_of(FAULTY[:20], "Line1.Pump1")), topic=topic)
    shown = cluster.run("route", topic, "--preview", "--samples=2").stdout
    assert f"Line1.Pump1  2024-03-01T00:00:19Z  rpm = {FAULTY['rpm'].iloc[19]}" in shown
    assert "2 messages gave 12 readings of 1 asset: Line1.Pump1\nThey fit --preset kepware" in shown
    with cluster.admin() as admin:
        made = [*admin.list_topics(), *(group["group_id"] for group in admin.list_groups())]
    assert [name for name in made if name.startswith(cluster.settings.topic_prefix)] == [topic]
    assert "there is no topic nope" in cluster.run("route", "nope", "--preset=wide", check=False).stderr
