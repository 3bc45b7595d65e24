"""interwoven asset"""

import sys
from contextlib import nullcontext
from pathlib import Path
from typing import Annotated

import msgspec
from typer import Argument, Option, Typer

from interwoven.cli.asset_run import Where, act, connected, load_copies, only_partition
from interwoven.cli.flags import with_shared_flags
from interwoven.cli.reading import read_model
from interwoven.cli.terminal import note as print_note
from interwoven.cli.terminal import writing
from interwoven.schemas.errors import InterwovenError
from interwoven.schemas.times import parse_utc
from interwoven.schemas.wording import plain

app = Typer(no_args_is_help=True, rich_markup_mode=None, help="Look at the workers' assets, and act on them.")

Name = Annotated[str, Argument(metavar="ASSET")]
Names = Annotated[list[str], Argument(metavar="ASSET...")]
AlertId = Annotated[str | None, Option("--alert", metavar="ID", help="[default: every open alert]")]
Note = Annotated[str, Option(metavar="TEXT", help="Kept in the asset's history.")]
Json = Annotated[bool, Option("--json", help="Print JSON.")]
Wait = Annotated[str, Option(metavar="DURATION", help="How long to wait for a worker to confirm it.")]


@app.command("list")
@with_shared_flags
def list_assets(*, where: Where) -> None:
    """Print each asset and its partition, as of the last checkpoints."""
    with connected(where) as remote:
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

    for found, places in load_copies(where, asset):
        print(status_json(found, places) if as_json else status_text(found, places))


@app.command()
@with_shared_flags
def explain(asset: Name, *, where: Where) -> None:
    """Print the evidence for its alerts, its relations and its history."""
    from interwoven.cli.asset_view import explanation

    for found, places in load_copies(where, asset):
        print(explanation(found, places))


@app.command()
@with_shared_flags
def ack(asset: Name, alert: AlertId = None, note: Note = "", wait: Wait = "60s", *, where: Where) -> None:
    """Mark open alerts as seen."""
    act(where, [asset], wait, "ack", note=note, alert=alert)


@app.command()
@with_shared_flags
def accept(asset: Name, alert: AlertId = None, note: Note = "", wait: Wait = "60s", *, where: Where) -> None:
    """Take what open alerts show as the new normal."""
    act(where, [asset], wait, "accept", note=note, alert=alert)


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
    act(where, assets, wait, "mute", note=note, start=first, end=end, duration=duration)


@app.command()
@with_shared_flags
def unmute(assets: Names, note: Note = "", wait: Wait = "60s", *, where: Where) -> None:
    """Cancel every mute."""
    act(where, assets, wait, "unmute", note=note)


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
    act(where, assets, wait, "relearn", note=note, learn_for=learn_for)


@app.command()
@with_shared_flags
def rollback(assets: Names, note: Note = "", wait: Wait = "60s", *, where: Where) -> None:
    """Undo the last refit, accept, relearn or import."""
    act(where, assets, wait, "rollback", note=note)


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

    loaded = load_copies(where, asset)
    only_partition(asset, [found.partition for found, _ in loaded])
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
    act(where, [asset], wait, "import", note=note, model=document | {"equations": []})


@app.command()
@with_shared_flags
def forget(assets: Names, wait: Wait = "60s", *, where: Where) -> None:
    """Resolve the asset's alerts and drop its model for good. A later reading starts it afresh."""
    act(where, assets, wait, "forget")
