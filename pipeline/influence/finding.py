"""The influences among some assets, with the taxonomy's choice of measure and with few false discoveries."""

from collections.abc import Iterable, Sequence
from typing import ClassVar, Literal, NamedTuple

import numpy as np
from msgspec import Struct
from scipy.stats import false_discovery_control

from interwoven.pipeline.compiled import Floats, one_thread
from interwoven.pipeline.influence.search import Lead, find_leads
from interwoven.pipeline.influence.series import Kind, Series
from interwoven.pipeline.influence.strength import strength
from interwoven.schemas.times import SECOND, format_duration

# The share of the influences reported that may be chance.
FALSE_DISCOVERIES = 0.01

# Own settings that are tried as the one to hold while the strength is measured.
MOST_HELD = 3

_MEASURES: dict[Kind, str] = {
    "nominal": "a nominal setting's states have no order, so it gets mutual information",
    "ordinal": "an ordinal setting's levels have an order but may act in any shape, so it gets MIC",
    "real": "a real setting may act in any shape, so it gets MIC",
}


class Influence(Struct, frozen=True, kw_only=True):
    """The setting of one asset moves the outcome of another."""

    source: str
    setting: str
    target: str
    outcome: str
    strength: float  # From 0 to 1.
    lag_seconds: float
    p_value: float
    kind: Kind
    measure: Literal["mic", "mutual_information"]
    conditioned_on: str | None  # The target's own setting.
    jointly_with: tuple[str, str] | None  # Another asset and its setting.
    reason: str

    HEADINGS: ClassVar = ("source", "setting", "target", "outcome", "strength", "lag", "p", "kind", "given")

    @property
    def why_measure(self) -> str:
        return _MEASURES[self.kind]

    def cells(self) -> list[str]:
        held = self.conditioned_on and f"the target's {self.conditioned_on}"
        held = "{}'s {}, with which it acts".format(*self.jointly_with) if self.jointly_with else held
        chance = f"{self.p_value:.0e}" if self.p_value > 1e-30 else "<1e-30"
        lag = format_duration(round(self.lag_seconds * SECOND)) if self.lag_seconds else "none"
        return [
            self.source,
            self.setting,
            self.target,
            self.outcome,
            f"{self.strength:.2f}",
            lag,
            chance,
            self.kind,
            held or "",
        ]


class Case(NamedTuple):
    """One outcome, and all that might move it, on one time axis."""

    outcome: Series
    own: Sequence[Series]
    others: Sequence[Series]  # The nearest first.
    step: int
    longest_lag: int  # In steps.


class Tested(NamedTuple):
    chances: Floats  # Of everything that was tried.
    likely: list[Influence]
    settings: int  # That moved enough to be tried.
    longest_lag: int


def examine(case: Case) -> Tested:
    with one_thread():
        others = [one for one in case.others if len(one.features)]
        leads = find_leads(case.outcome, case.own, others, range(case.longest_lag + 1))
    likely = (one for lead in leads if lead.verdict.chance <= FALSE_DISCOVERIES for one in _described(lead, case))
    return Tested(
        np.array([lead.verdict.chance for lead in leads]), list(likely), len(others), case.longest_lag * case.step
    )


def discoveries(tested: Iterable[Tested]) -> list[Influence]:
    """By Benjamini and Hochberg's rule over all of them, the strongest first."""
    tested = list(tested)
    chances = np.concatenate([[], *(one.chances for one in tested)])
    limit = chances[false_discovery_control(chances) <= FALSE_DISCOVERIES].max(initial=-1) if len(chances) else -1
    found: dict[tuple[str, ...], Influence] = {}
    for one in (one for own in tested for one in own.likely if one.p_value <= limit):
        found.setdefault((one.source, one.setting, one.target, one.outcome), one)
    return sorted(found.values(), key=lambda one: -one.strength)


def _described(lead: Lead, case: Case) -> Iterable[Influence]:
    for at, (setting, lag) in enumerate(zip(lead.settings, lead.lags, strict=True)):
        partner, split, held = lead.settings[1 - at] if len(lead.settings) > 1 else None, None, ""
        if partner or (lead.split and lead.split.asset != case.outcome.asset):
            partner, later = (partner, lead.lags[1 - at]) if partner else (lead.split, 0)
            assert partner
            size = strength(case.outcome, setting, lag, np.roll(partner.parts, later))
            held = f"; it acts together with {partner.sensor} of {partner.asset}, so that is held"
        elif case.own:
            # Even if it shows without them, the asset's own settings blur it. The one that blurs it most is held.
            splits = [lead.split] if lead.split else case.own[:MOST_HELD]
            sizes = [strength(case.outcome, setting, lag, one.parts) for one in splits]
            size, split = max(sizes), splits[int(np.argmax(sizes))]
            held = f"; the target's own {split.sensor} is held"
        else:
            size = strength(case.outcome, setting, lag, None)
        yield Influence(
            source=setting.asset,
            setting=setting.sensor,
            target=case.outcome.asset,
            outcome=case.outcome.sensor,
            strength=round(size, 4),
            lag_seconds=lag * case.step / SECOND,
            p_value=lead.verdict.chance,
            kind=setting.kind,
            measure="mutual_information" if setting.is_nominal else "mic",
            conditioned_on=split.sensor if split else None,
            jointly_with=(partner.asset, partner.sensor) if partner else None,
            reason=_MEASURES[setting.kind] + held,
        )
