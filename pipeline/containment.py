"""Keeps an exception in one asset, or in reading one message, from stopping all the others."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

# Told the culprit and its exception. Without one, the exception is raised.
type OnFailure[Culprit] = Callable[[Culprit, Exception], None] | None


@contextmanager
def contained[Culprit](culprit: Culprit, on_failure: OnFailure[Culprit]) -> Iterator[None]:
    try:
        yield
    except MemoryError:  # The machine's fault, so a replay elsewhere may well succeed.
        raise
    except Exception as error:
        if not on_failure:
            raise
        on_failure(culprit, error)
