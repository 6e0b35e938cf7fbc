"""What the section on classes shows: a page at most, however many classes there are."""

from collections.abc import Iterable
from itertools import accumulate

from calibreport.analysis.classes import Confusion, OwnProbability
from calibreport.analysis.results import Results
from calibreport.analysis.segments import Leaning, Segment
from calibreport.frozen import frozen
from calibreport.privacy import Cell, Policy, named_segments
from calibreport.report.later_pages.tables import FEWEST_SEGMENT_LABELS, class_column
from calibreport.shareable import SMALLEST_GROUP
from calibreport.wording import WITHHELD, Wording

# With these, the three tables fit on one page.
_CLASS_LINES, _CONFUSION_ROWS = 8, 5
# A longer name takes a second line.
_LONGEST_ON_A_LINE = 20
# Among more kinds of mistake than are shown, one that was found less often is no pattern.
_FEWEST_REPEATS = 3


@frozen
class ClassPage:
    predicted: list[Segment]
    predicted_total: int
    overconfident: int  # How many of all the predicted classes are, beyond doubt.
    underconfident: int
    flagged: int
    has_shared_fault: bool  # Whether some are off, but no more than the rest.
    own: list[OwnProbability]
    own_flagged: int
    confusions: list[Confusion]
    are_mistakes_scattered: bool  # Whether they are of many kinds, and none is common.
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
    commonest = results.classes.confusions if results.classes else []
    has_many_kinds = bool(results.classes and results.classes.kinds_of_confusion > _CONFUSION_ROWS)
    if has_many_kinds:
        commonest = [one for one in commonest if one.n >= _FEWEST_REPEATS]
    commonest = commonest[:_CONFUSION_ROWS]
    # The flagged keep their order, which is by what is proven.
    measured.sort(key=lambda one: (not one.flagged, 0 if one.flagged else -_surprise(one)))
    rows = _fitting(one.value for one in measured)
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
        has_shared_fault=any(one.miscalibrated and not one.flagged for one in segments),
        own=own[: _fitting(one.name for one in own)],
        own_flagged=sum(one.flagged for one in own),
        confusions=confusions,
        are_mistakes_scattered=has_many_kinds and not commonest,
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


def _fitting(names: Iterable[str]) -> int:
    """How many of the first rows a table has room for."""
    lines = accumulate(1 + (len(name) > _LONGEST_ON_A_LINE) for name in names)
    return sum(line <= _CLASS_LINES for line in lines)


def _surprise(segment: Segment) -> float:
    """The gap as a multiple of what chance allows, so that neither size nor luck ranks a class."""
    low, high = segment.accuracy_interval or (0, 1)
    real = segment.accuracy or 0
    room = high - real if (segment.mean_confidence or 0) > real else real - low
    return _gap(segment) / room if room > 0 else 0


def _gap(segment: Segment) -> float:
    return abs((segment.mean_confidence or 0) - (segment.accuracy or 0))
