"""Compares recorded assets with their siblings, as fleet agents would."""

import warnings
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from datetime import datetime
from typing import Any, NamedTuple

import msgspec
import numpy as np
import pandas as pd
from msgspec import structs

from interwoven.api.summarising import Tables, named_tables, round_duration, summaries_of
from interwoven.pipeline.lexicon.fusion import fuse_pages, respelled
from interwoven.pipeline.lexicon.library import Library
from interwoven.pipeline.lexicon.pages import system_of
from interwoven.pipeline.lexicon.privacy import Privacy
from interwoven.pipeline.lexicon.samples import Samples
from interwoven.pipeline.lexicon.standing import Analysis, Standing, score_siblings
from interwoven.pipeline.lexicon.study import Author, Comparison, Fuse, Score, Steps
from interwoven.pipeline.lexicon.themes import CATEGORIES, Theme
from interwoven.producers.files.events import Events
from interwoven.producers.playback import play
from interwoven.producers.tables.frames import histories_of
from interwoven.producers.tables.history import History
from interwoven.schemas.errors import InterwovenError
from interwoven.schemas.fleet import MAX_PEERS, FleetSettings
from interwoven.schemas.knowledge import MAX_MOMENTS, MAX_PAGE_SENSORS, Card, Page
from interwoven.schemas.patterns import matches, matches_any
from interwoven.schemas.settings import Settings, settings_from
from interwoven.schemas.summary import Summary
from interwoven.schemas.times import NEVER, format_duration, parse_micros
from interwoven.schemas.wording import some

# With fewer moments than this, an asset's value says little.
FEW_MOMENTS = 100


class Analysed(NamedTuple):
    assets: list[Standing]  # The highest value first.
    themes: list[Theme]
    moments: pd.DataFrame  # asset, time, value, popular, emerging, anomalous, sensor
    notes: list[str]


def analyze(
    readings: Tables,
    *,
    events: Mapping[str, Iterable[tuple[datetime | str, str]]] | None = None,
    agents: int = 1,
    fuse: Fuse = fuse_pages,
    score: Score = score_siblings,
    **settings: Any,
) -> Analysed:
    """Which assets are unlike their siblings, and the themes in what they all say.

    `readings` is one table with an `asset` column, or a table for each asset. `events` has each asset's pairs of time
    and text. Other keywords are keys of the settings file, such as `fleet={"sample_every": "1h"}`.
    """
    checked, tables = settings_from(settings), named_tables(readings)
    histories = [one for name, frame in tables for one in histories_of(frame, name, checked.files, states_do=True)]
    try:
        told = {
            name: sorted((parse_micros(str(at)), str(text)) for at, text in own) for name, own in (events or {}).items()
        }
    except (ValueError, TypeError, AttributeError) as error:
        raise InterwovenError(f"events must map each asset to pairs of time and text: {error}") from None
    found = analysis_of(histories, told, checked, agents, Steps(fuse, score))
    if len(found.notes) > 1:
        warnings.warn("; ".join(found.notes[1:]), stacklevel=2)
    return found


def analysis_of(
    histories: list[History],
    events: Events,
    settings: Settings,
    agents: int,
    steps: Steps,
    on_share: Callable[[float], None] = lambda share: None,
) -> Analysed:
    if not 1 <= agents <= MAX_PEERS:
        raise InterwovenError(f"there may be 1 to {MAX_PEERS} agents, not {agents}")
    spans = [one.end - one.start for one in histories] or [own[-1][0] - own[0][0] for own in events.values() if own]
    every = settings.fleet.sample_every or format_duration(round_duration(max(spans, default=0) / (MAX_MOMENTS - 1)))
    fleet = structs.replace(settings.fleet, sample_every=every)
    samples = Samples(MAX_MOMENTS, NEVER, lambda sensor: matches_any(fleet.sensors, sensor))
    for done, history in enumerate(histories := [one for one in histories if matches_any(fleet.assets, one.name)], 1):
        own = structs.replace(settings.for_asset(history.name), settings=None, outcomes=None)
        for summary in summaries_of(history.name, own, settings, play([history]), fleet.sample_micros):
            samples.add(summary, 0)
        on_share(done / len(histories) / 2)
    for name, told in events.items():
        if matches_any(fleet.assets, name):
            samples.add(Summary(asset=name, events=told), 0)
    author, comparison = Author(fleet, samples, Privacy(fleet.private)), Comparison(fleet, steps)
    for name in samples.by_name:
        author.rewrite(name)
    for share in comparison.update(_exchanged(author.pages.values(), agents), with_moments=True):
        on_share((1 + share) / 2)
    if not (found := comparison.latest).assets:
        causes = "too short, a counter, private, or outside fleet.assets or fleet.sensors"
        raise InterwovenError(f"there is nothing to compare: every sensor is {causes}")
    notes = [
        f"a moment is sampled every {every}, or as often as the readings come",
        *_doubts(histories, events, samples, found, author),
        *_unused(samples, fleet),
    ]
    return Analysed(found.assets, found.themes, _table(found), notes)


def _exchanged(pages: Iterable[Page], agents: int) -> list[Page]:
    """What the last agent ends with, if each has every n-th sensor and lists the first as its peer, as in the paper."""
    names = [f"agent-{number}" for number in range(1, agents + 1)]
    peers = {name: tuple(names[1:] if name == names[0] else names[:1]) for name in names}
    library, own = Library(FleetSettings(name=names[-1], peers=peers[names[-1]], max_sampled=NEVER)), []
    for name in names[:-1]:
        library.add(Card(agent=name, written=0, peers=peers[name]))
    for whole in pages:
        for at, name in enumerate(names):
            sensors, phrases = (dict(list(one.items())[at::agents]) for one in (whole.sensors, whole.phrases))
            page = structs.replace(whole, agent=name, sensors=sensors, phrases=phrases)
            if name == names[-1]:
                own.append(page)
            elif sensors or phrases:
                library.add(msgspec.json.decode(msgspec.json.encode(page), type=Page))
    return [*own, *library.pages()]


def _doubts(
    histories: list[History], events: Events, samples: Samples, found: Analysis, author: Author
) -> Iterator[str]:
    paged = {name for parts in author.parts.values() for name in parts}
    kinds = Counter(one.kind for one in found.assets)
    cut = [name for name, one in samples.by_name.items() if len(one.times) == MAX_MOMENTS]
    wide = [one.name for one in histories if len(one.header.sensors) > MAX_PAGE_SENSORS]
    doubts = {
        "no siblings, so compared only with itself": [one.asset for one in found.assets if kinds[one.kind] == 1],
        "one sibling, so either may be the odd one": [one.asset for one in found.assets if kinds[one.kind] == 2],
        f"under {FEW_MOMENTS} moments, so only a large difference stands out": [
            one.asset for one in found.assets if 0 < one.moments < FEW_MOMENTS
        ],
        "left out, with too few rows or no public word": [one.name for one in histories if one.name not in paged],
        f"only the last {MAX_MOMENTS:,} moments count": cut,
        f"only {MAX_PAGE_SENSORS} sensors count, the first by name": wide,
        "a sensor that no sibling has is not compared": _unshared(found, author),
        "events, but no readings": sorted(events.keys() - {one.name for one in histories}) if histories else [],
    }
    return (f"{some(names)}: {doubt}" for doubt, names in doubts.items() if names)


def _unshared(found: Analysis, author: Author) -> list[str]:
    pages = respelled(author.pages)
    owned = [
        (one, name) for one in found.assets if one.siblings and one.asset in pages for name in pages[one.asset].sensors
    ]
    counts = Counter((one.kind, name) for one, name in owned)
    return [f"{name} of {one.asset}" for one, name in owned if counts[one.kind, name] == 1]


def _unused(samples: Samples, fleet: FleetSettings) -> Iterator[str]:
    """What is private, and patterns that do nothing."""
    names, privacy = list(samples.by_name), Privacy(fleet.private)
    sensors = dict.fromkeys(name for one in samples.by_name.values() for name in one.sensors)
    if hidden := list(filter(privacy.hides, [*names, *sensors])):
        yield f"left out as private: {', '.join(hidden)}"
    systems = {system_of(name, fleet) for name in names}
    idle = [one for own in fleet.siblings.values() for one in own if not any(matches(one, name) for name in systems)]
    idle += [one for one in fleet.systems if not any(matches(one, name) for name in systems - set(names))]
    if idle:
        yield f"in fleet.siblings or fleet.systems, nothing matches {some(idle)}"


def _table(found: Analysis) -> pd.DataFrame:
    own = found.moments.values()
    values = np.hstack([np.zeros((3, 0)), *(one.values for one in own)]).round(3)
    columns = {
        "asset": np.repeat(np.array(list(found.moments), object), [len(one.times) for one in own]),
        "time": pd.to_datetime(np.hstack([np.zeros(0, np.int64), *(one.times for one in own)]), unit="us", utc=True),
        "value": values.sum(axis=0).round(3),
        **dict(zip(CATEGORIES, values, strict=True)),
        "sensor": np.hstack([np.zeros(0, object), *(one.sensors for one in own)]),
    }
    return pd.DataFrame(columns)
