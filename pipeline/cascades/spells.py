"""One asset's statuses, as spells."""

from collections.abc import Iterable
from typing import get_args

import numpy as np
from msgspec import Struct

from interwoven.pipeline.compiled import Ints
from interwoven.pipeline.summaries.cells import HEALTHY, INCIDENT, UNJUDGED
from interwoven.schemas.summary import Health
from interwoven.schemas.times import EARLIEST

# Nearly three years of a stop each night.
MOST_SPELLS = 2048

_CODES = {health: code for code, health in enumerate(get_args(Health))}


class Spells(Struct):
    starts: list[int] = []
    statuses: list[int] = []
    until: int = EARLIEST

    @property
    def status(self) -> int:
        return self.statuses[-1] if self.statuses else UNJUDGED

    def add(self, changes: Iterable[tuple[int, Health]]) -> bool:
        """Those that it has had change nothing. Returns whether an incident began or ended."""
        is_news = False
        for time, health in changes:
            if time >= self.until:
                self.until, status = time, _CODES[health]
                if status != self.status:
                    is_news |= INCIDENT in (status, self.status)
                    if self.starts[-1:] == [time]:
                        del self.starts[-1], self.statuses[-1]
                    if status != self.status:
                        self.starts.append(time)
                        self.statuses.append(status)
        del self.starts[:-MOST_SPELLS], self.statuses[:-MOST_SPELLS]
        return is_news

    def spans(self, status: int, open_for: int = 0) -> tuple[Ints, Ints]:
        """The starts and ends of the spells of this status. One that is open is taken to go on for a while."""
        edges, own = np.array([*self.starts, self.until + open_for]), np.array(self.statuses) == status
        return edges[:-1][own], edges[1:][own]

    def onsets(self) -> Ints:
        """When a healthy spell gave way to an incident."""
        statuses = np.array(self.statuses)
        return np.asarray(np.array(self.starts[1:], np.int64)[(statuses[:-1] == HEALTHY) & (statuses[1:] == INCIDENT)])
