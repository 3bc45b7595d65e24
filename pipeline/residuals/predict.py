"""Kernels that work out what each relation expects of the frame that has just closed."""

import numpy as np

from interwoven.pipeline.compiled import Item, step
from interwoven.pipeline.state import Arrays

# Tolerances added for each squared spread by which the asset as a whole is outside the range that was learned.
BEND = 2


@step
def gather_inputs(arrays: Arrays) -> None:
    """Each input's value, and by how many spreads it lies outside the range that was learned."""
    head, last = arrays.head[0], len(arrays.history) - 1
    simple, first, second, third = len(arrays.inputs) - len(arrays.products), 0.0, 0.0, 0.0
    for at in range(simple):
        given = arrays.inputs[at]
        row = head.count - 1 - given.lag
        value = arrays.history[row & last, given.column] if given.lag < head.run else np.nan
        if given.counter:
            value -= arrays.history[(row - 1) & last, given.column]
            if value < 0:
                value = np.nan
        given.value = value
        given.excess = max(given.low - value, value - given.high, 0.0) * given.per_spread
        if given.witness and given.excess > third:
            third, second = min(given.excess, second), min(max(given.excess, second), first)
            first = max(first, given.excess)
    head.far_out = third
    for at in range(len(arrays.products)):
        product = arrays.products[at]
        left, right, given = arrays.inputs[product.left], arrays.inputs[product.right], arrays.inputs[simple + at]
        given.value, given.excess = left.value * right.value, max(left.excess, right.excess)


@step
def predict(arrays: Arrays, relation: Item) -> tuple[float, float]:
    """The expected value, and the tolerances to add for inputs outside the range that was learned."""
    expected, excess = relation.constant + relation.offset, 0.0
    for at in range(relation.first, relation.end):
        term = arrays.terms[at]
        given = arrays.inputs[term.input]
        expected += term.coefficient * given.value
        excess = max(excess, given.excess)
    # A bend's error grows with the square of the distance. One sensor alone must not claim that: it may be the fault.
    excess += BEND * min(excess, arrays.head[0].far_out) ** 2 if excess else 0.0
    return expected, excess
