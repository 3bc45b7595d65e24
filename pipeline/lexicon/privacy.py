"""Which words an agent keeps to itself."""

import re
from collections.abc import Iterable

_WORD = re.compile(r"[^\W_]+")
_HUMP = re.compile(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])")
_DIGITS = re.compile(r"\d+")


def words_in(text: str) -> list[str]:
    """
    >>> words_in("BearingTemp"), words_in("bearing_temp [°C]")
    (['bearing', 'temp'], ['bearing', 'temp', 'c'])
    """
    return _WORD.findall(_HUMP.sub(" ", text).casefold())


class Privacy:
    """A name or a text is private if a pattern matches some whole words of it, however they are cased and joined.

    >>> [Privacy(["acme", "recipe*"]).hides(one) for one in ("DoseACME2", "acmeter", "mixer.recipes")]
    [True, False, True]
    """

    def __init__(self, patterns: Iterable[str]) -> None:
        spelled = {one: re.findall(r"[^\W_]|[*?]", one.casefold()) for one in patterns}
        self._signs = [one for one, letters in spelled.items() if one and not letters]
        parts = [" ?".join({"*": ".*", "?": ".?"}.get(one, one) for one in own) for own in spelled.values() if own]
        self._within = re.compile(rf"(?<!\S)(?:{'|'.join(parts)})(?!\S)") if parts else None

    def hides(self, text: str) -> bool:
        if self._within and self._within.search(" ".join(words_in(_DIGITS.sub(r" \g<0> ", text)))):
            return True
        return any(one in text for one in self._signs)
