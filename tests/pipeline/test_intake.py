import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from interwoven.pipeline.readouts import dependencies_of
from tests.feeds import Run, block, reading, readings, rig, state_of

GOOD = reading(40, {"a": 1, "b": 2})


def warm():
    return Run([reading(second, {"a": second, "b": second}) for second in range(40)])


@pytest.mark.parametrize(
    ("message", "reason"),
    [
        (b"", "malformed"),
        (b"{not json", "malformed"),
        (b"[1, 2]", "malformed"),
        (b"\xff\xfe", "malformed"),
        (b'{"x":' + b"[" * 100_000, "too_deep"),
        (GOOD.replace(b'{"a": 1, "b": 2}', b"[1]"), "malformed"),
        (None, "tombstone"),
        (GOOD.replace(b'"asset"', b'"version": 2, "asset"'), "unknown_version"),
        (b'{"version": 7, "entirely": "new"}', "unknown_version"),
        (b"IWB\x09" + bytes(20), "unknown_version"),
        (GOOD.replace(b"2024", b"2099"), "future_time"),
        (GOOD.replace(b"2024", b"0001"), "bad_time"),
        (GOOD.replace(b"+00:00", b""), "bad_time"),
        (b'{"asset": "rig", "time": 1709251240, "values": {"a": 1}}', "bad_time"),
        (GOOD.replace(b'"rig"', b"7"), "bad_name"),
        (reading(40, {"a": 1}, asset="x" * 257), "bad_name"),
    ],
    ids=lambda value: repr(value)[:30],
)
def test_a_bad_message_is_rejected_by_reason_and_the_next_goes_on(message, reason):
    run = warm().feed([message, GOOD])
    assert [(one.reason, one.offset, one.message) for one in run.rejections] == [(reason, 40, message)]
    assert run.last_frames("b", 2) == ([39, 2], "FF")
    assert list(run.engine.roster.by_name) == ["rig"]


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        *((text, "not_finite") for text in (b"NaN", b"Infinity", b"-Infinity", b"1e999", b"3.4e38")),
        *((text, "wrong_type") for text in (b'"12.5"', b'"NaN"', b"[1]", b'{"v": 1}')),
    ],
)
def test_a_bad_value_is_rejected_and_the_others_in_its_message_are_used(text, reason):
    run = warm().feed([GOOD.replace(b'"a": 1', b'"a": ' + text), reading(40, {"a": 7})])
    assert run.reasons == [(reason, 1)]
    assert (run.last_frames("a", 1), run.last_frames("b", 1)) == (([7], "F"), ([2], "F"))


def test_booleans_are_numbers_and_null_is_no_value():
    run = warm().feed([reading(40, {"a": True, "b": None}), reading(40, {"b": False})])
    assert (run.last_frames("a", 1)[0], run.last_frames("b", 1)[0], run.reasons) == ([1], [0], [])


def test_bad_rows_and_values_in_a_block_leave_the_rest_and_the_estimates_whole():
    frame = rig(100)
    frame.iloc[50, 0] = np.inf
    frame.index = frame.index.where(np.arange(100) != 60, pd.Timestamp("2099-01-01T00:00:00Z"))
    run = Run([block(frame)])
    assert sorted(run.reasons) == [("future_time", 6), ("not_finite", 1)]
    assert run.head["filled"] == 99
    assert np.isfinite(dependencies_of(run.asset).covariance).all()


def test_sensors_past_the_limit_are_refused_and_the_rest_kept():
    run = Run([reading(0, {f"s{n}": n for n in range(2003)} | {"": 1})])
    assert sorted(run.reasons) == [("bad_name", 1), ("too_many_sensors", 3)]
    assert len(run.asset.columns) == 2000


@given(st.sampled_from([GOOD, block(rig(3)), block(rig(3), source="s", watermark=5)]), st.data())
def test_no_damage_to_a_message_stops_the_engine_or_touches_another_asset(message, data):
    cut = data.draw(st.integers(0, len(message)))
    damaged = message[:cut] + data.draw(st.binary(max_size=8)) + message[cut + data.draw(st.integers(0, 8)) :]
    other = readings(rig(40), "other")
    run = warm().feed([*other[:20], damaged, *other[20:]])
    assert run.engine.roster.by_name["other"].running.arrays.head[0]["filled"] == 40


ODD = [
    {"a": 1, "b": True, "c": 2.5, "d": -0.0},
    {"d": 1, "c": 2, "b": 3, "a": 4},
    {"a": 1, "b": 2, "c": 3},
    {"a": 1, "b": 2, "c": 3, "d": None},
    {"a": 1, "b": 2, "c": 3, "d": "Bad"},
    {"a": 1, "b": 2, "c": 3, "d": [4]},
    {"a": 1, "b": 2, "c": 3, "d": 10**400},
    {"a": 1, "b": 2, "c": 3, "d": float("nan")},
    {"a": 1, "b": 2, "c": 3, "d": 4, "e": 5},
    {},
]
EDITS = [(b"", b""), (b'"rig"', b'"other"'), (b"+00:00", b""), (b'{"asset', b'{"version": 2, "asset'), (b"}}", b"}")]


@given(st.dictionaries(st.integers(30, 120), st.tuples(st.sampled_from(ODD), st.sampled_from(EDITS)), max_size=4))
def test_a_key_changes_how_readings_are_decoded_and_nothing_else(odd):
    messages = [reading(second, dict.fromkeys("abcd", second * 0.1)) for second in range(150)]
    for second, (values, edit) in odd.items():
        messages[second] = reading(second, values).replace(*edit)
    keyed, unkeyed = (Run().feed(messages[:70], key=key).feed(messages[70:], key=key) for key in (b"rig", None))
    assert state_of(keyed.asset) == state_of(unkeyed.asset)
    assert keyed.rejections == unkeyed.rejections
    assert not unkeyed.engine.roster.shapes.by_key


@pytest.mark.parametrize(("name", "has_decoder"), [("Temp °C", True), ("class", True), ('6" valve', False)])
def test_sensors_of_any_name_are_decoded(name, has_decoder):
    run = Run([reading(second, {"a": 1, "b": 2, "c": 3, name: second}) for second in range(80)])
    assert list(run.last_frames(name, 2)[0]) == [78, 79]
    assert bool(run.engine.roster.shapes.by_key) == has_decoder
