"""Which words an agent keeps to itself."""

import fnmatch
import re
from collections.abc import Iterable

_WORD = re.compile(r"[^\W_]+")


def words_in(text: str) -> list[str]:
    return _WORD.findall(text.casefold())


class Privacy:
    """A name or a text is private if a pattern matches it, or any whole words of it, in any case.

    >>> [Privacy(["acme", "recipe*"]).hides(one) for one in ("Dose_ACME_2", "acmeter", "mixer.recipes")]
    [True, False, True]
    """

    def __init__(self, patterns: Iterable[str]) -> None:
        self.is_set = bool(patterns := list(patterns))
        self._whole = re.compile("|".join(map(fnmatch.translate, patterns)) or "(?!)", re.IGNORECASE)
        spelled = (re.findall(r"(?:[^\W_]|[*?])+", pattern.casefold()) for pattern in patterns)
        parts = (" ".join(words).replace("*", r"\S*").replace("?", r"\S") for words in spelled if words)
        self._within = re.compile(rf"(?<!\S)(?:{'|'.join(parts) or '(?!)'})(?!\S)")

    def hides(self, text: str) -> bool:
        return self.is_set and bool(self._whole.match(text) or self._within.search(" ".join(words_in(text))))
