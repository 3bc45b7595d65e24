"""Settings that change under an asset, and forgetting it."""

import copy
import hashlib
import json

from interwoven.pipeline import snapshot
from interwoven.pipeline.state import new_arrays
from interwoven.pipeline.status import status_of
from interwoven.pipeline.upkeep.configure import waiting_keys
from tests.feeds import LEARN_UNTIL, Run, at, biased, block, command, loads, monitored, pump, rig

FRAME = biased(rig(2400), "flow", 5, 1400)


def configure(**settings):
    return command("configure", settings={"learn_until": LEARN_UNTIL, **settings})


def test_a_wider_tolerance_takes_effect_at_once_and_ends_the_alert():
    run = Run([block(FRAME[:1500])])
    model = run.asset.running.model
    [alert] = run.feed([configure(sensor={"flow": {"min_deviation": 50}}), block(FRAME[1500:1800])]).alerts
    assert (at(1500) < alert.resolved_at < at(1700), run.asset.running.model is model) == (True, True)
    assert waiting_keys(run.asset) == ()


def test_new_limits_and_a_new_off_condition_take_effect_at_once():
    frame = pump(loads(1300))
    run = Run([block(frame[:1100]), configure(sensor={"flow": {"limits": [0, 10]}}), block(frame[1100:1200])])
    assert [alert.kind for alert in run.alerts] == ["sensor_out_of_range"]
    assert status_of(run.feed([configure(off_when="speed > 0"), block(frame[1200:])]).asset).state == "off"


def test_what_shapes_a_model_waits_for_a_relearn_and_what_shapes_frames_for_a_forget():
    wanted = {"targets": ["heat"], "step": "2s", "d": 200, "sensor": {"flow": {"type": "counter"}}}
    run = Run([block(FRAME[:1100]), configure(**wanted), block(FRAME[1100:1500])])
    assert (run.alerts[0].suspects[0], set(waiting_keys(run.asset))) == ("flow", set(wanted))
    run.feed([command("relearn", learn_for="500s"), block(FRAME[1500:])])
    assert {relation.target.sensor for relation in run.asset.running.model.relations} == {"heat"}
    assert set(waiting_keys(run.asset)) == {"step", "d"}


def test_an_asset_that_is_learning_takes_a_new_period_and_keeps_what_it_has():
    run = Run([block(FRAME[:500]), configure(learn_until=at(1200).isoformat()), block(FRAME[500:1300])])
    assert run.asset.running.model == Run([block(FRAME[:1300])], learn_until=at(1200)).asset.running.model


def test_a_forgotten_asset_resolves_its_alerts_and_starts_afresh():
    run = Run([block(FRAME[:1500]), command("forget"), block(FRAME[1500:1600])])
    assert ([alert.resolved_by for alert in run.alerts], status_of(run.asset).state) == (["forget"], "learning")
    assert (run.head["count"], run.engine.roster.sensors, len(run.engine.roster.by_slot)) == (100, 6, 1)


def test_a_refused_command_gets_a_receipt_and_leaves_no_asset():
    run = Run([command("mute", duration="1h"), command("mute", "other", end=LEARN_UNTIL)])
    assert ([one.applied for one in run.receipts], list(run.engine.roster.by_name)) == ([False, True], ["other"])


def test_the_saved_layout_changes_only_with_its_version():
    """Arrays are saved as raw bytes. If this fails, raise the version of `running` and migrate the old one."""
    layout = repr([array.dtype.descr for array in new_arrays(1, 1, 0)])
    assert (snapshot.VERSIONS["running"], hashlib.sha256(layout.encode()).hexdigest()[:12]) == (1, "405b08ed7263")


def test_history_that_is_sent_again_after_a_forget_raises_an_alert_of_its_own():
    run = Run([block(FRAME[:1500]), command("forget")])
    run.engine = copy.deepcopy(run.engine)
    assert {alert.resolved_by for alert in run.feed([block(FRAME[:1500])]).alerts} == {"forget", None}


def test_a_model_that_was_imported_for_a_much_slower_feed_is_refused_when_that_shows():
    model = json.loads(monitored(rig()).export_model())
    run = Run([command("import", model=model)])
    assert run.asset.standing_model().relations
    run.feed([block(rig(2400)[::10])])
    assert (run.reasons, run.alerts, run.asset.running.model.step) == ([("bad_command", 1)], [], 10_000_000)
