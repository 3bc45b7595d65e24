"""Gathers mapped readings, and packs each asset's into a block."""

from array import array
from collections import Counter
from collections.abc import Callable, Iterator
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from interwoven.producers.tables.spool import Cells, pivoted
from interwoven.schemas.block import LOST, Block, BlockHeader
from interwoven.schemas.limits import MAX_SENSORS, MAX_STATES
from interwoven.schemas.rejection import UnreadableError

# Why something was passed over that is no fault of the mapping.
Skip = Literal["bad_quality", "no_value", "ignored", "unmatched", "empty", "clash"]

# The column of a sensor's words is named so until it is known whether it has numbers too. No name has this character.
_WORDS = "\0"


class _Gathered:
    __slots__ = ("columns", "rows", "states")

    def __init__(self) -> None:
        self.columns: dict[str, int] = {}
        self.rows: dict[tuple[str, ...], tuple[array[int], array[float]]] = {}  # Times and values, by sensors.
        self.states: dict[str, dict[str, int]] = {}


class Packer:
    def __init__(self) -> None:
        self._assets: dict[str, _Gathered] = {}
        self.skipped: Counter[Skip] = Counter()
        self.readings = 0  # Known once they are packed.

    def add(self, asset: str, time: int, sensors: tuple[str, ...], values: list[float]) -> None:
        """If a value is not a number, this raises TypeError or OverflowError and adds nothing."""
        try:
            times, numbers = self._assets[asset].rows[sensors]
        except KeyError:
            times, numbers = self._room(asset, sensors, values)
        numbers.fromlist(values)
        times.append(time)

    def add_word(self, asset: str, time: int, sensor: str, word: str) -> None:
        gathered = self._assets.get(asset)
        states = gathered.states.get(sensor, {}) if gathered else {}
        if word not in states and len(states) >= 4 * MAX_STATES:
            raise UnreadableError("too_many_states", f"{sensor} holds free text: ignore it", asset)
        self.add(asset, time, (_WORDS + sensor,), [states.get(word, len(states))])
        self._assets[asset].states.setdefault(sensor, states).setdefault(word, len(states))

    def blocks(self, is_on_change: Callable[[str], bool] | None) -> Iterator[Block]:
        for asset, gathered in self._assets.items():
            (times, values), sensors = self._table(gathered), list(gathered.columns)
            states: dict[str, tuple[str, ...]] = {}
            if gathered.states:
                values, sensors, states = self._with_words(gathered, values)
            self.readings += int(np.count_nonzero((values == values) & (values != LOST)))
            on_change = tuple(filter(is_on_change, sensors)) if is_on_change else ()
            yield Block(BlockHeader(asset, tuple(sensors), on_change=on_change, states=states), times, values)

    def _room(self, asset: str, sensors: tuple[str, ...], values: list[float]) -> tuple[array[int], array[float]]:
        array("d", values)  # Raises before anything is added.
        gathered = self._assets.get(asset) or _Gathered()
        new = [name for name in sensors if name not in gathered.columns] if gathered.columns else sensors
        if len(gathered.columns) + len(new) > MAX_SENSORS:
            raise UnreadableError(
                "too_many_sensors", f"an asset may have {MAX_SENSORS} sensors at most", asset, len(values)
            )
        new = list(dict.fromkeys(new))
        gathered.columns.update(zip(new, range(len(gathered.columns), MAX_SENSORS), strict=False))
        self._assets[asset] = gathered
        return gathered.rows.setdefault(sensors, (array("q"), array("d")))

    def _table(self, gathered: _Gathered) -> tuple[NDArray[np.int64], NDArray[np.float64]]:
        parts, width = [], len(gathered.columns)
        for sensors, (stamps, numbers) in gathered.rows.items():
            times, values = np.frombuffer(stamps, np.int64), np.frombuffer(numbers).reshape(len(stamps), -1)
            if missing := np.count_nonzero(values != values):
                self.skipped["no_value"] += int(missing)
            if (
                len(gathered.rows) == 1
                and len(sensors) == width
                and (len(times) == 1 or (times[1:] > times[:-1]).all())
            ):
                return times, values
            parts.append(Cells(times, np.array([gathered.columns[name] for name in sensors]), values))
        times, values, clashes = pivoted(parts, width)
        if len(clashes):
            self.skipped["clash"] += len(clashes)
        return times, values

    def _with_words(
        self, gathered: _Gathered, values: NDArray[np.float64]
    ) -> tuple[NDArray[np.float64], list[str], dict[str, tuple[str, ...]]]:
        """The words of a sensor that has numbers too, such as `Comm Fail`, say that it has no value."""
        columns, states = {name: values[:, at] for name, at in gathered.columns.items()}, {}
        for sensor, words in gathered.states.items():
            codes = columns.pop(_WORDS + sensor)
            numbers = columns.get(sensor, np.full(len(codes), np.nan))
            if (numbers > LOST).any():
                self.skipped["no_value"] += int(np.count_nonzero(codes == codes))
                columns[sensor] = np.where((numbers != numbers) & (codes == codes), LOST, numbers)
            else:
                columns[sensor], states[sensor] = np.where(codes == codes, codes, numbers), tuple(words)
        return np.column_stack(list(columns.values())), list(columns), states
