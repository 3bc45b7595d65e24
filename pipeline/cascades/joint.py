"""The linear recursion for the joint statuses of a group of sites.

A group's next statuses depend only on those of the sites that its members pick, which are a group no larger.
"""

import math
from itertools import product
from typing import Any

import numpy as np
from scipy import sparse

from interwoven.pipeline.compiled import Floats, Ints
from interwoven.schemas.errors import InterwovenError

# Ways to pick, over all groups, and numbers in their blocks: a few seconds' work.
MOST_PICKS = 200_000
MOST_VALUES = 20_000_000

Group = tuple[int, ...]


def joint_chain(
    network: Any, links: dict[tuple[int, int], Floats], sizes: Ints, first: Group
) -> tuple[list[Group], Any]:
    """The groups that `first` depends on, starting with itself, and the matrix that advances their probabilities."""
    groups, places, parts, work = [first], {first: 0}, [], np.zeros(2)
    end = math.prod(sizes[list(first)].tolist())
    for group in groups:
        rows = [slice(*network.indptr[site : site + 2]) for site in group]
        options = [list(zip(network.indices[row].tolist(), network.data[row].tolist(), strict=True)) for row in rows]
        width, ways = math.prod(sizes[list(group)].tolist()), math.prod(map(len, options))
        if ((work := work + np.array([ways, ways * width**2], float)) > (MOST_PICKS, MOST_VALUES)).any():
            raise InterwovenError(f"{len(first)} sites depend on too many others: use second_order, or simulate")
        blocks: dict[Group, Floats] = {}
        for picks in product(*options):
            picked = tuple(sorted({source for source, _ in picks}))
            # Each link has an axis for the site picked, which members may share, and one for the member.
            operands: list[Any] = []
            for at, (site, (source, chance)) in enumerate(zip(group, picks, strict=True)):
                operands += [chance * links[source, site], [picked.index(source), len(picked) + at]]
            block = np.einsum(*operands, list(range(len(picked) + len(group)))).reshape(-1, width)
            blocks[picked] = blocks.get(picked, 0) + block
        for picked, block in blocks.items():
            if picked not in places:
                places[picked], end = end, end + len(block)
                groups.append(picked)
            row, column = np.nonzero(block)
            parts.append((block[row, column], places[picked] + row, places[group] + column))
    values, row, column = map(np.concatenate, zip(*parts, strict=True))
    return groups, sparse.csr_array((values, (row, column)), shape=(end, end))
