import socket

from tests.programs import Broker


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def test_start_twice_is_one_broker_and_stop_leaves_nothing(tmp_path):
    with Broker(tmp_path / "broker") as broker:
        assert broker.run("start").stdout == f"{broker.address}\n" == f"127.0.0.1:{broker.port}\n"
        assert is_listening(broker.port)
    assert (is_listening(broker.port), (tmp_path / "broker").exists()) == (False, False)


def test_a_taken_port_is_named(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        done = Broker(tmp_path, port).run("start")
    assert (done.returncode, done.stderr) == (1, f"kafka.sh: port {port} is taken: choose another with KAFKA_PORT\n")
