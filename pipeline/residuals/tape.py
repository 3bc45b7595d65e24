"""Records what every relation saw in each frame, for whoever wants to draw it. It changes no state."""

from typing import NamedTuple

import numpy as np

from interwoven.pipeline.compiled import Floats, Ints, Items, step
from interwoven.pipeline.state import WINDOWS, Arrays

FRAME = np.dtype([("time", "i8"), ("score", "f8"), ("count", "i8"), ("verdict", "u1")])
SEEN = np.dtype([("actual", "f8"), ("means", "f4", len(WINDOWS)), ("limits", "f4", len(WINDOWS))])


class Reel(NamedTuple):
    used: Ints  # One number: the frames on it.
    frames: Items
    seen: Items  # [frame, relation]. Means and limits are NaN where the relation was not judged.
    values: Floats  # [frame, column]


def new_reel(frames: int, relations: int, columns: int) -> Reel:
    seen, values = np.zeros((frames, relations), SEEN), np.zeros((frames, columns))
    return Reel(np.zeros(1, np.int64), np.zeros(frames, FRAME), seen, values)


NO_REEL = new_reel(0, 0, 0)


@step
def record_frame(arrays: Arrays, reel: Reel) -> None:
    head, row = arrays.head[0], reel.used[0]
    if row < len(reel.frames) and head.armed:
        reel.used[0] += 1
        frame = reel.frames[row]
        frame.time = (head.next_index - 1) * head.step + head.phase
        frame.score = head.score if head.fresh and head.count > head.paused_count else np.nan
        frame.count, last = head.count, (head.count - 1) % len(arrays.history)
        frame.verdict = arrays.verdicts[last]
        for column in range(min(len(arrays.sensors), reel.values.shape[1])):
            reel.values[row, column] = arrays.history[last, column]
        for at in range(min(len(arrays.relations), reel.seen.shape[1])):
            relation, seen = arrays.relations[at], reel.seen[row, at]
            is_judged, target = relation.seen_count == head.count, arrays.inputs[relation.target]
            sensor = arrays.sensors[target.column]
            is_read = sensor.last_index == head.next_index - 1 and not target.counter  # In a stop too, or as a glitch.
            seen.actual = relation.last_actual if is_judged else sensor.last_value if is_read else np.nan
            for window in range(len(WINDOWS)):
                seen.means[window] = relation.means[window] if is_judged else np.nan
                seen.limits[window] = relation.limits[window] if is_judged else np.nan
