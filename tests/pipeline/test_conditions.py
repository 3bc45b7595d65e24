"""Maps, regimes and rules."""

import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from interwoven import InterwovenError, Monitor, discover
from interwoven.cli.asset_view import explanation
from interwoven.pipeline.conditions import som
from interwoven.pipeline.conditions.abnormal import abnormal_when
from interwoven.pipeline.conditions.casebook import Cases
from interwoven.pipeline.conditions.rules import distil
from interwoven.schemas.condition import parse_condition
from tests.feeds import START, at, biased, loads, monitored, paging, pump, rig


def thresholds(rule):
    return {(one.sensor, one.sign): one.value for one in rule.clauses}


def table(seed, rows=3000):
    random = np.random.default_rng(seed)
    spans = {"inlet_temp": (380, 430), "load": (0, 1), "other": (-5, 5), "noise": (0, 1e6)}
    return {name: random.uniform(*span, rows) for name, span in spans.items()}, random


@pytest.mark.parametrize("seed", range(5))
def test_a_rule_recovers_planted_thresholds_through_wrong_labels_and_gaps(seed):
    columns, random = table(seed)
    wanted = ((columns["inlet_temp"] > 409.6) & (columns["load"] < 0.3)) ^ (random.random(3000) < 0.02)
    columns["inlet_temp"][random.random(3000) < 0.03] = np.nan
    rule = distil(columns, wanted)[0]
    assert thresholds(rule) == {
        ("inlet_temp", ">"): pytest.approx(409.6, abs=0.5),
        ("load", "<"): pytest.approx(0.3, rel=0.05),
    }
    # A true share of 12.2%, of which 2% is flipped, and 2% of the rest.
    assert (rule.precision, rule.coverage) == pytest.approx((0.98, 0.97 * 0.12 / 0.137), abs=0.08)


def test_scores_are_from_the_latest_rows_which_the_rule_has_not_seen():
    columns, _ = table(0)
    wanted = np.where(np.arange(3000) < 2100, columns["load"] > 0.5, columns["load"] < 0.5)
    rule = distil(columns, wanted)[0]
    assert (thresholds(rule), rule.precision < 0.2) == ({("load", ">"): 0.5}, True)


def test_two_causes_give_two_rules_and_a_rule_reads_as_a_condition():
    columns, random = table(1)
    columns["mode=run up"], columns["flow [m³/h]"] = 1.0 * (random.random(3000) < 0.2), columns.pop("other")
    rules = distil(
        columns, (columns["mode=run up"] == 1) | (columns["flow [m³/h]"] > 4), states={"mode": ["run up", "off"]}
    )
    assert list(map(str, rules)) == ['mode == "run up"', "`flow [m³/h]` > 4"]
    assert [parse_condition(str(one)).clauses[0].column for one in rules] == ["mode=run up", "flow [m³/h]"]


def test_not_one_of_two_states_is_the_other_though_that_has_no_column():
    is_auto = np.arange(60) % 3 > 0
    [rule] = distil({"mode=AUTO": 1.0 * is_auto}, ~is_auto, states={"mode": ("AUTO", "BOOST")})
    assert rule.scored == "mode == BOOST (precision 100%, coverage 100%)"


@given(st.lists(st.tuples(st.sampled_from([0.0, 1.0, 1e-9, -3e20, 7.25, np.nan]), st.booleans()), max_size=80))
def test_any_table_gives_rules_with_shares_for_scores(rows):
    values, wanted = np.array([one for one, _ in rows]), np.array([one for _, one in rows], bool)
    for rule in distil({"x": values, "same": np.ones(len(rows))}, wanted):
        assert (0 <= rule.precision <= 1, 0 <= rule.coverage <= 1) == (True, True)
        assert {one.sensor for one in rule.clauses} == {"x"}


def cavitating(rows, seed):
    """Heat is too high while rpm > 1450 and valve < 0.55."""
    frame = rig(rows, seed)
    frame.loc[(frame["rpm"] > 1450) & (frame["valve"] < 0.55) & (frame.index >= at(1000)), "heat"] += 6
    return frame


@pytest.mark.parametrize("seed", range(3))
def test_the_detectors_decisions_give_the_planted_condition_and_not_the_symptom(seed):
    monitor = monitored(cavitating(12_000, seed))
    asset = monitor.engine.roster.by_name["asset"]
    found = abnormal_when(asset.cases().frames(asset.columns, asset.tracker.first_suspects()), asset.running.model)
    # Within 5% of the spread of each, which is far less than 5% of the threshold.
    assert thresholds(found.conditions[0]) == {
        ("rpm", ">"): pytest.approx(1450, abs=15),
        ("valve", "<"): pytest.approx(0.55, abs=0.015),
    }
    assert f"Abnormal when\n  {found.conditions[0].scored}\n" in explanation(asset, [0])


def test_faults_at_random_times_give_no_condition():
    frame = rig(8000)
    for first in range(1500, 8000, 700):
        frame = biased(frame, "flow", 1.5, first, first + 60)
    assert "no short rule held" in explanation(monitored(frame).engine.roster.by_name["asset"], [0])


def test_the_sample_is_bounded_and_its_weights_add_up_to_what_it_stands_for():
    cases = Cases()
    for first in range(0, 400_000, 1000):
        counts, width = np.arange(first, first + 100), 3 + (first > 200_000)
        cases = cases.offered(counts, np.ones((100, width)), 10 if first % 3000 else 1, 256)
    weights = np.maximum(cases.rows["weight"], cases.dropped)
    assert (len(weights), weights.sum()) == (256, pytest.approx(266 * 1000 + 134 * 100, rel=0.1))
    assert np.array_equal(np.isnan(cases.rows["values"][:, 3]), cases.rows["count"] < 201_000)


def test_the_map_keeps_neighbours_together_and_has_a_ridge_between_clusters():
    random = np.random.default_rng(0)
    sheet = random.random((1000, 2))
    units = som.trained(points := np.column_stack([sheet, sheet.prod(axis=1)]))
    first, second = np.argsort(som.distances(units, points), axis=1)[:, :2].T
    assert np.mean(np.abs(np.subtract(np.divmod(first, 10), np.divmod(second, 10))).max(axis=0) == 1) > 0.95
    kinds = random.integers(3, size=900)
    units = som.trained(points := np.eye(3)[kinds] + random.normal(0, 0.05, (900, 3)))
    zones, won = som.clusters(units, points), som.nearest(units, points)
    assert len(set(zones[won])) == len(set(zip(kinds, zones[won], strict=True))) == 3
    assert som.u_matrix(units).max() > 4 * np.median(som.u_matrix(units)[won])


def shifts():
    """Low and high load in turn, and a stop."""
    return np.tile(np.repeat([0.6, 1.0, 0.6, 0.0, 1.0], 100), 8) * loads(4000, spread=0.02)


def test_regimes_are_named_and_an_incident_says_which_it_is_in_though_its_suspect_misleads():
    frame = biased(biased(pump(shifts()), "flow", 36, 3030, 3060), "flow", -36, 3640, 3670)
    monitor = monitored(frame, learn_until=at(2500))
    regimes = monitor.model().map.regimes
    assert (sorted(one.name.split()[0] for one in regimes), min(one.rule.precision for one in regimes) > 0.9) == (
        ["high", "low"],
        True,
    )
    assert [(one.suspects[0], one.regime.split()[0]) for one in paging(monitor)] == [("flow", "low"), ("flow", "high")]


def test_noise_about_one_point_is_one_regime():
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(600, 20)), pd.date_range(START, periods=600, freq="s"))
    assert [str(one) for one in discover(frame).map.regimes] == ["usual operation, 100% of the time"]


def test_a_map_travels_with_an_exported_model_and_a_damaged_one_is_refused():
    taught, fresh = monitored(rig()), Monitor()
    fresh.import_model("asset", text := taught.export_model())
    fresh.update_frame(rig(200))
    assert fresh.model().map == taught.model().map
    document = json.loads(text)
    document["model"]["map"]["regimes"] = []
    with pytest.raises(InterwovenError, match="its map is not whole"):
        fresh.import_model("asset", json.dumps(document))
