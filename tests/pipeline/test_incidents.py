import numpy as np
import pandas as pd
import pytest

from interwoven import Monitor
from interwoven.pipeline.readouts import edges_of
from interwoven.pipeline.status import status_of
from interwoven.producers.simulator.faults import Fault
from interwoven.producers.simulator.plant import Plant
from interwoven.schemas.times import DAY, HOUR, MINUTE, SECOND, to_micros
from tests.feeds import START, TRUE_EDGES, Run, at, biased, block, rig


@pytest.mark.parametrize("seed", range(5))
def test_a_healthy_feed_raises_nothing_and_shows_its_true_edges(seed):
    run = Run([block(rig(20_000, seed))])
    assert run.alerts == []
    assert status_of(run.asset).score < 1
    assert {frozenset(edge[:2]) for edge in edges_of(run.asset)} >= TRUE_EDGES
    assert not [edge for edge in edges_of(run.asset) if len({*edge[:2]} & {"rpm", "valve", "flow"}) == 1]


def test_one_fault_is_one_alert_that_names_it_and_ends_with_it():
    frame = biased(rig(), "flow", 20, 1200, 1400)
    run = Run([block(frame)])
    [alert] = run.alerts
    assert (alert.kind, alert.suspects[0], alert.onset) == ("relation_broken", "flow", at(1200))
    assert at(1200) <= alert.fired_at <= at(1202)
    assert at(1400) <= alert.resolved_at <= at(1415)
    assert [event.change for event in run.events if event.change != "updated"] == ["opened", "resolved"]


def test_the_evidence_can_be_checked_against_the_readings():
    frame = biased(rig(), "flow", 20, 1200)
    [alert] = Run([block(frame)]).alerts
    evidence = alert.evidence[0]
    rows = frame[: evidence.time][-evidence.frames :].mean()
    assert (evidence.sensor, evidence.actual) == ("flow", pytest.approx(rows["flow"]))
    assert evidence.expected == pytest.approx(0.05 * rows["rpm"] + 40 * rows["valve"], abs=0.05)
    assert abs(evidence.actual - evidence.expected) > evidence.tolerance
    assert f"expected {evidence.expected:.2f} ± {evidence.tolerance:.2f} from rpm and valve" in alert.summary


@pytest.mark.parametrize(("sensor", "by"), [("flow", 15), ("rpm", 300), ("valve", 0.3)])
def test_among_sensors_that_share_one_relation_the_one_that_jumped_comes_first(sensor, by):
    [alert] = Run([block(biased(rig(5000)[["rpm", "valve", "flow"]], sensor, by, 1200))]).alerts
    assert alert.suspects[0] == sensor


def test_sensors_that_a_small_fault_cannot_tell_apart_are_all_named():
    [alert] = Run([block(biased(rig(), "heat", 3, 1200))]).alerts
    assert set(alert.suspects) == {"heat", "load", "fan"}


def test_a_standing_incident_does_not_hide_a_fault_elsewhere():
    first, second = Run([block(biased(biased(rig(), "flow", 20, 1100), "heat", 20, 1300, 1400))]).alerts
    assert (first.suspects[0], first.resolved_at) == ("flow", None)
    assert (second.suspects[0], second.resolved_at is None) == ("heat", False)


def test_a_lasting_offset_in_a_tight_relation_never_heals():
    [alert] = Run([block(biased(rig(30_000)[["rpm", "valve", "flow"]], "flow", 3, 1200))]).alerts
    assert alert.resolved_at is None


def test_a_single_small_glitch_pages_nobody():
    assert Run([block(biased(rig(), "flow", 3, 1200, 1201))]).alerts == []


def test_a_single_wild_glitch_pages_nobody():
    assert Run([block(biased(rig(), "flow", -9999, 1200, 1201))]).alerts == []


def test_a_wild_glitch_while_learning_does_not_blind_the_asset():
    [alert] = Run([block(biased(biased(rig(), "flow", -9999, 500, 501), "flow", 20, 1200))]).alerts
    assert alert.suspects[0] == "flow"


def test_a_lost_alignment_is_an_alert():
    frame = rig()[["rpm", "load", "fan", "heat"]]
    frame["twin"] = frame["rpm"] + np.random.default_rng(1).normal(0, 2, len(frame))
    run = Run([block(biased(frame, "twin", 80, 1200))])
    assert [set(group) for group in run.asset.running.model.groups] == [{"rpm", "twin"}]
    assert [(alert.kind, alert.suspects[0]) for alert in run.alerts] == [("alignment_lost", "twin")]


def test_a_frozen_sensor_is_an_alert_even_without_a_relation():
    frame = rig()[["rpm", "load"]]
    frame.iloc[1200:1400, 0] = 1400
    [alert] = Run([block(frame)]).alerts
    assert (alert.kind, alert.suspects, alert.onset) == ("sensor_frozen", ("rpm",), at(1200))
    assert alert.summary == "rpm has read exactly 1400 for 13 readings"
    assert at(1400) <= alert.resolved_at <= at(1405)


def test_a_gateway_that_repeats_its_last_row_is_one_alert():
    frame = rig()
    frame.iloc[1200:] = frame.iloc[1199].to_numpy()
    [alert] = Run([block(frame)]).alerts
    assert (alert.kind, alert.summary.endswith("like 5 other sensors")) == ("sensor_frozen", True)


def test_a_switch_that_stays_put_for_long_is_not_frozen():
    frame = rig(3000).assign(mode=(np.arange(3000) % 100 < 50) & (np.arange(3000) < 1200))
    assert Run([block(frame)]).alerts == []


def test_a_later_fault_on_connected_relations_comes_to_be_named_too():
    frame = rig(6000)
    frame["both"] = frame["flow"] + frame["heat"]
    alerts = Run([block(biased(biased(frame, "flow", 20, 1200), "heat", 40, 5000))]).alerts
    assert {"flow", "heat"} <= {suspect for alert in alerts for suspect in alert.suspects}


def test_a_dead_sensor_degrades_the_asset_and_the_rest_stay_watched():
    frame = biased(biased(rig(), "valve", np.nan, 1100), "heat", 20, 1300)
    run = Run([block(frame)])
    assert (status_of(run.asset).state, status_of(run.asset).reason) == (
        "degraded",
        "1 of 6 sensors have stopped: valve",
    )
    assert [alert.suspects[0] for alert in run.alerts] == ["valve", "heat"]
    assert (run.alerts[0].kind, run.alerts[0].severity, run.alerts[0].onset) == ("sensor_missing", "warning", at(1100))
    assert (status_of(run.asset).coverage, status_of(run.asset).unwatched) == (
        pytest.approx(5 / 6),
        {"valve": "missing"},
    )


def test_losing_sight_of_a_fault_does_not_resolve_it():
    [alert] = Run([block(biased(biased(rig(), "flow", 20, 1100), "flow", np.nan, 1200))]).alerts
    assert alert.resolved_at is None


@pytest.mark.parametrize(("sensitivity", "by", "alerts"), [(1, 0.85, 0), (4, 0.85, 1), (1, 1.3, 1), (1 / 16, 1.3, 0)])
def test_sensitivity_sets_the_smallest_fault_that_alerts(sensitivity, by, alerts):
    frame = pd.DataFrame({"x": np.tile([1.0, 2, 4, 3], 400)}, rig().index)
    frame["y"] = 2 * frame["x"]
    settings = {"targets": ["y"], "recursive": False}
    tolerance = Run([block(frame)], **settings).asset.running.model.relation("y").tolerances[0]
    run = Run([block(biased(frame, "y", by * tolerance, 1200))], sensitivity=sensitivity, **settings)
    assert len(run.alerts) == alerts


@pytest.mark.parametrize(("by", "alerts"), [(3, 0), (6, 1)])
def test_a_minimum_deviation_holds_in_every_relation_that_uses_the_sensor(by, alerts):
    frame = biased(rig(), "flow", by, 1200)
    assert len(Run([block(frame)]).alerts) == 1
    assert len(Run([block(frame)], sensor={"flow": {"min_deviation": 4}}).alerts) == alerts


def test_a_strictly_periodic_sensor_raises_nothing_at_the_start_or_when_frames_are_skipped():
    frame = pd.DataFrame({"x": np.tile([1.0, 2, 4, 3], 400)}, rig().index)
    assert Run([block(frame.drop(frame.index[1100::37]))]).alerts == []


def test_a_misspelt_target_is_not_shown_as_healthy():
    status = status_of(Run([block(rig())], targets=["flow", "haet"]).asset)
    assert (status.state, status.reason.rpartition(": ")[2]) == ("degraded", "haet")


def simulated(assets, step, days, faults=()):
    monitor = Monitor()
    monitor.update_blocks(
        Plant(assets, to_micros(START), step, seed=11, faults=faults).advance(int(days * DAY // step))
    )
    return monitor.alerts


@pytest.mark.parametrize(("assets", "step"), [(6, MINUTE), (2, 10 * SECOND)])
def test_a_week_of_load_changes_and_stops_raises_nothing(assets, step):
    assert simulated(assets, step, 14) == []


def test_an_incident_stays_open_through_the_stops_that_hide_its_fault():
    plant, monitor, states = Plant(1, to_micros(START), MINUTE, 11, [Fault.parse("pump-1:friction@7d")]), Monitor(), []
    monitor.update_blocks(plant.advance(7 * 1440))
    for _ in range(3 * 144):
        [rows] = plant.advance(10)
        monitor.update_blocks([rows])
        states.append((rows.values[-1, rows.header.sensors.index("speed")], monitor.status("pump-1").state))
    assert {state for speed, state in states if speed < 20} == {"off"}
    assert {state for speed, state in states if speed > 200} == {"monitoring"}
    assert [alert.resolved_at for alert in monitor.alerts] == [None]


@pytest.mark.parametrize(
    ("spec", "suspects"),
    [
        ("pump-1:bias:discharge_pressure", {"discharge_pressure"}),
        ("pump-1:bias:speed", {"speed"}),
        ("pump-1:noise:power", {"power"}),
        ("pump-1:stuck:flow", {"flow"}),
        ("pump-1:friction", {"vibration", "bearing_temp"}),
        ("compressor-1:drift:outlet_pressure", {"outlet_pressure"}),
        ("compressor-1:wear", {"outlet_pressure"}),
    ],
)
def test_each_simulated_fault_raises_one_alert_with_the_right_suspect(spec, suspects):
    fault = Fault.parse(f"{spec}@7.1d")
    [alert] = simulated(2, MINUTE, 7.5, [fault])
    assert (alert.asset, alert.suspects[0] in suspects) == (fault.asset, True)
    assert 0 <= to_micros(alert.fired_at) - to_micros(START) - fault.start < 4 * HOUR
