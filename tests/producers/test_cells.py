"""Times and numbers in every spelling. What is expected comes from strftime, format and zoneinfo."""

from contextlib import suppress
from datetime import UTC, datetime, timedelta, timezone

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from interwoven import InterwovenError
from tests.tables import frame_of, read, table

MOMENTS = st.datetimes(datetime(1991, 1, 1), datetime(2068, 1, 1))
DATES = ["%Y-%m-%d", "%Y/%m/%d", "%d.%m.%Y", "%d.%m.%y", "%d %b %Y", "%d-%b-%y", "%B %d, %Y", "%A, %d %B %Y"]
DATES += ["%d/%m/%Y", "%m/%d/%Y", "%-d-%m-%y", "%-m/%-d/%y", "%y/%m/%d"]
CLOCKS = {"%H:%M": 60_000_000, "%-H:%M:%S": 10**6, "%I:%M:%S %p": 10**6, "%H:%M:%S.%f": 1, "%H:%M:%S,%f7": 1}


def text_of(stamps):
    return "time;x\n" + "".join(f"{stamp};{at}\n" for at, stamp in enumerate(stamps))


@settings(max_examples=300)
@given(st.lists(MOMENTS, min_size=1, max_size=5), st.sampled_from(DATES), st.sampled_from(list(CLOCKS)), st.booleans())
def test_spelled_times_are_read_rightly_or_ask_for_their_order(tmp_path, moments, date, clock, has_zone):
    times = pd.DatetimeIndex(moments).floor(f"{CLOCKS[clock]}us").unique().sort_values()
    shown = times.tz_localize(UTC).tz_convert(timezone(timedelta(hours=-3.5))) if has_zone else times
    text = text_of(time.strftime(f"{date} {clock}{' %z' * has_zone}") for time in shown)
    order = "".join(sorted("dmy", key=date.lower().replace("b", "m").find))
    assert list(table(tmp_path, text, date_order=order, timezone="UTC").index) == list(times)
    try:
        found = list(table(tmp_path, text, timezone="UTC").index)
    except InterwovenError as error:
        found = f"--date-order {order}" in str(error)
    assert found in (True, list(times))


@pytest.mark.parametrize(
    "stamp",
    [
        "Wed Mar 13 14:05:09 2024",
        "14:05:09 13.03.2024",
        "20240313T140509Z",
        "20240313140509",
        "13.03.2024 14.05.09",
        "March 13th, 2024 at 2:05:09 p.m.",
        "13. März 2024 14:05:09 UTC",
        "2024-03-13T15:05:09+01:00[Europe/Berlin]",
        *(str(1710338709 * 1000**power) for power in range(4)),
        "1710338709,000",
    ],
)
def test_other_forms_of_a_time(tmp_path, stamp):
    assert list(table(tmp_path, text_of([stamp])).index) == [datetime(2024, 3, 13, 14, 5, 9)]


def test_nanoseconds_keep_their_microseconds(tmp_path):
    assert table(tmp_path, text_of([1710338709123456999])).index[0].microsecond == 123456


@pytest.mark.parametrize("form", ["%d/%m/%Y %H:%M", "%m/%d/%Y %H:%M", "%d-%m-%y %H:%M"])
def test_rows_that_run_through_midnight_settle_day_against_month_and_others_do_not(tmp_path, form):
    times = pd.date_range("2024-03-04 20:00", periods=100, freq="5min")
    found = read(tmp_path, text_of(times.strftime(form)))
    assert (list(frame_of(found.assets[0]).index), "through midnight" in found.notes[0]) == (list(times), True)
    with pytest.raises(InterwovenError, match="--date-order"):
        read(tmp_path, text_of(times[times.hour % 23 != 0].strftime(form)))


@pytest.mark.parametrize("step", ["1min", "30min", "1h"])
@pytest.mark.parametrize("order", ["oldest first", "newest first", "by local time"])
@pytest.mark.parametrize("is_long", [False, True])
def test_the_repeated_hour_is_read_with_a_zone_and_asks_for_one_without(tmp_path, step, order, is_long):
    times = pd.date_range("2024-10-26 18:00", "2024-10-27 08:00", freq=step, name="time")
    frame = pd.DataFrame({"x": np.arange(len(times)), "y": np.arange(len(times)) / 2}, times)
    local = frame.tz_localize(UTC).tz_convert("Europe/Berlin").tz_localize(None)
    local = local.melt(ignore_index=False) if is_long else local
    local = local[::-1] if order == "newest first" else local.sort_index(kind="stable") if order[0] == "b" else local
    found = table(tmp_path, local.to_csv(), timezone="Europe/Berlin")
    assert (list(found.index), found["x"].tolist(), found["y"].tolist()) == (list(times), *frame.T.to_numpy().tolist())
    with pytest.raises(InterwovenError, match=r"hour from 2024-10-27 02:00:00 comes twice.*--timezone"):
        read(tmp_path, local.to_csv())


def test_a_time_that_the_zone_skips_is_refused(tmp_path):
    with pytest.raises(InterwovenError, match=r"02:30:00 never was in Europe/Berlin.*--timezone \+01:00"):
        read(tmp_path, text_of(["2024-03-31 02:30"]), timezone="Europe/Berlin")


@settings(max_examples=300)
@given(
    st.lists(st.floats(-1e7, 1e7) | st.floats(-9, 9), min_size=1, max_size=5),
    st.sampled_from([0, 1, 3, 6]),
    st.sampled_from([(".", ""), (".", ","), (".", "'"), (",", ""), (",", "."), (",", "\u202f")]),
)
def test_numbers_are_read_rightly_or_ask_for_their_decimal_mark(tmp_path, numbers, digits, marks):
    cells = [
        f"{number:,.{digits}f}".translate(str.maketrans(dict(zip(".,", marks, strict=True)))) for number in numbers
    ]
    text = "time;x\n" + "".join(f"{1710288000 + at};{cell}\n" for at, cell in enumerate(cells))
    expected = [float(f"{number:.{digits}f}") for number in numbers]
    assert table(tmp_path, text, decimal="point" if marks[0] == "." else "comma")["x"].tolist() == expected
    try:
        found = table(tmp_path, text)["x"].tolist()
    except InterwovenError as error:
        found = "--decimal" in str(error)
    assert found in (True, expected)


PIECES = st.sampled_from([*',;\t"\n\n\n :-.{}0', "time", "tag", "value", "asset", "x", "1,5", "2.5", "Bad", "é", "\0"])
PIECES |= st.sampled_from(
    ["2024-03-13 10:00", "01/02/03", "1710288000", "99:99", "1e999", "quality", '{"time":', "9" * 30]
)


@settings(max_examples=600)
@given(st.sampled_from(["", "time,x\n", "time,tag,value\n", "time;x\n1710288000;1\n"]), st.lists(PIECES, max_size=25))
def test_any_text_is_read_or_refused_in_words(tmp_path, start, pieces):
    with suppress(InterwovenError):
        for asset in read(tmp_path, start + "".join(pieces)).assets:
            index = frame_of(asset).index
            assert (len(index), index.is_unique, index.is_monotonic_increasing) == (asset.rows, True, True)
