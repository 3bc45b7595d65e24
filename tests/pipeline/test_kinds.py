"""One incident for each fault, and what it is said to be."""

import numpy as np
import pytest

from interwoven import Monitor
from interwoven.producers.simulator.faults import Fault
from interwoven.producers.simulator.plant import Plant
from interwoven.schemas.times import DAY, HOUR, MINUTE, to_micros
from tests.feeds import START, at, biased, kinds, loads, monitored, pump, rig


def simulated(*specs):
    faults, monitor = [Fault.parse(spec) for spec in specs], Monitor()
    monitor.update_blocks(Plant(2, to_micros(START), MINUTE, 21, faults, 6 * HOUR).advance(11 * DAY // MINUTE))
    return monitor.alerts


@pytest.mark.parametrize(
    ("spec", "kind", "suspects"),
    [
        ("pump-1:bias:vibration", "sensor_failed", {"vibration"}),
        ("compressor-1:bias:outlet_pressure", "sensor_failed", {"outlet_pressure"}),
        ("compressor-1:bias:oil_temp", "sensor_failed", {"oil_temp"}),
        ("compressor-1:bias:guide_vanes", "sensor_failed", {"guide_vanes"}),
        ("compressor-1:noise:outlet_pressure", "sensor_noisy", {"outlet_pressure"}),
        ("pump-1:stuck:flow", "sensor_frozen", {"flow"}),
        ("pump-1:friction", "process_changed", {"vibration", "bearing_temp"}),
    ],
)
def test_a_fault_that_lasts_through_stops_and_load_changes_is_one_incident_of_its_kind(spec, kind, suspects):
    [alert] = simulated(f"{spec}@7.4d+2d")
    assert (alert.kind, alert.suspects[0] in suspects) == (kind, True)
    assert 0 <= to_micros(alert.onset) - to_micros(START) - 7.4 * DAY < HOUR
    assert 0 <= to_micros(alert.resolved_at) - to_micros(START) - 9.4 * DAY < 6 * HOUR


def test_a_second_failed_sensor_on_the_same_machine_gets_its_own_incident():
    first, second = simulated("pump-1:bias:vibration@7.4d", "pump-1:bias:suction_pressure@8.5d+4h=0.2")
    assert (first.suspects, first.resolved_at) == (("vibration",), None)
    assert ("suction_pressure" in second.suspects, second.resolved_at is None) == (True, False)


def test_an_operating_point_that_was_never_seen_is_called_that():
    load = loads(1600, spread=0.02) + np.clip(np.arange(1600) - 1200, 0, 100) * 0.004
    frame = pump(load)[["speed", "flow"]]
    assert [kind[:2] for kind in kinds(monitored(frame))] == [("new_operating_point", "warning")]


def test_two_sensors_that_part_slowly_are_both_named():
    frame = rig(3000)[["rpm", "load"]]
    frame["twin"] = (
        frame["rpm"] + np.random.default_rng(1).normal(0, 2, 3000) + np.clip(np.arange(3000) - 1200, 0, 800) / 20
    )
    [alert] = monitored(frame).alerts
    assert (alert.kind, set(alert.suspects)) == ("alignment_lost", {"rpm", "twin"})
    assert "cannot tell" in alert.summary
    assert at(1200) < alert.onset < alert.fired_at - (at(100) - at(0))


@pytest.mark.parametrize(("by", "severity"), [(4, "warning"), (40, "critical")])
def test_severity_follows_the_size_of_the_fault(by, severity):
    assert [alert.severity for alert in monitored(biased(rig(), "flow", by, 1200)).alerts] == [severity]


def test_an_intermittent_fault_stops_paging_anew():
    frame = rig(12_000)
    for first in range(1200, 9000, 300):
        frame = biased(frame, "flow", 20, first, first + 10)
    alerts = monitored(frame).alerts
    assert len(alerts) == 3
    assert at(9000) < alerts[-1].resolved_at < at(9700)


def test_a_pulse_in_a_sensor_that_wanders_on_its_own_is_held_for_its_length():
    frame = rig(6000)[["load"]].assign(ph=7 + np.random.default_rng(2).normal(0, 0.002, 6000).cumsum())
    [alert] = monitored(biased(frame, "ph", 0.15, 5000, 5020), learn_until=at(4000)).alerts
    assert (alert.suspects, alert.fired_at) == (("ph",), at(5001))
    assert at(5020) <= alert.resolved_at <= at(5035)


def test_an_offset_in_a_sensor_with_inertia_stays_alarmed():
    monitor = monitored(biased(pump(loads(5000)), "bearing", 1.5, 3000), learn_until=at(2500))
    [alert] = monitor.alerts
    assert (alert.suspects[0], alert.resolved_at) == ("bearing", None)
    assert monitor.model().relation("bearing", "lagged").time_constant == pytest.approx(20, rel=0.2)
