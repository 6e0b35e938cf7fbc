"""What the section on classes shows: a page at most, however many classes there are."""

from dataclasses import dataclass

from calibreport.analysis.classes import Confusion, OwnProbability
from calibreport.analysis.results import Results
from calibreport.analysis.segments import Leaning, Segment
from calibreport.privacy import Cell, Policy, named_segments
from calibreport.report.tables import FEWEST_SEGMENT_LABELS, class_column
from calibreport.shareable import SMALLEST_GROUP
from calibreport.wording import WITHHELD, Wording

# With these, the three tables fit on one page.
_CLASS_ROWS, _CONFUSION_ROWS = 8, 5
# A longer name takes a second line, and then there is room for only this many in each table.
_LONGEST_ON_A_LINE, _TALL_ROWS = 20, 4


@dataclass(frozen=True)
class ClassPage:
    predicted: list[Segment]
    predicted_total: int
    overconfident: int  # How many of all the predicted classes are, beyond doubt.
    underconfident: int
    flagged: int
    own: list[OwnProbability]
    own_flagged: int
    confusions: list[Confusion]
    has_unnamed_confusions: bool  # Whether one that would be listed may not be named.


def class_page(results: Results) -> ClassPage | None:
    """`results` are those for sharing. None if there is nothing to show."""
    column = class_column(results)
    segments = [one for one in results.segments if one.column == column]
    measured = [
        one
        for one in named_segments(segments)
        if one.ece is not None and one.n >= FEWEST_SEGMENT_LABELS
    ]
    flagged = [one for one in segments if one.flagged]

    own = results.classes.own if results.classes else []
    if results.rows.labelled < SMALLEST_GROUP:
        own = []
    commonest = results.classes.confusions[:_CONFUSION_ROWS] if results.classes else []
    names = [one.value for one in measured[:_CLASS_ROWS]] + [one.name for one in own[:_CLASS_ROWS]]
    rows = _TALL_ROWS if max(map(len, names), default=0) > _LONGEST_ON_A_LINE else _CLASS_ROWS
    predicted = sorted(measured[:rows], key=lambda one: (not one.flagged, -_gap(one)))
    confusions = [one for one in commonest if _is_named(one)]
    if not (predicted or own or confusions):
        return None
    return ClassPage(
        predicted=predicted,
        predicted_total=len(segments),
        overconfident=sum(one.leaning is Leaning.OVERCONFIDENT for one in flagged),
        underconfident=sum(one.leaning is Leaning.UNDERCONFIDENT for one in flagged),
        flagged=len(flagged),
        own=own[:rows],
        own_flagged=sum(one.flagged for one in own),
        confusions=confusions,
        has_unnamed_confusions=len(confusions) < len(commonest),
    )


def commonest_confusion(results: Results, _: Wording) -> str | None:
    """For the terminal, which may quote what the report may not."""
    if not results.classes or not results.classes.confusions:
        return None
    first = results.classes.confusions[0]
    if first.n < SMALLEST_GROUP:
        return None
    text = _(
        "Commonest confusion at or above the threshold: it says “{predicted}” when the truth is "
        "“{actual}”, {n} times.",
        predicted=_.segment_value(first.predicted),
        actual=_.segment_value(first.actual),
        n=_.count(first.n),
    )
    cells = Cell.of_confusion(first, results.origin).values()
    return f"{text} {Policy(results).explain(_, *cells)}".strip()


def _is_named(confusion: Confusion) -> bool:
    return confusion.predicted is not WITHHELD and confusion.actual is not WITHHELD


def _gap(segment: Segment) -> float:
    return abs((segment.mean_confidence or 0) - (segment.accuracy or 0))
