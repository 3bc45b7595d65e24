"""Keeps an exception in one asset, or in reading one message, from stopping all the others."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TypeAlias, TypeVar

_Culprit = TypeVar("_Culprit")

# Told the culprit and its exception. Without one, the exception is raised.
OnFailure: TypeAlias = Callable[[_Culprit, Exception], None] | None


@contextmanager
def contained(culprit: _Culprit, on_failure: OnFailure[_Culprit]) -> Iterator[None]:
    try:
        yield
    except MemoryError:  # The machine's fault, so a replay elsewhere may well succeed.
        raise
    except Exception as error:
        if not on_failure:
            raise
        on_failure(culprit, error)
