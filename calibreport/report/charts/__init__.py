"""The charts, as templates ask for them."""

from collections.abc import Callable, Sequence
from functools import partial

from markupsafe import Markup

from calibreport.analysis.by_group.trends import GroupTrend
from calibreport.analysis.over_time.changes import Measure
from calibreport.analysis.over_time.periods import Period
from calibreport.analysis.results import Results
from calibreport.analysis.segments import Segment
from calibreport.report.charts import over_time, overview, reliability, routing
from calibreport.report.charts.canvas import Chart, drawing
from calibreport.wording import Wording


class Charts:
    """Templates have this as `charts`, so its methods are documented in docs/customising.md.

    Each takes the chart's text alternative and returns inline SVG, which is empty if there is
    nothing to draw.
    """

    def __init__(self, results: Results, words: Wording) -> None:
        self._results = results
        self._words = words
        self._drawn = 0

    def reliability(self, alt: str) -> Markup:
        results = self._results
        return self._svg(alt, reliability.reliability_diagram, results.buckets, results.is_event)

    def overview(self, alt: str, *, stretched: bool = False, height: float = 3.6) -> Markup:
        """The reliability diagram over its histogram. `height` is in inches."""
        draw = partial(overview.overview, stretched=stretched, height=height)
        return self._svg(alt, draw, self._results)

    def log_odds(self, alt: str) -> Markup:
        """The reliability diagram with its ends stretched."""
        results = self._results
        return self._svg(alt, reliability.log_odds_diagram, results.risks.bands, results.is_event)

    def segment(self, alt: str, segment: Segment) -> Markup:
        """A small reliability diagram. Only the worst few segments have the buckets for one."""
        draw = partial(reliability.reliability_diagram, small=True)
        return self._svg(alt, draw, segment.buckets or [], self._results.is_event)

    def histogram(self, alt: str) -> Markup:
        return self._svg(alt, reliability.bucket_histogram, self._results)

    def thresholds(self, alt: str) -> Markup:
        audited, onset = self._results.routing, self._results.onset
        now = onset.after if onset else audited
        return self._svg(alt, routing.coverage_against_error, audited, now)

    def passing(self, alt: str) -> Markup:
        own = self._results.routing.sides
        return self._svg(alt, routing.events_missed, own.passing, own.passed) if own else Markup()

    def flagging(self, alt: str) -> Markup:
        own = self._results.routing.sides
        draw = routing.precision_against_recall
        return self._svg(alt, draw, own.flagging, own.flagged) if own else Markup()

    def trend(
        self, alt: str, months: Sequence[Period], measure: str, *, is_low: bool = False
    ) -> Markup:
        return self._svg(alt, partial(over_time.trend, is_low=is_low), months, Measure(measure))

    def onset(self, alt: str) -> Markup:
        return self._svg(alt, over_time.around_onset, self._results)

    def group_trend(self, alt: str, trend: GroupTrend, *, is_low: bool = False) -> Markup:
        """One group month by month, against the rest. It is half a page wide, and low."""
        return self._svg(alt, partial(over_time.group_against_rest, is_low=is_low), trend)

    def isotonic(self, alt: str) -> Markup:
        return self._svg(alt, reliability.isotonic_curve, self._results)

    def _svg(self, alt: str, draw: Callable[..., Chart | None], *data: object) -> Markup:
        self._drawn += 1
        with drawing(f"chart-{self._drawn}"):
            chart = draw(*data, self._words)
            return chart.svg(alt) if chart else Markup()
