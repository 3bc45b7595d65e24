import json
from datetime import timedelta

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from interwoven import InterwovenError, Monitor
from tests.feeds import Run, at, biased, block, command, flush, kinds, monitored, paging, rig

OFFSET = biased(rig(6000), "flow", 20, 1200)


def test_an_ack_marks_the_alert_and_leaves_it_open():
    monitor = monitored(OFFSET[:1300])
    [acked] = monitor.ack(note="work order 12")
    monitor.update_frame(OFFSET[1300:])
    [alert] = monitor.alerts
    assert (alert.id, alert.acknowledged_at, alert.note, alert.resolved_at) == (
        acked.id,
        at(1299),
        "work order 12",
        None,
    )
    assert (monitor.history()[-1].what, monitor.history()[-1].detail) == ("ack", f"{alert.id}: work order 12")


@pytest.mark.parametrize("again", [1400, 4000])
def test_an_accepted_offset_is_normal_and_the_next_one_is_not(again):
    frame = biased(OFFSET, "flow", 20, again)
    monitor = monitored(frame[:1300])
    [accepted] = monitor.accept(note="new meter")
    assert (accepted.resolved_at, accepted.resolved_by, accepted.note) == (at(1299), "accept", "new meter")
    monitor.update_frame(frame[1300:])
    assert [(alert.suspects[0], alert.fired_at) for alert in monitor.alerts[1:]] == [("flow", at(again + 1))]


def test_after_an_accept_a_refit_makes_the_model_sharp_again():
    monitor = monitored(OFFSET[:1300])
    monitor.accept()
    monitor.update_frame(biased(OFFSET, "flow", 3, 5000)[1300:])
    assert at(5000) < monitor.alerts[1].fired_at < at(5010)
    assert monitor.model().relation("flow").constant == pytest.approx(20, abs=0.2)


def test_accepting_one_alert_leaves_another_open():
    frame = biased(OFFSET, "heat", 20, 1400)
    monitor = monitored(frame[:1500])
    monitor.accept(alert=monitor.alerts[0].id)
    monitor.update_frame(frame[1500:])
    assert [(alert.suspects[0], alert.resolved_by) for alert in monitor.alerts] == [("flow", "accept"), ("heat", None)]


@pytest.mark.parametrize(
    "spoil",
    [lambda x: x * np.nan, lambda x: x * 0 + 7.123, lambda x: x * 0 - 9999, lambda x: x + np.resize([9, -9], len(x))],
)
def test_a_sensor_in_trouble_can_be_accepted(spoil):
    frame = rig(6000)
    frame.iloc[1200:, 4] = spoil(frame["fan"].iloc[1200:])
    monitor = monitored(frame[:1500])
    monitor.accept()
    monitor.update_frame(biased(frame, "flow", 20, 5000)[1500:])
    assert [alert.suspects[0] for alert in paging(monitor)] == ["fan", "flow"]


def test_a_mute_holds_alerts_back_for_its_span_of_event_time():
    frame = biased(biased(rig(3000), "heat", 20, 1150, 1250), "flow", 20, 1400)
    monitor = monitored(frame[:1050])
    monitor.mute(start=at(1100), duration=timedelta(seconds=400))
    monitor.update_frame(frame[1050:1300])
    assert (monitor.status().state, monitor.status().reason) == ("muted", "no new alerts until 2024-03-01T00:25:00Z")
    monitor.update_frame(frame[1300:])
    [alert] = monitor.alerts
    assert (alert.suspects[0], alert.onset, alert.fired_at) == ("flow", at(1400), at(1500))


def test_a_mute_can_be_cancelled():
    monitor = monitored(OFFSET[:1100])
    monitor.mute(duration="1h")
    monitor.update_frame(OFFSET[1100:1300])
    assert monitor.alerts == []
    monitor.unmute()
    assert "flow" in monitor.update_frame(OFFSET[1300:1301])[0].suspects


def test_relearning_starts_afresh_and_can_be_rolled_back():
    monitor = monitored(OFFSET[:1300])
    assert [alert.resolved_by for alert in monitor.relearn(learn_for="1000s")] == ["new_model"]
    assert (monitor.status().state, monitor.status().progress) == ("learning", 0)
    monitor.update_frame(OFFSET[1300:3000])
    assert (monitor.status().state, len(monitor.alerts)) == ("monitoring", 1)
    assert monitor.model().relation("flow").constant == pytest.approx(20, abs=0.2)
    monitor.rollback()
    assert "flow" in monitor.update_frame(OFFSET[3000:3100])[0].suspects


def test_an_exported_model_watches_a_sibling_from_its_first_readings():
    text = monitored(rig()).export_model()
    assert any(equation.startswith("flow = ") for equation in json.loads(text)["equations"])
    sibling = Monitor()
    sibling.import_model("asset", text)
    sibling.update_frame(biased(rig(400, seed=5), "flow", 20, 200))
    assert [(alert.suspects[0], alert.fired_at) for alert in sibling.alerts] == [("flow", at(201))]


def test_export_and_import_lose_nothing():
    first, second = monitored(rig()), monitored(rig(500, seed=2))
    second.import_model("asset", first.export_model())
    assert second.export_model() == first.export_model()


@pytest.mark.parametrize(
    ("act", "message"),
    [
        (lambda m: m.ack(), "no open alert"),
        (lambda m: m.accept(alert="abc"), "no open alert 'abc'"),
        (lambda m: m.ack("pump"), "no reading of 'pump'"),
        (lambda m: m.ack(note="x" * 3000), "length <= 2000"),
        (lambda m: m.rollback(), "no earlier model"),
        (lambda m: m.mute(), "either an end or a duration"),
        (lambda m: m.mute(end=at(5)), "not after the asset's time"),
        (lambda m: m.relearn(learn_for="soon"), "not a duration"),
        (lambda m: m.import_model("asset", "model.json"), "JSON text"),
        (lambda m: m.import_model("asset", m.export_model().replace('"version": 1', '"version": 2')), "version 2"),
        (lambda m: m.import_model("asset", m.export_model().replace("valve", "gate")), "has not reported: gate"),
        (
            lambda m: m.import_model("asset", m.export_model().replace('"step": 1000000', '"step": 2000000')),
            "step of 2s",
        ),
        (lambda m: m.import_model("asset", m.export_model().replace('"lag": 0', '"lag": -1')), "look back"),
    ],
)
def test_an_action_that_cannot_be_carried_out_says_why_and_changes_nothing(act, message):
    monitor = monitored(OFFSET[:1100])
    with pytest.raises(InterwovenError, match=message):
        act(monitor)
    monitor.update_frame(OFFSET[1100:1300])
    assert (monitor.alerts, len(monitor.history())) == (monitored(OFFSET[:1300]).alerts, 1)


def places(plain, path=()):
    parts = plain.items() if isinstance(plain, dict) else enumerate(plain) if isinstance(plain, list) else ()
    return [path, *(place for key, part in parts for place in places(part, (*path, key)))]


@settings(max_examples=150)
@given(
    st.data(),
    st.sampled_from([0, -1, 1e-300, 1e149, 1e300, 10**17, 10**30, "x", "lagged", "level", [], {}, True, None]),
)
def test_a_damaged_model_is_refused_or_runs(exported, data, value):
    document = json.loads(exported)
    *path, last = data.draw(st.sampled_from(places(document["model"])[1:]))
    part = document["model"]
    for key in path:
        part = part[key]
    part[last] = value
    run = Run(
        [block(OFFSET[:100]), command("import", model=document), block(OFFSET[100:1400]), command("accept"), flush()]
    )
    assert {reason for reason, _ in run.reasons} <= {"bad_command"}
    assert all(alert.suspects for alert in run.alerts)


@pytest.fixture(scope="module")
def exported():
    return monitored(rig()).export_model()


def test_a_command_is_a_record_that_acts_at_its_place_among_the_readings_and_once():
    accept = command("accept", id="a1", note="ok")
    frame = biased(OFFSET, "heat", 20, 1400)
    run = Run([block(frame[:1300]), accept, block(frame[1300:1500]), accept, block(frame[1500:1600])])
    assert [(alert.suspects[0], alert.resolved_at) for alert in run.alerts] == [("flow", at(1299)), ("heat", None)]
    assert [event.offset for event in run.events if event.change == "resolved"] == [1]


def test_a_bad_command_is_rejected_and_the_readings_go_on():
    run = Run([block(OFFSET[:1100]), command("explode"), command("mute", end="tomorrow"), block(OFFSET[1100:1300])])
    assert (run.reasons, len(run.alerts)) == ([("bad_command", 1)] * 2, 1)


def test_limits_in_the_settings_cannot_be_accepted_away():
    monitor = monitored(OFFSET[:1300], sensor={"flow": {"limits": [0, 100]}})
    assert "sensor_out_of_range" in kinds(monitor)[-1]
    with pytest.raises(InterwovenError, match="limits in the settings"):
        monitor.accept()
