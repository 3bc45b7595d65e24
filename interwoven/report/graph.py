"""The relations as a picture: sensors on a circle, with those that explain one another near together."""

from collections import Counter
from collections.abc import Collection

import numpy as np
from matplotlib.figure import Figure
from matplotlib.patches import FancyArrowPatch
from matplotlib.path import Path
from scipy.cluster.hierarchy import leaves_list, linkage
from scipy.sparse.csgraph import shortest_path
from scipy.spatial.distance import squareform

from interwoven.pipeline.relations.model import Model
from interwoven.report.canvas import ACTUAL, EXPECTED, QUIET, SEVERITIES, as_svg, label

LEGEND = (
    "An arrow runs from a sensor to one that it helps to explain, and a green line joins two that move as one. "
    "A grey sensor is judged mainly by its own past."
)

# More names do not fit around the circle.
MOST_SENSORS = 80
MOST_EDGES = 240

# With up to this many sensors, their names are level.
_FEW = 14


@as_svg
def relation_graph(model: Model, marked: Collection[str]) -> Figure:
    """`marked` sensors, and their arrows, stand out and are never left out."""
    edges = sorted(model.edges(), key=lambda edge: not any(name in marked for name in edge))[:MOST_EDGES]
    links = Counter(name for edge in edges for name in edge)
    names = sorted(model.profiles, key=lambda name: (name not in marked, -links[name]))[:MOST_SENSORS]
    edges = [edge for edge in edges if edge[0] in names and edge[1] in names]
    names, is_few = _in_order(sorted(names), edges), len(names) <= _FEW
    angles = dict(zip(names, np.linspace(np.pi / 2, -1.5 * np.pi, len(names), endpoint=False), strict=True))
    places = {name: np.array([np.cos(angle), np.sin(angle)]) for name, angle in angles.items()}

    figure = Figure((8.5, 4.4) if is_few else (8.5, 7.5))
    axes, reach = (
        figure.add_axes((0, 0, 1, 1), aspect="equal"),
        1.25 if is_few else 1.1 + 0.026 * min(max(map(len, names)), 22),
    )
    axes.set(xlim=(-2.4, 2.4) if is_few else (-reach, reach), ylim=(-reach, reach))
    axes.set_axis_off()
    aligned = {frozenset((group[0], name)) for group in model.groups for name in group[1:]}
    for edge in reversed(edges):
        (start, end), is_marked = (places[name] for name in edge), any(name in marked for name in edge)
        bend = (start + end) / 2 * (0.7 if is_few else max(0.9 - 0.75 * np.linalg.norm(start - end), 0.2))
        colour = EXPECTED if frozenset(edge) in aligned else SEVERITIES["critical"] if is_marked else QUIET
        path = Path(np.array([start * 0.97, bend, end * 0.965]), [Path.MOVETO, Path.CURVE3, Path.CURVE3])
        style = "-" if frozenset(edge) in aligned else "-|>"
        axes.add_patch(
            FancyArrowPatch(path=path, arrowstyle=style, mutation_scale=10, color=colour, lw=0.9, alpha=0.75)
        )
    for name, (x, y) in places.items():
        colour = SEVERITIES["critical"] if name in marked else ACTUAL if links[name] else QUIET
        axes.plot(x, y, "o", color=colour, ms=7 if is_few else 5)
        turn = 0 if is_few else np.degrees(angles[name]) + 180 * (x < 0)
        side = "center" if is_few and abs(x) < 0.01 else "right" if x < 0 else "left"
        text, away = label(name, 32 if is_few else 22), 1.1 if is_few else 1.04
        axes.text(x * away, y * away, text, ha=side, va="center", rotation=turn, rotation_mode="anchor", color=colour)
    if (left_out := len(model.profiles) - len(names)) > 0:
        figure.text(0.01, 0.01, f"and {left_out:,} sensors with fewer links", color=QUIET)
    return figure


def _in_order(names: list[str], edges: list[tuple[str, str]]) -> list[str]:
    if len(names) < 3:
        return names
    joined = np.zeros((len(names), len(names)))
    for source, target in edges:
        joined[names.index(source), names.index(target)] = 1
    steps = np.minimum(shortest_path(joined, directed=False), len(names))
    return [names[at] for at in leaves_list(linkage(squareform(steps), "average", optimal_ordering=True))]
