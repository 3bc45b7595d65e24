"""Times that are numbers."""

from interwoven.schemas.times import DAY, SECOND

# Microseconds in each unit. Days are a spreadsheet's, and count from the last day but one of 1899.
UNITS = {"s": SECOND, "ms": 1000, "us": 1, "ns": 0.001, "days": DAY}
SPREADSHEET_EPOCH = -25_569 * DAY

# From 1990 to 2100, a count in one unit cannot be mistaken for a count in another.
PLAUSIBLE = (7305 * DAY, 47_482 * DAY)


def micros_of(count: float, unit: str) -> int:
    if unit == "ns":
        return int(count) // 1000  # A float cannot hold them all.
    if unit == "days":
        return round(count * 86_400_000) * 1000 + SPREADSHEET_EPOCH
    return round(count * UNITS[unit])


def unit_of(count: float) -> str | None:
    """
    >>> [unit_of(count) for count in (1717083000, 1717083000123, 45442.5, 12)]
    ['s', 'ms', 'days', None]
    """
    return next((unit for unit in UNITS if abs(count) < 1e20 and _is_plausible(micros_of(count, unit))), None)


def _is_plausible(micros: int) -> bool:
    return PLAUSIBLE[0] <= micros <= PLAUSIBLE[1]
