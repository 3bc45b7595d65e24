"""Keeps an exception in the study of one asset from stopping the agent, which would meet it again at each start."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

# Told the asset and its exception. Without one, the exception is raised.
OnFailure = Callable[[str, Exception], None] | None


@contextmanager
def contained(asset: str, on_failure: OnFailure) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        if not on_failure or isinstance(error, MemoryError):
            raise
        on_failure(asset, error)
