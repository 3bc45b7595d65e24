import os
import socket
import subprocess

from tests.programs import ROOT, free_ports


def kafka(verb, port, folder):
    [controller] = free_ports(1)
    env = {**os.environ, "KAFKA_PORT": str(port), "KAFKA_CONTROLLER_PORT": str(controller), "KAFKA_DIR": str(folder)}
    return subprocess.run([ROOT / "deploy/local/kafka.sh", verb], env=env, capture_output=True, text=True, timeout=200)


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def test_start_twice_is_one_broker_and_stop_leaves_nothing(bootstrap, tmp_path):
    [port], folder = free_ports(1), tmp_path / "broker"
    try:
        assert [kafka("start", port, folder).stdout for _ in range(2)] == [f"127.0.0.1:{port}\n"] * 2
        assert is_listening(port)
    finally:
        assert kafka("stop", port, folder).returncode == 0
    assert (is_listening(port), folder.exists()) == (False, False)


def test_a_taken_port_is_named(bootstrap, tmp_path):
    port = bootstrap.rpartition(":")[2]
    done = kafka("start", port, tmp_path)
    assert (done.returncode, done.stderr) == (1, f"kafka.sh: port {port} is taken: choose another with KAFKA_PORT\n")
