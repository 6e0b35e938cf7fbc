"""Chooses, by their names, the columns by which decisions may stand or fall together."""

from collections.abc import Iterable, Sequence

from calibreport.frozen import frozen
from calibreport.log.columns.header import Header
from calibreport.log.columns.layout import Detail, Layout
from calibreport.log.columns.names import (
    ITEM_KEY,
    is_bookkeeping,
    looks_like_id,
    tells_of_the_result,
    tells_of_the_review,
)
from calibreport.log.columns.searched import spare_columns
from calibreport.options.parameters import Parameters
from calibreport.origin import Role

RESPONSE = "response"
RECORD = "record"


@frozen
class ClusterColumn:
    name: str  # As the report gives it.
    columns: tuple[str, ...]  # Rows that agree on these are a cluster.
    is_named: bool = False
    is_by_line: bool = False  # They must also come from the same line.
    is_record: bool = False  # As in `Clusters`.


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

    taken = {*layout.roles.values(), *layout.segments.values()}
    # One id may carry several questions or models. Other repeats show only in a first pass.
    ids_are_shared = (
        has_answers or Detail.QUESTION in layout.details or Detail.MODEL in layout.details
    )
    if ids_are_shared:
        taken -= set(layout.id_columns)
    others = [
        column
        for column in spare_columns(regular, taken, layout)
        if not is_bookkeeping(column) and not tells_of_the_result(column)
    ]
    # A qa_id may as well number a question and its answers.
    others = [name for name in others if looks_like_id(name) or not tells_of_the_review(name)]
    if parameters.no_search:
        others = [name for name in others if name in layout.id_columns]
    others.sort(key=lambda column: not looks_like_id(column))
    found = [ClusterColumn(column, (column,)) for column in others]
    if has_answers and not layout.has(Role.ID):
        found.append(ClusterColumn(RESPONSE, (), is_by_line=True))
    return found


def record_clusters(outer_lists: Iterable[str]) -> list[ClusterColumn]:
    """With --each: the record, and each entry between it and the items, such as a document."""
    found = [ClusterColumn(RECORD, (), is_by_line=True, is_record=True)]
    for name in outer_lists:
        keys = (*found[-1].columns, f"{name}.{ITEM_KEY}")
        found.append(ClusterColumn(name, keys, is_by_line=True))
    return found


def with_id(columns: Sequence[ClusterColumn], layout: Layout) -> list[ClusterColumn]:
    """The columns to search once the id is known to repeat."""
    ids = ClusterColumn(layout.roles.get(Role.ID, ""), layout.id_columns)
    is_needless = any(column.is_named or column == ids for column in columns)
    return list(columns) if is_needless or not layout.id_columns else [ids, *columns]
