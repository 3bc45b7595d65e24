"""`inspect`, and what all the commands that read files share."""

import contextlib
import json
import os
import pty
import subprocess

import numpy as np
import pytest

from tests.feeds import LEARN_UNTIL, biased, rig
from tests.programs import COMMAND, interwoven


def test_inspect_tells_each_sensors_type_rate_gaps_and_problems(tmp_path):
    frame, row = rig(1000)[["rpm", "flow", "heat"]].rename(columns={"heat": "Wärme"}), np.arange(1000)
    frame = frame.assign(total=row * 2, on=row // 100 % 2, limit=5, mode=np.where(row < 500, "AUTO", "HAND"))
    frame["slow"] = frame["rpm"].where(row % 10 == 0)
    frame["flow"] = frame["flow"].astype(object).mask(row == 7, "I/O Timeout").mask(row == 9, -9999)
    frame["Wärme"] = frame["Wärme"].where(row < 300)
    frame.drop(frame.index[600:660]).to_csv(tmp_path / "pump.csv", sep=";")
    ascii_only = os.environ | {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    found = json.loads(interwoven("inspect", "--json", tmp_path / "pump.csv", env=ascii_only).stdout)
    keys = ("type", "interval_seconds", "gaps", "longest_gap_seconds", "problems")
    assert {one["name"]: [one[key] for key in keys] for one in found["sensors"]} == {
        "rpm": ["measurement", 1, 1, 61, []],
        "flow": ["measurement", 1, 1, 61, ["1 cell such as 'I/O Timeout'", "1 × -9999, which may mean no reading"]],
        "Wärme": ["measurement", 1, 0, 0, ["stops at 2024-03-01T00:04:59Z"]],
        "total": ["counter", 1, 1, 61, []],
        "on": ["on/off", 1, 1, 61, []],
        "limit": ["constant", 1, 1, 61, []],
        "mode": ["state", 1, 1, 61, []],
        "slow": ["measurement", 10, 1, 70, []],
    }
    assert (found["rows"], found["files"][0]["separator"], found["assets"][0]["enough"]) == (940, "semicolon", True)


@pytest.mark.parametrize(("rows", "verdict"), [(60, "too little to learn from"), (150, "barely enough")])
def test_the_verdict_agrees_with_replay(rows, verdict):
    assert verdict in interwoven("inspect", "-", input=rig(rows).to_csv()).stdout
    assert bool(interwoven("replay", "-", input=rig(rows).to_csv(), check=False).returncode) == (rows == 60)


def test_a_messy_long_file_on_standard_input_gives_the_alerts_of_the_clean_one(tmp_path):
    frame = biased(rig(), "flow", 20, 1200, 1300).sort_index(axis=1)
    frame.to_csv(tmp_path / "pump.csv")
    long = frame.tz_convert("Asia/Tokyo").rename_axis(columns="Tag").stack().rename("Wert")
    text = "Export of pump\n\n" + long.to_csv(sep=";", decimal=",", date_format="%d/%m/%Y %H:%M:%S")
    refused = interwoven("replay", "-", input=text, check=False)
    assert (refused.returncode, "--date-order dmy" in refused.stderr) == (1, True)
    (tmp_path / "plant.toml").write_text('[files]\ntimezone = "Asia/Tokyo"\nasset_name = "pump"\n')
    flags = ["--learn-until", LEARN_UNTIL, "--config", tmp_path / "plant.toml", "--alerts"]
    interwoven("replay", "-", "--date-order", "dmy", *flags, tmp_path / "messy", input=text)
    interwoven("replay", tmp_path / "pump.csv", *flags, tmp_path / "clean")
    assert (tmp_path / "messy").read_text() == (tmp_path / "clean").read_text() != ""


def test_on_a_terminal_reading_shows_a_bar(tmp_path):
    rig().to_csv(tmp_path / "pump.csv")
    (ours, theirs), drawn = pty.openpty(), b""
    command, env = [*COMMAND, "inspect", tmp_path / "pump.csv"], os.environ | {"TERM": "xterm"}
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=theirs, env=env):
        os.close(theirs)
        with contextlib.suppress(OSError):  # How Linux says that the other side has closed.
            while chunk := os.read(ours, 65536):
                drawn += chunk
    os.close(ours)
    assert (b"Reading" in drawn, b"100%" in drawn) == (True, True)
