"""Chooses the terms of one relation: the inputs by their correlations, then products of them where those pay."""

import itertools
from typing import NamedTuple

import numpy as np

from interwoven.pipeline.compiled import Flags, Floats, Ints
from interwoven.pipeline.learning.hinted import best_lag
from interwoven.pipeline.learning.needs import FEWEST_READINGS
from interwoven.pipeline.learning.table import Table
from interwoven.pipeline.relations.monomials import Monomial, count_monomials, evaluate, screen
from interwoven.pipeline.relations.sparse import QUICK, THOROUGH, choose_monomials, price_of_term
from interwoven.pipeline.relations.subset import EXACT, Correlations, best_subset, correlations, standardised
from interwoven.pipeline.residuals.calibrate import effective_samples, out_of_fold

Pair = tuple[int, int]  # A sensor and a lag.

# An equation that an engineer can still read.
MOST_TERMS = 8

# Reaches the affinity laws (power ∝ speed³) unless a degree is set.
DEFAULT_DEGREE = 3

# Products extrapolate badly, so they stay only if they leave at most this share of the error out of sample.
PRODUCTS_MUST_LEAVE = 0.8

# They must also bring the error down to this share of the target's spread. A loose polynomial is a curve through noise.
PRODUCTS_MUST_REACH = 0.15

# Monomials searched when a degree is set. Inputs are screened down to what fits.
MOST_CANDIDATES = 350_000

# A residual wanders if it is worth fewer samples than this.
WANDERING = 100

# Rows and inputs in the quick look for products.
GLANCE_ROWS = 512
GLANCE_INPUTS = 64

# Inputs that are expanded when no degree is set, unless the quick look found more: 455 monomials.
EXPANDED_INPUTS = 12

# Matrices kept for targets that report in the same frames. Each has the square of the inputs in it.
KEPT_CORRELATIONS = 8

# A product that explains less than this share of the residual is no sign of one that would pay.
FAINTEST_BEND = 0.03


class Fit(NamedTuple):
    pairs: list[Pair]
    monomials: list[Monomial]  # Over pairs.
    rows: Flags  # The frames that have the target and every input.
    columns: Floats  # [monomial, row]
    target: Floats
    residual: Floats  # Out of sample.


class Search:
    """Inputs are picked with gaps bridged, so that one set of correlations serves every target.

    They are then pruned, and everything is fitted, on real values only.
    """

    def __init__(self, table: Table, pairs: list[Pair]) -> None:
        self._table, self._pairs = table, pairs
        self._place = {pair: at for at, pair in enumerate(pairs)}
        self._bridged = table.lagged(pairs, bridged=True)
        self._shared: dict[tuple[bytes, int], tuple[Flags, Floats]] = {}

    def fit(self, target: int, pairs: list[Pair], monomials: list[Monomial]) -> Fit | None:
        """None if too few frames have all of these inputs."""
        used = sorted(set(itertools.chain(*monomials)))
        pairs, monomials = [pairs[at] for at in used], [tuple(map(used.index, factors)) for factors in monomials]
        rows, inputs, values = self._complete(target, pairs)
        if len(values) < FEWEST_READINGS + len(monomials):
            return None
        columns = evaluate(monomials, inputs)
        return Fit(pairs, monomials, rows, columns, values, out_of_fold(columns, values))

    def best(self, target: int, offered: list[Pair], degree: int | None) -> Fit | None:
        rows, among = self._correlations(target, max((lag for _, lag in offered), default=0))
        if not offered or rows.sum() < FEWEST_READINGS:
            return None
        places, own = [self._place[pair] for pair in offered], self._place[target, 0]
        allowed = np.zeros(len(self._pairs), bool)
        allowed[places] = True
        price = price_of_term(int(rows.sum()), len(offered))
        picked = [self._pairs[at] for at in best_subset(Correlations(among, among[own]), MOST_TERMS, price, allowed)]
        linear = self._pruned(target, sorted(picked), len(offered))
        if linear is None or degree == 1 or linear.residual.var() < EXACT * linear.target.var():
            return linear
        strongest = [offered[at] for at in np.argsort(-np.abs(among[own, places]), kind="stable")]
        ranked = list(dict.fromkeys([*linear.pairs, *(pair for pair in strongest if not pair[1]), *strongest]))
        inputs = self._promising(target, linear, ranked, rows, degree)
        return self._curved_if_better(target, inputs, linear, degree) if inputs else linear

    def with_hints(self, target: int, fit: Fit, sources: list[int], lags: range, degree: int | None) -> Fit:
        if fit.residual.var() < EXACT * fit.target.var():
            return fit
        pairs = ((source, best_lag(self._table, source, lags, fit.rows, fit.residual)) for source in sources)
        hinted = [(source, lag) for source, lag in pairs if lag is not None]
        return self._curved_if_better(target, list({*fit.pairs, *hinted}), fit, degree) if hinted else fit

    def _curved_if_better(self, target: int, pairs: list[Pair], plain: Fit, degree: int | None) -> Fit:
        curved, to_beat = self._with_products(target, pairs, plain, degree), _rms(plain.residual)
        if degree is None:
            to_beat = min(PRODUCTS_MUST_LEAVE * to_beat, PRODUCTS_MUST_REACH * float(plain.target.std()))
        return curved if curved and _rms(curved.residual) < to_beat else plain

    def _complete(self, target: int, pairs: list[Pair]) -> tuple[Flags, Floats, Floats]:
        inputs = self._table.lagged(pairs)
        rows = self._table.fresh[target] & ~np.isnan(inputs).any(axis=0)
        return rows, inputs.compress(rows, axis=1), self._table.values[target, rows]

    def _correlations(self, target: int, longest_lag: int) -> tuple[Flags, Floats]:
        table = self._table
        rows = table.fresh.any(axis=0)
        if 2 * table.fresh[target].sum() < rows.sum():  # A slow sensor is fitted where it reports.
            rows = table.fresh[target]
        longest_lag = 1 << max(longest_lag - 1, 3).bit_length()
        if 2 * (rows & (table.reach >= longest_lag)).sum() < rows.sum():
            longest_lag = 0
        key = rows.tobytes(), longest_lag
        if key not in self._shared:
            if len(self._shared) >= KEPT_CORRELATIONS:
                self._shared.clear()
            rows = rows & (table.reach >= longest_lag)
            unit = standardised(self._bridged.compress(rows, axis=1))
            self._shared[key] = rows, unit @ unit.T
        return self._shared[key]

    def _pruned(self, target: int, pairs: list[Pair], candidates: int) -> Fit | None:
        """Drops inputs that are too often missing or do not pay, and fits again, until all that are left do."""
        while True:
            fit = self.fit(target, pairs, [(at,) for at in range(len(pairs))])
            if not pairs:
                return fit
            if fit is None:
                gaps = np.isnan(self._table.lagged(pairs)).sum(axis=1)
                kept = np.delete(np.arange(len(pairs)), gaps.argmax())
            else:
                kept = _paying(fit, candidates)
            if len(kept) == len(pairs):
                return fit
            pairs = [pairs[at] for at in kept]

    def _promising(self, target: int, linear: Fit, ranked: list[Pair], rows: Flags, degree: int | None) -> list[Pair]:
        """The inputs worth expanding into monomials: none if a degree is not set and a quick look finds no curve."""
        if degree and count_monomials(len(ranked), degree) <= MOST_CANDIDATES:
            return ranked
        ranked = ranked[:GLANCE_INPUTS]
        frames = np.flatnonzero(rows & linear.rows)
        frames = frames[np.unique(np.linspace(0, len(frames) - 1, min(GLANCE_ROWS, len(frames)), dtype=int))]
        if len(frames) < FEWEST_READINGS:
            return []
        inputs = standardised(self._bridged[np.ix_([self._place[pair] for pair in ranked], frames)])
        values, known = self._table.values[target, frames], linear.monomials
        if not degree and not _bends(inputs, linear.residual[np.cumsum(linear.rows)[frames] - 1]):
            return []
        products, left = screen(inputs, values, 2, known, 4)
        found = list(dict.fromkeys([*linear.pairs, *(ranked[at] for product in products for at in product)]))
        if degree:
            room = next(n for n in range(len(ranked), 0, -1) if count_monomials(n, degree) <= MOST_CANDIDATES)
            return list(dict.fromkeys([*found, *ranked]))[:room]
        if left > (1 + PRODUCTS_MUST_LEAVE) / 2:
            return []
        return list(dict.fromkeys([*found, *ranked]))[: max(len(found), EXPANDED_INPUTS)]

    def _with_products(self, target: int, pairs: list[Pair], linear: Fit, degree: int | None) -> Fit | None:
        pairs = sorted(pairs)
        _, inputs, values = self._complete(target, pairs)
        if len(values) < max(FEWEST_READINGS, len(linear.target) // 4):
            inputs = self._table.lagged(pairs, bridged=True).compress(linear.rows, axis=1)
            values = linear.target
        effort, degree = (THOROUGH, degree) if degree else (QUICK, DEFAULT_DEGREE)
        fit = self.fit(target, pairs, choose_monomials(inputs, values, degree, MOST_TERMS, effort))
        if fit is None or not fit.monomials:
            return None
        kept = _paying(fit, count_monomials(len(pairs), degree))
        return fit if len(kept) == len(fit.monomials) else self.fit(target, fit.pairs, [fit.monomials[k] for k in kept])


def _paying(fit: Fit, candidates: int) -> Ints:
    """The terms that pay their price in effective samples, which are fewer the more the residual wanders.

    Any two wandering series look related, so with few such samples a term must explain the target's changes too.
    """
    samples = effective_samples(fit.residual)
    kept = np.sort(best_subset(correlations(fit.columns, fit.target), MOST_TERMS, price_of_term(samples, candidates)))
    if samples < WANDERING and len(kept):
        apart = max(int(len(fit.target) / samples / 4), 1)
        columns, target = (series[..., apart:] - series[..., :-apart] for series in (fit.columns[kept], fit.target))
        price = price_of_term(effective_samples(np.asarray(fit.residual[apart:] - fit.residual[:-apart])), candidates)
        kept = kept[np.sort(best_subset(correlations(columns, target), MOST_TERMS, price))]
    return kept


def _bends(inputs: Floats, residual: Floats) -> bool:
    """Whether the residual correlates with any product of two inputs, beyond chance and enough to matter."""
    unit, rows = standardised(residual), len(residual)
    variances = inputs**2 @ inputs.T**2 - (inputs @ inputs.T) ** 2 / rows
    explained = ((inputs * unit) @ inputs.T) ** 2 / np.maximum(variances, 1e-9 / rows)
    return bool(explained.max() > max(price_of_term(rows, len(inputs)), FAINTEST_BEND))


def _rms(values: Floats) -> float:
    return float(np.sqrt(values @ values / len(values)))
