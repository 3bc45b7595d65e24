"""Reads one table, chunk after chunk, into what it has of each asset."""

import re
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from interwoven.producers.conventions.names import any_of, tidy
from interwoven.producers.tables import clock_change
from interwoven.producers.tables.columns import cells_of, named
from interwoven.producers.tables.dates import NO_TIME
from interwoven.producers.tables.doubt import WrongGuessError
from interwoven.producers.tables.numbers import PADDING, DecimalMark, Numbers, Plain
from interwoven.producers.tables.qualities import Qualities
from interwoven.producers.tables.reshaping import reshaped
from interwoven.producers.tables.roles import UNNAMED, Roles, roles_of
from interwoven.producers.tables.sorter import Rows, Sorter
from interwoven.producers.tables.spool import Spool
from interwoven.producers.tables.times import Times
from interwoven.producers.tables.words import BAD_QUALITY, Words
from interwoven.schemas.errors import InterwovenError
from interwoven.schemas.feeds import FileSettings
from interwoven.schemas.limits import MAX_STATES
from interwoven.schemas.wording import counted, some

# Different texts that are told apart in a sensor's column, and in a column that all sensors share.
WIDE_WORDS = 4 * MAX_STATES
LONG_WORDS = 50_000

_ZONE = re.compile(r"(UTC|GMT) ?[-+][01]?\d(:?[0-5]\d)?\b")  # In the name of the column of times.


class Conventions(NamedTuple):
    """What has been found out about a table, which outlasts a fresh start."""

    times: Times
    decimal: DecimalMark
    qualities: Qualities


def read_table(
    chunks: Callable[[Plain], Iterable[pa.Table]],
    asset: str,
    settings: FileSettings,
    spool: Spool,
    words: Words,
    is_workbook: bool = False,
    find_roles: Callable[[pa.Table, FileSettings], Roles] = roles_of,
) -> Table:
    """`asset` names that of rows without one. `chunks` is called again if a guess proves wrong."""
    known = Conventions(Times(settings, is_workbook), DecimalMark(settings.decimal), Qualities(settings.quality_codes))
    while True:
        try:
            return (table := Table(asset, settings, known, spool, words)).read(chunks(table.plain), find_roles)
        except WrongGuessError:
            continue


class Table:
    roles: Roles

    def __init__(self, asset: str, settings: FileSettings, known: Conventions, spool: Spool, words: Words) -> None:
        self._settings, self.known, self._words = settings, known, words
        self._sorter = Sorter(asset, settings, spool)
        self._numbers: dict[str, Numbers] = {}
        self.plain = Plain()
        self._repeated: list[tuple[Rows, NDArray[np.int64], list[str]]] = []  # With their later times and columns.
        self._rises, self._last = 0, np.zeros(0, np.int64)
        self._timeless, self._timeless_example = 0, ""
        self.assets = self._sorter.assets
        self.rows, self.has_local_times, self.zone = 0, False, settings.timezone
        self.notes: list[str] = []

    @property
    def is_newest_first(self) -> bool:
        return self._rises < 0

    def read(self, chunks: Iterable[pa.Table], find_roles: Callable[[pa.Table, FileSettings], Roles]) -> Table:
        for chunk in reshaped(map(named, chunks), self._settings, self.notes):
            if len(chunk) and not self.rows:
                self.roles = find_roles(chunk, self._settings)
                if not self.zone and (stated := _ZONE.search(self.roles.time)):
                    self.zone = stated[0]
            if len(chunk):
                self._add(chunk)
                self.rows += len(chunk)
        if 2 * self._timeless > self.rows:
            advice = "write times like 2027-01-02 10:00:00, or name their column with --time-column"
            raise InterwovenError(f"{self._timeless_example} is no date and time: {advice}")
        self._add_repeated_hours()
        self.known.decimal.finish()
        notes = [self.known.times.order.finish() if self.rows else "", *self._omissions()]
        if self.rows and (quality := self.roles.quality or some(list(self.roles.own_qualities.values()))):
            notes.append(self.known.qualities.finish(quality))
        self.notes += [note for note in notes if note]
        if not self.assets:
            raise InterwovenError("; ".join(["there are no rows", *self.notes]))
        return self

    def _omissions(self) -> Iterator[str]:
        if self._timeless:
            yield f"left out {counted(self._timeless, 'row')} without a time, such as {self._timeless_example}"
        yield from (f"left out {some(list(names))}: {why}" for why, names in self._sorter.left_out.items() if why)
        if self.has_local_times and not self.zone:
            yield "times have no zone and are read as UTC; --timezone gives another"
        seen = [name for names in self._sorter.left_out.values() for name in names]
        if idle := [pattern for pattern in self._settings.ignore if not any(map(any_of([pattern]), seen))]:
            yield f"--ignore matches nothing here: {some(idle)}"

    def _add(self, chunk: pa.Table) -> None:
        roles = self.roles
        stamps = cells_of(chunk, roles.time)
        if roles.time_parts:
            start, *parts = (cells_of(chunk, name).cast(pa.string()) for name in (roles.time, *roles.time_parts))
            if pc.any(pc.match_substring_regex(parts[0], r"^\s*\d")).as_py():  # The first part is the time of day.
                start = pc.replace_substring_regex(start, r"[ T](00?|12):00.*", "")
            stamps = pc.binary_join_element_wise(start, *parts, " ")
        times, is_local = self.known.times.read(stamps)
        is_usable = times != NO_TIME
        if not is_usable.all():
            self._count_timeless(chunk, stamps, ~is_usable)
            chunk, times, is_local = chunk.filter(is_usable), times[is_usable], is_local[is_usable]
            if not len(chunk):
                return
        names = self._value_columns(chunk)
        series = self._sorter.series_of(chunk, roles, self.rows + 1 + np.flatnonzero(is_usable))
        rows = Rows(times, series, self._values(chunk, names))
        joined, self._last = np.concatenate([self._last, times]), times[-1:]
        self._rises += int(np.sign(np.diff(joined)).sum())
        if is_local.any():
            self.has_local_times = True
            if self.zone:
                rows = self._in_utc(rows, is_local, names, self.zone)
            else:
                clock_change.check_no_step_back(joined, self.is_newest_first)
        self._sorter.add(rows, names, bool(roles.tag))

    def _count_timeless(self, chunk: pa.Table, stamps: pa.Array, is_timeless: NDArray[np.bool_]) -> None:
        cells = [pc.utf8_trim(column.filter(is_timeless).cast(pa.string()), PADDING) for column in chunk.columns]
        rows = np.flatnonzero(is_timeless)
        is_filled = np.any([pc.greater(pc.binary_length(one), 0).fill_null(False).to_numpy() for one in cells], axis=0)
        is_header = np.any([pc.equal(one, self.roles.time).fill_null(False).to_numpy() for one in cells], axis=0)
        for at in np.flatnonzero(is_header).tolist():
            again = [tidy(one[at].as_py() or "") for one in cells]
            if any(one != name for one, name in zip(again, chunk.column_names, strict=True) if one):
                raise InterwovenError(f"row {self.rows + rows[at] + 1} is another header: save each table as a file")
        if len(lost := rows[is_filled & ~is_header]) and not self._timeless:
            example = stamps[int(lost[0])].as_py() or ""
            self._timeless_example = f"{str(example)!r:.40} in row {self.rows + lost[0] + 1} of {self.roles.time}"
        self._timeless += len(lost)

    def _value_columns(self, chunk: pa.Table) -> list[str]:
        names, taken = [], self.roles.taken()
        for name in chunk.column_names:
            if name in taken or (name.startswith(UNNAMED) and chunk[name].null_count == len(chunk)):
                continue
            if self._sorter.is_ignored(name):
                self._sorter.left_out[""][name] = None
            elif self.roles.tag:
                self._sorter.left_out[f"each row is one reading, in {self.roles.value}"][name] = None
            elif self.roles.value:  # An event log, of which only the messages are wanted.
                continue
            elif name.startswith(UNNAMED):
                self._sorter.left_out["it has no name"][name] = None
            else:
                names.append(name)
        return [self.roles.value] if self.roles.value else names

    def _values(self, chunk: pa.Table, names: list[str]) -> NDArray[np.float64]:
        values = np.empty((len(names), len(chunk)))
        for name, row in zip(names, values, strict=True):
            if name not in self._numbers:
                self._numbers[name] = Numbers(
                    self.known.decimal, self._words, LONG_WORDS if self.roles.value else WIDE_WORDS
                )
            column = cells_of(chunk, name)
            row[:] = self._numbers[name].read(column.cast(pa.string()) if pa.types.is_temporal(column.type) else column)
        self.plain.columns = {name for name, numbers in self._numbers.items() if numbers.is_plain}
        self.plain.mark = self.known.decimal.mark
        own = ((values[at], self.roles.own_qualities.get(name)) for at, name in enumerate(names))
        for part, quality in [*own, (values, self.roles.quality)]:
            if quality:
                are_bad = self.known.qualities.are_bad(quality, cells_of(chunk, quality))
                part[..., are_bad] = self._words.value_of(BAD_QUALITY)
        return np.ascontiguousarray(values.T)

    def _in_utc(self, rows: Rows, is_local: NDArray[np.bool_], names: list[str], zone: str) -> Rows:
        """Rows of a repeated hour are set aside, until all of them have been seen."""
        earlier, later = rows.times.copy(), rows.times.copy()
        earlier[is_local], later[is_local] = clock_change.both_readings(rows.times[is_local], zone)
        rows, repeats = rows._replace(times=earlier), earlier != later
        if not repeats.any():
            return rows
        self._repeated.append((rows.take(repeats), later[repeats], names))
        return rows.take(~repeats)

    def _add_repeated_hours(self) -> None:
        if self._repeated:
            times, series = np.hstack([(rows.times, rows.series) for rows, _, _ in self._repeated])
            is_second = clock_change.second_pass(times, series, self.is_newest_first)
            for rows, later, names in self._repeated:
                own, is_second = np.split(is_second, [len(later)])
                self._sorter.add(rows._replace(times=np.where(own, later, rows.times)), names, bool(self.roles.tag))
