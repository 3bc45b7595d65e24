"""The maximal information coefficient of Reshef and others: the most information that any small grid shows.

For each number of rows, one axis is cut into rows of equal count, and the best columns along the other are found by
dynamic programming.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from interwoven.pipeline.compiled import Floats, Ints, least_kernel, step

# Ends that `_fill_best` works on at once. It has a variable for each.
_TOGETHER = 4


class _Work(NamedTuple):
    rows: Ints  # Of each point in the order of x.
    starts: Ints  # Of each row, and then of each clump.
    counts: Ints  # [row, clump]: the points before that clump.
    costs: Floats  # Of the column from each clump to each of the ends at hand.
    best: Floats  # [columns, clump]: the least cost of the clumps before it.
    x_log_x: Floats


def mic_of(x: Floats, y: Floats, alpha: float = 0.6, clumps: float = 15.0, equitable: bool = False) -> float:
    """A grid has at most n^alpha cells. If `equitable`, this is MIC_e."""
    size, orders = len(x), [np.argsort(values, kind="stable") for values in (x, y)]
    cells = max(size**alpha, 4.0)
    most_clumps = min(max(int(clumps * (cells // 2)), 1), size) + 1
    counts = np.arange(size + 1.0)
    work = _Work(
        rows=np.zeros(size, np.int64),
        starts=np.zeros(size + 1, np.int64),
        counts=np.zeros((int(cells // 2), most_clumps), np.int64),
        costs=np.zeros((_TOGETHER, most_clumps)),
        best=np.zeros((int(cells // 2) + 1, most_clumps)),
        x_log_x=counts * np.log(np.maximum(counts, 1)),
    )
    ordered, found = (x[orders[0]], y[orders[1]]), 0.0
    for along, across in ((0, 1), (1, 0)):
        ranks = np.empty(size, np.int64)
        ranks[orders[along]] = np.arange(size)
        ties = np.flatnonzero(np.concatenate([[True], ordered[across][1:] != ordered[across][:-1], [True]]))
        # MIC_e has no more columns than rows, and takes square grids from the second turn alone.
        spare = along - 1 if equitable else size
        found = max(found, _best_grid(ordered[along], ties, ranks[orders[across]], cells, clumps, spare, *work))
    return min(found, 1.0)


@step
def _joined(starts: Ints, count: int, parts: int) -> int:
    """Joins runs of points into parts of about equal count, in place. Returns how many there are."""
    size, part, began = starts[count], 0, 0
    share = size / parts
    for run in range(1, count):
        first, end = starts[run], starts[run + 1]
        if end - began >= share and abs(end - began - share) >= abs(first - began - share):
            part, began = part + 1, first
            starts[part], share = first, (size - first) / (parts - part)
    starts[part + 1] = size
    return part + 1


@step
def _clump(x: Floats, work: _Work, most: int) -> int:
    """Neighbours in one row are a clump, and so are ties in several. Fills `starts`, and returns their number."""
    size, rows, starts, first, count, before = len(x), work.rows, work.starts, 0, 0, -1
    while first < size:
        end, row = first + 1, rows[first]
        while end < size and x[end] == x[first]:
            row, end = row if rows[end] == row else -1, end + 1
        starts[count] = first
        first, before, count = end, row, count + ((row < 0) | (row != before))
    starts[count] = size
    return _joined(starts, count, most) if count > most else count


# A column of m points, mⱼ of them in row j, costs m·ln m − Σ mⱼ·ln mⱼ. The information is (one column's cost − cost)/n.
@step
def _cost_columns(work: _Work, rows: int, end: int, costs: Floats) -> None:
    counts, starts, table = work.counts, work.starts, work.x_log_x
    for row in range(rows):
        counts[row, end] = counts[row, end - 1]
    for at in range(starts[end - 1], starts[end]):
        counts[work.rows[at], end] += 1
    points = starts[end]
    for first in range(end):
        costs[first] = table[np.uint64(points - starts[first])]
    for row in range(rows):
        own, total = counts[row], counts[row, end]
        for first in range(end):
            costs[first] -= table[np.uint64(total - own[first])]


# best[l, end] = the least of best[l − 1, first] + cost(first, end). Four ends share each pass over the row before.
@step
def _fill_best(work: _Work, rows: int, clumps: int, columns: int) -> None:
    costs, best = work.costs, work.best
    a, b, c, d = costs[0], costs[1], costs[2], costs[3]
    for start in range(1, clumps + 1, _TOGETHER):
        ends = min(_TOGETHER, clumps + 1 - start)
        for at in range(ends):
            _cost_columns(work, rows, start + at, costs[at])
            best[1, start + at] = costs[at, 0]
        for used in range(2, columns + 1):
            fewer, least_a, least_b, least_c, least_d = best[used - 1], a[0], b[0], c[0], d[0]
            for first in range(start):
                before = fewer[first]
                least_a, least_b = _lesser(least_a, before + a[first]), _lesser(least_b, before + b[first])
                least_c, least_d = _lesser(least_c, before + c[first]), _lesser(least_d, before + d[first])
            for at in range(ends):
                least = (least_a, least_b, least_c, least_d)[at]
                for first in range(start, start + at):
                    least = _lesser(least, fewer[first] + costs[at, first])
                best[used, start + at] = least


@step
def _lesser(one: float, other: float) -> float:
    return one if one < other else other


@least_kernel
def _best_grid(x: Floats, ties: Ints, places: Ints, cells: float, clumps: float, spare: int, *arrays: Any) -> float:
    """x is in order. In the order of y, `ties` has where each value starts, and `places` each point's place in x.

    Columns may exceed rows by `spare`.
    """
    work, found, runs = _Work(*arrays), 0.0, len(ties) - 1
    for wanted in range(2, int(cells // 2) + 1):
        most = int(cells // wanted)
        for at in range(runs + 1):
            work.starts[at] = ties[at]
        columns, rows = min(most, wanted + spare), _joined(work.starts, runs, wanted)
        if columns < 2 or rows < 2:
            continue
        for row in range(rows):
            for at in range(work.starts[row], work.starts[row + 1]):
                work.rows[np.uint64(places[at])] = row
        count = _clump(x, work, max(int(clumps * most), 1))
        _fill_best(work, rows, count, columns)
        for used in range(2, columns + 1):
            found = max(found, (work.best[1, count] - work.best[used, count]) / len(x) / math.log(min(used, rows)))
    return found
