"""A study that runs a little at a time between polls, and then rests."""

import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor, wait

# Work on each study between two polls, and the least rest after it is done.
TURN_SECONDS = 0.25
REST_SECONDS = 2


class Chore:
    def __init__(self, begin: Callable[[], Iterator[float]]) -> None:
        self._begin, self._due, self._spent = begin, 0.0, 0.0
        self._work: Iterator[float] | None = None

    @property
    def is_busy(self) -> bool:
        return self._work is not None

    def work(self) -> None:
        """It rests for as long as it took."""
        began = time.monotonic()
        if not self._work and began >= self._due:
            self._work, self._spent = self._begin(), 0.0
        if self._work:
            is_cut = any(time.monotonic() - began > TURN_SECONDS for _ in self._work)
            self._spent += time.monotonic() - began
            if not is_cut:
                self._work, self._due = None, time.monotonic() + max(REST_SECONDS, self._spent)


def aside(work: Iterator[float]) -> Iterator[float]:
    """For work whose steps take seconds, and that shares nothing that changes. Each step runs in another thread."""
    with ThreadPoolExecutor(1) as thread:
        while True:
            step = thread.submit(next, work, None)
            while not wait([step], TURN_SECONDS / 5).done:
                yield 0
            if step.result() is None:
                return
            yield 0
