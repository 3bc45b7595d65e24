"""Dates as people spell them, and whether a file puts the day or the month first."""

import re
from datetime import date
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from interwoven.producers.tables.doubt import WrongGuessError
from interwoven.schemas.errors import InterwovenError
from interwoven.schemas.times import DAY, HOUR

NO_TIME = np.iinfo(np.int64).min

_ORDERS = ("dmy", "mdy", "ymd")
_MONTHS = "jan|feb|mar mär mrz|apr|may mai|jun|jul|aug|sep|oct okt|nov|dec dez"
_MONTH_NUMBERS = {name: str(number) for number, names in enumerate(_MONTHS.split("|"), 1) for name in names.split()}
_FILLER = re.compile(r"(mon|tue|wed|thu|fri|sat|sun)\w*|t|at|of|st|nd|rd|th|[年月日]")
_EPOCH_DAY = date(1970, 1, 1).toordinal()

# Rows further apart than this could be days of one month as well as months of one year.
_LONGEST_TELLING_STEP = 6 * HOUR


class Spelling(NamedTuple):
    days: dict[str, int]  # Since 1970, for each order in which it is a date.
    is_plain: bool  # Whether it can be read in one order only, whatever its numbers.


@lru_cache(4096)
def spelling_of(text: str) -> Spelling | None:
    """
    >>> spelling_of("2 Jan 1970"), spelling_of("01/02/1970")
    (Spelling(days={'dmy': 1}, is_plain=True), Spelling(days={'dmy': 31, 'mdy': 1}, is_plain=False))
    """
    parts = [part for part in re.findall(r"[0-9]+|[^\W\d_]+", text.lower()) if not _FILLER.fullmatch(part)]
    if len(parts) == 1 and len(parts[0]) == 8:
        parts = [parts[0][:4], parts[0][4:6], parts[0][6:]]
    named = [at for at, part in enumerate(parts) if part.isalpha()]
    parts = [_MONTH_NUMBERS.get(part[:3], "") if part.isalpha() else part for part in parts]
    if len(parts) != 3 or len(named) > 1 or not all(part.isdecimal() and len(part) in (1, 2, 4) for part in parts):
        return None
    orders = [order for order in _ORDERS if not named or order.index("m") == named[0]]
    if len(parts[0]) == 4:
        orders = ["ymd"]
    elif named or len(parts[2]) == 4:
        orders = [order for order in orders if order != "ymd"]
    days = {order: day for order in orders if (day := _day(dict(zip(order, parts, strict=True)))) is not None}
    return Spelling(days, len(orders) == 1) if days else None


def _day(parts: dict[str, str]) -> int | None:
    year = int(parts["y"]) + (0 if len(parts["y"]) == 4 else 2000 if int(parts["y"]) < 70 else 1900)
    try:
        return date(year, int(parts["m"]), int(parts["d"])).toordinal() - _EPOCH_DAY if len(parts["y"]) > 1 else None
    except ValueError:
        return None


class DateOrder:
    """An order is ruled out by a date that it cannot read. Of those left, one wins if only it runs through midnight."""

    def __init__(self, given: str | None) -> None:
        self._possible, self._is_given = [given] if given else list(_ORDERS), bool(given)
        self._guess = self._possible[0]
        self._ruled_out_by: dict[str, str] = {}
        self._seamless: set[str] = set()
        self._example = ""  # The first date that is not plain.
        self._doubts: dict[frozenset[str], str] = {}  # For two orders, a date on which they disagree.
        self._last: dict[str, int] = {}

    def times(self, texts: list[str], which: NDArray[np.int64], clock: NDArray[np.int64]) -> NDArray[np.int64]:
        """Each row has the date `texts[which]`, and is `clock` into that day."""
        spellings, was_used = [spelling_of(text) for text in texts], bool(self._example)
        for text, spelling in zip(texts, spellings, strict=True):
            if spelling and not spelling.is_plain:
                self._weigh(text, spelling)
        _check_unmixed(texts, spellings)
        read = {order: _times(spellings, order, which, clock) for order in self._possible}
        if len(read) > 1 and self._example:
            self._seamless |= {order for order, times in read.items() if self._is_seamless(order, times)}
        likeliest = next((order for order in self._possible if order in self._seamless), self._possible[0])
        if likeliest != self._guess:
            self._guess = likeliest
            if was_used:
                raise WrongGuessError
        return read[self._guess]

    def finish(self) -> str:
        """What was assumed, if anything."""
        rivals = [order for order in self._possible if frozenset((order, self._guess)) in self._doubts]
        if not rivals:
            return ""
        example = self._doubts[frozenset((rivals[0], self._guess))]
        if self._guess not in self._seamless or self._seamless.intersection(rivals):
            flags = " or ".join(f"--date-order {order}" for order in [self._guess, *rivals])
            raise InterwovenError(f"{example!r} may have the day or the month first, and no row tells: give {flags}")
        first = {"dmy": "day", "mdy": "month", "ymd": "year"}[self._guess]
        return f"read dates such as {example} {first} first, as only then do the rows run on through midnight"

    def _weigh(self, text: str, spelling: Spelling) -> None:
        self._example = self._example or text
        # Wherever dates have full stops, the day comes first.
        fitting = ["dmy"] if "." in text and "dmy" in spelling.days and not self._is_given else list(spelling.days)
        if not (left := [order for order in self._possible if order in fitting]):
            if self._is_given:
                raise InterwovenError(f"{text!r} is no date with --date-order {self._guess}")
            both = f"{self._ruled_out_by[fitting[0]]!r} and {text!r}"
            raise InterwovenError(f"{both} have day and month in different orders: export the file again")
        self._ruled_out_by |= {order: text for order in self._possible if order not in left}
        self._possible = left
        for one in left:
            for other in left:
                if spelling.days[one] != spelling.days[other]:
                    self._doubts.setdefault(frozenset((one, other)), text)

    def _is_seamless(self, order: str, times: NDArray[np.int64]) -> bool:
        if not len(times := times[times != NO_TIME]):
            return False
        times, self._last[order] = np.append(self._last.get(order, times[0]), times), int(times[-1])
        steps, is_new_day = np.abs(np.diff(times)), np.diff(times // DAY) != 0
        if not len(within := steps[(steps > 0) & ~is_new_day]) or (usual := np.median(within)) > _LONGEST_TELLING_STEP:
            return False
        return bool((steps[is_new_day] <= 2 * usual).any())


def _times(
    spellings: list[Spelling | None], order: str, which: NDArray[np.int64], clock: NDArray[np.int64]
) -> NDArray[np.int64]:
    days = (one and (next(iter(one.days.values())) if one.is_plain else one.days[order]) for one in spellings)
    midnights = np.array([NO_TIME if day is None else day * DAY for day in days], np.int64)[which]
    return np.where((midnights == NO_TIME) | (clock == NO_TIME), NO_TIME, midnights + clock)


def _check_unmixed(texts: list[str], spellings: list[Spelling | None]) -> None:
    """A spreadsheet that expects the other order swaps the dates that it can, and leaves the rest as text."""
    found = [(text, one) for text, one in zip(texts, spellings, strict=True) if one]
    plain, others = ([pair for pair in found if pair[1].is_plain == wanted] for wanted in (True, False))
    swappable = (date.fromordinal(_EPOCH_DAY + next(iter(one.days.values()))).day <= 12 for _, one in plain)
    if plain and others and all(swappable) and all(len(one.days) == 1 for _, one in others):
        problem = f"it has dates such as {plain[0][0]!r} beside {others[0][0]!r}"
        raise InterwovenError(f"{problem}, so a spreadsheet may have swapped day and month in some: export it again")
