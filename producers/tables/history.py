"""All that some tables have of one asset: which sensors it has, of what kind, and its rows in time order."""

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

import msgspec
import numpy as np
from numpy.typing import NDArray

from interwoven.producers.conventions.names import folded
from interwoven.producers.tables.gathering import Gathering, too_many_sensors
from interwoven.producers.tables.spool import Cells, Spool, pivoted
from interwoven.producers.tables.words import OTHER, Words, are_words, numbers_of_words
from interwoven.schemas.block import LOST, Block, BlockHeader
from interwoven.schemas.errors import InterwovenError
from interwoven.schemas.limits import MAX_NAME_LENGTH, MAX_SENSORS, MAX_STATES
from interwoven.schemas.reading import is_state

# In one table, names that differ only in case are one sensor if one has fewer than this share of the other's readings.
MISSPELT = 0.1


@dataclass
class Sensor:
    name: str
    numbers: int = 0
    words: Counter[str] = field(default_factory=Counter)

    @property
    def states(self) -> dict[str, str]:
        """Each word that is a state, with its commonest spelling. Empty unless it has a few words and no numbers."""
        spellings: dict[str, str] = {}
        words = [word for word, _ in self.words.most_common() if is_state(word)] if not self.numbers else []
        states = {word: spellings.setdefault(folded(word), word) for word in words}
        return states if len(spellings) <= MAX_STATES and OTHER not in states else {}


class History:
    def __init__(self, name: str, spool: Spool, words: Words) -> None:
        self.name, self._spool, self._words = name, spool, words
        self.sensors: list[Sensor] = []  # Also those that are left out.
        self._parts: list[tuple[Gathering, list[int]]] = []  # With the place of each of their sensors.
        self.header = header_of(name)
        self.rows = 0

    @property
    def start(self) -> int:
        return min(piece.start for part, _ in self._parts for piece in part.pieces)

    @property
    def end(self) -> int:
        return max(piece.end for part, _ in self._parts for piece in part.pieces)

    def add(self, part: Gathering, is_long: bool) -> None:
        """A sensor is matched with one from before in any case, unless the part has that one too."""
        found = [Sensor(name, int(numbers)) for name, numbers in zip(part.sensors, part.numbers, strict=True)]
        for (column, word), count in part.words.items():
            found[column].words[self._words.texts[word]] += count
        exact = {sensor.name: at for at, sensor in enumerate(self.sensors)}
        alike = {folded(name): at for name, at in exact.items() if name not in part.sensors}
        sizes, places = [one.numbers + one.words.total() for one in found], [0] * len(found)
        commonest: dict[str, int] = {}
        for column in sorted(range(len(found)), key=lambda column: -sizes[column]):
            commonest.setdefault(folded(found[column].name), column)
        misspelt = {}
        for column, one in enumerate(found):
            if is_long and sizes[column] < MISSPELT * sizes[usual := commonest[folded(one.name)]]:
                misspelt[column] = usual
                continue
            places[column] = exact.get(one.name, alike.pop(folded(one.name), len(self.sensors)))
            if places[column] == len(self.sensors):
                self.sensors.append(Sensor(one.name))
        for column, one in enumerate(found):
            places[column] = places[misspelt.get(column, column)]
            self.sensors[places[column]].numbers += one.numbers
            self.sensors[places[column]].words += one.words
        self._parts.append((part, places))

    def use(self, sensors: list[Sensor]) -> NDArray[np.int64]:
        """Keep only these. Returns the times at which a sensor has a second value that differs."""
        if len(sensors) > MAX_SENSORS:
            raise too_many_sensors(len(sensors))
        states = {one.name: tuple(sorted(set(one.states.values()))) for one in sensors if one.states}
        self.header = header_of(self.name, tuple(one.name for one in sensors), states=states)
        self.rows, clashes = 0, []
        for parts in self._spans(marks_bad=False):
            times = np.concatenate([part.times for part in parts])
            if not (times[1:] > times[:-1]).all():
                times, _, again = pivoted(parts, len(sensors))
                clashes.append(np.unique(again))
            self.rows += len(times)
        return np.concatenate([np.zeros(0, np.int64), *clashes])

    def blocks(self, marks_bad: bool = False, share: float = 1) -> Iterator[Block]:
        """If it `marks_bad`, a cell such as `Bad` becomes LOST, and not NaN as an empty one does.

        `share` makes the blocks smaller, for when those of many assets are held at once.
        """
        for parts in self._spans(marks_bad, share):
            times, values, _ = pivoted(parts, len(self.header.sensors))
            if marks_bad:
                _mark_bad(times, values, parts)
            yield Block(self.header, times, values)

    def time_of_row(self, row: int) -> int:
        for block in self.blocks():
            if row < len(block.times):
                return int(block.times[row])
            row -= len(block.times)
        return self.end

    def _spans(self, marks_bad: bool, share: float = 1) -> Iterator[list[Cells]]:
        columns, width = {name: at for at, name in enumerate(self.header.sensors)}, len(self.header.sensors)
        kept = np.array([columns.get(sensor.name, width) for sensor in self.sensors], np.int64)
        pieces = [(piece, kept[places]) for part, places in self._parts for piece in part.pieces]
        words = {text: at for at, text in enumerate(self._words.texts)} if self.header.states else {}
        codes = {
            columns[one.name] << 32 | words[word]: self.header.states[one.name].index(state)
            for one in self.sensors
            if one.name in self.header.states
            for word, state in one.states.items()
        }
        has_words = any(sensor.words for sensor in self.sensors if sensor.name in columns)
        for span in self._spool.in_order([piece for piece, _ in pieces], width / share):
            parts = [cells._replace(columns=pieces[at][1][cells.columns]) for at, cells in span]
            yield [_decoded(part, codes, LOST if marks_bad else np.nan) for part in parts] if has_words else parts


def _decoded(cells: Cells, codes: dict[int, int], bad: float) -> Cells:
    is_word, values = are_words(cells.values), cells.values.copy()
    keys = np.broadcast_to(cells.columns, values.shape)[is_word] << 32 | numbers_of_words(values[is_word])
    distinct, which = np.unique(keys, return_inverse=True) if codes else (np.array([-1]), 0)
    values[is_word] = np.array([codes.get(key, bad) for key in distinct.tolist()], float)[which]
    return cells._replace(values=values)


def _mark_bad(times: NDArray[np.int64], values: NDArray[np.float64], parts: list[Cells]) -> None:
    """A good value stands, even if a bad one came before it for the same time."""
    if sum(len(part.times) for part in parts) > len(times) and (is_lost := values == LOST).any():
        good = [part._replace(values=np.where(part.values == LOST, np.nan, part.values)) for part in parts]
        np.copyto(values, (others := pivoted(good, values.shape[1])[1]), where=is_lost & (others == others))


def header_of(
    asset: str, sensors: tuple[str, ...] = (), flush: bool = False, states: Mapping[str, tuple[str, ...]] | None = None
) -> BlockHeader:
    try:
        return msgspec.convert(
            {"asset": asset, "sensors": sensors, "flush": flush, "states": states or {}}, BlockHeader
        )
    except msgspec.ValidationError as error:
        raise InterwovenError(f"names are text of 1 to {MAX_NAME_LENGTH} characters: {error}") from None
