"""Influences in recorded readings, from Python and from the command line."""

import json

import numpy as np
import pandas as pd
import pytest
from scipy.signal import lfilter

from benchmarks.influence import START, independent, tables_of
from interwoven import InterwovenError, influences, mic
from interwoven.producers.simulator.cameras import Cameras
from interwoven.producers.simulator.line import Line
from interwoven.producers.simulator.plant import Plant
from interwoven.schemas.times import HOUR, MINUTE
from tests.programs import interwoven

MARKS = {"settings": ["set*"], "outcomes": ["out"]}
TIMES = pd.date_range("2024-01-01", periods=3000, freq="min", tz="UTC")


def stepping(rng, hold=20, rows=3000):
    return rng.random(rows)[np.cumsum(rng.random(rows) < 1 / hold)]


def coupled(seed=0, lag=5):
    rng = np.random.default_rng(seed)
    setting = stepping(rng)
    outcome = 6 * (np.roll(setting, lag) - 0.5) ** 2 + lfilter([0.1], [1, -0.9], rng.normal(size=3000))
    return {"a": pd.DataFrame({"set": setting}, TIMES), "b": pd.DataFrame({"out": outcome}, TIMES)}


def edges(found):
    return {(one.source, one.setting, one.target, one.lag_seconds) for one in found}


def test_the_papers_two_agents_show_only_with_the_agents_own_configuration_held():
    a, b = np.random.default_rng(0).permutation(np.tile([[0, 0], [0, 1], [1, 0], [1, 1]], (250, 1))).T
    performance = np.where(a == b, 1, 0.5)
    tables = {
        "A": pd.DataFrame({"set": a}, TIMES[:1000]),
        "B": pd.DataFrame({"set": b, "out": performance}, TIMES[:1000]),
    }
    [found] = influences(tables, **MARKS)
    assert (mic(a, performance), found.strength) == (pytest.approx(0, abs=1e-12), pytest.approx(1, abs=0.01))
    assert (found.source, found.target, found.conditioned_on, found.lag_seconds) == ("A", "B", "set", 0)


@pytest.mark.parametrize("plant", [Cameras(4, START, MINUTE, 7), Line(5, START, MINUTE, 7)], ids=["cameras", "line"])
def test_the_true_influences_are_found_with_their_delays_and_no_others(plant):
    found = influences(tables_of(plant, 4000), settings=plant.settings, outcomes=plant.outcomes)
    assert edges(found) == {(one.source, one.setting, one.target, 60 * one.lag) for one in plant.links()}
    if isinstance(plant, Line):
        by_target = {one.target: one for one in found if one.setting != "gear"}
        assert (by_target["machine-3"].kind, by_target["machine-3"].measure) == ("nominal", "mutual_information")
        assert by_target["machine-5"].jointly_with == ("machine-3", "gear")
        assert {one.kind for one in found if one.setting == "gear"} == {"ordinal"}


def test_series_that_only_wander_seldom_give_an_edge_though_their_mic_is_high():
    runs = [independent(seed, assets=5, rows=600) for seed in range(30)]
    assert sum(bool(influences(one, settings=["setting"], outcomes=["outcome"])) for one in runs) <= 2
    assert sum(mic(one["asset-0"]["setting"], one["asset-1"]["outcome"]) > 0.3 for one in runs) >= 10


def test_machines_that_only_stop_together_do_not_influence_one_another():
    tables = tables_of(Plant(6, START, MINUTE, 2, nightly_stop=4 * HOUR), 8000)
    assert influences(tables, settings=["speed", "valve"], outcomes=["*"]) == []


def test_a_setting_that_only_moves_along_with_the_true_one_is_not_blamed():
    tables = coupled()
    tables["c"] = tables["a"] + 0.3 * stepping(np.random.default_rng(9))[:, None]
    assert edges(influences(tables, **MARKS)) == {("a", "set", "b", 300)}


@pytest.mark.parametrize(
    "change",
    [
        lambda a, b: (a[a["set"].diff() != 0], b),
        lambda a, b: (a.resample("10s").ffill(), b),
        lambda a, b: (a, b[np.arange(3000) % 1000 < 400]),
        lambda a, b: (a[1500:], b),
    ],
    ids=["only its changes", "a faster rate", "long gaps", "a late start"],
)
def test_rates_and_gaps_change_neither_the_influence_nor_its_delay(change):
    tables = dict(zip("ab", change(*coupled().values()), strict=True))
    assert edges(influences(tables, **MARKS)) == {("a", "set", "b", 300)}


def test_a_long_delay_needs_a_longer_lag_and_assets_of_different_groups_are_not_compared():
    tables = coupled(lag=90)
    assert influences(tables, **MARKS) == []
    assert edges(influences(tables, **MARKS, longest_lag="2h")) == {("a", "set", "b", 5400)}
    with pytest.warns(UserWarning, match="no asset matches bb.*b: not examined, as no neighbour.*in no group"):
        assert influences(coupled(), **MARKS, fleet={"groups": {"x": ["a"], "y": ["bb"]}}) == []


def test_a_short_log_of_recipes_explains_an_outcome_of_text():
    rng = np.random.default_rng(0)
    log = pd.DataFrame(
        {"set": np.resize(["A", "B", "A", "C"], 25)}, TIMES[np.sort(rng.choice(3000, 25, replace=False))]
    )
    is_scrap = rng.random(3000) < np.where(log["set"].reindex(TIMES, method="ffill").shift(3) == "B", 0.9, 0.02)
    found = influences({"a": log, "b": pd.DataFrame({"out": np.where(is_scrap, "scrap", "fine")}, TIMES)}, **MARKS)
    assert (edges(found), {one.outcome for one in found}) == ({("a", "set", "b", 180)}, {"out=scrap", "out=fine"})


def test_an_influence_on_the_spread_is_found_and_two_that_merely_add_up_are_not_called_joint():
    rng, tables = np.random.default_rng(1), coupled()
    setting, other = tables["a"]["set"], stepping(rng)
    tables["b"]["out"] = rng.normal(size=3000) * (0.1 + setting)
    assert {one.source for one in influences(tables, **MARKS)} == {"a"}
    tables["a"]["set2"], tables["b"]["out"] = other, setting + other + 0.1 * rng.normal(size=3000)
    assert {(one.setting, one.jointly_with) for one in influences(tables, **MARKS)} == {("set", None), ("set2", None)}


@pytest.mark.parametrize("seed", range(5))
def test_two_series_on_one_rota_are_no_influence(seed):
    rng, shift = np.random.default_rng(seed), np.arange(3000) // 48 % 3
    tables = {
        "a": pd.DataFrame({"set": shift}, TIMES),
        "b": pd.DataFrame({"out": rng.normal(size=3)[shift] + 0.1 * rng.normal(size=3000)}, TIMES),
    }
    assert influences(tables, **MARKS) == []


def test_what_cannot_be_examined_is_explained():
    tables = coupled()
    with pytest.warns(UserWarning, match="no outcome has 200"):
        assert influences({name: one[:150] for name, one in tables.items()}, **MARKS) == []
    for readings, marks, cause in [
        (tables["a"], MARKS, "only one"),
        (tables, {"settings": ["speed"]}, "no sensor is named 'speed'"),
        ({"b": tables["b"], "c": tables["b"]}, {}, "none changes in steps"),
    ]:
        with pytest.raises(InterwovenError, match=cause):
            influences(readings, **marks)


def test_the_command_finds_them_in_a_simulated_file_even_if_nothing_is_marked(tmp_path):
    interwoven("simulate", "--plant=line", "--assets=3", "--step=1m", "--history=3d", "--out", tmp_path / "line.csv")
    flags = ["--setting=speed", "--setting=mode", "--setting=gear", "--outcome=quality", "--json"]
    found = json.loads(interwoven("influence", tmp_path / "line.csv", *flags).stdout)
    true = {(one.source, one.setting, one.target, 60 * one.lag) for one in Line(3, 0, MINUTE).links()}
    assert {(one["source"], one["setting"], one["target"], one["lag_seconds"]) for one in found} == true
    done = interwoven("influence", tmp_path / "line.csv")
    assert "taken as settings: gear, mode, speed" in done.stderr
    assert ("2 influences" in done.stdout, "no order, so it gets mutual information" in done.stdout) == (True, True)
