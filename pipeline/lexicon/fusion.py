"""Fuses agents' pages: a union, in which what several agents say of one asset is linked by its moments."""

from collections.abc import Iterable

import numpy as np
from msgspec import structs

from interwoven.pipeline.compiled import Ints
from interwoven.schemas.knowledge import MAX_MOMENTS, MAX_PAGE_SENSORS, MAX_PHRASES, Column, Page


def fuse_pages(pages: Iterable[Page]) -> dict[str, Page]:
    """One page for each asset. Neither their order nor repeats make a difference.

    Where two have the same sensor, the one that reaches further in time is taken.
    """
    by_asset: dict[str, list[Page]] = {}
    for page in pages:
        by_asset.setdefault(page.asset, []).append(page)
    return {asset: _joined(own) for asset, own in sorted(by_asset.items())}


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
