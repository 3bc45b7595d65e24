"""Asks the fleet agents for incidents like a given one."""

import secrets
import time
from collections.abc import Iterator
from contextlib import closing, suppress
from typing import NamedTuple

import msgspec
from kafka import TopicPartition

from interwoven.consumers.alerts import read_alerts
from interwoven.consumers.fleet.post import Outbox
from interwoven.pipeline.search.archive import Archive, closest, signature_of
from interwoven.producers.client.connecting import explained
from interwoven.producers.client.polling import POLL_MS, Poller, open_consumer
from interwoven.schemas.alert import Alert
from interwoven.schemas.errors import InterwovenError
from interwoven.schemas.fleet import PolicyName
from interwoven.schemas.patterns import matches_any
from interwoven.schemas.search import MAX_HOPS, Match, Query, Reply
from interwoven.schemas.settings import Settings
from interwoven.schemas.wording import counted, some

_decode = msgspec.json.Decoder(Query | Reply).decode


class Asking(NamedTuple):
    policy: PolicyName | None
    depth: int
    most: int
    seconds: float


class Found(NamedTuple):
    alert: Alert
    matches: list[Match]
    notes: list[str]


def find_similar(settings: Settings, identity: str, asking: Asking) -> Found:
    """This site's alerts are searched here, so that its private ones are found without being told to anyone."""
    fleet, alerts = settings.fleet, {one.id: one for one in read_alerts(settings)}
    if not (alert := alerts.get(identity.strip().lower())):
        raise InterwovenError(
            f"there is no alert {identity!r:.40} on {settings.topics.alerts}: `alerts` prints the ids"
        )
    if not alert.pages:
        raise InterwovenError(f"{alert.id} is a notice and no incident: {alert.summary}")
    archive = Archive(fleet.name)
    for one in alerts.values():
        if matches_any(fleet.assets, one.asset):
            archive.add(one)
    own = archive.matches(signature_of(alert), alert.id, asking.most)
    query = Query(
        id=secrets.token_hex(8),
        path=(fleet.name,),
        alert=alert.id,
        policy=asking.policy,
        depth=asking.depth,
        most=asking.most,
    )
    replies, awaited = _ask(settings, query, asking.seconds)
    told = sorted((one for reply in replies for one in reply.matches), key=lambda one: -one.hops)
    matches = closest({one.id: one for one in [*told, *own]}.values(), asking.most)
    return Found(alert, matches, list(_notes(query, replies, awaited, asking.seconds)))


def _ask(settings: Settings, query: Query, seconds: float) -> tuple[list[Reply], set[tuple[str, ...]]]:
    """The replies, and the paths of the packets that got none."""
    topic, replies, sent = settings.topics.searches, dict[tuple[str, ...], Reply](), {query.path}
    with closing(open_consumer(settings, topic, fetch_max_wait_ms=POLL_MS)) as consumer, explained(f"reading {topic}"):
        consumer.assign(partitions := [TopicPartition(topic, at) for at in consumer.partitions_for_topic(topic)])
        poller = Poller(consumer)
        for partition, end in consumer.end_offsets(partitions).items():
            poller.seek(partition, end)
        with closing(Outbox(settings, topic)) as outbox:
            outbox.send([(query.id, msgspec.json.encode(query))])
        deadline = time.monotonic() + seconds
        while sent - replies.keys() and time.monotonic() < deadline:
            for record in (one for records in poller.poll(POLL_MS).values() for one in records):
                with suppress(ValueError, RecursionError):
                    if isinstance(reply := _decode(record.value or b""), Reply) and reply.id == query.id:
                        sent |= {(*reply.path, peer) for peer in replies.setdefault(reply.path, reply).forwarded}
    return list(replies.values()), sent - replies.keys()


def _notes(query: Query, replies: list[Reply], awaited: set[tuple[str, ...]], seconds: float) -> Iterator[str]:
    if not replies:
        yield f"only this site's alerts were searched, as no agent named {query.path[0]} answered in {seconds:g} s"
        yield "start `interwoven fleet run`, or give its settings with --config"
        return
    if declined := replies[0].declined:
        why = "is private" if declined == "private" else f"is unknown to {query.path[0]}: see its fleet.assets"
        yield f"only this site's alerts were searched, as the incident {why}"
        return
    answered, agents = {one.path[-1] for one in replies}, max(one.agents for one in replies)
    silent = sorted({path[-1] for path in awaited} - answered)
    is_partial = len(answered) < agents and not silent and query.policy != "bfs" and query.depth == MAX_HOPS
    yield f"{len(answered)} of {counted(agents, 'agent')} answered" + "; --policy bfs asks them all" * is_partial
    if silent:
        yield f"no answer within {seconds:g} s from {some(silent)}"
    if unlinked := sorted({peer for one in replies for peer in one.unlinked}):
        yield f"listed as a peer, but never heard or not listing the other in turn: {some(unlinked)}"
