"""CSV and its kin. Cells are read as text until the file has shown what they mean."""

import csv
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from typing import TextIO

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from interwoven.producers.files.header import FIRST_ROWS, Header, find_header
from interwoven.producers.files.source import CHUNK, FEW_BROKEN, FIRST_CHUNK, MOST_BROKEN, Source
from interwoven.producers.tables.numbers import Plain
from interwoven.schemas.errors import InterwovenError
from interwoven.schemas.wording import counted

SEPARATORS = {",": "comma", ";": "semicolon", "\t": "tab", "|": "bar"}

# Holds the header of the widest file allowed.
LONGEST_LINE = 2**21

# A quoted cell may go on for this many lines. Past that, its quote was a stray one.
_LONGEST_CELL = 100


def chunks_of_text(source: Source) -> Iterator[pa.Table]:
    file, line = source.text(), source.settings.header_line
    lines = _first_lines(file, FIRST_ROWS + (line or 0))
    separator, header, rows = _dialect(lines, source.settings.separator, line)
    _check_nothing_is_shifted(header, rows)
    source.facts |= {"format": "text", "separator": SEPARATORS.get(separator, repr(separator))}
    source.note_header(header, rows)
    parser, text, size = _Parser(separator, header.names, source.plain), "".join(lines[header.first :]), FIRST_CHUNK
    while text := "".join([text, file.read(size), file.readline(LONGEST_LINE)]):
        is_open = '"' in text and text.count('"') % 2
        for more in islice(file, _LONGEST_CELL) if is_open else ():
            text += more
            if more.count('"') % 2:
                break
        yield parser.parse(text)
        source.report(None)
        text, size = "", CHUNK
    source.notes += parser.finish()


def _first_lines(file: TextIO, count: int) -> list[str]:
    lines = list(islice(iter(lambda: file.readline(LONGEST_LINE), ""), count))
    if any(len(line) == LONGEST_LINE or line.count("\0") > 16 for line in lines[:3]):
        raise InterwovenError("is not a table: give CSV, Parquet, JSON Lines or xlsx")
    return lines


def _dialect(lines: list[str], given: str | None, line: int | None) -> tuple[str, Header, list[list[str]]]:
    """The separator is the one with which the header fits the most rows."""
    found, text = [], "".join(lines)
    separators = [given.replace("tab", "\t")] if given else [one for one in SEPARATORS if one in text] or [","]
    for separator in separators:
        try:
            rows = [next(csv.reader([one.rstrip("\n")], delimiter=separator, skipinitialspace=True)) for one in lines]
            found.append((separator, find_header(rows, line), rows))
        except (InterwovenError, csv.Error) as error:
            problem = InterwovenError(str(error))
    if not found:
        raise problem
    return max(found, key=lambda one: (sum(map(bool, one[1].names)) > 1, one[1].fitting, len(one[1].names)))


def _check_nothing_is_shifted(header: Header, rows: list[list[str]]) -> None:
    """Rows may end in separators that the header lacks. Cells there mean that the others may be out of place too."""
    named, width = len(rows[header.row]), len(header.names)
    if longer := [row for row in rows[header.first :] if len(row) == width and "".join(row[named:]).strip()]:
        problem = f"the header has {counted(named, 'cell')}, unlike the rows, which have {width}: {longer[0]!r:.80}"
        raise InterwovenError(f"{problem}. Name every column, and quote cells that hold the separator")


class _Parser:
    def __init__(self, separator: str, names: list[str], plain: Plain) -> None:
        self._separator, self._names, self._plain = separator, names, plain
        self._rows = self._broken = 0
        self._example = ""

    def parse(self, text: str) -> pa.Table:
        data, table = text.encode(), None
        if b'"' in data:
            with suppress(pa.ArrowInvalid):
                table, broken = self._read(data, '"')
            if table is not None and len(table) < data.count(b"\n") and self._has_swallowed_rows(table, broken):
                table = None
        if table is None:
            table, broken = self._read(data, False)
        broken = [row for row in broken if row.strip(f' \t"{self._separator}')]
        self._rows, self._broken = self._rows + len(table), self._broken + len(broken)
        self._example = self._example or next(iter(broken), "")
        if self._broken > max(FEW_BROKEN, MOST_BROKEN * self._rows) or (broken and not self._rows):
            advice = "check for separators within cells, or give --separator or --header-line"
            raise InterwovenError(f"{self._problem()}: {advice}")
        return table.rename_columns(self._names)

    def finish(self) -> list[str]:
        return [f"left out what does not fit: {self._problem()}"] if self._broken else []

    def _problem(self) -> str:
        rows, cells = counted(self._broken, "row"), counted(len(self._names), "cell")
        return f"the header has {cells}, unlike {rows} such as {self._example!r:.80}"

    def _read(self, data: bytes, quote: str | bool) -> tuple[pa.Table, list[str]]:
        if self._plain.columns:
            with suppress(pa.ArrowInvalid):
                return self._read_as(data, quote, self._plain.columns)
        return self._read_as(data, quote, set())

    def _read_as(self, data: bytes, quote: str | bool, numbers: set[str]) -> tuple[pa.Table, list[str]]:
        broken: list[str] = []

        def skip(row: pyarrow.csv.InvalidRow) -> str:
            broken.append(row.text)
            return "skip"

        types = {str(at): pa.float64() if name in numbers else pa.string() for at, name in enumerate(self._names)}
        table = pyarrow.csv.read_csv(
            pa.py_buffer(data),
            pyarrow.csv.ReadOptions(column_names=list(types), use_threads=False, block_size=len(data) + 1),
            pyarrow.csv.ParseOptions(
                delimiter=self._separator, quote_char=quote, newlines_in_values=bool(quote), invalid_row_handler=skip
            ),
            pyarrow.csv.ConvertOptions(
                column_types=types,
                decimal_point=self._plain.mark,
                null_values=[""],
                strings_can_be_null=True,
                check_utf8=False,
            ),
        )
        return table, broken

    def _has_swallowed_rows(self, table: pa.Table, broken: list[str]) -> bool:
        """A stray quote makes one cell of the rows that follow it."""
        row = rf"\n([^\n{re.escape(self._separator)}]*{re.escape(self._separator)}){{{min(len(self._names) - 1, 8)}}}"
        columns = [*(one for one in table.columns if pa.types.is_string(one.type)), pa.array(broken, pa.string())]
        return any(pc.any(pc.match_substring_regex(column, row)).as_py() for column in columns)
