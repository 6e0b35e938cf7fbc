"""Refuses an extract that is empty, or that has too many rows which cannot be used."""

from collections.abc import Iterable, Mapping, Sequence

import polars as pl

from calibreport.dates import day_of
from calibreport.errors import InputError, quoted
from calibreport.log.checks.stated import scale_advice
from calibreport.log.columns.layout import Layout
from calibreport.log.counting.account import Account
from calibreport.log.decisions.schema import Status
from calibreport.log.decisions.screening import GARBLED
from calibreport.log.decisions.vocabulary import as_words, ask_for_missing_outcome
from calibreport.options.declaration import flag
from calibreport.options.parameters import Parameters
from calibreport.origin import Fault, Role
from calibreport.statistics.proportions import differ

_ALWAYS_TOLERATED = 3
_REMEDIES = {
    Fault.FAILED_CALL: "the call has no answers",
    Fault.NO_RESPONSE: "the record has neither an error nor a response like those of the others",
    Fault.NO_VERDICT: "the answer is of a type that is neither right nor wrong",
    Fault.NO_PROBABILITY: "the answer has no probabilities (a language model sends them if it is "
    "called with logprobs=true; for a confidence that it states, see --confidence)",
    Fault.REFUSAL: "the model refused to answer",
    Fault.CUT_OFF: "the answer was cut off (raise the call's limit on tokens)",
    Fault.FILTERED: "a content filter stopped the answer",
    Fault.NO_ANSWER: "the answer is empty, calls a tool, or is not JSON with a single value in "
    "the field that --predicted names",
    Fault.OTHER_TOKENS: "the tokens do not spell the answer (keep the text as it came, and the "
    "bytes of each token)",
    Fault.UNLIKELY_TOKEN: "a token of the answer has -9999 in place of its log-probability",
    Fault.NO_ITEMS: "the record has no items at the path of --each, or the item is empty",
    Fault.BAD_LINE: "the line is not a JSON record, or its response is malformed",
    Fault.EXTRA_FIELDS: (
        "the row has more fields than the header (quote values that hold the separator)"
    ),
    Fault.BAD_TIME: "the time is missing or unreadable (see --time and --date-format)",
    Fault.BAD_CONFIDENCE: "the confidence is missing or not a number (see --confidence; for a "
    "list, --probabilities)",
    Fault.OUT_OF_RANGE: "the confidence is not between 0 and 1",
    Fault.BAD_SUM: "the class probabilities do not sum to 1 (--probabilities divides them by "
    "their sum; if they are only the top few, export the top one in a column of its own)",
    Fault.BAD_PROBABILITIES: "the class probabilities are missing, negative, all 0, or not as many "
    "as --classes (for logarithms or logits, add --scale log)",
    Fault.UNKNOWN_CLASS: "the predicted class is missing, or is none of those that have a "
    "probability (name a list's entries with --classes, or leave out --predicted)",
    Fault.BAD_ROUTE: "the --route-on value is not a number on the same scale as the confidence",
    Fault.BAD_WEIGHT: "the weight is missing, negative or not a number",
    Fault.BAD_COUNT: "the count is not a whole number of 0 or more",
    Fault.BAD_OUTCOME: "the outcome is neither of the two (write it as one of them, or blank it if "
    "it means “not checked”; for classes, use --predicted and --actual)",
    Fault.NO_PREDICTION: "the predicted class is missing",
    Fault.UNKNOWN_LEVEL: "the label is none of the answer's levels (give their names in order, as "
    "in --levels urgency=low,normal,high)",
    Fault.CONTRADICTION: "the outcomes of one id contradict each other (with a --label-time column "
    "the latest wins; if they are different decisions, see --id and --repeats keep)",
    Fault.SHARED_LABEL: "one label fits several decisions with this id (name each column that "
    "tells them apart, as in {id_flags}, and have it in the labels too; if they are retries of "
    "one decision, give --repeats merge; if one true class or event holds for all the rows of an "
    "id, give --repeats keep)",
}

Places = Mapping[Fault, Sequence[tuple[str, int]]]


def check_times(account: Account, layout: Layout, parameters: Parameters, log_name: str) -> None:
    """A column that the user named as the time must mostly be one."""
    extract = account.of(Status.USED)
    written = [value for value in account.quoted(Fault.BAD_TIME) if value.strip()]
    if parameters.time and written and extract.total("undated") > extract.total() / 2:
        raise InputError(
            f"{log_name}: {layout.roles[Role.TIME]!r} holds values such as {quoted(written[:3])}, "
            "which are not dates. Give their pattern with --date-format, name another column "
            f"with --time, or compare them as groups with --by {layout.roles[Role.TIME]} and no "
            "--time."
        )


def check_outcomes(
    account: Account,
    by_file: Mapping[str, Sequence[int | str]],
    log_name: str,
    positive: str | None,
) -> None:
    """The extract, or one file's part of it, may lack an outcome that the whole log has.

    `by_file` gives each file's outcomes, and the text of its values that are none.
    """
    extract = account.of(Status.USED)
    whole: list[int | str] = [*account.quoted(Fault.BAD_OUTCOME)]
    whole += [outcome for outcome, amount in enumerate(("zeros", "ones")) if extract.total(amount)]
    for name, values in (*by_file.items(), (log_name, whole)):
        unknown = pl.Series([value for value in values if isinstance(value, str)], dtype=pl.String)
        outcomes = [value for value in values if isinstance(value, int)]
        if len(unknown):
            ask_for_missing_outcome(outcomes, as_words(unknown), name, positive)


def check_yes_or_no_labels(account: Account, log_name: str) -> None:
    """An answer's label is compared with the answer, so --positive cannot explain it."""
    unknown = account.left_out(Fault.BAD_OUTCOME).total()
    used = account.of(Status.USED)
    if unknown and (unknown > _ALWAYS_TOLERATED or not used.total("ones") * used.total("zeros")):
        raise InputError(
            f"{log_name} labels a yes-or-no question with "
            f"{quoted(account.quoted(Fault.BAD_OUTCOME)[:3])}. Write its true answers as yes "
            "and no, and leave blank those that nobody checked."
        )


def check_rows(
    account: Account,
    places: Places,
    filter_values: Iterable[tuple[str, str]],
    layout: Layout,
    parameters: Parameters,
    log_name: str,
) -> None:
    counts = account.fault_counts()
    used = round(account.of(Status.USED).total())
    if not used and not counts:
        raise _empty_extract(account, filter_values, parameters, log_name)
    rejected = {fault: n for fault, n in counts.items() if fault.is_rejected}
    tolerated = parameters.max_rejected * (used + sum(rejected.values()))
    if used and sum(rejected.values()) <= max(_ALWAYS_TOLERATED, tolerated):
        return

    unusable = rejected if used else counts
    total = sum(unusable.values())
    lines = [f"{total:,} of {total + used:,} rows in {log_name} cannot be used:"]
    columns = [*layout.id_columns, layout.roles.get(Role.TIME, "COLUMN")]
    id_flags = " ".join(f"--id {column}" for column in dict.fromkeys(columns))
    for fault, n in unusable.items():
        parts = [f"  {n:,}: {_REMEDIES[fault].format(id_flags=id_flags)}"]
        if account.quoted(fault):
            parts.append(f"For example: {quoted(account.quoted(fault)[:3])}")
        if places.get(fault):
            parts.append(
                "First: " + "; ".join(f"{file} line {line}" for file, line in places[fault])
            )
        lines.append(". ".join(parts))
    lines.append(scale_advice(account, parameters.scale) or _way_on(account, list(unusable)))
    raise InputError("\n".join(lines))


def _way_on(account: Account, faults: list[Fault]) -> str:
    """Auditing the rest is advised only where the log shows that the rest is like the whole."""
    kept, lost = account.of(Status.USED), account.left_out(*faults)
    if not kept.total():
        return "Correct these rows."
    outcomes_unknown = lost.total("unreadable") > 0 or any(fault in GARBLED for fault in faults)
    # Values out of range are cut from one end of the scale, whatever their outcomes.
    is_selective = Fault.OUT_OF_RANGE in faults or Fault.BAD_SUM in faults
    outcomes = [(rows.total("ones"), rows.total("zeros")) for rows in (kept, lost)]
    if outcomes_unknown or is_selective or differ(*outcomes):
        return (
            "Correct these rows. They may differ from the rest, so leaving them out would bias "
            "the audit."
        )
    return "Correct these rows, or audit the rest with a higher --max-rejected."


def _empty_extract(
    account: Account,
    filter_values: Iterable[tuple[str, str]],
    parameters: Parameters,
    log_name: str,
) -> InputError:
    chosen = parameters.chosen()
    asked = [
        f"{flag(name)} {chosen[name]}"
        for name in ("month", "since", "until", "settled_after", "as_of")
        if name in chosen
    ]
    asked += [f"--where {pair}" for pair in chosen.get("where", [])]
    sentences = [f"No decision in {log_name} fits {' '.join(asked)}."]
    days = account.span("first_day", "last_day")
    if days:
        sentences.append(f"The log covers {day_of(int(days[0]))} to {day_of(int(days[1]))}.")
    values: dict[str, list[str]] = {}
    for name, value in sorted(filter_values):
        values.setdefault(name, []).append(value)
    sentences += [f"{name} has values such as {quoted(seen, 8)}." for name, seen in values.items()]
    return InputError(" ".join([*sentences, "Choose another extract."]))
