"""The kernel that tells, with each frame, whether the asset is stopped, running down, idle or settling."""

from interwoven.pipeline.compiled import step
from interwoven.pipeline.state import Arrays

# Sensors that are falling together may be on their way to a stop. Judgement waits for this many frames after each
# fall, and for at most this many in all, in case they are not.
FALL_FRAMES = 8
LONGEST_RUN_DOWN = 128


@step
def update_duty(arrays: Arrays) -> None:
    head = arrays.head[0]
    off = idle = down = falling = 0
    for at in range(len(arrays.gates)):
        gate = arrays.gates[at]
        sensor = arrays.sensors[gate.column]
        if sensor.readings:
            off += (gate.low <= sensor.last_value <= gate.high) != (gate.outside != 0)
            idle += sensor.last_value < gate.idle_below
            if sensor.last_value < gate.down_below:
                down += 1
                falling += sensor.change < -gate.motion and sensor.last_index == head.next_index - 1
    head.stopped, head.idle = off >= head.stop_quorum, idle >= head.low_quorum
    head.unknown_idle = head.idle and down >= head.low_quorum
    if head.stopped:
        head.settled_count = head.paused_count = head.count + head.settle_frames
    if head.stopped or head.unknown_idle:
        head.warm_count = max(head.count, head.settled_count) + head.warm_frames
    head.run_down = head.run_down + 1 if down >= head.low_quorum else 0
    if falling >= head.low_quorum and head.run_down <= LONGEST_RUN_DOWN:
        head.paused_count = max(head.paused_count, head.count + FALL_FRAMES)
    teaches = not (head.excluded or head.muted or (head.told_off and head.count <= head.settled_count))
    arrays.teaches[(head.count - 1) % len(arrays.teaches)] = teaches
    head.taught += teaches and head.fresh
