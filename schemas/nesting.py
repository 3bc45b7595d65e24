"""How deeply a JSON text is nested, found without recursion."""

import re

import numpy as np

from interwoven.schemas.limits import MAX_NESTING
from interwoven.schemas.rejection import UnreadableError

STRING = rb'"(?:[^"\\]++|\\.)*+"?'

_STRING = re.compile(STRING, re.DOTALL)
_STEPS = np.array([(byte in b"{[") - (byte in b"}]") for byte in range(256)], np.int8)


def check_nesting(text: bytes) -> None:
    if text.count(b"{") + text.count(b"[") > MAX_NESTING:
        steps = _STEPS[np.frombuffer(_STRING.sub(b"", text), np.uint8)]
        if steps[steps != 0].cumsum(dtype=np.int32).max(initial=0) > MAX_NESTING:
            raise UnreadableError("too_deep", f"JSON may be nested {MAX_NESTING} levels deep at most")
