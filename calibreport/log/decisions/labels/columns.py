"""Decides which column of a labels file is the id, the truth and the time."""

from collections.abc import Sequence
from dataclasses import field

from calibreport.errors import InputError
from calibreport.frozen import frozen
from calibreport.log.columns.header import Header
from calibreport.log.columns.layout import Detail, Layout
from calibreport.log.columns.names import (
    ITEM_KEY,
    USUAL_NAMES,
    is_bookkeeping,
    leaf_name,
    looks_like_id,
    normalised,
)
from calibreport.log.columns.roles import truth_beside_classes, truth_column
from calibreport.log.decisions.schema import NAMING_FIELDS, Field, segment_field
from calibreport.log.formats.table import Table
from calibreport.options.parameters import Parameters
from calibreport.origin import TRUTH_ROLES, Role
from calibreport.recorder import KIND_FIELD

# A review sheet repeats each id behind a prefix, where a spreadsheet cannot turn 007 into 7.
SHEET_ID_COLUMN = "calibreport_id"
SHEET_ID_PREFIX = "id:"
# Any table may call its own row's id by these names.
_GENERIC_IDS = {"id", "uuid", "identificador"}
# In a labels file, these also say when the label was given.
_CHANGE_TIMES = {"updated_at", "modified_at", "corrected_at", "annotated_at", "resolved_at"}
# What a labels file may call the key of an item.
_KEY_NAMES = {ITEM_KEY, "field", "field_name"}
# A column that refers to a decision may be named after the thing alone.
_THINGS_DECIDED = {"decision", "case", "request", "ticket", "item", "task", "order", "record"}


@frozen
class LogSide:
    """What a labels file is matched against."""

    header: Header
    layout: Layout
    questions: Sequence[str]  # Those of a service's answers, or the keys of items.
    field: str | None = None  # Or the one field of its structured answers that is audited.


@frozen
class LabelColumns:
    ids: Sequence[str]
    verdict: str | None = None  # It says whether the decision was right, or the event happened.
    actual: str | None = None
    by_question: dict[str, str] = field(default_factory=dict)  # Or a true class for each question.
    implied: str | None = None  # Or the verdict that every row stands for, in a list of bad news.
    time: str | None = None
    is_review_time: bool = False  # A plain time may be the decision's own, or the case's.
    qualifiers: dict[str, str] = field(
        default_factory=dict
    )  # Further keys, by the decision's field.
    # Two kinds of column that can show a join to be wrong: others that may be the real id, and
    # those that the log has too, by the log's name for them.
    rivals: Sequence[str] = ()
    witnesses: dict[str, str] = field(default_factory=dict)


def label_columns(table: Table, log: LogSide, parameters: Parameters) -> LabelColumns:
    if KIND_FIELD in table.columns:
        return _recorded_columns(table.columns)
    header = table.header
    is_sheet = SHEET_ID_COLUMN in table.columns
    ids = [SHEET_ID_COLUMN] if is_sheet else _id_columns(header, log, parameters)
    header = header.without(ids)
    truth = _truth_columns(header, log, parameters)
    by_question = {} if truth else _question_columns(header, log)
    implied = None
    if not truth and not by_question:
        is_named = parameters.correct or parameters.outcome or parameters.actual
        if parameters.settled_after is None or is_named:
            raise _no_truth(table.header, log)
        implied = "yes" if log.layout.mode.states_event else "no"
    review_time = None if is_sheet else _review_time(header, parameters)
    time = review_time or (None if is_sheet else header.usual(Role.TIME, Detail.LABEL_TIME))
    header = header.without([*truth.values(), *by_question.values(), time or ""])
    qualifiers = _qualifiers(header, log.layout)

    spare = [] if is_sheet else [name for name in table.regular_columns if name in header.columns]
    spare = [name for name in spare if not is_bookkeeping(name)]
    witnesses = _witnesses(spare, log)
    is_guess = not parameters.label_id and len(ids) == 1 and not _is_named_alike(ids[0], log)
    rivals = [name for name in spare if _may_refer(name) and name not in witnesses.values()]
    return LabelColumns(
        ids=ids,
        verdict=truth.get(Role.CORRECT) or truth.get(Role.OUTCOME),
        actual=truth.get(Role.ACTUAL),
        by_question=by_question,
        implied=implied,
        time=time,
        is_review_time=review_time is not None,
        qualifiers=qualifiers,
        rivals=rivals if is_guess else (),
        witnesses=witnesses,
    )


def _recorded_columns(columns: Sequence[str]) -> LabelColumns:
    def present(name: str) -> str | None:
        return name if name in columns else None

    return LabelColumns(
        ids=["id"],
        verdict=present("correct"),
        actual=present("actual"),
        time=present("label_time"),
        qualifiers={Field.QUESTION: "question"} if "question" in columns else {},
    )


def _id_columns(header: Header, log: LogSide, parameters: Parameters) -> list[str]:
    own = log.layout.id_columns
    if parameters.label_id:
        if len(parameters.label_id) != len(own):
            raise InputError(
                f"The log's id is {' and '.join(own)}. "
                "Give --label-id as often as --id, with the columns in the same order."
            )
        return [header.require(name, "label_id") for name in parameters.label_id]
    if len(own) > 1:
        return [header.require(name, "label_id") for name in own]
    column = header.lookup(own[0], "label_id")
    if column:
        return [column]
    candidates = [name for name in header.columns if "id" in normalised(name).split("_")]
    column = header.usual(Role.ID, "label_id") or (candidates[0] if len(candidates) == 1 else None)
    if column is None:
        raise header.lacks("id column", "Name it with --label-id.")
    namesake = log.header.lookup(column, Role.ID)
    if namesake and namesake != own[0]:
        raise InputError(
            f"{header.file} names decisions by {column!r}, and the log has both {namesake!r} and "
            f"{own[0]!r}. Give --id {namesake} to join on the first, or --label-id {column} to "
            "join on the second."
        )
    return [column]


def _is_named_alike(column: str, log: LogSide) -> bool:
    """Whether both files give the id the same name, and one that says what it is the id of."""
    name = leaf_name(column)
    return name == leaf_name(log.layout.id_columns[0]) and name not in _GENERIC_IDS


def _may_refer(column: str) -> bool:
    return looks_like_id(column) or leaf_name(column) in _THINGS_DECIDED


def _truth_columns(header: Header, log: LogSide, parameters: Parameters) -> dict[Role, str]:
    found = {}
    for role in TRUTH_ROLES:
        name = getattr(parameters, role)
        column = name and header.lookup(name, role)
        if column:
            found[role] = column
    has_prediction = log.layout.has(Role.PREDICTED)
    found = found or truth_column(header, log.layout.mode, has_prediction=has_prediction)
    if log.layout.classes and not found:
        found = truth_beside_classes(header)
    if log.field is None:
        return found
    # The true value of a field may stand alone under its name, or in a whole true answer.
    if not found and list(header.columns) == [log.field]:
        return {Role.ACTUAL: log.field}
    inner = {role: f"{column}.{log.field}" for role, column in found.items()}
    return found | {role: column for role, column in inner.items() if column in header.columns}


def _question_columns(header: Header, log: LogSide) -> dict[str, str]:
    columns = {question: header.lookup(question, "labels") for question in log.questions}
    return {question: column for question, column in columns.items() if column}


def require_named_truth(
    tables: Sequence[Table], found: Sequence[LabelColumns], log: LogSide, parameters: Parameters
) -> None:
    """A usual name may stand in for the given one in some files, but not in all of them."""
    headers = [log.header, *(table.header for table in tables)]
    for role in TRUTH_ROLES:
        name = getattr(parameters, role)
        if not name or any(header.lookup(name, role) for header in headers):
            continue
        for table, columns in zip(tables, found, strict=True):
            is_ours = KIND_FIELD in table.columns or SHEET_ID_COLUMN in table.columns
            if (columns.verdict or columns.actual) and not is_ours:
                table.header.require(name, role)


def _no_truth(header: Header, log: LogSide) -> InputError:
    as_list = "If the file only lists the bad news, give --settled-after DAYS."
    if log.layout.mode.states_event:
        return header.lacks("outcome column", f"Name it with --outcome. {as_list}")
    classes = header.matching(USUAL_NAMES[Role.ACTUAL])
    in_log = log.header.matching(USUAL_NAMES[Role.ACTUAL])
    if classes and in_log:
        return InputError(
            f"{log.header.file} has {in_log[0]!r} but no column that is clearly the prediction. If "
            f"that is the class it predicted, give --predicted {in_log[0]}. If {classes[0]!r} in "
            f"{header.file} says right or wrong, give --correct {classes[0]} --labels-only."
        )
    return header.lacks(
        "column that is clearly the label",
        "Name it with --correct if it says right or wrong, "
        f"or with --actual (and --predicted) if it is the true class. {as_list}",
    )


def _review_time(header: Header, parameters: Parameters) -> str | None:
    """Each file may call it something else, so --label-time need not be in all of them."""
    named = parameters.label_time and header.lookup(parameters.label_time, Detail.LABEL_TIME)
    changed = header.matching(_CHANGE_TIMES)
    return named or header.usual(Detail.LABEL_TIME) or (changed[0] if changed else None)


def _qualifiers(header: Header, layout: Layout) -> dict[str, str]:
    names: dict[str, frozenset[str]] = {}
    for detail, own in NAMING_FIELDS.items():
        if layout.has(detail):
            is_key = layout.details[detail] == ITEM_KEY
            names[own] = USUAL_NAMES[detail] | (_KEY_NAMES if is_key else set())
    for at, name in enumerate(layout.segments):
        if at != layout.class_segment:
            names[segment_field(at)] = frozenset({normalised(name)})
    qualifiers: dict[str, str] = {}
    for key, spellings in names.items():
        found = header.without(list(qualifiers.values())).matching(spellings)
        if found:
            qualifiers[key] = found[0]
    return qualifiers


def _witnesses(spare: list[str], log: LogSide) -> dict[str, str]:
    taken = {*log.layout.roles.values(), *log.layout.details.values(), *log.layout.id_columns}
    in_log = {normalised(name): name for name in log.header.columns if name not in taken}
    return {in_log[normalised(name)]: name for name in spare if normalised(name) in in_log}
