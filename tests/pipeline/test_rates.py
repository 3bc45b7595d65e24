"""Feeds with mixed rates, sensors that report on change, bursts, repeats and bad clocks."""

import numpy as np
import pandas as pd
import pytest

from interwoven.pipeline.status import status_of
from interwoven.schemas.block import LOST
from tests.feeds import ARRIVAL_MS, START, Run, at, biased, block, reading, readings, rig

ROWS, LEARNING = 9000, 6000
UNTIL = at(LEARNING).isoformat()


def plant(changes, seed=0, still_from=ROWS):
    """flow = 0.05·rpm + 40·valve each second, an ambient temperature each minute, and the valve when it moves."""
    rng, frame = np.random.default_rng(seed), rig(ROWS, seed)
    moves = np.unique([0, *rng.integers(1, ROWS, changes)])
    valve = pd.Series(np.nan, frame.index)
    valve.iloc[moves[moves < still_from]] = rng.uniform(0.3, 0.9, np.count_nonzero(moves < still_from))
    flow = 0.05 * frame["rpm"] + 40 * valve.ffill() + rng.normal(0, 0.1, ROWS)
    ambient = pd.Series(20 + rng.normal(0, 0.3, ROWS), frame.index).where(np.arange(ROWS) % 60 == 0)
    return frame.assign(valve=valve, flow=flow, ambient=ambient)


def paging(run):
    return [alert for alert in run.alerts if alert.pages]


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("changes", [20, 200])
def test_a_valve_that_reports_on_change_explains_the_flow_with_no_setting(changes, seed):
    run = Run([block(biased(plant(changes, seed), "flow", 3, 8000, 8100))], learn_until=UNTIL)
    [alert] = paging(run)
    assert at(8000) <= alert.fired_at <= at(8015)
    assert "flow" in alert.suspects
    assert (run.reasons, status_of(run.asset).state, status_of(run.asset).coverage) == ([], "monitoring", 1)


def test_a_valve_that_is_left_alone_is_neither_missing_nor_frozen_and_the_flow_stays_watched():
    run = Run([block(biased(plant(300, still_from=6100), "flow", 3, 8800))], learn_until=UNTIL)
    assert [alert.fired_at >= at(8800) for alert in paging(run)] == [True]
    assert run.last_frames("valve", 4)[1] == "HHHH"


def test_a_slow_sensor_with_a_rhythm_is_still_missed_when_it_dies():
    frame = plant(200)
    frame.iloc[6200:, frame.columns.get_loc("ambient")] = np.nan
    assert [(alert.kind, alert.suspects[0]) for alert in paging(Run([block(frame)], learn_until=UNTIL))] == [
        ("sensor_missing", "ambient")
    ]


@pytest.mark.parametrize(
    "how", [{"header": {"on_change": ("level",)}}, {"settings": {"sensor": {"level": {"on_change": True}}}}]
)
def test_a_sensor_that_is_said_to_report_on_change_is_held_until_it_is_reported_bad(how):
    frame = rig(200).assign(level=np.where(np.arange(200) < 100, np.arange(200.0), np.nan))
    frame.iloc[180, -1] = LOST
    run = Run([block(frame, **how.get("header", {}))], **how.get("settings", {}))
    closed = int(run.head["count"])
    assert run.last_frames("level", closed - 178)[1][:4] == "HHMM"
    assert run.last_frames("level", closed - 178)[0][0] == 99
    assert Run([block(frame)]).last_frames("level", closed - 178)[1][:4] == "MMMM"


def test_the_last_change_within_a_frame_is_the_one_that_is_held():
    start = [block(rig(50).assign(valve=[0.5, *[np.nan] * 49]), on_change=("valve",))]
    changes = [reading(50.1, {"valve": 0.6}), reading(50.2, {"valve": 0.7}), reading(50.1, {"valve": 0.6})]
    run = Run([*start, *changes, *readings(rig(70)[50:].drop(columns="valve"))])
    assert run.last_frames("valve", 2) == ([0.7, 0.7], "HH")


def test_a_change_that_comes_late_is_counted_and_still_holds_from_then_on():
    others = readings(rig(90).drop(columns="valve"))
    first = block(rig(50).assign(valve=[0.5, *[np.nan] * 49]), on_change=("valve",))
    run = Run([first, *others[50:70], reading(55, {"valve": 0.8}), *others[70:]])
    assert (run.reasons, run.last_frames("valve", 1)) == ([("late", 1)], ([0.8], "H"))


def test_a_state_that_is_first_reported_bad_is_still_a_state():
    frame = rig(100)
    run = Run([block(frame[:50].assign(mode=LOST)), block(frame[50:].assign(mode=0), states={"mode": ("AUTO",)})])
    assert (run.reasons, run.asset.states) == ([], {"mode": ["AUTO"]})


def routed(frame, source, columns, **header):
    return block(frame[columns], source=source, patience=5000, **header)


FAULTY, HALVES = biased(rig(), "flow", 20, 1200, 1300), (["rpm", "load", "fan"], ["valve", "flow", "heat"])


def micros(seconds):
    return at(seconds).value // 1000


def test_a_source_that_is_not_known_yet_is_waited_for_by_the_horizon():
    run = Run([routed(FAULTY, "x", HALVES[0], horizon=micros(-1))])
    run.feed([routed(FAULTY[:0], "x", [], horizon=micros(-1))], ARRIVAL_MS + 60_000)
    assert run.asset.running is None
    run.feed([routed(FAULTY, "y", HALVES[1])], ARRIVAL_MS + 61_000)
    assert (run.reasons, run.alerts) == ([], Run([block(FAULTY)]).alerts)


def test_a_burst_from_two_sources_may_be_seconds_apart():
    run = Run([routed(FAULTY[:100], "x", HALVES[0]), routed(FAULTY[:100], "y", HALVES[1])])
    run.feed([routed(FAULTY[100:], "x", HALVES[0])], ARRIVAL_MS + 3_600_000)
    run.feed([routed(FAULTY[100:], "y", HALVES[1])], ARRIVAL_MS + 3_604_000)
    assert (run.reasons, run.alerts) == ([], Run([block(FAULTY)]).alerts)


@pytest.mark.parametrize(("error", "reason"), [("-1h", "late"), ("1h", "time_jump"), ("-19783D", "late")])
def test_one_sources_bad_clock_neither_stalls_nor_blinds_the_asset(error, reason):
    frame = FAULTY.assign(ambient=20 + np.random.default_rng(0).normal(0, 0.3, len(FAULTY)))
    wrong, run = frame.set_axis(frame.index + pd.Timedelta(error) * (frame.index >= at(1100)).astype(int)), Run()
    for row in range(len(frame)):
        rows = slice(row, row + 1)
        run.feed(
            [routed(frame[rows], "x", list(FAULTY)), routed(wrong[rows], "y", ["ambient"])], ARRIVAL_MS + 1000 * row
        )
    assert {found for found, _ in run.reasons} == {reason}
    assert run.head["count"] >= len(frame) - 12
    [alert] = [alert for alert in run.alerts if "flow" in alert.suspects]
    assert START + pd.Timedelta("1200s") <= alert.fired_at <= at(1210)


@pytest.mark.parametrize(("fast", "refused"), [(["fan"], [("future_time", 294)]), (list(FAULTY), [])])
def test_in_a_burst_a_few_fast_clocks_cannot_take_the_asset_into_the_future(fast, refused):
    """Unless the whole asset's clock is fast, which does no harm."""
    now = at(1100).value // 10**6
    burst = pd.concat([FAULTY[:1100].drop(columns=fast), FAULTY[fast][:1400]], axis=1, sort=True)
    run = Run().feed([block(burst)], now)
    assert run.reasons == refused
    run.feed([block(FAULTY[1100:].drop(columns=fast))], now + 500_000)
    assert any("flow" in alert.suspects for alert in paging(run))
    assert sum(count for reason, count in run.reasons if reason == "late") <= 5 * 6
