"""The fleet agent's series. They are built at each scrape from the last whole study."""

import time
from collections.abc import Iterable, Iterator
from itertools import chain, islice

from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from interwoven.consumers.fleet.agent import REASONS, Agent
from interwoven.consumers.fleet.exchange import Exchange
from interwoven.pipeline.fleet.cascades import Outlook
from interwoven.pipeline.fleet.influences import Influences
from interwoven.pipeline.lexicon.themes import CATEGORIES
from interwoven.schemas.times import SECOND

# The strongest of the fleet, and of each asset's influencers.
MOST_INFLUENCES = 10_000
MOST_INFLUENCERS = 3

# The assets with the highest values, and the themes with the unusual first.
MOST_STANDINGS = 5000
MOST_THEMES = 1000

_EDGE = ["outcome", "source", "setting"]

# name: (labels beside the asset, help)
_METRICS = {
    "influence_strength": (_EDGE, "How much the outcome depends on the source's setting, from 0 to 1"),
    "influence_lag_seconds": (_EDGE, "How long after the setting the outcome moves"),
    "influence_info": ([*_EDGE, "kind", "measure", "reason"], "1 for how an influence was measured, and why"),
    "influence_status": (["status", "neighbours"], "1 for whether its outcomes could be examined, and against whom"),
    "cascade_status": (["status"], "1 for whether the asset has a risk, or why not"),
    "cascade_incidents": ([], "The asset's incidents that were learned from"),
    "cascade_risk_ratio": ([], "The chance of an incident within the horizon"),
    "cascade_usual_risk_ratio": ([], "The same while no neighbour is in an incident"),
    "cascade_spread_ratio": (["source"], "The chance that an incident of the source reaches the asset in the horizon"),
    "cascade_origin_ratio": (["origin"], "The chance that the asset's open incident is of a burst that began there"),
    "sibling_value": (["words", "kind", "category"], "How unlike its siblings it is: the sum over the categories"),
    "sibling_recent_value": (["words"], "The same over the last quarter of its moments"),
    "sibling_moment_value": (["words"], "The same at its last moment"),
    "sibling_sensor_value": (["words", "sensor"], "The value of each sensor that drives it"),
    "sibling_assets": (["words"], "The siblings that it was compared with"),
}

_Series = tuple[str, list[str], float]


class FleetCollector(Collector):
    def __init__(self, agent: Agent) -> None:
        self._agent = agent

    def collect(self) -> Iterable[Metric]:
        agent = self._agent
        families = {
            name: GaugeMetricFamily(f"interwoven_{name}", meaning, labels=["asset", *labels])
            for name, (labels, meaning) in _METRICS.items()
        }
        found = _influences(agent.influences.latest), _cascades(agent.cascades.latest), _siblings(agent.exchange)
        for metric, labels, value in chain(*found):
            families[metric].add_metric(labels, value)
        yield from families.values()
        yield from _shared(agent)
        for name, meaning, figure in (
            ("cascade_horizon_seconds", "The time that a risk is for", agent.cascades.horizon / SECOND),
            ("fleet_assets", "Assets that the agent keeps", len(agent.tracks.by_name)),
            ("fleet_sensors", "Their settings and outcomes", agent.tracks.sensors),
            ("fleet_lag_messages", "Messages not yet read", agent.inbox.lag),
            ("fleet_incidents", "Past incidents that it can be asked about", len(agent.archive.by_name)),
            ("fleet_checkpoint_timestamp_seconds", "When this process last saved its state", agent.saved_at),
        ):
            yield GaugeMetricFamily(f"interwoven_{name}", meaning, figure)
        yield CounterMetricFamily("interwoven_fleet_summaries", "Summaries read", agent.summaries)
        rejected = CounterMetricFamily("interwoven_fleet_rejected", "Messages refused", labels=["reason"])
        for reason in REASONS:
            rejected.add_metric([reason], agent.rejected[reason])
        yield rejected


def _influences(influences: Influences) -> Iterator[_Series]:
    for name, examined in influences.assets.items():
        yield "influence_status", [name, examined.cause, examined.neighbours], 1
    for one in islice(influences.found, MOST_INFLUENCES):
        edge = [one.target, one.outcome, one.source, one.setting]
        yield "influence_strength", edge, one.strength
        yield "influence_lag_seconds", edge, one.lag_seconds
        yield "influence_info", [*edge, one.kind, one.measure, one.reason], 1


def _cascades(outlooks: dict[str, Outlook]) -> Iterator[_Series]:
    for name, outlook in outlooks.items():
        yield "cascade_status", [name, outlook.cause], 1
        yield "cascade_incidents", [name], outlook.incidents
        for metric, risk in (("cascade_risk_ratio", outlook.risk), ("cascade_usual_risk_ratio", outlook.usual_risk)):
            if risk is not None:
                yield metric, [name], risk
        for one in outlook.influencers[:MOST_INFLUENCERS]:
            yield "cascade_spread_ratio", [name, one.source], one.spread
        if outlook.origin:
            yield "cascade_origin_ratio", [name, outlook.origin.asset], outlook.origin.chance


def _siblings(exchange: Exchange) -> Iterator[_Series]:
    for words, standings in (("public", exchange.shared.latest.assets), ("all", exchange.privately)):
        for one in standings[:MOST_STANDINGS]:
            for category in CATEGORIES:
                yield "sibling_value", [one.asset, words, one.kind, category], getattr(one, category)
            yield "sibling_recent_value", [one.asset, words], one.lately
            yield "sibling_moment_value", [one.asset, words], one.latest
            yield "sibling_assets", [one.asset, words], one.siblings
            for sensor, value in {driver.sensor: driver.value for driver in reversed(one.sensors)}.items():
                yield "sibling_sensor_value", [one.asset, words, sensor], value


def _shared(agent: Agent) -> Iterator[Metric]:
    library, now = agent.exchange.library, time.time()
    themes = sorted(agent.exchange.shared.latest.themes, key=lambda one: one.category == "popular")[:MOST_THEMES]
    shares = {(one.kind, one.category, ", ".join(one.words), ", ".join(one.assets)): one.share for one in themes}
    links = {(peer, library.link(peer)): 1 for peer in agent.settings.fleet.peers}
    ages = {(name,): now - card.written / SECOND for name in library.network() if (card := library.cards.get(name))}
    for name, meaning, labels, series in (
        ("theme_share_ratio", "The moments in which it is said", ["kind", "category", "theme", "assets"], shares),
        ("fleet_peer_status", "1 for whether a listed peer is linked, or why not", ["peer", "status"], links),
        ("fleet_agent_silence_seconds", "Since an agent that it reaches last wrote its card", ["agent"], ages),
    ):
        family = GaugeMetricFamily(f"interwoven_{name}", meaning, labels=labels)
        for own, value in series.items():
            family.add_metric(own, value)
        yield family
