"""A sensor's values on the time axis that assets share, and the kinds of setting in the paper's taxonomy."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

import numpy as np

from interwoven.pipeline.compiled import Floats, Ints
from interwoven.pipeline.influence.shifts import Spectra, spectra

Kind = Literal["nominal", "ordinal", "real"]

# A setting is ordinal if it is at a few levels for this share of the time.
MOST_LEVELS = 8
AT_LEVELS = 0.85

# The bins of a real setting: enough for a peak or a dip in the middle.
BINS = 4

# A bin with less than this share of the values is too rare to judge.
RARE = 0.02

# What comes with a few moves of a setting may be coincidence, however large it is.
FEWEST_MOVES = 8


@dataclass(frozen=True, eq=False)
class Series:
    asset: str
    sensor: str
    values: Floats  # NaN where there is none.
    is_nominal: bool = False  # If so, its values only number its states.
    most_parts: int = 2

    @cached_property
    def kind(self) -> Kind:
        return "nominal" if self.is_nominal else "ordinal" if len(self._levels) <= MOST_LEVELS else "real"

    @cached_property
    def _levels(self) -> Floats:
        """A bucket in which a setting changed has a mean between two of them."""
        values, counts = np.unique(self.values[self.values == self.values], return_counts=True)
        common = counts > RARE * counts.sum()
        return values[common] if not self.is_nominal and counts[common].sum() > AT_LEVELS * counts.sum() else values

    def bins(self, most: int) -> Ints:
        """Of about equal count, or each state's own. −1 where there is no value."""
        given = self.values == self.values
        if self.is_nominal or len(self._levels) <= most:
            return np.where(given, np.searchsorted((self._levels[1:] + self._levels[:-1]) / 2, self.values), -1)
        # A value's bin goes by the middle of its ties, so that the commonest value does not swallow its neighbours.
        ordered = np.sort(self.values[given])
        middles = (np.searchsorted(ordered, self.values) + np.searchsorted(ordered, self.values, "right")) / 2
        return np.where(given, np.minimum(middles * most // len(ordered), most - 1), -1).astype(np.int64)

    @cached_property
    def parts(self) -> Ints:
        """The halves, or the states, within which others are judged."""
        return self.bins(self.most_parts)

    def as_found(self, lag: int) -> Series:
        """As it acts on an outcome. That may be in any shape, so its parts are its bins."""
        return replace(self, values=np.roll(self.values, lag), most_parts=BINS)

    @cached_property
    def strata(self) -> Floats:
        return _indicators(self.parts)

    @cached_property
    def features(self) -> Floats:
        """[feature, time]: any function of its bins is a sum of these. They are 0 on average, and in gaps."""
        bins = self.bins(MOST_LEVELS if self.kind == "ordinal" else BINS)
        moves = np.count_nonzero(np.diff(bins[bins >= 0])) >= FEWEST_MOVES
        return _centred(_indicators(bins)[1:] if moves else np.zeros((0, len(bins))), self.values == self.values)

    @cached_property
    def shapes(self) -> Floats:
        """Enough to allow for its effect so well that nothing is left for a setting that resembles it."""
        curves = [self.standard**power for power in (1, 2, 3)] if self.kind == "real" else []
        return np.vstack([_indicators(self.bins(MOST_LEVELS))[1:], *curves])

    @cached_property
    def spectra(self) -> Spectra:
        return spectra(self.features)

    @cached_property
    def contrasts(self) -> Floats:
        """The same for its parts."""
        return _centred(self.strata[1:], self.values == self.values)

    @cached_property
    def standard(self) -> Floats:
        [centred] = _centred(np.nan_to_num(self.values)[None], self.values == self.values)
        return np.asarray(centred / (centred.std() or 1))


def _indicators(bins: Ints) -> Floats:
    counts = np.bincount(bins[bins >= 0])
    return np.asarray(bins == np.flatnonzero(counts > RARE * counts.sum())[:, None], np.float64)


def _centred(rows: Floats, given: np.ndarray) -> Floats:
    return np.asarray(np.where(given, rows - rows.sum(axis=1, keepdims=True) / max(given.sum(), 1), 0))
