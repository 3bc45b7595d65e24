"""What the engine does with an exception that it has contained."""

from functools import partial

from interwoven.pipeline.asset import Asset
from interwoven.pipeline.containment import OnFailure
from interwoven.pipeline.ports import Output, Record

# Characters of an exception that are kept, as it is saved with the asset and repeated in each rejection.
LONGEST_FAILURE = 200


def noted_in(output: Output, guarded: bool) -> OnFailure[Asset | Record]:
    return partial(_note, output) if guarded else None


def _note(output: Output, culprit: Asset | Record, error: Exception) -> None:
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
