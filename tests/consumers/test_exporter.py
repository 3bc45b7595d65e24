import subprocess

from prometheus_client import generate_latest

from interwoven.consumers import asset_series, exporter
from interwoven.consumers.tally import Tally
from interwoven.schemas.settings import Settings
from tests.feeds import Run, biased, block, reading, rig
from tests.programs import require, samples


def scrape(run, **settings):
    return generate_latest(
        exporter.registry_of(lambda: list(run.engine.roster.by_name.values()), Tally(), Settings(**settings))
    ).decode()


def test_awkward_names_stay_text_and_promtool_accepts_every_metric():
    require("promtool", "Prometheus (apt-get install prometheus)")
    asset, sensor = 'pump "7"\n{a="b"} \\ насос', "flow\n# HELP"
    frame = biased(rig(), "flow", 20, 1200).rename(columns={"flow": sensor})
    text = scrape(Run([block(frame, asset), block(rig(100), "learning"), block(rig(2), "starting")]))
    assert samples(text, "interwoven_alert_suspect")[0].labels == {"asset": asset, "sensor": sensor}
    checked = subprocess.run(["promtool", "check", "metrics"], input=text, capture_output=True, text=True)
    assert (checked.returncode, checked.stderr) == (0, "")


def test_a_learning_asset_shows_progress_and_edges_but_no_score():
    text = scrape(Run([block(rig(251))]))
    assert samples(text, "interwoven_asset_status")[0].labels["status"] == "learning"
    assert samples(text, "interwoven_asset_learning_progress_ratio")[0].value == 0.25
    assert samples(text, "interwoven_dependency_correlation") != []
    assert samples(text, "interwoven_asset_score") == []


def test_an_alerts_labels_stay_the_same_and_its_time_outlasts_it():
    frame, run, seen = biased(rig(), "flow", 20, 1200, 1400), Run(), []
    for start, end in [(0, 1203), (1203, 1390), (1390, 1600)]:
        text = scrape(run.feed([block(frame[start:end])]))
        seen.append([sample.labels for sample in samples(text, "interwoven_alert_active")])
    assert seen[0] == seen[1] != seen[2] == []
    assert samples(text, "interwoven_asset_last_alert_timestamp_seconds")[0].value == run.alerts[0].fired_at.timestamp()


def test_series_by_sensor_go_to_assets_in_trouble_first_and_suspects_always_have_theirs():
    run = Run([block(rig(), "a"), block(biased(rig(), "heat", 20, 1200), "b")])

    def shown(most):
        found = samples(scrape(run, detail_sensors=most), "interwoven_sensor_residual")
        return {(one.labels["asset"], one.labels["sensor"]) for one in found}

    assert (len(shown(12)), shown(6)) == (12, {("b", sensor) for sensor in rig(1)})
    assert shown(0) == {("b", sensor) for sensor in run.alerts[0].suspects}


def test_past_the_limits_on_series_assets_are_counted_and_incidents_still_shown(monkeypatch):
    monkeypatch.setattr(asset_series, "MOST_NEWCOMERS", 3)
    faulty = [block(biased(rig(), "heat", 20, 1200), name) for name in "yz"]
    run = Run([block(rig(), "a"), *faulty, *(reading(0, {"x": 1}, f"junk-{n}") for n in range(50))])
    for most, described in [(10_000, 6), (1, 1)]:
        monkeypatch.setattr(asset_series, "MOST_SERIES", most)
        text = scrape(run)
        counts = len(samples(text, "interwoven_asset_status")), samples(text, "interwoven_assets_omitted")[0].value
        assert (counts, len(samples(text, "interwoven_alert_active"))) == ((described, 53 - described), 2)
