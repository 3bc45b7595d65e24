import numpy as np
import pandas as pd
import pytest

from interwoven.pipeline.status import status_of
from tests.feeds import Run, biased, block, flush, reading, readings, rig


def ramp(seconds, sensors="ab"):
    return [reading(second, dict.fromkeys(sensors, second)) for second in seconds]


@pytest.mark.parametrize("step", [0.01, 1, 7, 59, 180, 3600])
def test_the_step_is_inferred(step):
    assert Run(ramp(step * n for n in range(50))).head["step"] == step * 1e6


@pytest.mark.parametrize("phase", [0, 2.5, 5])
def test_jittery_readings_each_get_a_frame_wherever_in_the_step_they_come(phase):
    seconds = (10 * np.arange(120) + phase + np.random.default_rng(1).uniform(-2, 2, 120)).tolist()
    run = Run(ramp(seconds))
    assert run.head["step"] == 10e6
    assert run.last_frames("a", 120) == (seconds, "F" * 120)


def test_a_set_step_takes_the_first_reading_of_each_frame_and_counts_the_rest():
    run = Run(ramp(range(105)), step="10s")
    assert run.last_frames("a", 3) == ([75, 85, 95], "FFF")
    assert (run.head["surplus"], run.reasons) == (2 * (105 - 11), [])


def test_a_slow_sensor_is_held_between_its_readings_and_missing_once_overdue():
    slow = [{"slow": second} if second % 4 == 0 and second <= 100 else {} for second in range(112)]
    run = Run([*(reading(second, {"a": 0, "b": 0, **extra}) for second, extra in enumerate(slow)), flush()])
    values, marks = run.last_frames("slow", 16)
    assert marks == "FHHHFHHHHMMMMMMM"
    assert values[:9] == [96] * 4 + [100] * 5


def test_a_regular_sensor_that_skips_a_frame_is_missing_not_stale():
    run = Run([*ramp(range(50)), *ramp([50], "a"), *ramp(range(51, 60))])
    assert run.last_frames("b", 11)[1] == "FM" + "F" * 9


def test_a_complete_frame_closes_at_once_and_an_incomplete_one_after_the_lateness():
    run = Run([*ramp(range(50)), *ramp([50], "a")], lateness="3s")
    assert run.head["count"] == 50
    assert run.feed(ramp([51, 52, 53])).head["count"] == 50
    assert run.feed(ramp([54])).head["count"] == 55


def test_disorder_and_repeats_within_the_lateness_change_no_frame():
    rng = np.random.default_rng(0)
    tags = [(second, sensor) for second in range(100) for sensor in "abc"] * 2
    tags.sort(key=lambda tag: tag[0] + rng.uniform(0, 4))
    run = Run([reading(second, {sensor: second}) for second, sensor in tags])
    assert [run.last_frames(sensor, 100) for sensor in "abc"] == [(list(range(100)), "F" * 100)] * 3
    assert run.reasons == []


def test_a_reading_for_a_closed_frame_is_late_unless_it_is_a_repeat():
    run = Run([*ramp(range(50)), *ramp([50], "a"), *ramp(range(51, 70))])
    assert run.feed([reading(50, {"a": 9, "b": 9})]).reasons == [("late", 1)]
    assert run.last_frames("a", 20)[0][0] == 50


def test_a_short_gap_keeps_its_frames_and_a_long_one_becomes_a_break():
    run = Run(ramp([*range(50), *range(53, 70)]))
    assert run.last_frames("a", 21)[1] == "FMMM" + "F" * 17
    run.feed(ramp(range(10**6, 10**6 + 10)))
    assert run.last_frames("a", 17)[1] == "FBMMMMM" + "F" * 10
    assert run.reasons == []


def test_one_reading_far_ahead_is_refused_and_makes_nothing_late():
    run = Run(ramp([*range(50), 5000, *range(50, 60)]))
    assert run.reasons == [("time_jump", 2)]
    assert run.rejections[0].offset == 50
    assert b'"a":5000' in run.rejections[0].message
    assert run.last_frames("a", 60)[0] == list(range(60))


def test_one_sensor_with_its_clock_ahead_does_not_blind_the_others():
    run = Run(ramp(range(50), "abc"))
    for second in range(50, 100, 5):
        run.feed([*ramp(range(second + 3600, second + 3605), "c"), *ramp(range(second, second + 5), "ab")])
    assert run.last_frames("a", 94)[0] == list(range(94))
    assert {reason for reason, _ in run.reasons} == {"time_jump"}


def test_a_first_reading_from_an_unset_clock_does_not_start_the_learning_period():
    run = Run(ramp([-1e9, *range(60)]))
    assert run.reasons == [("time_jump", 2)]
    assert status_of(run.asset).progress == pytest.approx(0.059)


def test_a_feed_whose_clock_goes_back_is_not_shown_as_healthy():
    run = Run([block(rig()), *readings(rig(20))])
    assert (status_of(run.asset).state, status_of(run.asset).cause) == ("degraded", "late_readings")


def test_a_sensor_that_appears_later_is_framed_from_then_on():
    run = Run([*ramp(range(50)), *ramp(range(50, 60), "abc")])
    assert run.last_frames("c", 11)[1] == "MM" + "F" * 9


def test_only_the_sensors_that_are_set_are_used():
    run = Run(ramp(range(50), "abc"), sensors=["a", "c"])
    assert (list(run.asset.columns), run.head["count"], run.reasons) == (["a", "c"], 50, [])


def sourced(frame, name, columns):
    parts = range(0, len(frame), 100)
    return [block(frame[columns][row : row + 100], source=name, source_offset=row) for row in parts]


def test_sources_with_any_skew_and_repeats_give_the_alerts_of_one_feed():
    frame = biased(rig(), "flow", 20, 1200, 1300)
    ahead, behind = sourced(frame, "x", ["rpm", "load", "fan"]), sourced(frame, "y", ["valve", "flow", "heat"])
    run = Run([block(frame[:0], source="y"), *ahead, *behind[:5], *behind[2:]])
    assert run.reasons == []
    assert run.alerts == Run([block(frame)]).alerts != []


def test_an_idle_source_is_not_waited_for():
    frame = rig(200)
    run = Run([block(frame[:0], source="y"), *sourced(frame, "x", ["rpm", "flow"])])
    assert run.asset.running is None
    assert run.feed([block(frame[:0], source="y", idle=True)]).head["count"] == 200


def test_a_watermark_lets_the_other_sources_go_as_far_as_itself():
    frame = rig(200)
    until = pd.Timestamp(frame.index[149]).value // 1000
    run = Run([block(frame[:0], source="y", watermark=until), *sourced(frame, "x", ["rpm", "flow"])])
    assert run.head["count"] == 150
