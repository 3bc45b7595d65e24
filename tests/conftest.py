import gc
import os
import uuid

import pytest
from hypothesis import HealthCheck, settings

from tests.programs import Broker, Cluster

settings.register_profile("seeded", derandomize=True, deadline=None, suppress_health_check=list(HealthCheck))
settings.load_profile("seeded")

# Each full collection goes through all that numba and pandas have loaded.
gc.set_threshold(100_000)

# A test's broker does not live long enough to repay Java's optimising compiler.
os.environ.setdefault("JDK_JAVA_OPTIONS", "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC")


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
    with Broker(tmp_path_factory.mktemp("kafka")) as broker:
        yield broker.address


@pytest.fixture
def cluster(bootstrap, tmp_path):
    """The broker, with topics of this test's own."""
    cluster = Cluster(bootstrap, f"test-{uuid.uuid4().hex[:8]}", tmp_path)
    yield cluster
    cluster.stop()
