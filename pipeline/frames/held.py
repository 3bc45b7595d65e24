"""Readings that wait outside the frames: an asset's first ones, and those after a jump in time."""

from collections.abc import Iterable

from msgspec import Struct


class HeldRows(Struct):
    rows: dict[int, dict[int, float]] = {}  # time → column → value
    offsets: dict[int, int] = {}  # time → the first message with that time
    readings: dict[int, int] = {}  # column → how many times it has a value at

    def add(self, time: int, values: Iterable[tuple[int, float]], offset: int) -> None:
        row = self.rows.setdefault(time, {})
        self.offsets.setdefault(time, offset)
        for column, value in values:
            if column not in row:
                row[column] = value
                self.readings[column] = self.readings.get(column, 0) + 1

    def times_by_column(self) -> dict[int, list[int]]:
        times: dict[int, list[int]] = {column: [] for column in self.readings}
        for time in sorted(self.rows):
            for column in self.rows[time]:
                times[column].append(time)
        return times
