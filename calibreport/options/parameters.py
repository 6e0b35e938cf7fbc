"""The one definition of the options: flags, settings, notebook parameters and Python keywords.

To add an option, add a field to `Parameters` and run `python tools/generate_options.py`.
"""

import os
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, fields
from datetime import date, timedelta
from enum import StrEnum
from pathlib import Path
from typing import Any, Literal, Self

from calibreport.dates import shift_month, today
from calibreport.errors import InputError, did_you_mean
from calibreport.grades import Verdict
from calibreport.options import parsers
from calibreport.options.addresses import is_url
from calibreport.options.declaration import Group, Option, flag, option
from calibreport.options.group_thresholds import GroupThreshold, as_group_thresholds
from calibreport.options.naming import STANDARD_INPUT, UNNAMED, Series, find_series
from calibreport.options.parsers import Pairs

EXAMPLE_THRESHOLD = 0.85
EXAMPLE_TARGET_ERROR = 0.05
MAX_BINS = 1000
NO_LOG = "No log given. Name one, or set `log` in calibreport.toml (see calibreport init)."
# Stands among the paths for labels that Python handed over, so that no re-run goes without them.
IN_MEMORY = "(in memory)"
# Each level also trips on those before it.
GATE_LEVELS = (Verdict.MISLEADING, Verdict.NEEDS_ATTENTION, Verdict.INCONCLUSIVE)
# Beyond any real cost in any currency, and far from overflowing a sum.
_LARGEST_COST = 1e15
_LONGEST_WAIT = 3650  # Ten years, in days.


class Repeats(StrEnum):
    """How rows that share an id count, where the log cannot tell."""

    KEEP = "keep"  # Every row counts.
    MERGE = "merge"  # They count once.


class Document(StrEnum):
    """A form in which the report is handed to its readers."""

    HTML = "html"
    PDF = "pdf"


@dataclass(frozen=True, eq=False, repr=False)
class Parameters:
    """Validated options. Build one with `Parameters.of(...)`."""

    log: tuple[str, ...] = option(
        Group.LOG,
        "LOG",
        "the log's files, folders, patterns or URLs; - for standard input",
        parsers.many(parsers.as_location),
        (),
        is_path=True,
    )

    each: str | None = option(
        Group.COLUMNS, "PATH", "one decision for each item of this list, or entry of this object"
    )
    confidence: str | None = option(
        Group.COLUMNS, "COL", "confidence that the decision is right", may_be_array=True
    )
    correct: str | None = option(
        Group.COLUMNS, "COL", "whether the decision was right", may_be_array=True
    )
    predicted: str | None = option(
        Group.COLUMNS,
        "COL",
        "the class decided; with --actual, in place of --correct",
        may_be_array=True,
    )
    actual: str | None = option(Group.COLUMNS, "COL", "the true class", may_be_array=True)
    probability: str | None = option(
        Group.COLUMNS, "COL", "probability of an event, in place of --confidence", may_be_array=True
    )
    outcome: str | None = option(
        Group.COLUMNS, "COL", "whether the event happened", may_be_array=True
    )
    probabilities: tuple[str, ...] = option(
        Group.COLUMNS,
        "COLS",
        "a probability for each class: columns (a,b,c or proba_*), a list or an object",
        parsers.as_listed,
        (),
        may_be_array=True,
    )
    classes: tuple[str, ...] = option(
        Group.COLUMNS,
        "A,B,C",
        "the classes of --probabilities, in order; if unset, a list's are 0, 1, 2 and so on",
        parsers.as_listed,
        (),
    )
    positive: str | None = option(
        Group.COLUMNS,
        "VALUE",
        "the outcome that means right, or that the event happened",
        parsers.as_cell_value,
    )
    top_label: bool = option(
        Group.COLUMNS,
        "",
        "audit max(p, 1-p), not the probability as stated",
        parsers.as_switch,
        False,
    )
    time: str | None = option(Group.COLUMNS, "COL", "when the decision was made", may_be_array=True)
    id: tuple[str, ...] = option(
        Group.COLUMNS,
        "COL",
        "the decision's id, for labels and repeated rows; several columns make one id",
        parsers.as_names,
        (),
        is_repeatable=True,
        may_be_array=True,
    )
    repeats: Repeats | None = option(
        Group.COLUMNS,
        "RULE",
        "keep or merge: rows that share an id all count, or count once",
        parsers.one_of(*Repeats),
    )
    cluster: tuple[str, ...] = option(
        Group.COLUMNS,
        "COL",
        "rows that agree on it stand or fall together; if unset, one is searched for",
        parsers.as_names,
        (),
        is_repeatable=True,
        may_be_array=True,
    )
    no_search: bool = option(
        Group.COLUMNS,
        "",
        "look at no column beyond those in use, for causes or for clusters",
        parsers.as_switch,
        False,
    )
    weight: str | None = option(
        Group.COLUMNS, "COL", "the decision's importance", may_be_array=True
    )
    count: str | None = option(
        Group.COLUMNS, "COL", "how many decisions the row stands for", may_be_array=True
    )
    route_on: str | None = option(
        Group.COLUMNS,
        "COL",
        "the value that the threshold applies to, if not the confidence",
        may_be_array=True,
    )
    scale: float | Literal["log"] = option(
        Group.COLUMNS,
        "N",
        "100 for confidences from 0 to 100; log for natural logarithms",
        parsers.as_scale,
        1.0,
    )

    date_format: str | None = option(
        Group.FILES, "FORMAT", "dmy, mdy, ymd or a pattern such as %d/%m/%Y", parsers.as_date_format
    )
    encoding: str | None = option(
        Group.FILES,
        "NAME",
        "for text that is neither Unicode nor Windows-1252",
        parsers.as_encoding,
    )
    sheet: tuple[str, ...] = option(
        Group.FILES,
        "NAME",
        "a workbook sheet that holds the log",
        parsers.as_names,
        (),
        is_repeatable=True,
    )
    query: str | None = option(
        Group.FILES,
        "SQL",
        "the log's rows in a database; it may use :since and :until",
        parsers.as_query,
    )
    max_rejected: float = option(
        Group.FILES,
        "SHARE",
        "stop above this share of unusable rows",
        parsers.number_from(0, 1),
        0.05,
        is_limit=True,
    )

    labels: tuple[str, ...] = option(
        Group.LABELS,
        "FILE",
        "outcomes that came later, joined by id",
        parsers.many(parsers.as_location),
        (),
        is_repeatable=True,
        is_path=True,
    )
    label_id: tuple[str, ...] = option(
        Group.LABELS,
        "COL",
        "the id column of the labels files, one for each --id",
        parsers.as_names,
        (),
        is_repeatable=True,
    )
    label_sheet: tuple[str, ...] = option(
        Group.LABELS,
        "NAME",
        "a workbook sheet that holds the labels",
        parsers.as_names,
        (),
        is_repeatable=True,
    )
    label_query: str | None = option(
        Group.LABELS,
        "SQL",
        "the labels' rows in the database of --labels, or else in the log's",
        parsers.as_query,
    )
    label_time: str | None = option(Group.LABELS, "COL", "when a label was given; the latest wins")
    labels_only: bool = option(
        Group.LABELS, "", "ignore the outcomes in the log itself", parsers.as_switch, False
    )
    levels: Pairs = option(
        Group.LABELS,
        "QUESTION=A,B,C",
        "names of a Jev score's levels, in order",
        parsers.as_pairs,
        (),
        is_repeatable=True,
    )
    as_of: str | None = option(
        Group.LABELS,
        "DAY",
        "the day that --settled-after counts to; if unset, the latest date in the inputs",
        parsers.as_day,
    )
    min_labelled: float | None = option(
        Group.LABELS,
        "SHARE",
        "raise a critical finding below this share of labelled decisions",
        parsers.number_from(0, 1),
        is_limit=True,
    )

    month: str | None = option(Group.EXTRACT, "MONTH", "2026-12, or last", parsers.as_month)
    since: str | None = option(Group.EXTRACT, "DAY", "the first day", parsers.as_day)
    until: str | None = option(Group.EXTRACT, "DAY", "the last day, inclusive", parsers.as_day)
    timezone: str = option(
        Group.EXTRACT, "ZONE", "where days begin and end", parsers.as_timezone, "UTC"
    )
    settled_after: int | None = option(
        Group.EXTRACT,
        "DAYS",
        "only bad news is reported: a decision this old without a label went well",
        parsers.number_from(0, _LONGEST_WAIT, whole=True),
    )
    where: Pairs = option(
        Group.EXTRACT, "COL=VALUE", "keep only these rows", parsers.as_pairs, (), is_repeatable=True
    )

    threshold: float | None = option(
        Group.AUDIT,
        "N",
        f"decisions at or above it go through; if unset, {EXAMPLE_THRESHOLD} as an example",
        parsers.number_from(0, 1),
    )
    threshold_for: tuple[GroupThreshold, ...] = option(
        Group.AUDIT,
        "COL=VALUE:N",
        "that group's own threshold; with :review for :N, it is all reviewed",
        as_group_thresholds,
        (),
        is_repeatable=True,
    )
    pass_below: float | None = option(
        Group.AUDIT,
        "P",
        "for an event, in place of --threshold: cases under it are passed as a no",
        parsers.number_from(0, 1),
    )
    flag_above: float | None = option(
        Group.AUDIT,
        "P",
        "for an event: cases at or over it are flagged as a yes; the rest are reviewed",
        parsers.number_from(0, 1),
    )
    target_error: float | None = option(
        Group.AUDIT,
        "N",
        f"tolerable error rate without review; if unset, {EXAMPLE_TARGET_ERROR} as an example",
        parsers.number_from(1e-6, 0.999),
    )
    bins: int = option(
        Group.AUDIT, "N", "number of buckets", parsers.number_from(1, MAX_BINS, whole=True), 10
    )
    by: tuple[str, ...] = option(
        Group.AUDIT,
        "COL",
        "also audit each value of this column, or each range of its numbers",
        parsers.as_texts,
        (),
        is_repeatable=True,
        may_be_array=True,
    )
    error_cost: float | None = option(
        Group.AUDIT,
        "N",
        "cost of one wrong decision that goes through",
        parsers.number_from(0, _LARGEST_COST),
    )
    review_cost: float | None = option(
        Group.AUDIT, "N", "cost of one review", parsers.number_from(0, _LARGEST_COST)
    )
    ece_limits: tuple[float, float, float] = option(
        Group.AUDIT,
        "A,B,C",
        "ECE that is negligible, acceptable and misleading",
        parsers.as_ece_limits,
        (0.03, 0.05, 0.1),
    )
    fail_on: Verdict | None = option(
        Group.AUDIT,
        "LEVEL",
        "exit 1 on misleading, needs_attention or inconclusive",
        parsers.one_of(*GATE_LEVELS),
        is_limit=True,
    )

    name: str | None = option(
        Group.OUTPUT,
        "NAME",
        "names the folder and links the months; if unset, the log's name without its date",
    )
    title: str | None = option(Group.OUTPUT, "TEXT", "the report's heading")
    cost_unit: str | None = option(
        Group.OUTPUT, "TEXT", "the unit of --error-cost and --review-cost, such as EUR or minutes"
    )
    lang: str = option(
        Group.OUTPUT, "LANG", "en, es or a locale such as es_MX", parsers.as_language, "en"
    )
    format: tuple[Document, ...] = option(
        Group.OUTPUT,
        "FORMATS",
        "html, pdf or both",
        parsers.many(parsers.one_of(*Document), commas=True),
        tuple(Document),
    )
    out: str = option(
        Group.OUTPUT,
        "DIR",
        "where the report folders are",
        parsers.as_path,
        "reports",
        is_path=True,
    )
    organisation: str | None = option(Group.OUTPUT, "TEXT", "shown above the title")
    author: str | None = option(Group.OUTPUT, "TEXT", "shown below the title")
    notes: str | None = option(Group.OUTPUT, "TEXT", "shown on the first page")
    logo: str | None = option(
        Group.OUTPUT, "FILE", "a PNG, JPEG or SVG picture", parsers.as_path, is_path=True
    )
    notebook: str | None = option(
        Group.OUTPUT, "FILE", "your own notebook", parsers.as_path, is_path=True
    )
    template: str | None = option(
        Group.OUTPUT,
        "PATH",
        "your own page template, or folder of templates",
        parsers.as_path,
        is_path=True,
    )
    extra: Mapping[str, Any] = option(
        Group.OUTPUT,
        "NAME=VALUE",
        "a parameter for your notebook",
        parsers.as_extra,
        {},
        is_repeatable=True,
    )
    timeout: int = option(
        Group.OUTPUT,
        "SECONDS",
        "time limit for each notebook cell",
        parsers.number_from(1, 1e6, whole=True),
        600,
    )

    synthetic: bool = option(
        Group.INTERNAL, "", "audit the generated demo log", parsers.as_switch, False
    )
    rerun_of: str | None = option(
        Group.INTERNAL, "FOLDER", "the audit that this one repeats", parsers.as_path, is_path=True
    )

    @classmethod
    def of(cls, *layers: Mapping[str, Any]) -> Self:
        """Validate layers of options, each overriding those before it. `None` means not given."""
        merged: dict[str, Any] = {}
        for layer in layers:
            given = _parsed(layer)
            for name in displaced_by(set(given)):
                merged.pop(name, None)
            # The extra parameters are overridden one by one, not as a whole.
            given["extra"] = merged.get("extra", {}) | given.get("extra", {})
            merged |= given
        if merged.get("month") == "last":
            merged["month"] = _last_month(merged.get("timezone", OPTIONS["timezone"].default))
        parameters = cls(**merged)
        parameters._check_together()
        return parameters

    @classmethod
    def from_notebook(cls, variables: Mapping[str, Any]) -> Self:
        """The options among a notebook's variables. With no log, the synthetic one stands in."""
        options = {name: variables.get(name) for name in OPTIONS}
        if options["log"] or options["synthetic"] or variables.get("saved_tally"):
            return cls.of(options)
        return cls.of(DEMO, cls.of(options).chosen())

    def _check_together(self) -> None:
        if self.since and self.until and self.since > self.until:
            raise InputError(f"--since {self.since} comes after --until {self.until}; swap them.")
        for name in self.extra.keys() & OPTIONS.keys():
            raise InputError(
                f"--extra {name} is one of calibreport's own options. Give it as {flag(name)}."
            )
        if self.as_of and self.settled_after is None:
            raise InputError("--as-of is the day that --settled-after counts from; give both.")
        if (self.error_cost is None) != (self.review_cost is None):
            raise InputError("--error-cost and --review-cost work as a pair; give both.")
        if self.has_cut_offs:
            self._check_cut_offs()

    def _check_cut_offs(self) -> None:
        low, high = self.pass_below, self.flag_above
        if low is not None and high is not None and low > high:
            raise InputError(
                f"--pass-below {low:g} is over --flag-above {high:g}, so a case between them would "
                "be both passed and flagged. Swap them, or give both the same value."
            )
        conflicts = {
            "top_label": "it folds the two sides of an event into one",
            "route_on": "cut-offs apply to the probability itself",
            "threshold_for": "groups have no cut-offs of their own",
            "error_cost": "a missed event and a false alarm do not have one cost",
        }
        for name, reason in conflicts.items():
            if getattr(self, name) != OPTIONS[name].default:
                raise InputError(
                    f"{flag(name)} cannot be used with --pass-below or --flag-above: {reason}. "
                    "Leave it out, or use --threshold in place of the cut-offs."
                )

    def to_dict(self) -> dict[str, Any]:
        """Every option, as plain JSON values that `of` takes back."""
        return {name: _plain(value) for name, value in vars(self).items()}

    def chosen(self) -> dict[str, Any]:
        """As `to_dict`, but only the options that differ from their defaults."""
        defaults = Parameters().to_dict()
        return {name: value for name, value in self.to_dict().items() if value != defaults[name]}

    def reading_options(self) -> dict[str, Any]:
        """The options that shape a Tally. Files go by name, since a run makes paths absolute."""
        groups = (Group.COLUMNS, Group.FILES, Group.LABELS, Group.EXTRACT)
        options = {
            name: value
            for name, value in self.to_dict().items()
            if OPTIONS[name].group in groups and not OPTIONS[name].is_limit
        }
        options["labels"] = [Path(path).absolute().name for path in self.labels]
        return options | {
            "by": list(self.by),
            "bins": self.bins,
            "threshold": self.applied_threshold,
            "threshold_for": sorted(map(str, self.threshold_for)),
            "pass_below": self.pass_below,
            "flag_above": self.flag_above,
        }

    def __repr__(self) -> str:
        return f"Parameters.of({self.chosen()!r})"

    @property
    def has_labels(self) -> bool:
        return bool(self.labels or self.label_query)

    @property
    def names_stated(self) -> bool:
        """Whether the user said which column holds what the system stated."""
        return bool(self.confidence or self.probability or self.probabilities)

    @property
    def has_cut_offs(self) -> bool:
        return self.pass_below is not None or self.flag_above is not None

    @property
    def is_routing_given(self) -> bool:
        """Whether the user said what skips review. If not, the threshold is only an example."""
        return self.threshold is not None or self.has_cut_offs

    @property
    def applied_threshold(self) -> float | None:
        """None where cut-offs take its place."""
        if self.has_cut_offs:
            return None
        return EXAMPLE_THRESHOLD if self.threshold is None else self.threshold

    @property
    def applied_target_error(self) -> float:
        return EXAMPLE_TARGET_ERROR if self.target_error is None else self.target_error

    @property
    def first_day(self) -> date | None:
        text = f"{self.month}-01" if self.month else self.since
        return date.fromisoformat(text) if text else None

    @property
    def last_day(self) -> date | None:
        if self.month:
            return date.fromisoformat(f"{shift_month(self.month, 1)}-01") - timedelta(days=1)
        return date.fromisoformat(self.until) if self.until else None

    @property
    def series(self) -> Series | None:
        """The monthly audits that share a history with this one. Unnamed data has none."""
        return find_series(self.name, self.log, self.month, self.out, self.query)

    @property
    def audit_name(self) -> str:
        series = self.series
        return series.name if series else UNNAMED


OPTIONS = {field.name: Option(field.name, **field.metadata) for field in fields(Parameters)}
DEMO = {
    "synthetic": True,
    "name": "demo",
    "month": "2026-12",
    "threshold": 0.85,
    "target_error": 0.05,
    "by": "queue",
}
_CLASS_OPTIONS = {"probabilities", "classes"}
# Two ways to say one thing. A layer may use only one, which displaces the other from those before.
_ALTERNATIVES = [
    ({"month"}, {"since", "until"}),
    ({"confidence", "correct", "predicted", "actual"}, {"probability", "outcome"}),
    (_CLASS_OPTIONS, {"confidence", "probability", "outcome"}),
    ({"correct"}, {"actual"}),
    ({"threshold"}, {"pass_below", "flag_above"}),
    ({"log"}, {"synthetic"}),
]


def anchored(options: Mapping[str, Any], folder: Path) -> dict[str, Any]:
    """Make every path among the options absolute, taking relative ones from `folder`."""

    def anchor(path: str) -> str:
        if path in (STANDARD_INPUT, IN_MEMORY) or is_url(path):
            return path
        # Unlike pathlib's, this leaves a name such as ~draft.csv alone.
        return str(folder.absolute() / os.path.expanduser(path))  # noqa: PTH111

    result = dict(options)
    for name, value in _parsed(options).items():
        if OPTIONS[name].is_path:
            result[name] = anchor(value) if isinstance(value, str) else [*map(anchor, value)]
    return result


def as_chosen(stored: Mapping[str, Any]) -> dict[str, Any]:
    """Stored options, spelt as `Parameters.chosen` spells them, so that the two can be compared.

    An option that this release does not know, or a value that it refuses, stays as it is.
    """
    options = dict(stored)
    for name in stored.keys() & OPTIONS.keys():
        with suppress(InputError):
            options[name] = _plain(OPTIONS[name].parse(stored[name]))
        if stored[name] is None or options[name] == _plain(OPTIONS[name].default):
            del options[name]
    return options


def require_output_options(given: Iterable[str], result: str, function: str) -> None:
    """Saving a `result` can change only how it is written."""
    for name in given:
        if name not in OPTIONS or OPTIONS[name].group is not Group.OUTPUT:
            raise InputError(
                f"{name} changes the {result} itself. Pass it to calibreport.{function}()."
            )


def _parsed(layer: Mapping[str, Any]) -> dict[str, Any]:
    """The options that a layer gives, each checked by itself."""
    given = {}
    for name, value in layer.items():
        if name not in OPTIONS:
            raise InputError(f"Unknown option {name!r}.{did_you_mean(name, OPTIONS)}")
        # The notebook always sets both of these alternatives, and one of them is empty.
        is_empty_source = name in ("log", "synthetic") and not value
        if value is not None and not is_empty_source:
            given[name] = OPTIONS[name].parse(value)
    # It sets these too, and when they are empty they exclude no other option.
    return {name: value for name, value in given.items() if value or name not in _CLASS_OPTIONS}


def displaced_by(given: set[str]) -> set[str]:
    """The options of earlier layers that give way to their alternatives among `given`."""
    displaced: set[str] = set()
    for one, other in _ALTERNATIVES:
        if one & given and other & given:
            first, second = flag(min(one & given)), flag(min(other & given))
            raise InputError(f"{first} and {second} cannot be used together; keep one.")
        if one & given:
            displaced |= other
        if other & given:
            displaced |= one
    return displaced


def _last_month(timezone: str) -> str:
    return shift_month(f"{today(timezone):%Y-%m}", -1)


def _plain(value: Any) -> Any:
    """A parsed value as JSON and the notebook hold it."""
    if isinstance(value, tuple):
        return ["=".join(item) if isinstance(item, tuple) else _plain(item) for item in value]
    if isinstance(value, GroupThreshold):
        return str(value)
    return value.value if isinstance(value, StrEnum) else value
