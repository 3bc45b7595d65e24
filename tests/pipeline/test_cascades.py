"""What the fleet agent learns from statuses."""

import numpy as np
import pytest

from benchmarks import cascades
from interwoven.pipeline.cascades.hazards import learn
from interwoven.pipeline.fleet.cascades import CascadeStudy
from interwoven.pipeline.fleet.tracks import Room, Tracks
from interwoven.producers.simulator.line import next_jams
from interwoven.schemas.fleet import FleetSettings
from interwoven.schemas.summary import Summary
from interwoven.schemas.times import DAY, HOUR, MINUTE


def tracked(incidents, now, fleet):
    """`incidents` has each asset's starts and lengths. The last may still be open."""
    tracks = Tracks(fleet, Room(0, 0))
    for name, own in incidents.items():
        changes = [one for start, length in own for one in [(start, "incident"), (start + length, "healthy")]]
        changes = [(0, "healthy"), *(one for one in changes if one[0] <= now)]
        tracks.add(Summary(asset=name, statuses=[*changes, (now, changes[-1][1])]), now)
    return tracks


def outlooks(incidents, now, **settings):
    fleet = FleetSettings(**settings)
    study = CascadeStudy(fleet, tracked(incidents, now, fleet))
    list(study.update(now))
    return study


def chain(count, lasting=10 * HOUR):
    """Every other day the compressor fails. The dryer follows seven times in ten, and the packer follows the dryer."""
    starts = [(2 * day + 1) * DAY for day in range(count)]
    followed = [start for number, start in enumerate(starts) if number % 10 not in (2, 5, 8)]
    return {
        "compressor": [(start, lasting) for start in starts],
        "dryer": [(start + 5 * MINUTE, HOUR) for start in followed],
        "packer": [(start + 9 * MINUTE, HOUR) for start in followed],
        "boiler": [(int(start), HOUR) for start in np.arange(0.7, 2 * count, 3.1) * DAY],
    }


@pytest.mark.parametrize("advance", [next_jams, cascades.network(3)], ids=["line", "influence model"])
def test_the_risk_gets_most_of_the_true_models_gain_on_cascades_that_it_has_not_seen(advance):
    scores = cascades.scored(advance, seed=3, tested=30_000)
    assert scores.learned < scores.apart > scores.true
    assert scores.share(scores.learned) >= 0.8


def test_the_risk_rises_when_the_compressor_fails_and_falls_once_nothing_has_followed():
    def risks(after):
        return {name: one.risk for name, one in outlooks(chain(33), 65 * DAY + after).latest.items()}

    before, fresh, later = risks(-HOUR), risks(MINUTE), risks(3 * HOUR)
    assert (fresh["compressor"], 0.6 < fresh["packer"] < fresh["dryer"] < 0.9) == (None, True)
    assert max(before["dryer"], later["dryer"], fresh["boiler"]) < 0.05
    found = outlooks(chain(33), 66 * DAY).latest
    assert {name: [one.source for one in own.influencers] for name, own in found.items()} == {
        "compressor": [],
        "dryer": ["compressor"],
        "packer": ["dryer"],
        "boiler": [],
    }


def test_a_burst_is_traced_to_its_first_incident_even_once_that_is_over():
    found = outlooks(chain(31, lasting=20 * MINUTE), 61 * DAY + 30 * MINUTE).latest
    assert {name: one.origin and one.origin[:2] for name, one in found.items()} == {
        "compressor": None,
        "dryer": (61 * DAY, "compressor"),
        "packer": (61 * DAY, "compressor"),
        "boiler": None,
    }
    assert found["packer"].origin.chance > 0.9


def test_with_too_few_incidents_there_is_no_guess_but_a_known_topology_names_the_origin():
    found = outlooks(chain(4), 8 * DAY).latest
    assert {(one.cause, one.risk, one.usual_risk, len(one.influencers)) for one in found.values()} == {
        ("too_few_incidents", None, None, 0)
    }
    now, feeds = DAY + 10 * MINUTE, {"compressor": ("dryer",), "dryer": ("pack*",)}
    assert {one.origin for one in outlooks(chain(1), now).latest.values()} == {None}
    assert outlooks(chain(1), now, feeds=feeds).latest["packer"].origin.asset == "compressor"
    at_once = dict.fromkeys(("packer", "dryer", "compressor"), ((DAY, HOUR),))
    assert {one.origin.asset for one in outlooks(at_once, now, feeds=feeds).latest.values()} == {"compressor"}


def test_assets_that_fail_by_themselves_seldom_get_an_influencer():
    rng = np.random.default_rng(0)
    incidents = {
        f"m-{at}": [(int(start), 2 * HOUR) for start in np.cumsum(rng.exponential(3 * DAY, 40) + 3 * HOUR)]
        for at in range(60)
    }
    found = outlooks(incidents, 90 * DAY).latest
    assert sum(len(one.influencers) for one in found.values()) <= 2
    assert np.mean([one.usual_risk for one in found.values()]) == pytest.approx(1 / 73, rel=0.1)


def test_a_silent_asset_has_no_risk():
    study = outlooks(chain(30), 60 * DAY)
    assert {one.cause for one in study.latest.values()} == {"forecast"}
    assert {(one.cause, one.risk) for one in study.outlooks(60 * DAY + HOUR).values()} == {("silent", None)}


def test_an_exception_in_learning_one_asset_is_shown_and_the_others_go_on(monkeypatch):
    def fails_on_the_compressor(own, neighbours, *rest):
        return learn(own, neighbours, *rest) if "compressor" in neighbours else 1 / 0

    now, failures = 61 * DAY + 30 * MINUTE, []
    tracks = tracked(chain(31), now, fleet := FleetSettings())
    study = CascadeStudy(fleet, tracks, lambda name, error: failures.append((name, type(error))))
    with monkeypatch.context() as patch:
        patch.setattr("interwoven.pipeline.fleet.cascades.learn", fails_on_the_compressor)
        for _ in range(2):
            list(study.update(now))
            causes = {name: one.cause for name, one in study.latest.items()}
            assert causes == {"compressor": "failed", "dryer": "incident", "packer": "incident", "boiler": "forecast"}
        assert failures == [("compressor", ZeroDivisionError)]
        with pytest.raises(ZeroDivisionError):
            outlooks(chain(31), now)
    tracks.add(Summary(asset="compressor", statuses=[(now + MINUTE, "healthy")]), now)
    list(study.update(now))
    assert study.latest["compressor"].cause == "forecast"
