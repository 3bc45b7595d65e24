"""What the charts share: their look, a time axis, thinned lines, and SVG in which text stays text."""

import io
import re
import threading
import warnings
from collections.abc import Callable, Sequence
from functools import wraps
from typing import Any

import matplotlib as mpl
import numpy as np
from matplotlib.axes import Axes
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter
from matplotlib.figure import Figure

from interwoven.api.tracing import Thinned
from interwoven.pipeline.compiled import Floats, Ints
from interwoven.schemas.times import DAY
from interwoven.schemas.wording import plain

ACTUAL, EXPECTED, QUIET, LABELLED = "#1f4e9c", "#2e8b57", "#8a94a3", "#7b4fa6"
SEVERITIES = {"warning": "#e08a00", "critical": "#d1342f"}

WIDTH = 11  # Inches.

_LEFT, _RIGHT, _BELOW = 0.85, 0.25, 0.5

# A line is broken where its points are this many times their usual distance apart.
GAP = 5

_STYLE: Any = {
    "svg.fonttype": "none",
    "svg.hashsalt": "interwoven",
    "text.parse_math": False,
    "font.size": 9.5,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": QUIET,
    "axes.formatter.useoffset": False,
    "axes.titlelocation": "left",
    "axes.titley": 1,
    "axes.titlesize": 10,
    "grid.color": "#e8ebef",
    "legend.frameon": False,
    "lines.linewidth": 1,
}

_drawing = threading.Lock()  # The style is global, and each of the studio's pages has a thread.


def as_svg[**P](draw: Callable[P, Figure]) -> Callable[P, str]:
    @wraps(draw)
    def drawn(*arguments: P.args, **keywords: P.kwargs) -> str:
        with _drawing, mpl.rc_context(_STYLE), warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Glyph|Matplotlib currently does not support")  # The browser has fonts.
            nothing = dict.fromkeys(("Creator", "Date", "Format", "Type"))
            draw(*arguments, **keywords).savefig(text := io.StringIO(), format="svg", metadata=nothing)
        svg = text.getvalue()
        # A tenth of a point is plenty, and halves the size.
        return re.sub(r' d="[^"<>]*"(?=[^<>]*>)', _shortened, svg[svg.index("<svg") :])

    return drawn


def _shortened(path: re.Match[str]) -> str:
    return re.sub(r"(?<=\.\d)\d+|\s+(?=[LMz])|(?<=[LM]) ", "", path[0])


def stacked(heights: Sequence[float], above: float = 0.32) -> tuple[Figure, list[Axes]]:
    """Axes that share their time, with these heights and this room above each, in inches.

    The margins are fixed, since fitting them to the labels takes longer than the drawing.
    """
    figure = Figure((WIDTH, whole := sum(heights) + above * len(heights) + _BELOW))
    margins = {"left": _LEFT / WIDTH, "right": 1 - _RIGHT / WIDTH, "top": 1 - above / whole, "bottom": _BELOW / whole}
    spacing = margins | {"hspace": above * len(heights) / sum(heights)}
    rows = figure.subplots(len(heights), sharex=True, squeeze=False, height_ratios=heights, gridspec_kw=spacing)
    return figure, list(rows[:, 0])


def label(name: str, longest: int = 40) -> str:
    text = plain(name)
    return text if len(text) <= longest else f"{text[: longest // 2 - 1]}…{text[-longest // 2 :]}"


def dates(times: Ints | int) -> Any:
    return np.asarray(times).astype("M8[us]")


def time_axis(axes: Axes, start: int, end: int) -> None:
    locator = AutoDateLocator(minticks=4, maxticks=10)  # type: ignore[no-untyped-call]
    axes.xaxis.set_major_locator(locator)
    formats = ["%Y", "%b", "%d %b", "%H:%M", "%H:%M", "%M:%S"]
    zeros = ["", "%Y", "%d %b", "%d %b", "%H:%M", "%H:%M"]
    day = "%d %b %Y, UTC" if end - start < DAY // 4 or start // DAY == end // DAY else "%Y, UTC"
    offsets = ["UTC", "%Y, UTC", "%Y, UTC", day, day, "%d %b %Y %H:%M, UTC"]
    axes.xaxis.set_major_formatter(ConciseDateFormatter(locator, None, formats, offsets, zeros))  # type: ignore[no-untyped-call]
    axes.set_xlim(dates(start), dates(max(end, start + 1_000_000)))


def with_gaps(times: Ints, *series: Floats) -> list[Any]:
    apart = np.diff(times)
    gaps = np.flatnonzero(apart > GAP * np.median(apart)) + 1 if len(apart) else np.zeros(0, np.int64)
    return [dates(np.insert(times, gaps, times[gaps])), *(np.insert(one, gaps, np.nan) for one in series)]


def line(axes: Axes, thinned: Thinned, name: str, colour: str, **style: Any) -> None:
    """Through the lowest and the highest of each span, so that it looks as the whole series would."""
    times, low, high = with_gaps(*thinned[name])
    axes.plot(times.repeat(2), np.column_stack([low, high]).ravel(), color=colour, solid_capstyle="round", **style)


def fit_to(axes: Axes, *series: Floats) -> None:
    """The axis goes by these, and not by a band that may be very wide for a moment."""
    if len(values := np.concatenate(series)):
        low, high = values.min(), values.max()
        room = 0.08 * (high - low) or 0.01 * abs(high) or 1
        axes.set_ylim(low - room, high + room)
