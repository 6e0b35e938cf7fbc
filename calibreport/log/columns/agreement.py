"""Refuses a log whose files do not agree on their columns, or whose outcomes were overlooked."""

from collections.abc import Sequence

from calibreport.errors import InputError, quoted
from calibreport.log.columns.header import Header
from calibreport.log.columns.layout import Layout
from calibreport.log.columns.names import is_bookkeeping, normalised
from calibreport.origin import TRUTH_ROLES, Role

_WHAT = {"outcome": TRUTH_ROLES, "time": (Role.TIME,), "id": (Role.ID,)}


def require_truth(header: Header, layouts: Sequence[Layout]) -> None:
    """Refuse a log whose outcomes are probably there, under a name that was not recognised."""
    if any(layout.truth_role for layout in layouts):
        return
    layout = layouts[0]
    has_other_columns = set(header.columns) - {*layout.selection.values(), *header.outer_columns}
    if layout.has(Role.ID) or not has_other_columns:  # With an id, labels can still arrive.
        return
    flags = (
        "--outcome" if layout.mode.states_event else "--correct, or with --predicted and --actual"
    )
    if layout.classes:
        flags = "--actual, or with --correct if it says right or wrong"
    remedy = f"Name it with {flags}. If outcomes come later, name the id with --id."
    raise header.lacks("outcome column", remedy)


def refuse_renamed_columns(headers: Sequence[Header], layouts: Sequence[Layout]) -> None:
    """A file that lacks a column of the others, and has one that they lack, may have renamed it."""
    files = list(zip(headers, layouts, strict=True))
    for what, roles in _WHAT.items():
        having = [(header, layout) for header, layout in files if any(map(layout.has, roles))]
        if not having:
            continue
        theirs = {normalised(column) for header, _ in having for column in header.columns}
        example, example_layout = having[0]
        column = next(example_layout.roles[role] for role in roles if example_layout.has(role))
        for header, layout in files:
            if any(map(layout.has, roles)):
                continue
            known = layout.selection.values()
            new = [
                name
                for name in header.columns
                if normalised(name) not in theirs and name not in known
            ]
            new = [name for name in new if what == "outcome" or not is_bookkeeping(name)]
            if new:
                raise InputError(
                    f"{example.file} has the {what} column {column!r}. {header.file} has none, "
                    f"but has {quoted(new, 5)}. If that is the same column, rename it to "
                    f"{column!r}. If not, add an empty column {column!r} to say so."
                )
