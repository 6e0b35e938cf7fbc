"""The keywords of `audit` and `Audit.save`, spelt out for editors and `help`.

tools/generate_options.py writes this file from `Parameters` and auditing.py. Do not edit it.
"""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from datetime import date
from os import PathLike
from typing import TYPE_CHECKING, Any, Literal, Protocol

if TYPE_CHECKING:
    import polars as pl

    from calibreport.api.auditing import Audit
    from calibreport.pipeline.run import SavedReport


class SupportsArray(Protocol):
    def __array__(self) -> Any: ...


# A list, a numpy array, or a pandas, Polars or Arrow series.
Array = Collection[Any] | SupportsArray
# A dataframe, an Arrow table or stream, a DuckDB relation, a dict of columns or a list of records.
Data = Any


def audit(
    data: Any = None,
    truth: Array | None = None,
    /,
    *,
    config: str | PathLike[str] | None = None,
    log: str | PathLike[str] | Sequence[str | PathLike[str]] | None = None,
    each: str | None = None,
    confidence: str | Array | None = None,
    correct: str | Array | None = None,
    predicted: str | Array | None = None,
    actual: str | Array | None = None,
    probability: str | Array | None = None,
    outcome: str | Array | None = None,
    probabilities: str | Collection[object] | Array | None = None,
    classes: str | Collection[object] | None = None,
    positive: str | float | bool | None = None,
    top_label: bool | None = False,
    time: str | Array | None = None,
    id: str | Sequence[str] | Array | Mapping[str, Array] | None = None,
    repeats: Literal["keep", "merge"] | None = None,
    cluster: str | Sequence[str] | Array | Mapping[str, Array] | None = None,
    no_search: bool | None = False,
    weight: str | Array | None = None,
    count: str | Array | None = None,
    route_on: str | Array | None = None,
    scale: float | Literal["log"] | None = 1.0,
    date_format: str | None = None,
    encoding: str | None = None,
    sheet: str | Sequence[str] | None = None,
    query: str | None = None,
    max_rejected: float | None = 0.05,
    labels: str | PathLike[str] | Sequence[str | PathLike[str]] | Data | None = None,
    label_id: str | Sequence[str] | None = None,
    label_sheet: str | Sequence[str] | None = None,
    label_query: str | None = None,
    label_time: str | None = None,
    labels_only: bool | None = False,
    levels: str | Sequence[str] | Mapping[str, object] | None = None,
    as_of: str | date | None = None,
    min_labelled: float | None = None,
    month: str | None = None,
    since: str | date | None = None,
    until: str | date | None = None,
    timezone: str | None = "UTC",
    settled_after: int | None = None,
    where: str | Sequence[str] | Mapping[str, object] | None = None,
    threshold: float | None = None,
    threshold_for: str | Sequence[object] | Mapping[str, object] | None = None,
    pass_below: float | None = None,
    flag_above: float | None = None,
    target_error: float | None = None,
    bins: int | None = 10,
    by: str | Sequence[str] | Array | Mapping[str, Array] | None = None,
    error_cost: float | None = None,
    review_cost: float | None = None,
    ece_limits: str | Sequence[float] | None = (0.03, 0.05, 0.1),
    fail_on: Literal["misleading", "needs_attention", "inconclusive"] | None = None,
    name: str | None = None,
    title: str | None = None,
    cost_unit: str | None = None,
    lang: str | None = "en",
    format: Literal["html", "pdf"] | Sequence[Literal["html", "pdf"]] | None = ("html", "pdf"),
    out: str | PathLike[str] | None = "reports",
    organisation: str | None = None,
    author: str | None = None,
    notes: str | None = None,
    logo: str | PathLike[str] | None = None,
    notebook: str | PathLike[str] | None = None,
    template: str | PathLike[str] | None = None,
    extra: str | Sequence[str] | Mapping[str, object] | None = None,
    timeout: int | None = 600,
    synthetic: bool | None = False,
    rerun_of: str | PathLike[str] | None = None,
) -> Audit:
    """Audit a log, and return its figures and findings. Nothing is written until `Audit.save`.

    `data` is a path, a list of paths, a pandas, Polars or Spark dataframe, an Arrow table or
    stream, a DuckDB relation, a dict of columns or a list of records. So is `labels`, Spark apart:

        audit("decisions.csv", threshold=0.9, by="queue")

    The options whose type includes `Array` take the values in place of a column's name, beside a
    dataframe or without one. Two arrays by position are the confidences, and which were right:

        audit(probability=p, outcome=y)
        audit(confidences, correct, by={"queue": queues})

    The options are the command's flags, with underscores. They override those in the settings
    file `config`, and `None` means not given. Bad input raises `InputError`.

    Log
    ---
    log : str | PathLike[str] | Sequence[str | PathLike[str]]
        The log's files, folders, patterns or URLs; - for standard input.

    Columns
    -------
    each : str
        One decision for each item of this list, or entry of this object.
    confidence : str | Array
        Confidence that the decision is right.
    correct : str | Array
        Whether the decision was right.
    predicted : str | Array
        The class decided; with `actual`, in place of `correct`.
    actual : str | Array
        The true class.
    probability : str | Array
        Probability of an event, in place of `confidence`.
    outcome : str | Array
        Whether the event happened.
    probabilities : str | Collection[object] | Array
        A probability for each class: columns (a,b,c or proba_*), a list or an object.
    classes : str | Collection[object]
        The classes of `probabilities`, in order; if unset, a list's are 0, 1, 2 and so on.
    positive : str | float | bool
        The outcome that means right, or that the event happened.
    top_label : bool
        Audit max(p, 1-p), not the probability as stated.
    time : str | Array
        When the decision was made.
    id : str | Sequence[str] | Array | Mapping[str, Array]
        The decision's id, for labels and repeated rows; several columns make one id.
    repeats : Literal["keep", "merge"]
        keep or merge: rows that share an id all count, or count once.
    cluster : str | Sequence[str] | Array | Mapping[str, Array]
        Rows that agree on it stand or fall together; if unset, one is searched for.
    no_search : bool
        Look at no column beyond those in use, for causes or for clusters.
    weight : str | Array
        The decision's importance.
    count : str | Array
        How many decisions the row stands for.
    route_on : str | Array
        The value that the threshold applies to, if not the confidence.
    scale : float | Literal["log"], default 1.0
        100 for confidences from 0 to 100; log for natural logarithms.

    File formats
    ------------
    date_format : str
        dmy, mdy, ymd or a pattern such as %d/%m/%Y.
    encoding : str
        For text that is neither Unicode nor Windows-1252.
    sheet : str | Sequence[str]
        A workbook sheet that holds the log.
    query : str
        The log's rows in a database; it may use :since and :until.
    max_rejected : float, default 0.05
        Stop above this share of unusable rows.

    Labels
    ------
    labels : str | PathLike[str] | Sequence[str | PathLike[str]] | Data
        Outcomes that came later, joined by id.
    label_id : str | Sequence[str]
        The id column of the labels files, one for each `id`.
    label_sheet : str | Sequence[str]
        A workbook sheet that holds the labels.
    label_query : str
        The labels' rows in the database of `labels`, or else in the log's.
    label_time : str
        When a label was given; the latest wins.
    labels_only : bool
        Ignore the outcomes in the log itself.
    levels : str | Sequence[str] | Mapping[str, object]
        Names of a Jev score's levels, in order.
    as_of : str | date
        The day that `settled_after` counts to; if unset, the latest date in the inputs.
    min_labelled : float
        Raise a critical finding below this share of labelled decisions.

    Extract
    -------
    month : str
        2026-12, or last.
    since : str | date
        The first day.
    until : str | date
        The last day, inclusive.
    timezone : str, default "UTC"
        Where days begin and end.
    settled_after : int
        Only bad news is reported: a decision this old without a label went well.
    where : str | Sequence[str] | Mapping[str, object]
        Keep only these rows.

    Audit
    -----
    threshold : float
        Decisions at or above it go through; if unset, 0.85 as an example.
    threshold_for : str | Sequence[object] | Mapping[str, object]
        That group's own threshold; with :review for :N, it is all reviewed.
    pass_below : float
        For an event, in place of `threshold`: cases under it are passed as a no.
    flag_above : float
        For an event: cases at or over it are flagged as a yes; the rest are reviewed.
    target_error : float
        Tolerable error rate without review; if unset, 0.05 as an example.
    bins : int, default 10
        Number of buckets.
    by : str | Sequence[str] | Array | Mapping[str, Array]
        Also audit each value of this column, or each range of its numbers.
    error_cost : float
        Cost of one wrong decision that goes through.
    review_cost : float
        Cost of one review.
    ece_limits : str | Sequence[float], default (0.03, 0.05, 0.1)
        ECE that is negligible, acceptable and misleading.
    fail_on : Literal["misleading", "needs_attention", "inconclusive"]
        Exit 1 on misleading, needs_attention or inconclusive.

    Output
    ------
    name : str
        Names the folder and links the months; if unset, the log's name without its date.
    title : str
        The report's heading.
    cost_unit : str
        The unit of `error_cost` and `review_cost`, such as EUR or minutes.
    lang : str, default "en"
        en, es or a locale such as es_MX.
    format : Literal["html", "pdf"] | Sequence[Literal["html", "pdf"]], default ("html", "pdf")
        html, pdf or both.
    out : str | PathLike[str], default "reports"
        Where the report folders are.
    organisation : str
        Shown above the title.
    author : str
        Shown below the title.
    notes : str
        Shown on the first page.
    logo : str | PathLike[str]
        A PNG, JPEG or SVG picture.
    notebook : str | PathLike[str]
        Your own notebook.
    template : str | PathLike[str]
        Your own page template, or folder of templates.
    extra : str | Sequence[str] | Mapping[str, object]
        A parameter for your notebook.
    timeout : int, default 600
        Time limit for each notebook cell.

    Set by calibreport itself
    -------------------------
    synthetic : bool
        Audit the generated demo log.
    rerun_of : str | PathLike[str]
        The audit that this one repeats.
    """
    raise NotImplementedError


def mistakes(
    data: Any = None,
    truth: Array | None = None,
    /,
    *,
    config: str | PathLike[str] | None = None,
    log: str | PathLike[str] | Sequence[str | PathLike[str]] | None = None,
    each: str | None = None,
    confidence: str | Array | None = None,
    correct: str | Array | None = None,
    predicted: str | Array | None = None,
    actual: str | Array | None = None,
    probability: str | Array | None = None,
    outcome: str | Array | None = None,
    probabilities: str | Collection[object] | Array | None = None,
    classes: str | Collection[object] | None = None,
    positive: str | float | bool | None = None,
    top_label: bool | None = False,
    time: str | Array | None = None,
    id: str | Sequence[str] | Array | Mapping[str, Array] | None = None,
    repeats: Literal["keep", "merge"] | None = None,
    cluster: str | Sequence[str] | Array | Mapping[str, Array] | None = None,
    no_search: bool | None = False,
    weight: str | Array | None = None,
    count: str | Array | None = None,
    route_on: str | Array | None = None,
    scale: float | Literal["log"] | None = 1.0,
    date_format: str | None = None,
    encoding: str | None = None,
    sheet: str | Sequence[str] | None = None,
    query: str | None = None,
    max_rejected: float | None = 0.05,
    labels: str | PathLike[str] | Sequence[str | PathLike[str]] | Data | None = None,
    label_id: str | Sequence[str] | None = None,
    label_sheet: str | Sequence[str] | None = None,
    label_query: str | None = None,
    label_time: str | None = None,
    labels_only: bool | None = False,
    levels: str | Sequence[str] | Mapping[str, object] | None = None,
    as_of: str | date | None = None,
    min_labelled: float | None = None,
    month: str | None = None,
    since: str | date | None = None,
    until: str | date | None = None,
    timezone: str | None = "UTC",
    settled_after: int | None = None,
    where: str | Sequence[str] | Mapping[str, object] | None = None,
    threshold: float | None = None,
    threshold_for: str | Sequence[object] | Mapping[str, object] | None = None,
    pass_below: float | None = None,
    flag_above: float | None = None,
    target_error: float | None = None,
    bins: int | None = 10,
    by: str | Sequence[str] | Array | Mapping[str, Array] | None = None,
    error_cost: float | None = None,
    review_cost: float | None = None,
    ece_limits: str | Sequence[float] | None = (0.03, 0.05, 0.1),
    fail_on: Literal["misleading", "needs_attention", "inconclusive"] | None = None,
    synthetic: bool | None = False,
    rerun_of: str | PathLike[str] | None = None,
) -> pl.DataFrame:
    """The wrong decisions that went through, surest first, as a Polars dataframe.

    It takes what `audit` does, Spark apart, and has a row for each error that the audit counts:

        mistakes("decisions.csv", labels="reviews.csv", threshold=0.9)

    The log's own columns come first. Those of a text file are text, as it has them.
    """
    raise NotImplementedError


def save(
    self: Any,
    out: str | PathLike[str] | None = "reports",
    *,
    name: str | None = None,
    title: str | None = None,
    cost_unit: str | None = None,
    lang: str | None = "en",
    format: Literal["html", "pdf"] | Sequence[Literal["html", "pdf"]] | None = ("html", "pdf"),
    organisation: str | None = None,
    author: str | None = None,
    notes: str | None = None,
    logo: str | PathLike[str] | None = None,
    notebook: str | PathLike[str] | None = None,
    template: str | PathLike[str] | None = None,
    extra: str | Sequence[str] | Mapping[str, object] | None = None,
    timeout: int | None = 600,
) -> SavedReport:
    """Write the full report to a new folder under `out`.

    An option that is not given keeps the value that the audit was made with. The result has
    the paths `folder`, `html`, `pdf` and `notebook`.

    Output
    ------
    name : str
        Names the folder and links the months; if unset, the log's name without its date.
    title : str
        The report's heading.
    cost_unit : str
        The unit of `error_cost` and `review_cost`, such as EUR or minutes.
    lang : str, default "en"
        en, es or a locale such as es_MX.
    format : Literal["html", "pdf"] | Sequence[Literal["html", "pdf"]], default ("html", "pdf")
        html, pdf or both.
    out : str | PathLike[str], default "reports"
        Where the report folders are.
    organisation : str
        Shown above the title.
    author : str
        Shown below the title.
    notes : str
        Shown on the first page.
    logo : str | PathLike[str]
        A PNG, JPEG or SVG picture.
    notebook : str | PathLike[str]
        Your own notebook.
    template : str | PathLike[str]
        Your own page template, or folder of templates.
    extra : str | Sequence[str] | Mapping[str, object]
        A parameter for your notebook.
    timeout : int, default 600
        Time limit for each notebook cell.
    """
    raise NotImplementedError
