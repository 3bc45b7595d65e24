"""Keeps a table's rows until all have been read, on disk if they are many, and gives them back in time order."""

import tempfile
import weakref
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from interwoven.schemas.errors import InterwovenError

IN_MEMORY_BYTES = 16 * 2**20

# Values in a piece. A shuffled file has one piece of each of its chunks open at once.
PIECE_VALUES = 32_768

# Values in a slice: enough to amortise a call, and few enough to move a progress bar.
SLICE_VALUES = 1_000_000


class Cells(NamedTuple):
    """Rows in time order. `columns` is one row for them all or, if each is one reading, has a row for each."""

    times: NDArray[np.int64]
    columns: NDArray[np.int64]
    values: NDArray[np.float64]

    def rows(self, which: slice | NDArray[np.int64] | NDArray[np.bool_]) -> Cells:
        return Cells(
            self.times[which], self.columns if self.columns.ndim == 1 else self.columns[which], self.values[which]
        )


class Piece(NamedTuple):
    start: int
    end: int
    position: int
    shape: tuple[int, ...]
    columns: NDArray[np.int64] | None  # None if they are stored with the rows.


class Spool:
    def __init__(self) -> None:
        self._file = tempfile.SpooledTemporaryFile(IN_MEMORY_BYTES)  # noqa: SIM115 - It lasts as long as the spool.
        weakref.finalize(self, self._file.close)

    def keep(self, cells: Cells) -> Iterator[Piece]:
        rows = max(PIECE_VALUES // max(cells.values.shape[1], 1), 1)
        for first in range(0, len(cells.times), rows):
            times, columns, values = cells.rows(slice(first, first + rows))
            position = self._file.seek(0, 2)
            try:
                self._file.writelines(
                    np.ascontiguousarray(one).data for one in [times, values, columns][: 1 + columns.ndim]
                )
            except OSError as error:
                where = f"{tempfile.gettempdir()} ({error.strerror})"
                raise InterwovenError(f"cannot keep its rows in {where}: set TMPDIR to a folder with room") from None
            yield Piece(int(times[0]), int(times[-1]), position, values.shape, columns if columns.ndim == 1 else None)

    def cells(self, piece: Piece) -> Cells:
        (rows, width), is_long = piece.shape, piece.columns is None
        self._file.seek(piece.position)
        words = np.frombuffer(self._file.read(8 * rows * (1 + width + is_long)), np.int64)
        times, values, columns = np.split(words, [rows, rows * (1 + width)])
        own = columns.reshape(rows, 1) if piece.columns is None else piece.columns
        return Cells(times, own, values.view(np.float64).reshape(rows, width))

    def in_order(self, pieces: list[Piece], width: float) -> Iterator[list[tuple[int, Cells]]]:
        """Successive spans of time, each as its share of the pieces, with their places in the list."""
        waiting = sorted(range(len(pieces)), key=lambda at: -pieces[at].start)
        opened: list[tuple[int, Cells]] = []
        most_rows = max(int(SLICE_VALUES / max(width, 1)), 1)
        while waiting or opened:
            rows = 0
            while waiting and (rows < most_rows // 2 or not opened):
                opened.append((waiting[-1], self.cells(pieces[waiting.pop()])))
                rows += len(opened[-1][1].times)
            until = pieces[waiting[-1]].start if waiting else np.iinfo(np.int64).max
            times = np.concatenate([cells.times[: np.searchsorted(cells.times, until)] for _, cells in opened])
            ends = _distinct(times)[0][most_rows::most_rows].tolist() if len(times) > most_rows else []
            for end in [*ends, until] if len(times) else []:
                cuts = [(at, cells, int(np.searchsorted(cells.times, end))) for at, cells in opened]
                yield sorted(((at, cells.rows(slice(cut))) for at, cells, cut in cuts if cut), key=lambda one: one[0])
                opened = [(at, cells.rows(slice(cut, None))) for at, cells, cut in cuts if cut < len(cells.times)]


def _distinct(times: NDArray[np.int64]) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """In order, and the place of each time among them."""
    if (times[1:] < times[:-1]).any() or not len(times):
        return np.unique(times, return_inverse=True)
    firsts = np.concatenate([[0], np.flatnonzero(times[1:] != times[:-1]) + 1])
    return times[firsts], np.repeat(np.arange(len(firsts)), np.diff(firsts, append=len(times)))


def pivoted(parts: list[Cells], width: int) -> tuple[NDArray[np.int64], NDArray[np.float64], NDArray[np.int64]]:
    """A row for each time, in which a sensor's first value stands. Also the times of later values that differ.

    Cells of the column `width` are left out.
    """
    times = np.concatenate([part.times for part in parts])
    if all(part.columns.ndim == 1 for part in parts) and (times[1:] > times[:-1]).all():
        if all(np.array_equal(part.columns, np.arange(width)) for part in parts):
            return times, np.concatenate([part.values for part in parts]), times[:0]
        if all(len(np.unique(kept := part.columns[part.columns < width])) == len(kept) for part in parts):
            table, first = np.full((len(times), width + 1), np.nan), 0
            for part in parts:
                table[first : (first := first + len(part.times)), part.columns] = part.values
            return times, np.ascontiguousarray(table[:, :width]), times[:0]
    (distinct, rows), places, values, first = _distinct(times), [], [], 0
    for part in parts:
        given = (part.values == part.values) & (part.columns < width)
        own = rows[first : (first := first + len(part.times)), None] * width + part.columns
        places.append(own.ravel() if (is_whole := given.all()) else own[given])
        values.append(part.values.ravel() if is_whole else part.values[given])
    place, value, flat = np.concatenate(places), np.concatenate(values), np.full(len(distinct) * width, np.nan)
    flat[place[::-1]] = value[::-1]
    return distinct, flat.reshape(len(distinct), width), distinct[place[flat[place] != value] // max(width, 1)]
