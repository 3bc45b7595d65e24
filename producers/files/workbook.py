"""Spreadsheets. A sheet has a million rows at most, and is held in memory while it is read."""

from collections.abc import Iterator
from contextlib import suppress
from datetime import date, datetime
from itertools import islice
from typing import Any

import pyarrow as pa
from python_calamine import CalamineError, CalamineWorkbook

from interwoven.producers.files.header import FIRST_ROWS, Header, find_header
from interwoven.producers.files.source import Source
from interwoven.producers.tables.columns import column_of, named, text_of
from interwoven.producers.tables.roles import roles_of
from interwoven.schemas.errors import InterwovenError
from interwoven.schemas.wording import some

_CHUNK_CELLS = 500_000


def chunks_of_workbook(source: Source) -> Iterator[pa.Table]:
    try:
        book = CalamineWorkbook.from_filelike(source.stream)
        sheet = _sheet(book, name := _sheet_name(book, source))
    except CalamineError as error:
        raise InterwovenError(f"cannot be read as a workbook ({error}): save it again as xlsx or CSV") from None
    header, first = _header(sheet, source)
    source.facts |= {"format": "workbook", "sheet": name}
    source.note_header(header, first)
    rows, done = islice(sheet.iter_rows(), header.first, None), 0
    while chunk := list(islice(rows, _CHUNK_CELLS // len(header.names) + 1)):
        yield _table(chunk, header)
        source.report((done := done + len(chunk)) / sheet.height)


def _sheet(book: Any, name: str) -> Any:
    return book.get_sheet_by_name(name, load_merged_cells=False)


def _sheet_name(book: Any, source: Source) -> str:
    """The one that was asked for, or the only one with a column of times."""
    names: list[str] = book.sheet_names
    if given := source.settings.sheet:
        if not (found := [name for name in names if name.casefold() == given.casefold()]):
            raise InterwovenError(f"has no sheet {given!r}, only {some(names)}")
        return found[0]
    found = [name for name in names if len(names) > 1 and _has_readings(_sheet(book, name), source)]
    if len(found) > 1:
        raise InterwovenError(f"has readings on several sheets, {some(found)}: choose one with --sheet")
    return (found or names)[0]


def _has_readings(sheet: Any, source: Source) -> bool:
    with suppress(InterwovenError):
        header, _ = _header(sheet, source)
        rows = list(islice(sheet.iter_rows(), header.first, FIRST_ROWS))
        return len(rows) > 1 and len(header.names) > 1 and bool(roles_of(named(_table(rows, header)), source.settings))
    return False


def _header(sheet: Any, source: Source) -> tuple[Header, list[list[str]]]:
    line = source.settings.header_line
    rows = islice(sheet.iter_rows(), FIRST_ROWS + (line or 0)) if sheet.height else ()
    first = [[text_of(cell) or "" for cell in row] for row in rows]
    return find_header(first, line), first


def _table(rows: list[list[Any]], header: Header) -> pa.Table:
    return pa.table([_column(cells) for cells in zip(*rows, strict=True)], header.names)


def _column(cells: tuple[Any, ...]) -> pa.Array:
    values = [None if cell == "" else cell for cell in cells]
    if {datetime} <= set(map(type, values)) <= {datetime, date, type(None)}:  # Midnight comes as a date.
        return pa.array([datetime(one.year, one.month, one.day) if type(one) is date else one for one in values])
    return column_of(values)
