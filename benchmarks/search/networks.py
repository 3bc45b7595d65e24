"""Seeded networks of agents with resources, still or with churn, and searches in them."""

from collections.abc import Iterable, Iterator
from itertools import islice
from typing import NamedTuple

import networkx as nx
import numpy as np

from interwoven.pipeline.compiled import Flags, Ints
from interwoven.pipeline.search.relay import Graph, Packets, Policy, Relay
from interwoven.schemas.search import MAX_HOPS

# An agent has as many of these resources as it has peers.
RESOURCES = 25

# A reply is worth this many packets, up to half of those that there are, or the five that a search prints.
WORTH, WANTED = 50, 5

# Before each query, an agent leaves or comes back with these chances, so about one in seven is away. Its peers notice
# with the third, and until then their packets to it are lost.
LEAVING, RETURNING, NOTICING = 0.01, 0.06, 0.2


class Trial(NamedTuple):
    """A query, and the network as it was just then."""

    graph: Graph
    asker: int
    has: Flags  # What is asked for.
    is_up: Flags


class Outcome(NamedTuple):
    """For each query."""

    packets: Ints
    replies: Ints
    available: Ints

    def fitness(self, worth: float = WORTH) -> float:
        return float(np.mean(worth * np.minimum(self.replies, np.maximum(self.available / 2, WANTED)) - self.packets))


def trials(seed: int, agents: int, links: int = 2, churn: bool = False) -> Iterator[Trial]:
    """In a Barabási–Albert graph, where each agent joins with this many links: 1 gives a tree."""
    random, graph = np.random.default_rng(seed), nx.barabasi_albert_graph(agents, links, seed)
    degrees, is_up = np.array([graph.degree(one) for one in range(agents)]), np.ones(agents, bool)
    held, packed = random.random((agents, RESOURCES)).argsort(axis=1) < degrees[:, None], None
    while True:
        if churn:
            _churn(graph, is_up, degrees, random)
        if churn or not packed:
            packed = Graph.of([list(graph[one]) for one in range(agents)])
        asker, has = int(random.choice(np.flatnonzero(is_up))), held[:, random.integers(RESOURCES)] & is_up
        has[asker] = False
        yield Trial(packed, asker, has, is_up.copy())


def _churn(graph: nx.Graph[int], is_up: Flags, degrees: Ints, random: np.random.Generator) -> None:
    """One that comes back takes as many peers as it first had, preferring those that had many."""
    for agent, chance in enumerate(random.random(len(is_up))):
        if is_up[agent]:
            is_up[agent] = chance >= LEAVING or is_up.sum() <= 2
        elif chance < RETURNING + NOTICING:
            graph.remove_edges_from(list(graph.edges(agent)))
            if chance < RETURNING:
                weights = is_up * degrees / (is_up @ degrees)
                peers = random.choice(len(is_up), min(degrees[agent], is_up.sum()), replace=False, p=weights)
                graph.add_edges_from((agent, peer) for peer in peers.tolist())
                is_up[agent] = True


class Searches:
    """Many queries, each in a copy of its network, so that they all run at once."""

    def __init__(self, networks: Iterable[Iterator[Trial]], each: int) -> None:
        graphs, askers, has, is_up = zip(*(one for own in networks for one in islice(own, each)), strict=True)
        sizes = [len(one.sizes) for one in graphs]
        starts = np.cumsum([0, *sizes[:-1]])
        self._graph = Graph(
            np.cumsum(np.concatenate([[0], *(np.diff(one.firsts) for one in graphs)])),
            np.concatenate([one.targets + start for one, start in zip(graphs, starts, strict=True)]),
            np.concatenate([one.sizes for one in graphs]),
        )
        self._askers, self._queries = starts + askers, np.repeat(np.arange(len(sizes)), sizes)
        self._has, self._is_up = np.concatenate(has), np.concatenate(is_up)

    def run(self, policy: Policy, depth: int = MAX_HOPS) -> Outcome:
        relay, arrivals = Relay(self._graph, policy, depth), []
        paths, visited = Packets.first(self._askers, int(self._graph.sizes.max()))
        while len(paths):
            arrives = self._is_up[paths[:, -1]]
            paths, visited = relay.forward(Packets(paths[arrives], visited[arrives]))
            arrivals.append(paths[:, -1])
        counted = np.concatenate(arrivals), relay.seen & self._has, self._has
        return Outcome(*(np.bincount(self._queries[which], minlength=len(self._askers)) for which in counted))
