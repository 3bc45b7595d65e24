"""Fuses agents' pages: a union, in which what several agents say of one asset is linked by its moments."""

from collections import Counter
from collections.abc import Iterable, Mapping

import numpy as np
from msgspec import structs

from interwoven.pipeline.compiled import Ints
from interwoven.pipeline.lexicon.privacy import words_in
from interwoven.schemas.knowledge import MAX_MOMENTS, MAX_PAGE_SENSORS, MAX_PHRASES, Column, Page


def fuse_pages(pages: Iterable[Page]) -> dict[str, Page]:
    """One page for each asset. Neither their order nor repeats make a difference.

    Assets of one name at different sites are different machines, and are then named SITE/ASSET. Where two pages of
    one have the same sensor, that which reaches further in time is taken.
    """
    by_asset: dict[tuple[str, str], list[Page]] = {}
    for page in pages:
        by_asset.setdefault((page.asset, page.site), []).append(page)
    sites = Counter(asset for asset, _ in by_asset)
    return {
        f"{site}/{asset}" if site and sites[asset] > 1 else asset: _joined(own)
        for (asset, site), own in sorted(by_asset.items())
    }


def respelled(pages: Mapping[str, Page]) -> dict[str, Page]:
    """Names of the same words are one sensor's, and take its commonest spelling, unless an asset has both."""
    counts, usual = Counter(name for page in pages.values() for name in page.sensors), dict[str, str]()
    keys = {name: " ".join(words_in(name)) or name for name in counts}
    for name in sorted(counts, key=lambda name: (-counts[name], name)):
        usual.setdefault(keys[name], name)
    found = dict(pages)
    for asset, page in pages.items():
        sensors = {usual[keys[name]]: column for name, column in page.sensors.items()}
        if len(sensors) == len(page.sensors) and sensors.keys() != page.sensors.keys():
            found[asset] = structs.replace(page, sensors=sensors)
    return found


def _joined(pages: list[Page]) -> Page:
    pages.sort(key=lambda page: (page.times[-1], page.agent, page.revision, page.moments))
    times = np.unique(np.concatenate([page.times for page in pages]))[-MAX_MOMENTS:]
    sensors = {name: _moved(one, page.times, times) for page in pages for name, one in page.sensors.items()}
    phrases: dict[str, Column] = {}
    for page in pages:
        for name, one in page.phrases.items():
            moved = _moved(one, page.times, times)
            codes = np.minimum(moved.places | phrases.get(name, moved).places, 1)
            phrases[name] = structs.replace(moved, codes=codes.tobytes())
    commonest = sorted(phrases, key=lambda name: (-np.count_nonzero(phrases[name].places), name))[:MAX_PHRASES]
    return structs.replace(
        pages[-1],
        moments=times.tobytes(),
        sensors={name: sensors[name] for name in sorted(sensors)[:MAX_PAGE_SENSORS]},
        phrases={name: phrases[name] for name in sorted(commonest)},
    )


def _moved(column: Column, own: Ints, times: Ints) -> Column:
    if np.array_equal(own, times):
        return column
    codes, is_inside = np.zeros(len(times), np.uint8), own >= times[0]
    codes[np.searchsorted(times, own[is_inside])] = column.places[is_inside]
    return structs.replace(column, codes=codes.tobytes())
