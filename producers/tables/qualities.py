"""A column that says whether each row is good."""

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from interwoven.producers.conventions.quality import code_of, convention_of, is_good
from interwoven.producers.tables.doubt import WrongGuessError
from interwoven.producers.tables.numbers import codes_of
from interwoven.schemas.errors import InterwovenError
from interwoven.schemas.feeds import QualityCodes

# In a column of this name, 1 is good.
_BOOLEAN_NAMES = ("validity", "valid", "good", "ok")

_ADVICE = "give --quality-codes opc-da (192 is good), opc-ua (0 is good), boolean (1 is good) or ignore"


class Qualities:
    """Until a code shows the convention, every number is taken as good."""

    def __init__(self, given: QualityCodes | None) -> None:
        self.codes: QualityCodes | None = given
        self._unclear: set[object] = set()

    def are_bad(self, name: str, column: pa.Array) -> NDArray[np.bool_]:
        coded = (
            (column if pa.types.is_string(column.type) else column.cast(pa.string())).fill_null("").dictionary_encode()
        )
        found = [code_of(text) for text in coded.dictionary.to_pylist()]
        if not self.codes:
            shown = (convention_of(code) for code in found if isinstance(code, int))
            self.codes = "boolean" if name.lower() in _BOOLEAN_NAMES else next(filter(None, shown), None)
            if self.codes and self._unclear:
                self._unclear.clear()
                raise WrongGuessError
        verdicts = [is_good(code, self.codes) for code in found]
        self._unclear.update(code for code, verdict in zip(found, verdicts, strict=True) if verdict is None)
        if texts := sorted(code for code in self._unclear if isinstance(code, str)):
            problem = f"cannot tell whether {texts[0]!r:.40} in {name} means good or bad"
            raise InterwovenError(f"{problem}: write Good or Bad there, or give --quality-codes ignore")
        return np.array([verdict is False for verdict in verdicts]).take(codes_of(coded))

    def finish(self, name: str) -> str:
        """What was assumed, if anything."""
        codes = ", ".join(sorted(map(str, self._unclear))[:5])
        if len(self._unclear) > 1:
            raise InterwovenError(
                f"cannot tell which of the codes {codes} in {name} is good: {_ADVICE}, or another --quality-column"
            )
        return codes and f"every row has {codes} in {name}, which is taken as good"
