"""Columns to numbers, with either decimal mark and with or without groups of thousands."""

import math
import re
import unicodedata
from contextlib import suppress
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from interwoven.producers.conventions.names import tidy
from interwoven.producers.tables.doubt import WrongGuessError
from interwoven.producers.tables.words import OTHER, Words
from interwoven.schemas.errors import InterwovenError

PADDING = ' \t"'

# The cells of each column and chunk that are searched for a number that shows which mark is the decimal one.
_WITNESSES = 500

_MARKS = {"point": ".", "comma": ","}
_PLAIN = r"^-?\d+(%s\d*)?([eE][-+]?\d+)?$"
_FRACTION = re.compile(r"(\d*)([.,])(\d*)(e[-+]?\d+)?")
_GROUPED = re.compile(r"[1-9]\d{0,2}(?:,\d\d)*([,. '’])\d{3}(?:\1\d{3})*(?:([.,])(\d*))?")
_EITHER = re.compile(r"[1-9]\d{0,2}[.,]\d{3}")
_SIGNED = re.compile(r"\((.+)\)|-(.+)|(.+)-|\+?(.*)", re.DOTALL)
_SPECIAL = {"true": 1.0, "false": 0.0, "": math.nan, "nan": math.nan, "inf": math.inf, "infinity": math.inf}


@dataclass
class Plain:
    """Columns that have lately held only plain numbers. A reader of text saves time by giving them as numbers."""

    columns: set[str] = field(default_factory=set)
    mark: str = "."


class DecimalMark:
    """1,480 can be read in two ways, so the rest of the file has to tell."""

    def __init__(self, given: str | None) -> None:
        self.mark, self._is_given = _MARKS[given or "point"], bool(given)
        self._witnesses: dict[str, str] = {}  # For each mark, a number in which it can only be the decimal one.
        self._doubtful: dict[str, str] = {}  # For each mark, a number in which it might be either.

    @property
    def is_open(self) -> bool:
        return not self._is_given and self.mark not in self._witnesses

    def number(self, text: str) -> float | None:
        """None if it is no number."""
        signed = _SIGNED.fullmatch(unicodedata.normalize("NFKC", text).replace("−", "-").lower())
        assert signed
        size = self._size(next(part for part in signed.groups() if part is not None).strip(), text)
        return size if size is None or signed[4] is not None else -size

    def finish(self) -> None:
        self.check_shown("," if self.mark == "." else ".")

    def check_shown(self, other: str) -> None:
        """Raises if a number with this mark could be read in two ways, and no other has settled it."""
        if self._is_given or other not in self._doubtful or self._witnesses.keys() == {self.mark}:
            return
        cause = (
            "no other number tells"
            if not self._witnesses
            else f"the file has both {' and '.join(self._witnesses.values())}"
        )
        problem = f"{self._doubtful[other]!r} may have a decimal mark or a thousands mark, and {cause}"
        raise InterwovenError(f"{problem}: give --decimal comma or --decimal point")

    def _size(self, digits: str, text: str) -> float | None:
        if digits in _SPECIAL:
            return _SPECIAL[digits]
        if re.fullmatch(r"\d+(e[-+]?\d+)?", digits):
            return float(digits)
        if _EITHER.fullmatch(digits):
            self._doubtful.setdefault(digits[-4], text)
            return float(digits.replace(digits[-4], "." if digits[-4] == self.mark else ""))
        if (fraction := _FRACTION.fullmatch(digits)) and (fraction[1] or fraction[3]):
            # A cell that was a number already is written with an exponent, and says nothing about the text.
            is_typed = fraction[2] == "." and bool(fraction[4])
            return float(digits.replace(",", ".")) if is_typed or self._is_decimal(fraction[2], text) else None
        if (grouped := _GROUPED.fullmatch(digits)) and grouped[1] != grouped[2]:
            mark = grouped[2] or {",": ".", ".": ","}.get(grouped[1])
            whole = re.sub(r"\D", "", digits[: grouped.start(2)] if grouped[2] else digits)
            return float(f"{whole}.{grouped[3] or 0}") if not mark or self._is_decimal(mark, text) else None
        return None

    def _is_decimal(self, mark: str, text: str) -> bool:
        if self._is_given:
            return mark == self.mark
        self._witnesses.setdefault(mark, repr(text))
        if mark == "," and self.mark == ".":
            self.mark = ","
            raise WrongGuessError
        return True


class Numbers:
    """Reads one column, chunk after chunk. Past `most_words` different texts, the rest are all one word."""

    def __init__(self, decimal: DecimalMark, words: Words, most_words: int) -> None:
        self._decimal, self._words, self._most_words = decimal, words, most_words
        self._own: set[str] = set()
        self._is_dirty = False

    @property
    def is_plain(self) -> bool:
        return not self._is_dirty and not self._decimal.is_open

    def read(self, column: pa.Array) -> NDArray[np.float64]:
        if not pa.types.is_string(column.type):
            return _floats(column)
        if self._decimal.is_open:
            for text in pc.unique(column[:_WITNESSES]).drop_null().to_pylist():
                if self._decimal.is_open and ("." in text or "," in text):
                    self._decimal.number(text.strip(PADDING))
        if not self._is_dirty and (self._decimal.mark == "." or b"." not in column.buffers()[2].to_pybytes()):
            with suppress(pa.ArrowInvalid):
                return _floats(self._with_point(column))
        self._is_dirty = True
        column = pc.utf8_trim(column, PADDING)
        plain = pc.match_substring_regex(column, _PLAIN % re.escape(self._decimal.mark))
        values = _floats(self._with_point(pc.if_else(plain, column, None))).copy()
        if len(rest := pc.indices_nonzero(pc.invert(plain))):
            values[rest.to_numpy()] = self._others(column.take(rest))
        else:
            self._is_dirty = False
        return values

    def _with_point(self, column: pa.Array) -> pa.Array:
        return column if self._decimal.mark == "." else pc.replace_substring(column, ",", ".")

    def _others(self, cells: pa.Array) -> NDArray[np.float64]:
        if len(self._own) >= self._most_words:
            is_prose = pc.match_substring_regex(cells, r"(?i)[b-dg-hj-kmo-qv-z:/]")  # In no number, true or false.
            known = pc.is_in(cells, pa.array(self._own, pa.string()))
            cells = pc.if_else(pc.and_not(is_prose, known), OTHER, cells)
        coded = cells.dictionary_encode()
        return np.array([self._value(text) for text in coded.dictionary.to_pylist()]).take(codes_of(coded))

    def _value(self, text: str) -> float:
        if (number := self._decimal.number(text := tidy(text))) is not None:
            return number
        if len(self._own) < self._most_words:
            self._own.add(text)
        return self._words.value_of(text if text in self._own else OTHER)


def codes_of(coded: pa.DictionaryArray) -> NDArray[np.int64]:
    return np.asarray(coded.indices.to_numpy(), np.int64)


def _floats(column: pa.Array) -> NDArray[np.float64]:
    return np.asarray(pc.cast(column, pa.float64(), safe=False).to_numpy(zero_copy_only=False))
