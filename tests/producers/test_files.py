import numpy as np
import pytest

from interwoven import InterwovenError
from interwoven.producers.files import read_files
from tests.feeds import rig

CLEAN = "time,flow,rpm\n2024-03-01T00:00:00Z,0.1,1480\n2024-03-01T00:00:01Z,12.5,\n"
TIMES = [1709251200 * 10**6, 1709251201 * 10**6]


def read(tmp_path, text):
    path = tmp_path / "pump.csv"
    path.write_bytes(text if isinstance(text, bytes) else text.encode())
    return read_files([path])


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace(",", ";"),
        CLEAN.replace("\n", ",,\n") + "  \n",
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", ", "),
        CLEAN.replace("time", "Timestamp"),
        CLEAN.replace("\n", "\n\n") + ",,\n",
        CLEAN.replace("T00:00:0", "T01:00:0").replace("Z", "+01:00"),
        "time,flow,rpm\n2024-03-01T00:00:01Z,12.5,\n2024-03-01T00:00:00Z,0.1,1480\n",
    ],
)
def test_ways_of_saving_a_file_give_the_same_readings(tmp_path, text):
    [block], notes = read(tmp_path, text)
    assert (block.header.asset, block.header.sensors, block.times.tolist(), notes) == (
        "pump",
        ("flow", "rpm"),
        TIMES,
        [],
    )
    np.testing.assert_array_equal(block.values, [[0.1, 1480], [12.5, np.nan]])


def test_parquet_and_csv_give_the_same_bits(tmp_path):
    frame = rig(200) / 7
    frame.to_parquet(tmp_path / "a.parquet")
    frame.to_csv(tmp_path / "b.csv.gz")
    for block in read_files([tmp_path / "a.parquet", tmp_path / "b.csv.gz"]).blocks:
        np.testing.assert_array_equal(block.values, frame)
        np.testing.assert_array_equal(block.times, frame.index.as_unit("us").asi8)


def test_an_asset_column_splits_a_file_and_joins_files(tmp_path):
    (tmp_path / "1.csv").write_text("time,asset,x\n2024-03-01T00:00:01Z,007,1\n2024-03-01T00:00:01Z,7,2\n")
    (tmp_path / "2.csv").write_text("time,asset,y\n2024-03-01T00:00:00Z,007,3\n")
    joined, other = read_files([tmp_path / "1.csv", tmp_path / "2.csv"]).blocks
    assert (joined.header.asset, other.header.asset, joined.times.tolist()) == ("007", "7", TIMES)
    np.testing.assert_array_equal(joined.values, [[np.nan, 3], [1, np.nan]])


@pytest.mark.parametrize(
    ("text", "note"),
    [
        (CLEAN.replace("12.5", "Bad"), "1 cell of flow without a number, such as 'Bad' in row 2"),
        (CLEAN.replace("1480", "Bad"), "the column rpm, which holds no numbers"),
        (CLEAN.replace("1480", "on"), "read rpm as states: on"),
        (CLEAN + "total,1,2\n", "1 row without an ISO 8601 time, such as 'total' in row 3"),
        (CLEAN.replace("Z", ""), "times have no zone and are read as UTC"),
    ],
)
def test_what_is_left_out_or_assumed_is_said(tmp_path, text, note):
    [block], [said] = read(tmp_path, text)
    assert note in said
    assert (block.times.tolist(), block.values[0, 0]) == (TIMES, 0.1)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "is empty"),
        ("time,flow\n", "no rows"),
        ("when,flow\nnow,1\n", "no time column"),
        ("time,flow\n01/02/2024 10:00,1\n", "'01/02/2024 10:00' in row 1 of time is not an ISO 8601 time"),
        ("time,flow\n1709251200,1\n", "not an ISO 8601 time"),
        ("time;flow\n2024-03-01T00:00:00Z;12,5\n", "flow has commas in numbers, such as '12,5'"),
        ("Plant export\n" + CLEAN, "the first line must be the header"),
        (CLEAN.replace("rpm", "flow"), "two columns are named 'flow'"),
        ("time,tag,value\n2024-03-01T00:00:00Z,a,1\n2024-03-01T00:00:00Z,b,2\n", "give each sensor a column"),
        ("time,asset,x\n2024-03-01T00:00:00Z,,1\n", "row 1 has no asset"),
        (
            "time,Point,Val\n" + "".join(f"2024-03-01T00:00:{n:02}Z,tag{n % 3},{n}\n" for n in range(30)),
            "column Point seems",
        ),
        (CLEAN.partition("\n")[2] * 2, "add a header"),
        (CLEAN.encode("utf-16"), "not UTF-8"),
    ],
)
def test_a_file_that_cannot_be_read_for_certain_is_refused_with_the_cause(tmp_path, text, message):
    with pytest.raises(InterwovenError, match=f"pump.csv: .*{message}"):
        read(tmp_path, text)
