"""What the commands that read files share."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument

from interwoven.cli.flags import with_flags
from interwoven.cli.terminal import note, progress_bar
from interwoven.schemas.feeds import FileSettings
from interwoven.schemas.settings import Settings

if TYPE_CHECKING:
    from interwoven.producers.files.recording import Recording

Files = Annotated[
    list[Path],
    Argument(metavar="FILE...", help="CSV, Parquet, JSON Lines or xlsx; - is standard input.", allow_dash=True),
]

with_file_flags = with_flags(FileSettings, "reading")


def read(files: list[Path], settings: Settings, quietly: bool = False) -> "Recording":
    from interwoven.producers.files.recording import read_files

    with progress_bar("Reading") as advance:
        recording = read_files(files, settings.files, advance)
    for text in () if quietly else recording.notes:
        note(text)
    return recording
