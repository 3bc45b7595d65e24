"""Spans of event time in which an asset is muted, or does not learn."""

from interwoven.pipeline.frames.grid import first_index_from
from interwoven.pipeline.state import Arrays
from interwoven.schemas.times import NEVER

Span = tuple[int, int]  # Its end is not in it.


def enter_spans(arrays: Arrays, flag: str, spans: list[Span]) -> int:
    """Set a flag of the head for the next frame. Returns the index of the first frame for which it may differ."""
    index = int(arrays.head[0]["next_index"])
    edges = [(first_index_from(arrays, start), first_index_from(arrays, end)) for start, end in spans]
    arrays.head[0][flag] = any(first <= index < last for first, last in edges)
    return min((edge for pair in edges for edge in pair if edge > index), default=NEVER)
