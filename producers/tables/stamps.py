"""Text to times. Dates and hours repeat from row to row, and so do minutes and seconds, so each is parsed only once."""

import re
from contextlib import suppress
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from interwoven.producers.tables.dates import NO_TIME, DateOrder, spelling_of
from interwoven.producers.tables.numbers import PADDING
from interwoven.schemas.errors import InterwovenError
from interwoven.schemas.times import HOUR, MICROSECOND, MINUTE, SECOND, parse_zone

# Other arrangements, each rewritten as a date and then a time with colons.
_ARRANGEMENTS = {
    r"^(\w{3} \w{3} +\d+) (\d+:\d+:\d+(?: \w+)?) (\d{4})$": r"\1 \3 \2",
    r"^(\d+:\d+(?::[\d.]+)?(?: ?[APap][Mm])?),? +(\S*\d[-/. ]+\w+[-/., ]+\d+)$": r"\2 \1",
    r"^(\S{6,10}[ T]\d\d?)\.(\d\d)\.(\d\d)": r"\1:\2:\3",
    r"^(\d{8})[T_ ]?(\d\d)(\d\d)(\d\d)(\D|$)": r"\1 \2:\3:\4\5",
    r"^((?:19|20)\d\d[01]\d[0-3]\d)[T_ ]?([0-2]\d)([0-5]\d)$": r"\1 \2:\3",
}
_is_rearranged = re.compile("|".join(_ARRANGEMENTS)).match
_is_number = re.compile(r"-?\d{0,7}([.,]\d*)?").fullmatch
_HEAD = re.compile(r"(.*?\S)[ T_,:-]+(\d\d?)", re.DOTALL)
_TAIL = r"^(?P<minute>[0-5]?\d)(?::(?P<second>[0-5]?\d|60)(?:[.,:](?P<fraction>\d{1,6})\d*)?)?(?P<rest>\D.*|)$"
_REST = re.compile(r"\s*(?:([ap])\.?m\.?)?\s*(Z|(?:UTC|GMT)?\s?[-+][\d:]+|[A-Z]{3,5})?(?:\s*\[.*\]| [A-Z]{3,5})?", re.I)

TIME_OF_DAY = re.compile(r"\d\d?:\d\d?(:\d\d?([.,:]\d+)?)?( ?[ap]\.?m\.?)?", re.IGNORECASE)


class Stamps(NamedTuple):
    times: NDArray[np.int64]  # NO_TIME where there is none.
    is_local: NDArray[np.bool_]  # Where it has no zone.


def is_date(text: str) -> bool:
    """With or without a time."""
    if _is_number(text):
        return False
    for pattern, rewritten in _ARRANGEMENTS.items() if _is_rearranged(text) else ():
        text = re.sub(pattern, rewritten, text)
    head, colon, _ = text.partition(":")
    split = _HEAD.fullmatch(head) if colon and len(head) < 60 else None
    return bool(spelling_of(split[1]) if split else not colon and not text.isdecimal() and spelling_of(text[:60]))


def stamps_of(column: pa.Array, order: DateOrder, has_zone: bool) -> Stamps:
    """`has_zone` says whether the settings name one, which then stands for abbreviations such as CET."""
    first = next(iter(column[:100].drop_null().to_pylist()), "")
    for zone in ("UTC", None) if re.match(r"\d{4}-\d\d-\d\d", first) else ():
        with suppress(pa.ArrowInvalid):
            pc.cast(pa.array([first]), pa.timestamp("us", zone))
            times = pc.cast(column, pa.timestamp("us", zone)).view(pa.int64()).fill_null(NO_TIME).to_numpy()
            return Stamps(times, np.full(len(times), zone is None))
    column = pc.utf8_trim(column.fill_null(""), PADDING)
    for pattern, rewritten in _ARRANGEMENTS.items():
        if re.match(pattern, first.strip(PADDING)):
            column = pc.replace_substring_regex(column, pattern, rewritten)
    # A date alone is its midnight.
    column = pc.if_else(pc.match_substring(column, ":"), column, pc.binary_join_element_wise(column, "0:0", " "))
    halves = pc.split_pattern(column, ":", max_splits=1)
    heads, tails = (pc.list_element(halves, at).dictionary_encode() for at in (0, 1))
    splits = [_HEAD.fullmatch(head[:60]) for head in heads.dictionary.to_pylist()]
    dates = pa.array([split[1] if split else "" for split in splits], pa.string()).dictionary_encode()
    head, tail = heads.indices.to_numpy(), tails.indices.to_numpy()
    hour = np.array([int(split[2]) if split else 0 for split in splits], np.int64)[head]
    within, half, offset, is_local = (part[tail] for part in _tails(tails.dictionary, has_zone))
    is_bad = (within == NO_TIME) | (hour > np.where(half < 0, 24, 12))
    clock = np.where(is_bad, NO_TIME, np.where(half < 0, hour, hour % 12 + 12 * half) * HOUR + within)
    times = order.times(dates.dictionary.to_pylist(), dates.indices.to_numpy()[head], clock)
    return Stamps(np.where(times == NO_TIME, NO_TIME, times - offset), is_local.astype(bool))


def _tails(tails: pa.Array, has_zone: bool) -> NDArray[np.int64]:
    """For each: the time within its hour, and what `_rest` gives."""
    fields = dict(zip(("minute", "second", "fraction", "rest"), pc.extract_regex(tails, _TAIL).flatten(), strict=True))
    fields["fraction"] = pc.utf8_rpad(fields["fraction"], 6, "0")
    within = sum(
        pc.cast(pc.utf8_lpad(fields[name].fill_null(""), 1, "0"), pa.int64()).to_numpy() * unit
        for name, unit in (("minute", MINUTE), ("second", SECOND), ("fraction", 1))
    )
    rests = fields["rest"].fill_null("?").dictionary_encode()
    found = [_rest(text, has_zone) for text in rests.dictionary.to_pylist()]
    table = np.array([(one is not None, *(one or (0, 0, 0))) for one in found], np.int64)[rests.indices.to_numpy()].T
    table[0] = np.where(table[0], within, NO_TIME)
    return np.asarray(table)


def _rest(text: str, has_zone: bool) -> tuple[int, int, bool] | None:
    """0 for AM, 1 for PM or −1; the offset; and whether it is local."""
    if not (match := _REST.fullmatch(text[:80])):
        return None
    half, zone = "ap".find(match[1].lower()) if match[1] else -1, match[2]
    if zone and zone.isalpha() and zone.upper() not in ("Z", "UTC", "GMT"):
        if not has_zone:
            raise InterwovenError(
                f"times are in {zone}, which is no offset: give a zone, such as --timezone Europe/Berlin"
            )
        zone = None
    try:
        offset = parse_zone(zone or "UTC").utcoffset(None)
    except InterwovenError:
        return None
    return half, offset // MICROSECOND if offset else 0, not zone
