"""Names of assets, sensors and states, as people and gateways spell them."""

import fnmatch
import re
import unicodedata
from collections.abc import Callable, Iterable

_UNSEEN = re.compile(r"[\s\x00\ufeff]+")


def tidy(name: str) -> str:
    """Differences that nobody can see make no second name.

    >>> tidy(" pump\N{NO-BREAK SPACE}1 ")
    'pump 1'
    """
    return _UNSEEN.sub(" ", unicodedata.normalize("NFC", name)).strip()


def folded(name: str) -> str:
    """The same for spellings that differ only in case, width or a closing full stop."""
    return unicodedata.normalize("NFKC", name).casefold().removesuffix(".")


def any_of(patterns: Iterable[str]) -> Callable[[str], bool]:
    """In any case. Only * is special, since names often have a unit in brackets."""
    wild = (fnmatch.translate(re.sub(r"([\[?])", r"[\1]", tidy(pattern))) for pattern in patterns)
    match = re.compile("|".join(wild) or "(?!)", re.IGNORECASE).match
    return lambda name: bool(match(name))


def split_tag(pattern: str | None, tag: str) -> tuple[str | None, str] | None:
    """The asset, if the pattern finds one, and the sensor. None if the pattern does not match.

    >>> split_tag(r"(?P<asset>.+)[.](?P<sensor>.+)", "Line1.Pump1.Flow")
    ('Line1.Pump1', 'Flow')
    """
    if not pattern:
        return None, tag
    match = re.fullmatch(pattern, tag)
    return match and (match.groupdict().get("asset"), match.groupdict().get("sensor") or tag)
