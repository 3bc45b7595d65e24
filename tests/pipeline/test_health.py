import numpy as np
import pytest

from tests.feeds import at, biased, kinds, loads, monitored, paging, pump, rig


def noisy(frame, sensor, size, first, end):
    return biased(frame, sensor, np.random.default_rng(5).normal(0, size, end - first), first, end)


def test_a_noisy_sensor_is_one_alert_even_without_a_relation():
    frame = pump(loads(2000))[["speed"]].assign(load=rig(2000)["load"])
    [alert] = monitored(noisy(frame, "speed", 150, 1200, 1700)).alerts
    assert (alert.kind, alert.suspects) == ("sensor_noisy", ("speed",))
    assert alert.fired_at < at(1230)
    assert at(1695) < alert.resolved_at < at(1760)


def test_a_code_in_place_of_a_reading_is_out_of_range():
    frame = rig()
    frame.iloc[1200:1300, frame.columns.get_loc("flow")] = -9999
    monitor = monitored(frame)
    assert kinds(monitor) == [("sensor_out_of_range", "critical", "flow")]
    assert monitor.alerts[0].summary.startswith("flow reads -9999, outside ")
    assert monitor.alerts[0].resolved_at < at(1330)


def test_limits_from_the_settings_hold_even_where_every_relation_does():
    frame = pump(loads(1600, spread=0.03) + 0.12 * (np.arange(1600) > 1200))[["speed", "flow"]]
    assert monitored(frame).alerts == []
    alerts = monitored(frame, sensor={"speed": {"limits": [0, 1560]}}).alerts
    assert {(alert.kind, alert.suspects[0]) for alert in alerts} == {("sensor_out_of_range", "speed")}


def test_a_sensor_that_rests_at_zero_while_off_can_still_freeze():
    frame = rig(3000)[["rpm", "load"]]
    frame.loc[np.arange(3000) % 400 < 100, "rpm"] = 0
    assert monitored(frame).alerts == []
    frame.iloc[2150:2300, 0] = frame.iloc[2149, 0]
    assert kinds(monitored(frame)) == [("sensor_frozen", "warning", "rpm")]


def test_a_missing_sensor_resolves_when_it_is_back():
    [alert] = monitored(biased(rig(), "fan", np.nan, 1100, 1400)).alerts
    assert (alert.kind, alert.suspects, alert.onset) == ("sensor_missing", ("fan",), at(1100))
    assert at(1400) <= alert.resolved_at <= at(1420)


def test_a_sensor_that_reports_at_random_is_not_missing():
    frame = rig(20_000)
    frame["setting"] = frame["fan"].where(np.random.default_rng(3).random(20_000) < 0.04)
    assert paging(monitored(frame, learn_until=at(3000))) == []


def test_relations_that_a_dead_sensor_blinds_get_stand_ins():
    frame = pump(loads(3000))[["speed", "flow", "pressure"]]
    frame["speed"] = 1400 / 90 * frame["flow"] + np.random.default_rng(1).normal(0, 0.01, 3000)
    monitor = monitored(biased(biased(frame, "speed", np.nan, 1200), "flow", 3, 2000, 2500))
    missing, offset = monitor.alerts
    assert (missing.kind, missing.resolved_at) == ("sensor_missing", None)
    assert ("flow" in offset.suspects, offset.fired_at < at(2030), offset.resolved_at > at(2500)) == (True, True, True)
    assert any(relation.interim == "stand_in" for relation in monitor.model().relations)
    monitor.update_frame(frame.shift(3000, freq="s")[:300])
    assert not any(relation.interim for relation in monitor.model().relations)


def test_a_new_sensor_shows_in_the_coverage_until_a_refit_takes_it_in():
    frame = rig(9000)
    frame["amps"] = (2 * frame["load"] + np.random.default_rng(1).normal(0, 0.05, 9000)).where(frame.index >= at(1500))
    monitor = monitored(frame[:1600])
    assert (monitor.status().coverage, monitor.status().unwatched) == (pytest.approx(6 / 7), {"amps": "unlearned"})
    monitor.update_frame(biased(frame, "amps", 8, 8000)[1600:])
    assert monitor.status().coverage == 1
    assert [(alert.suspects[0], alert.fired_at) for alert in monitor.alerts] == [("amps", at(8001))]


def test_a_counter_that_is_reset_is_a_notice_and_its_rate_stays_watched():
    frame = rig(2000)
    total = frame["flow"].cumsum()
    frame["total"] = total - np.where(np.arange(2000) >= 1200, total.iloc[1199], 0)
    assert kinds(monitored(frame)) == [("counter_reset", "info", "total")]
    frame.iloc[1500:, -1] = frame.iloc[1499, -1]
    assert [alert.suspects[0] for alert in paging(monitored(frame))] == ["total"]


@pytest.mark.parametrize("kind", [np.float64, np.float32])
@pytest.mark.parametrize("step", [0.1, 0.05])
def test_coarser_rounding_is_a_notice_and_a_fault_still_shows(step, kind):
    frame = rig(3000)
    frame.iloc[1200:, 1] = ((frame["valve"].iloc[1200:] / step).round() * step).astype(kind)
    monitor = monitored(frame)
    assert kinds(monitor) == [("resolution_changed", "info", "valve")]
    assert f"to about {step:g};" in monitor.alerts[0].summary
    assert [alert.suspects[0] for alert in paging(monitored(biased(frame, "flow", 30, 2000)))] == ["flow"]


def test_tolerances_narrow_again_when_the_resolution_is_back():
    frame = rig(5000)
    frame.iloc[1200:1500, 1] = frame["valve"].iloc[1200:1500].round(1)
    assert len(paging(monitored(biased(frame, "flow", 3, 4000)))) == 1
