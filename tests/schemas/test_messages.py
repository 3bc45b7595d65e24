import json
import struct

import jsonschema
import msgspec
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from interwoven.schemas.__main__ import write_schemas
from interwoven.schemas.alert import AlertLog
from interwoven.schemas.block import MAGIC, Block, BlockHeader, decode_block, encode_block, parts_of
from interwoven.schemas.rejection import UnreadableError
from tests.feeds import Run, biased, block, reading, rig
from tests.programs import ROOT

SCHEMAS = ROOT / "schemas/json"


@given(st.text(min_size=1, max_size=20), st.lists(st.text(), max_size=5), st.integers(0, 8), st.data())
def test_a_block_comes_back_as_it_went(asset, sensors, rows, data):
    times, values = data.draw(arrays(np.int64, rows)), data.draw(arrays(float, (rows, len(sensors))))
    back = decode_block(encode_block(Block(BlockHeader(asset, tuple(sensors)), times, values)))
    assert (back.header.asset, list(back.header.sensors)) == (asset, sensors)
    np.testing.assert_array_equal(back.times, times)
    np.testing.assert_array_equal(back.values, values)


@st.composite
def thin_blocks(draw):
    rng = np.random.default_rng(draw(st.integers(0, 1000)))
    shape = draw(st.integers(0, 3000)), draw(st.sampled_from([1, 3, 8, 50, 301]))
    values = np.where(
        rng.random(shape) < draw(st.sampled_from([0, 0.01, 0.3, 0.5, 0.7, 1])), rng.normal(size=shape), np.nan
    )
    return Block(BlockHeader("a", tuple(map(str, range(shape[1])))), np.arange(shape[0]), values)


@given(thin_blocks())
def test_a_block_of_any_density_comes_back_from_parts_that_kafka_takes(whole):
    messages = [encode_block(part) for part in parts_of(whole)]
    back = list(map(decode_block, messages))
    np.testing.assert_array_equal(np.vstack([part.values for part in back]), whole.values)
    np.testing.assert_array_equal(np.hstack([part.times for part in back]), whole.times)
    assert max(map(len, messages)) < 250_000
    given = np.count_nonzero(~np.isnan(whole.values))
    assert sum(map(len, messages)) <= 3000 * len(messages) + 8 * len(whole.times) + whole.values.size / 8 + 16 * given


@given(thin_blocks(), st.integers(4, 5000), st.binary(max_size=4), st.integers(0, 4))
def test_a_damaged_block_is_read_or_refused(whole, at, junk, dropped):
    message = encode_block(whole.rows(slice(40)))
    at = min(at, len(message))
    try:
        back = decode_block(message[:at] + junk + message[at + dropped :])
    except UnreadableError as error:
        reason = error.reason
    else:
        reason = back.values.shape == (len(back.times), len(back.header.sensors))
    assert reason in (True, "malformed", "too_large")


def test_a_sparse_block_built_from_the_documented_layout_is_read():
    header = b'{"asset": "p", "sensors": ["a", "b", "c"]}'
    body = struct.pack("<I2qB2d", 2, 10, 20, 0b100_001_00, 1.5, 2.5)
    read = decode_block(b"IWB\x02" + struct.pack("<I", len(header)) + header + body)
    np.testing.assert_array_equal(read.values, [[1.5, np.nan, np.nan], [np.nan, np.nan, 2.5]])
    with pytest.raises(UnreadableError, match="cells at most"):
        decode_block(b"IWB\x02" + struct.pack("<I", len(header)) + header + struct.pack("<I", 10**6))


def test_a_block_built_from_the_documented_layout_is_read():
    header = b'{"asset": "p", "sensors": ["a", "b"]}'
    message = b"IWB\x01" + struct.pack("<I", len(header)) + header + struct.pack("<2q4d", 10, 20, 1, 2, 3, 4)
    read = decode_block(message)
    assert (read.times.tolist(), read.values.tolist()) == ([10, 20], [[1, 2], [3, 4]])


@pytest.mark.parametrize("length", [3, 7, 20, -1, -8])
def test_a_block_cut_short_is_refused(length):
    with pytest.raises(UnreadableError) as refusal:
        decode_block(block(rig(3))[:length])
    assert refusal.value.reason == "malformed"


def test_a_newer_block_is_refused_by_its_version():
    with pytest.raises(UnreadableError, match="version 3"):
        decode_block(MAGIC + b"\x03" + block(rig(3))[4:])


def test_the_committed_schemas_are_those_of_the_types(tmp_path):
    write_schemas(tmp_path)
    fresh, committed = ({path.name: path.read_text() for path in folder.iterdir()} for folder in (tmp_path, SCHEMAS))
    assert fresh == committed, "run `make schemas`"


def test_real_messages_satisfy_their_schemas():
    run = Run([block(biased(rig(), "flow", 20, 1200)), b"{"])
    examples = {"alert-event": run.events[0], "alert": run.alerts[0], "rejection": run.rejections[0]}
    examples = {name: msgspec.json.encode(value) for name, value in examples.items()} | {
        "reading": reading(0, {"a": 1})
    }
    for name, text in examples.items():
        schema = json.loads((SCHEMAS / f"{name}.json").read_text())
        jsonschema.validate(json.loads(text), schema)
        with pytest.raises(jsonschema.ValidationError):
            jsonschema.validate({}, schema)


def test_a_repeated_opening_does_not_undo_a_resolution():
    events = Run([block(biased(rig(), "flow", 20, 1200, 1300))]).events
    log = AlertLog()
    log.add(events)
    assert log.add(events[:1]) == []
    assert [alert.resolved_at is not None for alert in log.alerts()] == [True]
