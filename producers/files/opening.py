"""Opens a file or standard input, unpacks it, and tells its format by its content."""

import bz2
import gzip
import lzma
import os
import re
import shutil
import sys
import tempfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import IO, Any

import pyarrow as pa

from interwoven.producers.files.delimited import chunks_of_text
from interwoven.producers.files.json_lines import chunks_of_json
from interwoven.producers.files.source import Source
from interwoven.producers.tables.numbers import Plain
from interwoven.schemas.errors import InterwovenError
from interwoven.schemas.feeds import FileSettings

STANDARD_INPUT = Path("-")

_EXTENSIONS = ".csv .tsv .txt .dat .log .parquet .pq .jsonl .ndjson .json .xlsx .xlsm .xls .ods .gz .bz2 .xz .zst .zip"
_HEAD_BYTES = 200_000
_PARQUET_CELLS = 2_000_000
_WORKBOOK_PARTS = {"xl/workbook.xml", "xl/workbook.bin", "content.xml"}
_DAMAGE = (OSError, EOFError, zlib.error, lzma.LZMAError, zipfile.BadZipFile, pa.ArrowException)

_PACKINGS: dict[bytes, tuple[str, Callable[[IO[bytes]], Any]]] = {
    b"\x1f\x8b": ("gzip", gzip.open),
    b"BZh": ("bzip2", bz2.open),
    b"\xfd7zXZ": ("xz", lzma.open),
    b"\x28\xb5\x2f\xfd": ("zstd", lambda raw: pa.CompressedInputStream(raw, "zstd")),
    b"PK\x03\x04": ("zip", lambda raw: _only_member(zipfile.ZipFile(raw))),
}


def asset_name(path: Path) -> str:
    """
    >>> asset_name(Path("exports/line.4.csv.gz"))
    'line.4'
    """
    while path.suffix.lower() in _EXTENSIONS.split():
        path = path.with_suffix("")
    return "stdin" if path == STANDARD_INPUT else path.name


@contextmanager
def naming(path: Path) -> Iterator[None]:
    """Whatever is wrong with the file becomes one line that starts with its name."""
    name = "standard input" if path == STANDARD_INPUT else path
    try:
        yield
    except UnicodeError as error:
        problem = f"is not all {getattr(error, 'encoding', 'valid')} text"
        raise InterwovenError(f"{name}: {problem}: give its encoding, such as --encoding cp1252") from None
    except InterwovenError as error:
        raise InterwovenError(f"{name}: {error}") from None
    except _DAMAGE as error:
        cause = getattr(error, "strerror", None) or f"is damaged or cut short ({str(error).splitlines()[0]:.200})"
        raise InterwovenError(f"{name}: {cause}") from None


class File:
    """It can be read more than once. `on_share` is told how much of it the present pass has done."""

    source: Source

    def __init__(self, path: Path, settings: FileSettings, on_share: Callable[[float], None]) -> None:
        self._settings, self._on_share = settings, on_share
        self._raw = _seekable(path)
        self._size = self._raw.seek(0, 2)
        self.is_workbook = self._read(8) == b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1" or (
            self._read(2) == b"PK" and not _WORKBOOK_PARTS.isdisjoint(zipfile.ZipFile(self._rewound()).namelist())
        )

    def close(self) -> None:
        self._raw.close()

    def chunks(self, plain: Plain) -> Iterator[pa.Table]:
        start = b"" if self.is_workbook else self._read(8)
        packing, unpack = next((one for magic, one in _PACKINGS.items() if start.startswith(magic)), ("", None))
        head = (unpack(self._rewound()) if unpack else self._rewound()).read(_HEAD_BYTES)
        stream = unpack(self._rewound()) if unpack else self._rewound()
        self.source = source = Source(stream, head, self._settings, self._report, plain)
        source.facts |= {"compression": packing} if packing else {}
        if self.is_workbook:
            from interwoven.producers.files.workbook import chunks_of_workbook

            return chunks_of_workbook(source)
        if head.startswith(b"PAR1"):
            return _chunks_of_parquet(source)
        is_json = re.search(rb'(?:\A[\xef\xbb\xbf\xff\xfe]*|[\r\n])[\s\[]*\{\s*"', head[:1000].replace(b"\0", b""))
        return chunks_of_json(source) if is_json else chunks_of_text(source)

    def _rewound(self) -> IO[bytes]:
        """A view of its own, since readers close what they are given."""
        os.lseek(self._raw.fileno(), 0, os.SEEK_SET)
        return open(self._raw.fileno(), "rb", closefd=False)

    def _read(self, size: int) -> bytes:
        return self._rewound().read(size)

    def _report(self, share: float | None) -> None:
        self._on_share(os.lseek(self._raw.fileno(), 0, os.SEEK_CUR) / self._size if share is None else share)


def _seekable(path: Path) -> IO[bytes]:
    """A pipe is copied to a temporary file."""
    if path != STANDARD_INPUT and (path.is_dir() or not path.exists()):
        raise InterwovenError("is a folder: name the files in it" if path.is_dir() else "no such file")
    if path != STANDARD_INPUT and path.is_file():
        return path.open("rb")
    with ExitStack() as stack:
        copy = tempfile.TemporaryFile()  # noqa: SIM115 - The caller closes it.
        shutil.copyfileobj(sys.stdin.buffer if path == STANDARD_INPUT else stack.enter_context(path.open("rb")), copy)
    return copy


def _only_member(archive: zipfile.ZipFile) -> IO[bytes]:
    members = [one for one in archive.infolist() if not one.is_dir() and not one.filename.startswith("__MACOSX")]
    if len(members) != 1 or members[0].flag_bits & 1:
        raise InterwovenError("is an archive of several files, or one with a password: unpack it")
    return archive.open(members[0])


def _chunks_of_parquet(source: Source) -> Iterator[pa.Table]:
    import pyarrow.parquet

    file, done = pyarrow.parquet.ParquetFile(source.stream, buffer_size=2**16, pre_buffer=False), 0
    source.facts["format"] = "Parquet"
    # pandas stores an index without a name under one of its own.
    names = [re.sub(r"^__index_level_\d+__$", "", name) for name in file.schema_arrow.names]
    for batch in file.iter_batches(_PARQUET_CELLS // max(len(names), 1) + 1, use_threads=False):
        yield pa.table(batch.columns, names)
        source.report((done := done + len(batch)) / file.metadata.num_rows)
