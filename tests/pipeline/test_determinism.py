"""An asset's alerts depend on its readings alone."""

import copy
import itertools
from functools import cache

import msgspec
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from interwoven import InterwovenError
from interwoven.pipeline.readouts import dependencies_of
from interwoven.pipeline.snapshot import restore, snapshot
from tests.feeds import Run, biased, block, command, flush, readings, rig


@cache
def messy(seed):
    """Two faults, with dropouts, a slow and a late-coming sensor, a long gap, a bad clock, disorder and repeats."""
    rng = np.random.default_rng(seed)
    frame = biased(biased(rig(seed=seed), "flow", 20, 1100, 1300), "heat", 20, 1450)
    frame["slow"] = frame["load"].where(np.arange(len(frame)) % 10 == 0)
    frame["newcomer"] = frame["fan"].where(np.arange(len(frame)) > 300) ** 2
    frame = frame.mask(rng.random(frame.shape) < 0.02).drop(frame.index[1150:1200])
    frame.index = frame.index.where(np.arange(len(frame)) != 700, frame.index[700] + pd.Timedelta("1h"))
    rows = np.concatenate([np.arange(len(frame)), rng.choice(len(frame), 50)])
    return frame.iloc[rows[np.argsort(rows + rng.uniform(0, 3, len(rows)))]]


@cache
def reference(seed):
    run = Run([block(messy(seed)), flush()])
    assert [alert.suspects[0] for alert in run.alerts] == ["flow", "heat"]
    return run


def packed(frame, rng):
    """The same readings in the same order, as a random mix of blocks, JSON rows and single tags."""
    cuts = [0, *sorted(rng.choice(len(frame), rng.integers(1, 40))), len(frame)]
    for start, end in itertools.pairwise(cuts):
        part, packing = frame.iloc[start:end, rng.permutation(frame.shape[1])], rng.integers(3)
        if packing == 0:
            yield block(part)
        elif packing == 1:
            yield from readings(part)
        else:
            yield from itertools.chain(*zip(*(readings(part[[sensor]]) for sensor in part), strict=True))
    yield flush()


def assert_same(run, expected):
    assert [(event.change, event.alert) for event in run.events if event.alert.asset == "rig"] == [
        (event.change, event.alert) for event in expected.events
    ]
    assert run.asset.running.model == expected.asset.running.model
    np.testing.assert_allclose(dependencies_of(run.asset).covariance, dependencies_of(expected.asset).covariance, 1e-9)


@settings(max_examples=30)
@given(st.integers(0, 2), st.integers(0, 2**32), st.sampled_from([1, 7, 100, 5000]))
def test_alerts_are_identical_however_the_stream_is_packed_and_batched(seed, packing, batch):
    rng, run = np.random.default_rng(packing), Run()
    messages, neighbour = list(packed(messy(seed), rng)), readings(rig(900, seed=9), "neighbour")
    while messages:
        size = rng.integers(1, batch + 1)
        run.feed([*neighbour[:1], *messages[:size], *neighbour[1:2]])
        messages, neighbour = messages[size:], neighbour[2:]
    assert_same(run, reference(seed))


@settings(max_examples=20)
@given(st.lists(st.sampled_from([5, 40, 701, 1152, 1153]) | st.integers(0, 1600), min_size=1, max_size=6))
def test_an_asset_restored_from_a_snapshot_goes_on_as_if_nothing_had_happened(stops):
    frame, run = messy(0), Run()
    for start, end in itertools.pairwise([0, *sorted(stop + 1 for stop in stops), len(frame) + 1]):
        run.feed([block(frame[start:end])])
        saved = msgspec.msgpack.encode(snapshot(run.asset))
        run.engine = Run(learn_until="2000-01-01").engine  # An asset keeps the settings that it started with.
        restore(run.engine.roster, msgspec.msgpack.decode(saved, type=dict[str, bytes]))
    assert_same(run.feed([flush()]), reference(0))


def test_a_snapshot_in_a_newer_format_is_refused():
    sections = snapshot(reference(0).asset)
    with pytest.raises(InterwovenError, match="newer release"):
        restore(Run().engine.roster, {**sections, "model": b"\2" + sections["model"][1:]})


def test_the_model_section_does_not_change_while_monitoring():
    frame = rig()
    run = Run([block(frame[:1100])])
    before, after = snapshot(run.asset), snapshot(run.feed([block(frame[1100:])]).asset)
    assert (before["model"] == after["model"], before["running"] == after["running"]) == (True, False)
    assert not any(name.startswith("sample") for name in after)


def test_provisional_fits_change_no_alert():
    run = Run()
    run.engine.roster.provisional_fits = True
    frame = biased(rig(4000), "flow", 20, 3500)
    run.engine.roster.create(
        "rig", 0, msgspec.structs.replace(reference(0).asset.settings, learn_until=frame.index[3000])
    )
    assert run.feed([block(frame[:600])]).asset.running.model.provisional
    assert run.feed([block(frame[600:])]).alerts == Run([block(frame)], learn_until=frame.index[3000]).alerts != []


@settings(max_examples=25)
@given(st.integers(1090, 1110) | st.integers(1240, 1270) | st.integers(1000, 1550))
def test_later_readings_never_change_what_was_decided_by_a_time(rows):
    frame = messy(1).sort_index(kind="stable")
    frame = frame[frame.index < frame.index[0] + pd.Timedelta("30min")]
    cut = frame.index[rows]

    def decided(run):
        fired = [alert for alert in run.alerts if alert.fired_at <= cut]
        return [(a.id, a.fired_at, a.resolved_at if a.resolved_at and a.resolved_at <= cut else None) for a in fired]

    assert decided(Run([block(frame[frame.index <= cut]), flush()])) == decided(Run([block(frame), flush()]))


@cache
def eventful():
    """Parts of a feed and commands: a state, a set-point, a new operating point, a dead and a rounded sensor."""
    frame, row = rig(6000), np.arange(6000)
    rise = np.clip(row - 1200, 0, 50) * 24
    frame = frame.assign(rpm=frame["rpm"] + rise, flow=frame["flow"] + 0.05 * rise, target=(row > 1100) * 1.0)
    frame = biased(biased(frame, "fan", np.nan, 2800, 3100), "flow", 20, 3300)
    frame.iloc[3000:, 3] = frame["load"].iloc[3000:].round()
    frame["mode"] = np.where(row < 4000, np.array(["a", "b"])[row // 90 % 2], "c")
    acts = {
        3400: command("ack"),
        3500: command("accept"),
        5000: command("rollback"),
        5200: command("relearn", learn_for="300s"),
    }
    messages = readings(frame)
    for place, act in reversed(acts.items()):
        messages.insert(place, act)
    run = Run(messages)
    assert {"model_refitted", "constant_changed", "sensor_missing", "resolution_changed"} <= {
        a.kind for a in run.alerts
    }
    assert run.reasons == []
    return messages, run


@settings(max_examples=8)
@given(st.integers(0, 2**32))
def test_refits_and_commands_are_the_same_across_batches_and_snapshots(seed):
    (messages, expected), run = eventful(), Run()
    cuts = [0, *sorted(np.random.default_rng(seed).integers(1, len(messages), 40)), len(messages)]
    for start, end in itertools.pairwise(cuts):
        run.engine = copy.deepcopy(run.feed(messages[start:end]).engine)
    assert (run.events, run.asset.versions) == (expected.events, expected.asset.versions)
    assert run.asset.running.model == expected.asset.running.model
