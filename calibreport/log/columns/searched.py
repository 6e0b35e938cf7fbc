"""Chooses, by their names, the columns whose values the Tally's sample holds."""

from collections.abc import Sequence, Set

from calibreport.frozen import frozen
from calibreport.log.columns.layout import Detail, Layout
from calibreport.log.columns.names import looks_like_id, tells_of_the_review
from calibreport.options.parameters import Parameters
from calibreport.origin import Role
from calibreport.recorder import KIND_FIELD

# Each of them is read, sampled and grouped by, so a very wide log is searched only so far.
_MOST_UNNAMED = 200


@frozen
class SearchedColumn:
    name: str  # As the report gives it.
    column: str | None  # None for the predicted class, which is a field of every decision.
    is_named: bool = False  # Whether the user gave it to --by.


def spare_columns(regular: Sequence[str], taken: Set[str], layout: Layout) -> list[str]:
    """Those that are not taken, and hold no class's probability and no label's time."""
    taken = {*taken, KIND_FIELD, layout.details.get(Detail.LABEL_TIME, "")}
    spare = [name for name in dict.fromkeys(regular) if name not in taken]
    if not layout.classes:
        return spare
    # JSON also lists the fields of an object as columns.
    of_classes, prefix = set(layout.classes.columns), f"{layout.classes.title}."
    return [name for name in spare if name not in of_classes and not name.startswith(prefix)]


def past_the_limit(regular: Sequence[str], layout: Layout, parameters: Parameters) -> list[str]:
    """The columns that neither search takes. Ids, the likeliest clusters, are kept first."""
    if parameters.no_search:
        return []
    taken = {*layout.selection.values(), *parameters.cluster}
    spare = spare_columns(regular, taken, layout)
    return sorted(spare, key=lambda name: not looks_like_id(name))[_MOST_UNNAMED:]


def searched_columns(
    regular: Sequence[str], layout: Layout, parameters: Parameters
) -> list[SearchedColumn]:
    """The segment columns, and those that play no role but the weight's."""
    if parameters.no_search:
        return []
    found = [
        SearchedColumn(name, None)
        if at == layout.class_segment
        else SearchedColumn(name, column, is_named=True)
        for at, (name, column) in enumerate(layout.segments.items())
    ]
    taken = {*layout.segments, *layout.segments.values()}
    taken.update(column for role, column in layout.roles.items() if role is not Role.WEIGHT)
    others = [
        name for name in spare_columns(regular, taken, layout) if not tells_of_the_review(name)
    ]
    return found + [SearchedColumn(name, name) for name in others]
