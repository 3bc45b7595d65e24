"""The fleet agent in the user's own process, and events for it."""

import logging
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from threading import Event
from typing import TYPE_CHECKING, Any

import msgspec

from interwoven.consumers.fleet.agent import MOMENTS, Agent
from interwoven.consumers.fleet.post import Outbox
from interwoven.consumers.fleet.series import FleetCollector
from interwoven.consumers.server import MetricsServer, registry_with
from interwoven.pipeline.lexicon.fusion import fuse_pages
from interwoven.pipeline.lexicon.samples import LONGEST_EVENT
from interwoven.pipeline.lexicon.standing import score_siblings
from interwoven.pipeline.lexicon.study import Fuse, Score, Steps
from interwoven.schemas.fleet import AGENT_PORT
from interwoven.schemas.settings import Settings, settings_from
from interwoven.schemas.summary import Summary

if TYPE_CHECKING:
    from interwoven.producers.files.events import Events

log = logging.getLogger(__name__)


def run_agent(
    *, fuse: Fuse = fuse_pages, score: Score = score_siblings, stop: Event | None = None, **settings: Any
) -> None:
    """As `interwoven fleet run`, until `stop` is set. Other keywords are keys of the settings file."""
    with started_agent(settings_from({"metrics_port": AGENT_PORT, **settings}), Steps(fuse, score)) as run:
        run(stop or Event())


@contextmanager
def started_agent(settings: Settings, steps: Steps) -> Iterator[Callable[[Event], None]]:
    with MetricsServer(settings) as server:
        agent = Agent(settings, steps)
        server.start(registry_with(FleetCollector(agent)), lambda: agent.is_ready, lambda: agent.is_live)
        log.info("reading %s; metrics at %s", settings.topics.summaries, server.url, extra={"event": "started"})
        yield agent.run


def send_events(settings: Settings, events: Events) -> int:
    """As many of each asset's latest as an agent keeps. Returns their number."""
    latest = {name: [(at, text[:LONGEST_EVENT]) for at, text in own[-MOMENTS:]] for name, own in events.items()}
    with closing(Outbox(settings, settings.topics.summaries)) as outbox:
        outbox.send((name, msgspec.json.encode(Summary(asset=name, events=own))) for name, own in latest.items())
    return sum(map(len, latest.values()))
