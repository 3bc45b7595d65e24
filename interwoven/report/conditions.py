"""What the page and the studio show of where an asset runs, and of where it was abnormal."""

from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure

from interwoven.pipeline.compiled import Floats
from interwoven.pipeline.conditions.abnormal import abnormal_when
from interwoven.pipeline.conditions.casebook import Frames
from interwoven.pipeline.conditions.operating_map import OperatingMap
from interwoven.pipeline.conditions.som import SIDE, UNITS, u_matrix
from interwoven.pipeline.relations.model import Model
from interwoven.report.canvas import ACTUAL, SEVERITIES, WIDTH, as_svg, label

MAP_LEGEND = (
    "Each square is a way in which the asset ran while it learned, and neighbours are alike. Stops are left out. "
    "Lines part the regimes, which are numbered. A rule's precision and coverage are from frames that were held out."
)

PLANES_ACROSS = 6


class Conditions(NamedTuple):
    rules: list[str]  # When it was abnormal.
    regimes: list[dict[str, str]]
    chart: str
    planes: str


def conditions_of(model: Model, frames: Frames, most_planes: int) -> Conditions:
    rules = abnormal_when(frames, model).lines()
    if not (found := model.map):
        return Conditions(rules, [], "", "")
    units = found.units_of(frames.columns)
    normal, abnormal = (
        np.bincount(units[own], frames.weights[own], UNITS)
        for own in ((frames.is_abnormal == kind) & (units >= 0) for kind in (False, True))
    )
    zones = np.frombuffer(found.zones, np.uint8)
    judged, broken = (np.bincount(zones, hits, len(found.regimes)) for hits in (normal + abnormal, abnormal))
    regimes = [
        {
            "": str(at + 1),
            "regime": name,
            "rule": str(rule or ""),
            "precision": f"{rule.precision:.0%}" if rule else "",
            "coverage": f"{rule.coverage:.0%}" if rule else "",
            "while learning": f"{share:.0%}",
            "while watched": f"{judged[at] / (judged.sum() or 1):.0%}",
            "of that, abnormal": f"{broken[at] / judged[at]:.1%}" if judged[at] else "",
        }
        for at, (name, share, rule) in enumerate((one.name, one.share, one.rule) for one in found.regimes)
    ]
    return Conditions(rules, regimes, _chart(found, normal, abnormal), _planes(found, most_planes))


@as_svg
def _chart(found: OperatingMap, normal: Floats, abnormal: Floats) -> Figure:
    figure = Figure((WIDTH, 4), layout="constrained")
    left, *others = figure.subplots(1, 3)
    _grid(left, found, u_matrix(found.units), "Greys", vmin=0, vmax=1.5 * u_matrix(found.units).max() or 1)
    left.set_title("U-matrix: darker where neighbours differ")
    zones, (rows, columns) = np.frombuffer(found.zones, np.uint8), np.divmod(np.arange(UNITS), SIDE)
    for zone in np.unique(zones).tolist():
        own = np.flatnonzero(zones == zone)
        middle = own[np.hypot(rows[own] - rows[own].mean(), columns[own] - columns[own].mean()).argmin()]
        badge = {"boxstyle": "circle", "fc": "white", "ec": ACTUAL}
        left.text(columns[middle], rows[middle], str(zone + 1), ha="center", va="center", fontweight="bold", bbox=badge)
    kinds = ("Normal frames", normal, ACTUAL), ("Frames of incidents", abnormal, SEVERITIES["critical"])
    for axes, (title, hits, colour) in zip(others, kinds, strict=True):
        _grid(axes, found, np.zeros(UNITS), "Greys", vmin=-0.06, vmax=1)
        axes.scatter(columns[hits > 0], rows[hits > 0], 450 * hits[hits > 0] / (hits.max() or 1), colour, lw=0)
        axes.set_title(f"{title}: {hits.sum():,.0f}")
    return figure


@as_svg
def _planes(found: OperatingMap, most: int) -> Figure:
    """Those of the sensors in rules come first."""
    named = {clause.column for one in found.regimes if one.rule for clause in one.rule.clauses}
    shown = sorted(enumerate(found.ranges.items()), key=lambda pair: pair[1][0] not in named)[:most]
    rows = -(-len(shown) // PLANES_ACROSS)
    figure = Figure((WIDTH, 2.15 * rows))
    figure.subplots_adjust(0.005, 0.01, 0.995, 1 - 0.2 / rows, 0.06, 0.3)
    for place, (at, (name, (low, high))) in enumerate(shown, 1):
        axes = figure.add_subplot(rows, PLANES_ACROSS, place)
        _grid(axes, found, found.units[:, at], "Blues", vmin=0, vmax=1.15)
        axes.set_title(f"{label(name, 24)}\nlight {low:.4g}, dark {high:.4g}", fontsize=8.5)
    return figure


def _grid(axes: Axes, found: OperatingMap, values: Floats, colours: str, **limits: Any) -> None:
    edges = np.arange(SIDE + 1) - 0.5
    axes.pcolormesh(edges, edges, values.reshape(SIDE, SIDE), cmap=colours, antialiased=False, **limits)
    zones = np.frombuffer(found.zones, np.uint8).reshape(SIDE, SIDE)
    upright = [[(x + 0.5, y - 0.5), (x + 0.5, y + 0.5)] for y, x in np.argwhere(zones[:, 1:] != zones[:, :-1])]
    level = [[(x - 0.5, y + 0.5), (x + 0.5, y + 0.5)] for y, x in np.argwhere(zones[1:] != zones[:-1])]
    axes.add_collection(LineCollection([*upright, *level], colors="#1c2430", linewidths=1, capstyle="projecting"))
    axes.set(aspect="equal", xlim=edges[[0, -1]], ylim=edges[[-1, 0]])
    axes.set_axis_off()
