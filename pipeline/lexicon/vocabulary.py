"""The words that siblings share, and what each of their moments says in them."""

from collections import Counter
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from interwoven.pipeline.compiled import Flags, Floats, Ints
from interwoven.schemas.knowledge import MAX_PAGE_SENSORS, MAX_PHRASES, Page
from interwoven.schemas.limits import MAX_STATES

# A sensor's words are ranges that part at these quantiles: twelve of equal count, with finer ends for short faults.
CUTS = np.array([0.005, 0.025, *np.arange(1, 12) / 12, 0.975, 0.995])

# Codes are below this, and 0 is no word.
CODES = MAX_STATES + 1

# A sensor helps to say what the others should read if it has a value in this share of the moments.
NEARLY_ALWAYS = 0.9

# What is expected of a sensor is no surer than this share of its variance.
RIDGE = 1e-4

# That is fitted again this often without this share of the moments, the farthest out, lest a fault be part of it.
TRIMS, TRIMMED = 3, 0.1

# An asset without siblings is cut into this many stretches of time, which stand for them.
STRETCHES = 8

# What is recent: this last part of each asset's moments.
RECENT = 1 / 4

Codes = NDArray[np.uint8]


class Subject(NamedTuple):
    """A sensor or a phrase, with its words in the order of their codes."""

    name: str
    states: tuple[str, ...] = ()
    ranges: tuple[tuple[float, float], ...] = ()
    is_phrase: bool = False  # If so, its code is 1 where it was said, and 2 elsewhere.


class Text(NamedTuple):
    """The moments of some siblings, one asset after another."""

    assets: list[str]
    owners: Ints
    times: Ints
    is_recent: Flags
    voices: Ints  # Each is judged by all the others: an asset, or else a stretch of time.
    subjects: list[Subject]
    codes: Codes  # [subject, moment]
    numbers: dict[int, Floats]  # The values of the subjects that have ranges.
    offsets: Floats  # [subject, moment]: how far a sensor is from what its siblings' other sensors would have it read.
    offset_codes: Codes  # Those as words. A subject without any has its own words here.


def text_of(pages: Mapping[str, Page]) -> Text:
    """Moments without a word are left out."""
    kept = [
        np.any([one.places for one in (*page.sensors.values(), *page.phrases.values())], axis=0)
        for page in pages.values()
    ]
    spoken = [(page, rows) for page, rows in zip(pages.values(), kept, strict=True) if np.any(rows)]
    lengths = np.array([rows.sum() for _, rows in spoken])
    owners, ages = np.repeat(np.arange(len(spoken)), lengths), np.concatenate([np.arange(one) / one for one in lengths])
    sensors = Counter((name, bool(one.states)) for page, _ in spoken for name, one in page.sensors.items())
    phrases = Counter(name for page, _ in spoken for name, one in page.phrases.items() if one.places.any())
    subjects, codes, numbers = list[Subject](), list[Codes](), dict[int, Floats]()
    for name, is_text in sorted(sorted(sensors, key=lambda one: (-sensors[one], one))[:MAX_PAGE_SENSORS]):
        values, states = _values(spoken, name, is_text)
        own, ranges = (np.nan_to_num(values + 1).astype(np.uint8), ()) if is_text else _ranged(values)
        numbers |= {} if is_text else {len(subjects): values}
        subjects.append(Subject(name, states, ranges))
        codes.append(own)
    for name in sorted(sorted(phrases, key=lambda one: (-phrases[one], one))[:MAX_PHRASES]):
        said = (
            page.phrases[name].places[rows] if name in page.phrases else np.zeros(rows.sum()) for page, rows in spoken
        )
        subjects.append(Subject(name, is_phrase=True))
        codes.append(np.where(np.concatenate(list(said)), 1, 2).astype(np.uint8))
    offsets, offset_codes = np.full((len(subjects), len(owners)), np.nan), np.array(codes)
    for at, own_offsets in _offsets(numbers).items():
        offsets[at], offset_codes[at] = own_offsets, _ranged(own_offsets)[0]
    return Text(
        assets=[name for name, rows in zip(pages, kept, strict=True) if np.any(rows)],
        owners=owners,
        times=np.concatenate([page.times[rows] for page, rows in spoken]),
        is_recent=ages >= 1 - RECENT,
        voices=owners if len(spoken) > 1 else (ages * min(STRETCHES, len(ages)) + 1e-9).astype(np.int64),
        subjects=subjects,
        codes=np.array(codes),
        numbers=numbers,
        offsets=offsets,
        offset_codes=offset_codes,
    )


def _values(spoken: list[tuple[Page, Flags]], name: str, is_text: bool) -> tuple[Floats, tuple[str, ...]]:
    """A state's value is its place among those that most assets have."""
    columns = [one if (one := page.sensors.get(name)) and bool(one.states) == is_text else None for page, _ in spoken]
    counts = Counter(state for one in columns if one for state in one.states)
    states, parts = tuple(sorted(counts, key=lambda state: (-counts[state], state))[:MAX_STATES]), []
    for column, (_, rows) in zip(columns, spoken, strict=True):
        if column and is_text:
            places = [np.nan, *(states.index(state) if state in states else np.nan for state in column.states)]
            parts.append(np.array(places)[column.places[rows]])
        else:
            parts.append(column.values[rows] if column else np.full(rows.sum(), np.nan))
    return np.concatenate(parts), states


def _ranged(values: Floats) -> tuple[Codes, tuple[tuple[float, float], ...]]:
    """Equal values stay together, and one that is very common is a word by itself."""
    distinct, counts = np.unique(values[is_known := values == values], return_counts=True)
    words = np.searchsorted(CUTS, (counts.cumsum() - counts / 2) / (counts.sum() or 1))
    lows, highs = distinct[np.diff(words, prepend=-1) > 0], distinct[np.diff(words, append=CODES) > 0]
    codes = np.searchsorted(lows, values, "right") * is_known
    return codes.astype(np.uint8), tuple(zip(lows.tolist(), highs.tolist(), strict=True))


# With P the inverse of the correlations, sensor i is (P·z)ᵢ / Pᵢᵢ deviations from its regression on all the others.
def _offsets(numbers: dict[int, Floats]) -> dict[int, Floats]:
    """Pairs of words miss a relation among three sensors, such as speed, valve and flow. These do not."""
    usual = {at: one for at, one in numbers.items() if np.mean(one == one) >= NEARLY_ALWAYS}
    values = np.array(list(usual.values()), ndmin=2)
    whole = values[:, (values == values).all(axis=0)]
    if len(usual) < 2 or whole.shape[1] < 4 * len(usual):
        return {}
    low, high = np.quantile(whole, [0.001, 0.999], axis=1, keepdims=True, method="nearest")
    whole = np.clip(whole, low, high)
    mean, spread = whole.mean(axis=1, keepdims=True), np.where(high > low, whole.std(axis=1, keepdims=True), 1)
    whole = (whole - mean) / spread
    kept = whole
    for _ in range(TRIMS + 1):
        middle = kept.mean(axis=1, keepdims=True)
        inverse = np.linalg.inv(np.cov(kept) + RIDGE * np.eye(len(usual)))
        distances = np.einsum("ij,ij->j", inverse @ (whole - middle), whole - middle)
        kept = whole[:, distances <= np.quantile(distances, 1 - TRIMMED)]
    offsets = spread * (inverse @ ((values - mean) / spread - middle)) / np.diag(inverse)[:, None]
    return {at: own for at, own, varies in zip(usual, offsets, (high > low).ravel(), strict=True) if varies}
