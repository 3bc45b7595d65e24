"""The rules and the example for Alertmanager, with the real programs."""

import json
import shutil
import subprocess
import time
from http.server import BaseHTTPRequestHandler, HTTPServer
from threading import Thread

import pytest
import yaml

from benchmarks.programs import free_ports
from tests.feeds import LEARN_UNTIL, biased, block, rig
from tests.programs import ROOT, eventually, get, require

FOLDER = ROOT / "deploy/prometheus"


@pytest.mark.parametrize("arguments", ["test rules rules.test.yml", "check config prometheus.yml"])
def test_promtool_passes(arguments):
    require("promtool", "Prometheus (apt-get install prometheus)")
    done = subprocess.run(["promtool", *arguments.split()], cwd=FOLDER, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


def test_every_alert_has_a_severity_a_summary_a_runbook_and_a_test():
    [group] = yaml.safe_load((FOLDER / "rules.yml").read_text())["groups"]
    alerts = [rule for rule in group["rules"] if "alert" in rule]
    linked = [rule["annotations"]["runbook_url"].partition("/runbooks/")[2] for rule in alerts]
    assert sorted(linked) == sorted(path.name for path in (ROOT / "docs/runbooks").iterdir())
    for rule in alerts:
        assert rule["labels"]["severity"]
        assert rule["annotations"]["summary"]
        assert f"alertname: {rule['alert']}\n" in (FOLDER / "rules.test.yml").read_text()


@pytest.fixture
def alertmanager(cluster, tmp_path):
    """The example with short waits. Gives its port, and each alert that it delivers with its receiver."""
    program = shutil.which("alertmanager") or "prometheus-alertmanager"
    require(program, "Alertmanager (apt-get install prometheus-alertmanager)")
    delivered, [port] = [], free_ports(1)

    class Hook(BaseHTTPRequestHandler):
        def do_POST(self):
            sent = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            delivered.extend(alert | {"receiver": sent["receiver"]} for alert in sent["alerts"])
            self.send_response(200)
            self.end_headers()

    with HTTPServer(("127.0.0.1", 0), Hook) as server:
        Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
        config = yaml.safe_load((FOLDER / "alertmanager.yml").read_text().replace(":5001/", f":{server.server_port}/"))
        config["route"] |= {"group_wait": "1s", "group_interval": "1s"}
        (tmp_path / "alertmanager.yml").write_text(json.dumps(config))
        flags = [f"--config.file={tmp_path}/alertmanager.yml", f"--storage.path={tmp_path}/silences"]
        cluster.start([program, *flags, f"--web.listen-address=127.0.0.1:{port}", "--cluster.listen-address="])
        eventually(lambda: get(port, "/-/ready"))
        yield port, delivered
        server.shutdown()


def test_an_incident_pages_once_through_a_killed_worker_and_one_between_scrapes_pages_too(cluster, alertmanager):
    (port, delivered), long = alertmanager, 'pump "7" {{ .Labels }}'
    cluster.create_topics(partitions=1)
    workers = [cluster.worker("--learn-until", LEARN_UNTIL, session_timeout="6s") for _ in range(2)]
    sending = {"alertmanagers": [{"static_configs": [{"targets": [f"127.0.0.1:{port}"]}]}]}
    prometheus = cluster.prometheus(*workers, rule_files=[str(FOLDER / "rules.yml")], alerting=sending)
    faulty = biased(rig(), "flow", 20, 1200, 1500)
    cluster.produce([("a", block(faulty[:1300], long)), ("b", block(biased(rig(), "flow", 20, 1200, 1210), "short"))])
    eventually(lambda: len(delivered) == 2)
    assert prometheus.query('last_over_time(interwoven_alert_active{asset="short"}[5m])') == []

    owner, heir = sorted(workers, key=lambda one: -len(one.monitored()))
    owner.process.kill()
    eventually(lambda: not prometheus.query("interwoven_asset_status"))
    eventually(lambda: prometheus.query(f'interwoven_alert_active{{instance="127.0.0.1:{heir.port}"}}'))
    time.sleep(3)  # For a second page, if one were to come.
    pages = {one["labels"]["asset"]: one for one in delivered}
    assert [(one["status"], one["receiver"]) for one in delivered] == [("firing", "reliability")] * 2
    assert {one["labels"]["id"] for one in delivered} == {
        json.loads(line)["id"] for line in cluster.alerts().splitlines()
    }
    assert [pages[name]["annotations"]["summary"].startswith(f"{name}: flow ") for name in (long, "short")] == [
        True
    ] * 2


def test_a_cause_holds_back_what_follows_from_it_but_no_incident(alertmanager):
    require("amtool", "Alertmanager (apt-get install prometheus-alertmanager)")
    port, delivered = alertmanager
    for name in ("NoWorkers", "AssetVanished", "FeedSilent", "Incident"):
        adding = ["alert", "add", f"alertname=Interwoven{name}", "asset=p1"]
        subprocess.run(["amtool", f"--alertmanager.url=http://127.0.0.1:{port}", *adding], check=True)
    eventually(lambda: len(delivered) >= 2)
    time.sleep(2)
    assert {(one["labels"]["alertname"], one["receiver"]) for one in delivered} == {
        ("InterwovenNoWorkers", "platform"),
        ("InterwovenIncident", "reliability"),
    }
