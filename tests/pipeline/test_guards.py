"""A worker's engine under floods, oversized input and exceptions."""

import copy
import gc
import tracemalloc
import weakref
from itertools import pairwise
from unittest.mock import Mock

import pytest

from interwoven.consumers.state.keeper import Keeper
from interwoven.consumers.state.ledger import Ledger
from interwoven.pipeline.asset import Asset
from interwoven.pipeline.intake import batch
from interwoven.pipeline.ports import Message, Output
from interwoven.pipeline.status import status_of
from tests.feeds import ARRIVAL_MS, Run, biased, block, command, reading, readings, rig, state_of

FRAME = biased(rig(), "flow", 20, 1400)


def invented(first, count, width=1):
    return [reading(0, {f"s{n}": 1 for n in range(width)}, f"junk-{n}") for n in range(first, first + count)]


def running(run):
    return {name for name, asset in run.engine.roster.by_name.items() if asset.running}


@pytest.mark.parametrize("width", [1, 200])
def test_a_flood_of_names_pushes_out_no_asset_and_a_new_one_still_gets_in(width):
    run = Run([block(FRAME[:1100])], guarded=True, max_assets=50, max_sensors=1000)
    for number, (old, new) in enumerate(zip(readings(FRAME[1100:]), readings(FRAME, "new"), strict=False)):
        run.feed([*invented(3 * number, 3, width), old, new])
    roster = run.engine.roster
    assert (running(run), run.alerts) == ({"rig", "new"}, Run([block(FRAME)]).alerts)
    assert (len(roster.by_slot) <= 50, sum(len(one.columns) for one in roster.by_name.values()) <= 1000) == (True, True)
    refused = sum(one.count for one in run.rejections if one.asset.startswith("junk"))
    assert refused == width * (1500 - len(roster.newcomers))


def test_a_fleet_that_is_too_large_fills_its_partition_and_the_rest_are_refused():
    names, rows = [f"pump-{n}" for n in range(30)], rig(200)[["flow"]]
    feeds = [readings(rows, name) for name in names]
    run = Run([row for turn in zip(*feeds, strict=True) for row in turn], guarded=True, max_assets=20)
    assert (len(running(run)), {reason for reason, _ in run.reasons}) == (20, {"too_many_assets"})


def test_stale_names_make_way_at_once():
    run = Run(invented(0, 10), guarded=True, max_assets=10).feed(readings(rig(40)), ARRIVAL_MS + 3_600_000)
    assert (running(run), [one.asset for one in run.rejections]) == ({"rig"}, ["junk-0"])


def test_who_is_admitted_does_not_depend_on_batches_or_restores():
    messages = [row for n, real in enumerate(readings(rig(150))) for row in (real, *invented(n % 70, 2))]
    whole, parts = Run(messages, guarded=True, max_assets=20), Run(guarded=True, max_assets=20)
    for start in range(0, len(messages), 7):
        parts.engine = copy.deepcopy(parts.feed(messages[start : start + 7]).engine)
    states = ([state_of(asset) for asset in run.engine.roster.in_order()] for run in (whole, parts))
    assert next(states) == next(states)


def test_ever_new_subsets_of_sensors_take_bounded_memory():
    run = Run([block(rig(100))], sensors=["flow"])
    tracemalloc.start()
    for number in range(300):
        run.feed([reading(100 + number, {"flow": 1, f"{number}" * 5000: 1})])
    grown = tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    assert grown < 500_000


def nested(levels):
    return reading(40, {"flow": 1})[:-1] + b', "own": ' + b"[" * (levels - 1) + b'"[[{"' + b"]" * (levels - 1) + b"}"


@pytest.mark.parametrize(
    ("message", "reasons"),
    [
        (nested(32), []),
        (nested(33), [("too_deep", 1)]),
        (reading(40, {"flow": 1}) + b" " * 2**24, [("too_large", 1)]),
        (b"IWB\1" + (4000).to_bytes(4, "little") + b"[" * 4000, [("too_deep", 1)]),
    ],
    ids=["deep enough", "too deep", "too large", "a deep header"],
)
def test_size_and_nesting_are_limited_whatever_came_before(message, reasons):
    for before in (reading(39, {"flow": 1}), nested(2)):
        assert Run([*readings(rig(39)[["flow"]]), before, message]).reasons == reasons


def test_a_rejection_always_fits_a_kafka_message():
    [rejection] = Run([command("ack", **{"x" * 2_000_000: 1})]).rejections
    assert len(rejection.detail) + len(rejection.message) < 600_000


def test_an_asset_of_a_thousand_sensors_is_taken():
    run = Run([reading(second, {f"s{n}": n for n in range(1000)}) for second in range(40)], guarded=True)
    assert (run.reasons, run.head["count"], len(run.asset.columns)) == ([], 40, 1000)


def test_an_exception_stops_one_asset_until_an_operator_acts(monkeypatch):
    with monkeypatch.context() as patched:
        real = Asset.fit
        patched.setattr(Asset, "fit", lambda self, **options: real(self, **options) if self.name == "other" else 1 / 0)
        with pytest.raises(ZeroDivisionError):
            Run([block(FRAME)])
        run = Run([block(FRAME[:1200]), block(FRAME, "other"), block(FRAME[1200:])], guarded=True)
    run.engine = copy.deepcopy(run.engine)
    assert ([alert.asset for alert in run.alerts], status_of(run.asset).cause) == (["other"], "failed")
    assert run.reasons == [("engine_error", 200 * 6), ("engine_error", 400 * 6)]
    run.feed([command("relearn", learn_for="300s"), block(rig(2400)[1600:])])
    assert status_of(run.asset).state == "monitoring"


def test_a_message_that_raises_is_refused(monkeypatch):
    monkeypatch.setattr(batch, "salvage", lambda message: 1 / 0)
    run = Run([b"{oops", block(rig(40))], guarded=True)
    assert (run.reasons, running(run)) == ([("engine_error", 1)], {"rig"})


def test_a_batch_never_holds_more_than_a_few_fits():
    names, frame = [f"pump-{n}" for n in range(30)], rig(140)[["rpm", "flow"]]
    feeds, engine = [readings(frame, name) for name in names], Run(learn_until=None, learn_for="120s").engine
    records = iter([Message(row, ARRIVAL_MS) for turn in zip(*feeds, strict=True) for row in turn])
    counts, is_cut = [0], True
    while is_cut:
        is_cut = engine.process_some(records, Output.empty())
        counts.append(sum(status_of(asset).score is not None for asset in engine.roster.by_name.values()))
    assert (counts[-1], max(b - a for a, b in pairwise(counts))) == (30, 4)


def test_an_engine_that_is_dropped_frees_its_assets_at_once():
    gc.disable()
    try:
        asset = weakref.ref(Run([block(FRAME)], guarded=True).asset)
        assert asset() is None
    finally:
        gc.enable()


def test_an_asset_that_cannot_be_saved_keeps_its_last_checkpoint_and_stops_no_other():
    run = Run([block(FRAME[:100]), block(FRAME[:100], "other")], guarded=True)
    keeper = Keeper(run.engine.roster, Ledger(Mock(), "group", 0))
    before = keeper.write()
    run.feed([block(FRAME[100:110]), block(FRAME[100:110], "other")]).asset.held_at = 2**70
    after = keeper.write()
    assert (after["rig"] == before["rig"], after["other"] == before["other"]) == (True, False)
    assert status_of(run.asset).cause == "failed"
