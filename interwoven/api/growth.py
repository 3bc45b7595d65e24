"""Adds partitions, and moves each asset's saved state to the one where its producer will send it."""

from collections.abc import Iterator
from contextlib import closing
from typing import Any, NamedTuple

import msgspec
from msgspec import structs

from interwoven.api.placement import Placement
from interwoven.api.remote import Remote
from interwoven.consumers.state.ledger import Ledger
from interwoven.consumers.state.records import Manifest
from interwoven.consumers.state.topics import KafkaStore, Reader
from interwoven.producers.client.looking import partition_counts
from interwoven.producers.client.sending import Sender
from interwoven.schemas.alert import AlertEvent
from interwoven.schemas.errors import InterwovenError
from interwoven.schemas.settings import Settings
from interwoven.schemas.wording import counted


class Grown(NamedTuple):
    moved: int
    replaced: list[str]  # Assets that were on their new partition too.
    unexplained: list[str]


def grow_topics(settings: Settings, partitions: int, partitioner: str | None = None) -> Grown:
    """One commit switches every partition to its new checkpoint, so a run that is cut short can be run again."""
    with closing(Remote(settings)) as remote:
        reader, manifests = remote.reader, remote.manifests
        placement = Placement(manifests, partitions, partitioner)
        _check_is_safe(remote, placement, partitions)
        settings = structs.replace(settings, group=reader.group)
        endings = list(_last_events(remote, placement))
        reader.ask("adding partitions", lambda admin: _add_partitions(admin, settings.topics.aligned, partitions))
        for topic in reader.counts:
            reader.ends(topic, range(partitions))  # Which waits until they have leaders.
    if not manifests:
        return Grown(0, [], [])
    with (
        closing(Reader(settings)) as reader,
        closing(Sender(settings, settings.topics.state, settings.topics.alerts, compressed=True)) as sender,
    ):
        for event in endings:
            sender.send(settings.topics.alerts, event.alert.asset.encode(), msgspec.json.encode(event))
        return _move(reader, KafkaStore(reader, sender, reader.commit), placement, manifests, partitions)


def _last_events(remote: Remote, placement: Placement) -> Iterator[AlertEvent]:
    """Resolves the alerts of copies that began where an older one is about to move, and that give way to it."""
    for name, places in remote.directory().items():
        for number in places:
            target = placement.target(name, number, remote.manifests[number].partitions)
            if target != number and target in places and (copy := remote.load(name, target)) and copy.tracker.incidents:
                yield from copy.tracker.resolve_all("forget", copy.moment(copy.offset))


def _add_partitions(admin: Any, topics: tuple[str, ...], partitions: int) -> None:
    counts = partition_counts(admin, topics)
    for topic in topics:
        if counts.get(topic, partitions) < partitions:
            admin.create_partitions({topic: partitions})


def _check_is_safe(remote: Remote, placement: Placement, partitions: int) -> None:
    reader = remote.reader
    if (most := max(reader.counts.values())) > partitions:
        raise InterwovenError(f"there are {most} partitions already, and Kafka cannot remove any")
    group = reader.ask(f"looking at {reader.group}", lambda admin: admin.describe_groups([reader.group]))[reader.group]
    if group["members"]:
        advice = "stop them first, and give a killed one's session time to end"
        raise InterwovenError(f"the group {reader.group} has {counted(len(group['members']), 'worker')}: {advice}")
    for number in range(reader.partitions):
        latest, own = reader.manifest(number, None), remote.manifests.get(number)
        other = latest.worker_settings().consumer_group if latest and own and latest.offset > own.offset else None
        if other not in (None, reader.group):
            raise InterwovenError(f"the group {other!r} has later checkpoints than {reader.group!r}: give --group")
        count = own.partitions if own else reader.partitions
        for name, _ in remote.unread(number):
            if placement.target(name, number, count) not in (number, None):
                advice = "stop the producers, run the workers until they have no lag, and stop them with SIGTERM"
                raise InterwovenError(f"{name!r} would leave unread messages on partition {number}: {advice}")


def _move(reader: Reader, store: KafkaStore, placement: Placement, old: dict[int, Manifest], partitions: int) -> Grown:
    ledgers = [Ledger(store, reader.group, number) for number in range(partitions)]
    counts = {name: count for one in old.values() for name, count in one.alert_counts.items()}
    blank = Manifest(0, reader.topic_id(), partitions, next(iter(old.values())).settings, {}, [])
    new = [
        structs.replace(old.get(n, blank), partitions=partitions, assets={}, newcomers=[], alert_counts=counts)
        for n in range(partitions)
    ]
    arrived, replaced, unexplained = set[tuple[str, int]](), [], []
    for number, ledger in enumerate(ledgers):
        manifest, contents, _ = next(filter(None, ledger.load()))
        for name, sections in manifest.assets.items() if manifest else ():
            assert manifest
            if (target := placement.target(name, number, manifest.partitions)) is None:
                target = number
                unexplained.append(name)
            if name in new[target].assets:
                replaced.append(name)
                if target == number:
                    continue
            if not contents.has_all(sections.values()):
                raise InterwovenError(f"a part of the saved state of {name!r} is missing: run a worker first")
            if target != number:
                arrived.add((name, target))
            if target != number or not all(map(ledger.holds, sections.values())):
                sections = {key: ledgers[target].put(contents.get(blob)) for key, blob in sections.items()}
            new[target].assets[name] = sections
            new[target].newcomers += [name] if name in manifest.newcomers else []
    pointers = {number: ledger.prepare(new[number]) for number, ledger in enumerate(ledgers)}
    if not store.commit(pointers):
        raise InterwovenError(f"Kafka refused the new offsets of {reader.group}: stop every worker and run this again")
    for number, ledger in enumerate(ledgers):
        ledger.sweep(new[number], pointers[number])
    return Grown(len(arrived), replaced, [name for name in unexplained if name not in replaced])
