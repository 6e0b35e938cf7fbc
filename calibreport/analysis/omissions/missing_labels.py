"""What the audit must say of the labels that it lacks."""

from calibreport.analysis.records import Record, rounded
from calibreport.analysis.weighting import Weighting
from calibreport.analysis.weighting.one_sided import Selection
from calibreport.dates import day_of
from calibreport.frozen import frozen

# The first days may be incomplete too, so a shorter wait would often be in vain.
_SHORTEST_WAIT = 7


@frozen
class Days(Record):
    first_day: str
    last_day: str


@frozen
class MissingLabels(Record):
    unlabelled_days: list[Days]  # The figures leave their pending decisions out.
    selection: Selection | None  # If set, the figures allow for any outcome of pending decisions.
    pending_share: float
    # After this many days, the last day is as old as the youngest complete one is now.
    days_to_wait: int | None
    hits_are_late: bool | None  # Whether right decisions or events are late, or else the others.


def missing_labels(weighting: Weighting) -> MissingLabels:
    timeline, cells = weighting.timeline, weighting.extract.cells
    wait = hits_are_late = None
    if weighting.selection is Selection.DELAY and timeline.first_in_doubt is not None:
        last_day = int(weighting.by_day.cells.key.max())
        wait = max(last_day - timeline.first_in_doubt + 1, _SHORTEST_WAIT)
        hits_are_late = timeline.hits_are_late
    return MissingLabels(
        unlabelled_days=[
            Days(day_of(first).isoformat(), day_of(last).isoformat())
            for first, last in weighting.unlabelled_runs
        ],
        selection=weighting.selection,
        pending_share=rounded(cells.weight[~cells.labelled].sum() / cells.weight.sum()),
        days_to_wait=wait,
        hits_are_late=hits_are_late,
    )
