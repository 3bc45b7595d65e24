"""Passes a query's packets on, for one live agent or for thousands of simulated ones at once."""

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from interwoven.pipeline.compiled import Flags, Floats, Ints
from interwoven.schemas.search import MAX_HOPS

# A policy is given each of these for some pairs of a packet and a peer, and says where the packet goes.
COUNTS = ("hops", "agents", "own_peers", "sender_peers", "target_peers", "target_rank")
FLAGS = ("to_sender", "to_visited", "seen_before")

type Policy = Callable[[Mapping[str, Floats]], Flags]


class Graph(NamedTuple):
    """Agent i's peers are targets[firsts[i]:firsts[i + 1]], those with the most peers first."""

    firsts: Ints
    targets: Ints
    sizes: Ints  # Of each agent's network.

    @classmethod
    def of(cls, peers: Sequence[Sequence[int]]) -> Graph:
        ranked = [one for own in peers for one in sorted(own, key=lambda one: (-len(peers[one]), one))]
        return cls(np.cumsum([0, *map(len, peers)]), np.array(ranked, np.int64), np.full(len(peers), len(peers)))


class Packets(NamedTuple):
    """In the order of their arrival."""

    paths: Ints  # [packet, hop]
    visited: Flags  # [packet, agent modulo the width]: those on its path, and those that they sent it to.

    @classmethod
    def first(cls, askers: Ints, width: int) -> Packets:
        return cls(askers[:, None], askers[:, None] % width == np.arange(width))


class Relay:
    """No link carries a query twice the same way, so a search ends whatever the policy."""

    def __init__(self, graph: Graph, policy: Policy, depth: int = MAX_HOPS) -> None:
        self._graph, self._policy, self._depth, self._degrees = graph, policy, depth, np.diff(graph.firsts)
        self.seen, self._sent = np.zeros(len(graph.sizes), bool), np.zeros(len(graph.targets), bool)

    def forward(self, arrived: Packets) -> Packets:
        (firsts, targets, sizes), (paths, visited), degrees = self._graph, arrived, self._degrees
        agents, hops, width = paths[:, -1], paths.shape[1] - 1, visited.shape[1]
        is_again, (distinct, earliest) = np.ones(len(paths), bool), np.unique(agents, return_index=True)
        is_again[earliest], self.seen[distinct] = self.seen[distinct], True
        counts = degrees[agents] * (hops < self._depth)
        packets = np.repeat(np.arange(len(paths)), counts)
        ranks = np.arange(len(packets)) - (counts.cumsum() - counts)[packets]
        links = firsts[agents[packets]] + ranks
        packets, ranks, links = (one[~self._sent[links]] for one in (packets, ranks, links))
        here, sender, there = agents[packets], paths[packets, max(hops - 1, 0)], targets[links]
        inputs = (
            *(np.full(len(here), hops), sizes[here], degrees[here], degrees[sender], degrees[there], ranks + 1),
            *(there == sender, visited[packets, there % width], is_again[packets]),
        )
        chosen = np.flatnonzero(self._policy(dict(zip(COUNTS + FLAGS, np.array(inputs, "f4"), strict=True))))
        chosen = np.sort(chosen[np.unique(links[chosen], return_index=True)[1]])
        packets, there, visited = packets[chosen], there[chosen], visited.copy()
        self._sent[links[chosen]], visited[packets, there % width] = True, True
        return Packets(np.column_stack([paths[packets], there]), visited[packets])
