"""Decides which column plays which role, from the user's flags and the usual names."""

from collections.abc import Mapping
from itertools import accumulate, product

from calibreport.errors import InputError, quoted
from calibreport.log.columns.classes import ClassColumns
from calibreport.log.columns.header import Header
from calibreport.log.columns.layout import Detail, Layout
from calibreport.log.columns.names import (
    FURTHER_NAMES,
    ITEM_KEY,
    TRUE_CLASS_NAMES,
    USUAL_NAMES,
    leaf_name,
    may_be_stated,
    normalised,
)
from calibreport.log.columns.sides import check_sides
from calibreport.options.parameters import Parameters, Repeats
from calibreport.origin import TRUTH_ROLES, Mode, Role

# An id nested under any other name, such as user.id, is that thing's and not the decision's.
_WRAPPERS = frozenset(
    [
        "body",
        "call",
        "context",
        "data",
        "decision",
        "meta",
        "metadata",
        "payload",
        "response",
        "result",
    ]
)
# The name of the predicted classes where --by has taken the usual one.
MOST_PROBABLE_CLASS = "most probable class"
Roles = dict[Role, str]


def given_roles(parameters: Parameters) -> Roles:
    """The names that the user gave, apart from the roles that take several columns."""
    several = (Role.ID, Role.PROBABILITIES)
    names = {role: getattr(parameters, role) for role in Role if role not in several}
    return {role: name for role, name in names.items() if name}


def log_names(parameters: Parameters) -> list[str]:
    """Every name that the user gave to a column of the log."""
    given = [*given_roles(parameters).values(), *parameters.id, *parameters.probabilities]
    given += [parameters.label_time or "", *parameters.by, *parameters.cluster]
    given += [column for column, _ in parameters.where]
    given += [group.column for group in parameters.threshold_for]
    return [name for name in dict.fromkeys(given) if name]


def label_names(parameters: Parameters) -> list[str]:
    """Every name that the user gave to what may be a column of the labels."""
    given = [getattr(parameters, role) for role in TRUTH_ROLES]
    given += [*(parameters.label_id or parameters.id), parameters.label_time, *parameters.by]
    return [name for name in dict.fromkeys(given) if name]


def names_that_matter(parameters: Parameters) -> frozenset[str]:
    """Every normalised name that the audit may look for. A path may start at any of its dots."""
    given = [*log_names(parameters), *label_names(parameters), parameters.each or ""]
    starts = [start for name in given for start in accumulate(name.split("."), "{}.{}".format)]
    usual = *USUAL_NAMES.values(), *FURTHER_NAMES.values()
    return frozenset(normalised(name) for name in starts if name).union(*usual)


def find_layout(
    header: Header,
    parameters: Parameters,
    derived: Mapping[Role, str],
    classes: ClassColumns | None = None,
) -> Layout:
    """`derived` holds the roles that a table of a service's answers fills by itself."""
    given = given_roles(parameters)
    roles = _named_columns(header, given, parameters)
    id_columns = tuple(header.require(name, Role.ID) for name in parameters.id)
    if id_columns:
        roles[Role.ID] = ", ".join(id_columns)
    unnamed = header.without(list(roles.values()))  # A part of an id may have a role as well.
    if classes:
        roles = {Role.PROBABILITIES: classes.title, **roles}
        unnamed = unnamed.without(set(classes.columns))

    if Role.TIME not in roles:
        roles |= _found(Role.TIME, unnamed.usual(Role.TIME))
    if derived:
        roles = {**derived, **roles}
        mode = Mode.CONFIDENCE
    else:
        mode = _find_stated(header, unnamed, roles, parameters)
    check_sides(header.file, mode, roles, parameters)
    if not id_columns:
        id_columns = _usual_id(unnamed, roles)
        if id_columns:
            roles[Role.ID] = id_columns[0]
    if not classes:
        _find_truth(unnamed, roles, given, mode)
    elif not given.keys() & TRUTH_ROLES:
        roles |= truth_beside_classes(unnamed)
    if parameters.labels_only:
        roles = {role: column for role, column in roles.items() if role not in TRUTH_ROLES}

    if parameters.settled_after and Role.TIME not in roles:
        remedy = "Name it with --time, or settle every row with --settled-after 0."
        raise header.lacks("time column to tell a decision's age by", remedy)
    if (parameters.first_day or parameters.last_day) and Role.TIME not in roles:
        raise header.lacks("time column to pick the period by", "Name it with --time.")
    segments = _find_segments(header, parameters, id_columns)
    threshold_columns = _add_threshold_segments(segments, header, parameters, roles)
    details = _find_details(header, parameters) if id_columns or derived else {}
    own_ids = [column for column in id_columns if header.is_own(column)]
    if parameters.each and id_columns and not own_ids:
        # The id is the record's, and its items are to it as a response's questions are.
        details.setdefault(Detail.QUESTION, header.require(ITEM_KEY, "each"))
    is_named_to_merge = bool(own_ids) and parameters.repeats is Repeats.MERGE
    return Layout(
        mode=mode,
        roles=roles,
        id_columns=id_columns,
        details=details,
        segments=segments,
        filters={name: header.require(name, "where") for name, _ in parameters.where},
        numbers_items=bool(parameters.each)
        and len(own_ids) < len(id_columns)
        and not is_named_to_merge,
        classes=classes,
        threshold_columns=threshold_columns,
    )


def truth_column(
    header: Header, mode: Mode, *, has_prediction: bool, classes_first: bool = False
) -> Roles:
    """The role and column of the ground truth, going by the usual names."""
    # Each choice is a role, and the role whose usual names may fill it.
    if mode.states_event:
        choices = [(Role.OUTCOME, Role.OUTCOME), (Role.OUTCOME, Role.ACTUAL)]
    elif has_prediction:
        choices = [(Role.ACTUAL, Role.ACTUAL), (Role.ACTUAL, Role.OUTCOME)]
        choices.insert(1 if classes_first else 0, (Role.CORRECT, Role.CORRECT))
    else:
        choices = [(Role.CORRECT, Role.CORRECT), (Role.CORRECT, Role.OUTCOME)]
    for find, (role, names) in product((header.usual, header.further), choices):
        column = find(names, role)
        if column:
            return {role: column}
    return {}


def _named_columns(header: Header, given: Roles, parameters: Parameters) -> Roles:
    roles = {}
    for role, name in given.items():
        may_be_in_labels = role in TRUTH_ROLES and parameters.has_labels
        column = header.lookup(name, role) if may_be_in_labels else header.require(name, role)
        if column:
            roles[role] = column
    return roles


def _found(role: Role, column: str | None) -> Roles:
    return {role: column} if column else {}


def _find_stated(header: Header, unnamed: Header, roles: Roles, parameters: Parameters) -> Mode:
    """Add the column of the stated value to `roles`, and return the mode."""
    if not roles.keys() & {Role.CONFIDENCE, Role.PROBABILITY, Role.PROBABILITIES}:
        roles |= _guess_stated(header, unnamed, parameters)
    if Role.PROBABILITY in roles:
        return Mode.TOP_LABEL if parameters.top_label else Mode.EVENT
    if parameters.top_label:
        raise InputError(
            "--top-label folds an event's probability. Use it with --probability and --outcome."
        )
    return Mode.CONFIDENCE


def _guess_stated(header: Header, unnamed: Header, parameters: Parameters) -> Roles:
    confidence = unnamed.usual(Role.CONFIDENCE)
    probability = unnamed.usual(Role.PROBABILITY)
    is_rare = not confidence and not probability
    if is_rare:
        confidence = unnamed.further(Role.CONFIDENCE)
        probability = unnamed.further(Role.PROBABILITY)
    column = probability or confidence
    if column is None:
        remedy = (
            "Name it with --confidence, with --probability for an event, or with --probabilities "
            "if each class has one."
        )
        raise header.lacks("confidence column", remedy)
    _refuse_inherited_guess(unnamed, column)
    if parameters.outcome or parameters.top_label:
        return {Role.PROBABILITY: column}
    if confidence and probability:
        raise InputError(
            f"{header.file} has two columns that could be audited: "
            f"{quoted([confidence, probability])}. Choose one with --confidence or --probability."
        )
    names_a_decision = parameters.correct or parameters.predicted or parameters.actual
    verdict_names = USUAL_NAMES[Role.CORRECT] | (FURTHER_NAMES[Role.CORRECT] if is_rare else set())
    if confidence or names_a_decision or unnamed.matching(verdict_names):
        return {Role.CONFIDENCE: column}
    if unnamed.usual(Role.PREDICTED) or (is_rare and unnamed.further(Role.PREDICTED)):
        raise InputError(
            f"{header.file}: {column!r} may be the probability of the predicted class or that of "
            f"an event. Say which: --confidence {column} or --probability {column}."
        )
    return {Role.PROBABILITY: column}


def _refuse_inherited_guess(unnamed: Header, column: str) -> None:
    """A document's confidence must not be taken for that of fields which state their own."""
    if column not in unnamed.inherited_columns:
        return
    rivals = [name for name in unnamed.columns if unnamed.is_own(name) and may_be_stated(name)]
    if rivals:
        raise InputError(
            f"{unnamed.file}: {column!r} is the same for all the items of a record, and they have "
            f"{quoted(rivals, 4)} of their own. Say which to audit: --confidence {rivals[0]} or "
            f"--confidence {column}."
        )


def _usual_id(unnamed: Header, roles: Roles) -> tuple[str, ...]:
    stated = roles.get(Role.CONFIDENCE) or roles.get(Role.PROBABILITY) or roles[Role.PROBABILITIES]

    def is_the_decisions_own(column: str) -> bool:
        parent = column.rpartition(".")[0]
        if not parent or leaf_name(column) != "id":
            return True
        return leaf_name(parent) in _WRAPPERS or stated.startswith(f"{parent}.")

    column = unnamed.only([*filter(is_the_decisions_own, unnamed.columns)]).usual(Role.ID)
    return (column,) if column else ()


def _find_truth(unnamed: Header, roles: Roles, given: Roles, mode: Mode) -> None:
    if not mode.states_event and Role.PREDICTED not in roles:
        has_verdicts = Role.CORRECT in given or unnamed.matching(USUAL_NAMES[Role.CORRECT])
        is_needed = Role.ACTUAL in given or not has_verdicts
        # Where it only serves labels and review sheets, two candidates are not worth a question.
        if is_needed or len(unnamed.matching(USUAL_NAMES[Role.PREDICTED])) == 1:
            roles |= _found(Role.PREDICTED, unnamed.usual(Role.PREDICTED))
        has_classes = unnamed.matching(USUAL_NAMES[Role.ACTUAL] | FURTHER_NAMES[Role.ACTUAL])
        is_lacking = is_needed and Role.PREDICTED not in roles
        if is_lacking and (
            Role.ACTUAL in given or (has_classes and not unnamed.usual(Role.OUTCOME))
        ):
            roles |= _found(Role.PREDICTED, unnamed.further(Role.PREDICTED))
    if Role.ACTUAL in given and Role.PREDICTED not in roles:
        what = "column with the predicted class, which --actual needs"
        raise unnamed.lacks(what, "Name it with --predicted.")
    if not given.keys() & TRUTH_ROLES:
        roles |= truth_column(
            unnamed,
            mode,
            has_prediction=Role.PREDICTED in roles,
            classes_first=Role.PREDICTED in given,
        )


def truth_beside_classes(unnamed: Header) -> Roles:
    found = truth_column(unnamed, Mode.CONFIDENCE, has_prediction=True, classes_first=True)
    others = unnamed.matching(TRUE_CLASS_NAMES)
    return {Role.ACTUAL: others[0]} if Role.ACTUAL not in found and len(others) == 1 else found


def _find_details(header: Header, parameters: Parameters) -> dict[Detail, str]:
    details = {}
    for detail in (Detail.QUESTION, Detail.MODEL):
        found = header.matching(USUAL_NAMES[detail])
        if found:
            details[detail] = found[0]
    if parameters.label_time:
        label_time = header.lookup(parameters.label_time, Detail.LABEL_TIME)
    else:
        label_time = header.usual(Detail.LABEL_TIME)
    if label_time:
        details[Detail.LABEL_TIME] = label_time
    return details


def _add_threshold_segments(
    segments: dict[str, str], header: Header, parameters: Parameters, roles: Roles
) -> dict[str, str]:
    """Make a segment of each column of --threshold-for, and return the segment's name for each.

    The predicted class becomes one anyway, even where only class probabilities give it.
    """
    names = {}
    for name in (group.column for group in parameters.threshold_for):
        is_derived = Role.PROBABILITIES in roles and name in (Role.PREDICTED, MOST_PROBABLE_CLASS)
        if is_derived and name not in segments:
            names[name] = roles.get(Role.PREDICTED, name)
            continue
        column = header.require(name, "threshold_for")
        names[name] = next((own for own in segments if segments[own] == column), column)
        if column != roles.get(Role.PREDICTED):
            segments[names[name]] = column
    return names


def _find_segments(
    header: Header, parameters: Parameters, id_columns: tuple[str, ...]
) -> dict[str, str]:
    segments = {name: header.require(name, "by") for name in parameters.by}
    if len(id_columns) == 1 and id_columns[0] in segments.values():
        raise InputError(
            f"--by {id_columns[0]} would put ids in a report that gets passed around. "
            "Choose another column."
        )
    return segments
