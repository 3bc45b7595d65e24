"""The fleet agent's series. They are built at each scrape from the last whole study."""

from collections.abc import Iterable, Iterator
from itertools import chain, islice

from prometheus_client import CollectorRegistry, ProcessCollector
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from interwoven.consumers.fleet.agent import REASONS, Agent
from interwoven.pipeline.fleet.cascades import Outlook
from interwoven.pipeline.fleet.influences import Influences
from interwoven.schemas.times import SECOND

# The strongest of the fleet, and of each asset's influencers.
MOST_INFLUENCES = 10_000
MOST_INFLUENCERS = 3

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
}

_Series = tuple[str, list[str], float]


def agent_registry(agent: Agent) -> CollectorRegistry:
    registry = CollectorRegistry(auto_describe=True)
    ProcessCollector(registry=registry)
    registry.register(FleetCollector(agent))
    return registry


class FleetCollector(Collector):
    def __init__(self, agent: Agent) -> None:
        self._agent = agent

    def collect(self) -> Iterable[Metric]:
        agent = self._agent
        families = {
            name: GaugeMetricFamily(f"interwoven_{name}", meaning, labels=["asset", *labels])
            for name, (labels, meaning) in _METRICS.items()
        }
        for metric, labels, value in chain(_influences(agent.influences.latest), _cascades(agent.cascades.latest)):
            families[metric].add_metric(labels, value)
        yield from families.values()
        for name, meaning, figure in (
            ("cascade_horizon_seconds", "The time that a risk is for", agent.cascades.horizon / SECOND),
            ("fleet_assets", "Assets that the agent keeps", len(agent.tracks.by_name)),
            ("fleet_sensors", "Their settings and outcomes", agent.tracks.sensors),
            ("fleet_lag_messages", "Summaries not yet read", agent.lag),
            ("fleet_checkpoint_timestamp_seconds", "When this process last saved its state", agent.saved_at),
        ):
            yield GaugeMetricFamily(f"interwoven_{name}", meaning, figure)
        yield CounterMetricFamily("interwoven_fleet_summaries", "Summaries read", agent.summaries)
        rejected = CounterMetricFamily("interwoven_fleet_rejected", "Summaries refused", labels=["reason"])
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
