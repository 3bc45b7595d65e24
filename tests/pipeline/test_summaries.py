"""What workers tell the fleet agent, and what that keeps of it."""

import copy
from itertools import chain

import msgspec
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from interwoven.pipeline.fleet.cascades import CascadeStudy
from interwoven.pipeline.fleet.influences import InfluenceStudy
from interwoven.pipeline.fleet.neighbours import MOST_NEIGHBOURS, Directory
from interwoven.pipeline.fleet.tracks import Room, Tracks
from interwoven.pipeline.influence.finding import examine
from interwoven.pipeline.summaries.summariser import Summariser
from interwoven.schemas.fleet import FleetSettings
from interwoven.schemas.summary import Summary
from interwoven.schemas.times import DAY, EARLIEST, LATEST, MINUTE, to_micros
from tests.feeds import Run, at, biased, block, command, loads, pump, readings, rig

FRAME = biased(rig(1800), "flow", 20, 1200, 1300)
MARKS = {"settings": ["rpm", "mode"], "outcomes": ["fl*"]}


def listening(run):
    run.engine.summariser = Summariser(run.engine.roster)
    return run


def told(messages, **keys):
    return listening(Run(**MARKS | keys)).feed(messages).engine.summariser.take()


def tracked(summaries, room=Room(100, 10)):  # noqa: B008
    tracks = Tracks(FleetSettings(), room)
    for summary in summaries:
        tracks.add(msgspec.json.decode(msgspec.json.encode(summary), type=Summary), 0)
    return tracks


def test_a_summary_has_each_minutes_means_and_the_times_of_each_alert():
    run = listening(Run(**MARKS)).feed([block(FRAME)])
    [summary], [alert], means = run.engine.summariser.take(), run.alerts, FRAME.resample("min").mean()
    assert (summary.step, summary.times) == (MINUTE, means.index.as_unit("us").asi8.tolist())
    assert (summary.settings, summary.outcomes) == (
        {"rpm": pytest.approx(list(means["rpm"]))},
        {"flow": pytest.approx(list(means["flow"]))},
    )
    assert [health for _, health in summary.statuses] == ["unjudged", "healthy", "incident", "healthy", "healthy"]
    assert [time for time, _ in summary.statuses[2:]] == list(
        map(to_micros, [alert.fired_at, alert.resolved_at, at(1799)])
    )


def test_a_setting_of_text_is_its_commonest_state_and_an_unmarked_asset_has_only_statuses():
    frame = FRAME[:180].assign(mode=["ECO"] * 80 + ["RUSH"] * 100)
    assert told(readings(frame))[0].settings["mode"] == ["ECO", "RUSH", "RUSH"]
    [plain] = told([block(FRAME)], settings=None, outcomes=None)
    assert (plain.times, plain.settings, len(plain.statuses)) == ([], {}, 5)


@pytest.mark.parametrize("stop", [600, 1800], ids=["while it learns", "afterwards"])
def test_an_outcome_is_left_out_while_the_asset_stands_but_a_setting_is_not(stop):
    load = loads(2400)
    load[stop : stop + 180] = 0
    [summary] = told([block(pump(load))], settings=["speed"])
    blank = {minute - stop // 60 for minute, value in enumerate(summary.outcomes["flow"]) if value is None}
    assert blank - {0} == {1, 2}  # It runs down in the first.
    assert None not in summary.settings["speed"]


def test_a_gap_and_a_relearn_are_not_judged():
    parts = [block(FRAME[:1050]), block(FRAME[1100:1250]), command("relearn"), block(FRAME[1250:])]
    spells = tracked(told(parts)).by_name["rig"].spells
    assert (spells.statuses, spells.starts[1:3]) == (
        [1, 0, 1, 2, 0],
        [to_micros(at(1049)), pytest.approx(to_micros(at(1100)), abs=5e6)],
    )


@settings(max_examples=15)
@given(st.lists(st.tuples(st.integers(1, 500), st.sampled_from(["take", "save", "crash"])), max_size=8))
def test_the_agent_keeps_the_same_however_summaries_are_cut_or_repeated(steps):
    run, saved, done, sent = listening(Run(**MARKS)), None, 0, []
    for rows, then in steps:
        run.feed(readings(FRAME[done : done + rows]))
        done, sent = done + rows, sent + run.engine.summariser.take()
        if then == "save":
            saved = copy.deepcopy(run.engine), done
        elif then == "crash" and saved:
            run.engine, done = copy.deepcopy(saved[0]), saved[1]
            listening(run)
    sent += run.feed([block(FRAME[done:])]).engine.summariser.take()
    assert tracked(sent).by_name == tracked(told([block(FRAME)])).by_name


def test_a_backlog_larger_than_the_sheet_loses_nothing_and_fits_kafkas_messages():
    frame = rig(20_000).set_axis(pd.date_range(at(0), periods=20_000, freq="min"))
    summaries = told([block(frame)], settings=["*"], learn_until=None)
    assert max(len(msgspec.json.encode(one)) for one in summaries) < 500_000
    assert [value for one in summaries for value in one.settings["rpm"]] == frame["rpm"].tolist()
    assert tracked(summaries).by_name["rig"].means.columns["rpm"].values == pytest.approx(
        frame["rpm"][-100:].to_numpy()
    )


def test_an_asset_that_is_forgotten_is_dropped_and_may_start_again_from_the_past():
    first, again = told([block(FRAME)]), told([block(FRAME), command("forget"), block(FRAME[:600])])
    assert tracked([*first, again[0]]).by_name == {}
    assert tracked(first + again).by_name == tracked(told([block(FRAME[:600])])).by_name


def test_past_its_limits_the_agent_keeps_those_it_has_until_they_have_long_been_silent():
    tracks = Tracks(FleetSettings(), Room(window=10, sensors_each=2, assets=2, sensors=3))

    def add(name, heard):
        return tracks.add(Summary(asset=name, step=1, times=[heard], settings={"x": [1], "y": [2], "z": [3]}), heard)

    assert [add("a", 0), add("b", 0), add("c", 1), add("a", DAY), add("c", DAY)] == [True, True, False, True, True]
    assert {name: (list(one.means.columns), one.is_cut) for name, one in tracks.by_name.items()} == {
        "a": (["x", "y"], True),
        "c": (["x"], True),
    }


def test_neighbours_come_from_groups_and_stay_few_in_a_large_fleet():
    settings = FleetSettings(groups={"line": ("m-*",), "yard": ("m-1", "crane")}, feeds={"air": ("m-2",)})
    found = Directory(settings).neighbours(["m-1", "m-2", "m-10", "crane", "air"])
    assert {name: one.names for name, one in found.items()} == {
        "m-1": ["m-2", "m-10", "crane"],
        "m-2": ["air", "m-1", "m-10"],
        "m-10": ["m-2", "m-1"],
        "crane": ["m-1"],
        "air": [],
    }
    large = Directory(FleetSettings()).neighbours([f"m-{number}" for number in range(1000)])
    assert ({len(one.names) for one in large.values()}, large["m-500"].names[:2]) == (
        {MOST_NEIGHBOURS},
        ["m-499", "m-501"],
    )
    assert "needs groups" in large["m-0"].reason
    assert np.all([one.reason for one in found.values()])


@st.composite
def odd_summaries(draw):
    rng, step = np.random.default_rng(draw(st.integers(0, 999))), draw(st.sampled_from([1, MINUTE, MINUTE, DAY]))
    start, rows = draw(st.sampled_from([0, 0, EARLIEST, LATEST - 9000 * step])), draw(st.sampled_from([0, 1, 300, 700]))
    times = (start + step * np.cumsum(rng.integers(1, draw(st.sampled_from([2, 12])), rows))).tolist()
    choices = st.lists(st.sampled_from([None, 0, 1, 1e-40, 0.5, 1e30, -1e30]), min_size=1, max_size=4)

    def values(own):
        return [
            own[at] for at in np.repeat(rng.integers(len(own), size=rows), draw(st.sampled_from([1, 9, 200])))[:rows]
        ]

    healths = rng.choice(["healthy", "incident", "unjudged"], rows).tolist()
    return Summary(
        asset=draw(st.sampled_from("abc")),
        forgotten=draw(st.integers(0, 9)) == 9,
        statuses=list(zip(times, healths, strict=True))[:: draw(st.sampled_from([1, 50, -1]))],
        step=step,
        times=times,
        settings={
            name: values(draw(choices) + draw(st.sampled_from([[], ["ON", "OFF"]])))
            for name in draw(st.sets(st.sampled_from("xyz")))
        },
        outcomes={name: values(draw(choices)) for name in draw(st.sets(st.sampled_from("zq")))},
    )


@settings(max_examples=150)
@given(st.lists(odd_summaries(), min_size=2, max_size=6))
def test_any_summaries_give_findings_that_are_in_range(summaries):
    fleet = FleetSettings(feeds={"a": ("*",), "b": ("a",)})
    tracks = Tracks(fleet, Room(512, 4))
    influences, cascades = InfluenceStudy(fleet, tracks), CascadeStudy(fleet, tracks)
    for summary in summaries:
        begun = influences.update(), cascades.update(0)
        for one in begun:
            next(one, None)
        tracks.add(summary, 0)
        list(chain(*begun, influences.update(), cascades.update(0)))
        assert cascades.latest.keys() == tracks.by_name.keys()
        figures = [one.strength for one in influences.latest.found]
        for one in cascades.latest.values():
            figures += [one.risk or 0, one.usual_risk or 0, one.origin.chance if one.origin else 0]
            figures += [link.spread for link in one.influencers]
        assert all(-1e-9 <= figure <= 1 + 1e-9 for figure in figures)


def test_an_exception_in_examining_one_asset_is_shown_and_the_others_go_on(monkeypatch):
    def fails_on_c(case):
        return 1 / 0 if case.outcome.asset == "c" else examine(case)

    monkeypatch.setattr("interwoven.pipeline.fleet.influences.examine", fails_on_c)
    rng, times, failures = np.random.default_rng(0), [MINUTE * at for at in range(1, 501)], []
    tracks, speed = Tracks(fleet := FleetSettings(), Room(512, 4)), rng.uniform(size=500)
    tracks.add(Summary(asset="a", step=MINUTE, times=times, settings={"speed": speed.tolist()}), 0)
    for name in "bc":
        flow = speed + 0.1 * rng.normal(size=500)
        tracks.add(Summary(asset=name, step=MINUTE, times=times, outcomes={"flow": flow.tolist()}), 0)
    study = InfluenceStudy(fleet, tracks, lambda name, error: failures.append(name))
    list(chain(study.update(), study.update()))
    assert {name: one.cause for name, one in study.latest.assets.items()} == {"b": "examined", "c": "failed"}
    assert ([(one.source, one.target) for one in study.latest.found], failures) == ([("a", "b")], ["c"])
    with pytest.raises(ZeroDivisionError):
        list(InfluenceStudy(fleet, tracks).update())
