"""Decides which column plays which role, from the user's flags and the usual names."""

import re
import unicodedata
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import lru_cache

from calibreport.errors import InputError, did_you_mean, quoted
from calibreport.parameters import Parameters, flag

_USUAL = {
    "confidence": "confidence conf confidence_score stated_confidence confianza certeza",
    "probability": "probability prob proba y_prob probabilidad",
    "correct": "correct is_correct was_correct correcto correcta es_correcto acierto",
    "predicted": "predicted prediction pred pred_label predicted_label predicted_class y_pred prediccion predicho "
    "etiqueta_predicha",
    "actual": "actual true_label actual_label true_class y_true ground_truth truth label labels expect expected "
    "real etiqueta etiqueta_real valor_real",
    "outcome": "outcome happened observed resultado ocurrio",
    "time": "ts timestamp time date datetime date_time created_at decided_at fecha fecha_hora marca_de_tiempo",
    "id": "id decision_id case_id request_id ticket_id uuid identificador id_decision",
    "label_time": "label_time label_ts label_date labelled_at labeled_at reviewed_at fecha_etiqueta fecha_revision",
    # One id may carry a decision for each of these.
    "question": "question question_name pregunta",
    "model": "model model_name llm modelo",
}
USUAL_NAMES = {role: frozenset(names.split()) for role, names in _USUAL.items()}
TRUTH_NAMES = USUAL_NAMES["correct"] | USUAL_NAMES["actual"] | USUAL_NAMES["outcome"]
ROW_NUMBER_NAMES = {"#", "fila", "index", "line", "row", "row_id", "row_number", "unnamed:_0"}
# An id nested under any other name, such as user.id, is that thing's and not the decision's.
_WRAPPERS = {"body", "call", "context", "data", "decision", "meta", "metadata", "payload", "response", "result"}
# The columns that a Jev table derives from each answer.
ANSWER_COLUMNS = ("question", "type", "predicted", "probability", "confidence")
_GIVEN_ROLES = ("confidence", "probability", "correct", "predicted", "actual", "outcome", "time", "id")
_OPTIONAL_ROLES = ("weight", "count", "route_on")


@lru_cache(maxsize=4096)
def normalised(name: str) -> str:
    """A name without its letter case, accents or choice of word separator."""
    letters = "".join(sign for sign in unicodedata.normalize("NFKD", name) if not unicodedata.combining(sign))
    return re.sub(r"[\s_-]+", "_", letters.strip().casefold())


def leaf_name(column: str) -> str:
    return normalised(column.rpartition(".")[2])


def names_that_matter(parameters: Parameters) -> frozenset[str]:
    given = [getattr(parameters, role) for role in (*_GIVEN_ROLES, *_OPTIONAL_ROLES, "label_id", "label_time")]
    given += [*parameters.by, *(column for column, _ in parameters.where)]
    return frozenset(normalised(name) for name in given if name).union(*USUAL_NAMES.values())


@dataclass(frozen=True)
class Header:
    """A file's column names, to look things up in."""

    file: str
    columns: Sequence[str]

    def matching(self, names: Collection[str]) -> list[str]:
        """Columns with one of the normalised names. The shallowest win, except where that could drop outcomes."""
        squeezed = {name.replace("_", "") for name in names}
        found = [
            column
            for column in self.columns
            if squeezed & {normalised(column).replace("_", ""), leaf_name(column).replace("_", "")}
        ]
        depth = min((column.count(".") for column in found), default=0)
        return [column for column in found if column.count(".") == depth or names is USUAL_NAMES["correct"]]

    def lookup(self, name: str, option: str) -> str | None:
        exact = [column for column in self.columns if column == name]
        return self._only(exact or self.matching({normalised(name)}), option)

    def require(self, name: str, option: str) -> str:
        if column := self.lookup(name, option):
            return column
        hint = did_you_mean(name, self.columns)
        raise self.lacks(f"column {name!r}", f"{hint.strip()} Give one of them to {flag(option)}.".strip())

    def usual(self, role: str, option: str | None = None) -> str | None:
        return self._only(self.matching(USUAL_NAMES[role]), option or role)

    def lacks(self, what: str, remedy: str) -> InputError:
        return InputError(f"{self.file} has no {what}. Its columns are {quoted(self.columns)}. {remedy}")

    def _only(self, candidates: list[str], option: str) -> str | None:
        if len(candidates) > 1:
            remedy = f"Choose one with {flag(option)}." if len(set(candidates)) > 1 else "Rename all but one."
            raise InputError(f"{self.file} has several columns that fit {flag(option)}: {quoted(candidates)}. {remedy}")
        return candidates[0] if candidates else None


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
    return f"segment_{position}"


def find_layout(header: Header, parameters: Parameters, *, is_jev: bool, labels_elsewhere: bool) -> Layout:
    given = {role: name for role in (*_GIVEN_ROLES, *_OPTIONAL_ROLES) if (name := getattr(parameters, role))}
    # With --labels, these flags may name a column of the labels file instead.
    elsewhere = {"correct", "actual", "outcome"} if labels_elsewhere else set()
    roles = {
        role: header.require(name, role)
        for role, name in given.items()
        if role not in elsewhere or header.lookup(name, role)
    }
    free = Header(header.file, [column for column in header.columns if column not in roles.values()])
    if "time" not in roles and (column := free.usual("time")):
        roles["time"] = column
    if is_jev:
        roles = {"probability": "probability", "route_on": "confidence", "predicted": "predicted"} | roles
        mode = "jev"
    else:
        mode = _find_stated(header, free, roles, given, parameters)
    stated = roles.get("confidence") or roles["probability"]
    own = [column for column in free.columns if _is_the_decisions_own(column, stated)]
    if "id" not in roles and (column := Header(header.file, own).usual("id")):
        roles["id"] = column
    _find_truth(free, roles, given, is_event=mode in ("event", "top_label"))
    if parameters.labels_only:
        roles = {role: column for role, column in roles.items() if role not in ("correct", "actual", "outcome")}

    by = parameters.by or (("question", "model") if is_jev else ())
    segments = {name: header.require(name, "by") for name in by}
    if roles.get("id") in segments.values():
        raise InputError(
            f"--by {roles['id']} would put ids in a report that gets passed around. Choose another column."
        )
    qualifiers = {role: found[0] for role in ("question", "model") if (found := header.matching(USUAL_NAMES[role]))}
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
    if any(layout.roles.keys() & {"correct", "actual", "outcome"} for layout in layouts):
        return
    layout = layouts[0]
    # With an id, outcomes can still arrive as labels; with no other column, there is nothing to overlook.
    if "id" in layout.roles or layout.mode == "jev" or set(header.columns) <= set(layout.selection.values()):
        return
    options = "--outcome" if layout.mode != "confidence" else "--correct, or with --predicted and --actual"
    raise header.lacks("outcome column", f"Name it with {options}. If outcomes come later, name the id with --id.")


def _is_the_decisions_own(column: str, stated: str) -> bool:
    parent = column.rpartition(".")[0]
    return not parent or leaf_name(column) != "id" or leaf_name(parent) in _WRAPPERS or stated.startswith(f"{parent}.")


def _find_stated(
    header: Header, free: Header, roles: dict[str, str], given: dict[str, str], options: Parameters
) -> str:
    """Add the column of the stated value to `roles`, and return the mode."""
    if not roles.keys() & {"confidence", "probability"}:
        if not {*map(normalised, header.columns)} & (USUAL_NAMES["confidence"] | USUAL_NAMES["probability"]) and any(
            "answers" in column.split(".") for column in header.columns
        ):
            raise InputError(
                f"{header.file} seems to hold raw Jev responses, which are read from JSON. "
                "Save one response a line, as JSON Lines."
            )
        found = {role: column for role in ("confidence", "probability") if (column := free.usual(role))}
        if not found:
            raise header.lacks("confidence column", "Name it with --confidence, or with --probability for an event.")
        says_event = "outcome" in given or options.top_label
        says_decision = given.keys() & {"correct", "predicted", "actual"}
        if len(found) > 1 and not says_event:
            raise InputError(
                f"{header.file} has two columns that could be audited: {quoted(found.values())}. "
                "Choose one with --confidence or --probability."
            )
        column = found.get("probability") or found["confidence"]
        has_decisions = says_decision or free.matching(USUAL_NAMES["correct"])
        if "probability" in found and not says_event and not has_decisions and free.usual("predicted"):
            raise InputError(
                f"{header.file}: {column!r} may be the probability of the predicted class or that of an event. "
                f"Say which: --confidence {column} or --probability {column}."
            )
        roles["probability" if says_event or ("probability" in found and not has_decisions) else "confidence"] = column
    if "confidence" in roles:
        if options.top_label:
            raise InputError("--top-label folds an event's probability. Use it with --probability and --outcome.")
        return "confidence"
    return "top_label" if options.top_label else "event"


def _find_truth(free: Header, roles: dict[str, str], given: dict[str, str], *, is_event: bool) -> None:
    if not is_event and "predicted" not in roles:
        wants_classes = "actual" in given or not ("correct" in given or free.matching(USUAL_NAMES["correct"]))
        if (
            column := free.usual("predicted")
            if wants_classes
            else next(iter(free.matching(USUAL_NAMES["predicted"])), None)
        ):
            roles["predicted"] = column
    if "actual" in given and "predicted" not in roles:
        raise free.lacks("column with the predicted class, which --actual needs", "Name it with --predicted.")
    if not given.keys() & {"correct", "actual", "outcome"}:
        roles |= truth_column(
            free, is_event=is_event, has_prediction="predicted" in roles, classes_first="predicted" in given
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
