"""Cells of text travel among the numbers, each as a NaN that carries the number of its word.

Whether they are states or stand for a missing value is decided once the whole of their sensor has been seen.
"""

import numpy as np
from numpy.typing import NDArray

_MARK = 0x7FF8_0001  # The upper half of a quiet NaN that no arithmetic gives.

OTHER, BAD_QUALITY = "other text", "bad quality"


class Words:
    def __init__(self) -> None:
        self.texts: list[str] = []
        self._numbers: dict[str, int] = {}

    def value_of(self, text: str) -> float:
        if text not in self._numbers:
            self._numbers[text] = len(self.texts)
            self.texts.append(text)
        return float(np.int64(_MARK << 32 | self._numbers[text]).view(np.float64))


def are_words(values: NDArray[np.float64]) -> NDArray[np.bool_]:
    return np.asarray(values.view(np.int64) >> 32 == _MARK)


def numbers_of_words(values: NDArray[np.float64]) -> NDArray[np.int64]:
    return values.view(np.int64) & 0xFFFF_FFFF
