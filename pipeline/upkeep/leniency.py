"""Stops a relation from crying wolf: one that keeps just crossing its tolerance, and coming back by itself, is widened.

A week shows few of an asset's rare moments, so a tolerance can be a little too narrow. The widening is bounded and
fades, so a fault that grows, or that is clear, alerts as before.
"""

import numpy as np

from interwoven.pipeline.incidents.incident import Incident, Moment
from interwoven.schemas.times import DAY

# An incident is marginal if it had at most this many relations, and none got past this score.
FEW_RELATIONS = 2
MARGINAL = 1.5

# A tolerance is widened to this much more than the incident reached, and at most to this many times what was learned.
HEADROOM = 1.15
WIDEST = 2

# A rare moment of one season comes again a year later.
HALF_LIFE = 365 * DAY


def learn_from(incident: Incident, moment: Moment) -> None:
    """For an incident that has ended by itself. A relation's first marginal one changes nothing.

    Nor does one in a sensor's own level or past: a relation between sensors can be imperfect, but that sensor did move.
    """
    members, monitors = moment.members(incident), moment.arrays.relations
    peak = float(moment.arrays.incidents[incident.slot]["peak"])
    if len(members) <= FEW_RELATIONS and peak < MARGINAL and all(one.inputs for one in moment.relations(members)):
        for monitor in (monitors[at] for at in members):
            monitor["strikes"] += 1
            if monitor["strikes"] > 1:
                monitor["leniency"] = min((1 + monitor["leniency"]) * peak * HEADROOM, WIDEST) - 1


def fade(moment: Moment, frames: int) -> None:
    moment.arrays.relations["leniency"] *= np.exp2(-frames * moment.model.step / HALF_LIFE)
