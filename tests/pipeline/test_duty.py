"""Starts, stops, idling, set-points and states."""

import numpy as np
import pytest

from interwoven import InterwovenError, Monitor
from tests.feeds import Run, at, biased, block, kinds, loads, monitored, paging, pump, reading, readings, rig

ROW = np.arange(3000)
STOP = (ROW >= 1500) & (ROW < 2000)


def states(frame, cuts, **settings):
    monitor, seen = monitored(frame[:1000], **settings), []
    for first, end in zip([1000, *cuts], [*cuts, None], strict=True):
        monitor.update_frame(frame[first:end])
        seen.append(monitor.status().cause)
    return monitor, seen


@pytest.mark.parametrize("spread", [0.08, 0])
@pytest.mark.parametrize("seed", range(3))
def test_a_stop_that_was_never_seen_is_off_and_raises_nothing(seed, spread):
    monitor, seen = states(pump(loads(3000, seed, spread) * ~STOP, seed), [1400, 1900])
    assert (monitor.alerts, seen) == ([], ["ok", "stopped", "ok"])


def test_a_fault_that_begins_during_a_stop_is_found_after_it():
    [alert] = monitored(biased(pump(loads(3000) * ~STOP), "flow", 10, 1800), settle_for="100s").alerts
    assert alert.suspects[0] == "flow"
    assert at(2100) <= alert.fired_at <= at(2120)


def test_a_fault_that_begins_during_a_stop_cannot_hide_in_the_warm_up_for_good():
    load = loads(7000) * ~np.resize(np.append(STOP, np.zeros(4000, bool)), 7000)
    [alert] = monitored(biased(pump(load), "flow", 10, 1800)).alerts
    assert alert.suspects[0] == "flow"
    assert alert.fired_at <= at(2000 + 3600 + 20)


@pytest.mark.parametrize("seed", range(3))
def test_idling_that_was_never_seen_raises_nothing(seed):
    monitor, seen = states(pump(loads(3000, seed) * np.where(STOP, 0.4, 1), seed), [1400, 1900])
    assert (monitor.alerts, seen) == ([], ["ok", "idle", "ok"])


@pytest.mark.parametrize("left", [0.2, 0.02])
def test_running_dry_at_full_speed_is_taken_neither_for_idling_nor_for_a_stop(left):
    frame = pump(loads(3000))
    frame.loc[STOP, ["flow", "pressure", "power"]] *= left
    [alert] = monitored(frame).alerts
    assert (alert.pages, alert.fired_at <= at(1512), alert.resolved_at >= at(2000)) == (True, True, True)


def cleaned():
    """While it is cleaned, and for 30 rows after, its flow means nothing."""
    frame, cleaning = rig(3000), ROW % 500 >= 400
    frame.loc[(ROW % 500 >= 400) | (ROW % 500 < 30), "flow"] = np.linspace(0, 300, 780) * np.resize([1, 2], 780)
    return frame.assign(cip=cleaning * 1.0, mode=np.where(cleaning, "CLEAN", "RUN"))


@pytest.mark.parametrize("condition", ["cip > 0.5", "mode == CLEAN", "mode != 'RUN'", "rpm < 0 or cip == 1"])
def test_an_off_condition_and_its_settling_time_are_neither_learned_nor_judged(condition):
    frame = biased(cleaned(), "flow", 3, 2100, 2300)
    monitor, seen = states(frame, [1450, 1520, 1600], off_when=condition, settle_for="30s")
    assert seen[:3] == ["stopped", "settling", "ok"]
    [alert] = monitor.alerts
    assert ("flow" in alert.suspects, at(2100) < alert.fired_at < at(2110)) == (True, True)


def test_losing_the_sensor_of_an_off_condition_during_a_stop_does_not_blind_the_asset():
    frame = biased(biased(rig(3000).assign(on=1.0 * (ROW < 1500)), "on", np.nan, 1600), "heat", 20, 2500)
    found = [(kind, sensor) for kind, _, sensor in kinds(monitored(frame, off_when="on == 0", settle_for="1s"))]
    assert (found[0], found[1][1]) == (("sensor_missing", "on"), "heat")


def test_relearning_waits_for_a_stopped_machine_to_run():
    frame = pump(loads(6000) * ~((np.arange(6000) >= 1500) & (np.arange(6000) < 4000)))
    monitor = monitored(frame[:1600])
    monitor.relearn(learn_for="1000s")
    monitor.update_frame(frame[1600:3900])
    assert (monitor.status().state, monitor.status().reason.endswith("is off")) == ("learning", True)


def test_an_off_condition_on_a_sensor_that_does_not_exist_is_shown():
    status = monitored(rig(), off_when="rmp < 10").status()
    assert (status.cause, status.reason.endswith("rmp")) == ("unknown_sensors", True)


@pytest.mark.parametrize("condition", ["", "rpm", "rpm = 0", "rpm < low", "a < 1 and b < 1 or c < 1", "rpm < 1 and"])
def test_an_unreadable_off_condition_is_refused(condition):
    with pytest.raises(InterwovenError, match="off_when"):
        Monitor(off_when=condition)


def test_a_set_point_that_changes_is_a_notice_once_for_each_value():
    frame = rig(3000).assign(target=np.select([ROW < 1200, ROW < 1500, ROW < 1800], [50.0, 55, 50], 55))
    monitor = monitored(frame)
    assert kinds(monitor) == [("constant_changed", "info", "target")]
    assert monitor.alerts[0].summary.endswith("changed from 50 to 55")


def test_a_constant_that_runs_away_pages():
    frame = rig(3000).assign(temperature=20.0 + np.clip(ROW - 1200, 0, None) // 50)
    assert [alert.suspects for alert in paging(monitored(frame))] == [("temperature",)]


def test_the_type_of_a_sensor_can_be_set():
    frame = rig(3000).assign(leak=(ROW > 1200) * 1.0, target=rig(3000, seed=4)["fan"] + 100 * (ROW > 2000))
    types = {"leak": {"type": "measurement"}, "target": {"type": "setting"}}
    assert kinds(monitored(frame, sensor=types)) == [("relation_broken", "warning", "leak")]


def geared():
    gear = np.array(["low", "high", "boost"])[np.where(ROW < 300, ROW // 70 % 2, ROW // 70 % 3)]
    frame = rig(3000)
    return frame.assign(gear=gear, heat=frame["heat"] + np.select([gear == "high", gear == "boost"], [15, 40], 0))


def test_a_state_in_text_explains_other_sensors():
    assert monitored(geared()).alerts == []
    monitor = monitored(biased(geared(), "heat", 6, 2000))
    assert "heat" in monitor.alerts[0].suspects
    assert "gear=" in monitor.model().relation("heat").equation


def test_states_give_the_same_alerts_from_json_rows_as_from_a_table():
    frame = biased(geared(), "heat", 6, 2000)
    rows, table = Run(readings(frame)), monitored(frame)
    assert rows.asset.running.model == table.model()
    assert [alert.summary for alert in rows.alerts] == [alert.summary for alert in table.alerts] != []


def test_text_is_refused_for_a_sensor_of_numbers_and_past_the_limit_of_states():
    messages = [reading(second, {"flow": 1, "log": f"message {second}"}) for second in range(18)]
    run = Run([*messages, reading(18, {"flow": "open"})])
    assert run.reasons == [("too_many_states", 1), ("too_many_states", 1), ("wrong_type", 1)]


@pytest.mark.parametrize("code", [-1, 0.5, 2, np.inf])
def test_a_block_whose_codes_are_not_states_is_refused(code):
    assert Run([block(rig(40).assign(mode=code), states={"mode": ("a", "b")})]).reasons == [("malformed", 1)]


def test_a_temperature_that_is_near_zero_in_winter_is_not_needed_to_tell_a_stop():
    frame, weather = pump(loads(3000) * (ROW % 500 < 400)), 3.5 + 3 * np.sin(ROW / 40) + 20 * (ROW > 1000)
    frame["outlet"] = weather + frame["speed"] / 10
    assert monitored(frame[:2480]).status().state == "off"


def test_a_lost_drive_alerts_on_a_machine_whose_stops_are_known():
    frame = pump(loads(3000) * (ROW % 500 < 400))
    frame.loc[(ROW > 2100) & (ROW < 2300), ["flow", "pressure", "power"]] *= 0.02
    assert [alert.fired_at < at(2115) for alert in monitored(frame).alerts] == [True]


def test_idling_that_was_learned_is_shown_and_still_judged():
    frame = pump(loads(3000) * np.select([ROW % 500 < 300, ROW % 500 < 400], [1, 0.2], 0))
    monitor, seen = states(biased(frame, "flow", 30, 2320, 2380), [1200, 1380, 1480])
    assert seen[:3] == ["ok", "idle", "stopped"]
    assert [(alert.suspects[0], alert.fired_at < at(2330)) for alert in monitor.alerts] == [("flow", True)]


def test_an_incident_resolves_on_a_machine_that_never_runs_for_long():
    frame = biased(pump(loads(3000) * (ROW % 140 < 100)), "flow", 20, 1450, 1500)
    [alert] = monitored(frame).alerts
    assert at(1500) < alert.resolved_at < at(1900)
