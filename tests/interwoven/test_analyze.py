"""Which asset is unlike its siblings, from Python and from files."""

import json

import numpy as np
import pandas as pd
import pytest

from benchmarks.siblings import compared, fault_of, fleet
from interwoven import Analysis, InterwovenError, Standing, analyze, fuse_pages
from interwoven.producers.simulator.faults import Fault
from interwoven.schemas.times import DAY
from tests.feeds import at, biased, rig
from tests.programs import interwoven


def rigs(count=13, rows=1000):
    return {f"rig-{number}": rig(rows, number) for number in range(count)}


def test_a_machine_that_was_faulty_from_the_start_ranks_first_in_18_of_20_fleets():
    firsts = [compared(fleet(seed, fault_of(seed))).assets[0].asset == fault_of(seed).asset for seed in range(20)]
    assert sum(firsts) >= 18


def test_the_faulty_sensor_is_named_with_its_error_and_healthy_machines_do_not_stand_out():
    first, *others = compared(fleet(0, Fault("pump-2", "bias", "current", 0, size=0.1))).assets
    assert (first.asset, first.kind, first.siblings, first.sensors[0].sensor) == ("pump-2", "pump", 14, "current")
    assert first.sensors[0].offset == pytest.approx(0.1 * 45, rel=0.25)
    assert (first.anomalous > 0.8 * first.value > 3, max(one.value for one in others) < 3) == (True, True)


@pytest.mark.parametrize("siblings", [3, 5])
def test_in_a_small_healthy_fleet_nothing_stands_out(siblings):
    assert max(compared(fleet(seed, assets=2 * siblings)).assets[0].value for seed in range(5)) < 3


def test_a_new_fault_is_emerging_and_its_moments_show_when_it_began():
    found = compared(tables := fleet(1, Fault("compressor-4", "bias", "power", 6 * DAY)))
    odd = max(found.assets, key=lambda one: one.lately)
    assert (odd.asset, odd.lately > 3 > odd.value, odd.emerging > 5 * odd.anomalous) == ("compressor-4", True, True)
    own = found.moments[found.moments["asset"] == odd.asset]
    is_late = own["time"] >= tables[odd.asset].index[6 * 144]
    assert own["value"][is_late].median() > own["value"][~is_late].quantile(0.95)
    assert own["sensor"][is_late].mode().tolist() == ["power"]


def test_what_siblings_know_applies_to_a_new_asset_and_being_new_is_not_enough():
    found = analyze(rigs() | {"new": rig(120, 50), "bad": biased(rig(120, 51), "heat", 5, 0), "newer": rig(100, 52)})
    assert [(one.asset, one.sensors[0].sensor) for one in found.assets if one.value >= 3] == [("bad", "heat")]


def test_themes_are_popular_or_emerging_or_of_one_machine():
    tables = rigs()
    tables["rig-3"].loc[at(100) : at(600), ["rpm", "flow"]] += [900, 45]
    for frame in tables.values():
        frame.loc[at(900) :, ["load", "heat"]] += [20, 60]
    themes = {}
    for one in analyze(tables).themes:
        themes.setdefault(one.category, []).append(({word.split()[0] for word in one.words[:2]}, one.assets))
    assert (themes["anomalous"], themes["emerging"]) == ([({"rpm", "flow"}, ("rig-3",))], [({"load", "heat"}, ())])
    assert len(themes["popular"]) >= 2


def test_events_that_only_one_machine_has_make_it_stand_out():
    events = {name: [(at(n), "Door opened") for n in range(0, 1000, 40)] for name in rigs()}
    events["rig-5"] += [(at(n), "Bearing hot") for n in range(7, 1000, 20)]
    first, second, *_ = analyze(rigs(), events=events).assets
    assert (first.asset, first.sensors[0].sensor, first.value > 3 > second.value) == ("rig-5", '"bearing hot"', True)


def test_fusion_and_scoring_can_be_replaced():
    def without_rig_0(pages):
        return fuse_pages(page for page in pages if page.asset != "rig-0")

    def by_flow(kind, pages):
        return Analysis(
            [Standing(asset=name, kind=kind, value=one.sensors["flow"].values.mean()) for name, one in pages.items()]
        )

    found = analyze(tables := rigs(4), agents=3, fuse=without_rig_0, score=by_flow)
    means = {name: pytest.approx(frame["flow"].mean(), abs=0.02) for name, frame in tables.items() if name != "rig-0"}
    assert {one.asset: one.value for one in found.assets} == means


def test_doubts_are_said_and_nothing_to_compare_is_an_error():
    with pytest.warns(UserWarning, match="asset: no siblings.*asset: under 100 moments"):
        analyze(rig(80))
    keys = {"private": ["fan"], "siblings": {"big": ["big*"]}, "systems": ["ship"]}
    with pytest.warns(UserWarning, match=r"odd of rig-0: a sensor that no.*private: fan; .* matches big\*, ship"):
        analyze(rigs(3, 200) | {"rig-0": rig(200).assign(odd=1)}, fleet=keys)
    with pytest.raises(InterwovenError, match="pairs of time and text"):
        analyze(rigs(3, 200), events={"rig-0": ["x"]})
    with pytest.raises(InterwovenError, match="nothing to compare"):
        analyze(rigs(2, 200), fleet={"private": ["rig"]})


def test_the_command_prints_the_same_for_any_number_of_agents(tmp_path):
    tables, log = rigs(9, 400), tmp_path / "log.csv"
    tables["rig-2"] = biased(tables["rig-2"], "flow", 4, 0)
    for name, frame in tables.items():
        frame.assign(mode=np.repeat(["RUN", "EASY"], 200)).to_csv(tmp_path / f"{name}.csv")
    lines = [(at(n * n), f"rig-{n % 6}", 17, text) for n in range(20) for text in (f"Lamp {n} test", "Öl zu heiß")]
    pd.DataFrame(lines, columns=["time", "asset", "code", "message"]).to_csv(log, index=False, sep=";")
    command = ["fleet", "analyze", *sorted(tmp_path.glob("*.csv")), "--events", log]
    one, *others = (interwoven(*command, "--json", "--agents", count).stdout for count in (1, 3, 11))
    assert (others, json.loads(one)["assets"][0]["asset"], "zu heiss" in one) == ([one, one], "rig-2", True)
    done = interwoven(*command, "--moments", tmp_path / "out.jsonl")
    assert (done.stdout.splitlines()[0], "read from message" in done.stderr) == ("Unlike the others: rig-2.", True)
    assert pd.read_json(tmp_path / "out.jsonl", lines=True).groupby("asset").size().tolist() == [400] * 9
