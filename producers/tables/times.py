"""A column of times in any form, chunk after chunk."""

import time
from contextlib import suppress

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from interwoven.producers.conventions.epochs import SPREADSHEET_EPOCH, UNITS, micros_of, unit_of
from interwoven.producers.tables.dates import NO_TIME, DateOrder
from interwoven.producers.tables.numbers import PADDING
from interwoven.producers.tables.stamps import Stamps, stamps_of
from interwoven.schemas.errors import InterwovenError
from interwoven.schemas.feeds import FileSettings
from interwoven.schemas.times import DAY, EARLIEST, LATEST, format_time

_NUMBER = r"^-?\d+([.,]\d*)?([eE][-+]?\d+)?$"
_DIGITS_OF_A_DATE = r"^(19|20)\d\d[01]\d[0-3]\d([0-2]\d[0-5]\d([0-5]\d)?)?$"
_SAMPLE = 100
_UNIT_NAMES = {"s": "seconds", "ms": "milliseconds", "us": "microseconds", "ns": "nanoseconds"}


class Times:
    def __init__(self, settings: FileSettings, is_workbook: bool = False) -> None:
        self._settings, self._is_workbook = settings, is_workbook
        self.order, self._unit = DateOrder(settings.date_order), settings.time_unit and str(settings.time_unit)
        self._is_number: bool | None = None

    @property
    def form(self) -> str:
        if not self._is_number or not self._unit:
            return "dates"
        return "a spreadsheet's day numbers" if self._unit == "days" else f"{_UNIT_NAMES[self._unit]} since 1970"

    def read(self, column: pa.Array) -> Stamps:
        if len(column) > _SAMPLE and 4 * pc.count_distinct(column[:_SAMPLE]).as_py() < _SAMPLE:
            runs = pc.run_end_encode(column)  # As in a long file, where a time stands beside each of its readings.
            lengths = np.diff(runs.run_ends.to_numpy(), prepend=0)
            once = self._read(runs.values)
            return Stamps(once.times.repeat(lengths), once.is_local.repeat(lengths))
        return self._read(column)

    def _read(self, column: pa.Array) -> Stamps:
        if pa.types.is_timestamp(column.type) or pa.types.is_date(column.type):
            zone = getattr(column.type, "tz", None)
            times = pc.cast(column, pa.timestamp("us", zone), safe=False).view(pa.int64()).fill_null(NO_TIME)
            stamps = Stamps(times.to_numpy(), np.full(len(column), zone is None))
        elif self._is_number or (self._is_number is None and self._shows_numbers(column)):
            stamps = self._of_numbers(column)
        else:
            stamps = stamps_of(pc.cast(column, pa.string()), self.order, bool(self._settings.timezone))
        return stamps._replace(
            times=np.where((stamps.times < EARLIEST) | (stamps.times > LATEST), NO_TIME, stamps.times)
        )

    def _shows_numbers(self, column: pa.Array) -> bool:
        if not len(sample := pc.utf8_trim(pc.cast(column.drop_null()[:100], pa.string()), PADDING)):
            return False
        numbers = sample.filter(pc.match_substring_regex(sample, _NUMBER))
        are_dates = not self._unit and pc.all(pc.match_substring_regex(numbers, _DIGITS_OF_A_DATE)).as_py()
        self._is_number = 2 * len(numbers) > len(sample) and not are_dates
        if self._is_number and not self._unit:
            middle = sorted((text.replace(",", ".") for text in numbers.to_pylist()), key=float)[len(numbers) // 2]
            self._unit = unit_of(float(middle))
            if not self._unit or (self._unit == "days" and not self._is_workbook):
                advice = "--time-unit days for a spreadsheet's day numbers, or s, ms, us or ns for a count from 1970"
                raise InterwovenError(f"times are numbers, such as {middle}, whose unit cannot be told: give {advice}")
            if (micros := micros_of(float(middle), self._unit)) > time.time_ns() // 1000 + 3650 * DAY:
                problem = f"times such as {middle} are in {format_time(micros)[:4]} if they count from 1970"
                raise InterwovenError(f"{problem}: export dates instead, or give --time-unit {self._unit} if they do")
        return self._is_number

    def _of_numbers(self, column: pa.Array) -> Stamps:
        assert self._unit
        is_local = np.full(len(column), self._unit == "days")
        if self._unit != "days" and not pa.types.is_floating(column.type):
            with suppress(pa.ArrowInvalid):  # Whole numbers are exact.
                counts, size = pc.cast(column, pa.int64()), int(UNITS[self._unit])
                times = pc.multiply_checked(counts, size) if size else pc.divide(counts, 1000)
                return Stamps(times.fill_null(NO_TIME).to_numpy(), is_local)
        if pa.types.is_string(column.type):
            column = pc.utf8_trim(column, PADDING)
            column = pc.replace_substring(pc.if_else(pc.match_substring_regex(column, _NUMBER), column, None), ",", ".")
        counts = pc.cast(column, pa.float64(), safe=False).to_numpy(zero_copy_only=False).clip(-1e20, 1e20)
        if self._unit == "days":
            micros = np.rint(counts * 86_400_000) * 1000 + SPREADSHEET_EPOCH
        else:
            micros = np.rint(counts * UNITS[self._unit])
        return Stamps(np.where(np.abs(micros) <= LATEST, micros, NO_TIME).astype(np.int64), is_local)
