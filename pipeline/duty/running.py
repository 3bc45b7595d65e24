"""The kernel that tells, with each frame, whether the asset is stopped, running down, idle or settling."""

from interwoven.pipeline.compiled import step
from interwoven.pipeline.health.checks import longest_silence
from interwoven.pipeline.state import Arrays

# Sensors that are falling together may be on their way to a stop. Judgement waits for this many frames after each
# fall, and for at most this many in all, in case they are not.
FALL_FRAMES = 8
LONGEST_RUN_DOWN = 128

# The frames of a known stop that teach. After these nothing new happens, and a long stop would be all that was learned.
LONGEST_LESSON = 512


@step
def update_duty(arrays: Arrays) -> None:
    head = arrays.head[0]
    off = idle = down = falling = runs = 0
    for at in range(len(arrays.gates)):
        gate = arrays.gates[at]
        sensor = arrays.sensors[gate.column]
        if sensor.readings and (sensor.unheard == 0 or sensor.unheard <= longest_silence(sensor)):
            runs += sensor.last_value > gate.runs_above
            off += (gate.low <= sensor.last_value <= gate.high) != (gate.outside != 0)
            idle += sensor.last_value < gate.idle_below
            if sensor.last_value < gate.down_below:
                down += 1
                falling += sensor.change < -gate.motion and sensor.last_index == head.next_index - 1
    head.stopped = off >= head.stop_quorum and (head.told_off or not runs)
    head.stopped_frames = head.stopped_frames + 1 if head.stopped else 0
    head.idle = idle >= head.low_quorum
    head.unknown_idle = head.idle and down >= head.low_quorum and not runs
    if head.stopped or (head.unknown_idle and head.knows_load):
        head.settled_count = head.paused_count = head.count + head.settle_frames
    if head.stopped or head.unknown_idle:
        head.warm_count = max(head.count, head.settled_count) + head.warm_frames
    head.run_down = head.run_down + 1 if down >= head.low_quorum else 0
    if falling >= head.low_quorum and head.run > 1 and head.run_down <= LONGEST_RUN_DOWN:
        head.paused_count = max(head.paused_count, head.count + FALL_FRAMES)
    teaches = not (head.excluded or head.muted or (head.told_off and head.count <= head.settled_count))
    teaches = teaches and head.stopped_frames <= LONGEST_LESSON
    arrays.teaches[(head.count - 1) % len(arrays.teaches)] = teaches
    head.taught += teaches and head.fresh and not head.stopped
