"""Three agents with the paper's peer lists, 1–2 and 1–3, as processes on the real broker."""

import json
import re
import subprocess
import threading

import msgspec
import pytest
from kafka import TopicPartition

from benchmarks.programs import free_ports
from interwoven import Analysis, Standing, run_agent
from interwoven.producers.topics import create_topics
from interwoven.schemas.settings import settings_from
from tests.feeds import LEARN_UNTIL, at, biased, block, command, rig
from tests.programs import COMMAND, Cluster, Served, eventually, get, interwoven, require

PEERS = {"one": ["two", "three"], "two": ["one"], "three": ["one"]}


def config(folder, name, **keys):
    keys = {"name": name, "peers": PEERS.get(name, []), "sample_every": "1s", **keys}
    (path := folder / f"{name}.toml").write_text(
        "".join(f"fleet.{key} = {json.dumps(one)}\n" for key, one in keys.items())
    )
    return path


def findings(agent):
    lines = get(agent.port, "/metrics").splitlines()
    return {one for one in lines if one.startswith(("interwoven_sibling", "interwoven_theme")) and '"all"' not in one}


def test_three_agents_reach_what_one_does_also_after_a_kill_and_tell_no_private_word(cluster, tmp_path):
    """The first has a site. The others have a subsystem each of another site's machines, and the third has secrets."""
    require("promtool", "Prometheus (apt-get install prometheus)")
    cluster.create_topics()
    private = ["recipe*", "acme"]
    configs = {
        "one": config(tmp_path, "one", assets=["north-*"], private=private),
        "two": config(tmp_path, "two", assets=["south-*"], sensors=["rpm", "valve"], private=private),
        "three": config(tmp_path, "three", assets=["south-*"], sensors=["[flh]*", "Recipe*"], private=private),
        "whole": config(tmp_path, "whole", private=private),
    }
    tables = {
        f"{site}-{n}": rig(1500, 10 * n + len(site) + ord(site[0])) for site in ("north", "south") for n in range(4)
    }
    tables |= {name: one.assign(Recipe_Dose=one["load"] * 2) for name, one in tables.items() if name[0] == "s"}
    # Only the words of the second and the third together show this.
    tables["south-1"]["rpm"] = tables["south-1"]["rpm"].to_numpy()[::-1]
    (log := tmp_path / "log.csv").write_text(
        f"time,asset,text\n{at(600)},south-2,Job for ACME\n{at(700)},south-2,Door open\n"
    )

    def started(name):
        return cluster.serve([*COMMAND, "fleet", "run", "--config", configs[name]], ready=False)

    def settled(rows):
        end = 8 * at(rows - 1).timestamp()
        eventually(lambda: worker.total("interwoven_asset_last_reading_timestamp_seconds") == end)
        offline = tmp_path / "readings"
        offline.mkdir(exist_ok=True)
        for name, one in tables.items():
            one[max(rows - 1024, 0) : rows].to_csv(offline / f"{name}.csv")
        flags = ["--events", log, "--json", "--config", configs["whole"]]
        expected = json.loads(interwoven("fleet", "analyze", *offline.iterdir(), *flags).stdout)["assets"]
        values = {(one["asset"], "anomalous", "public"): one["anomalous"] for one in expected}
        eventually(
            lambda: (
                agents["whole"].labelled("interwoven_sibling_value", "asset", "category", "words").items()
                >= values.items()
            )
        )
        eventually(lambda: all(findings(one) == findings(agents["whole"]) for one in agents.values()))
        assert (expected[0]["asset"], expected[0]["value"] > 3 > expected[1]["value"]) == ("south-1", True)
        return findings(agents["two"])

    worker, agents = (
        cluster.worker("--config", configs["whole"], ready=False),
        {name: started(name) for name in configs},
    )
    cluster.produce([(name, block(one[:900], name)) for name, one in tables.items()])
    assert cluster.run("fleet", "events", log).stdout == "Sent 2 events of 1 asset.\n"
    before = settled(900)
    assert any(line.startswith("interwoven_theme_share_ratio") for line in before)

    agents["one"].process.kill()
    cluster.produce([(name, block(one[900:], name)) for name, one in tables.items()])
    eventually(lambda: before != findings(agents["two"]) == findings(agents["three"]))
    agents["one"] = started("one")
    assert settled(1500) != before

    told = b"".join(one.key() + one.value() for one in cluster.consume(cluster.topics.knowledge)).lower()
    told = re.sub(rb'"(codes|levels|moments)":"[^"]*"', b"", told)  # Numbers in base64 spell any short word by chance.
    assert [word for word in (b"recipe", b"dose", b"acme", b"job", b"door open", b"heat") if word in told] == [
        b"door open",
        b"heat",
    ]
    with_secrets = {
        name
        for name, words in agents["three"].labelled("interwoven_sibling_assets", "asset", "words")
        if words == "all"
    }
    assert with_secrets == {f"south-{n}" for n in range(4)}
    assert agents["two"].labelled("interwoven_fleet_peer_status", "peer", "status") == {("one", "linked"): 1}
    metrics = get(agents["three"].port, "/metrics")
    assert subprocess.run(["promtool", "check", "metrics"], input=metrics, text=True).returncode == 0

    assert agents.pop("three").stop() == 0
    configs["three"] = config(tmp_path, "three", peers=[], assets=["south-*"])
    started("three")
    eventually(
        lambda: agents["one"].labelled("interwoven_fleet_peer_status", "peer", "status").get(("three", "absent"))
    )
    latest = {}
    eventually(
        lambda: (
            latest.update({one.key(): one.value() for one in cluster.consume(cluster.topics.knowledge)})
            or not any(value for key, value in latest.items() if key.startswith(b"three"))
        )
    )


@pytest.fixture
def sites(cluster, tmp_path):
    """Each with topics of its own, and the flags that its commands need."""
    found = {}
    for name in PEERS:
        (folder := tmp_path / name).mkdir()
        found[name] = site = Cluster(cluster.settings.bootstrap, f"{cluster.settings.topic_prefix}-{name}", folder)
        site.flags += ["--config", config(folder, name, shared_prefix=cluster.settings.topic_prefix)]
        shared = {"fleet": {"shared_prefix": cluster.settings.topic_prefix}}
        create_topics(settings_from(msgspec.to_builtins(site.settings) | shared), 1)
    yield found
    for site in found.values():
        site.stop()


def test_an_incident_two_hops_away_is_found_with_its_note_even_after_its_alert_has_expired(sites, cluster, tmp_path):
    far, near = sites["three"], sites["two"]
    agents = {name: site.serve([*COMMAND, "fleet", "run"], ready=False) for name, site in sites.items()}
    for site in (far, near):
        site.worker("--learn-until", LEARN_UNTIL, ready=False)
    faults = {"old-pump": biased(rig(seed=1), "flow", 4, 1200), "old-fan": biased(rig(seed=2), "heat", 4, 1200)}
    far.produce([(name, block(one, name)) for name, one in faults.items()])
    far.produce([(name, command("ack", name, note=f"what ailed {name}")) for name in faults])
    near.produce([("pump", block(biased(rig(), "flow", 3, 1300), "pump"))])
    asked = json.loads(eventually(lambda: near.consume(near.topics.alerts))[0].value())["alert"]["id"]

    def similar(*flags):
        done = near.run("fleet", "similar", asked, "--json", *flags)
        return [(one["agent"], one["hops"], one["asset"], one["note"]) for one in json.loads(done.stdout)], done.stderr

    expected = [("three", 2, "old-pump", "what ailed old-pump")], "3 of 3 agents answered\n"
    eventually(lambda: agents["three"].total("interwoven_fleet_incidents") == 2 and similar() == expected)
    assert similar("--policy=bfs", "--depth=1") == ([], "2 of 3 agents answered\n")
    assert agents["three"].stop() == 0
    assert similar("--wait=2s") == ([], "2 of 3 agents answered\nno answer within 2 s from three\n")
    with far.admin() as admin:
        admin.delete_records({TopicPartition(far.topics.alerts, 0): -1})
    far.serve([*COMMAND, "fleet", "run"])
    assert "note: what ailed old-pump" in eventually(
        lambda: out if "hops" in (out := near.run("fleet", "similar", asked).stdout) else ""
    )
    namesake = config(tmp_path, "three", shared_prefix=cluster.settings.topic_prefix)
    refused = interwoven("fleet", "run", *near.flags[:4], "--metrics-port=0", "--config", namesake, check=False)
    assert (refused.returncode, "is named three too" in refused.stderr) == (1, True)
    assert "there is no alert 'nope'" in near.run("fleet", "similar", "nope", check=False).stderr


def test_an_agent_in_python_scores_as_it_is_told_and_counts_what_is_no_knowledge(cluster):
    def by_length(kind, pages):
        return Analysis(
            [Standing(asset=name, kind=kind, value=1, popular=len(one.times)) for name, one in pages.items()]
        )

    cluster.create_topics()
    cluster.produce(
        [("a", json.dumps({"asset": "a", "moments": [1, 2], "samples": {"x": [1, 2]}}))], 0, cluster.topics.summaries
    )
    cluster.produce([("b/a", b'{"type": "page"}'), (b"\xff/c", None)], topic=cluster.topics.knowledge)
    agent, stop, keys = Served(None, *free_ports(1)), threading.Event(), msgspec.to_builtins(cluster.settings)
    thread = threading.Thread(
        target=lambda: run_agent(score=by_length, stop=stop, **keys | {"metrics_port": agent.port})
    )
    thread.start()
    try:
        assert eventually(lambda: agent.total("interwoven_sibling_value")) == 2
        assert agent.labelled("interwoven_fleet_rejected_total", "reason")["malformed",] == 1
    finally:
        stop.set()
        thread.join(30)
    assert len(cluster.consume(cluster.topics.knowledge)) == 2
