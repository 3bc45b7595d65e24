"""The cards and pages that an agent has read, and which of them reach it along the peer lists.

Fusing what peers have fused, again and again, ends in the union of the pages of all the agents that are linked. That
is taken here in one step, so no page is copied, and neither a cycle nor a stopped agent on the way makes a difference.
"""

from typing import Literal

from interwoven.schemas.fleet import FleetSettings
from interwoven.schemas.knowledge import Card, Page
from interwoven.schemas.times import DAY

# An agent that has written nothing for this long is gone, and its knowledge with it.
GONE_TIME = 7 * DAY

# Cards that are kept. Whoever may write to the topic can invent agents.
MOST_AGENTS = 1000

# Other agents' pages may have this many times the sensors that an agent may sample itself.
OTHERS = 4

Link = Literal["linked", "absent", "one_sided"]


class Library:
    def __init__(self, settings: FleetSettings) -> None:
        self._name, self._peers, self._room = settings.name, settings.peers, OTHERS * settings.max_sampled
        self.cards: dict[str, Card] = {}
        self._pages: dict[tuple[str, str], Page] = {}

    def add(self, told: Card | Page) -> bool:
        """A repeat or an older one changes nothing. Returns whether there was room."""
        if isinstance(told, Card):
            if told.agent not in self.cards and len(self.cards) >= MOST_AGENTS:
                return False
            self.cards[told.agent] = max(self.cards.get(told.agent, told), told, key=lambda card: card.written)
            return True
        known = self._pages.get((told.agent, told.asset))
        if not known or told.revision > known.revision:
            if _size(told) - _size(known) > self._room:
                return False
            self._pages[told.agent, told.asset], self._room = told, self._room - _size(told) + _size(known)
        return True

    def withdraw(self, agent: str, asset: str) -> None:
        """A page or, without an asset, the card."""
        self._room += _size(self._pages.pop((agent, asset), None))
        if not asset:
            self.cards.pop(agent, None)

    def expire(self, now: int) -> None:
        gone = {agent for agent, card in self.cards.items() if now - card.written > GONE_TIME}
        for key in [*(key for key in self._pages if key[0] in gone), *((agent, "") for agent in gone)]:
            self.withdraw(*key)

    def link(self, peer: str) -> Link:
        return "absent" if peer not in self.cards else "linked" if self._name in self._listed(peer) else "one_sided"

    def network(self) -> dict[str, list[str]]:
        """The peers of each agent that can be reached. Two are peers if each lists the other."""
        found, waiting = dict[str, list[str]](), [self._name]
        while waiting:
            if (agent := waiting.pop()) not in found:
                found[agent] = sorted({one for one in self._listed(agent) if agent in self._listed(one)} - {agent})
                waiting += found[agent]
        return found

    def pages(self) -> list[Page]:
        """Of the other agents that can be reached."""
        others = self.network().keys() - {self._name}
        return [page for key, page in sorted(self._pages.items()) if key[0] in others]

    def _listed(self, agent: str) -> tuple[str, ...]:
        return self._peers if agent == self._name else card.peers if (card := self.cards.get(agent)) else ()


def _size(page: Page | None) -> int:
    """In sensors of 1,024 moments."""
    return (len(page.sensors) + len(page.phrases) + 1) * -(-len(page.times) // 1024) if page else 0
