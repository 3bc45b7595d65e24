"""What the readers of each format are given, and give back."""

import io
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import IO

import chardet

from interwoven.producers.files.header import Header
from interwoven.producers.tables.numbers import Plain
from interwoven.schemas.feeds import FileSettings
from interwoven.schemas.wording import counted

# Text is read in chunks of this many characters. The first is smaller, as a wrong guess mostly shows there.
FIRST_CHUNK = 2**19
CHUNK = 2**22

# If more rows than this share, and than this many, cannot be read, the file is not what it seemed.
MOST_BROKEN = 0.01
FEW_BROKEN = 3

_ENCODINGS = ("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252")


@dataclass
class Source:
    """One pass through a file."""

    stream: IO[bytes]  # Decompressed.
    head: bytes
    settings: FileSettings
    report: Callable[[float | None], None]  # With the share that is done, if the place in the file does not tell.
    plain: Plain
    facts: dict[str, str] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)

    def text(self) -> io.TextIOWrapper:
        encoding = self.settings.encoding or chardet.detect(self.head, include_encodings=_ENCODINGS)["encoding"]
        self.facts["encoding"] = encoding = (encoding or "ascii").lower().replace("ascii", "utf-8")
        return io.TextIOWrapper(self.stream, encoding)

    def note_header(self, header: Header, rows: list[list[str]]) -> None:
        self.facts["header"] = f"line {header.row + 1}"
        if units := [row for row in rows[header.row + 1 : header.first] if any(map(str.strip, row))]:
            example = ", ".join(filter(None, units[0]))
            self.notes.append(
                f"left out {counted(len(units), 'row')} of units below the header, such as {example[:30]!r}"
            )
