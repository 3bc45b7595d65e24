"""A graph as a picture: names on a circle."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from matplotlib.figure import Figure
from matplotlib.patches import FancyArrowPatch
from matplotlib.path import Path

from interwoven.report.canvas import QUIET, label

# More names do not fit around the circle.
MOST_NAMES = 80
MOST_ARROWS = 240

# With up to this many names, they are level.
_FEW = 14


class Arrow(NamedTuple):
    source: str
    target: str
    colour: str
    width: float = 0.9
    style: str = "-|>"


def circle(colours: Mapping[str, str], arrows: Sequence[Arrow], footnote: str) -> Figure:
    """Earlier arrows are drawn over later ones."""
    names, is_few = list(colours), len(colours) <= _FEW
    angles = dict(zip(names, np.linspace(np.pi / 2, -1.5 * np.pi, len(names), endpoint=False), strict=True))
    places = {name: np.array([np.cos(angle), np.sin(angle)]) for name, angle in angles.items()}
    figure = Figure((8.5, 4.4) if is_few else (8.5, 7.5))
    axes = figure.add_axes((0, 0, 1, 1), aspect="equal")
    reach = 1.25 if is_few else 1.1 + 0.026 * min(max(map(len, names)), 22)
    axes.set(xlim=(-2.4, 2.4) if is_few else (-reach, reach), ylim=(-reach, reach))
    axes.set_axis_off()
    pairs = {arrow[:2] for arrow in arrows}
    for source, target, colour, width, style in reversed(arrows):
        start, end = places[source], places[target]
        bend = (start + end) / 2 * (0.7 if is_few else max(0.9 - 0.75 * np.linalg.norm(start - end), 0.2))
        bend += 0.12 * (end - start)[::-1] * (1, -1) * ((target, source) in pairs)  # So that both show.
        path = Path(np.array([start * 0.97, bend, end * 0.965]), [Path.MOVETO, Path.CURVE3, Path.CURVE3])
        axes.add_patch(
            FancyArrowPatch(
                path=path, arrowstyle=style, mutation_scale=6 + 4.5 * width, color=colour, lw=width, alpha=0.75
            )
        )
    for name, (x, y) in places.items():
        axes.plot(x, y, "o", color=(colour := colours[name]), ms=7 if is_few else 5)
        turn = 0 if is_few else np.degrees(angles[name]) + 180 * (x < 0)
        side = "center" if is_few and abs(x) < 0.01 else "right" if x < 0 else "left"
        text, away = label(name, 32 if is_few else 22), 1.1 if is_few else 1.04
        axes.text(x * away, y * away, text, ha=side, va="center", rotation=turn, rotation_mode="anchor", color=colour)
    figure.text(0.01, 0.01, footnote, color=QUIET)
    return figure
