"""Which rows the report's tables show."""

from calibreport.analysis.over_time.periods import Period
from calibreport.analysis.results import Results
from calibreport.analysis.routing import Approval, Routing
from calibreport.analysis.segments import DIAGRAMS, Segment
from calibreport.dates import shift_month
from calibreport.frozen import frozen
from calibreport.origin import Role
from calibreport.privacy import named_segments
from calibreport.ranges import Range, in_order
from calibreport.tally import HISTORY_MONTHS

# The round thresholds that teams choose between.
_USUAL_THRESHOLDS = (0.5, 0.7, 0.8, 0.85, 0.9, 0.95, 0.99)
# With its diagrams, a column's table then fits on half a page.
_SEGMENT_ROWS = 12
# Columns often restate each other, and two pages are as much as anyone reads.
_SEGMENT_TABLES = 4
# With fewer labels, a segment says more about single rows than about calibration.
FEWEST_SEGMENT_LABELS = 5


@frozen
class SegmentTable:
    column: str
    total: int  # The column's segments, shown or not.
    flagged: int
    withheld: int  # Those that are too small to be named.
    rows: list[Segment]
    drawn: list[Segment]  # Those that get a reliability diagram.

    @property
    def has_shared_fault(self) -> bool:
        return any(one.miscalibrated and not one.flagged for one in self.rows)

    @property
    def has_ranges(self) -> bool:
        return isinstance(self.rows[0].value, Range)


@frozen
class SegmentPage:
    tables: list[SegmentTable]
    further: list[str]  # Columns whose groups differ too, but that there is no room for.
    alike: list[SegmentTable]  # Those that make no difference. They get a line, and no table.


def threshold_rows(routing: Routing, marked: list[float]) -> list[Approval]:
    """The marked thresholds, and the usual ones that approve other decisions than those."""
    rows = _by_threshold(routing)
    usual = {rows[threshold].approved_total: threshold for threshold in _USUAL_THRESHOLDS}
    for total in (0, *(rows[threshold].approved_total for threshold in marked)):
        usual.pop(total, None)
    return [rows[threshold] for threshold in sorted({*usual.values(), *marked})]


def slider_rows(routing: Routing) -> list[Approval]:
    """Every threshold, less the lowest ones, which all approve everything."""
    rows = [row for _, row in sorted(_by_threshold(routing).items())]
    own_position = slider_position(rows, routing)
    approving_all = sum(row.approved_total == rows[0].approved_total for row in rows)
    return rows[min(approving_all - 1, own_position) :]


def slider_position(rows: list[Approval], routing: Routing) -> int:
    """Where the audit's own threshold is, or would be, among these."""
    return sum((row.threshold or 0) < (routing.threshold or 0) for row in rows)


def segment_page(results: Results) -> SegmentPage:
    """A table for each of the few columns that matter most, which come first in the results."""
    by_column: dict[str, list[Segment]] = {}
    for segment in results.segments:
        by_column.setdefault(segment.column, []).append(segment)
    by_column.pop(class_column(results) or "", None)  # It has a section of its own.
    # Together with another column, these do make a difference.
    in_causes = {condition.column for cause in results.causes for condition in cause.conditions}
    tables, alike = [], []
    for column, segments in by_column.items():
        table = _segment_table(column, segments)
        if len(segments) > 1 and not any(one.differs for one in segments):
            is_told = column not in in_causes and any(one.n for one in segments)
            alike += [table] if is_told else []
        # A column that nobody asked for is worth a table only if it splits the decisions.
        elif table.rows and (table.total > 1 or results.parameters.by):
            tables.append(table)
    further = [table.column for table in tables[_SEGMENT_TABLES:]]
    return SegmentPage(tables[:_SEGMENT_TABLES], further, alike)


def class_column(results: Results) -> str | None:
    """The `column` of the segments that are the predicted classes, unless --by asked for them."""
    column = results.origin.columns.get(Role.PREDICTED)
    column = results.classes.column if results.classes else column
    return None if column in results.parameters.by else column


def _segment_table(column: str, segments: list[Segment]) -> SegmentTable:
    """`segments` come with the worst first."""
    named = named_segments(segments)
    measured = [one for one in named if one.ece is not None and one.n >= FEWEST_SEGMENT_LABELS]
    # Ranges keep their order. Other rows are chosen and sorted by how bad they are.
    measured.sort(key=lambda one: not one.differs)
    rows = sorted(measured[:_SEGMENT_ROWS], key=lambda one: (not one.flagged, -(one.ece or 0)))
    rows.sort(key=lambda one: in_order(one.value))
    # The diagram of a column's only segment would repeat that of the first page.
    drawn = [one for one in named if one.buckets][:DIAGRAMS] if len(segments) > 1 else []
    flagged = sum(one.flagged for one in segments)
    return SegmentTable(column, len(segments), flagged, len(segments) - len(named), rows, drawn)


def _by_threshold(routing: Routing) -> dict[float, Approval]:
    """The tabulated thresholds and the audit's own, which may lie between them."""
    # After a change, the tabulated figures are the later days', and so the ones to choose by.
    rows = routing.thresholds if routing.threshold_for else [routing, *routing.thresholds]
    return {row.threshold: row for row in rows if row.threshold is not None}


def latest_months(months: list[Period]) -> list[Period]:
    if not months:
        return []
    too_old = shift_month(months[-1].period, -HISTORY_MONTHS)
    return [month for month in months if month.period > too_old]
