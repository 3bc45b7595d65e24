"""An asset's running state: the arrays that kernels update with every frame.

Python owns the arrays. Kernels find them through a table of addresses, so one call serves every asset of a poll.
"""

from typing import Any, NamedTuple

import numpy as np
from numba import carray
from numpy.typing import NDArray

from interwoven.pipeline.compiled import Floats, Ints, Items, pointer, viewer
from interwoven.schemas.times import NEVER

# How a frame's value came about. A row of BREAK stands for a long gap.
MISSING, HELD, FRESH, BREAK = 0, 1, 2, 3

# Residuals are averaged over each of these numbers of frames: sudden faults show in the first, small ones in the last.
WINDOWS = (1, 4, 16)

# What is wrong with a sensor on its own.
SOUND, ABSENT, FROZEN, NOISY, OUT_OF_RANGE = range(5)

# How a relation's offset follows its residual: never, slowly, or within a few frames.
TIGHT, LOOSE, QUICK = range(3)

# Further faults on an asset join its newest incident.
MAX_INCIDENTS = 8

# The frames that the nonlinear dependencies are estimated from, and the lags at which each is binned.
GLIMPSES = 256
LAGS = (0, 2, 8, 24)


def _record(**fields: Any) -> np.dtype[Any]:
    return np.dtype(list(fields.items()), align=True)


# Frames are numbered in two ways: an *index* is a place on the grid, a *count* is how many frames came before.
HEAD = _record(
    step="i8",
    phase="i8",  # Frame i gathers the readings nearest to i·step + phase.
    newest="i8",  # The asset's time: its newest accepted reading.
    trusted="i8",  # A time far ahead that has been confirmed.
    next_index="i8",  # The oldest open frame.
    due_index="i8",  # Frames up to here close even if incomplete.
    placed_index="i8",  # The newest frame with a value in it.
    expected="i8",  # Values in a complete frame.
    count="i8",
    filled="i8",  # Frames that had a fresh value.
    watched="i8",  # Those of them since learning ended.
    taught="i8",  # Those of them that may be learned from.
    fresh="i8",  # Whether the last frame had one.
    strange="i8",  # Frames with an input well outside the range that was learned.
    run="i8",  # Frames since the last break.
    surplus="i8",  # Readings of a sensor that already had a value in their frame.
    late_rows="i8",  # In a row, since the last one that was in time.
    wake_count="i8",  # Python takes over when either of these is reached.
    wake_index="i8",
    glitch_count="i8",  # When a glitch was last excused.
    armed="i8",  # Whether relations can break.
    muted="i8",
    excluded="i8",  # Whether frames are in a span not to learn from.
    told_off="i8",  # Whether the stop gates come from the settings.
    stop_quorum="i8",  # Gates that make a stop.
    low_quorum="i8",  # Gates that make idling or a run-down.
    settle_frames="i8",
    warm_frames="i8",
    far_out="f8",  # By how many spreads three sensors at once are outside the range that was learned.
    bias_rate="f8",
    open_incidents="i8",
    patience="i8",  # Frames for which a fault may hide at another load.
    stopped="i8",
    stopped_frames="i8",
    knows_load="i8",  # Whether some gates can tell idling from a fault that takes several sensors down.
    idle="i8",
    unknown_idle="i8",  # Idle, and lower than it ever was while learning.
    run_down="i8",  # Frames excused in the present run-down.
    settled_count="i8",  # The last frame of a stop and its settling time.
    paused_count="i8",  # Frames up to here are not judged.
    warm_count="i8",  # Up to here, a relation waits until it has held once.
    forgetting="f8",
    score="f8",
    peak_score="f8",  # The highest since learning ended, its sensor and its frame.
    peak_column="i8",
    peak_index="i8",
    glimpses="i8",  # Taken so far, and when the next is due.
    glimpse_count="i8",
    bucket="i8",  # The length of a summary's bucket, and the end of the one that is open.
    bucket_end="i8",
    summed_index="i8",  # The last frame that was added to one.
    told_status="i8",
    is_news="i8",  # Whether its status is to be told even if it is the same.
)
SENSOR = _record(
    known_from="i8",  # The first frame that waits for this sensor.
    last_index="i8",
    last_value="f8",
    interval="f8",  # Usual frames between readings.
    readings="i8",
    held_value="f8",  # NaN before its first reading, and once it is reported bad.
    declared="i4",  # 1 if it is said to report on change, −1 if it is said not to.
    rhythm="i4",  # Above 0 if it seems to be polled, below if it seems to report on change.
    last_age="i8",  # Frames between its last two readings.
    changed_at="i8",  # If it reports on change, the time of its newest reading, counted from the earliest there is.
    missed="i8",  # Watched frames in which it was missing.
    still="i8",  # Readings in a row that were equal.
    weight="f8",  # Of the observations behind its mean and covariances.
    change="f8",  # Between its last two readings, and the two before.
    earlier_change="f8",
    absence="i8",  # Frames with other readings since its last.
    unheard="i8",  # The same, with stops included.
    longest_absence="i8",
    checked="i4",  # Whether its health is checked.
    trouble="i4",
    zigzags="i4",  # A bit for each recent reading that turned sharply back, and how many are set.
    zigzag_count="i4",
    noisy_for="i8",  # Readings for which it is still judged more strictly, having been noisy.
    frozen_after="f8",  # The equal readings in a row from which it is frozen.
    rests=("f8", 2),  # Unless it stands at one of these.
    noisy_above="f8",
    lowest="f8",
    highest="f8",
    resets="i8",  # For a counter whose resets are news: 1, and 2 once it has had one.
)
# A gate shows a stop while its sensor is from low to high or, if outside, while it is not.
GATE = _record(
    column="u4",
    outside="u4",
    low="f8",
    high="f8",
    idle_below="f8",
    down_below="f8",
    motion="f8",
    runs_above="f8",  # While it is, the asset is neither stopped nor idle, whatever the other gates say.
)
MARK = _record(column="u4", is_outcome="u4", frames="i8", total="f8")  # A setting or an outcome, in the open bucket.
INPUT = _record(
    column="u4",
    lag="i2",
    counter="i1",
    witness="i1",  # One input for each sensor counts towards the asset's being far out.
    low="f8",
    high="f8",
    per_spread="f8",
    value="f8",
    excess="f8",
)
PRODUCT = _record(left="u4", right="u4")  # Each of the last inputs is the product of two before it.
TERM = _record(coefficient="f8", input="u4")
# What every frame needs comes first, so that the rest stays out of the processor's cache.
RELATION = _record(
    target="u4",
    first="u4",  # Its terms are terms[first:end].
    end="u4",
    incident="i4",  # Its slot in incidents, or -1.
    follows="i1",
    is_level="i1",  # If so, it also breaks when its sensor is in trouble.
    is_lagged="i1",
    is_curved="i1",  # Whether it has products, and a range for its target.
    is_tie="i1",  # Tight, and not recursive.
    warming="i1",  # Whether it waits to hold once after a stop.
    spared="i1",  # Whether it uses a suspect of an open incident, and so must not follow.
    mended="i1",  # Frames until a sudden recovery counts as a repair.
    held="i1",  # Frames for which a quick offset has waited.
    seen="i8",
    seen_count="i8",
    within="i8",  # Frames in a row well within tolerance.
    onset="i8",  # The index of the frame at which its present deviation began.
    constant="f8",
    offset="f8",
    drift="f8",  # How fast the offset follows the residual.
    score="f8",  # The highest of its windows' scores.
    heat="f4",
    leniency="f4",  # The share by which marginal incidents have widened its tolerances.
    calm="f8",  # The mean square of its residual lately, outside incidents.
    bias="f8",  # For a tie: its mean residual over hours.
    motion="f8",
    last_actual="f8",
    last_expected="f8",
    excess="f8",  # How far out its inputs were, lately.
    allowance="f8",  # Extra tolerance while a fast change settles.
    season="f8",  # Extra tolerance for what it leaves out.
    scar="f8",  # Extra tolerance for what a large fault leaves behind.
    tolerances=("f8", len(WINDOWS)),
    means=("f8", len(WINDOWS)),  # Of the residual.
    limits=("f8", len(WINDOWS)),  # The tolerances as widened for this frame.
    scores=("f8", len(WINDOWS)),
    recent=("f4", WINDOWS[-1]),
    gain="f8",  # For a lagged relation: summed ← kept·summed + gain·residual.
    kept="f8",
    summed="f8",
    summed_before="f8",
    is_constant="i1",  # If so, a change is a notice.
    unsettled="i1",  # Whether it keeps its incident open.
    plain="i1",  # Whether its fault showed plainly in the last frame.
    strikes="i4",  # Its marginal incidents.
    loud_count="i8",  # When it was last out of tolerance.
    untried="i8",  # Frames for which it still waits for the load at which its fault showed.
    shown=("f8", 4),  # The lowest and highest actual, then expected, while it did.
    near="f8",  # For a tie: how near two loads are that count as the same.
    peak="f8",  # Its highest recent score above 1.
    worst="f8",  # The largest residual of its incident.
    broken_limit="f8",  # The limit of its longest window when it broke.
    crept="f8",  # Half its bias, if that was out already when an incident opened on its sensors.
)
INCIDENT = _record(
    loud_count="i8",  # When a relation of it was last broken.
    loud_frames="i8",  # In how many frames one has been.
    lull="f8",  # The longest recent pause, and the longest of all.
    longest_lull="i8",
    peak="f8",  # Its highest score.
    judged="i8",  # Frames that were judged since it was last broken.
)


class Arrays(NamedTuple):
    head: Items
    sensors: Items
    open: Floats  # [frame index mod depth, sensor]
    open_filled: Ints
    history: Floats  # [frame count mod depth, sensor]
    marks: NDArray[np.uint8]
    mean: Floats
    covariance: Floats  # The lower triangle.
    work: Floats
    inputs: Items
    products: Items
    terms: Items
    relations: Items
    incidents: Items
    gates: Items
    teaches: NDArray[np.uint8]  # For each row of the history, whether it may be learned from.
    glimpses: NDArray[np.uint8]  # [lag·GLIMPSES + place, sensor]
    marked: Items
    verdicts: NDArray[np.uint8]  # For each row of the history.


def new_arrays(open_depth: int, history_depth: int, width: int) -> Arrays:
    """`history_depth` is a power of two."""
    sensors = np.zeros(width, SENSOR)
    sensors["known_from"], sensors["held_value"] = NEVER, np.nan
    return Arrays(
        head=np.zeros(1, HEAD),
        sensors=sensors,
        open=np.full((open_depth, width), np.nan),
        open_filled=np.zeros(open_depth, np.int64),
        history=np.full((history_depth, width), np.nan),
        marks=np.full((history_depth, width), MISSING, np.uint8),
        mean=np.zeros(width),
        covariance=np.zeros((width, width)),
        work=np.zeros((2, width)),
        inputs=np.zeros(0, INPUT),
        products=np.zeros(0, PRODUCT),
        terms=np.zeros(0, TERM),
        relations=np.zeros(0, RELATION),
        incidents=np.zeros(MAX_INCIDENTS, INCIDENT),
        gates=np.zeros(0, GATE),
        teaches=np.ones(history_depth, np.uint8),
        glimpses=np.zeros((len(LAGS) * GLIMPSES, width), np.uint8),
        marked=np.zeros(0, MARK),
        verdicts=np.zeros(history_depth, np.uint8),
    )


def widened(arrays: Arrays, width: int) -> Arrays:
    """The same state with room for more sensors."""
    room = new_arrays(len(arrays.open), len(arrays.history), width)
    names = ("sensors", "open", "history", "marks", "mean", "covariance", "work", "glimpses")
    grown = {name: getattr(room, name) for name in names}
    for name, new in grown.items():
        old = getattr(arrays, name)
        new[tuple(map(slice, old.shape))] = old
    return arrays._replace(**grown)


def address_table(arrays: Arrays) -> Ints:
    """Each array's address and length. The caller keeps both the arrays and the table alive."""
    return np.array([(array.ctypes.data, len(array)) for array in arrays], np.int64)


_ARRAYS = len(Arrays._fields)


@viewer
def attach(address: int) -> Arrays:
    """The arrays whose table is at this address."""
    table = carray(pointer(address), (_ARRAYS, 2), np.int64)
    width = table[1, 1]
    return Arrays(
        carray(pointer(table[0, 0]), table[0, 1], HEAD),
        carray(pointer(table[1, 0]), width, SENSOR),
        carray(pointer(table[2, 0]), (table[2, 1], width), np.float64),
        carray(pointer(table[3, 0]), table[3, 1], np.int64),
        carray(pointer(table[4, 0]), (table[4, 1], width), np.float64),
        carray(pointer(table[5, 0]), (table[5, 1], width), np.uint8),
        carray(pointer(table[6, 0]), width, np.float64),
        carray(pointer(table[7, 0]), (width, width), np.float64),
        carray(pointer(table[8, 0]), (table[8, 1], width), np.float64),
        carray(pointer(table[9, 0]), table[9, 1], INPUT),
        carray(pointer(table[10, 0]), table[10, 1], PRODUCT),
        carray(pointer(table[11, 0]), table[11, 1], TERM),
        carray(pointer(table[12, 0]), table[12, 1], RELATION),
        carray(pointer(table[13, 0]), table[13, 1], INCIDENT),
        carray(pointer(table[14, 0]), table[14, 1], GATE),
        carray(pointer(table[15, 0]), table[15, 1], np.uint8),
        carray(pointer(table[16, 0]), (table[16, 1], width), np.uint8),
        carray(pointer(table[17, 0]), table[17, 1], MARK),
        carray(pointer(table[18, 0]), table[18, 1], np.uint8),
    )
