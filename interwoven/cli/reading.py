"""What the commands that read files share."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import msgspec
from typer import Argument

from interwoven.cli.flags import with_flags
from interwoven.cli.terminal import note, progress_bar
from interwoven.schemas.errors import InterwovenError
from interwoven.schemas.feeds import FileSettings
from interwoven.schemas.settings import Settings

if TYPE_CHECKING:
    from interwoven.pipeline.relations.model import Model
    from interwoven.producers.files.recording import Recording

Files = Annotated[
    list[Path],
    Argument(metavar="FILE...", help="CSV, Parquet, JSON Lines or xlsx; - is standard input.", allow_dash=True),
]

with_file_flags = with_flags(FileSettings, "reading")


def read(files: list[Path], settings: Settings, quietly: bool = False, states_do: bool = False) -> Recording:
    from interwoven.producers.files.recording import read_files

    with progress_bar("Reading") as advance:
        recording = read_files(files, settings.files, advance, states_do)
    if not quietly:
        note(*recording.notes)
    return recording


def read_model(path: Path) -> Model:
    from interwoven.pipeline.upkeep.exchange import import_model

    try:
        return import_model(msgspec.json.decode(path.read_text("utf-8-sig"), type=dict))
    except OSError as error:
        raise InterwovenError(f"cannot read {path}: {error.strerror}") from None
    except (msgspec.MsgspecError, UnicodeError, RecursionError) as error:
        raise InterwovenError(f"{path} is not an exported model in UTF-8: {error}") from None
