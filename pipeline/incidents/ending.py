"""How long an incident must be quiet before it resolves, so that it ends with its fault and does not flap."""

import math

import numpy as np
from msgspec import Struct

from interwoven.pipeline.incidents.incident import Incident, Moment
from interwoven.pipeline.residuals.score import LEAST_QUIET
from interwoven.schemas.times import DAY, HOUR

# An incident resolves once it has been quiet for so long that its fault would do that only with this chance, going by
# how often it has been quiet so far, plus this many times the longest lull that it has come back from.
QUIET_BY_CHANCE = 1e-4
LULLS = 2

# The wait is at most a tenth of its age plus the first of these, and at most the second.
YOUNG_QUIET_FRAMES = 8
MOST_QUIET_FRAMES = 128

# A fault is a relapse within this many frames of one on the same sensors or, in tight relations, within this time. From
# this many relapses on it is intermittent, and its incident outlasts twice its longest pause.
RELAPSE_FRAMES = 32
RELAPSE_TIME = 4 * HOUR
INTERMITTENT = 2

# A fault has crept up if it breaks a relation by less than this score, while the mean residual over hours of a tight
# one on the same sensors is this share of its tolerance and this many of its errors. It will not leave by itself,
# though it may hide in the daily round. So its incident waits for this share of the learning period, or this long,
# unless those means halve.
GENTLY = 2
CREPT = 0.15
CREPT_ERRORS = 3
CREEP_SHARE = 0.4
CREEP_WAIT = 3 * DAY

# An incident older than this has met the daily round, and outlasts this many of its longest lull, within that wait.
STANDING = 3 * DAY
STANDING_LULLS = 4

# Frames between looks at those means.
CREEP_LOOKS = 8


class Ended(Struct):
    """What is remembered of a resolved incident."""

    loud_count: int
    sensors: list[str]
    tied: bool
    relapses: int
    longest_pause: int


def ended(incident: Incident, moment: Moment) -> Ended:
    members = moment.relations_of(incident)
    return Ended(
        loud_count=int(moment.arrays.incidents[incident.slot]["loud_count"]),
        sensors=sorted({member.target.sensor for member in members}),
        tied=incident.absence or any(member.ties for member in members),
        relapses=incident.relapses,
        longest_pause=incident.longest_pause,
    )


def note_relapse(incident: Incident, earlier: list[Ended], moment: Moment) -> None:
    now = ended(incident, moment)
    for before in reversed(earlier):
        pause = incident.opened_count - before.loud_count
        longest = max(RELAPSE_FRAMES, RELAPSE_TIME // moment.model.step if now.tied and before.tied else 0)
        if pause <= longest and not set(before.sensors).isdisjoint(now.sensors):
            incident.relapses, incident.longest_pause = before.relapses + 1, max(before.longest_pause, pause)
            return


def note_creep(incident: Incident, moment: Moment) -> None:
    monitors, members = moment.arrays.relations, moment.members(incident)
    incident.crept = bool(monitors["score"][members].max() < GENTLY)
    for at in _ties_near(incident, moment) if incident.crept else ():
        bias, error = abs(monitors[at]["bias"]), moment.model.relations[at].error
        is_out = bias > max(CREPT * monitors[at]["tolerances"][-1], CREPT_ERRORS * error)
        monitors[at]["crept"] = bias / 2 if is_out else 0


def _ties_near(incident: Incident, moment: Moment) -> list[int]:
    sensors = {name for member in moment.relations_of(incident) for name in member.sensors}
    free = np.flatnonzero(np.isin(moment.arrays.relations["incident"], (-1, incident.slot))).tolist()
    return [at for at in free if (one := moment.model.relations[at]).ties and one.uses_any(sensors)]


def quiet_by(incident: Incident, moment: Moment) -> int:
    """The frame count at which it resolves, unless a relation of it breaks again."""
    loud_count, loud_frames, lull, longest_lull, _, judged = moment.arrays.incidents[incident.slot].item()
    head, age = moment.arrays.head[0], loud_count - incident.opened_count
    by_chance = math.ceil(math.log(QUIET_BY_CHANCE) / math.log(1 - (loud_frames + 1) / (age + 3)))
    due = loud_count + min(by_chance + LULLS * lull, YOUNG_QUIET_FRAMES + age // 10, MOST_QUIET_FRAMES)
    if incident.alert and incident.alert.kind == "sensor_noisy":  # Its lulls are chance, and stay as likely.
        due = max(due, loud_count + min(LULLS * (longest_lull + LEAST_QUIET), MOST_QUIET_FRAMES))
    if incident.relapses >= INTERMITTENT:
        pause = min(max(incident.longest_pause, longest_lull), max(RELAPSE_FRAMES, RELAPSE_TIME // moment.model.step))
        due = max(due, loud_count + LULLS * pause)
    last_out = int(moment.arrays.relations["loud_count"][moment.members(incident)].max(initial=incident.opened_count))
    longest = last_out + min(CREEP_WAIT, CREEP_SHARE * moment.model.span) // moment.model.step
    near = moment.arrays.relations[_ties_near(incident, moment) if incident.crept else []]
    if ((near["crept"] > 0) & (abs(near["bias"]) > near["crept"])).any():
        due = max(
            due, min(longest, moment.frame_count + max(CREEP_LOOKS, (moment.frame_count - loud_count) // CREEP_LOOKS))
        )
    if age * moment.model.step > STANDING:
        due = max(due, min(longest, loud_count + STANDING_LULLS * longest_lull))
    # Most faults hide while a machine stands, and take a while to show once it runs.
    if head["settled_count"] >= loud_count and judged < MOST_QUIET_FRAMES:
        due = max(due, moment.frame_count + MOST_QUIET_FRAMES - judged)
    return int(max(due, max(loud_count, head["paused_count"]) + LEAST_QUIET))
