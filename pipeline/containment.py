"""Keeps an exception in one asset, or in reading one message, from stopping all the others."""

from collections.abc import Iterator
from contextlib import contextmanager

from interwoven.pipeline.asset import Asset
from interwoven.pipeline.ports import Output, Record

LONGEST_FAILURE = 200


@contextmanager
def contained(culprit: Asset | Record, output: Output, guarded: bool) -> Iterator[None]:
    try:
        yield
    except MemoryError:  # The machine's fault, so a replay elsewhere may well succeed.
        raise
    except Exception as error:
        if not guarded:
            raise
        failure = f"{type(error).__name__}: {error}"[:LONGEST_FAILURE]
        if isinstance(culprit, Asset):
            culprit.set_failure(failure)
            output.failures.append((culprit.name, error))
        else:
            output.refuse(culprit, "engine_error", f"reading it failed with {failure}")
            output.failures.append((None, error))


def refuse_for_failure(asset: Asset, record: Record, values: int, output: Output) -> None:
    """One rejection for all the rows of a message."""
    last = output.rejections[-1] if output.rejections else None
    if last and (last.reason, last.offset, last.asset) == ("engine_error", record.offset, asset.name):
        last.count += values
    elif values:
        output.refuse(record, "engine_error", f"the asset has failed with {asset.failure}", asset.name, values)
