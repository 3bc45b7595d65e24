"""The bridge between a real Mosquitto and a real Kafka."""

import getpass
import socket
import subprocess

import pytest
from paho.mqtt import publish

from benchmarks.programs import free_ports
from interwoven.schemas.block import decode_block
from tests.feeds import LEARN_UNTIL
from tests.producers.faulty import FAULTY, replayed, told, wait_until_read
from tests.programs import COMMAND, eventually, require, status_of
from tests.shapes import cells, messages, rows_of


class Mosquitto:
    def __init__(self, cluster, folder):
        require("mosquitto", "Mosquitto (apt-get install mosquitto), with /usr/sbin on the PATH")
        [self.port], self._cluster, self._config = free_ports(1), cluster, folder / "mosquitto.conf"
        subprocess.run(["mosquitto_passwd", "-c", "-b", folder / "users", "ann", "secret"], check=True)
        lines = [f"listener {self.port} 127.0.0.1", f"user {getpass.getuser()}", f"password_file {folder}/users"]
        lines += ["persistence true", f"persistence_location {folder}/", "max_queued_messages 0"]
        self._config.write_text("\n".join(lines) + "\n")
        self.url = f"mqtt://ann@127.0.0.1:{self.port}"
        self.start()

    def start(self):
        self._process = self._cluster.start(["mosquitto", "-c", self._config])
        eventually(lambda: socket.create_connection(("127.0.0.1", self.port)).close() is None)

    def stop(self):
        self._process.terminate()
        self._process.wait(30)

    def publish(self, pairs, retain=False):
        sent = [(topic, value, 1, retain) for topic, value in pairs]
        publish.multiple(sent, "127.0.0.1", self.port, auth={"username": "ann", "password": "secret"})


@pytest.fixture
def mosquitto(cluster, tmp_path, monkeypatch):
    monkeypatch.setenv("INTERWOVEN_MQTT_PASSWORD", "secret")
    cluster.create_topics()
    return Mosquitto(cluster, tmp_path)


@pytest.mark.parametrize("version", ["5", "3.1.1"])
def test_restarts_of_the_broker_and_a_killed_bridge_lose_nothing(cluster, mosquitto, tmp_path, version):
    def send(first, end):
        mosquitto.publish(
            (key.decode().replace(".", "/"), value) for key, value in messages("umh", rows_of(FAULTY[first:end]))
        )

    command = [*COMMAND, "mqtt", f"{mosquitto.url}?version={version}", "umh/#", "--preset=umh"]
    worker, bridge = cluster.worker("--learn-until", LEARN_UNTIL), cluster.serve(command)
    send(0, 500)
    wait_until_read(worker, FAULTY[:500])
    mosquitto.stop()
    eventually(lambda: status_of(bridge.port, "/readyz") == 503)
    mosquitto.start()
    send(500, 1110)
    wait_until_read(worker, FAULTY[:1110])
    assert [line["event"] for line in bridge.log("outage", "connected", "gap")] == ["outage", "connected"]
    send(1110, 1120)
    bridge.process.kill()
    send(1120, None)
    bridge = cluster.serve(command)
    wait_until_read(worker, FAULTY)
    assert (bridge.stop(), worker.stop()) == (0, 0)
    assert len(cells(decode_block(one.value()) for one in cluster.consume(cluster.topics.readings))) == FAULTY.size
    assert told(cluster.alerts().splitlines(), "rig") == replayed(FAULTY, tmp_path)


def test_bare_values_get_their_arrival_as_their_time_unless_they_are_retained(cluster, mosquitto):
    flags = ["plant/#", "--preset=narrow", "--topic-pattern=plant/(?P<asset>.+)/(?P<sensor>.+)", "--time=@timestamp"]
    mosquitto.publish([("plant/p1/old", "7")], retain=True)
    assert "old = 7" in cluster.run("mqtt", mosquitto.url, *flags, "--preview", "--samples=1").stdout
    assert cluster.consume(cluster.topics.readings) == []
    bridge = cluster.serve([*COMMAND, "mqtt", mosquitto.url, *flags])
    mosquitto.publish([("plant/p1/flow", "12.5"), ("plant/p1/mode", "AUTO")])
    eventually(lambda: bridge.total("interwoven_source_readings_total") == 2)
    assert bridge.stop() == 0
    found = cells(decode_block(one.value()) for one in cluster.consume(cluster.topics.readings))
    assert {(asset, sensor): value for (asset, _, sensor), value in found.items()} == {
        ("p1", "flow"): 12.5,
        ("p1", "mode"): "AUTO",
    }


def test_a_wrong_password_and_a_wrong_address_are_named(cluster, mosquitto, monkeypatch):
    monkeypatch.setenv("INTERWOVEN_MQTT_PASSWORD", "wrong-one")
    refused = cluster.run("mqtt", mosquitto.url, "#", "--preset=wide", "--metrics-port=0", check=False)
    assert (refused.returncode, "refuses the connection" in refused.stderr, "wrong-one" in refused.stderr) == (
        1,
        True,
        False,
    )
    mosquitto.stop()
    assert "cannot reach the MQTT broker" in cluster.run("mqtt", mosquitto.url, "#", "--preview", check=False).stderr
