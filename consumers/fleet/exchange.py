"""Publishes an agent's pages, takes in those of other agents, and compares siblings by them all."""

import logging
import time
from collections.abc import Iterator

import msgspec
from msgspec import structs

from interwoven.consumers.fleet.chore import aside
from interwoven.consumers.fleet.post import Outbox
from interwoven.pipeline.containment import OnFailure, contained
from interwoven.pipeline.lexicon.library import Library, Link
from interwoven.pipeline.lexicon.privacy import Privacy
from interwoven.pipeline.lexicon.samples import Samples
from interwoven.pipeline.lexicon.standing import Standing
from interwoven.pipeline.lexicon.study import Author, Comparison, Steps
from interwoven.schemas.errors import InterwovenError
from interwoven.schemas.knowledge import Card, Page
from interwoven.schemas.settings import Settings
from interwoven.schemas.times import MINUTE

log = logging.getLogger(__name__)

_LINKS = {"linked": "is linked", "absent": "has not been heard", "one_sided": "does not list this agent as its peer"}

# Between two cards. One that is three times as old is of an agent that has stopped.
CARD_TIME = 10 * MINUTE

# Pages that are sent between two polls.
PAGES_AT_ONCE = 32


class Exchange:
    """A card's key is its agent. A page's is its agent, a slash and its asset."""

    def __init__(self, settings: Settings, samples: Samples, steps: Steps, on_failure: OnFailure[str]) -> None:
        self._fleet, self._samples, self._on_failure = settings.fleet, samples, on_failure
        self._site = settings.topic_prefix
        self.library, self.outbox = Library(fleet := settings.fleet), Outbox(settings, settings.topics.knowledge)
        self._public = Author(fleet, samples, Privacy(fleet.private), self._site)
        self._whole = Author(fleet, samples, Privacy(()), self._site) if fleet.private else None
        self.shared = Comparison(fleet, steps, on_failure)
        self._private = Comparison(fleet, steps, on_failure, like=self.shared)
        self.privately: list[Standing] = []  # Its own assets that have private words, scored with them.
        self._published: dict[str, Page] = {}
        self._namesake: Card | None = None  # The latest card under its name, if another site wrote that.
        self._links: dict[str, Link] = {}
        self._revision, self._carded_at, self._has_card, self._has_begun = 0, 0, False, False

    def take(self, told: Card | Page) -> bool:
        """Returns whether there was room. What it had published before a start need not be sent again."""
        if told.agent != self._fleet.name:
            return self.library.add(told)
        if isinstance(told, Card):
            self._namesake = told if told.site != self._site else None
            if self._namesake and self._has_begun and self._fleet.peers:
                log.error("%s", self._clash(told), extra={"event": "namesake"})
        if not self._has_begun:
            self._revision = max(self._revision, told.written if isinstance(told, Card) else told.revision)
            self._has_card |= isinstance(told, Card)
            self._published |= {told.asset: structs.replace(told, revision=0)} if isinstance(told, Page) else {}
        return True

    def withdraw(self, key: str) -> None:
        agent, _, asset = key.partition("/")
        if agent != self._fleet.name:
            self.library.withdraw(agent, asset)
        elif not self._has_begun:
            self._published.pop(asset, None)
            self._has_card, self._namesake = (self._has_card, self._namesake) if asset else (False, None)

    def update(self) -> Iterator[float]:
        if not self._has_begun and (card := self._namesake):
            if not self._fleet.peers:
                self._published, self._has_card = {}, False
            elif time.time_ns() // 1000 - card.written < 3 * CARD_TIME:
                raise InterwovenError(f"{self._clash(card)}, or wait until it has been silent for half an hour")
        self._has_begun = True
        self._log_links()
        for asset in sorted(self._samples.stirred):
            self._samples.stirred.discard(asset)
            with contained(asset, self._on_failure):
                for author in filter(None, (self._public, self._whole)):
                    author.rewrite(asset)
            yield 0
        yield from self._publish()
        self.library.expire(time.time_ns() // 1000)
        public, others = self._public.pages, self.library.pages()
        yield from aside(self.shared.update([*public.values(), *others]))
        whole = self._whole.pages if self._whole else {}
        if secretive := {name for name, page in whole.items() if page != public.get(name)}:
            secretive |= {f"{self._site}/{name}" for name in secretive}
            yield from aside(self._private.update([*whole.values(), *others]))
        self.privately = [one for one in self._private.latest.assets if one.asset in secretive]

    def _clash(self, card: Card) -> str:
        return f"the agent of the topics {card.site}.* is named {card.agent} too: give each a fleet.name of its own"

    def _log_links(self) -> None:
        before, self._links = self._links, {peer: self.library.link(peer) for peer in self._fleet.peers}
        for peer, link in self._links.items() - before.items():
            level = logging.INFO if link == "linked" else logging.WARNING
            log.log(level, "the peer %s %s", peer, _LINKS[link], extra={"event": "peer", "peer": peer, "status": link})

    def _publish(self) -> Iterator[float]:
        """Without peers it publishes nothing, and takes back what it once did."""
        name, peers = self._fleet.name, self._fleet.peers
        pages, self._revision = self._public.pages if peers else {}, max(time.time_ns() // 1000, self._revision + 1)
        if self._revision - self._carded_at >= CARD_TIME and (peers or self._has_card):
            card = msgspec.json.encode(Card(agent=name, site=self._site, written=self._revision, peers=peers))
            self.outbox.send([(name, card if peers else None)])
            self._carded_at, self._has_card = self._revision, bool(peers)
        changed = [one for one in sorted({*pages, *self._published}) if pages.get(one) != self._published.get(one)]
        for first in range(0, len(changed), PAGES_AT_ONCE):
            batch = {asset: pages.get(asset) for asset in changed[first : first + PAGES_AT_ONCE]}
            self.outbox.send(
                (
                    f"{name}/{asset}",
                    msgspec.json.encode(structs.replace(page, revision=self._revision)) if page else None,
                )
                for asset, page in batch.items()
            )
            self._published = {asset: page for asset, page in (self._published | batch).items() if page}
            yield 0
