import numpy as np
import pandas as pd
import pytest

from interwoven import Monitor
from interwoven.pipeline.snapshot import snapshot
from tests.feeds import START, Run, block, rig


def spaced(frame, step):
    return frame.set_axis(pd.date_range(START, periods=len(frame), freq=step))


def test_the_default_period_is_a_week_and_progress_shows_it():
    frame, monitor = spaced(rig(2100), "5min"), Monitor()
    monitor.update_frame(frame[:1009])
    assert (monitor.status().state, monitor.status().progress, monitor.status().score) == ("learning", 0.5, None)
    monitor.update_frame(frame[1009:2015])
    assert monitor.status().state == "learning"
    monitor.update_frame(frame[2015:2016])
    assert (monitor.status().state, monitor.model().frames) == ("monitoring", 2016)


def test_a_slow_feed_learns_for_longer_than_a_week():
    frame, monitor = spaced(rig(600), "1h"), Monitor()
    monitor.update_frame(frame)
    assert monitor.model().frames == 500


def test_an_asset_that_starts_after_learn_until_learns_for_the_default_period():
    monitor = Monitor(learn_until="2020-01-01")
    monitor.update_frame(spaced(rig(2100), "5min"))
    assert monitor.model().frames == 2016


def test_an_outage_does_not_use_up_the_period():
    frame, monitor = spaced(rig(12_000), "1min"), Monitor()
    monitor.update_frame(pd.concat([frame[:600], frame[-600:]]))
    assert monitor.status().state == "learning"


def test_provisional_relations_are_there_early():
    monitor = Monitor()
    monitor.update_frame(rig(300))
    assert monitor.model().provisional
    assert set(monitor.model().relation("flow").inputs) == {"rpm", "valve"}


def test_the_sample_spans_the_period_and_keeps_a_rare_event():
    frame = rig(200_000)
    frame.iloc[123_456:123_500] *= 0.1
    numbers = sorted(Run([block(frame)], learn_until="2024-04-01").asset.sample.segments)
    assert len(numbers) == 64
    assert np.diff([0, *numbers, 200_000 // 128]).max() < 3 * 200_000 / 128 / 32
    assert 123_456 // 128 in numbers


@pytest.mark.parametrize(("learn_for", "megabytes"), [("7d", 4), ("10000s", 1)])
def test_the_state_of_fifty_sensors_stays_within_its_budget(learn_for, megabytes):
    rng = np.random.default_rng(0)
    values = rng.normal(size=(40_000, 8)) @ rng.normal(size=(8, 50)) + rng.normal(0, 0.1, (40_000, 50))
    run = Run([block(spaced(pd.DataFrame(values).add_prefix("s"), "s"))], learn_until=None, learn_for=learn_for)
    assert sum(len(section) for section in snapshot(run.asset).values()) < megabytes * 1e6


def test_a_counter_is_learned_as_a_rate_and_its_growth_is_no_fault():
    frame, monitor = rig(4000), Monitor(learn_for="1000s")
    frame["total"] = 1e6 + frame["flow"].cumsum()
    assert monitor.update_frame(frame) == []
    assert monitor.model().relation("total").equation == "Δtotal = flow"


def test_a_slow_sensor_gets_a_relation_from_the_frames_where_it_reports():
    frame, monitor = rig(5000), Monitor(learn_for="4000s")
    frame["lab"] = (2 * frame["load"] + 1).where(np.arange(5000) % 60 == 0)
    assert monitor.update_frame(frame) == []
    assert monitor.model().relation("lab").equation == "lab = 2*load + 1"
