"""Chooses, by their names, the columns by which decisions may stand or fall together."""

from collections.abc import Sequence
from dataclasses import dataclass

from calibreport.log.columns.header import Header
from calibreport.log.columns.layout import Detail, Layout
from calibreport.log.columns.names import is_bookkeeping, looks_like_id, tells_of_the_result
from calibreport.options.parameters import Parameters
from calibreport.origin import Role
from calibreport.recorder import KIND_FIELD

# Each of them is read and grouped by, so a very wide log is searched only so far.
_MOST_SEARCHED = 100
RESPONSE = "response"


@dataclass(frozen=True)
class ClusterColumn:
    name: str  # As the report gives it.
    columns: tuple[str, ...]  # Rows that agree on these are a cluster. None: those on one line.
    is_named: bool = False


def cluster_columns(
    headers: Sequence[Header],
    regular: Sequence[str],
    layout: Layout,
    parameters: Parameters,
    *,
    has_answers: bool,
) -> list[ClusterColumn]:
    """Days and segments are not among them, since the Tally has tables of those anyway."""
    if parameters.cluster:
        for header in headers:
            columns = tuple(header.require(name, "cluster") for name in parameters.cluster)
        return [ClusterColumn(", ".join(columns), columns, is_named=True)]

    taken = {KIND_FIELD, *layout.roles.values(), *layout.segments.values()}
    taken.add(layout.details.get(Detail.LABEL_TIME, ""))
    # One id may carry several questions or models. Other repeats show only in a first pass.
    ids_are_shared = (
        has_answers or Detail.QUESTION in layout.details or Detail.MODEL in layout.details
    )
    if ids_are_shared:
        taken -= set(layout.id_columns)
    others = [
        column
        for column in dict.fromkeys(regular)
        if column not in taken and not is_bookkeeping(column) and not tells_of_the_result(column)
    ]
    others.sort(key=lambda column: not looks_like_id(column))
    found = [ClusterColumn(column, (column,)) for column in others[:_MOST_SEARCHED]]
    if has_answers and not layout.has(Role.ID):
        found.append(ClusterColumn(RESPONSE, ()))
    return found


def with_id(columns: Sequence[ClusterColumn], layout: Layout) -> list[ClusterColumn]:
    """The columns to search once the id is known to repeat."""
    ids = ClusterColumn(layout.roles.get(Role.ID, ""), layout.id_columns)
    is_needless = any(column.is_named or column == ids for column in columns)
    return list(columns) if is_needless or not layout.id_columns else [ids, *columns]
