"""The studio, driven in a browser as an engineer would."""

import json
import os
import subprocess
import tomllib

import psutil
import pytest
from playwright.sync_api import expect

from benchmarks.programs import free_ports
from interwoven import Monitor
from tests.browser import page_within
from tests.feeds import biased, block, rig
from tests.programs import COMMAND, eventually, get, interwoven

AWKWARD = "![x](http://127.0.0.1:1/x.png) **b** <b>:smile:"

expect.set_options(timeout=60_000)


@pytest.fixture(scope="module")
def studio():
    [port] = free_ports(1)
    contrary = {"STREAMLIT_SERVER_ADDRESS": "0.0.0.0", "STREAMLIT_BROWSER_GATHER_USAGE_STATS": "true"}
    with psutil.Popen(
        [*COMMAND, "studio", "--port", str(port)], env=os.environ | contrary, stdout=subprocess.DEVNULL
    ) as process:
        try:
            eventually(lambda: get(port, "/_stcore/health"))
            assert [one.laddr.ip for one in process.net_connections() if one.status == "LISTEN"] == ["127.0.0.1"]
            yield f"http://127.0.0.1:{port}/"
        finally:
            process.terminate()


@pytest.fixture
def page(studio):
    with page_within(studio) as page:
        page.goto(studio)
        yield page
        expect(page.get_by_test_id("stException")).to_have_count(0)


def view(page, name):
    page.get_by_test_id("stButtonGroup").get_by_text(name, exact=True).click()


def choose(page, field, option):
    page.get_by_test_id("stSelectbox").filter(has=page.get_by_text(field, exact=True)).get_by_role("combobox").click()
    page.get_by_role("option", name=option, exact=True).click()


def enter(field, text):
    field.fill(text)
    field.press("Enter")


def download(page, title, folder):
    with page.expect_download() as started:
        page.get_by_test_id("stDownloadButton").get_by_text(title).click()
    started.value.save_as(path := folder / started.value.suggested_filename)
    return path


def test_a_simulated_plant_shows_its_graph_and_its_fault(page):
    page.get_by_text("A simulated plant", exact=True).click()
    expect(page.get_by_text("relations among 10 sensors")).to_contain_text("pump-1: ")
    view(page, "Groups and graph")
    expect(page.get_by_text("Aligned groups")).to_be_visible()
    expect(page.get_by_test_id("stText").filter(has_text="current")).to_contain_text("power")
    view(page, "Backtest")
    expect(page.get_by_text("Suspects: flow")).to_be_visible()
    expect(page.get_by_test_id("stImage")).to_have_count(2)
    view(page, "Conditions")
    expect(page.get_by_text("% of the time was abnormal, in 1 incident")).to_be_visible()
    expect(page.get_by_text("Lines part the regimes")).to_be_visible()
    view(page, "Backtest")
    choose(page, "Asset", "compressor-1")
    expect(page.get_by_text("Suspects: ")).to_contain_text("oil_temp")


def test_what_is_tuned_and_downloaded_works_unchanged_in_replay_python_and_a_worker(page, cluster, tmp_path):
    frame = rig(3000).assign(power=lambda rows: rows["load"] * rows["fan"] / 10)
    frame = biased(biased(frame, "flow", 2, 2000, 2100), "power", 2, 2500, 2600).rename(columns={"rpm": AWKWARD})
    frame.to_csv(tmp_path / "pump [7].csv", date_format="%d/%m/%Y %H:%M:%S")
    page.locator("input[type=file]").set_input_files(tmp_path / "pump [7].csv")
    expect(page.get_by_test_id("stAlert")).to_contain_text("pump [7].csv: '01/03/2024' may have the day or the month")
    page.get_by_text("How to read them").click()
    enter(page.get_by_label("--date-order"), "dmy")
    expect(page.get_by_text("pump [7]: ")).to_contain_text("from 1,000 frames of 1s")
    page.get_by_text("How to read them").click()
    page.get_by_test_id("stSidebar").get_by_role("slider").last.press("ArrowRight")
    expect(page.get_by_text("pump [7]: ")).to_contain_text("from 1,001 frames of 1s")

    view(page, "Relations")
    choose(page, "Sensor", "power")
    equation = page.get_by_test_id("stCode")
    expect(equation).to_contain_text("power = 0.1*fan*load")
    enter(page.get_by_label("Degree", exact=True), "1")
    expect(equation).not_to_contain_text("fan*load")
    enter(page.get_by_label("Degree", exact=True), "2")
    expect(equation).to_contain_text("power = 0.1*fan*load")
    choose(page, "Recursion", "Without")
    choose(page, "Sensor", "heat")
    expect(equation).to_contain_text("heat = ")
    before = page.get_by_text("pump [7]: ").inner_text()
    page.wait_for_selector("[data-test-script-state=notRunning]")  # Until then, the last sensor's switch is there.
    page.get_by_text("Keep this relation").click()
    expect(page.get_by_text("pump [7]: ")).not_to_have_text(before)
    choose(page, "Sensor", "flow")
    expect(equation).to_contain_text(f"`{AWKWARD}`")

    view(page, "Backtest")
    expect(page.get_by_role("heading", name="2 incidents")).to_be_visible()
    view(page, "Download")
    expect(page.get_by_text("interwoven asset import 'pump [7]'")).to_be_visible()
    config, model, report = (download(page, title, tmp_path) for title in ("Settings", "Model", "Report"))
    keys = tomllib.loads(config.read_text())
    assert keys["assets"] == {
        "pump [[]7]": {"learn_until": "2024-03-01T00:16:41Z", "sensor": {"power": {"degree": 2, "recursive": False}}}
    }
    forms = {(one["target"]["sensor"], one["form"]) for one in json.loads(model.read_text())["model"]["relations"]}
    assert ({("flow", "static"), ("heat", "level")} <= forms, ("heat", "static") in forms) == (True, False)

    interwoven(
        "replay", tmp_path / "pump [7].csv", "--config", config, "--model", model, "--alerts", tmp_path / "alerts"
    )
    expected = (tmp_path / "alerts").read_text()
    summaries = [json.loads(line)["summary"] for line in expected.splitlines()]
    monitor = Monitor(**keys)
    monitor.import_model("pump [7]", model.read_text())
    monitor.update_frame(frame, "pump [7]")
    assert ([one.summary for one in monitor.alerts], len(summaries), "2 incidents" in report.read_text()) == (
        summaries,
        2,
        True,
    )
    cluster.create_topics(partitions=1)
    cluster.worker("--config", config)
    cluster.run("asset", "import", "pump [7]", model)
    cluster.produce([("pump [7]", block(frame, "pump [7]"))])
    eventually(lambda: cluster.alerts() == expected)


def test_a_simulated_line_shows_its_influences_and_risks_and_a_training_range_can_be_typed(page):
    page.get_by_text("A simulated line", exact=True).click()
    expect(page.get_by_text("machine-1: ")).to_contain_text("sampled from the training range")
    enter(page.get_by_label("Until", exact=True), "2026-03-04")
    expect(page.get_by_text("machine-1: ")).to_contain_text("from 2,880 frames of 1m")
    view(page, "Across assets")
    expect(page.get_by_text("examined against 15 settings")).to_be_visible()
    expect(page.get_by_text("An arrow shows where incidents spread")).to_be_visible()
    expect(page.get_by_test_id("stImage")).to_have_count(2)
