"""A reading far ahead of its asset moves the asset's time only once others bear it out."""

import numpy as np

from interwoven.pipeline.frames.held import HeldRows
from interwoven.pipeline.state import Arrays
from interwoven.schemas.times import NEVER

# Distinct times held before one more confirms them, provided that half of the live sensors took part.
CONFIRMING_TIMES = 2

# With this many, the other sensors are taken to be gone rather than right.
OVERWHELMING_TIMES = 64


def is_confirmed(ahead: HeldRows, arrays: Arrays) -> bool:
    if len(ahead.rows) < CONFIRMING_TIMES:
        return False
    sensors, index = arrays.sensors, arrays.head[0]["next_index"]
    live = (sensors["known_from"] != NEVER) & (index - sensors["last_index"] <= 2 * sensors["interval"] + 1)
    # Slow sensors cannot be expected to speak up within a few frames.
    prompt = np.flatnonzero(live & (sensors["interval"] < 2))
    agreeing = sum(column in ahead.readings for column in prompt.tolist())
    return 2 * agreeing >= len(prompt) or len(ahead.rows) >= OVERWHELMING_TIMES
