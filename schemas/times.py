"""Instants and durations. Inside the engine both are whole microseconds, instants since the epoch."""

import re
from datetime import UTC, datetime, timedelta, timezone, tzinfo
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from interwoven.schemas.errors import InterwovenError

SECOND = 1_000_000
MINUTE = 60 * SECOND
HOUR = 60 * MINUTE
DAY = 24 * HOUR

# Readings lie between the years 1900 and 9000, so that any sum of a time and a duration is still a date.
EARLIEST = -25_567 * DAY
LATEST = 2_567_655 * DAY
LONGEST_DURATION = 36_500 * DAY

# Later than any time, and than any count.
NEVER = 2**62

EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
MICROSECOND = timedelta(microseconds=1)

_UNITS = {"d": DAY, "h": HOUR, "m": MINUTE, "s": SECOND, "ms": 1000, "us": 1}
DURATION_PATTERN = r"^(\d{1,9}(?:\.\d+)?) ?(us|ms|s|m|h|d)$"


def to_micros(moment: datetime) -> int:
    """A moment without a zone is taken as UTC."""
    return ((moment if moment.tzinfo else moment.replace(tzinfo=UTC)) - EPOCH) // MICROSECOND


def to_datetime(micros: int) -> datetime:
    return EPOCH + timedelta(microseconds=int(micros))


def format_time(moment: datetime | int) -> str:
    micros = to_micros(moment) if isinstance(moment, datetime) else moment
    return to_datetime(micros).isoformat().replace("+00:00", "Z")


def plain_time(micros: int) -> str:
    """For people, and without a zone."""
    return format_time(int(micros)).replace("T", " ").removesuffix("Z")


def parse_time(text: str) -> datetime:
    try:
        return datetime.fromisoformat(text)
    except ValueError:
        raise InterwovenError(f"{text!r:.60} is not an ISO 8601 time: write it like 2027-01-02T10:00:00Z") from None


def parse_micros(text: str) -> int:
    return to_micros(parse_time(text))


def parse_utc(text: str) -> datetime:
    return to_datetime(parse_micros(text))


def parse_zone(text: str) -> tzinfo:
    """
    >>> str(parse_zone("+0530")), str(parse_zone("Europe/Berlin"))
    ('UTC+05:30', 'Europe/Berlin')
    """
    if fixed := re.fullmatch(r"(?i)Z|(?:UTC|GMT)? ?(?:([-+])([01]?\d)(?::?([0-5]\d))?)?", text):
        offset = timedelta(hours=int(fixed[2] or 0), minutes=int(fixed[3] or 0))
        return timezone(-offset if fixed[1] == "-" else offset)
    try:
        return ZoneInfo(text)
    except ZoneInfoNotFoundError, ValueError, OSError:
        raise InterwovenError(f"{text!r:.60} is not a time zone: write it like Europe/Berlin or +01:00") from None


def parse_duration(text: str) -> int:
    """
    >>> parse_duration("1.5m")
    90000000
    """
    match = re.match(DURATION_PATTERN, text)
    if not match or float(match[1]) * _UNITS[match[2]] > LONGEST_DURATION:
        raise InterwovenError(
            f"{text!r} is not a duration: write it like 500ms, 30s, 5m, 12h or 7d (100 years at most)"
        )
    return round(float(match[1]) * _UNITS[match[2]])


def duration_text(duration: timedelta | str) -> str:
    return f"{duration.total_seconds():f}s" if isinstance(duration, timedelta) else str(duration)


def format_duration(micros: int) -> str:
    """
    >>> format_duration(90 * MINUTE)
    '1.5h'
    """
    unit = next((unit for unit, size in _UNITS.items() if micros >= size), "s")
    return f"{round(micros / _UNITS[unit], 1):g}{unit}"


def parse_span(text: str) -> tuple[int, int]:
    """START/END, where END is a time or a duration.

    >>> parse_span("1970-01-01T00:00:01Z/2s")
    (1000000, 3000000)
    """
    first, slash, last = (part.strip() for part in text.partition("/"))
    if not slash:
        raise InterwovenError(f"{text!r:.80} is not a span: write it like 2027-01-02T10:00Z/2027-01-02T12:00Z")
    start = parse_micros(first)
    end = start + parse_duration(last) if re.match(DURATION_PATTERN, last) else parse_micros(last)
    if end <= start:
        raise InterwovenError(f"{text!r:.80} ends no later than it starts")
    return start, end
