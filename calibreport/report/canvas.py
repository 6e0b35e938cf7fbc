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

# Orange and blue stay apart for colour-blind readers; in grey, the markers' shapes tell them apart.
OVER, UNDER = "#b8430f", "#1f6fb2"
OVER_TINT, UNDER_TINT = "#fcf0e9", "#edf4fa"
INK, MUTED, FAINT, RULE, FILL = "#1c2430", "#566070", "#98a1ad", "#dde1e6", "#b9c1cc"
# Half of the page's width, so that a chart is as legible on a phone as in the PDF.
WIDTH = 3.45
_OPTIONS: Any = {
    "svg.fonttype": "none",  # Text stays text, in the page's own font.
    "text.parse_math": False,
    "text.color": INK,
    "font.size": 8,
    "lines.linewidth": 1.2,
    "path.simplify": True,
}
Ticks = Sequence[tuple[float, str]]


class Chart:
    """A plot with a fixed layout. It draws its own scales: matplotlib's tick objects cost more than all the rest."""

    def __init__(
        self, height: float, *, width: float = WIDTH, bottom: float = 0.42, top: float = 0.22
    ) -> None:
        self.figure = Figure((width, height))
        self._size, left, right = (width, height), 0.42, 0.18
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
        self.axes.set_xlim(x)
        self.axes.set_ylim(y)
        self.segments(
            [((x[0], at), (x[1], at)) for at, _ in y_ticks], color=RULE, linewidth=0.6, zorder=1.5
        )
        for at, text in y_ticks:
            self.label(text, x[0], at, (-4, 0), ha="right", color=MUTED)
        for at, text in x_ticks:
            self.label(text, at, y[0], (0, -9), color=MUTED)

    def titles(self, x: str, y: str) -> None:
        width, height = self._size
        self.figure.text(0.5 + 0.12 / width, 0.05 / height, x, ha="center", color=MUTED)
        self.figure.text(0, 1 - 0.11 / height, y, color=MUTED)

    def label(
        self, text: str, x: float, y: float, offset: tuple[float, float] = (0, 0), **style: Any
    ) -> None:
        """Text centred at a data point, moved by `offset` points."""
        shift = matplotlib.transforms.offset_copy(
            self.axes.transData, self.figure, offset[0], offset[1] - 2.8, "points"
        )
        style.setdefault("ha", "center")
        self.axes.text(x, y, text, transform=shift, **style)

    def line(self, x: Any, y: Any, **style: Any) -> None:
        style.setdefault("color", INK)
        self.axes.plot(x, y, clip_on=False, **style)

    def segments(
        self, pairs: Sequence[tuple[tuple[float, float], tuple[float, float]]], **style: Any
    ) -> None:
        """Many straight strokes as one path."""
        gap = (float("nan"), float("nan"))
        if points := [point for pair in pairs for point in (*pair, gap)]:
            self.line(*zip(*points, strict=True), solid_capstyle="butt", **style)

    def svg(self, description: str) -> Markup:
        buffer = io.StringIO()
        FigureCanvasSVG(self.figure).print_svg(
            buffer, metadata=dict.fromkeys(("Date", "Creator", "Format", "Type"))
        )
        drawing = buffer.getvalue()
        # Inline, the prologue is out of place, the style rule would reach the whole page, and group ids would repeat.
        drawing = re.sub(
            r'<style.*?</style>|(?<=<g) id="[^"]*"|font-family: [^;"]*;? ?',
            "",
            drawing[drawing.index("<svg") :],
        )
        label = Markup('<svg role="img" aria-label="{}"').format(description)
        return label + Markup(
            re.sub(r'^<svg| width="[^"]*pt" height="[^"]*pt"', "", drawing, count=2)
        )


@contextmanager
def drawing(name: str) -> Iterator[None]:
    """Our options, whatever the user's are. `name` keeps one chart's ids apart from another's."""
    with matplotlib.rc_context(), warnings.catch_warnings():
        matplotlib.rcdefaults()
        matplotlib.rcParams.update(_OPTIONS | {"svg.hashsalt": name})
        warnings.filterwarnings(
            "ignore", "Glyph"
        )  # The browser picks the font, and finds the glyph.
        yield


def round_ticks(low: float, high: float, text: Callable[[float], str]) -> Ticks:
    """Three to five round values that enclose a range."""
    steps = (unit * 10.0**power for power in range(-3, 16) for unit in (1, 2, 5))
    step = next(step for step in steps if -(-high // step) - low // step <= 4)
    first = int(low // step)
    return [
        (at * step, text(round(at * step, 9)))
        for at in range(first, max(int(-(-high // step)), first + 1) + 1)
    ]
