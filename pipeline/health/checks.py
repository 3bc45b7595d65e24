"""The kernel that finds sensors that are missing, frozen, noisy or out of range, and counters that were reset."""

from interwoven.pipeline.compiled import Item, step
from interwoven.pipeline.frames.on_change import holds_for_good
from interwoven.pipeline.state import ABSENT, FROZEN, NOISY, OUT_OF_RANGE, SOUND, Arrays

# A sensor is missing once it has been silent for this many of its usual intervals, while others reported, and this
# many times as long as it ever was.
MISSING_INTERVALS = 32
LONGER = 4

# A sensor is noisy while this many of its last 16 readings turned sharply back, one of them among the last 4.
# Steps and ramps, which are how loads change, do not turn back.
ZIGZAG_READINGS = 16
NOISY_ZIGZAGS = 5
_LATEST = 0b1111

# For this many readings after that, turns of half the size count, so that a barely noisy sensor does not flap.
WARY = 64

# Readings after which a sensor's silences are known.
_KNOWN = 30


@step
def longest_silence(sensor: Item) -> float:
    return float(max(MISSING_INTERVALS * max(sensor.interval, 1), LONGER * sensor.longest_absence))


@step
def _trouble_of(sensor: Item, idle: bool) -> int:
    # zigzag = min(|Δ|, |Δ before|), if their signs differ
    turned = max(min(sensor.change, -sensor.earlier_change), min(-sensor.change, sensor.earlier_change))
    sharp = turned > (sensor.noisy_above / 2 if sensor.noisy_for else sensor.noisy_above)
    sensor.noisy_for = WARY if sensor.trouble == NOISY else max(sensor.noisy_for - 1, 0)
    sensor.zigzag_count += sharp - (sensor.zigzags >> (ZIGZAG_READINGS - 1))
    sensor.zigzags = ((sensor.zigzags << 1) | sharp) & ((1 << ZIGZAG_READINGS) - 1)
    if not sensor.lowest <= sensor.last_value <= sensor.highest:
        return OUT_OF_RANGE
    if sensor.still >= sensor.frozen_after and not (
        idle or sensor.last_value == sensor.rests[0] or sensor.last_value == sensor.rests[1]
    ):
        return FROZEN
    return NOISY if sensor.zigzag_count >= NOISY_ZIGZAGS and sensor.zigzags & _LATEST else SOUND


@step
def check_sensors(arrays: Arrays) -> None:
    head = arrays.head[0]
    if not head.fresh:
        return
    for column in range(len(arrays.sensors)):
        sensor = arrays.sensors[column]
        sensor.unheard = 0 if sensor.last_index == head.next_index - 1 else sensor.unheard + 1
        if head.armed and head.count <= head.settled_count:
            sensor.still = sensor.absence = sensor.zigzags = sensor.zigzag_count = 0
        elif sensor.readings and sensor.last_index == head.next_index - 1:
            if sensor.absence and sensor.readings > 1 and (sensor.trouble != ABSENT or sensor.readings < _KNOWN):
                sensor.longest_absence = max(sensor.longest_absence, sensor.absence)
            sensor.absence = 0
            if sensor.checked:
                sensor.trouble = _trouble_of(sensor, head.unknown_idle != 0)
                if sensor.resets == 1 and sensor.change < 0 and head.armed:
                    sensor.resets, head.wake_count = 2, head.count
        elif holds_for_good(sensor):
            sensor.absence = 0
        elif head.armed or sensor.readings:
            sensor.absence += 1
            if head.armed and sensor.checked and sensor.absence > longest_silence(sensor):
                sensor.trouble = ABSENT
