"""`interwoven asset …` against a real worker. librdkafka produces, with a hash other than interwoven's."""

import json

from interwoven.api.placement import PARTITIONERS
from tests.feeds import LEARN_UNTIL, biased, block, readings, rig
from tests.programs import eventually, interwoven

NAME = next(
    name
    for name in (f'pump "{n}"/насос' for n in range(99))
    if PARTITIONERS["murmur2"](name.encode(), 3) != PARTITIONERS["crc32"](name.encode(), 3)
)
FRAME = biased(rig(), "flow", 20, 1400)


def status(cluster, name=NAME):
    return json.loads(cluster.run("asset", "status", name, "--json").stdout)


def test_an_operator_can_look_at_an_asset_and_act_on_it(cluster, tmp_path):
    cluster.create_topics(3)
    cluster.produce([(NAME, block(FRAME, NAME))])
    worker = cluster.worker("--learn-until", LEARN_UNTIL)
    eventually(worker.monitored)

    def act(*arguments):
        assert f"{NAME}: {arguments[0]} applied" in cluster.run("asset", arguments[0], NAME, *arguments[1:]).stdout

    act("ack", "--note", "on my way")
    assert worker.labelled("interwoven_alert_info", "acknowledged") == {("true",): 1}
    explained = eventually(
        lambda: worker.total("interwoven_checkpoints_total") and cluster.run("asset", "explain", NAME).stdout
    )
    assert [part for part in ("flow is ", "Abnormal when", "Regimes", "regime: ") if part not in explained] == []
    cluster.run("asset", "export", NAME, "--out", tmp_path / "model.json")
    act("accept")
    refused = cluster.run("asset", "accept", NAME, check=False)
    assert (refused.returncode, "has no open alert" in refused.stderr) == (1, True)
    act("mute", "--for", "1h")
    assert status(cluster)["reason"] == "no new alerts until 2024-03-01T01:26:39Z"
    act("unmute")
    act("relearn")
    assert worker.monitored() == set()
    act("rollback")
    act("import", tmp_path / "model.json")
    cluster.produce((NAME, row) for row in readings(biased(rig(1700), "flow", 20, 0)[1600:], NAME))
    found = status(cluster)
    assert (found["partition"], found["alerts"][0]["suspects"][0]) == (PARTITIONERS["crc32"](NAME.encode(), 3), "flow")

    act("forget")
    assert (worker.total("interwoven_assets"), worker.stop()) == (0, 0)
    assert [json.loads(line)["resolved_by"] for line in cluster.alerts().splitlines()] == ["accept", "forget"]
    assert "there is no asset" in cluster.run("asset", "status", NAME, check=False).stderr
    assert cluster.saved_states() == {}


def test_a_model_from_a_history_file_watches_the_first_live_readings(cluster, tmp_path):
    rig().to_csv(tmp_path / "rig.csv")
    interwoven("replay", tmp_path / "rig.csv", "--learn-until", LEARN_UNTIL, "--models", tmp_path / "models")
    cluster.create_topics(3)
    waiting = cluster.run("asset", "import", "live", tmp_path / "models/rig.json", "--wait", "1s", check=False)
    assert (waiting.returncode, "no worker confirmed" in waiting.stderr) == (1, True)
    biased(rig(100, seed=3), "heat", 20, 10).to_csv(tmp_path / "live.csv")
    cluster.run("publish", tmp_path / "live.csv")
    assert status(cluster, "live")["alerts"][0]["suspects"][0] == "heat"  # With no worker running.
    worker = cluster.worker()
    eventually(lambda: worker.labelled("interwoven_alert_suspect", "asset", "sensor").get(("live", "heat")) == 1)
