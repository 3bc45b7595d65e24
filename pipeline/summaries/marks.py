"""Which of an asset's columns are summarised, and in buckets of what length."""

from collections.abc import Iterable

import numpy as np

from interwoven.pipeline.state import MARK, Arrays
from interwoven.schemas.settings import AssetSettings
from interwoven.schemas.times import NEVER, parse_duration

DEFAULT_BUCKET = "1m"


def with_marks(arrays: Arrays, sensors: Iterable[str], settings: AssetSettings) -> Arrays:
    """`sensors` has the sensor of each column."""
    head = arrays.head[0]
    bucket = max(parse_duration(settings.summary_every or DEFAULT_BUCKET), int(head["step"]))
    sums = {mark[0]: mark[2:] for mark in arrays.marked.tolist()}
    if bucket != head["bucket"]:
        head["bucket"], head["bucket_end"], sums = bucket, -NEVER, {}
    roles = enumerate(map(settings.role_of, sensors)) if settings.has_roles else ()
    marked = [(column, role == "outcome", *sums.get(column, (0, 0.0))) for column, role in roles if role]
    return arrays._replace(marked=np.array(marked, MARK))
