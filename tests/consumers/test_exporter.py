import subprocess

from prometheus_client import generate_latest

from interwoven.consumers import asset_series, exporter
from interwoven.consumers.tally import Tally
from tests.feeds import Run, biased, block, rig
from tests.programs import require, samples


def scrape(run):
    return generate_latest(exporter.registry_of(lambda: list(run.engine.roster.by_name.values()), Tally())).decode()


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


def test_series_by_sensor_are_capped_but_suspects_are_kept(monkeypatch):
    monkeypatch.setattr(asset_series, "DETAIL_SERIES", 2)
    run = Run([block(rig(), "a"), block(biased(rig(), "heat", 20, 1200), "b")])
    series = [(one.labels["asset"], one.labels["sensor"]) for one in samples(scrape(run), "interwoven_sensor_residual")]
    assert [asset for asset, _ in series].count("a") == 1
    assert ("b", "heat") in series
