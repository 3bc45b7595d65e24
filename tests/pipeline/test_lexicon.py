"""Words, pages, their fusion and peers."""

import json

import msgspec
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec import structs

from interwoven.pipeline.lexicon.fusion import fuse_pages, respelled
from interwoven.pipeline.lexicon.library import Library
from interwoven.pipeline.lexicon.privacy import Privacy
from interwoven.pipeline.lexicon.samples import Samples
from interwoven.pipeline.lexicon.siblings import siblings_in
from interwoven.pipeline.lexicon.study import Author, Comparison, Steps
from interwoven.pipeline.summaries.summariser import Summariser
from interwoven.schemas.fleet import FleetSettings
from interwoven.schemas.knowledge import Card, Page
from interwoven.schemas.summary import Summary
from interwoven.schemas.times import DAY, MINUTE, SECOND, to_micros
from tests.feeds import Run, at, block, loads, pump, readings, rig

STEP = 10 * MINUTE


def summary(asset="a", first=0, events=(), **samples):
    rows = len(next(iter(samples.values()), ()))
    samples = {name: list(own) for name, own in samples.items()}
    return Summary(asset=asset, moments=[STEP * (first + n) for n in range(rows)], samples=samples, events=list(events))


def pages_of(*summaries, window=1024, **keys):
    fleet, samples = FleetSettings(**keys), Samples(window, 1000)
    author = Author(fleet, samples, Privacy(fleet.private))
    for one in summaries:
        samples.add(one, 0)
        author.rewrite(one.asset)
    return author.pages


def sampled(messages, batch):
    run, samples = Run(), Samples(1024, 1000)
    run.engine.summariser = Summariser(run.engine.roster, 10 * SECOND)
    for first in range(0, len(messages), batch):
        for one in run.feed(messages[first : first + batch]).engine.summariser.take():
            samples.add(msgspec.json.decode(msgspec.json.encode(one), type=Summary), 0)
    return samples.by_name["rig"]


def test_a_sample_is_the_first_frame_of_each_period_however_the_readings_are_batched():
    frame = (
        rig(400)
        .iloc[3:]
        .assign(mode=np.repeat(["RUN", "EASY"], [205, 195])[3:])
        .drop(index=[at(n) for n in range(95, 125)])
    )
    found, rows = sampled(readings(frame), 7), [3, *range(10, 100, 10), *range(130, 400, 10)]
    assert found == sampled(readings(frame), 1000)
    assert found.times.tolist() == [to_micros(at(row // 10 * 10)) for row in rows]
    columns = dict(zip(found.sensors, found.values.T, strict=True))
    assert columns["flow"] == pytest.approx(frame["flow"][[at(row) for row in rows]].to_numpy())
    assert [found.sensors["mode"][int(code)] for code in columns["mode"]] == [
        "RUN" if n < 205 else "EASY" for n in rows
    ]


def test_a_stop_is_not_sampled():
    found = sampled([block(pump(np.tile(np.repeat([1, 0], [300, 100]), 5) * loads(2000)))], 1)
    assert (len(found.times), found.values[:, list(found.sensors).index("speed")].min() > 500) == (
        pytest.approx(150, abs=6),
        True,
    )


def test_the_window_is_bounded_repeats_change_nothing_and_a_dead_sensor_goes():
    parts = [summary(first=0, x=[1, 2, 3], gone=[5, 6, 5]), summary(first=2, x=[9, 4, 1]), summary(first=5, x=[2, 7])]
    [page] = pages_of(*parts, *parts, window=4).values()
    assert ((page.times // STEP).tolist(), {name: one.values.tolist() for name, one in page.sensors.items()}) == (
        [3, 4, 5, 6],
        {"x": [4, 1, 2, 7]},
    )


def test_an_asset_past_the_limit_waits_until_another_has_been_silent_for_a_day():
    samples = Samples(10, 5)
    assert [samples.add(summary(name, x=[1], y=[2]), heard) for name, heard in [("a", 0), ("b", 9), ("b", DAY)]] == [
        True,
        False,
        True,
    ]
    assert list(samples.by_name) == ["b"]


def test_ranges_keep_a_wild_value_apart_without_losing_the_rest_and_a_counter_has_none():
    values = [*np.random.default_rng(0).normal(100, 1, 999).tolist(), -9999]
    [page] = pages_of(summary(x=values, hours=range(1000))).values()
    told = page.sensors["x"].values
    assert (list(page.sensors), told[-1], np.median(np.abs(told - values)) < 0.02) == (["x"], -9999, True)


def test_event_text_becomes_pairs_of_words_at_its_moment():
    events = [(STEP + 5, "Oil pressure LOW (E 17)"), (3 * STEP, "oil_pressure high"), (3 * STEP + 1, "Reset")]
    [page] = pages_of(summary(x=[1, 2, 1], events=events)).values()
    assert {name: one.places.tolist() for name, one in page.phrases.items()} == {
        "oil pressure": [0, 1, 0, 1],
        "pressure low": [0, 1, 0, 0],
        "low e": [0, 1, 0, 0],
        "pressure high": [0, 0, 0, 1],
        "reset": [0, 0, 0, 1],
    }


def test_no_private_sensor_state_event_or_asset_is_on_a_page():
    events = [(0, "batch for ACME started"), (STEP, "door open")]
    own = summary(
        x=[1, 2],
        Dose_Acme=[1, 2],
        AcmeFlow=[1, 2],
        acme2=[1, 2],
        recipe_7=[3, 4],
        job=["acme 12", "plain"],
        events=events,
    )
    pages = pages_of(own, summary("lab/acme-rig", x=[1, 2]), private=("acme", "recipe*"))
    text = msgspec.json.encode(pages).decode().lower()
    assert [word for word in ("acme", "recipe", "batch") if word in text] == []
    assert (list(pages["a"].sensors), pages["a"].sensors["job"].states, list(pages["a"].phrases)) == (
        ["job", "x"],
        ("plain",),
        ["door open"],
    )


def test_the_parts_of_a_system_are_linked_by_their_moments_across_agents():
    engine = pages_of(
        summary("ship-1/engine", temp=[1, 2, 3]), summary("ship-10/engine", temp=[1]), systems=("ship-1",)
    )
    power = pages_of(summary("ship-1/power", first=2, volts=[7, 8]), systems=("ship-*",), name="other")
    fused = fuse_pages([*engine.values(), *power.values()])
    assert list(fused) == ["ship-1", "ship-10/engine"]
    assert {name: np.nan_to_num(one.values).tolist() for name, one in fused["ship-1"].sensors.items()} == {
        "engine.temp": [1, 2, 3, 0],
        "power.volts": [0, 0, 7, 8],
    }


def test_one_name_at_two_sites_is_two_machines_and_two_spellings_are_one_sensor():
    [one], [other] = (pages_of(summary("pump-1", **{name: [1, 2]})).values() for name in ("OilTemp", "oil_temp"))
    pages = [
        structs.replace(one, site="north"),
        structs.replace(other, site="south"),
        structs.replace(one, asset="pump-2"),
    ]
    fused = respelled(fuse_pages(pages))
    assert {name: list(page.sensors) for name, page in fused.items()} == {
        name: ["OilTemp"] for name in ("north/pump-1", "south/pump-1", "pump-2")
    }
    assert list(siblings_in(fused, FleetSettings())) == ["pump"]


def test_siblings_are_those_with_mostly_the_same_sensors_unless_the_settings_say():
    sets = {"pump-1": "abcdef", "pump-2": "abcdef", "P9": "abcde", "fan-1": "axyz", "fan-2": "axyz", "big-1": "abcdef"}
    pages = pages_of(*(summary(name, **{sensor: [1] for sensor in own}) for name, own in sets.items()))
    assert siblings_in(pages, FleetSettings(siblings={"large": ("big-*",)})) == {
        "large": ["big-1"],
        "pump": ["P9", "pump-1", "pump-2"],
        "fan": ["fan-1", "fan-2"],
    }
    many = pages_of(*(summary(f"p{number}", x=[1]) for number in range(130)))
    assert [len(one) for one in siblings_in(many, FleetSettings()).values()] == [43, 43, 44]


def page(agent, revision=1, asset=None):
    [made] = pages_of(summary(asset or f"of-{agent}", x=[revision, 0]), name=agent).values()
    return structs.replace(made, revision=revision)


@given(st.sets(st.tuples(st.sampled_from("abcde"), st.sampled_from("abcde"))), st.randoms())
def test_an_agent_ends_with_what_recursive_fusion_would_give_in_any_order_and_with_repeats(listed, random):
    peers = {name: tuple(other for one, other in sorted(listed) if one == name != other) for name in "abcde"}
    known = {name: {name} for name in peers}
    for _ in peers:
        known = {
            name: own.union(*(known[one] for one in peers[name] if name in peers[one])) for name, own in known.items()
        }
    told = [
        one for name in "bcde" for one in (Card(agent=name, written=0), Card(agent=name, written=1, peers=peers[name]))
    ]
    told = 2 * [*told, *(page(name, revision) for name in "bcde" for revision in (1, 2))]
    random.shuffle(told)
    library = Library(FleetSettings(name="a", peers=peers["a"]))
    assert all(map(library.add, told))
    assert library.pages() == [page(name, 2) for name in sorted(known["a"] - {"a"})]


def test_knowledge_is_bounded_and_that_of_an_agent_long_gone_makes_room():
    library = Library(FleetSettings(name="a", peers=("b", "c", "d"), max_sampled=1))
    for name, written, peers in (("b", 0, ("a",)), ("c", 7 * DAY, ("a",)), ("d", 7 * DAY, ())):
        library.add(Card(agent=name, written=written, peers=peers))
    assert [library.add(one) for one in (page("b"), page("b", asset="x"), page("c"), page("b", 2))] == [1, 1, 0, 1]
    library.expire(8 * DAY)
    assert (library.add(page("c")), library.pages()) == (True, [page("c")])
    assert list(map(library.link, "bcd")) == ["absent", "linked", "one_sided"]


@pytest.mark.parametrize(
    "change",
    [
        {"moments": ""},
        {"moments": "AAAA"},
        {"moments": "A" * 22 + "=="},
        {"sensors": {"x": {"codes": "AQk=", "levels": "AACAPw=="}}},
        {"sensors": {"x": {"codes": "AQ==", "levels": "AACAPw=="}}},
        {"sensors": {"x": {"codes": "AQE=", "levels": "AADAfw=="}}},
        {"version": 2},
    ],
    ids=["no moment", "part of one", "equal ones", "unknown code", "short", "NaN", "newer"],
)
def test_a_page_that_could_not_be_scored_is_refused(change):
    with pytest.raises(msgspec.ValidationError):
        msgspec.json.decode(json.dumps(json.loads(msgspec.json.encode(page("a"))) | change), type=Page)


_cells = st.one_of(
    *(st.lists(st.sampled_from([None, *own]), min_size=24, max_size=24) for own in ([0, 1, -1e30, 1e-30], "ab"))
)
_assets = st.tuples(st.dictionaries(st.sampled_from("xyz"), _cells), st.integers(1, 24), st.sampled_from(["", "a b c"]))


@settings(max_examples=60)
@given(st.lists(_assets, min_size=1, max_size=4))
def test_any_fleet_gets_finite_values_that_are_the_sum_of_their_parts(assets):
    summaries = (
        summary(f"m{at}", events=[(0, text)], **{name: cells[:rows] for name, cells in columns.items()})
        for at, (columns, rows, text) in enumerate(assets)
    )
    pages, comparison = pages_of(*summaries), Comparison(FleetSettings(siblings={"all": ("*",)}), Steps())
    list(comparison.update(list(pages.values())))
    assert {one.asset for one in comparison.latest.assets} == pages.keys()
    for one in comparison.latest.assets:
        assert 1000 > one.value == pytest.approx(one.popular + one.emerging + one.anomalous)
