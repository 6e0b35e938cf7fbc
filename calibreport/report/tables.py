"""Which rows the report's tables show."""

from dataclasses import dataclass

from calibreport.analysis.results import Results
from calibreport.analysis.routing import Approval, Routing
from calibreport.analysis.segments import DIAGRAMS, Segment
from calibreport.privacy import named_segments

# The round thresholds that teams choose between.
_USUAL_THRESHOLDS = (0.5, 0.7, 0.8, 0.85, 0.9, 0.95, 0.99)
# With its diagrams, a column's table then fits on half a page.
_SEGMENT_ROWS = 12
# With fewer labels, a segment says more about single rows than about calibration.
_FEWEST_SEGMENT_LABELS = 5


@dataclass(frozen=True)
class SegmentTable:
    column: str
    total: int  # The column's segments, shown or not.
    flagged: int
    withheld: int  # Those that are too small to be named.
    rows: list[Segment]
    drawn: list[Segment]  # Those that get a reliability diagram.


def threshold_rows(routing: Routing) -> list[Approval]:
    """The usual thresholds that approve anything, the certified one and the audit's own."""
    rows = _by_threshold(routing)
    wanted = [threshold for threshold in _USUAL_THRESHOLDS if rows[threshold].approved_total]
    if routing.certified_threshold is not None:
        wanted.append(routing.certified_threshold)
    wanted.append(routing.threshold)
    # Of thresholds that approve the same decisions, only the last in that list is kept.
    by_approved = {rows[threshold].approved_total: threshold for threshold in wanted}
    return [rows[threshold] for threshold in sorted(by_approved.values())]


def slider_rows(routing: Routing) -> list[Approval]:
    """Every threshold, less the lowest ones, which all approve everything."""
    rows = [row for _, row in sorted(_by_threshold(routing).items())]
    approving_all = [row.threshold for row in rows if row.approved_total == rows[0].approved_total]
    start = min(max(approving_all), routing.threshold)
    return [row for row in rows if row.threshold >= start]


def segment_tables(results: Results) -> list[SegmentTable]:
    """One for each column that has something to show."""
    by_column: dict[str, list[Segment]] = {}
    for segment in results.segments:
        by_column.setdefault(segment.column, []).append(segment)
    tables = [_segment_table(column, segments) for column, segments in by_column.items()]
    # A column that nobody asked for is worth a table only if it splits the decisions.
    was_asked_for = bool(results.parameters.by)
    return [table for table in tables if table.rows and (table.total > 1 or was_asked_for)]


def _segment_table(column: str, segments: list[Segment]) -> SegmentTable:
    """`segments` come with the worst first."""
    named = named_segments(segments)
    measured = [one for one in named if one.ece is not None and one.n >= _FEWEST_SEGMENT_LABELS]
    rows = sorted(measured[:_SEGMENT_ROWS], key=lambda one: (not one.flagged, -(one.ece or 0)))
    # The diagram of a column's only segment would repeat that of the first page.
    drawn = [one for one in named if one.buckets][:DIAGRAMS] if len(segments) > 1 else []
    flagged = sum(one.flagged for one in segments)
    return SegmentTable(column, len(segments), flagged, len(segments) - len(named), rows, drawn)


def _by_threshold(routing: Routing) -> dict[float, Approval]:
    """The tabulated thresholds and the audit's own, which may lie between them."""
    tabulated = {row.threshold: row for row in routing.thresholds}
    return tabulated | {routing.threshold: routing}
