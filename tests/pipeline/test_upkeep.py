"""Learning goes on, and learns no fault."""

import gc
import tracemalloc

import numpy as np
import pandas as pd
import pytest

from interwoven import Monitor
from interwoven.producers.simulator.faults import Fault
from interwoven.producers.simulator.plant import Plant
from interwoven.schemas.times import DAY, HOUR, MINUTE, to_micros
from tests.feeds import START, at, biased, kinds, loads, monitored, paging, pump, rig


def done(monitor):
    return [entry.what for entry in monitor.history()]


def moved(rows=6000):
    """From row 1200 on, rpm and flow are far higher, and still agree."""
    frame, rise = rig(rows), np.clip(np.arange(rows) - 1200, 0, 50) * 24
    return frame.assign(rpm=frame["rpm"] + rise, flow=frame["flow"] + 0.05 * rise)


def test_a_new_operating_point_is_absorbed_and_faults_there_are_found():
    monitor = monitored(biased(moved(), "flow", 20, 5000))
    point, notice, fault = monitor.alerts
    assert (point.kind, point.resolved_by) == ("new_operating_point", "new_model")
    assert (notice.kind, notice.severity, notice.fired_at) == ("model_refitted", "info", point.resolved_at)
    assert (fault.suspects[0], fault.fired_at, fault.resolved_at) == ("flow", at(5001), None)
    assert done(monitor)[:2] == ["learned", "refitted"]


def test_a_refit_can_be_rolled_back_and_is_then_not_repeated():
    frame = moved(9000)
    monitor = monitored(frame[:3000])
    monitor.rollback()
    monitor.update_frame(frame[3000:])
    assert (monitor.alerts[-1].kind, monitor.alerts[-1].resolved_at) == ("new_operating_point", None)
    assert done(monitor) == ["learned", "refitted", "rollback"]


def test_refits_can_be_switched_off():
    monitor = monitored(moved(), refit=False)
    assert ([alert.resolved_at for alert in monitor.alerts], done(monitor)) == ([None], ["learned"])


@pytest.mark.parametrize(("sensor", "by"), [("flow", 100), ("rpm", 2000), ("lone", 30)])
def test_one_sensor_that_moves_alone_is_never_absorbed(sensor, by):
    frame = rig(20_000).assign(lone=rig(20_000, seed=3)["fan"])
    monitor = monitored(biased(frame, sensor, by, 1200))
    assert ([alert.resolved_at for alert in monitor.alerts], done(monitor)) == ([None], ["learned"])


def coupled(rows):
    """Two sensors that are unrelated at first, and one and the same from row 2000 on."""
    frame, other = rig(rows), rig(rows, seed=8)["load"]
    return frame.assign(
        a=other,
        b=(other + np.random.default_rng(0).normal(0, 0.05, rows)).where(
            frame.index > at(2000), rig(rows, seed=9)["load"]
        ),
    )


def test_a_drift_in_the_dependencies_leads_to_a_refit_that_is_tried_and_recorded():
    monitor = monitored(coupled(30_000), half_life="500s")
    assert any("the dependencies of a, b changed" in entry.detail for entry in monitor.history())
    assert not any({"a", "b"} & set(alert.suspects) for alert in monitor.alerts)


@pytest.mark.parametrize("sensors", [["rpm", "valve", "flow"], list(rig(1))])
def test_an_asset_of_few_sensors_that_learned_for_long_has_room_to_refit(sensors):
    frame = rig(40_000)[sensors].assign(new=rig(40_000, seed=1)["fan"].where(np.arange(40_000) > 11_000))
    assert done(monitored(frame, learn_until=at(10_000))) == ["learned", "refitted"]


def test_a_steady_asset_is_not_refitted():
    assert done(monitored(rig(30_000), half_life="500s")) == ["learned"]


def test_a_refit_that_is_no_better_leaves_the_model_alone():
    frame = rig(6000).assign(target=np.where(np.arange(6000) > 1200, 55.0, 50))
    frame["extra"] = np.where((np.arange(6000) > 1100) & (np.arange(6000) < 1140), 1.0, np.nan)
    monitor = monitored(frame.drop(columns="target"))
    assert set(done(monitor)) == {"learned", "refit_declined"}
    assert monitor.model() == monitored(frame.drop(columns="target")[:1050]).model()


def test_refits_do_not_move_the_mark_from_which_a_slow_drift_is_measured():
    """Each newcomer brings a refit, while flow drifts by far less than its tolerance from one to the next."""
    frame, row = rig(40_000), np.arange(40_000)
    for number in range(8):
        frame[f"new{number}"] = rig(40_000, seed=number + 1)["fan"].where(row > 1500 + 3000 * number)
    monitor = monitored(biased(frame, "flow", np.clip(row - 1000, 0, None) * 3e-5, 0))
    [alert] = monitor.alerts
    unrefitted = monitored(biased(frame, "flow", np.clip(row - 1000, 0, None) * 3e-5, 0), refit=False).alerts[0]
    assert done(monitor).count("refitted") >= 3
    assert (alert.fired_at <= unrefitted.fired_at, alert.resolved_at) == (True, None)


@pytest.mark.parametrize(("sensor", "by"), [("flow", 15), ("valve", 0.25), ("rpm", -300)])
def test_a_short_fault_while_learning_does_not_hide_a_smaller_one_later(sensor, by):
    frame = biased(biased(rig(3000), sensor, by, 700, 760), "flow", 3, 2500)
    [alert] = monitored(frame, learn_until=at(2000)).alerts
    assert at(2500) < alert.fired_at < at(2510)


def test_a_rare_operating_point_while_learning_is_not_taken_for_a_fault():
    row = np.arange(4000)
    assert monitored(pump(loads(4000) * np.where(row % 2500 // 60 == 12, 1.6, 1)), learn_until=at(2000)).alerts == []


def test_an_excluded_period_is_not_learned_from():
    frame = biased(biased(rig(), "flow", 15, 200, 600), "flow", 3, 1300)
    assert monitored(frame).alerts == []
    monitor = monitored(frame, exclude=[f"{at(200).isoformat()}/400s"])
    assert (monitor.model().frames, len(kinds(monitor))) == (600, 1)


def year(faults=(), assets=2):
    monitor = Monitor()
    monitor.update_blocks(Plant(assets, to_micros(START), MINUTE, 31, faults, 6 * HOUR).advance(372 * DAY // MINUTE))
    return monitor


def test_a_year_of_seasons_daily_stops_and_load_changes_raises_at_most_four_alerts_an_asset():
    monitor = year()
    assert max(sum(alert.asset == name for alert in paging(monitor)) for name in monitor.assets) <= 4


@pytest.mark.parametrize(("sensor", "span"), [("flow", 120), ("bearing_temp", 60)])
def test_a_drift_of_one_standard_deviation_a_month_is_caught_and_stays_caught(sensor, span):
    [week] = Plant(1, to_micros(START), MINUTE, 31, (), 6 * HOUR).advance(7 * DAY // MINUTE)
    deviation = week.values[:, week.header.sensors.index(sensor)].std()
    monitor = year([Fault("pump-1", "drift", sensor, 100 * DAY, size=deviation / span / 30)], assets=1)
    [alert] = [one for one in paging(monitor) if to_micros(one.fired_at) > to_micros(START) + 100 * DAY]
    assert to_micros(alert.fired_at) < to_micros(START) + 130 * DAY
    assert (sensor in alert.suspects, alert.resolved_at) == (True, None)


def test_an_asset_of_fifty_sensors_keeps_under_a_megabyte_after_learning():
    rng = np.random.default_rng(0)
    causes = pd.DataFrame(rng.normal(size=(8200, 8))).ewm(alpha=0.05).mean().to_numpy()
    values = causes @ rng.normal(size=(8, 50)) + rng.normal(0, 0.01, (8200, 50))
    frame = pd.DataFrame(values, pd.date_range(START, periods=8200, freq="s")).add_prefix("sensor_")
    monitored(frame, learn_until=at(8100))  # Whatever is set up once is not the asset's.
    tracemalloc.start()
    monitor = monitored(frame, learn_until=at(8100))
    gc.collect()
    kept = tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    assert (monitor.status().state, kept < 2**20) == ("monitoring", True)
