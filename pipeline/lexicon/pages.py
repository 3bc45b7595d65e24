"""Puts an asset's samples and events into words: fine ranges of its own, states, and pairs of words."""

import re
from collections.abc import Iterator
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from interwoven.pipeline.compiled import Ints
from interwoven.pipeline.learning.table import counts_up
from interwoven.pipeline.lexicon.privacy import Privacy, words_in
from interwoven.pipeline.lexicon.samples import Sampled
from interwoven.schemas.fleet import FleetSettings
from interwoven.schemas.knowledge import MAX_PHRASES, Column, Page
from interwoven.schemas.limits import MAX_NAME_LENGTH
from interwoven.schemas.patterns import matches_any

# A sensor is cut into this many ranges of equal count, and as many of equal width, so that rare extremes stay apart.
RANGES = 64

SAID = ("said",)


def page_of(asset: str, sampled: Sampled, settings: FleetSettings, privacy: Privacy, window: int) -> Page | None:
    """None if it has no word that may be told."""
    every = settings.sample_micros
    events = [(at - at % every, text) for at, text in sampled.events if not privacy.hides(text)]
    times = np.union1d(sampled.times, np.array([at for at, _ in events], np.int64))[-window:]
    if privacy.hides(asset) or not len(times):
        return None
    is_inside, part = sampled.times >= times[0], part_of(asset, settings)
    rows, sensors = np.searchsorted(times, sampled.times[is_inside]), {}
    for (name, states), own in zip(sampled.sensors.items(), sampled.values[is_inside].T, strict=True):
        values = np.full(len(times), np.nan, "<f4")
        values[rows], is_told = own, matches_any(settings.sensors, name) and not privacy.hides(name)
        if is_told and (column := _states(values, states, privacy) if states else _ranges(values)):
            sensors[part + name] = column
    phrases = {name: column for name, column in _phrases(events, times) if not privacy.hides(name)}
    return (
        Page(agent=settings.name, asset=asset, moments=times.astype("<i8").tobytes(), sensors=sensors, phrases=phrases)
        if sensors or phrases
        else None
    )


def system_of(asset: str, settings: FleetSettings) -> str:
    """The system that it is a part of, or else itself."""
    starts = (asset[: found.start()] for found in re.finditer(r"[\W_](?=.)", asset))
    return next((one for one in starts if one and matches_any(settings.systems, one)), asset)


def part_of(asset: str, settings: FleetSettings) -> str:
    """What goes before its sensors' names."""
    return "" if (system := system_of(asset, settings)) == asset else f"{asset[len(system) + 1 :]}."


def _ranges(values: NDArray[np.float32]) -> Column | None:
    """A counter has none: siblings' totals differ with their age."""
    is_known = values == values
    ordered = np.sort(values[is_known])
    if not len(ordered) or counts_up(values[is_known]):
        return None
    cuts = [ordered[np.arange(RANGES) * len(ordered) // RANGES], np.linspace(ordered[0], ordered[-1], RANGES)]
    firsts = np.unique(np.searchsorted(ordered, np.concatenate(cuts).astype("<f4")))
    codes = np.searchsorted(ordered[firsts], values, "right") * is_known
    return Column(
        codes.astype(np.uint8).tobytes(), ordered[(firsts + np.append(firsts[1:], len(ordered))) // 2].tobytes()
    )


def _states(values: NDArray[np.float32], states: list[str], privacy: Privacy) -> Column | None:
    told = sorted(state for at, state in enumerate(states) if (values == at).any() and not privacy.hides(state))
    codes = sum((values == states.index(state)) * code for code, state in enumerate(told, 1))
    return Column(np.asarray(codes, np.uint8).tobytes(), states=tuple(told)) if told else None


def _phrases(events: list[tuple[int, str]], times: Ints) -> Iterator[tuple[str, Column]]:
    """The commonest pairs of neighbouring words, without numbers. A text of one word is that word."""
    moments: dict[str, set[int]] = {}
    for at, text in events:
        words = [word for word in words_in(text) if not word.isdigit()] if at >= times[0] else []
        for phrase in words if len(words) == 1 else map(" ".join, pairwise(words)):
            moments.setdefault(phrase[:MAX_NAME_LENGTH], set()).add(at)
    for phrase in sorted(moments, key=lambda one: (-len(moments[one]), one))[:MAX_PHRASES]:
        yield phrase, Column(np.isin(times, list(moments[phrase])).astype(np.uint8).tobytes(), states=SAID)
