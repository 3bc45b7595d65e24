"""The fleet agent, beside real workers."""

import json
import subprocess
from contextlib import closing

import pytest
from kafka import TopicPartition

from interwoven.consumers.state.topics import Reader
from interwoven.producers.simulator.line import Line
from interwoven.schemas.block import encode_block, parts_of
from interwoven.schemas.times import DAY, MINUTE, SECOND
from tests.programs import COMMAND, eventually, get, require

START = 1_700_000_040 * SECOND
MARKS = {"settings": "speed,gear,mode", "outcomes": "quality"}


def send(cluster, plant, frames):
    """Neighbours in the line are on different partitions."""
    for whole in plant.advance(frames):
        name = whole.header.asset
        cluster.produce([(name, encode_block(part)) for part in parts_of(whole)], plant.assets.index(name) % 2)


def test_an_influence_between_assets_of_different_workers_reaches_prometheus(cluster):
    cluster.create_topics()
    workers, agent = [cluster.worker(**MARKS) for _ in range(2)], cluster.serve([*COMMAND, "fleet", "run"])
    eventually(lambda: [len(one.samples("interwoven_partition_status")) for one in workers] == [1, 1])
    prometheus, plant = cluster.prometheus(agent), Line(2, START, MINUTE)
    send(cluster, plant, 3000)
    [found], [true] = eventually(lambda: prometheus.query("interwoven_influence_lag_seconds")), plant.links()
    labels = [found["metric"][name] for name in ("source", "setting", "asset", "outcome")]
    assert (*labels, int(found["value"][1]) / 60) == true
    assert (
        sorted(name for one in workers for (name,) in one.labelled("interwoven_asset_status", "asset")) == plant.assets
    )
    assert [one.total("interwoven_assets") for one in workers] == [1, 1]
    assert (agent.samples("interwoven_cascade_risk_ratio"), len(agent.samples("interwoven_cascade_status"))) == ([], 2)


def findings(agent):
    text = get(agent.port, "/metrics")
    return {line for line in text.splitlines() if line.startswith(("interwoven_influence", "interwoven_cascade"))}


def test_the_agent_goes_on_after_a_stop_or_a_kill_though_the_old_summaries_are_gone(cluster, tmp_path):
    require("promtool", "Prometheus (apt-get install prometheus)")
    cluster.create_topics()
    worker, plant, command = cluster.worker(**MARKS), Line(3, START, MINUTE), [*COMMAND, "fleet", "run"]

    def work_through(days):
        send(cluster, plant, days * DAY // MINUTE)
        end = (START + (plant.frames - 1) * MINUTE) / SECOND
        eventually(lambda: worker.total("interwoven_asset_last_reading_timestamp_seconds") == 3 * end)

    def settled(agent, count):
        eventually(
            lambda: (
                agent.total("interwoven_fleet_summaries_total") == count
                and agent.samples("interwoven_influence_strength")
            )
        )
        return findings(agent)

    (tmp_path / "steady.toml").write_text('fleet.name = "steady"')
    work_through(25)
    assert worker.stop() == 0
    first, steady = cluster.serve(command), cluster.serve(command, config=tmp_path / "steady.toml")
    before = settled(first, count := len(cluster.consume(cluster.topics.summaries)))
    assert first.labelled("interwoven_cascade_spread_ratio", "source", "asset").keys() == {
        ("machine-1", "machine-2"),
        ("machine-2", "machine-3"),
    }
    assert (
        subprocess.run(["promtool", "check", "metrics"], input=get(first.port, "/metrics"), text=True).returncode == 0
    )
    assert (settled(steady, count), first.stop()) == (before, 0)
    with cluster.admin() as admin:
        admin.delete_records({TopicPartition(cluster.topics.summaries, number): -1 for number in range(2)})

    second = cluster.serve(command)
    assert settled(second, 0) == before
    worker = cluster.worker(**MARKS)
    work_through(3)
    assert worker.stop() == 0
    with closing(Reader(cluster.settings)) as reader:
        more = sum(reader.ends(cluster.topics.summaries, range(2)).values()) - count
    settled(second, more)
    second.process.kill()
    third = cluster.serve(command)
    assert settled(third, more) != before
    eventually(lambda: findings(third) == findings(steady), 30)


@pytest.mark.parametrize(
    "junk",
    [b"{oops", b"[" * 100_000, b'{"asset": "x", "times": [1], "settings": {"a": []}}'],
    ids=["text", "deep", "short"],
)
def test_a_message_that_is_no_summary_is_counted_and_others_go_on(cluster, junk):
    cluster.create_topics()
    name, agent = 'pump "7"\n', cluster.serve([*COMMAND, "fleet", "run"])
    good = json.dumps({"asset": name, "statuses": [[0, "healthy"]]})
    cluster.produce([("x", junk), (name, good)], 0, cluster.topics.summaries)
    assert eventually(lambda: agent.labelled("interwoven_cascade_status", "asset", "status")) == {
        (name, "too_few_incidents"): 1
    }
    assert agent.labelled("interwoven_fleet_rejected_total", "reason")["malformed",] == 1


def test_state_of_a_newer_release_stops_the_agent_and_stays(cluster):
    cluster.create_topics()
    cluster.produce([("fleet/pump", b"\x09")], topic=cluster.topics.agents)
    done = cluster.run("fleet", "run", "--metrics-port=0", check=False)
    assert (done.returncode, "format 9" in done.stderr, len(cluster.consume(cluster.topics.agents))) == (1, True, 1)
