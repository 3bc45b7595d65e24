"""What one agent does with a packet: it looks in its own archive, and passes the packet on."""

from collections import OrderedDict
from collections.abc import Mapping

import numpy as np
from msgspec import structs

from interwoven.pipeline.lexicon.privacy import Privacy
from interwoven.pipeline.search.archive import Archive
from interwoven.pipeline.search.policies import POLICIES, best_for
from interwoven.pipeline.search.relay import Graph, Packets, Relay
from interwoven.schemas.fleet import FleetSettings
from interwoven.schemas.search import Query, Reply

# Searches that are remembered. One lasts seconds.
MOST_SEARCHES = 256


class Responder:
    def __init__(self, settings: FleetSettings, archive: Archive) -> None:
        self._name, self._peers, self._archive = settings.name, settings.peers, archive
        self._privacy = Privacy(settings.private)
        self._relays: OrderedDict[str, tuple[list[str], Relay]] = OrderedDict()

    def answer(self, query: Query, network: Mapping[str, list[str]]) -> list[Query | Reply]:
        """`network` has the peers of each agent. A packet for another, or from one that is no peer, gets nothing."""
        if query.path[-1] != self._name:
            return []
        unlinked = tuple(one for one in self._peers if one not in network[self._name])
        reply = Reply(id=query.id, path=query.path, matches=[], forwarded=(), agents=len(network), unlinked=unlinked)
        if len(query.path) == 1:
            past = self._archive.by_name.get(query.alert)
            if not (signature := past and past.told(self._privacy)):
                return [structs.replace(reply, declined="private" if past else "unknown")]
            query = structs.replace(query, signature=signature)
        if query.id not in self._relays:
            places = {name: at for at, name in enumerate(sorted(network))}
            graph = Graph.of([[places[peer] for peer in network[name]] for name in places])
            self._relays[query.id] = (
                list(places),
                Relay(graph, POLICIES[query.policy or best_for(len(places))], query.depth),
            )
            if len(self._relays) > MOST_SEARCHES:
                self._relays.popitem(last=False)
        names, relay = self._relays[query.id]
        if not set(query.path) <= set(names) or (query.path[:-1] and query.path[-2] not in network[self._name]):
            return []
        is_new, hops = not relay.seen[names.index(self._name)], len(query.path) - 1
        told = [*query.visited, *query.path]
        paths, _ = relay.forward(Packets(np.array([list(map(names.index, query.path))]), np.isin([names], told)))
        peers = tuple(names[at] for at in paths[:, -1])
        found = self._archive.matches(query.signature, query.alert, query.most, self._privacy) if is_new else []
        matches = [structs.replace(one, hops=hops) for one in found]
        reply = structs.replace(reply, matches=matches, forwarded=peers)
        visited = tuple(sorted({*told, *peers}))
        return [reply, *(structs.replace(query, path=(*query.path, peer), visited=visited) for peer in peers)]
