import contextlib
import json
import os
import pty
import re
import socket
import subprocess
import sys

import pytest

from tests.feeds import LEARN_UNTIL, at, biased, rig
from tests.programs import COMMAND, eventually, free_ports, get, interwoven, samples


@pytest.fixture
def file(tmp_path):
    biased(rig(), "flow", 20, 1200, 1300).to_csv(tmp_path / "pump-7.csv.gz")
    return tmp_path / "pump-7.csv.gz"


def test_replay_writes_one_line_for_an_incident(file, tmp_path):
    done = interwoven("replay", file, "--learn-until", LEARN_UNTIL, "--alerts", tmp_path / "out.jsonl", "--equations")
    [alert] = map(json.loads, (tmp_path / "out.jsonl").read_text().splitlines())
    assert (alert["asset"], alert["suspects"][0], alert["onset"]) == ("pump-7", "flow", "2024-03-01T00:20:00Z")
    assert alert["summary"] in done.stdout
    assert re.search(r"flow = 0\.0[45]\d*\*rpm \+ (39|40)\.\d*\*valve", done.stdout)


def test_a_short_file_learns_on_its_first_quarter_and_prints_the_equivalent_flag(file, tmp_path):
    printed = interwoven("replay", file, "--alerts", tmp_path / "default").stdout
    assert "--learn-until 2024-03-01T00:06:40Z" in printed
    interwoven("replay", file, "--alerts", tmp_path / "given", "--learn-until", "2024-03-01T00:06:40Z")
    assert (tmp_path / "default").read_text() == (tmp_path / "given").read_text() != ""


def test_replay_says_when_a_sensor_was_missing_although_it_came_back(tmp_path):
    biased(rig(), "valve", float("nan"), 1200, 1350).to_csv(tmp_path / "pump.csv")
    assert (
        "monitored frames: valve (25%)"
        in interwoven("replay", tmp_path / "pump.csv", "--learn-until", LEARN_UNTIL).stdout
    )


def test_with_no_alert_replay_says_what_it_watched_and_how_close_it_came(tmp_path):
    biased(rig(), "heat", 1.2, 1300, 1301).to_csv(tmp_path / "pump.csv")
    printed = interwoven("replay", tmp_path / "pump.csv", "--learn-until", LEARN_UNTIL).stdout
    assert re.search(r"no alerts\n.*\n  monitoring: \d+ relations among 6 sensors", printed)
    assert re.search(
        r"closest: (heat|load|fan) reached [12]\d\d% of its tolerance at 2024-03-01T00:21:40Z, too br", printed
    )


def test_labels_give_faults_found_delays_and_false_alerts(tmp_path):
    biased(biased(rig(2001), "flow", 20, 1210, 1300), "heat", 20, 1800, 1850).to_csv(tmp_path / "pump.csv")
    spans = [(100, 200), (1200, 1300), (1500, 1600), (1550, 1700), (5000, 5100)]
    (tmp_path / "labels.csv").write_text("start,end\n" + "".join(f"{at(a)},{at(b)}\n" for a, b in spans))
    flags = ["--learn-until", LEARN_UNTIL, "--labels", tmp_path / "labels.csv"]
    assert interwoven("replay", tmp_path / "pump.csv", *flags).stdout.partition("labels:\n")[2].splitlines() == [
        "  2024-03-01T00:01:40Z  pump  in the learning period, so learned as normal",
        "  2024-03-01T00:20:00Z  pump  found after 11s: flow",
        "  2024-03-01T00:25:00Z  pump  missed",
        "  2024-03-01T00:25:50Z  pump  missed",
        "  2024-03-01T01:23:20Z  pump  after the last reading",
        "  found 1 of 3 faults, after a median of 11s",
        "  1 false alert in 11.7m: 864.00 a week for each asset",  # 700 healthy seconds.
    ]


@pytest.mark.parametrize(
    ("labels", "text"),
    [
        ("from,to\n2024-03-01,2024-03-02\n", "needs the columns start and end"),
        ("start,end\n01/03/2024,02/03/2024\n", "'01/03/2024' may have the day or the month first"),
        ("start,end\n2024-03-02,2024-03-01\n", "row 1: it ends before it starts"),
        ("asset,start,end\npump-8,2024-03-01,2024-03-02\n", "names none of the assets replayed"),
    ],
)
def test_labels_that_cannot_be_used_give_one_line(file, tmp_path, labels, text):
    (tmp_path / "labels.csv").write_text(labels)
    assert_one_line(interwoven("replay", file, "--labels", tmp_path / "labels.csv", check=False), text)


def assert_one_line(done, text):
    assert done.returncode != 0
    assert re.fullmatch(r"error: [^\n]*\n", done.stderr), done.stderr
    assert text in done.stderr


@pytest.mark.parametrize(
    ("arguments", "text"),
    [
        (["replay", "absent.csv"], "absent.csv: no such file"),
        (["replay", "FILE", "--learn-until", "soon"], "'soon' is not an ISO 8601 time"),
        (["replay", "FILE", "--learn-until", "2026-01-01"], "nothing was monitored"),
        (["replay", "FILE", "--alerts", "FILE"], "would overwrite the input"),
        (["replay", "FILE", "--alerts", "absent/out"], "cannot write absent/out"),
        (["replay", "FILE", "--config", "absent.toml"], "cannot read the settings in absent.toml"),
        (["replay", "FILE", "--nonsense"], "--nonsense"),
        (["publish", "FILE"], "give --bootstrap"),
        (["publish", "FILE", "--speed", "0"], "--speed must be above 0"),
        (["worker", "--metrics-port", "many"], "--metrics-port"),
        (["simulate", "--out", "x.csv", "--assets", "10001"], "1 to 10,000"),
        (["simulate", "--out", "x.csv", "--fault", "pump-1:bias:flw@1d"], "pump-1 has no sensor flw"),
    ],
)
def test_a_mistake_gives_one_line(arguments, text, file):
    assert_one_line(
        interwoven(*(file if one == "FILE" else one for one in arguments), check=False, cwd=file.parent), text
    )


def test_an_unreachable_broker_gives_one_line_from_every_command(file):
    commands = [["topics", "create"], ["worker", "--metrics-port", "0"], ["alerts"], ["publish", file], ["simulate"]]
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        broker = f"127.0.0.1:{closed.getsockname()[1]}"
        options = {"stderr": subprocess.PIPE, "text": True}
        for process in [
            subprocess.Popen([*COMMAND, *command, "--bootstrap", broker], **options) for command in commands
        ]:
            stderr = process.communicate(timeout=60)[1]
            assert_one_line(
                subprocess.CompletedProcess([], process.returncode, "", stderr), f"cannot reach Kafka at {broker}"
            )


@pytest.mark.parametrize("command", ["worker", "demo"])
def test_a_taken_port_gives_one_line(command):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        assert_one_line(
            interwoven(command, "--metrics-port", port, check=False), f"127.0.0.1:{port}: Address already in use"
        )


def test_help_loads_no_heavy_library():
    code = "import sys, interwoven.cli; print({'numpy', 'numba', 'pandas', 'kafka'} & set(sys.modules))"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout == "set()\n"


def test_the_demo_alerts_on_its_faults_alone_and_serves_metrics():
    [port] = free_ports(1)
    command = [*COMMAND, "demo", "--duration", "22", "--metrics-port", str(port)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as demo:
        suspect = eventually(lambda: samples(get(port, "/metrics"), "interwoven_alert_suspect"))[0]
        printed = demo.communicate(timeout=120)[0]
    assert suspect.labels == {"asset": "pump-2", "sensor": "discharge_pressure"}
    alerts = re.findall(r"(\S+) +ALERT +(\w+)", printed)
    friction = [("compressor-1", "vibration"), ("compressor-1", "oil_temp")]  # It raises both.
    assert alerts in [[("pump-2", "discharge_pressure"), one, ("pump-1", "flow")] for one in friction]
    assert demo.returncode == 0


def test_on_a_terminal_the_demo_draws_a_live_table():
    ours, theirs = pty.openpty()
    env, drawn = {**os.environ, "TERM": "xterm", "COLUMNS": "120", "LINES": "30"}, b""
    with subprocess.Popen([*COMMAND, "demo", "--duration", "7", "--metrics-port", "0"], stdout=theirs, env=env):
        os.close(theirs)
        with contextlib.suppress(OSError):  # How Linux says that the other side has closed.
            while chunk := os.read(ours, 65536):
                drawn += chunk
    os.close(ours)
    text = re.sub(r"\x1b\[[\d;?]*\w", "", drawn.decode())
    assert re.search(
        r"pump-2 +learning .*pump-2 +monitoring .*pump-2 +ALERT +[\d.]+ +discharge_pressure", text, re.DOTALL
    )


def test_the_demo_runs_through_kafka(bootstrap):
    printed = interwoven("demo", "--bootstrap", bootstrap, "--duration", 7, "--metrics-port", 0).stdout
    assert re.findall(r"(\S+) +ALERT +(\w+)", printed) == [("pump-2", "discharge_pressure")]
