"""An asset's relations as a picture, with sensors that explain one another near together."""

from collections import Counter
from collections.abc import Collection, Sequence

import numpy as np
from matplotlib.figure import Figure
from scipy.cluster.hierarchy import leaves_list, linkage
from scipy.sparse.csgraph import shortest_path
from scipy.spatial.distance import squareform

from interwoven.pipeline.relations.model import Model
from interwoven.report.canvas import ACTUAL, EXPECTED, QUIET, SEVERITIES, as_svg
from interwoven.report.circle import MOST_ARROWS, MOST_NAMES, Arrow, circle

LEGEND = (
    "An arrow runs from a sensor to one that it helps to explain, and a green line joins two that move as one. "
    "A grey sensor is judged mainly by its own past."
)


@as_svg
def relation_graph(model: Model, marked: Collection[str]) -> Figure:
    """`marked` sensors, and their arrows, stand out and are never left out."""
    edges = sorted(model.edges(), key=lambda edge: not any(name in marked for name in edge))[:MOST_ARROWS]
    links, red = Counter(name for edge in edges for name in edge), SEVERITIES["critical"]
    names = sorted(model.profiles, key=lambda name: (name not in marked, -links[name]))[:MOST_NAMES]
    aligned = {frozenset((group[0], name)) for group in model.groups for name in group[1:]}
    arrows = [
        Arrow(*edge, EXPECTED, style="-")
        if frozenset(edge) in aligned
        else Arrow(*edge, red if any(name in marked for name in edge) else QUIET)
        for edge in edges
        if edge[0] in names and edge[1] in names
    ]
    colours = {
        name: red if name in marked else ACTUAL if links[name] else QUIET for name in _in_order(sorted(names), arrows)
    }
    left_out = len(model.profiles) - len(names)
    return circle(colours, arrows, f"and {left_out:,} sensors with fewer links" if left_out else "")


def _in_order(names: list[str], arrows: Sequence[Arrow]) -> list[str]:
    if len(names) < 3:
        return names
    joined = np.zeros((len(names), len(names)))
    for arrow in arrows:
        joined[names.index(arrow.source), names.index(arrow.target)] = 1
    steps = np.minimum(shortest_path(joined, directed=False), len(names))
    return [names[at] for at in leaves_list(linkage(squareform(steps), "average", optimal_ordering=True))]
