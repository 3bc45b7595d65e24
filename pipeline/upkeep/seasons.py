"""Allows for what relations leave out, as the seasons take an asset away from where they were fitted.

While a relation was fitted, each sensor varied by one spread, and what the relation misses of that sensor's effect was
no more than its whole error. So when some sensor's mean has moved by n spreads, n errors are added to the tolerance.
That is little for a relation that is true to the physics, and much for one that merely fitted its week.
"""

import numpy as np

from interwoven.pipeline.incidents.incident import Moment

# Errors for each spread. An effect grows faster than in proportion when it bends, or multiplies the load.
ERRORS = 1.5

# A day's mean differs from a week's by up to this many spreads in any season.
ORDINARY = 0.5

# From winter to summer is about this many spreads of one week's weather. A sensor that moved further is no season.
FARTHEST = 12


def allow_for_seasons(moment: Moment, suspects: set[str]) -> None:
    """A relation in an incident keeps the allowance that it broke with."""
    arrays, means = moment.arrays, moment.arrays.mean.tolist()
    sound = ((arrays.sensors["trouble"] == 0) & (arrays.sensors["weight"] > 0)).tolist()
    shifts = {}
    for fitted, conditions in moment.model.conditions.items():
        usable = ((name, *one) for name, one in conditions.items() if sound[moment.columns[name]])
        moved = ((abs(means[moment.columns[name]] - mean) / spread, name) for name, mean, spread in usable)
        shift = max((size for size, name in moved if name not in suspects), default=0.0)
        shifts[fitted] = max(min(shift, FARTHEST) - ORDINARY, 0.0)
    allowances = [
        ERRORS * one.error * shifts.get(one.fitted, 0) if one.terms and one.form != "recursive" else 0.0
        for one in moment.model.relations
    ]
    np.copyto(arrays.relations["season"], allowances, where=arrays.relations["incident"] < 0)
