"""interwoven asset"""

import secrets
import sys
from collections.abc import Iterator
from contextlib import closing, contextmanager, nullcontext
from difflib import get_close_matches
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, NamedTuple

import msgspec
from typer import Argument, Option, Typer

from interwoven.cli.flags import with_shared_flags
from interwoven.cli.options import Bootstrap, Config, Group, TopicPrefix, load_settings
from interwoven.cli.reading import read_model
from interwoven.cli.terminal import note as print_note
from interwoven.cli.terminal import writing
from interwoven.schemas.command import command_of
from interwoven.schemas.errors import InterwovenError
from interwoven.schemas.times import SECOND, parse_duration, parse_utc
from interwoven.schemas.wording import plain, some

if TYPE_CHECKING:
    from interwoven.api.remote import Remote
    from interwoven.pipeline.asset import Asset

app = Typer(no_args_is_help=True, rich_markup_mode=None, help="Look at the workers' assets, and act on them.")

Name = Annotated[str, Argument(metavar="ASSET")]
Names = Annotated[list[str], Argument(metavar="ASSET...")]
AlertId = Annotated[str | None, Option("--alert", metavar="ID", help="[default: every open alert]")]
Note = Annotated[str, Option(metavar="TEXT", help="Kept in the asset's history.")]
Json = Annotated[bool, Option("--json", help="Print JSON.")]
Number = Annotated[int | None, Option("--partition", metavar="N", min=0, help="[default: where the asset is]")]
Wait = Annotated[str, Option(metavar="DURATION", help="How long to wait for a worker to confirm it.")]


class Where(NamedTuple):
    """The flags that every one of these commands has."""

    partition: Number = None
    bootstrap: Bootstrap = None
    group: Group = None
    topic_prefix: TopicPrefix = None
    config: Config = None


@app.command("list")
@with_shared_flags
def list_assets(*, where: Where) -> None:
    """Print each asset and its partition, as of the last checkpoints."""
    with _connected(where) as remote:
        places = sorted(remote.directory().items())
    for name, numbers in places:
        if where.partition in (None, *numbers):
            print(f"{plain(name)}\t{','.join(map(str, numbers))}")
    if not places:
        print_note("No checkpoint has an asset yet. A worker saves its first within seconds of its first reading.")


@app.command()
@with_shared_flags
def status(asset: Name, as_json: Json = False, *, where: Where) -> None:
    """Say what the asset is doing now, and print its open alerts."""
    from interwoven.cli.asset_view import status_json, status_text

    for found, places in _loaded(where, asset):
        print(status_json(found, places) if as_json else status_text(found, places))


@app.command()
@with_shared_flags
def explain(asset: Name, *, where: Where) -> None:
    """Print the evidence for its alerts, its relations and its history."""
    from interwoven.cli.asset_view import explanation

    for found, places in _loaded(where, asset):
        print(explanation(found, places))


@app.command()
@with_shared_flags
def ack(asset: Name, alert: AlertId = None, note: Note = "", wait: Wait = "60s", *, where: Where) -> None:
    """Mark open alerts as seen."""
    _act(where, [asset], wait, "ack", note=note, alert=alert)


@app.command()
@with_shared_flags
def accept(asset: Name, alert: AlertId = None, note: Note = "", wait: Wait = "60s", *, where: Where) -> None:
    """Take what open alerts show as the new normal."""
    _act(where, [asset], wait, "accept", note=note, alert=alert)


@app.command()
@with_shared_flags
def mute(
    assets: Names,
    duration: Annotated[str | None, Option("--for", metavar="DURATION", help="Such as 4h.")] = None,
    until: Annotated[str | None, Option(metavar="TIME", help="In the readings' time (UTC unless said).")] = None,
    start: Annotated[str | None, Option("--from", metavar="TIME", help="[default: its newest reading]")] = None,
    note: Note = "",
    wait: Wait = "60s",
    *,
    where: Where,
) -> None:
    """Open no alert, and learn nothing, for a while."""
    if (until is None) == (duration is None):
        raise InterwovenError("a mute needs either --until or --for")
    first, end = (parse_utc(time) if time else None for time in (start, until))
    _act(where, assets, wait, "mute", note=note, start=first, end=end, duration=duration)


@app.command()
@with_shared_flags
def unmute(assets: Names, note: Note = "", wait: Wait = "60s", *, where: Where) -> None:
    """Cancel every mute."""
    _act(where, assets, wait, "unmute", note=note)


@app.command()
@with_shared_flags
def relearn(
    assets: Names,
    learn_for: Annotated[str | None, Option(metavar="DURATION", help="[default: the setting]")] = None,
    note: Note = "",
    wait: Wait = "60s",
    *,
    where: Where,
) -> None:
    """Learn afresh from the readings that follow. Nothing is watched meanwhile."""
    _act(where, assets, wait, "relearn", note=note, learn_for=learn_for)


@app.command()
@with_shared_flags
def rollback(assets: Names, note: Note = "", wait: Wait = "60s", *, where: Where) -> None:
    """Undo the last refit, accept, relearn or import."""
    _act(where, assets, wait, "rollback", note=note)


@app.command()
@with_shared_flags
def export(
    asset: Name,
    out: Annotated[Path | None, Option(metavar="FILE", help="[default: standard output]")] = None,
    *,
    where: Where,
) -> None:
    """Write the model that watches the asset, as JSON."""
    from interwoven.pipeline.upkeep.exchange import export_model

    loaded = _loaded(where, asset)
    _only(asset, [found.partition for found, _ in loaded])
    text = export_model(loaded[0][0].standing_model())
    with writing(out) if out else nullcontext(sys.stdout) as file:
        file.write(text)


@app.command("import")
@with_shared_flags
def import_model(
    asset: Name,
    file: Annotated[Path, Argument(metavar="FILE", help="From `asset export` or `replay --models`.")],
    note: Note = "",
    wait: Wait = "60s",
    *,
    where: Where,
) -> None:
    """Watch the asset with this model. One that has not reported yet then needs no learning."""
    from interwoven.pipeline.upkeep.exchange import export_model

    document = msgspec.json.decode(export_model(read_model(file)))
    _act(where, [asset], wait, "import", note=note, model=document | {"equations": []})


@app.command()
@with_shared_flags
def forget(assets: Names, wait: Wait = "60s", *, where: Where) -> None:
    """Resolve the asset's alerts and drop its model for good. A later reading starts it afresh."""
    _act(where, assets, wait, "forget")


@contextmanager
def _connected(where: Where) -> Iterator[Remote]:
    settings = load_settings(
        where.config, bootstrap=where.bootstrap, group=where.group, topic_prefix=where.topic_prefix
    )
    from interwoven.api.remote import Remote

    with closing(Remote(settings)) as remote:
        if where.partition is not None and where.partition >= remote.reader.partitions:
            raise InterwovenError(f"the partitions are 0 to {remote.reader.partitions - 1}, not {where.partition}")
        yield remote


def _loaded(where: Where, name: str) -> list[tuple[Asset, list[int]]]:
    with _connected(where) as remote:
        places = remote.locate(name) if where.partition is None else [where.partition]
        found = [asset for number in places if (asset := remote.load(name, number))]
        if not found:
            raise _unknown(remote, name)
    return [(asset, [one.partition for one in found]) for asset in found]


def _act(where: Where, names: list[str], wait: str, action: str, **fields: Any) -> None:
    seconds = parse_duration(wait) / SECOND
    commands = [command_of(name, action, secrets.token_hex(8), **fields) for name in dict.fromkeys(names)]
    with _connected(where) as remote:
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
        print_note(f"error: {problem}")
    if problems:
        raise InterwovenError(plain(problems[-1]))


def _partition_for(where: Where, remote: Remote, name: str, action: str) -> int:
    from interwoven.api.placement import PARTITIONERS, Placement

    if where.partition is not None:
        return where.partition
    if places := remote.locate(name):
        return _only(name, places)
    if action != "import":
        raise _unknown(remote, name)
    count = remote.reader.partitions
    places_by_hash = {kind: place(name.encode(), count) for kind, place in PARTITIONERS.items()}
    number = places_by_hash[Placement(remote.manifests, count, None).likeliest()]
    if len(set(places_by_hash.values())) > 1:
        java, librdkafka, sarama = places_by_hash.values()
        print_note(
            f"{name} has not reported yet, so this goes to partition {number}. Check that its producer does: Java "
            f"clients and interwoven use --partition {java}, librdkafka {librdkafka}, and Sarama {sarama}."
        )
    return number


def _only(name: str, places: list[int]) -> int:
    if len(places) > 1:
        raise InterwovenError(f"{name!r} is on partitions {places}: choose one with --partition")
    return places[0]


def _unknown(remote: Remote, name: str) -> InterwovenError:
    close = get_close_matches(name, remote.directory().keys() - {name})
    return InterwovenError(f"there is no asset {name!r}" + (plain(f"; did you mean {some(close)}?") if close else ""))
