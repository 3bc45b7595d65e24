"""The condition under which an asset is off, as it is written in the settings."""

import math
import re
from typing import NamedTuple

from interwoven.schemas.errors import InterwovenError
from interwoven.schemas.reading import is_state, state_column

_CLAUSE = re.compile(
    r"""\s*(`[^`]+`|[^<>=!`\s][^<>=!`]*?)\s*(<=|>=|==|!=|<|>)\s*("[^"]*"|'[^']*'|[^\s<>=!]+)\s*(and\s|or\s|$)"""
)


class Clause(NamedTuple):
    """True while a column's value is from `low` to `high` or, if `outside`, while it is not."""

    sensor: str
    state: str | None
    low: float
    high: float
    outside: bool

    @property
    def column(self) -> str:
        return self.sensor if self.state is None else state_column(self.sensor, self.state)


class Condition(NamedTuple):
    clauses: list[Clause]
    needed: int  # How many of them must be true.


def parse_condition(text: str) -> Condition:
    """
    >>> clauses, needed = parse_condition("speed <= 50 or mode != RUN")
    >>> [(clause.column, clause.high, clause.outside) for clause in clauses], needed
    ([('speed', 50.0, False), ('mode=RUN', 1.0, True)], 1)
    """
    clauses, joints, at = list[Clause](), set[str](), 0
    while match := _CLAUSE.match(text, at):
        clauses.append(_clause(match[1].strip("`"), match[2], match[3].strip("\"'")))
        if not match[4]:
            if len(joints) > 1:
                raise InterwovenError(f"{text!r:.80} has both `and` and `or`: use one of them")
            return Condition(clauses, 1 if "or" in joints else len(clauses))
        joints.add(match[4].strip())
        at = match.end()
    raise InterwovenError(f"{text!r:.80} is not a condition: write it like speed < 50, or mode == STOP and flow < 1")


def _clause(sensor: str, sign: str, value: str) -> Clause:
    if is_state(value) and sign in ("==", "!="):
        return Clause(sensor, value, 1.0, 1.0, sign == "!=")
    try:
        number = float({"true": 1, "false": 0}.get(value.lower(), value))
    except ValueError:
        raise InterwovenError(f"{sensor} {sign} needs a number, not {value!r:.40}") from None
    low = -math.inf if sign in ("<=", ">") else number
    high = math.inf if sign in (">=", "<") else number
    return Clause(sensor, None, low, high, outside=sign in ("<", ">", "!="))
