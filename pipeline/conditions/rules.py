"""Short threshold rules that pick out some rows of a table, each judged on rows that it was not learned from."""

import math
from collections.abc import Mapping, Sequence
from typing import Any, Literal, NamedTuple

import numpy as np
from msgspec import Struct

from interwoven.pipeline.compiled import Flags, Floats, Ints, kernel, step
from interwoven.schemas.reading import sensor_of, state_column
from interwoven.schemas.wording import in_formula

# The latest part of the wanted rows, and of the others, is held out. Neighbours in time would flatter a rule.
HELD_OUT = 1 / 3
FEWEST_ROWS = 9

# Precision counts for more than coverage, since a further rule can cover the rest. It is β² in the F-score.
BETA_SQUARED = 0.5

# A threshold is rounded for as long as that costs less of the F-score than this.
ROUNDING_COST = 0.003


class Clause(Struct, frozen=True):
    sensor: str
    sign: Literal["<", ">", "==", "!="]
    value: float | str  # A state, for the last two signs.

    @property
    def column(self) -> str:
        return state_column(self.sensor, self.value) if isinstance(self.value, str) else self.sensor

    def holds(self, values: Floats) -> Flags:
        threshold = 0.5 if isinstance(self.value, str) else self.value
        return values > threshold if self.sign in (">", "==") else values < threshold

    def __str__(self) -> str:
        """As `off_when` takes it."""
        name = in_formula(self.sensor)
        if isinstance(self.value, str):
            return f"{name} {self.sign} " + (self.value if self.value.isidentifier() else f'"{self.value}"')
        return f"{name} {self.sign} {self.value:.12g}"


class Rule(Struct, frozen=True):
    clauses: tuple[Clause, ...]
    precision: float  # The share of the held-out rows that it picks that are wanted.
    coverage: float  # The share of the wanted ones that it picks.

    def holds(self, columns: Mapping[str, Floats]) -> Flags:
        return np.asarray(np.all([one.holds(columns[one.column]) for one in self.clauses], axis=0))

    @property
    def scored(self) -> str:
        return f"{self} (precision {self.precision:.0%}, coverage {self.coverage:.0%})"

    def __str__(self) -> str:
        return " and ".join(map(str, self.clauses))


class Brevity(NamedTuple):
    rules: int = 3
    clauses: int = 3
    gain: float = 0.02  # In the F-score, for a clause to be worth reading.
    rest: float = 0.1  # The share of the wanted rows that is not worth a further rule.
    starts: int = 8  # Sensors that are tried first.


class _Cut(NamedTuple):
    score: float
    column: int
    is_above: bool
    threshold: float
    gap: float  # Between the values on either side.


def distil(
    columns: Mapping[str, Floats],
    wanted: Flags,
    weights: Floats | None = None,
    states: Mapping[str, Sequence[str]] | None = None,
    brevity: Brevity = Brevity(),  # noqa: B008 - It is immutable.
) -> list[Rule]:
    """Each rule is for the wanted rows that those before it left. Rows are in time order.

    `states` are the sensors of text, whose columns are named like `mode=RUN`.
    """
    if min(wanted.sum(), (~wanted).sum()) < FEWEST_ROWS or not columns:
        return []
    weights, is_held = np.ones(len(wanted)) if weights is None else weights, np.zeros(len(wanted), bool)
    for rows in map(np.flatnonzero, (wanted, ~wanted)):
        is_held[rows[-math.ceil(HELD_OUT * len(rows)) :]] = True
    names, rules = list(columns), list[Rule]()
    lesson = _Lesson((table := np.array(list(columns.values()), float))[:, ~is_held], (weights * ~wanted)[~is_held])
    rest = brevity.rest * (left := (weights * wanted)[~is_held]).sum()
    while len(rules) < brevity.rules and np.count_nonzero(left) >= FEWEST_ROWS / 2 and left.sum() > rest:
        if not (cuts := lesson.conjunction(left, brevity)):
            break
        is_picked = _picked(table, cuts)
        left = left * ~is_picked[~is_held]
        clauses = tuple(_clause(names[cut.column], cut, states or {}) for cut in cuts)
        picked = weights * is_held * is_picked
        right = float(picked[wanted].sum())
        rules.append(Rule(clauses, right / float(picked.sum() or 1), right / float(weights[is_held & wanted].sum())))
    return rules


def _picked(values: Floats, cuts: Sequence[_Cut]) -> Flags:
    picked = np.ones(values.shape[1], bool)
    for cut in cuts:
        picked &= (np.greater if cut.is_above else np.less)(values[cut.column], cut.threshold)
    return picked


class _Lesson:
    def __init__(self, values: Floats, unwanted: Floats) -> None:
        """`values` is [column, row]. `unwanted` has the weight of each row that is, and 0 for the others."""
        values = np.ascontiguousarray(values)
        self._values, self._unwanted, self._order = values, unwanted, np.argsort(values, axis=1, kind="stable")
        self._sorted = np.take_along_axis(values, self._order, axis=1)
        self._is_known = self._sorted == self._sorted
        self._may_cut = self._sorted[:, 1:] > self._sorted[:, :-1]

    def conjunction(self, wanted: Floats, brevity: Brevity) -> list[_Cut]:
        """The best single sensor may only stand in for the two that matter, so several are tried as a start."""
        if not self._may_cut.any():
            return []
        scores = self._scores(wanted, [])
        starts = np.argsort(-scores.max(axis=(0, 2)), kind="stable")[: brevity.starts]
        grown = (
            self._grown(wanted, self._cut(scores, column), brevity) for column in starts if scores[:, column].any()
        )
        cuts = max(grown, key=lambda one: self._score(wanted, one) - brevity.gain * len(one), default=[])
        for _ in cuts:
            cuts = [*cuts[1:], self._rounded(wanted, cuts[0], cuts[1:])]
        return cuts

    def _grown(self, wanted: Floats, first: _Cut, brevity: Brevity) -> list[_Cut]:
        """Adds the best clause, and then chooses each earlier one again, which had been making up for its lack."""
        cuts, score = list[_Cut](), self._score(wanted, [])
        while len(cuts) < brevity.clauses and score + brevity.gain <= 1:
            longer = [*cuts, self._best(wanted, cuts) if cuts else first]
            for _ in range(len(longer) if cuts else 0):
                longer = [*longer[1:], self._best(wanted, longer[1:])]
            if cuts and longer[-1].score < score + brevity.gain:
                break
            cuts, score = longer, longer[-1].score
        return cuts if score >= self._score(wanted, []) + brevity.gain else []

    def _best(self, wanted: Floats, others: Sequence[_Cut]) -> _Cut:
        return self._cut(scores := self._scores(wanted, others), int(scores.max(axis=(0, 2)).argmax()))

    def _scores(self, wanted: Floats, others: Sequence[_Cut]) -> Floats:
        """[below or above, column, place]: of the other clauses with a further one."""
        picked, scores = _picked(self._values, others), np.zeros((2, *self._may_cut.shape))
        weights = wanted * picked, self._unwanted * picked
        _score_cuts(*weights, float(wanted.sum()), self._order, self._is_known, self._may_cut, scores)
        return scores

    def _cut(self, scores: Floats, column: int) -> _Cut:
        """Rows that the other clauses leave out make no difference, so the threshold goes midway across them."""
        own = scores[:, column]
        side, first = map(int, np.unravel_index(own.argmax(), own.shape))
        low, high = self._sorted[column, [first, np.flatnonzero(own[side] == own[side, first])[-1] + 1]].tolist()
        return _Cut(float(own[side, first]), column, bool(side), (low + high) / 2, high - low)

    def _score(self, wanted: Floats, cuts: Sequence[_Cut]) -> float:
        picked = _picked(self._values, cuts)
        return float(_f_score(wanted[picked].sum(), self._unwanted[picked].sum(), wanted.sum()))

    def _rounded(self, wanted: Floats, cut: _Cut, others: Sequence[_Cut]) -> _Cut:
        reach = max(0.4 * cut.gap, float(np.ptp(self._sorted[cut.column, self._is_known[cut.column]])) / 200)
        least, coarsest = self._score(wanted, [*others, cut]) - ROUNDING_COST, -math.ceil(math.log10(reach)) - 1
        for digits in range(coarsest, coarsest + 12):
            near = cut._replace(threshold=round(cut.threshold, digits) + 0.0)
            if abs(near.threshold - cut.threshold) <= reach and self._score(wanted, [*others, near]) >= least:
                return near
        return cut


def _f_score(right: Any, wrong: Any, wanted: float) -> Any:
    return (1 + BETA_SQUARED) * right / (right + wrong + BETA_SQUARED * wanted)


_f_score_step = step(_f_score)


@kernel
def _score_cuts(
    wanted: Floats, unwanted: Floats, whole: float, order: Ints, is_known: Flags, may_cut: Flags, scores: Floats
) -> None:
    for column in range(len(order)):
        right = wrong = all_right = all_wrong = 0.0
        for place, row in enumerate(order[column]):
            if is_known[column, place]:
                all_right, all_wrong = all_right + wanted[row], all_wrong + unwanted[row]
        for place, row in enumerate(order[column, :-1]):
            right, wrong = right + wanted[row], wrong + unwanted[row]  # Unknown values come last, past any cut.
            if may_cut[column, place]:
                scores[0, column, place] = _f_score_step(right, wrong, whole)
                scores[1, column, place] = _f_score_step(all_right - right, all_wrong - wrong, whole)


def _clause(column: str, cut: _Cut, states: Mapping[str, Sequence[str]]) -> Clause:
    if (sensor := sensor_of(column, states)) == column:
        return Clause(column, ">" if cut.is_above else "<", cut.threshold)
    state = column[len(sensor) + 1 :]
    others = [one for one in states[sensor] if one != state]
    if len(others) == 1 and not cut.is_above:
        return Clause(sensor, "==", others[0])
    return Clause(sensor, "==" if cut.is_above else "!=", state)
