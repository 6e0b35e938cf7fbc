"""Decides which column plays which role, from the user's flags and the usual names."""

from collections.abc import Sequence
from dataclasses import dataclass

from calibreport.errors import InputError, quoted
from calibreport.log.columns.names import USUAL_NAMES, Header, leaf_name, normalised
from calibreport.log.decisions.schema import EVENT_MODES
from calibreport.options.parameters import Parameters
from calibreport.origin import TRUTH_ROLES

# An id nested under any other name, such as user.id, is that thing's and not the decision's.
_WRAPPERS = {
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
}
SEGMENT_PREFIX = "segment_"
_GIVEN_ROLES = (
    "confidence",
    "probability",
    "correct",
    "predicted",
    "actual",
    "outcome",
    "time",
    "id",
)
_OPTIONAL_ROLES = ("weight", "count", "route_on")


def _first_named(parameters: Parameters, option: str) -> str | None:
    named: str | tuple[str, ...] | None = getattr(parameters, option)
    return next(iter(named), None) if isinstance(named, tuple) else named


def names_that_matter(parameters: Parameters) -> frozenset[str]:
    given = [
        _first_named(parameters, role)
        for role in (*_GIVEN_ROLES, *_OPTIONAL_ROLES, "label_id", "label_time")
    ]
    given += [*parameters.by, *(column for column, _ in parameters.where)]
    return frozenset(normalised(name) for name in given if name).union(*USUAL_NAMES.values())


@dataclass(frozen=True)
class Layout:
    """How to read one table."""

    mode: str  # As in `Origin`.
    roles: dict[str, str]  # Column by role, as the report lists them.
    segments: dict[str, str]  # Column by the name that the report gives it.
    filters: dict[str, str]  # Column by the name given to --where.
    qualifiers: dict[str, str]  # Columns that tell one id's decisions apart, by alias.

    @property
    def selection(self) -> dict[str, str]:
        """Every column to read, by the alias that the later steps know it under."""
        aliases = {"confidence": "stated", "probability": "stated", "outcome": "correct"}
        return (
            {aliases.get(role, role): column for role, column in self.roles.items()}
            | {segment_alias(at): column for at, column in enumerate(self.segments.values())}
            | {f"where:{name}": column for name, column in self.filters.items()}
            | self.qualifiers
        )


def segment_alias(position: int) -> str:
    return f"{SEGMENT_PREFIX}{position}"


def find_layout(
    header: Header, parameters: Parameters, *, is_jev: bool, labels_elsewhere: bool
) -> Layout:
    given = {
        role: name
        for role in (*_GIVEN_ROLES, *_OPTIONAL_ROLES)
        if (name := _first_named(parameters, role))
    }
    # With --labels, these flags may name a column of the labels file instead.
    elsewhere = TRUTH_ROLES if labels_elsewhere else ()
    roles = {
        role: header.require(name, role)
        for role, name in given.items()
        if role not in elsewhere or header.lookup(name, role)
    }
    free = Header(
        header.file, [column for column in header.columns if column not in roles.values()]
    )
    if "time" not in roles and (column := free.usual("time")):
        roles["time"] = column
    if is_jev:
        roles = {
            "probability": "probability",
            "route_on": "confidence",
            "predicted": "predicted",
        } | roles
        mode = "jev"
    else:
        mode = _find_stated(header, free, roles, given, parameters)
    stated = roles.get("confidence") or roles["probability"]
    own = [column for column in free.columns if _is_the_decisions_own(column, stated)]
    if "id" not in roles and (column := Header(header.file, own).usual("id")):
        roles["id"] = column
    _find_truth(free, roles, given, is_event=mode in EVENT_MODES)
    if parameters.labels_only:
        roles = {role: column for role, column in roles.items() if role not in TRUTH_ROLES}

    by = parameters.by or (("question", "model") if is_jev else ())
    segments = {name: header.require(name, "by") for name in by}
    if roles.get("id") in segments.values():
        raise InputError(
            f"--by {roles['id']} would put ids in a report that gets passed around. Choose another column."
        )
    qualifiers = {
        role: found[0]
        for role in ("question", "model")
        if (found := header.matching(USUAL_NAMES[role]))
    }
    if is_jev:
        qualifiers |= {"question": "question", "kind": "type"}
    elif "id" not in roles:
        qualifiers = {}
    if "id" in roles and (column := _label_time(header, parameters)):
        qualifiers["label_time"] = column
    filters = {name: header.require(name, "where") for name, _ in parameters.where}
    if (parameters.first_day or parameters.last_day) and "time" not in roles:
        raise header.lacks("time column to pick the period by", "Name it with --time.")
    return Layout(mode, roles, segments, filters, qualifiers)


def require_truth(header: Header, layouts: Sequence[Layout]) -> None:
    """Refuse a log whose outcomes are probably there, under a name that was not recognised."""
    if any(layout.roles.keys() & TRUTH_ROLES for layout in layouts):
        return
    layout = layouts[0]
    # With an id, outcomes can still arrive as labels; with no other column, there is nothing to overlook.
    if (
        "id" in layout.roles
        or layout.mode == "jev"
        or set(header.columns) <= set(layout.selection.values())
    ):
        return
    options = (
        "--outcome"
        if layout.mode != "confidence"
        else "--correct, or with --predicted and --actual"
    )
    raise header.lacks(
        "outcome column", f"Name it with {options}. If outcomes come later, name the id with --id."
    )


def _is_the_decisions_own(column: str, stated: str) -> bool:
    parent = column.rpartition(".")[0]
    return (
        not parent
        or leaf_name(column) != "id"
        or leaf_name(parent) in _WRAPPERS
        or stated.startswith(f"{parent}.")
    )


def _find_stated(
    header: Header, free: Header, roles: dict[str, str], given: dict[str, str], options: Parameters
) -> str:
    """Add the column of the stated value to `roles`, and return the mode."""
    if not roles.keys() & {"confidence", "probability"}:
        has_own = {*map(normalised, header.columns)} & (
            USUAL_NAMES["confidence"] | USUAL_NAMES["probability"]
        )
        if not has_own and any("answers" in column.split(".") for column in header.columns):
            raise InputError(
                f"{header.file} seems to hold raw Jev responses, which are read from JSON. "
                "Save one response a line, as JSON Lines."
            )
        found = {
            role: column for role in ("confidence", "probability") if (column := free.usual(role))
        }
        if not found:
            raise header.lacks(
                "confidence column",
                "Name it with --confidence, or with --probability for an event.",
            )
        says_event = "outcome" in given or options.top_label
        says_decision = given.keys() & {"correct", "predicted", "actual"}
        if len(found) > 1 and not says_event:
            raise InputError(
                f"{header.file} has two columns that could be audited: {quoted(found.values())}. "
                "Choose one with --confidence or --probability."
            )
        column = found.get("probability") or found["confidence"]
        has_decisions = says_decision or free.matching(USUAL_NAMES["correct"])
        if (
            "probability" in found
            and not says_event
            and not has_decisions
            and free.usual("predicted")
        ):
            raise InputError(
                f"{header.file}: {column!r} may be the probability of the predicted class or that of an event. "
                f"Say which: --confidence {column} or --probability {column}."
            )
        roles[
            "probability"
            if says_event or ("probability" in found and not has_decisions)
            else "confidence"
        ] = column
    if "confidence" in roles:
        if options.top_label:
            raise InputError(
                "--top-label folds an event's probability. Use it with --probability and --outcome."
            )
        return "confidence"
    return "top_label" if options.top_label else "event"


def _find_truth(
    free: Header, roles: dict[str, str], given: dict[str, str], *, is_event: bool
) -> None:
    if not is_event and "predicted" not in roles:
        # Beside a right-or-wrong column it only serves labels and review sheets, so two candidates are no question.
        is_needed = "actual" in given or not (
            "correct" in given or free.matching(USUAL_NAMES["correct"])
        )
        candidates = free.matching(USUAL_NAMES["predicted"])
        if (is_needed or len(candidates) == 1) and (column := free.usual("predicted")):
            roles["predicted"] = column
    if "actual" in given and "predicted" not in roles:
        raise free.lacks(
            "column with the predicted class, which --actual needs", "Name it with --predicted."
        )
    if not given.keys() & TRUTH_ROLES:
        roles |= truth_column(
            free,
            is_event=is_event,
            has_prediction="predicted" in roles,
            classes_first="predicted" in given,
        )


def truth_column(
    header: Header, *, is_event: bool, has_prediction: bool, classes_first: bool = False
) -> dict[str, str]:
    """The role and column of the ground truth, going by the usual names."""
    if is_event:
        choices = [("outcome", "outcome"), ("outcome", "actual")]
    elif has_prediction:
        choices = [("actual", "actual"), ("actual", "outcome")]
        choices.insert(1 if classes_first else 0, ("correct", "correct"))
    else:
        choices = [("correct", "correct"), ("correct", "outcome")]
    for role, names in choices:
        if column := header.usual(names, role):
            return {role: column}
    return {}


def _label_time(header: Header, parameters: Parameters) -> str | None:
    if parameters.label_time:
        return header.lookup(parameters.label_time, "label_time")
    return header.usual("label_time")
