"""The kernel that notes what the detector made of each frame."""

from interwoven.pipeline.compiled import step
from interwoven.pipeline.state import Arrays

# A frame that is out of tolerance too briefly to open an incident is neither of the last two.
UNJUDGED, NORMAL, ABNORMAL = range(3)


@step
def note_verdict(arrays: Arrays) -> None:
    head, verdict = arrays.head[0], UNJUDGED
    if head.armed and head.fresh and not head.muted and head.count > head.paused_count:
        verdict = NORMAL if head.score <= 1 else ABNORMAL if head.open_incidents else UNJUDGED
    arrays.verdicts[(head.count - 1) % len(arrays.verdicts)] = verdict
