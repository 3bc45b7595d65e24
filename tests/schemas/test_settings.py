from datetime import UTC, datetime, timedelta

import pytest

from interwoven import InterwovenError
from interwoven.cli.options import load_settings
from interwoven.schemas.settings import settings_from
from interwoven.schemas.times import parse_duration


@pytest.fixture
def file(tmp_path):
    path = tmp_path / "settings.toml"
    path.write_text(
        """
        bootstrap = "file:1"
        metrics_port = 1
        step = "1s"
        degree = 2
        [assets."pump-*"]
        step = "5s"
        learn_until = 2027-01-01
        [assets."pump-7".sensor.flow]
        nd = 2
        d = 3
        """
    )
    return path


def test_flags_beat_variables_which_beat_the_file(file, monkeypatch):
    monkeypatch.setenv("INTERWOVEN_BOOTSTRAP", "variable:1")
    monkeypatch.setenv("INTERWOVEN_METRICS_PORT", "2")
    monkeypatch.setenv("INTERWOVEN_TARGETS", "flow, rpm")
    settings = load_settings(file, bootstrap="flag:1", step=None)
    assert (settings.bootstrap, settings.metrics_port, settings.step) == ("flag:1", 2, "1s")
    assert settings.targets == ("flow", "rpm")


def test_patterns_and_sensors_override_only_what_they_set(file):
    settings = load_settings(file)
    assert [settings.for_asset(name).step for name in ("fan-1", "pump-1")] == ["1s", "5s"]
    assert settings.for_asset("pump-1").learn_until == datetime(2027, 1, 1, tzinfo=UTC)
    flow = settings.for_asset("pump-7").for_sensor("flow")
    assert (flow.degree, list(flow.lags())) == (2, [0, 3, 6])
    assert settings.for_asset("pump-7").for_sensor("rpm").lags() is None


def test_a_flag_beats_a_pattern_in_the_file(file):
    pump = load_settings(file, step="9s", learn_for="1h").for_asset("pump-1")
    assert (pump.step, pump.learn_for, pump.learn_until) == ("9s", "1h", None)


def test_a_timedelta_is_a_duration():
    assert parse_duration(settings_from({"learn_for": timedelta(hours=2)}).learn_for) == 7200 * 10**6


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"lern_for": "1d"}, "unknown setting 'lern_for'; did you mean learn_for"),
        ({"assets": {"a": {"bootstrap": "x"}}}, "unknown setting 'bootstrap'"),
        ({"step": "5 minutes"}, "step: '5 minutes' is not a duration"),
        ({"step": "0s"}, "step must be longer than zero"),
        ({"learn_until": "03/04/2027"}, "not an ISO 8601 time"),
        ({"degree": 0}, ">= 1 - at `degree`"),
        ({"d": 100, "sensor": {"flow": {"nd": 3}}}, "256 at most"),
    ],
)
def test_a_wrong_setting_is_named(keys, message):
    with pytest.raises(InterwovenError, match=message):
        settings_from(keys)


def test_an_unknown_variable_is_an_error(monkeypatch):
    monkeypatch.setenv("INTERWOVEN_BOOTSRAP", "x:1")
    with pytest.raises(InterwovenError, match=r"INTERWOVEN_\* variables: unknown setting 'bootsrap'"):
        load_settings(None)
