"""Real workers on a real broker, scraped by a real Prometheus."""

import base64
import json

import pandas as pd

from tests.feeds import LEARN_UNTIL, TRUE_EDGES, biased, command, reading, readings, rig
from tests.programs import COMMAND, eventually, get, interwoven


def replayed(folder, frames):
    files = [folder / f"{asset}.csv" for asset in frames]
    for file, frame in zip(files, frames.values(), strict=True):
        frame.to_csv(file)
    interwoven("replay", *files, "--learn-until", LEARN_UNTIL, "--alerts", folder / "alerts.jsonl")
    return files, (folder / "alerts.jsonl").read_text()


def test_plain_json_comes_out_of_prometheus_as_a_named_alert_equal_to_the_replay(cluster, tmp_path):
    frames = {"faulty": biased(biased(rig(), "heat", 20, 1100, 1200), "flow", 20, 1400), "healthy": rig(seed=1)}
    cluster.create_topics()
    worker = cluster.worker("--learn-until", LEARN_UNTIL)
    prometheus = cluster.prometheus(worker)
    cluster.produce((asset, message) for asset, frame in frames.items() for message in readings(frame, asset))
    eventually(
        lambda: prometheus.query(
            "interwoven_messages_total == 3200 and on() sum(interwoven_consumer_lag_messages) == 0"
        )
    )

    def labels(query, *names):
        return {tuple(series["metric"][name] for name in names) for series in prometheus.query(query)}

    expected = replayed(tmp_path, frames)[1]
    resolved, active = map(json.loads, expected.splitlines())
    assert (resolved["suspects"][0], active["resolved_at"]) == ("heat", None)
    assert labels("interwoven_alert_info and on (id) interwoven_alert_active == 1", "asset", "id", "kind") == {
        ("faulty", active["id"], "relation_broken")
    }
    assert labels("interwoven_alert_suspect == 1", "asset", "sensor") == {("faulty", "flow")}
    assert labels("interwoven_asset_score > 1", "asset") == {("faulty",)}
    assert labels("interwoven_asset_status", "status") == {("monitoring",)}
    assert labels('19 < interwoven_sensor_residual{sensor="flow"} < 21', "asset") == {("faulty",)}
    edges = set(
        map(frozenset, labels('abs(interwoven_dependency_correlation{asset="healthy"}) > 0.3', "source", "target"))
    )
    assert edges == TRUE_EDGES
    assert worker.stop() == 0
    assert cluster.alerts() == expected


def test_bad_messages_are_counted_and_kept_while_the_rest_go_on(cluster):
    good = readings(biased(rig(), "flow", 20, 1400))
    bad = {
        "malformed": b"{oops",
        "tombstone": None,
        "not_finite": reading(499, {"flow": float("nan")}),
        "wrong_type": reading(499, {"flow": "high"}),
        "future_time": good[0].replace(b"2024", b"2099"),
        "unknown_version": b'{"version": 2}',
    }
    cluster.create_topics()
    cluster.produce(("rig", message) for message in [*good[:500], *bad.values(), b"x" * 900_000, *good[500:]])
    worker = cluster.worker("--learn-until", LEARN_UNTIL)
    eventually(lambda: worker.total("interwoven_messages_total") == 1607)
    counted = {
        sample.labels["reason"]: sample.value for sample in worker.samples("interwoven_rejected_total") if sample.value
    }
    assert counted == dict.fromkeys(bad, 1) | {"malformed": 2}
    assert (worker.total("interwoven_alert_active"), get(worker.port, "/healthz"), worker.stop()) == (1, "ok\n", 0)
    kept = sorted(
        (json.loads(one.value()) for one in cluster.consume(cluster.topics.rejected)), key=lambda one: one["offset"]
    )
    assert [(one["offset"], one["reason"]) for one in kept] == list(enumerate([*bad, "malformed"], 500))
    assert [one["message"] and base64.b64decode(one["message"]) for one in kept[:-1]] == list(bad.values())


def test_workers_share_the_assets_and_handovers_and_restarts_repeat_no_alert(cluster, tmp_path):
    frames = {f"pump-{n}": biased(rig(seed=n), "flow", 20, 1200 + n, 1300 if n % 2 else None) for n in range(6)}
    files, expected = replayed(tmp_path, frames)
    cluster.create_topics()
    interwoven("publish", *files, *cluster.flags)

    first = cluster.worker("--learn-until", LEARN_UNTIL)
    eventually(lambda: first.monitored() == set(frames))
    second = cluster.worker("--learn-until", LEARN_UNTIL)
    eventually(lambda: second.monitored() and first.monitored() == set(frames) - second.monitored() != set())
    assert first.stop() == 0
    eventually(lambda: second.monitored() == set(frames) and second.total("interwoven_alert_active") == 3)
    assert second.stop() == 0
    events = [one.value() for one in cluster.consume(cluster.topics.alerts)]
    assert len(events) == len(set(events))
    assert cluster.alerts() == expected
    assert sum(cluster.committed()) == len(cluster.consume(cluster.topics.readings))


def test_following_prints_an_alert_as_it_opens_and_resolves(cluster, tmp_path):
    frame = biased(rig(), "flow", 20, 1200, 1300)
    cluster.create_topics()
    cluster.worker("--learn-until", LEARN_UNTIL)
    cluster.start([*COMMAND, "alerts", *cluster.flags, "--follow", "--json"])

    def last_line():
        *lines, _unfinished = (tmp_path / "process-1.log").read_text().split("\n")
        return json.loads(lines[-1]) if lines else {}

    cluster.produce(("rig", message) for message in readings(frame[:1250]))
    assert eventually(last_line)["resolved_at"] is None
    cluster.produce(("rig", message) for message in readings(frame[1250:]))
    assert pd.Timestamp(eventually(lambda: last_line().get("resolved_at"))) >= frame.index[1300]


def test_a_worker_carries_out_commands_among_the_readings(cluster):
    rows = readings(biased(biased(rig(), "flow", 20, 1100), "heat", 20, 1400))
    cluster.create_topics()
    messages = [*rows[:1300], command("accept", note="rescaled"), *rows[1300:], command("ack"), command("explode")]
    cluster.produce(("rig", message) for message in messages)
    worker = cluster.worker("--learn-until", LEARN_UNTIL)
    eventually(lambda: worker.total("interwoven_messages_total") == len(messages))
    assert [sample.labels["acknowledged"] for sample in worker.samples("interwoven_alert_info")] == ["true"]
    assert (worker.total("interwoven_rejected_total"), worker.stop()) == (1, 0)
    accepted, acked = map(json.loads, cluster.alerts().splitlines())
    assert (accepted["resolved_by"], accepted["note"], acked["suspects"][0]) == ("accept", "rescaled", "heat")
