"""Finds the header among a file's first rows, below any titles and above any units."""

from collections import Counter
from typing import NamedTuple

from interwoven.producers.tables.numbers import PADDING
from interwoven.producers.tables.roles import TIME_NAMES, is_epoch, key_of
from interwoven.producers.tables.stamps import is_date
from interwoven.schemas.errors import InterwovenError
from interwoven.schemas.reading import is_state

# The rows that are looked at. A header further down needs --header-line.
FIRST_ROWS = 200

_MOST_UNIT_ROWS = 4


class Header(NamedTuple):
    row: int  # Counted from 0.
    names: list[str]  # As many as the rows of readings have cells.
    first: int  # The first of those rows.
    fitting: int  # How many of the rows have that many cells.


def find_header(rows: list[list[str]], line: int | None) -> Header:
    """It is the row with the most different names, of those that have no time and are about as wide as the rest."""
    rows = [[cell.strip(PADDING) for cell in row] for row in rows]
    if not any(map(any, rows[(line or 1) - 1 :])):
        raise InterwovenError(f"has nothing from line {line} on" if line else "is empty")
    timed = [at for at, row in enumerate(rows) if at >= (line or 0) and _has_time(row)]
    widths = Counter(len(rows[at]) for at in timed) or Counter(len(row) for row in rows if any(row))
    width = max(widths, key=lambda one: (widths[one], one))
    ahead = timed[len(timed) // 2] if timed else len(rows)
    candidates = [at for at in range(ahead) if at not in timed and any(rows[at])]
    if not line and not candidates:
        raise InterwovenError("the first line holds readings: add a header with time and the sensors' names")
    row = line - 1 if line else max(candidates, key=lambda at: _merit(rows[at], width))
    below = [at for at in range(row + 1, len(rows)) if any(rows[at])]
    units = next((count for count, at in enumerate(below[: _MOST_UNIT_ROWS + 1]) if _has_readings(rows[at])), 0)
    names = rows[row] + [""] * (width - len(rows[row]))
    while len(names) > width and not names[-1]:
        names.pop()
    first = below[units] if below else len(rows)
    return Header(row, names, first, sum(len(cells) == len(names) for cells in rows[row:]))


def _merit(row: list[str], width: int) -> tuple[bool, bool, int, bool]:
    names = {cell for cell in row if cell}
    is_timed, texts = any(key_of(name) in TIME_NAMES for name in names), sum(map(is_state, names))
    return abs(len(row) - width) <= 1 or (not any(row[width:]) and len(row) > width), len(names) > 1, texts, is_timed


def _has_time(row: list[str]) -> bool:
    dated = (cell for cell in row if len(cell) > 5 and (not cell[1:].replace(".", "", 1).isdecimal() or len(cell) > 8))
    return any(is_date(cell) or (is_epoch(cell) and float(cell) > 1e6) for cell in dated)


def _has_readings(row: list[str]) -> bool:
    return _has_time(row) or 2 * sum(cell[-1:].isdecimal() and not is_state(cell) for cell in row) >= sum(
        map(bool, row)
    )
