"""What the page and the studio show of where an asset runs, and of where it was abnormal."""

from typing import NamedTuple

import numpy as np
from matplotlib import colormaps
from matplotlib.collections import LineCollection, PolyCollection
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

_MIDDLES = np.column_stack(np.divmod(np.arange(UNITS), SIDE)[::-1]) + 0.5
_SQUARE = np.array([(0, 0), (1, 0), (1, 1), (0, 1)])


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
    sheet, heights = _Sheet(found, across=3, down=1, heading=0.9), u_matrix(found.units)
    sheet.tile(0, "U-matrix: darker where neighbours differ", colormaps["Greys"](heights / (1.5 * heights.max() or 1)))
    zones = np.frombuffer(found.zones, np.uint8)
    for zone in np.unique(zones).tolist():
        own = _MIDDLES[zones == zone]
        x, y = own[np.linalg.norm(own - own.mean(axis=0), axis=1).argmin()]
        badge = {"boxstyle": "circle", "fc": "white", "ec": ACTUAL}
        sheet.axes.text(x, y, str(zone + 1), ha="center", va="center", fontweight="bold", bbox=badge)
    kinds = ("Normal frames", normal, ACTUAL), ("Frames of incidents", abnormal, SEVERITIES["critical"])
    for place, (title, hits, colour) in enumerate(kinds, 1):
        x, y = (sheet.tile(place, f"{title}: {hits.sum():,.0f}") + _MIDDLES[hits > 0]).T
        sheet.axes.scatter(x, y, 450 * hits[hits > 0] / (hits.max() or 1), colour, lw=0)
    return sheet.figure


@as_svg
def _planes(found: OperatingMap, most: int) -> Figure:
    """Those of the sensors in rules come first."""
    named = {clause.column for one in found.regimes if one.rule for clause in one.rule.clauses}
    shown = sorted(enumerate(found.ranges.items()), key=lambda pair: pair[1][0] not in named)[:most]
    sheet = _Sheet(found, PLANES_ACROSS, -(-len(shown) // PLANES_ACROSS), heading=2.4)
    for place, (at, (name, (low, high))) in enumerate(shown):
        title = f"{label(name, 22)}\nlight {low:.4g}, dark {high:.4g}"
        sheet.tile(place, title, colormaps["Blues"](found.units[:, at] / 1.15))
    return sheet.figure


class _Sheet:
    """Copies of the map side by side, each under a heading of this many units. They share axes, which are slow."""

    def __init__(self, found: OperatingMap, across: int, down: int, heading: float) -> None:
        self._across, self._pitch = across, np.array([SIDE + 0.4, SIDE + heading])
        width, height = self._pitch * (across, down)
        self.figure = Figure((WIDTH, WIDTH * height / width))
        self.axes = self.figure.add_axes((0, 0, 1, 1), xlim=(-0.1, width - 0.1), ylim=(height - heading, -heading))
        self.axes.set_axis_off()
        zones = np.frombuffer(found.zones, np.uint8).reshape(SIDE, SIDE)
        upright = [[(x + 1, y), (x + 1, y + 1)] for y, x in np.argwhere(zones[:, 1:] != zones[:, :-1])]
        level = [[(x, y + 1), (x + 1, y + 1)] for y, x in np.argwhere(zones[1:] != zones[:-1])]
        self._borders = np.reshape([*upright, *level], (-1, 2, 2))

    def tile(self, place: int, title: str, colours: Floats | None = None) -> Floats:
        """Returns its upper left corner."""
        corner = np.asarray(self._pitch * divmod(place, self._across)[::-1])
        squares = SIDE * _SQUARE[None] if colours is None else _MIDDLES[:, None] - 0.5 + _SQUARE
        fill = "#f5f6f8" if colours is None else colours
        self.axes.add_collection(PolyCollection(list(corner + squares), fc=fill, ec=fill, lw=0.3), autolim=False)
        self.axes.add_collection(LineCollection(list(corner + self._borders), colors="#1c2430"), autolim=False)
        self.axes.text(
            corner[0], corner[1] - 0.25, title, va="bottom", size=10 if self._across < PLANES_ACROSS else 8.5
        )
        return corner
