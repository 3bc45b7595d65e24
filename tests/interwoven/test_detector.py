import pickle

import pytest
from river import anomaly, compose

from interwoven import Monitor, RelationDetector
from tests.feeds import LEARN_UNTIL, biased, loads, pump, rig

ROWS = biased(rig(), "flow", 20, 1200, 1300).to_dict("records")


def test_in_a_river_pipeline_scores_are_zero_then_low_and_high_in_a_fault():
    pipeline, scores = compose.Discard("note") | RelationDetector(), []
    for row in ROWS:
        scores.append(pipeline.score_one({**row, "note": "text"}))
        pipeline.learn_one({**row, "note": "text"})
    assert set(scores[:1000]) == {0}
    assert 0 < max(scores[1000:1200]) < 1 < min(scores[1200:1300])
    assert max(scores[1305:]) < 1


def test_a_score_is_the_one_that_a_monitor_gives_and_asking_changes_nothing():
    detector, monitor = RelationDetector(), Monitor(learn_until=LEARN_UNTIL)
    for row in ROWS[:1199]:
        detector.learn_one(row)
    monitor.update_frame(rig()[:1200])
    assert detector.score_one({**ROWS[1199], "flow": 0}) > 1
    assert detector.score_one(ROWS[1199]) == pytest.approx(monitor.status().score)
    assert detector.alerts == []


def test_a_sample_may_lack_features_or_have_new_ones():
    detector = RelationDetector()
    for row in ROWS[:1100]:
        detector.learn_one(row)
    assert detector.score_one({"load": 10, "fan": 8, "heat": 34, "new": 1}) < 1
    assert detector.score_one({"load": 10, "fan": 8, "heat": 50}) > 1
    assert detector.score_one({}) < 1


def test_it_works_with_rivers_filters_cloning_and_pickling():
    watcher = anomaly.ThresholdFilter(RelationDetector(learn_rows=500), threshold=1).clone()
    for row in ROWS[:1100]:
        watcher.learn_one(row)
    copy = pickle.loads(pickle.dumps(watcher))
    assert [copy.classify(copy.score_one(ROWS[at])) for at in (1100, 1250)] == [False, True]
    assert copy.anomaly_detector.model.frames == 500


def test_behind_a_filter_that_keeps_anomalies_from_it_scores_come_down_after_a_fault():
    watcher, scores = anomaly.ThresholdFilter(RelationDetector(), threshold=1), []
    for row in biased(pump(loads(2000)), "flow", 20, 1200, 1400).to_dict("records"):
        scores.append(watcher.score_one(row))
        watcher.learn_one(row)
    assert max(scores[1400:]) < 1 < min(scores[1200:1400])


def test_it_goes_on_after_many_samples_without_a_value():
    detector = RelationDetector()
    for row in [*ROWS[:1100], *[{}, {"flow": None}] * 20, *ROWS[1100:1300]]:
        detector.learn_one(row)
    assert [alert.suspects[0] for alert in detector.alerts] == ["flow"]
