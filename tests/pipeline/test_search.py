"""Signatures, forwarding policies and what one agent answers."""

from collections import deque
from itertools import pairwise

import networkx as nx
import numpy as np
import pytest
from msgspec import structs

from benchmarks.search.__main__ import outcomes, plain_breadth_first, ratios
from benchmarks.search.networks import Searches, Trial, trials
from benchmarks.search.training import extracted
from interwoven.pipeline.lexicon.privacy import Privacy
from interwoven.pipeline.search import archive as archives
from interwoven.pipeline.search.archive import Archive, Past, signature_of
from interwoven.pipeline.search.policies import POLICIES, by_rules
from interwoven.pipeline.search.relay import Graph
from interwoven.pipeline.search.responder import Responder
from interwoven.schemas.alert import Alert
from interwoven.schemas.fleet import FleetSettings
from interwoven.schemas.search import Query
from tests.feeds import at, biased, monitored, paging, rig

BLANK = {"id": "a", "asset": "x", "kind": "relation_broken", "severity": "warning", "fired_at": at(0), "onset": at(0)}
BLANK |= {"suspects": ("x",), "summary": "", "evidence": ()}


def incident(sensor, by, seed=0, names=str, **changes):
    [alert] = paging(monitored(biased(rig(seed=seed), sensor, by, 1200, 1300).rename(columns=names)))
    return structs.replace(alert, **changes)


def archive_of(*alerts, revision=1, archive=None):
    archive = archive or Archive("site")
    for alert in alerts:
        archive.add(alert, revision)
    return archive


def test_the_same_fault_is_closest_however_its_sensor_is_spelled_and_another_is_no_match():
    past = [
        incident("flow", -3, 1, id="low"),
        incident("flow", 5, 2, str.upper, id="high"),
        incident("heat", 3, id="x"),
    ]
    asked = incident("flow", 3, id="asked")
    found = archive_of(*past, asked).matches(signature_of(asked), "asked", 5)
    assert (found[0].id, {one.id for one in found} <= {"high", "low"}) == ("high", True)


def test_a_note_is_kept_through_repeats_and_outlasts_newer_incidents_without_one(monkeypatch):
    monkeypatch.setattr(archives, "MOST_INCIDENTS", 20)
    alert = incident("flow", 3)
    archive = archive_of(alert, archive=archive_of(structs.replace(alert, note="seal"), revision=2))
    archive_of(*(structs.replace(alert, id=str(n), fired_at=at(2000 + n)) for n in range(50)), archive=archive)
    assert (len(archive.by_name), [one.note for one in archive.matches(signature_of(alert), "", 2)]) == (
        20,
        ["seal", ""],
    )


def test_private_words_are_in_neither_a_question_nor_an_answer():
    alert, privacy = incident("flow", 3, note="ask ACME"), Privacy(["acme", "rpm"])
    archive = archive_of(alert, structs.replace(alert, id="2", asset="acme-1"), incident("rpm", 90, id="3"))
    [found] = archive.matches(signature_of(alert) | signature_of(incident("rpm", 90)), "", 5, privacy)
    assert (found.id, found.note, "rpm" in repr(found), "rpm" in alert.summary) == (alert.id, "(withheld)", False, True)
    responder = Responder(FleetSettings(name="a", peers=("b", "typo"), private=("acme", "rpm")), archive)
    told, *declined = (
        responder.answer(Query(id=one, path=("a",), alert=one), {"a": ["b"], "b": ["a"]})
        for one in (alert.id, "2", "3", "nope")
    )
    assert ("rpm" in str(signature_of(alert)), "rpm" in repr(told), "flow" in str(told[1].signature)) == (1, 0, 1)
    assert ([one.declined for [one] in declined], told[0].unlinked) == (["private", "private", "unknown"], ("typo",))


def live(graph, asker, policy, depth=7):
    """The paths of the packets, with one responder for each agent."""
    network = {f"{one:03}": [f"{peer:03}" for peer in graph[one]] for one in graph}
    known = Archive("site")
    known.put("a", Past(1, Alert(**BLANK), {"kind": 1}))
    agents = {name: Responder(FleetSettings(name=name), known) for name in network}
    waiting, paths = (
        deque([Query(id="q", path=(f"{asker:03}",), alert="a", signature={}, policy=policy, depth=depth)]),
        [],
    )
    while waiting:
        _, *onward = agents[waiting[0].path[-1]].answer(waiting.popleft(), network)
        waiting += onward
        paths += [one.path for one in onward]
    return paths


@pytest.mark.parametrize("policy", POLICIES)
def test_live_agents_send_the_packets_that_the_simulation_counts(policy):
    graph, everyone = nx.barabasi_albert_graph(60, 2, 7), np.ones(60, bool)
    packed = Graph.of([list(graph[one]) for one in range(60)])
    found = Searches([(Trial(packed, asker, np.arange(60) != asker, everyone) for asker in range(60))], 12).run(
        POLICIES[policy]
    )
    sent = [live(graph, asker, policy) for asker in range(12)]
    assert found.packets.tolist() == list(map(len, sent))
    assert found.replies.tolist() == [len({one[-1] for one in own} - {own[0][0]}) for own in sent]


@pytest.mark.parametrize("depth", [1, 2, 3])
def test_breadth_first_reaches_all_within_its_depth_with_no_more_packets_than_the_papers(depth):
    graph = nx.barabasi_albert_graph(50, 2, 1)
    hops, paths = nx.single_source_shortest_path_length(graph, 30, depth), live(graph, 30, "bfs", depth)
    assert {int(one[-1]) for one in paths} == hops.keys() - {30}
    everyone = np.ones(50, bool)
    trial = Trial(Graph.of([list(graph[one]) for one in range(50)]), 30, everyone, everyone)
    [plain] = Searches([iter([trial])], 1).run(plain_breadth_first, depth).packets
    assert len(paths) <= plain == 1 + sum(graph.degree(one) - 1 for one, far in hops.items() if far < depth)


def test_by_default_every_agent_of_a_small_network_is_asked_and_no_link_is_used_twice():
    for graph in (nx.path_graph(8), nx.cycle_graph(9), nx.complete_graph(6), nx.star_graph(20)):
        paths = live(graph, 0, None)
        assert {int(one[-1]) for one in paths} | {0} == set(graph)
        assert len({one[-2:] for one in paths}) == len(paths)
        assert all(graph.has_edge(*map(int, link)) for one in paths for link in pairwise(one))


def test_a_packet_from_an_agent_that_is_no_peer_gets_no_answer():
    responder, network = Responder(FleetSettings(name="a"), Archive("a")), {"a": ["b"], "b": ["a", "c"], "c": ["b"]}
    asked = [Query(id="q", path=(*path, "a"), alert="x", signature={}) for path in ("c", "z", "zb", "cb")]
    assert [len(responder.answer(one, network)) for one in asked] == [0, 0, 0, 1]


def test_the_trained_policies_meet_their_targets_on_networks_that_they_never_saw():
    assert [name for name, (ratio, target) in ratios(outcomes()).items() if ratio < target] == []


def test_with_churn_some_agents_are_away_and_packets_to_them_are_lost():
    still, moving = (Searches([trials(0, 100, churn=churn)], 100).run(POLICIES["bfs"]) for churn in (False, True))
    assert still.replies.tolist() == still.available.tolist()
    assert 0.7 * still.available.sum() < moving.replies.sum() <= moving.available.sum() < 0.95 * still.available.sum()


def test_rules_that_are_extracted_from_a_known_policy_are_that_policy():
    def hubs(inputs):
        return (inputs["to_visited"] == 0) & (inputs["target_peers"] > 5)

    rules, _ = extracted(hubs)
    assert [{str(clause) for clause in one.clauses} for one in rules] == [{"to_visited < 0.5", "target_peers > 5.5"}]
    assert by_rules(rules, {"to_visited": np.array([0, 0, 1]), "target_peers": np.array([9, 2, 9])}).tolist() == [
        1,
        0,
        0,
    ]
