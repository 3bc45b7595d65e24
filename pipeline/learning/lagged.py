"""Holds a sensor with inertia, such as a temperature, to other sensors alone.

A recursive relation predicts it well, but follows it wherever it goes: an offset b leaves only (1 − Σa)·b in the
residual, where a are the weights of its own past. Summing that residual with the sensor's own time constant gives
what the relation would be out by if it ran on its own predictions, and that is b.
"""

from collections.abc import Callable, Iterator

import numpy as np
from msgspec import structs

from interwoven.pipeline.compiled import Floats, Ints, kernel
from interwoven.pipeline.relations.model import Relation

# Time constants that a sample's segments can show, in frames.
SHORTEST, LONGEST = 1.5, 64

# It is kept if it leaves at most this share of the error of the best static relation.
BEATING = 0.7


def lagged_form(
    recursive: Relation, residual: Floats, reach: Ints, to_beat: float, calibrate: Callable[[Floats], tuple[float, ...]]
) -> Iterator[Relation]:
    # Its own past stands for the inputs' past, so an offset in it must not count as a reason to widen the tolerance.
    ranges = tuple(seen for seen in recursive.ranges if seen.sensor != recursive.target.sensor)
    relation = structs.replace(recursive, form="lagged", ranges=ranges)
    own = [term for term in relation.terms if any(one.sensor == relation.target.sensor for one in term.factors)]
    is_stable = all(len(term.factors) == 1 for term in own) and relation.leak > 0
    if relation.inputs and is_stable and SHORTEST <= relation.time_constant <= LONGEST:
        summed = summed_residual(relation, residual, reach)
        if (error := float(np.sqrt(np.mean(summed**2)))) <= BEATING * to_beat:
            yield structs.replace(relation, error=error, tolerances=calibrate(summed))


def summed_residual(relation: Relation, residual: Floats, reach: Ints) -> Floats:
    summed = residual / (relation.leak * relation.time_constant)
    _accumulate(summed, reach, 1 - 1 / relation.time_constant)
    return np.asarray(summed)


# e ← kept·e + x, in place, from 0 after each break
@kernel
def _accumulate(values: Floats, reach: Ints, kept: float) -> None:
    for at in range(1, len(values)):
        if reach[at] > reach[at - 1]:
            values[at] += kept * values[at - 1]
