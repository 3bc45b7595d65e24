"""Whether a reading is good. 0 is good in OPC UA, and bad in OPC DA and as a boolean."""

import re
from collections.abc import Sequence

from interwoven.schemas.feeds import QualityCodes

_GOOD = re.compile(r"good.*|ok|valid|true|normal|yes|", re.IGNORECASE)
_BAD = re.compile(
    r"(bad|uncertain|questionable|invalid|err|fail|fault|stale|not?\b|unknown).*|false|nok", re.IGNORECASE
)
_STATUS_IN_WORDS = re.compile(r".*\((0x[0-9a-fA-F]{1,8})\)")  # As Telegraf writes OPC UA's.
_OWN = re.compile(r"(.+?)([ _./]*)(?:quality|qual|validity|(?<=[ _./])q)", re.IGNORECASE)


def own_qualities(names: Sequence[str]) -> dict[str, str]:
    """For each name that has a quality beside it, that one.

    >>> own_qualities(["flow", "flow Quality", "rpm.value", "rpm.quality", "air quality"])
    {'flow': 'flow Quality', 'rpm.value': 'rpm.quality'}
    """
    known, found = {name.lower(): name for name in names}, {}
    for own in filter(None, map(_OWN.fullmatch, names)):
        for ending in ("", *(own[2] + word for word in ("value", "valuey", "val", "v"))):
            if name := known.get((own[1] + ending).lower()):
                found[name] = own[0]
    return found


def code_of(quality: object) -> object:
    """A number if it is one, also as text or as the Code of OPC UA's StatusCode object."""
    if isinstance(quality, dict):
        quality = quality.get("Code", quality.get("Symbol", 0))
    if isinstance(quality, str) and re.fullmatch(r"-?\d{1,10}(\.0*)?|0x[0-9a-fA-F]{1,8}", quality := quality.strip()):
        return int(quality, 16) if "x" in quality else int(float(quality))
    return int(quality) if isinstance(quality, float) and quality.is_integer() else quality


def is_good(quality: object, codes: QualityCodes | None) -> bool | None:
    """None if that cannot be told.

    >>> [is_good(0, codes) for codes in ("opc-ua", "opc-da", "boolean", None)]
    [True, False, False, None]
    """
    quality = code_of(quality)
    if codes == "ignore" or isinstance(quality, bool):
        return codes == "ignore" or bool(quality)
    if isinstance(quality, str):
        if status := _STATUS_IN_WORDS.fullmatch(quality):
            return is_good(status[1], "opc-ua")
        return True if _GOOD.fullmatch(quality) else False if _BAD.fullmatch(quality) else None
    if not isinstance(quality, int):
        return None
    match codes or convention_of(quality):
        case "opc-ua":
            return not quality & 0xC000_0000  # The top two bits are the severity.
        case "opc-da":
            return quality & 0xC0 == 0xC0  # The top two bits of the low byte.
        case "boolean":
            return quality == 1
    return None


def convention_of(code: int) -> QualityCodes | None:
    """The only one that has this code. OPC UA's low 16 bits are flags, and are rarely set alone."""
    return "opc-ua" if not 0 <= code < 2**16 else "opc-da" if 0xC0 <= code <= 0xDB else None
