"""The value of what an asset says to its siblings: how much its pairs of words surprise them.

A pair's surprise is ln(expected / seen), where `seen` is how often the siblings had it. For words of two subjects,
`expected` is by chance, so a pair that the siblings avoid counts, and one that is merely rare does not. For a subject's
word by itself, it is by the asset's own rate. Each pair of subjects is measured against its usual surprise among the
siblings, so those in which healthy machines differ count for little.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from interwoven.pipeline.compiled import Flags, Floats, Ints, kernel
from interwoven.pipeline.lexicon.themes import ANOMALOUS, EMERGING, POPULAR, Themes
from interwoven.pipeline.lexicon.vocabulary import CODES, Codes, Text

# The usual surprise is the highest among the siblings, once this share of them is set aside as perhaps faulty too.
SET_ASIDE = 1 / 7

# It is taken to be higher by this much, and by this over the asset's number of moments: a few say little.
LEAST_SURPRISE = 0.02
DOUBT = 32

# Fewer siblings than these do not show how much healthy machines differ, so values are less in proportion.
ENOUGH_SIBLINGS = 12

# A sensor's word by itself counts as this share of all its pairs. An event's counts in full, being rare.
ALONE = 1 / 3

_Counts = NDArray[np.int32]


class _Work(NamedTuple):
    counts: _Counts  # [voice, earlier or recent, code, code]
    surprises: Floats  # [voice, code, code]
    means: Floats  # [voice]
    totals: Floats  # [code, code]. Row 0 and column 0, which are of no word, have the sums.


def values_of(text: Text, themes: Themes, subject: int) -> Floats:
    """[category, moment]: what the subject's words are worth."""
    sizes, own = np.bincount(text.voices), text.codes[subject]
    counts, square = np.zeros((len(sizes), 2, CODES, CODES), np.int32), (CODES, CODES)
    work = _Work(counts, np.zeros((len(sizes), *square)), np.zeros(len(sizes)), np.zeros(square))
    values, doubt = np.zeros((3, len(own))), LEAST_SURPRISE + DOUBT / np.maximum(sizes, 1)

    def add(one: Codes, other: Codes, categories: Ints, share: float) -> None:
        _count(one, other, text.voices, text.is_recent, work.counts, work.totals)
        _weigh(one is other, *work)
        usual = _usual(work.means) + doubt
        work.surprises[:] *= share / usual[:, None, None]
        _credit(one, other, text.voices, work.counts, work.surprises, work.means <= usual, categories, values)

    partners = [at for at, one in enumerate(text.subjects) if at != subject and not one.is_phrase]
    for other in partners:
        is_within = themes.numbers[subject, :, None] == themes.numbers[other]
        add(own, text.codes[other], np.where(is_within, themes.categories[other], ANOMALOUS), 1 / (len(partners) + 1))
    alone = text.offset_codes[subject]
    add(alone, alone, np.full((CODES, CODES), ANOMALOUS), 1 if text.subjects[subject].is_phrase else ALONE)
    return values * min((len(sizes) - 1) / ENOUGH_SIBLINGS, 1) if len(text.assets) > 1 else values


def _usual(means: Floats) -> Floats:
    """For each voice, among the others."""
    ordered, rank = np.sort(means), max(int(SET_ASIDE * (len(means) - 1)), 1)
    return np.asarray(np.where(means >= ordered[-rank], ordered[max(-rank - 1, -len(means))], ordered[-rank]))


@kernel
def _count(one: Codes, other: Codes, voices: Ints, is_recent: Flags, counts: _Counts, totals: Floats) -> None:
    counts[:], totals[:] = 0, 0
    for moment in range(len(one)):
        counts[voices[moment], int(is_recent[moment]), one[moment], other[moment]] += 1
    for voice in range(len(counts)):
        for row in range(1, CODES):
            for column in range(1, CODES):
                totals[row, column] += counts[voice, 0, row, column] + counts[voice, 1, row, column]
    for row in range(1, CODES):
        for column in range(1, CODES):
            totals[row, 0] += totals[row, column]
            totals[0, column] += totals[row, column]
        totals[0, 0] += totals[row, 0]


# surprise = max(ln((expected + 1) / (seen + 1)), 0), both in moments of the other voices
@kernel
def _weigh(is_alone: bool, counts: _Counts, surprises: Floats, means: Floats, totals: Floats) -> None:
    surprises[:] = 0
    for voice in range(len(counts)):
        size = summed = 0.0
        for row in range(1, CODES):
            for column in range(1, CODES):
                size += counts[voice, 0, row, column] + counts[voice, 1, row, column]
        for row in range(1, CODES):
            for column in range(1, CODES):
                count = counts[voice, 0, row, column] + counts[voice, 1, row, column]
                if count:
                    rate = (count - 1) / size if is_alone else totals[row, 0] * totals[0, column] / totals[0, 0] ** 2
                    ratio = (rate * (totals[0, 0] - size) + 1) / (totals[row, column] - count + 1)
                    if ratio > 1:
                        surprises[voice, row, column] = math.log(ratio)
                        summed += count * surprises[voice, row, column]
        means[voice] = summed / size if size else 0


# No more surprise than is usual is popular. Beyond that, a pair is emerging if the voice has had it more often in its
# recent quarter than in all before. Otherwise it is of the class of its theme, and anomalous if it is in none.
@kernel
def _credit(
    one: Codes,
    other: Codes,
    voices: Ints,
    counts: _Counts,
    surprises: Floats,
    is_usual: Flags,
    categories: Ints,
    values: Floats,
) -> None:
    for moment in range(len(one)):
        voice, row, column = voices[moment], one[moment], other[moment]
        surprise = surprises[voice, row, column]
        if surprise:
            is_new = counts[voice, 1, row, column] > counts[voice, 0, row, column] + 1
            values[POPULAR if is_usual[voice] else EMERGING if is_new else categories[row, column], moment] += surprise
