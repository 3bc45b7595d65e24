"""`replay --report`, and the figures behind its charts."""

import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from interwoven.api.backtest import backtest
from interwoven.api.tracing import Thinned, View, trace
from interwoven.producers.tables.frames import histories_of
from interwoven.schemas.settings import Settings, settings_from
from interwoven.schemas.times import to_micros
from tests.browser import page_within
from tests.feeds import LEARN_UNTIL, at, biased, rig
from tests.programs import interwoven

AWKWARD = '<img src="http://127.0.0.1:1/x" onerror="alert(1)"> $x^2$ {{7*7}} 流量'


def test_the_page_shows_each_incident_offline_and_names_stay_text(tmp_path):
    frame = biased(biased(rig(), "flow", 20, 1200, 1260), "heat", 30, 1450).rename(columns={"flow": AWKWARD})
    frame = frame.astype({"fan": object})
    frame.iloc[500, frame.columns.get_loc("fan")] = "I/O Timeout"
    both = pd.concat([frame.assign(asset="</h2><script>alert(2)</script>"), rig(seed=1).assign(asset="well")])
    both.to_csv(tmp_path / "plant.csv")
    (tmp_path / "labels.csv").write_text(f"asset,start,end\nwell,{at(1100)},{at(1110)}\n")
    flags = ["--learn-until", LEARN_UNTIL, "--labels", tmp_path / "labels.csv", "--alerts", tmp_path / "alerts"]
    interwoven("replay", tmp_path / "plant.csv", *flags, "--report", tmp_path / "out.html")
    alerts = [json.loads(line) for line in (tmp_path / "alerts").read_text().splitlines()]
    assert str(tmp_path) not in (tmp_path / "out.html").read_text()
    with page_within((tmp_path / "out.html").as_uri()) as page:
        page.goto((tmp_path / "out.html").as_uri())
        assert page.locator("section h2").all_inner_texts() == [
            "</h2><script>alert(2)</script>: 2 incidents",
            "well: 0 incidents",
        ]
        assert (page.locator("script, img").count(), page.get_by_text("found 0 of 1 fault").is_visible()) == (0, True)
        assert page.locator("article > p:first-of-type").all_inner_texts() == [f"{one['summary']}." for one in alerts]
        page.locator("table.incidents a", has_text="2").click()
        assert page.evaluate("document.querySelector(':target h4').innerText").startswith("2. ")
        drawn = page.locator("article svg").first.locator("text").all_text_contents()
        assert {AWKWARD, "actual", "expected", "tolerance for one frame"} <= set(drawn)
        first = page.locator("section").first
        for summary in first.locator("summary").all():
            summary.click()
        assert first.locator("table.quality").get_by_text("1 cell such as 'I/O Timeout'").is_visible()
        assert first.locator("table.equations").get_by_text(f"`{AWKWARD}` = 0.0").first.is_visible()
        assert {"rpm", "valve", "heat"} <= set(first.locator(".graph text").all_text_contents())
        assert "% of the time was abnormal, in 2 incidents" in first.locator(".conditions").inner_text()
        assert any(text.startswith("Frames of incidents: ") for text in first.locator(".map text").all_text_contents())
        assert {"rpm", "valve"} <= set(first.locator(".planes text").all_text_contents())
        page.set_viewport_size({"width": 400, "height": 800})
        assert page.evaluate("document.documentElement.scrollWidth") <= 400


def test_a_million_rows_with_hundreds_of_incidents_stay_under_ten_megabytes(tmp_path):
    """Spread over more assets than a page shows, each with long names, which is as large as it gets."""
    frame, row = rig(25_000), np.arange(25_000)
    for sensor, start in [("flow", 4000), ("heat", 9000), ("valve", 14_000), ("fan", 19_000), ("rpm", 24_000)]:
        frame = biased(frame, sensor, 3 * frame[sensor].std() * ((row > start) & (row < start + 500)), 0)
    frame = frame.add_prefix("Site 4.Line 12.Compressor station.")
    pd.concat(frame.assign(asset=f"pump-{number}") for number in range(40)).to_parquet(tmp_path / "plant.parquet")
    flags = ["--learn-until", at(3000).isoformat(), "--report", tmp_path / "out.html"]
    interwoven("replay", tmp_path / "plant.parquet", *flags)
    assert "200 incidents</strong> in 1,000,000 rows" in (tmp_path / "out.html").read_text()
    assert (tmp_path / "out.html").stat().st_size < 10**7


def traced(frame, frames):
    [history] = histories_of(frame, "rig", Settings().files)
    result = backtest(history, settings_from({"learn_until": LEARN_UNTIL, "refit": False}))
    view = View(result.alerts[-1].evidence[0].equation, frames, history.start, history.end)
    scores, [thinned], _ = trace(result.run, [view])
    return result, scores, thinned


def test_one_spike_in_many_rows_is_drawn_at_its_full_height():
    frame = biased(biased(rig(200_000), "flow", 20, 199_000), "flow", -500, 100_000, 100_001)
    _, scores, thinned = traced(frame, 1)
    times, lowest, _ = thinned["actual"]
    assert (lowest.min(), abs(times[lowest.argmin()] - to_micros(at(100_000))) < 401e6) == (frame["flow"].min(), True)
    assert (thinned["residual"][1].min(), len(times) <= 500) == (pytest.approx(-500, abs=1), True)
    assert scores["score"][2].max() > 100


@pytest.mark.parametrize("frames", [1, 16, 64])
def test_what_is_drawn_is_the_true_relation(frames):
    frame = biased(rig(1300), "flow", 20, 1200)
    result, _, thinned = traced(frame, frames)
    true = 0.05 * frame["rpm"] + 40 * frame["valve"]
    times, low, high = thinned["expected"]
    there = true[pd.to_datetime(times, unit="us", utc=True)]
    assert np.all((low - 0.2 < there) & (there < high + 0.2))
    assert thinned["residual"][2][-1] == pytest.approx((frame["flow"] - true)[-frames:].mean(), abs=0.5)
    halfway = np.searchsorted(thinned["residual"][0], to_micros(at(1200 + frames // 2)), "right") - 1
    assert thinned["residual"][2][halfway] == pytest.approx(20 if frames == 1 else 10, abs=4)
    assert thinned["actual"][0][0] >= result.monitored_from - 3e6


@given(
    st.lists(st.tuples(st.integers(0, 10**5), st.floats(-1e9, 1e9)), min_size=1, unique_by=lambda one: one[0]),
    st.integers(1, 5),
)
def test_thinning_keeps_the_extremes_however_the_rows_come(points, parts):
    times, values = map(np.array, zip(*sorted(points), strict=True))
    thinned = Thinned(0, 10**5, ["x"])
    for some_times, some_values in zip(np.array_split(times, parts), np.array_split(values, parts), strict=True):
        thinned.add(some_times, some_values)
    by_span = pd.Series(values).groupby(times // 201)
    assert (thinned["x"][1].tolist(), thinned["x"][2].tolist()) == (by_span.min().tolist(), by_span.max().tolist())


def test_a_model_is_replayed_as_it_is_or_refused_with_the_cause(tmp_path):
    rig().to_csv(tmp_path / "well.csv")
    interwoven("replay", tmp_path / "well.csv", "--models", tmp_path, "--learn-until", LEARN_UNTIL)
    faulty = biased(rig(300, seed=1), "flow", 20, 200)

    def replay(frame):
        flags = ["--model", tmp_path / "well.json", "--report", tmp_path / "out.html"]
        return interwoven("replay", "-", *flags, input=frame.to_csv(), check=False)

    assert "300 rows, 1 alert" in replay(faulty).stdout
    assert "needs sensors that stdin does not have: fan" in replay(faulty.drop(columns="fan")).stderr
    assert "the model has a step of 1s, and stdin one of 5s" in replay(faulty[::5]).stderr
    assert "1 incident" in (tmp_path / "out.html").read_text()


def test_the_page_shows_who_influences_whom_and_how_incidents_spread(tmp_path):
    interwoven("simulate", "--plant=line", "--assets=3", "--step=1m", "--history=30d", "--out", tmp_path / "line.csv")
    flags = ["--setting=speed", "--setting=mode", "--outcome=quality", "--report", tmp_path / "out.html"]
    interwoven("replay", tmp_path / "line.csv", *flags)
    with page_within((tmp_path / "out.html").as_uri()) as page:
        page.goto((tmp_path / "out.html").as_uri())
        rows = {tuple(row.split("\t")[:3]) for row in page.locator("table.influences tr").all_inner_texts()[1:]}
        assert rows == {("machine-1", "speed", "machine-2"), ("machine-2", "mode", "machine-3")}
        assert "machine-3" in page.locator(".influences svg text").all_text_contents()
        assert (
            "machine-2: "
            in page.locator("table.risks tr", has=page.locator("td:first-child", has_text="machine-3")).inner_text()
        )
        assert page.locator("table.bursts tr").nth(1).locator("td").nth(1).text_content() == "machine-1"


def test_a_page_of_nothing_monitored_says_so_first(tmp_path):
    rig(12).to_csv(tmp_path / "tiny.csv")
    assert interwoven("replay", tmp_path / "tiny.csv", "--report", tmp_path / "out.html", check=False).returncode == 1
    assert "<strong>Nothing was monitored.</strong>" in (text := (tmp_path / "out.html").read_text())
    assert "<strong>0 incidents" not in text


def test_a_model_watches_only_the_asset_that_is_named(tmp_path):
    pd.concat([biased(rig(), "flow", 20, 1200).assign(asset="a"), (2 * rig()).assign(asset="b")]).to_csv(
        file := tmp_path / "both.csv"
    )
    interwoven("replay", file, "--models", tmp_path, "--learn-until", LEARN_UNTIL)
    assert (
        "choose among a, b with --asset"
        in interwoven("replay", file, "--model", tmp_path / "a.json", check=False).stderr
    )
    printed = interwoven("replay", file, "--model", tmp_path / "a.json", "--asset=a").stdout
    assert [line for line in printed.splitlines() if not line.startswith(" ")] == ["a: 1,600 rows, 1 alert"]
