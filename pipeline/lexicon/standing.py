"""Scores some siblings: their themes, and the value of each asset and of each of its moments."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from msgspec import Struct

from interwoven.pipeline.compiled import Flags, Floats, Ints, one_thread
from interwoven.pipeline.lexicon.themes import Theme, themes_of
from interwoven.pipeline.lexicon.values import values_of
from interwoven.pipeline.lexicon.vocabulary import Text, text_of
from interwoven.schemas.knowledge import Page

# The sensors that are named for an asset: these many, if they have this share of the first one's value.
MOST_DRIVERS = 3
LEAST_DRIVE = 0.5

# No healthy simulated machine has reached this value.
STANDS_OUT = 3


class Driver(Struct, frozen=True):
    sensor: str  # Or a phrase, in quotes.
    value: float
    level: float | None = None  # How much higher it reads than its siblings do.
    offset: float | None = None  # And than they would, given its other sensors.


class Standing(Struct, frozen=True, kw_only=True):
    asset: str
    kind: str
    value: float  # Its most surprising sensor's, as a mean over its moments. It is the sum of the next three.
    popular: float = 0
    emerging: float = 0
    anomalous: float = 0
    lately: float = 0  # The same over the last quarter of its moments.
    latest: float = 0  # And at its last moment.
    sensors: tuple[Driver, ...] = ()
    siblings: int = 0
    moments: int = 0


class Moments(NamedTuple):
    """Of one asset. Each moment has the values of the sensor that is the most surprising just then."""

    times: Ints
    values: Floats  # [popular, emerging or anomalous; moment]
    sensors: np.ndarray


class Analysis(NamedTuple):
    assets: list[Standing]
    themes: list[Theme] = []  # noqa: RUF012
    moments: dict[str, Moments] = {}  # noqa: RUF012


class _Worth(NamedTuple):
    """Of one subject, for each asset."""

    name: str
    means: Floats  # [category, asset]
    lately: Floats
    shifts: Floats  # Of its mean level, in deviations and up to 1.
    differences: Floats  # [level or offset, asset], at the moments that are worth most.


def score_siblings(kind: str, pages: Mapping[str, Page]) -> Analysis:
    with one_thread():
        text = text_of(pages)
    themes, ends, worths = themes_of(text, kind), np.bincount(text.owners).cumsum(), []
    highest, whose = np.zeros((3, len(text.owners))), np.full(len(text.owners), "", object)
    for subject in range(len(text.subjects)):
        worths.append(_worth(text, subject, values := values_of(text, themes, subject)))
        is_higher = values.sum(axis=0) > highest.sum(axis=0)
        highest[:, is_higher], whose[is_higher] = values[:, is_higher], worths[-1].name
    moments = list(
        map(Moments, *(np.split(one, ends[:-1], axis=-1) for one in (text.times, highest, whose)), strict=True)
    )
    assets = [_standing(text, kind, at, worths, own) for at, own in enumerate(moments)]
    return Analysis(assets, themes.found, dict(zip(text.assets, moments, strict=True)))


def _worth(text: Text, subject: int, values: Floats) -> _Worth:
    def mean(of: Floats, weights: Floats | Flags) -> Floats:
        sums, totals = np.bincount(text.owners, of * weights), np.bincount(text.owners, weights)
        return np.asarray(sums / np.where(totals > 0, totals, np.nan))

    (name, _, _, is_phrase), total, offsets = text.subjects[subject], values.sum(axis=0), text.offsets[subject]
    values_read = text.numbers.get(subject, np.full(len(total), np.nan))
    known = values_read[values_read == values_read]
    levels, spread = (values_read - known.mean(), known.std() or 1) if len(known) else (values_read, 1)
    return _Worth(
        f'"{name}"' if is_phrase else name,
        np.array([mean(one, np.ones(len(one))) for one in values]),
        np.nan_to_num(mean(total, text.is_recent)),
        np.minimum(np.abs(np.nan_to_num(mean(np.nan_to_num(levels), levels == levels))) / spread, 1),
        np.array([mean(np.nan_to_num(one), total * (one == one)) for one in (levels, offsets)]),
    )


def _standing(text: Text, kind: str, owner: int, worths: list[_Worth], moments: Moments) -> Standing:
    ranked = sorted(worths, key=lambda one: -one.means[:, owner].sum())
    popular, emerging, anomalous = ranked[0].means[:, owner].round(3).tolist()
    value = popular + emerging + anomalous
    # Two sensors that are tied surprise alike. The one whose level has moved is the likelier cause.
    drivers = (
        Driver(one.name, round(float(one.means[:, owner].sum()), 3), *map(_figure, one.differences[:, owner]))
        for one in sorted(ranked[:MOST_DRIVERS], key=lambda one: -one.means[:, owner].sum() * (1 + one.shifts[owner]))
    )
    return Standing(
        asset=text.assets[owner],
        kind=kind,
        value=round(value, 3),
        popular=popular,
        emerging=emerging,
        anomalous=anomalous,
        lately=round(max(float(one.lately[owner]) for one in worths), 3),
        latest=round(float(moments.values[:, -1].sum()), 3),
        sensors=tuple(one for one in drivers if one.value > LEAST_DRIVE * value),
        siblings=len(text.assets) - 1,
        moments=len(moments.times),
    )


def _figure(value: float) -> float | None:
    return float(f"{value:.3g}") if value == value else None
