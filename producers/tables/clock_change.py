"""Local times, and the hour that comes twice when the clocks go back."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from interwoven.schemas.errors import InterwovenError
from interwoven.schemas.times import DAY, HOUR, MINUTE, parse_zone, plain_time

_Times = NDArray[np.int64]

# Clocks go back on a Sunday, in the small hours, in one of these months.
_MONTHS = (3, 4, 10, 11)
_SUNDAY = 3  # Days after a Thursday, as 1 January 1970 was.


def both_readings(local: _Times, zone: str) -> tuple[_Times, _Times]:
    """The earlier and the later instant of each local time, which differ only in a repeated hour."""
    index, found = pd.DatetimeIndex(local.view("M8[us]")), parse_zone(zone)
    summer, winter = (
        index.tz_localize(found, np.full(len(local), is_summer), "NaT").tz_convert(None).to_numpy()
        for is_summer in (True, False)
    )
    if (skipped := np.isnat(summer)).any():
        problem = f"{plain_time(local[skipped][0])} never was in {zone}, where the clocks went forward then"
        raise InterwovenError(
            f"{problem}: if the logger keeps one time all year, give its offset, such as --timezone +01:00"
        )
    return np.minimum(summer, winter).view(np.int64), np.maximum(summer, winter).view(np.int64)


def second_pass(times: _Times, series: NDArray[np.int64], is_newest_first: bool) -> NDArray[np.bool_]:
    """Which rows of repeated hours belong to the second time round. Each series of rows is judged alone."""
    order = np.arange(len(times))[:: -1 if is_newest_first else 1]
    order = order[np.lexsort((times[order] // DAY, series[order]))]
    ends = np.flatnonzero((np.diff(series[order]) != 0) | (np.diff(times[order] // DAY) != 0)) + 1
    is_second = np.zeros(len(times), bool)
    for rows in np.split(order, ends):
        steps = np.diff(times[rows])
        if (steps < 0).any():
            is_second[rows[steps.argmin() + 1 :]] = True
        else:  # Sorted by local time, or hourly.
            is_second[rows[1:]] = steps == 0
    return is_second


def may_repeat(local: _Times) -> NDArray[np.bool_]:
    months = local.view("M8[us]").astype("M8[M]").astype(np.int64) % 12 + 1
    return np.asarray((local // DAY % 7 == _SUNDAY) & (local % DAY < 4 * HOUR) & np.isin(months, _MONTHS))


def check_no_step_back(local: _Times, is_newest_first: bool) -> None:
    local = local[::-1] if is_newest_first else local
    steps = np.diff(local)
    back = np.flatnonzero((steps >= -HOUR) & (steps <= -20 * MINUTE))
    if len(back) and 20 * np.count_nonzero(steps < 0) <= len(steps) + 20:  # The rows are in order otherwise.
        for time in local[back + 1][may_repeat(local[back + 1])]:
            raise repeated_hour(time)


def repeated_hour(time: int) -> InterwovenError:
    problem = f"the hour from {plain_time(time // HOUR * HOUR)} comes twice, as when the clocks go back"
    return InterwovenError(f"{problem}: give the zone, such as --timezone Europe/Berlin, or --timezone UTC if not")
