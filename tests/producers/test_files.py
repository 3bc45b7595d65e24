"""Files as people save them give the readings of a clean one, or a message that names the cause."""

import bz2
import gzip
import json
import lzma
import tracemalloc
import zipfile
from compression import zstd
from datetime import datetime

import numpy as np
import openpyxl
import pandas as pd
import pytest

from interwoven import InterwovenError
from interwoven.producers.files import delimited
from interwoven.producers.files.recording import read_files
from interwoven.producers.tables import spool
from interwoven.schemas.block import LOST
from interwoven.schemas.feeds import FileSettings
from tests.feeds import rig
from tests.tables import frame_of, read, table

CLEAN = "time,flow,rpm\n2024-03-13T00:00:00Z,0.1,1480\n2024-03-13T00:00:01Z,-12.5,\n"
EXPECTED = pd.DataFrame({"flow": [0.1, -12.5], "rpm": [1480, np.nan]}, pd.date_range("2024-03-13", periods=2, freq="s"))
GERMAN = CLEAN.replace(",", ";").replace(".", ",")
LONG = "ts,tag,value\n1710288000,flow,0.1\n1710288000,rpm,1480\n1710288001,flow,-12.5\n"
LINES = '{"time": 1710288000000, "flow": 0.1, "rpm": 1480}\n{"time": 1710288001000, "flow": "-12.5", "rpm": NaN}\n'


def same(found, expected=EXPECTED):
    assert (list(found), list(found.index)) == (list(expected), list(expected.index))
    np.testing.assert_array_equal(found, expected)


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.encode("utf-16"),
        *(CLEAN.replace(",", separator) for separator in (";", "\t", "|", ", ")),
        CLEAN.replace("\n", ",,\n") + "  \n",
        CLEAN.replace("0\n", "0,\n").replace("5,\n", "5,,\n"),
        CLEAN.replace("\n", "\n\n") + ",,\n",
        CLEAN + CLEAN,
        CLEAN.replace("time", "Datum & Uhrzeit"),
        CLEAN.replace("T00:00:0", "T01:00:0").replace("Z", "+01:00"),
        CLEAN.replace("-12.5", "\u221212.5"),
        CLEAN.replace("-12.5", "12.5-"),
        CLEAN.replace("1480", '"1,480"'),
        "time,flow,rpm\n2024-03-13T00:00:01Z,-12.5,\n2024-03-13T00:00:00Z,0.1,1480\n",
        "Date,Time,flow,rpm\n13/03/2024,00:00:00,0.1,1480\n13/03/2024,00:00:01,-12.5,\n",
        "sep=,\nExported,2024-04-01 10:00\nPlant 4, line 2, all tags\n\n" + CLEAN,
        CLEAN.replace("rpm\n", 'rpm\n"TS","m3/h","1/min"\n"","Avg","Smp"\n'),
        GERMAN,
        GERMAN.replace("1480", "1.480"),
        GERMAN.replace("1480", "1\u00a0480,0"),
        "Date,Time,AM/PM,flow,rpm\n03/13/2024,12:00:00,AM,0.1,1480\n03/13/2024,12:00:01,AM,-12.5,\n",
        CLEAN.replace("time", "time,offset").replace("T00:", "T02:").replace("Z", ",+02:00"),
        CLEAN.replace("time", "Timestamp (UTC+02:00)").replace("T00:", " 02:").replace("Z", ""),
        "time,flow,flow Quality,rpm,rpm_Q\n1710288000,0.1,192,1480,Good\n1710288001,-12.5,192,0,Bad\n",
        "flow Time;flow ValueY;rpm Time;rpm ValueY\n13.03.2024 00:00:01;-12,5;13.03.2024 00:00:00;1480\n"
        "13.03.2024 00:00:00;0,1;;\n",
        "tagpath,intvalue,floatvalue,dataintegrity,t_stamp\nflow,,0.1,192,1710288000000\nrpm,1480,,192,1710288000000\n"
        "flow,NULL,-12.5,192,1710288001000\nrpm,0,,0,1710288001000\n",
        LONG,
        LONG.replace("ts,tag,value", "Zeit,TagName,Wert"),
        LINES,
        "".join(
            f'{{"asset": "pump", "time": "{time}Z", "values": {row.to_json()}}}\n' for time, row in EXPECTED.iterrows()
        ),
    ],
)
def test_ways_of_saving_a_file_give_the_same_readings(tmp_path, text):
    [asset] = read(tmp_path, text).assets
    assert asset.name == "pump"
    same(frame_of(asset))


@pytest.mark.parametrize("pack", [gzip.compress, bz2.compress, lzma.compress, zstd.compress])
@pytest.mark.parametrize("text", [GERMAN, LINES])
def test_a_compressed_file_is_read_and_one_cut_short_is_refused(tmp_path, pack, text):
    same(table(tmp_path, pack(text.encode())))
    with pytest.raises(InterwovenError, match="damaged or cut short"):
        read(tmp_path, pack(text.encode())[:-12])


def test_an_archive_of_one_file_is_read(tmp_path):
    with zipfile.ZipFile(tmp_path / "pump.zip", "w") as archive:
        archive.writestr("export.csv", CLEAN)
    same(frame_of(read_files([tmp_path / "pump.zip"]).assets[0]))


def test_parquet_csv_and_json_lines_give_the_same_bits(tmp_path):
    frame = rig(200) / 7
    frame.to_parquet(tmp_path / "a.parquet")
    frame.to_csv(tmp_path / "b.csv.gz")
    rows = frame.reset_index().astype({"time": str}).to_dict("records")
    (tmp_path / "c.jsonl").write_text("\n".join(map(json.dumps, rows)))
    assets = read_files(sorted(tmp_path.iterdir())).assets
    assert [asset.name for asset in assets] == ["a", "b", "c"]
    for asset in assets:
        same(frame_of(asset), frame.tz_localize(None))


def workbook(path, **sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(path)
    return path


def test_a_workbook_is_read_from_the_sheet_that_has_readings(tmp_path):
    rows = [["Pump 7"], [], ["When", "flow", "rpm"], [None, "m³/h", "1/min"]]
    rows += [[datetime(2024, 3, 13), 0.1, "1.480,0"], [datetime(2024, 3, 13, 0, 0, 1), "-12,5", None]]
    path = workbook(tmp_path / "a.xlsx", Notes=[["made", "by hand"]], Data=rows)
    same(frame_of(read_files([path]).assets[0]))
    path = workbook(tmp_path / "b.xlsx", March=rows, April=rows)
    with pytest.raises(InterwovenError, match="several sheets, March, April: choose one with --sheet"):
        read_files([path])
    same(frame_of(read_files([path], FileSettings(sheet="april")).assets[0]))


def test_text_that_is_not_utf_8_keeps_its_names(tmp_path):
    assert list(table(tmp_path, CLEAN.replace("flow", "Wärme [°C]").encode("cp1252"))) == ["Wärme [°C]", "rpm"]
    assert list(table(tmp_path, CLEAN.replace("flow", "расход").encode("cp1251"), encoding="cp1251")) == [
        "расход",
        "rpm",
    ]
    with pytest.raises(InterwovenError, match="is not all utf-8 text: give its encoding"):
        read(tmp_path, (CLEAN * 4000 + "Wärme").encode("cp1252"))
    rows = "".join(f"{1710288000 + at},sensor_{at % 50},{at / 7}\n" for at in range(9000))
    assert list(table(tmp_path, f"time,tag,value\n{rows}1710299000,Wärme,1\n"))[-1] == "Wärme"


def test_an_asset_column_splits_a_file_and_joins_files(tmp_path):
    (tmp_path / "1.csv").write_text("time,asset,x\n2024-03-13T00:00:01Z,007,1\n2024-03-13T00:00:01Z,7,2\n")
    (tmp_path / "2.csv").write_text("time,Machine,y,X\n2024-03-13T00:00:00Z,007,3,4\n")
    joined, other = read_files([tmp_path / "1.csv", tmp_path / "2.csv"]).assets
    assert (joined.name, other.name) == ("007", "7")
    same(frame_of(joined), pd.DataFrame({"x": [4, 1], "y": [3, np.nan]}, EXPECTED.index))


def test_an_asset_may_be_spread_over_files_by_time_and_by_sensor(tmp_path):
    frame = rig(300).tz_localize(None)
    parts = [frame[200:], frame[:210][["rpm", "flow"]], frame[:200].drop(columns=["rpm", "flow"])[::-1]]
    paths = [tmp_path / f"{number}.csv" for number in range(3)]
    for part, path in zip(parts, paths, strict=True):
        part.to_csv(path)
    [asset] = read_files(paths, FileSettings(asset_name="pump")).assets
    same(frame_of(asset), frame)
    frame[:200].to_csv(paths[1])
    assert "--asset-name NAME makes them one" in read_files(paths[:2]).notes[-1]


@pytest.mark.parametrize("is_long", [False, True])
def test_a_pattern_splits_tags_into_assets_and_sensors(tmp_path, is_long):
    wide = EXPECTED.add_prefix("P1.").join(EXPECTED.add_prefix("P2.") * 2).assign(spare=1).rename_axis("time")
    text = (wide.melt(ignore_index=False).dropna() if is_long else wide).to_csv()
    found = read(tmp_path, text, tag_pattern=r"(?P<asset>\w+)\.(?P<sensor>.+)")
    assert [asset.name for asset in found.assets] == ["P1", "P2"]
    same(frame_of(found.assets[1]), EXPECTED * 2)
    assert any("left out spare: --tag-pattern does not match" in note for note in found.notes)


@pytest.mark.parametrize(
    ("name", "good", "bad", "settings"),
    [
        ("Validity", 1, 0, {}),
        ("Quality", 192, 0, {}),
        ("Quality", 0, 2147483648, {}),
        ("Status", "Good", "Bad_CommFailure", {}),
        ("Quality", 0, "0x40000000", {"quality_codes": "opc-ua"}),
        ("Quality", 1, 0, {"quality_codes": "boolean"}),
    ],
)
def test_the_last_good_value_sent_again_with_a_bad_quality_is_left_out(tmp_path, name, good, bad, settings):
    text = LONG.replace("\n", f",{good}\n").replace(f"value,{good}", f"value,{name}") + f"1710288001,rpm,1480,{bad}\n"
    [asset] = read(tmp_path, text, **settings).assets
    same(frame_of(asset))
    assert next(asset.blocks(marks_bad=True)).values[1, 1] == LOST


def test_a_long_file_has_states_beside_numbers_and_bad_cells(tmp_path):
    modes = ["AUTO", "AUTO", "auto", "HAND", "Bad"]
    rows = [
        f"{1710288000 + at},mode,{mode}\n{1710288000 + at},flow,{at or 'I/O Timeout'}\n"
        for at, mode in enumerate(modes)
    ]
    [asset] = read(tmp_path, "time,tag,value\n" + "".join(rows) + "1710288005,$RT_OFF$,0\n").assets
    assert asset.header.states == {"mode": ("AUTO", "HAND")}
    np.testing.assert_array_equal(frame_of(asset).T, [[0, 0, 0, 1, np.nan], [np.nan, 1, 2, 3, 4]])


@pytest.mark.parametrize(
    ("text", "note"),
    [
        (CLEAN.replace("-12.5", "Bad"), "1 cell without a good number: 1 × 'Bad'"),
        (CLEAN.replace("1480", "I/O Timeout"), "left out rpm, with no good number at all"),
        (CLEAN.replace("1480", "on"), "read rpm as states"),
        (CLEAN + "total,1,2\n", "1 row without a time, such as 'total' in row 3"),
        (CLEAN + "2024-03-13T00:00:02Z,1", "the header has 3 cells, unlike 1 row such as '2024-03-13T00:00:02Z,1'"),
        (CLEAN.replace("Z", ""), "times have no zone and are read as UTC"),
        (CLEAN.replace("rpm", "Anomaly"), "left out Anomaly, which look like labels"),
        (CLEAN.replace("rpm", "fault"), "fault may be labels"),
        (LINES + "oops\n", "1 line without a JSON object, such as line 3: 'oops'"),
    ],
)
def test_what_is_left_out_or_assumed_is_said(tmp_path, text, note):
    found = read(tmp_path, text)
    assert note in "\n".join(found.notes)
    assert (list(frame_of(found.assets[0]).index), frame_of(found.assets[0]).iloc[0, 0]) == (list(EXPECTED.index), 0.1)


def test_a_quality_that_is_measured_is_a_sensor(tmp_path):
    text = "time,depth,depthQuality\n1710288000,0.93,190\n1710288001,0.94,232\n"
    assert table(tmp_path, text).to_dict("list") == {"depth": [0.93, 0.94], "depthQuality": [190, 232]}


def test_columns_can_be_ignored_and_a_label_kept(tmp_path):
    text = CLEAN.replace("flow", "flow [m3/h]").replace("rpm", "label")
    assert list(table(tmp_path, text, ignore=("FLOW [*",), keep=("label",))) == ["label"]
    assert "--ignore matches nothing here: flw" in read(tmp_path, CLEAN, ignore=("flw",)).notes[0]


def test_a_stray_quote_swallows_no_rows(tmp_path):
    rows = [f"{1710288000 + at},{at}," + ('"5 inch' if at in (300, 310) else "ok") for at in range(400)]
    rows[350] = '1710288350,350,"two\nlines"'
    assert table(tmp_path, "time,x,remark\n" + "\n".join(rows))["x"].tolist() == list(range(400))


TEXTS = ["Turbine starting", "Low wind", "In operation"]
EVENTS = "Time,Code,Status Text\n" + "".join(
    f"{datetime(2024, 3, 13) + pd.Timedelta(seconds=second)},{at % 3},{TEXTS[at % 3]}\n"
    for at, second in enumerate(np.random.default_rng(0).lognormal(6, 3, 60).cumsum().round() + np.arange(60))
)
TURNS = "time,Unit No,x,y\n" + "".join(f"2024-03-13T00:00:{n:02}Z,u{n % 3},{n},1\n" for n in range(30))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "is empty"),
        ("time,flow\n", "no rows"),
        ("when,flow\nnow,1\n", "no column of dates among 'when', 'flow'.*--time-column"),
        ("time,flow\nsoon,1\n", "'soon' in row 1 of time is no date and time"),
        ("time,flow\n01/02/2024 10:00,1\n", "'01/02/2024' may have the day or the month first.*--date-order dmy or"),
        ("time,flow\n13/02/2024 10:00,1\n02/14/2024 10:00,1\n", "'13/02/2024' and '02/14/2024' have day and month in"),
        ("time,flow\n2024-12-02 10:00,1\n13/02/2024 10:00,1\n", "a spreadsheet may have swapped day and month"),
        ("time,flow\n0,1\n1,2\n", "times are numbers.*--time-unit"),
        ("time,flow\n2024-03-13 10:00 CST,1\n", "times are in CST.*--timezone"),
        ("time;flow\n2024-03-13T00:00:00Z;1,480\n", "'1,480' may have a decimal mark or a thousands mark.*--decimal"),
        (GERMAN.replace("1480", "1.480").replace("0,1", "0.1"), "'1.480' may have a decimal mark.*has both"),
        (CLEAN.replace(".", ",") * 9, "the header has 3 cells, unlike"),
        (CLEAN.replace("rpm", "flow"), "two columns are named 'flow'"),
        (CLEAN + CLEAN.replace("flow,rpm", "rpm,flow"), "row 3 is another header"),
        ("time,asset,x\n2024-03-13T00:00:00Z,,1\n", "row 1 has no asset"),
        ("time,x\n2024-03-13T00:00:00Z,1\n2024-03-13T00:00:00Z,2\n", "come again with other values"),
        ("ts,tag,value,quality\n1710288000,a,1,0\n1710288001,a,1,1\n", "which of the codes 0, 1 in quality is good"),
        ("time;rpm\n1710288000;1.404\n1710288001;914\n", "'1.404' may have a decimal mark or a thousands mark"),
        ("time,x\n3793161600,1\n", "are in 2090 if they count from 1970"),
        ("time,Area,tag,value\n1710288000,P1,x,1\n1710288020,P2,x,2\n", "column Area seems to name each row's asset"),
        (TURNS, "column Unit No seems to name each row's asset or sensor.*--asset-column"),
        (EVENTS, "this is an event log, not a sensor feed.*Status Text holds messages"),
        (CLEAN.partition("\n")[2] * 2, "add a header"),
        ('[{"time": 1710288000, "x": 1}]', "one JSON array"),
        (bytes(range(256)) * 9 + bytes(99), "not a table|encoding"),
    ],
)
def test_a_file_that_cannot_be_read_for_certain_is_refused_with_the_cause(tmp_path, text, message):
    with pytest.raises(InterwovenError, match=f"pump.csv: .*({message})"):
        read(tmp_path, text)


def test_each_flag_settles_what_its_message_asks(tmp_path):
    assert table(tmp_path, "time,x\n01/02/2024,1\n", date_order="mdy").index[0] == datetime(2024, 1, 2)
    assert table(tmp_path, "time,x\n202403130805,1\n").index[0] == datetime(2024, 3, 13, 8, 5)
    assert table(tmp_path, "time,x\n45364.25,1\n", time_unit="days").index[0] == datetime(2024, 3, 13, 6)
    assert table(tmp_path, "time,x\n2024-03-13 10:00 CST,1\n", timezone="Asia/Taipei").index[0].hour == 2
    for mark, value in (("comma", 1.48), ("point", 1480)):
        assert table(tmp_path, "time;x\n1710288000;1,480\n", decimal=mark).iloc[0, 0] == value
    assert [asset.rows for asset in read(tmp_path, TURNS, asset_column="unit no").assets] == [10, 10, 10]
    same(table(tmp_path, "a b c\n" + CLEAN.replace(",", " "), separator=" ", header_line=2))


@pytest.fixture
def small_chunks(monkeypatch):
    for module, name, size in [
        (delimited, "FIRST_CHUNK", 99),
        (delimited, "CHUNK", 20_000),
        (spool, "PIECE_VALUES", 300),
    ]:
        monkeypatch.setattr(module, name, size)
    monkeypatch.setattr(spool, "SLICE_VALUES", 5000)
    monkeypatch.setattr(spool, "IN_MEMORY_BYTES", 1000)


@pytest.mark.usefixtures("small_chunks")
@pytest.mark.parametrize("order", ["oldest first", "newest first", "shuffled"])
@pytest.mark.parametrize("shape", ["wide", "long", "by tag"])
def test_any_order_and_shape_comes_out_in_time_order(tmp_path, order, shape):
    frame = rig(2000).tz_localize(None).sort_index(axis=1)
    rows = frame if shape == "wide" else frame.melt(ignore_index=False)
    rows = rows.sort_index(kind="stable") if shape == "long" else rows
    rows = (
        rows[::-1] if order == "newest first" else rows.sample(frac=1, random_state=0) if order == "shuffled" else rows
    )
    [asset] = read(tmp_path, rows.to_csv()).assets
    assert (asset.rows, len(list(asset.blocks())) > 1) == (2000, True)
    same(frame_of(asset).sort_index(axis=1), frame)


@pytest.mark.usefixtures("small_chunks")
def test_what_only_the_last_row_settles_applies_to_the_first(tmp_path):
    times = pd.date_range("2024-03-05", periods=1000, freq="min").append(pd.DatetimeIndex(["2024-03-25"]))
    cells = [*["1.480;0"] * 1000, "12,5;192"]
    text = "time;value;quality;tag\n" + "".join(
        f"{time:%m/%d/%Y %H:%M};{cell};x\n" for time, cell in zip(times, cells, strict=True)
    )
    same(table(tmp_path, text), pd.DataFrame({"x": [*[np.nan] * 1000, 12.5]}, times))
    same(table(tmp_path, text, quality_codes="ignore"), pd.DataFrame({"x": [*[1480] * 1000, 12.5]}, times))


@pytest.mark.usefixtures("small_chunks")
@pytest.mark.parametrize(
    ("cell", "value"), [("1.480", 1480), ("1.480,5", 1480.5), ("Bad", np.nan), ("5-", -5), (" 7 ", 7)]
)
def test_a_column_that_has_long_been_plain_may_still_hold_anything(tmp_path, cell, value):
    cells = [*["0,5"] * 5000, cell, *["0,25"] * 5000]
    found = table(tmp_path, "time;x\n" + "".join(f"{1710288000 + at};{one}\n" for at, one in enumerate(cells)))
    np.testing.assert_array_equal(found["x"], [*[0.5] * 5000, value, *[0.25] * 5000])


@pytest.mark.usefixtures("small_chunks")
def test_a_file_ten_times_the_size_takes_little_more_memory(tmp_path):
    peaks, shares = [], []
    for rows in (10_000, 10_000, 100_000):
        rig(rows)[::-1].to_csv(tmp_path / "pump.csv")
        tracemalloc.start()
        [asset] = read_files([tmp_path / "pump.csv"], on_share=shares.append).assets
        assert sum(len(block.times) for block in asset.blocks()) == rows
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[2] - peaks[1] < 90_000 * 7 * 8 / 4  # A quarter of what the further rows hold.
    assert (0 < shares[-100] < shares[-50] < 1, shares[-1]) == (True, 1)
