import os
import subprocess
import uuid

import pytest
from hypothesis import HealthCheck, settings

from tests.programs import ROOT, Cluster, free_ports, require

settings.register_profile("seeded", derandomize=True, deadline=None, suppress_health_check=list(HealthCheck))
settings.load_profile("seeded")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    report = yield
    if report.skipped and os.environ.get("CI"):
        report.outcome, report.longrepr = "failed", f"no test may skip in CI: {report.longrepr}"
    return report


@pytest.fixture(autouse=True)
def _no_settings_from_the_shell(monkeypatch):
    for name in [name for name in os.environ if name.startswith("INTERWOVEN_")]:
        monkeypatch.delenv(name)


@pytest.fixture(scope="session")
def bootstrap(tmp_path_factory):
    """A real broker, shared by all the tests."""
    require("java", "Java 17 or newer (apt-get install default-jre-headless)")
    require("mvn", "Maven (apt-get install maven)")
    port, controller = free_ports(2)
    folder = tmp_path_factory.mktemp("kafka")
    env = {**os.environ, "KAFKA_PORT": str(port), "KAFKA_CONTROLLER_PORT": str(controller), "KAFKA_DIR": str(folder)}
    script = ROOT / "deploy/local/kafka.sh"
    try:
        started = subprocess.run([script, "start"], env=env, capture_output=True, text=True, timeout=600)
        assert started.returncode == 0, started.stderr
        yield started.stdout.splitlines()[-1]
    finally:
        subprocess.run([script, "stop"], env=env, check=True, timeout=60)


@pytest.fixture
def cluster(bootstrap, tmp_path):
    """The broker, with topics of this test's own."""
    cluster = Cluster(bootstrap, f"test-{uuid.uuid4().hex[:8]}", tmp_path)
    yield cluster
    cluster.stop()
