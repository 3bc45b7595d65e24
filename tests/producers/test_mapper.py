"""Messages in each shape give the readings that were sent, and whatever is not used is counted."""

import base64
import json
import math

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from interwoven import InterwovenError
from interwoven.producers.client.connecting import UnavailableError
from interwoven.producers.mapping.influx import parse_lines
from interwoven.producers.mapping.presets import PRESETS
from interwoven.schemas.block import LOST, decode_block, encode_block, parts_of
from interwoven.schemas.rejection import UnreadableError
from tests.shapes import SCHEMA, SHAPES, cells, encoded, mapped, mapping_for, messages, registry

T = 1717083000 * 10**6
MS = T // 1000


def read(*values, key=None, **mapping):
    found = mapped([(key, encoded(value)) for value in values], **mapping)
    return cells(found.blocks), dict(found.packer.skipped), [(one.reason, one.count) for one in found.rejections]


def of_p1(time=T, **values):
    return {("p1", time, sensor): value for sensor, value in values.items()}


@pytest.fixture(scope="module")
def schemas():
    with registry() as url:
        yield url


NAMES = st.text('xyZ9é流_-=, "\\/', min_size=1, max_size=6).map(lambda name: f"s{' '.join(name.split())}")
NUMBERS = st.floats(-1e12, 1e12) | st.integers(-(2**40), 2**40)
ROWS = st.dictionaries(
    st.tuples(NAMES.map("line.{}".format), st.integers(0, 5).map(lambda second: T + second * 10**6)),
    st.tuples(
        st.dictionaries(NAMES, NUMBERS, min_size=1), st.sampled_from([{}, {"mode": "AUTO"}, {"mode": "By hand"}])
    ),
    min_size=1,
    max_size=6,
).map(lambda rows: [(*key, numbers | states) for key, (numbers, states) in rows.items()])


@pytest.mark.parametrize("shape", SHAPES)
@given(ROWS, st.randoms())
def test_every_shape_gives_back_what_was_sent_in_any_order_and_twice(schemas, shape, rows, random):
    sent = messages(shape, rows) * 2
    random.shuffle(sent)
    found = mapped(sent, **mapping_for(shape, schemas))
    expected = {(asset, time, sensor): value for asset, time, values in rows for sensor, value in values.items()}
    assert (cells(found.blocks), found.rejections, found.packer.skipped) == (expected, [], {})
    assert found.packer.readings == len(expected)


FIELDS = [
    "asset",
    "tag",
    "value",
    "values",
    "ts",
    "timestamp",
    "q",
    "quality",
    "id",
    "v",
    "t",
    "fields",
    "tags",
    "name",
]
FIELDS += [
    "Messages",
    "Payload",
    "Value",
    "StatusCode",
    "SourceTimestamp",
    "DataSetWriterName",
    "timestamp_ms",
    "@item",
]
LEAVES = st.sampled_from(
    [MS, 1.5, 0, 192, 10**400, 1e308, math.nan, True, None, "a.b.c", "1", "", "\ud800", "\0", "Bad"]
)
ANYTHING = st.recursive(
    LEAVES, lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(FIELDS), inner, max_size=6)
)


def mutated(value, data):
    if data.draw(st.integers(0, 7)) == 0:
        return data.draw(ANYTHING)
    if isinstance(value, list):
        return [mutated(one, data) for one in value]
    if isinstance(value, dict):
        extra = data.draw(st.dictionaries(st.sampled_from(FIELDS), LEAVES, max_size=1))
        return {name: mutated(one, data) for name, one in value.items()} | extra
    return value


@pytest.mark.parametrize("preset", [preset for preset in PRESETS if preset != "influx"])
@settings(max_examples=250)
@given(st.data())
def test_a_damaged_message_is_accounted_for_and_leaves_the_next_alone(preset, data):
    key, value = SHAPES[preset]("a.b", T, {"x": 1.5, "y": 2})[0]
    damaged = (key and key.encode(), json.dumps(mutated(value, data)).encode())
    found = mapped([damaged, *messages(preset, [("c.d", T, {"z": 3.5})])], preset=preset)
    blocks = [decode_block(encode_block(part)) for block in found.blocks for part in parts_of(block)]
    assert cells(blocks)["c.d", T, "z"] == 3.5
    assert len(cells(blocks)) > 1 or found.rejections or found.packer.skipped


@pytest.mark.parametrize("shape", ["narrow", "influx", "avro"])
@settings(max_examples=300)
@given(st.integers(0, 70), st.binary(max_size=6), st.integers(0, 3))
def test_damaged_bytes_are_accounted_for(schemas, shape, at, junk, cut):
    [(key, value)] = messages(shape, [("p1", T, {"flow": 1.5})])
    found = mapped([(key, value[:at] + junk + value[at + cut :])], **mapping_for(shape, schemas))
    assert found.packer.readings or found.rejections or found.packer.skipped


@pytest.mark.parametrize(
    ("message", "mapping"),
    [
        ({"machine": "p1", "tag": "flow", "value": "12.5", "ts": str(MS)}, {"preset": "narrow"}),
        ({"asset": "p1", "ts": MS / 1000, "readings": [{"name": "flow", "val": 12.5}]}, {"preset": "narrow"}),
        ([{"asset": "p1", "time": "2024-05-30T17:30:00+02:00", "data": {"flow": 12.5}}], {"preset": "wide"}),
        ({"ts": MS * 10**6, "flow": 12.5, "seq": 1}, {"preset": "wide", "asset_name": "p1", "ignore": ("se*",)}),
        ({"ts": MS, "p1:flow": 12.5}, {"preset": "wide", "tag_pattern": "(?P<asset>.+):(?P<sensor>.+)"}),
        (
            {"id": {"kind": "p", "no": 1}, "at": "30.05.2024 17:30", "m": {"flow": 12.5}},
            {"asset": "{id.kind}{id.no}", "values": "m", "time": "at"}
            | {"time_format": "%d.%m.%Y %H:%M", "timezone": "Europe/Oslo"},
        ),
        ({"name": "flow", "tags": {"host": "p1"}, "fields": {"value": 12.5}, "timestamp": MS}, {"preset": "telegraf"}),
        ("flow,host=p1 value=12.5", {"preset": "influx", "arrival_ms": MS}),
        ({"timestamp_ms": MS, "flow": 12.5}, {"preset": "umh", "key": b"umh.v1.p1._historian"}),
        ({"timestamp_ms": MS, "value": 12.5}, {"preset": "umh", "topic": "umh/v1/p1/_historian/flow"}),
        (
            {"DataSetWriterName": "p1", "Timestamp": "2024-05-30T15:30:00Z", "Payload": {"flow": 12.5}},
            {"preset": "opc-ua"},
        ),
        (
            "12.5",
            {"preset": "narrow", "topic_pattern": "plant/(?P<asset>.+)/(?P<sensor>.+)", "time": "@timestamp"}
            | {"topic": "plant/p1/flow", "arrival_ms": MS},
        ),
        ({"tag": "flow", "value": 12.5, "ts": MS}, {"preset": "narrow", "asset": "@key", "key": b"p1"}),
    ],
)
def test_home_made_shapes_need_only_settings(message, mapping):
    found, _, rejected = read(message, **mapping)
    assert (found, rejected) == (of_p1(flow=12.5), [])


def test_nested_fields_booleans_and_states_are_sensors_and_a_bad_field_takes_no_others():
    text = f'{{"asset": "p1", "ts": {MS}, "motor": {{"rpm": 1480, "on": true}}, "mode": "AUTO", "a": NaN, "b": [1]}}'
    expected = of_p1(**{"motor.rpm": 1480, "motor.on": 1, "mode": "AUTO"})
    assert read(text, preset="wide") == (expected, {"no_value": 1}, [("wrong_type", 1)])


@pytest.mark.parametrize(
    ("good", "bad", "codes"),
    [(True, False, None), ("Good", "BadCommunicationError", None), (192, 0, "opc-da"), (0, 2**31, "opc-ua")],
)
def test_the_last_good_value_sent_again_with_a_bad_quality_ends_the_holding(good, bad, codes):
    sent = [{"asset": "p1", "tag": "flow", "value": 12.5, "ts": MS + at, "q": q} for at, q in enumerate([good, bad])]
    expected = of_p1(flow=12.5) | of_p1(T + 1000, flow=LOST)
    assert read(*sent, preset="narrow", quality_codes=codes) == (expected, {"bad_quality": 1}, [])


def test_qualities_in_a_status_in_telegrafs_words_and_beside_a_nested_value():
    narrow = [{"asset": "p1", "tag": tag, "value": 1, "ts": MS, "status": tag} for tag in ("Bad", "running")]
    assert read(*narrow, preset="narrow")[0] == of_p1(Bad=LOST, running=1)
    texts = {"a": "The operation succeeded. StatusGood (0x0)", "b": "No communication. StatusBad (0x80310000)"}
    sent = [
        {"tags": {"host": "p1"}, "fields": {tag: 1, "Quality": text}, "timestamp": MS} for tag, text in texts.items()
    ]
    assert read(*sent, preset="telegraf")[0] == of_p1(a=1, b=LOST)
    nested = {"asset": "p1", "ts": MS, "a": {"value": 0, "quality": "Bad"}, "b": {"v": 2, "ts": MS - 1}, "c": 3}
    assert read(nested, preset="wide")[0] == of_p1(a=LOST, c=3) | of_p1(T - 1000, b=2)


def test_opc_ua_keep_alives_and_bad_readings_without_a_value():
    payload = {"Flow": {"StatusCode": {"Code": 2**31, "Symbol": "Bad"}}, "Rpm": {"Value": {"Type": 6, "Body": 1480}}}
    sets = [{"MessageType": "ua-keepalive"}, {"Payload": payload}]
    sent = [{"Messages": [one | {"DataSetWriterName": "p1", "Timestamp": "2024-05-30T15:30:00Z"}]} for one in sets]
    assert read(*sent, preset="opc-ua") == (of_p1(Flow=LOST, Rpm=1480), {"empty": 1, "bad_quality": 1}, [])


def test_kepware_has_many_assets_in_a_message_and_reports_changes():
    tags = ["Line1.Pump1.Motor.Flow", "Line1.Pump2.Flow", "_System._Time", "Line1.Pump1._System._Error"]
    sent = {"timestamp": MS + 500, "values": [{"id": tag, "v": 1.5, "q": True, "t": MS} for tag in tags]}
    found = mapped([(None, encoded(sent))], preset="kepware")
    assert cells(found.blocks) == {("Line1.Pump1", T, "Motor.Flow"): 1.5, ("Line1.Pump2", T, "Flow"): 1.5}
    assert ([one.header.on_change for one in found.blocks], found.packer.skipped) == (
        [("Motor.Flow",), ("Flow",)],
        {"ignored": 2},
    )


@pytest.mark.parametrize(
    ("change", "reason", "advice"),
    [
        ({"ts": 12}, "bad_time", "set time_unit"),
        ({"ts": "2024-05-30 15:30"}, "bad_time", "set timezone"),
        ({"ts": "30/05/2024 15:30"}, "bad_time", "set time_format"),
        ({"ts": None}, "bad_time", "looked in time, timestamp"),
        ({"asset": None}, "bad_name", "set asset, a pattern or asset_name"),
        ({"tag": "x" * 300}, "bad_name", "the sensor must be text of 1 to"),
        ({"quality": 0}, "unknown_quality", "set quality_codes"),
        ({"value": "1,5"}, "wrong_type", "flow is '1,5'"),
    ],
)
def test_what_is_ambiguous_is_rejected_with_the_setting_that_settles_it(change, reason, advice):
    value = encoded({"asset": "p1", "tag": "flow", "value": 12.5, "ts": MS} | change)
    found = mapped([(None, value)], preset="narrow")
    [rejection] = found.rejections
    assert (rejection.reason, advice in rejection.detail, rejection.message, found.blocks) == (reason, True, value, [])


def test_a_local_time_in_the_repeated_hour_is_the_one_nearer_to_its_arrival():
    sent, first = {"asset": "p1", "flow": 1, "ts": "2024-10-27 02:30:00"}, 1729989000 * 10**6
    for time in (first, first + 3600 * 10**6):
        assert read(sent, preset="wide", timezone="Europe/Berlin", arrival_ms=time // 1000 + 900)[0] == of_p1(
            time, flow=1
        )


def test_line_protocol_has_escapes_comments_and_lines_that_fail_alone():
    first, broken, last = parse_lines(
        b'# note\r\nmy\\ pump,a\\ b=c\\,d s="x \\"y\\", z=\\\\",u=7u,on=T,e=-1e3 1717083000000000001\r\nm f= 1\nm f=F\n'
    )
    fields = {"s": 'x "y", z=\\', "u": 7, "on": True, "e": -1000}
    assert first == {"name": "my pump", "tags": {"a b": "c,d"}, "fields": fields, "timestamp": 1717083000000000001}
    assert (type(broken), last["fields"], last["timestamp"]) == (UnreadableError, {"f": False}, None)


def test_a_schema_is_fetched_once_with_its_references_and_the_password(monkeypatch):
    monkeypatch.setenv("INTERWOVEN_REGISTRY_PASSWORD", "secret")
    outer = {"type": "record", "name": "Envelope", "fields": [{"name": "payload", "type": "Reading"}]}
    references = [{"name": "Reading", "subject": "plant/reading", "version": 2}]
    answers = {
        "/schemas/ids/7": (200, {"schema": json.dumps(outer), "references": references}),
        "/subjects/plant%2Freading/versions/2": (200, {"schema": json.dumps(SCHEMA)}),
    }
    with registry(answers) as url:
        sent = messages("avro", [("p1", T, {"flow": 12.5, "rpm": None})])
        found = mapped([*sent, (None, b"\0\0\0\0\x09")], **mapping_for("avro", url.replace("//", "//ann@")))
    assert (cells(found.blocks), found.rejections[0].detail) == (of_p1(flow=12.5), "the registry has no schema 9")
    assert [secret for _, secret in answers["asked"]] == [f"Basic {base64.b64encode(b'ann:secret').decode()}"] * 3


@pytest.mark.parametrize(("status", "kind"), [(503, UnavailableError), (401, InterwovenError), (404, InterwovenError)])
def test_no_message_is_rejected_for_trouble_with_the_registry(status, kind):
    with registry({"/schemas/ids/7": (status, {})}) as url, pytest.raises(kind, match=f"answers {status}"):
        mapped(messages("avro", [("p1", T, {"flow": 12.5})]), **mapping_for("avro", url))
