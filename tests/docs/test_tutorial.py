"""Follows the tutorial line by line, with the tests' broker, their own topics and free ports in place of the usual."""

import os
import re
import shlex
import subprocess
import sys
import time
from pathlib import Path

import pytest

from benchmarks.programs import free_ports
from interwoven.cli import app
from interwoven.schemas.topics import Topics
from tests.docs.manual import blocks, shell_lines, text_of
from tests.programs import ROOT, require

# These only look, so a reader who is too early runs them again.
LOOKS = ("interwoven alerts", "interwoven asset status", "curl ", "promtool ")


def fits(shown, printed):
    """A line of … stands for any lines, and … within a line for any text."""
    lines = [
        r"(.*\n)*" if line.strip() == "…" else ".*".join(map(re.escape, line.split("…"))) + r"\n"
        for line in shown.splitlines()
    ]
    return bool(re.fullmatch("".join(lines), printed))


class Shell:
    """Runs `interwoven` in this process unless it is a job, which saves loading its libraries each time."""

    def __init__(self, cluster, monkeypatch, capsys):
        self._cluster, self._monkeypatch, self._capsys, self.jobs = cluster, monkeypatch, capsys, []

    def run(self, line):
        """Returns what it printed."""
        match shlex.split(line):
            case ["export", "INTERWOVEN_BOOTSTRAP=$(deploy/local/kafka.sh", "start)"]:  # As the fixture has done.
                self._monkeypatch.setenv("INTERWOVEN_BOOTSTRAP", self._cluster.settings.bootstrap)
            case ["deploy/local/kafka.sh", "stop"]:  # And will do.
                pass
            case ["export", assignment]:
                self._monkeypatch.setenv(*assignment.split("=", 1))
            case [*_, "&"]:
                script = f"cd {shlex.quote(str(Path.cwd()))} && exec {line.removesuffix('&')}"
                self.jobs.append(self._cluster.start(["bash", "-c", script]))
            case ["kill", *jobs]:
                for job in jobs:
                    self.jobs[int(job.removeprefix("%")) - 1].terminate()
            case ["wait"]:
                assert [job.wait(60) for job in self.jobs] == [0] * len(self.jobs)
            case ["interwoven", *arguments]:
                assert not app(arguments, prog_name="interwoven", standalone_mode=False)
                return self._capsys.readouterr().out
            case _:
                done = subprocess.run(["bash", "-c", line], capture_output=True, text=True, timeout=60)
                assert done.returncode == 0 or line.startswith(LOOKS), done.stderr
                return done.stdout
        return ""

    def check(self, lines, shown):
        earlier = "".join(map(self.run, lines[:-1]))
        printed, deadline = earlier + self.run(lines[-1]), time.monotonic() + 60
        while lines[-1].startswith(LOOKS) and not fits(shown, printed) and time.monotonic() < deadline:
            assert [job.poll() for job in self.jobs] == [None] * len(self.jobs)
            time.sleep(0.3)
            printed = earlier + self.run(lines[-1])
        assert fits(shown, printed), f"{lines[-1]} printed:\n{printed}\nbut the page shows:\n{shown}"


@pytest.fixture
def page(cluster, tmp_path, monkeypatch):
    """The tutorial as it reads here, where the current folder stands for a clone."""
    require("prometheus", "Prometheus (apt-get install prometheus)")
    require("curl", "curl")
    (tmp_path / "deploy").symlink_to(ROOT / "deploy")
    monkeypatch.chdir(tmp_path)
    (worker, prometheus), prefix = map(str, free_ports(2)), cluster.settings.topic_prefix
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setenv("INTERWOVEN_TOPIC_PREFIX", prefix)
    monkeypatch.setenv("INTERWOVEN_METRICS_PORT", worker)
    ports = {str(cluster.settings.metrics_port): worker, "9090": prometheus}
    text = re.sub(r"(?<=127\.0\.0\.1:)\d+", lambda port: ports[port[0]], text_of("docs/tutorial.md"))
    return re.sub(rf"\binterwoven(?=\.({'|'.join(Topics._fields)})\b)", prefix, text)


def test_the_tutorial_prints_what_it_shows(page, cluster, monkeypatch, capsys):
    shell, steps = Shell(cluster, monkeypatch, capsys), blocks(page)
    while steps:
        step = steps.pop(0)
        if step.language == "sh":
            shell.check(shell_lines(step.code), steps.pop(0).code if steps and steps[0].language == "text" else "")
        else:
            [name] = re.findall(r"Save this as `(.*?)`", step.before)
            Path(name).write_text(step.code)
    assert [job.returncode for job in shell.jobs] == [0, 0]
    assert "discharge_pressure" in Path("report.html").read_text()
