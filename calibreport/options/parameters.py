"""The one definition behind the flags, the TOML file, the notebook's parameters and the Python keywords."""

import os
import re
from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from datetime import date, timedelta
from pathlib import Path
from typing import Any, Self

from calibreport.dates import shift_month, today
from calibreport.errors import InputError, did_you_mean, quoted
from calibreport.options import parsers
from calibreport.options.parsers import Pairs, Parser

EXAMPLE_THRESHOLD = 0.85
EXAMPLE_TARGET_ERROR = 0.05
MAX_BINS = 1000
STANDARD_INPUT = "-"
NO_LOG = "No log given. Name one, or set `log` in calibreport.toml (see calibreport init)."
# Each level also trips on those before it.
GATE_LEVELS = ("misleading", "needs_attention", "inconclusive")


def _option(
    group: str,
    placeholder: str,
    help: str,
    parser: Parser = parsers.as_text,
    default: Any = None,
    **traits: bool,
) -> Any:
    """Declare an option. Its traits: `repeat` (the flag may be given many times) and `path` (it names a file)."""
    metadata = {"group": group, "placeholder": placeholder, "help": help, "parse": parser, **traits}
    return field(default_factory=lambda: default, metadata=metadata)


COLUMNS, FILES, LABELS, EXTRACT, AUDIT, OUTPUT = (
    "columns",
    "file formats",
    "labels",
    "extract",
    "audit",
    "output",
)
UNLISTED = "unlisted"


@dataclass(frozen=True, eq=False, repr=False)
class Parameters:
    """Validated options. Build one with `Parameters.of(...)`."""

    log: tuple[str, ...] = _option(
        UNLISTED,
        "LOG",
        "files, folders or patterns; - for standard input",
        parsers.many(parsers.as_path),
        (),
        path=True,
    )

    confidence: str | None = _option(COLUMNS, "COL", "confidence that the decision is right")
    correct: str | None = _option(COLUMNS, "COL", "whether the decision was right")
    predicted: str | None = _option(
        COLUMNS, "COL", "the class decided; with --actual, in place of --correct"
    )
    actual: str | None = _option(COLUMNS, "COL", "the true class")
    probability: str | None = _option(
        COLUMNS, "COL", "probability of an event, in place of --confidence"
    )
    outcome: str | None = _option(COLUMNS, "COL", "whether the event happened")
    top_label: bool = _option(
        COLUMNS, "", "audit max(p, 1-p), not the probability as stated", parsers.as_switch, False
    )
    time: str | None = _option(COLUMNS, "COL", "when the decision was made")
    id: str | None = _option(COLUMNS, "COL", "the decision's id, for labels and repeated rows")
    weight: str | None = _option(COLUMNS, "COL", "the decision's importance")
    count: str | None = _option(COLUMNS, "COL", "how many decisions the row stands for")
    route_on: str | None = _option(
        COLUMNS, "COL", "the value that the threshold applies to, if not the confidence"
    )
    scale: float = _option(
        COLUMNS, "N", "100 for confidences from 0 to 100", parsers.number_from(1, 1e6), 1.0
    )

    date_format: str | None = _option(
        FILES, "FORMAT", "dmy, mdy, ymd or a pattern such as %d/%m/%Y", parsers.as_date_format
    )
    encoding: str | None = _option(
        FILES, "NAME", "for text that is neither Unicode nor Windows-1252", parsers.as_encoding
    )
    sheet: str | None = _option(FILES, "NAME", "the workbook sheet that holds the log")
    max_rejected: float = _option(
        FILES, "SHARE", "stop above this share of unusable rows", parsers.number_from(0, 1), 0.05
    )

    labels: tuple[str, ...] = _option(
        LABELS,
        "FILE",
        "outcomes that came later, joined by id",
        parsers.many(parsers.as_path),
        (),
        repeat=True,
        path=True,
    )
    label_id: str | None = _option(LABELS, "COL", "the id column of the labels files")
    label_sheet: str | None = _option(LABELS, "NAME", "the workbook sheet that holds the labels")
    label_time: str | None = _option(LABELS, "COL", "when a label was given; the latest wins")
    labels_only: bool = _option(
        LABELS, "", "ignore the outcomes in the log itself", parsers.as_switch, False
    )
    levels: Pairs = _option(
        LABELS,
        "QUESTION=A,B,C",
        "names of a Jev score's levels, in order",
        parsers.as_pairs,
        (),
        repeat=True,
    )
    min_labelled: float | None = _option(
        LABELS,
        "SHARE",
        "raise a critical finding below this share of labelled decisions",
        parsers.number_from(0, 1),
    )

    month: str | None = _option(EXTRACT, "MONTH", "2026-12, or last", parsers.as_month)
    since: str | None = _option(EXTRACT, "DAY", "the first day", parsers.as_day)
    until: str | None = _option(EXTRACT, "DAY", "the last day, inclusive", parsers.as_day)
    timezone: str = _option(EXTRACT, "ZONE", "where days begin and end", parsers.as_timezone, "UTC")
    where: Pairs = _option(
        EXTRACT, "COL=VALUE", "keep only these rows", parsers.as_pairs, (), repeat=True
    )

    threshold: float | None = _option(
        AUDIT,
        "N",
        "decisions at or above it go through; if unset, 0.85 as an example",
        parsers.number_from(0, 1),
    )
    target_error: float | None = _option(
        AUDIT,
        "N",
        "tolerable error rate among them; if unset, 0.05 as an example",
        parsers.number_from(1e-6, 0.999),
    )
    bins: int = _option(
        AUDIT, "N", "number of buckets", parsers.number_from(1, MAX_BINS, whole=True), 10
    )
    by: tuple[str, ...] = _option(
        AUDIT,
        "COL",
        "also audit each value of this column",
        parsers.many(parsers.as_text),
        (),
        repeat=True,
    )
    error_cost: float | None = _option(
        AUDIT, "N", "cost of one wrong decision that goes through", parsers.number_from(0, 1e15)
    )
    review_cost: float | None = _option(
        AUDIT, "N", "cost of one review", parsers.number_from(0, 1e15)
    )
    ece_limits: tuple[float, float, float] = _option(
        AUDIT,
        "A,B,C",
        "ECE that is negligible, acceptable and misleading",
        parsers.as_ece_limits,
        (0.03, 0.05, 0.1),
    )
    fail_on: str | None = _option(
        AUDIT,
        "LEVEL",
        "exit 1 on misleading, needs_attention or inconclusive",
        parsers.one_of(*GATE_LEVELS),
    )

    name: str | None = _option(
        OUTPUT, "NAME", "names the folder and links the months; if unset, the log's name"
    )
    title: str | None = _option(OUTPUT, "TEXT", "the report's heading")
    lang: str = _option(OUTPUT, "LANG", "en or es", parsers.as_language, "en")
    format: tuple[str, ...] = _option(
        OUTPUT,
        "FORMATS",
        "html, pdf or both",
        parsers.many(parsers.one_of("html", "pdf"), commas=True),
        ("html", "pdf"),
    )
    out: str = _option(
        OUTPUT, "DIR", "where the report folders are", parsers.as_path, "reports", path=True
    )
    organisation: str | None = _option(OUTPUT, "TEXT", "shown above the title")
    author: str | None = _option(OUTPUT, "TEXT", "shown below the title")
    notes: str | None = _option(OUTPUT, "TEXT", "shown on the first page")
    logo: str | None = _option(
        OUTPUT, "FILE", "a PNG, JPEG or SVG picture", parsers.as_path, path=True
    )
    notebook: str | None = _option(OUTPUT, "FILE", "your own notebook", parsers.as_path, path=True)
    template: str | None = _option(
        OUTPUT, "PATH", "your own page template, or folder of templates", parsers.as_path, path=True
    )
    extra: Mapping[str, Any] = _option(
        OUTPUT, "NAME=VALUE", "a parameter for your notebook", parsers.as_extra, {}, repeat=True
    )
    timeout: int = _option(
        OUTPUT,
        "SECONDS",
        "time limit for each notebook cell",
        parsers.number_from(1, 1e6, whole=True),
        600,
    )

    synthetic: bool = _option(
        UNLISTED, "", "audit the generated demo log", parsers.as_switch, False
    )
    rerun_of: str | None = _option(
        UNLISTED, "FOLDER", "the audit that this one repeats", parsers.as_path, path=True
    )

    @classmethod
    def of(cls, *layers: Mapping[str, Any]) -> Self:
        """Validate layers of options, each overriding those before it. `None` means not given."""
        merged: dict[str, Any] = {}
        for layer in layers:
            given = {
                name: parse_option(name, value)
                for name, value in layer.items()
                if _is_given(name, value)
            }
            for one, other in _ALTERNATIVES:
                if one & given.keys() and other & given.keys():
                    first, second = min(one & given.keys()), min(other & given.keys())
                    raise InputError(
                        f"{flag(first)} and {flag(second)} cannot be used together; keep one."
                    )
                replaced = other if one & given.keys() else one if other & given.keys() else set()
                merged = {name: value for name, value in merged.items() if name not in replaced}
            merged |= given | {"extra": {**merged.get("extra", {}), **given.get("extra", {})}}
        if merged.get("month") == "last":
            merged["month"] = _last_month(merged.get("timezone", "UTC"))
        parameters = cls(**merged)
        parameters._check_together()
        return parameters

    @classmethod
    def from_notebook(cls, variables: Mapping[str, Any]) -> Self:
        """Collect the options from a notebook's variables. With no log, the synthetic demo stands in."""
        options = {name: variables.get(name) for name in NAMES}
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
        if (self.error_cost is None) != (self.review_cost is None):
            raise InputError("--error-cost and --review-cost work as a pair; give both.")

    def to_dict(self) -> dict[str, Any]:
        """Every option, as plain JSON values that `of` takes back."""
        return {name: _plain(value) for name, value in vars(self).items()}

    def chosen(self) -> dict[str, Any]:
        """As `to_dict`, but only the options that differ from their defaults."""
        defaults = Parameters().to_dict()
        return {name: value for name, value in self.to_dict().items() if value != defaults[name]}

    def __repr__(self) -> str:
        return f"Parameters.of({self.chosen()!r})"

    @property
    def applied_threshold(self) -> float:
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
    def audit_name(self) -> str:
        """The name, or else the first log's without a trailing date, so that monthly exports share a history."""
        if self.name or not self.log or self.log[0] == STANDARD_INPUT:
            return self.name or "audit"
        stem = re.sub(
            r"(?i)(\.[a-z]+)?(\.gz)?$", "", parsers.as_text(Path(self.log[0]).name), count=1
        )
        return re.sub(r"[-_. ]*((19|20)\d\d([-_.]?(\d\d|\*)){1,2}|\*+)$", "", stem) or "audit"


OPTIONS = {option.name: option.metadata for option in fields(Parameters)}
NAMES = tuple(OPTIONS)
DEMO = {
    "synthetic": True,
    "name": "demo",
    "month": "2026-12",
    "threshold": 0.85,
    "target_error": 0.05,
    "by": "queue",
}
_ALTERNATIVES = [
    ({"month"}, {"since", "until"}),
    ({"confidence", "correct", "predicted", "actual"}, {"probability", "outcome"}),
    ({"correct"}, {"actual"}),
    ({"log"}, {"synthetic"}),
]


def flag(name: str) -> str:
    return "--" + name.replace("_", "-")


def parse_option(name: str, value: Any) -> Any:
    try:
        return OPTIONS[name]["parse"](value)
    except ValueError as expected:
        raise InputError(f"{flag(name)} must be {expected}; got {quoted([value])}.") from None


def anchored(options: Mapping[str, Any], folder: Path) -> dict[str, Any]:
    """Make every path among the options absolute, taking relative ones from `folder`."""

    def anchor(path: str) -> str:
        return path if path == STANDARD_INPUT else str(folder.absolute() / os.path.expanduser(path))  # noqa: PTH111

    result = dict(options)
    for name, value in options.items():
        if _is_given(name, value) and OPTIONS[name].get("path"):
            paths = parse_option(name, value)
            result[name] = (
                anchor(paths) if isinstance(paths, str) else [anchor(path) for path in paths]
            )
    return result


def _last_month(timezone: str) -> str:
    return shift_month(f"{today(timezone):%Y-%m}", -1)


def _is_given(name: str, value: Any) -> bool:
    if name not in OPTIONS:
        raise InputError(f"Unknown option {name!r}.{did_you_mean(name, NAMES)}")
    return value is not None and not (name in ("log", "synthetic") and not value)


def _plain(value: Any) -> Any:
    if isinstance(value, tuple):
        return ["=".join(item) if isinstance(item, tuple) else item for item in value]
    return value
