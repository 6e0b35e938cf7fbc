"""The one place that sets matplotlib's options, and turns a chart into inline SVG."""

import io
import re
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import matplotlib
from markupsafe import Markup
from matplotlib.axes import Axes
from matplotlib.backends.backend_svg import FigureCanvasSVG
from matplotlib.figure import Figure
from matplotlib.transforms import offset_copy

# Orange and blue stay apart for colour-blind readers. In grey, the markers' shapes differ.
OVER, UNDER = "#b8430f", "#1f6fb2"
OVER_TINT, UNDER_TINT = "#fcf0e9", "#edf4fa"
INK, MUTED, FAINT, RULE, FILL = "#1c2430", "#566070", "#98a1ad", "#dde1e6", "#b9c1cc"
# Sizes are in inches. At half of the page's width, a chart is as legible on a phone as in the PDF.
WIDTH = 3.45
# That of a small chart on the first page.
LOW_HEIGHT = 0.95
_LEFT_MARGIN, _RIGHT_MARGIN = 0.42, 0.18
# From the middle of a digit down to its baseline, in points.
_HALF_TEXT_HEIGHT = 2.8
_MOST_TICK_STEPS = 4
_OPTIONS: Any = {
    "svg.fonttype": "none",  # Text stays text, in the page's own font.
    "text.parse_math": False,
    "text.color": INK,
    "font.size": 8,
    "lines.linewidth": 1.2,
    "path.simplify": True,
}
_NO_METADATA = dict.fromkeys(("Date", "Creator", "Format", "Type"))
_UNWANTED_INLINE = re.compile(
    r"<style.*?</style>"  # Its rule would reach the whole page.
    r'|(?<=<g) id="[^"]*"'  # Every chart has the same group ids.
    r'|font-family: [^;"]*;? ?'  # The page chooses the font.
)
_FIXED_SIZE = re.compile(r' width="[^"]*pt" height="[^"]*pt"')

Point = tuple[float, float]
Ticks = Sequence[tuple[float, str]]


class Chart:
    """A plot with a fixed layout.

    It draws its own scales, because matplotlib's tick objects take longer than all the rest.
    """

    def __init__(
        self,
        height: float,
        *,
        width: float = WIDTH,
        left: float = _LEFT_MARGIN,
        right: float = _RIGHT_MARGIN,
        bottom: float = 0.42,
        top: float = 0.22,
    ) -> None:
        self.figure = Figure((width, height))
        self._height = height
        self._middle = 0.5 + (left - right) / 2 / width
        box = (
            left / width,
            bottom / height,
            1 - (left + right) / width,
            1 - (bottom + top) / height,
        )
        self.axes: Axes = self.figure.add_axes(box, autoscale_on=False)
        self.axes.set_axis_off()

    def scales(
        self, x: tuple[float, float], y: tuple[float, float], x_ticks: Ticks, y_ticks: Ticks
    ) -> None:
        """Set the ranges, label the ticks, and draw a grid line at each tick of y."""
        self.axes.set_xlim(x)
        self.axes.set_ylim(y)
        (left, right), bottom = x, y[0]
        grid = [((left, height), (right, height)) for height, _ in y_ticks]
        self.strokes(grid, color=RULE, linewidth=0.6, zorder=1.5)
        for height, text in y_ticks:
            self.label(text, left, height, (-4, 0), ha="right", color=MUTED)
        for position, text in x_ticks:
            self.label(text, position, bottom, (0, -9), color=MUTED)

    def titles(self, x: str, y: str) -> None:
        """The title of x is centred under the plot, and that of y stands upright above it."""
        self.figure.text(self._middle, 0.05 / self._height, x, ha="center", color=MUTED)
        self.figure.text(0, 1 - 0.11 / self._height, y, color=MUTED)

    def label(self, text: str, x: float, y: float, offset: Point = (0, 0), **style: Any) -> None:
        """Text centred at a data point, moved by `offset` points."""
        right, up = offset
        moved = offset_copy(
            self.axes.transData, self.figure, right, up - _HALF_TEXT_HEIGHT, "points"
        )
        style.setdefault("ha", "center")
        self.axes.text(x, y, text, transform=moved, **style)

    def line(self, x: Any, y: Any, **style: Any) -> None:
        style.setdefault("color", INK)
        self.axes.plot(x, y, clip_on=False, **style)

    def strokes(self, ends: Sequence[tuple[Point, Point]], **style: Any) -> None:
        """Many straight strokes as one path, which is faster and smaller than a line for each."""
        if not ends:
            return
        pen_up = (float("nan"), float("nan"))
        points = [point for start, end in ends for point in (start, end, pen_up)]
        x, y = zip(*points, strict=True)
        self.line(x, y, solid_capstyle="butt", **style)

    def svg(self, description: str) -> Markup:
        """The chart as an element that takes the width of its place in the page."""
        buffer = io.StringIO()
        FigureCanvasSVG(self.figure).print_svg(buffer, metadata=_NO_METADATA)
        after_tag_name = buffer.getvalue().partition("<svg")[2]
        inline = _FIXED_SIZE.sub("", _UNWANTED_INLINE.sub("", after_tag_name), count=1)
        return Markup('<svg role="img" aria-label="{}"').format(description) + Markup(inline)


@contextmanager
def drawing(name: str) -> Iterator[None]:
    """Our options, whatever the user's are. `name` keeps one chart's ids apart from another's."""
    with matplotlib.rc_context(), warnings.catch_warnings():
        matplotlib.rcdefaults()
        matplotlib.rcParams.update(_OPTIONS | {"svg.hashsalt": name})
        # matplotlib's font may lack a glyph, but the browser picks the font and will find it.
        warnings.filterwarnings("ignore", "Glyph")
        yield


def round_ticks(low: float, high: float, text: Callable[[float], str]) -> Ticks:
    """At most five round values that enclose a range."""

    def enclosing(step: float) -> tuple[int, int]:
        """The range's ends in steps, rounded outwards."""
        return int(low // step), -int(-high // step)

    for step in (unit * 10.0**power for power in range(-3, 16) for unit in (1, 2, 5)):
        first, last = enclosing(step)
        if last - first <= _MOST_TICK_STEPS:
            break
    values = [number * step for number in range(first, max(last, first + 1) + 1)]
    return [(value, text(round(value, 9))) for value in values]
