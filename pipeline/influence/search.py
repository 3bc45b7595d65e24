"""Finds the neighbours' settings that move one outcome.

The clearest is taken first and then allowed for, so a setting that merely moves along with it is not taken too.
"""

from collections.abc import Sequence
from itertools import combinations
from typing import NamedTuple

from interwoven.pipeline.compiled import Floats
from interwoven.pipeline.influence.innovations import delayed, own_effects, products, weights_of
from interwoven.pipeline.influence.series import Series
from interwoven.pipeline.influence.shifts import Spectra, Verdict, judge, spectra

# The search goes on while the best that is left would be this rare among all those tried.
GO_ON = 0.05
MOST_STEPS = 12

# Own settings that the outcome is split by, each in turn, and as many of those that have been found to move it.
MOST_SPLITS = 6

# A setting does not need a split if it shows without one at this share of the size.
NEEDLESS = 0.5

# The nearest settings, which are tried in pairs too.
MOST_PAIRED = 24

# One of a pair may show faintly alone, so pairs are tried unless a single setting is this rare.
PLAIN = 1e-15

# A pair that is this rare with equal delays is tried with different ones.
PROMISING = 0.05


class Lead(NamedTuple):
    """One setting, or two that act only together."""

    verdict: Verdict
    settings: tuple[Series, ...]
    lags: tuple[int, ...]
    split: Series | None = None  # The own setting, or the one found before, without which it shows less.

    def effects(self) -> list[Floats]:
        if len(self.settings) == 1:
            whole = delayed(self.settings[0].shapes, self.lags[0])
        else:
            whole = products(*(delayed(one.contrasts, lag) for one, lag in zip(self.settings, self.lags, strict=True)))
        whole = products(self.split.strata, whole) if self.split else whole
        return [whole, delayed(whole, 1)]


def find_leads(outcome: Series, own: Sequence[Series], others: Sequence[Series], lags: range) -> list[Lead]:
    """One for each of the other settings and one more for the best pair left."""
    known, left, taken = own_effects(own, lags[-1]), list(others), list[Lead]()
    pairs = list(combinations(others[:MOST_PAIRED], 2))
    while level := weights_of(outcome.values, known, len(lags)):
        weights, spread = level[0], weights_of(abs(level[1]), known, 0)
        singles = [one.settings[0].as_found(one.lags[0]) for one in taken if len(one.settings) == 1]
        held = [*own[:MOST_SPLITS], *singles[:MOST_SPLITS]]
        splits = {None: spectra(weights[None])} | {one: spectra(weights * one.strata) for one in held}
        spreads = spectra(spread[0][None]) if spread else splits[None][:0]
        found = [_alone(setting, splits, spreads, lags) for setting in left]
        if pairs and not _is_rarer(found, PLAIN):
            found.append(_best([_together(pair, splits[None], lags) for pair in pairs]))
        if not _is_rarer(found, GO_ON) or len(taken) == MOST_STEPS:
            return [*taken, *found]
        taken.append(best := min(found, key=_merit))
        pairs = [pair for pair in pairs if set(pair) != set(best.settings)]
        known, left = [*best.effects(), *known], [one for one in left if best.settings != (one,)]
    return taken


def _is_rarer(leads: list[Lead], chance: float) -> bool:
    return bool(leads) and _best(leads).verdict.chance < chance


def _alone(setting: Series, splits: dict[Series | None, Spectra], spreads: Spectra, lags: range) -> Lead:
    """By its effect on the outcome's level, whole and within each split, and on the size of its innovations."""
    tries = [*splits.items(), (None, spreads)]
    verdicts = [(split, judge(weights, setting.spectra, len(setting.values), lags)) for split, weights in tries]
    best = _best([Lead(verdict, (setting,), (verdict.lag,), split) for split, verdict in verdicts])
    return best._replace(split=None) if verdicts[0][1].size > NEEDLESS * best.verdict.size else best


def _together(pair: tuple[Series, Series], weights: Spectra, lags: range) -> Lead:
    """Settings move slowly beside their delays, so a pair is first tried with equal ones."""
    if (equal := _staggered(pair, 0, weights, lags)).verdict.chance >= PROMISING:
        return equal
    tried = (_staggered(order, later, weights, lags) for order in (pair, pair[::-1]) for later in lags[1:])
    return _best([equal, *tried], len(lags))  # Each has half as many delays on average.


def _staggered(pair: tuple[Series, ...], later: int, weights: Spectra, lags: range) -> Lead:
    both = spectra(products(pair[0].contrasts, delayed(pair[1].contrasts, later)))
    verdict = judge(weights, both, len(pair[0].values), range(len(lags) - later))
    return Lead(verdict, pair, (verdict.lag, verdict.lag + later))


def _merit(lead: Lead) -> tuple[float, float]:
    return lead.verdict.chance, -lead.verdict.size


def _best(leads: list[Lead], tries: int = 0) -> Lead:
    """With the chance that any of so many would do as well."""
    best = min(leads, key=_merit)
    return best._replace(verdict=best.verdict._replace(chance=min(best.verdict.chance * (tries or len(leads)), 1.0)))
