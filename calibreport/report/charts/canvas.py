"""The one place that sets matplotlib's options, and turns a chart into inline SVG."""

import io
import re
from collections.abc import Iterable, Sequence
from contextlib import AbstractContextManager
from typing import Any

import matplotlib
import numpy as np
from markupsafe import Markup
from matplotlib.artist import Artist
from matplotlib.backend_bases import RendererBase
from matplotlib.backends.backend_svg import RendererSVG
from matplotlib.lines import Line2D
from matplotlib.markers import MarkerStyle
from matplotlib.patches import PathPatch, Polygon
from matplotlib.path import Path
from matplotlib.text import Text
from matplotlib.transforms import Affine2D, Bbox, BboxTransform, IdentityTransform, Transform

# Orange and blue stay apart for colour-blind readers. In grey, the markers' shapes differ.
OVER, UNDER = "#b8430f", "#1f6fb2"
OVER_TINT, UNDER_TINT = "#fcf0e9", "#edf4fa"
INK, MUTED, FAINT, RULE, FILL = "#1c2430", "#566070", "#98a1ad", "#dde1e6", "#b9c1cc"
# Sizes are in inches. At half of the page's width, a chart is as legible on a phone as in the PDF.
_WIDTH = 3.45
# That of a small chart on the first page.
LOW_HEIGHT = 0.95
# A rate from fewer labels is mostly noise, so it is drawn faintly or not at all.
FEWEST_LABELS = 20
_LEFT_MARGIN, _RIGHT_MARGIN = 0.42, 0.18
_POINTS_IN_INCH = 72
# In points: from the middle of a digit down to its baseline, and from one line to the next.
_HALF_TEXT_HEIGHT, _LINE_HEIGHT = 2.8, 9
# Only these options reach a chart, and to reset the rest would take as long as to draw one.
_OPTIONS = matplotlib.rcParamsDefault.find_all(r"^(font|lines|markers|patch|path|svg|text)\.")
_OPTIONS.update(
    {
        "svg.fonttype": "none",  # Text stays text, in the page's own font.
        "text.color": INK,
        "font.size": 8,
        "lines.linewidth": 1.2,
    }
)
_NO_METADATA = dict.fromkeys(("Date", "Creator", "Format", "Type"))
_UNWANTED_INLINE = re.compile(
    r"<style.*?</style>"  # Its rule would reach the whole page.
    r'|(?<=<g) id="[^"]*"'  # Every chart has the same group ids.
    r'|(?<=px; )font-family: [^;"]*;? ?'  # The page chooses the font.
)
_FIXED_SIZE = re.compile(r' width="[^"]*pt" height="[^"]*pt"')

Point = tuple[float, float]
Ticks = Sequence[tuple[float, str]]
Style = dict[str, Any]

DASHED: Style = {"color": MUTED, "linewidth": 0.8, "linestyle": (0, (4, 2))}


class _Text(Text):
    """One line at a place in points. The page aligns it in its own font, so it is not measured."""

    def draw(self, renderer: RendererBase) -> None:
        pen = renderer.new_gc()
        pen.set_foreground(self.get_color())
        x, y = self.get_position()
        from_top = renderer.get_canvas_width_height()[1] - y
        font, angle = self.get_fontproperties(), self.get_rotation()
        renderer.draw_text(pen, x, from_top, self.get_text(), font, angle, mtext=self)


class Chart:
    """A plot with a fixed layout. Call `scales` before drawing on it.

    Its artists go straight to the renderer. To import and make a `Figure` and its `Axes` would
    take a tenth of a small audit.
    """

    def __init__(
        self,
        height: float,
        *,
        width: float = _WIDTH,
        left: float = _LEFT_MARGIN,
        right: float = _RIGHT_MARGIN,
        bottom: float = 0.42,
        top: float = 0.22,
    ) -> None:
        self._width, self._height = width * _POINTS_IN_INCH, height * _POINTS_IN_INCH
        self._artists: list[Artist] = []
        corners = np.array([(left, bottom), (width - right, height - top)])
        self._plot = Bbox(corners * _POINTS_IN_INCH)
        self._to_points: Transform = IdentityTransform()
        self._top = 1.0

    def scales(self, x: Point, y: Point, x_ticks: Ticks, y_ticks: Ticks) -> None:
        """Set the ranges, label the ticks, and draw a grid line at each tick of y."""
        (left, right), (bottom, top) = x, y
        self._to_points = BboxTransform(Bbox.from_extents(left, bottom, right, top), self._plot)
        self._top = top
        grid = [((left, height), (right, height)) for height, _ in y_ticks]
        self._strokes(grid, color=RULE, linewidth=0.6, zorder=1.5)
        for height, text in y_ticks:
            self.label(text, left, height, (-4, 0), ha="right", color=MUTED)
        for position, text in x_ticks:
            self.label(text, position, bottom, (0, -9), color=MUTED)

    def titles(self, x: str, y: str) -> None:
        """The title of x is centred under the plot, and that of y stands upright above it."""
        self._text(x, self._plot.intervalx.mean(), 3.6, ha="center", color=MUTED)
        self._text(y, 0, self._height - 7.9, color=MUTED)

    def label(self, text: str, x: float, y: float, offset: Point = (0, 0), **style: Any) -> None:
        """Text centred at a data point, moved by `offset` points. Further lines go under it."""
        across, up = self._to_points.transform((x, y)) + offset
        style.setdefault("ha", "center")
        for number, line in enumerate(text.split("\n")):
            self._text(line, across, up - _HALF_TEXT_HEIGHT - number * _LINE_HEIGHT, **style)

    def line(self, x: Any, y: Any, **style: Any) -> None:
        style.setdefault("color", INK)
        self._artists.append(Line2D(x, y, transform=self._to_points, **style))

    def intervals(self, x: Iterable[float], ends: Iterable[Sequence[float]], **style: Any) -> None:
        """An upright stroke at each x, from its low end to its high one."""
        strokes = [((at, low), (at, high)) for at, (low, high) in zip(x, ends, strict=True)]
        self._strokes(strokes, **style)

    def dots(self, x: Any, y: Any, areas: Any, colour: str, marker: str = "o") -> None:
        """`areas` are in square points."""
        style = MarkerStyle(marker)
        shape = style.get_path().transformed(style.get_transform())
        centres = self._to_points.transform(np.column_stack([x, y]))
        dots = [
            shape.transformed(Affine2D().scale(area**0.5).translate(*centre))
            for centre, area in zip(centres, areas, strict=True)
        ]
        outline = Path.make_compound_path(*dots)
        self._artists.append(PathPatch(outline, color=colour, linewidth=0, zorder=3))

    def fill(self, x: Any, y: Any, colour: str, **style: Any) -> None:
        corners = np.column_stack([x, y])
        self._artists.append(
            Polygon(corners, transform=self._to_points, color=colour, linewidth=0, **style)
        )

    def band(self, x: Any, low: Any, high: Any, **style: Any) -> None:
        """The likely range around a curve, cut off at the plot's top."""
        # With a clipping path, PlutoPrint would turn parts of the page into pixels.
        heights = np.minimum([*low, *high[::-1]], self._top)
        self.fill([*x, *x[::-1]], heights, FILL, **style)

    def svg(self, description: str) -> Markup:
        """The chart as an element that takes the width of its place in the page."""
        buffer = io.StringIO()
        renderer = RendererSVG(self._width, self._height, buffer, metadata=_NO_METADATA)
        for artist in sorted(self._artists, key=Artist.get_zorder):
            artist.draw(renderer)
        renderer.finalize()
        after_tag_name = buffer.getvalue().partition("<svg")[2]
        inline = _FIXED_SIZE.sub("", _UNWANTED_INLINE.sub("", after_tag_name), count=1)
        return Markup('<svg role="img" aria-label="{}"').format(description) + Markup(inline)

    def _text(self, text: str, across: float, up: float, **style: Any) -> None:
        if text:
            self._artists.append(_Text(across, up, text, rotation_mode="anchor", **style))

    def _strokes(self, ends: Sequence[tuple[Point, Point]], **style: Any) -> None:
        """Many straight strokes as one path, which is faster and smaller than a line for each."""
        if not ends:
            return
        pen_up = (float("nan"), float("nan"))
        points = [point for start, end in ends for point in (start, end, pen_up)]
        x, y = zip(*points, strict=True)
        self.line(x, y, solid_capstyle="butt", **style)


def drawing(name: str) -> AbstractContextManager[None]:
    """Our options, whatever the user's are. `name` keeps one chart's ids apart from another's."""
    return matplotlib.rc_context({**_OPTIONS, "svg.hashsalt": name})
