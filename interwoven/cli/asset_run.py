"""How the `asset` commands find an asset on the workers' topics, and have an action carried out."""

import secrets
from collections.abc import Iterator
from contextlib import closing, contextmanager
from difflib import get_close_matches
from typing import TYPE_CHECKING, Annotated, Any, NamedTuple

from typer import Option

from interwoven.cli.options import Bootstrap, Config, Group, TopicPrefix, load_settings
from interwoven.cli.terminal import note
from interwoven.schemas.command import command_of
from interwoven.schemas.errors import InterwovenError
from interwoven.schemas.times import SECOND, parse_duration
from interwoven.schemas.wording import plain, some

if TYPE_CHECKING:
    from interwoven.api.remote import Remote
    from interwoven.pipeline.asset import Asset

Number = Annotated[int | None, Option("--partition", metavar="N", min=0, help="[default: where the asset is]")]


class Where(NamedTuple):
    """The flags that every `asset` command has."""

    partition: Number = None
    bootstrap: Bootstrap = None
    group: Group = None
    topic_prefix: TopicPrefix = None
    config: Config = None


@contextmanager
def connected(where: Where) -> Iterator[Remote]:
    settings = load_settings(
        where.config, bootstrap=where.bootstrap, group=where.group, topic_prefix=where.topic_prefix
    )
    from interwoven.api.remote import Remote

    with closing(Remote(settings)) as remote:
        if where.partition is not None and where.partition >= remote.reader.partitions:
            raise InterwovenError(f"the partitions are 0 to {remote.reader.partitions - 1}, not {where.partition}")
        yield remote


def load_copies(where: Where, name: str) -> list[tuple[Asset, list[int]]]:
    """The asset as each of its partitions has it, with the numbers of them all."""
    with connected(where) as remote:
        places = remote.locate(name) if where.partition is None else [where.partition]
        found = [asset for number in places if (asset := remote.load(name, number))]
        if not found:
            raise _unknown(remote, name)
    return [(asset, [one.partition for one in found]) for asset in found]


def act(where: Where, names: list[str], wait: str, action: str, **fields: Any) -> None:
    seconds = parse_duration(wait) / SECOND
    commands = [command_of(name, action, secrets.token_hex(8), **fields) for name in dict.fromkeys(names)]
    with connected(where) as remote:
        addressed = [(one, _partition_for(where, remote, one.asset, action)) for one in commands]
        problems = []
        for one, receipt in zip(commands, remote.send(addressed, seconds), strict=True):
            if receipt is None:
                within = f"within {wait} in the group {remote.reader.group}"
                advice = "it is carried out when one reaches it, so do not send it again"
                problems.append(f"no worker confirmed {action} for {one.asset!r} {within}: {advice}")
            elif receipt.applied:
                print(plain(f"{one.asset}: {action} applied: {receipt.detail}"))
            else:
                problems.append(f"cannot {action} {one.asset!r}: {receipt.detail}")
    for problem in problems[:-1]:
        note(f"error: {problem}")
    if problems:
        raise InterwovenError(plain(problems[-1]))


def _partition_for(where: Where, remote: Remote, name: str, action: str) -> int:
    from interwoven.api.placement import PARTITIONERS, Placement

    if where.partition is not None:
        return where.partition
    if places := remote.locate(name):
        return only_partition(name, places)
    if action != "import":
        raise _unknown(remote, name)
    count = remote.reader.partitions
    places_by_hash = {kind: place(name.encode(), count) for kind, place in PARTITIONERS.items()}
    number = places_by_hash[Placement(remote.manifests, count, None).likeliest()]
    if len(set(places_by_hash.values())) > 1:
        java, librdkafka, sarama = places_by_hash.values()
        note(
            f"{name} has not reported yet, so this goes to partition {number}. Check that its producer does: Java "
            f"clients and interwoven use --partition {java}, librdkafka {librdkafka}, and Sarama {sarama}."
        )
    return number


def only_partition(name: str, places: list[int]) -> int:
    if len(places) > 1:
        raise InterwovenError(f"{name!r} is on partitions {places}: choose one with --partition")
    return places[0]


def _unknown(remote: Remote, name: str) -> InterwovenError:
    close = get_close_matches(name, remote.directory().keys() - {name})
    return InterwovenError(f"there is no asset {name!r}" + (plain(f"; did you mean {some(close)}?") if close else ""))
