"""The signatures of past incidents, and those that are closest to another."""

import heapq
import math
from collections.abc import Iterable
from functools import lru_cache

from msgspec import Struct, structs

from interwoven.pipeline.lexicon.privacy import Privacy, words_in
from interwoven.schemas.alert import Alert
from interwoven.schemas.search import Match, Signature

# Past this, the oldest without a note goes, or else the oldest.
MOST_INCIDENTS = 20_000

# Two incidents with no more in common than their kind and a second suspect are below this.
LEAST_SIMILARITY = 0.4

# What each part of a signature weighs. Later suspects and evidence weigh less in proportion to their rank.
SUSPECT, DIRECTION, KIND = 1, 0.8, 0.5
MOST_SUSPECTS = 5

WITHHELD = "(withheld)"


class Past(Struct, frozen=True):
    revision: int
    alert: Alert  # Without its evidence.
    signature: Signature

    def told(self, privacy: Privacy) -> Signature | None:
        """Without its private sensors. None if its asset or its first suspect is private."""
        if any(map(privacy.hides, (self.alert.asset, *self.alert.suspects[:1]))):
            return None
        return {name: weight for name, weight in self.signature.items() if not privacy.hides(name.partition(": ")[2])}


def signature_of(alert: Alert) -> Signature:
    parts = [(name, "suspect", SUSPECT / rank) for rank, name in enumerate(alert.suspects[:MOST_SUSPECTS], 1)]
    directions = dict.fromkeys((one.sensor, "high" if one.actual > one.expected else "low") for one in alert.evidence)
    parts += [(name, direction, DIRECTION / rank) for rank, (name, direction) in enumerate(directions, 1)]
    return {alert.kind: KIND} | {f"{what}: {name}": weight for name, what, weight in reversed(parts)}


def _spelled(signature: Signature) -> Signature:
    """Names count as their words, so that `Bearing Temp` at one site is `bearing_temp` at another."""
    return {_words(name): weight for name, weight in sorted(signature.items(), key=lambda pair: pair[1])}


@lru_cache(50_000)
def _words(name: str) -> str:
    return " ".join(words_in(name))


def _cosine(one: Signature, other: Signature) -> float:
    shared = sum(weight * other.get(name, 0) for name, weight in one.items())
    return round(shared / (math.hypot(*one.values()) * math.hypot(*other.values()) or 1), 3)


def closest(matches: Iterable[Match], most: int) -> list[Match]:
    """Of two that are nearly as close, one with a note says more, and then the later one."""
    return heapq.nlargest(most, matches, lambda one: (one.similarity + 0.1 * bool(one.note), one.fired_at, one.id))


class Archive:
    def __init__(self, agent: str) -> None:
        self._agent = agent
        self.by_name: dict[str, Past] = {}  # By the alert's id.
        self.unsaved: set[str] = set()  # Also those that are gone.

    def add(self, alert: Alert, revision: int = 1) -> None:
        """Repeats and older revisions change nothing."""
        known = self.by_name.get(alert.id)
        if alert.pages and (not known or revision > known.revision):
            self.put(alert.id, Past(revision, structs.replace(alert, evidence=()), signature_of(alert)))
            self.unsaved.add(alert.id)
        if len(self.by_name) > MOST_INCIDENTS:
            alerts = (one.alert for one in self.by_name.values())
            for old in heapq.nsmallest(MOST_INCIDENTS // 20, alerts, lambda one: (bool(one.note), one.fired_at)):
                del self.by_name[old.id]
                self.unsaved.add(old.id)

    def put(self, name: str, past: Past) -> None:
        self.by_name[name] = past

    def matches(self, signature: Signature, but: str, most: int, privacy: Privacy | None = None) -> list[Match]:
        """One whose asset or first suspect is private is not told, and nor is a text with a private word."""
        hides = (privacy := privacy or Privacy(())).hides
        asked = _spelled(signature)
        scored = ((_cosine(asked, _spelled(one.signature)), one.alert) for one in self.by_name.values())
        found = (
            Match(
                similarity=score,
                agent=self._agent,
                id=alert.id,
                asset=alert.asset,
                fired_at=alert.fired_at,
                kind=alert.kind,
                summary=WITHHELD if hides(alert.summary) else alert.summary,
                regime=WITHHELD if hides(alert.regime) else alert.regime,
                note=WITHHELD if hides(alert.note) else alert.note,
            )
            for score, alert in scored
            if score >= LEAST_SIMILARITY and alert.id != but and self.by_name[alert.id].told(privacy)
        )
        return closest(found, most)
