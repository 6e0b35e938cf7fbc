"""Options, and how a re-run's differ from its original's, in words for someone who sets none."""

from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple, TypeVar

from calibreport.errors import shortened
from calibreport.frozen import frozen
from calibreport.options.declaration import flag
from calibreport.options.group_thresholds import GroupThreshold, as_group_thresholds
from calibreport.options.parameters import OPTIONS
from calibreport.shareable import QUERY_OPTIONS, shareable_path
from calibreport.wording import WITHHELD, Wording

_Name = TypeVar("_Name", bound=str)

NEVER_SHOWN = {"out", "rerun_of", "synthetic"}
_THRESHOLDS = ("threshold", "pass_below", "flag_above")
_SHARES = ("target_error", "max_rejected", "min_labelled")
_DAYS = ("since", "until", "as_of")


class Difference(NamedTuple):
    """An option that a re-run changed, in the reader's language. None stands for unset."""

    name: str
    then: str | None
    now: str | None


@frozen
class Rerun:
    created: str  # The day of the original run.
    differences: list[Difference]
    changes: list[str]  # The same, as sentences.
    inputs_changed: bool
    is_what_if: bool


def differences(
    then: Mapping[str, Any], now: Mapping[str, Any], names: Iterable[str], _: Wording
) -> list[Difference]:
    """The named options' two values. Those that quote cells must be fit for shared files."""
    titles = _titles(_)
    return [
        Difference(
            titles.get(name, flag(name)),
            _value_text(name, then.get(name), _),
            _value_text(name, now.get(name), _),
        )
        for name in names
        if name not in NEVER_SHOWN
    ]


def difference_sentence(difference: Difference, _: Wording) -> str:
    return _(
        "Here the {name} is {now} (it was {then}).",
        name=difference.name,
        now=difference.now or _("unset"),
        then=difference.then or _("unset"),
    )


def in_readers_words(
    shown: Mapping[_Name, str], values: Mapping[_Name, Any], _: Wording
) -> dict[str, str]:
    """Options and their `shown` text. In English they stay as a settings file has them."""
    if not _.is_translated:
        return {str(name): text for name, text in shown.items()}
    titles = _titles(_)
    return {
        titles.get(name, name): _figure_text(name, values[name], _) or text
        for name, text in shown.items()
    }


def option_text(name: str, value: Any) -> str:
    """An option's value as the program reads it, less what shared files may not show."""
    if name in QUERY_OPTIONS:
        return WITHHELD
    # A dict gives its names only: the values of extra parameters may be paths or secrets.
    parts = list(value) if isinstance(value, list | tuple | dict) else [value]
    if OPTIONS[name].is_path:
        return ", ".join(map(shareable_path, parts))
    text = ", ".join(map(str, parts))
    return shortened(text) if name in ("probabilities", "classes") else text


def _value_text(name: str, value: Any, _: Wording) -> str | None:
    if value is None:
        value = OPTIONS[name].default
    if value is None or value == ():
        return None
    return _figure_text(name, value, _) or option_text(name, value)


def _figure_text(name: str, value: Any, _: Wording) -> str | None:
    """None for a value that reads the same in every language."""
    if isinstance(value, bool):
        return _("yes") if value else _("no")
    if name in _THRESHOLDS:
        return _.threshold(value)
    if name in _SHARES:
        return _.stated_percent(value)
    if name in _DAYS:
        return _.day(value)
    if name == "lang":
        return _.language(value)
    if name == "month":
        return _.month(value)
    if name == "threshold_for":
        return "; ".join(_group_text(group, _) for group in as_group_thresholds(value))
    if name == "ece_limits":
        return "; ".join(map(_.threshold, value))
    return _.number(value) if isinstance(value, int | float) else None


def _group_text(group: GroupThreshold, _: Wording) -> str:
    rule = _("always reviewed") if group.threshold is None else _.threshold(group.threshold)
    return f"{group.column}={group.value}: {rule}"


def _titles(_: Wording) -> dict[str, str]:
    """An option that is not here is shown as its flag."""
    return {
        "log": _("log"),
        "each": _("list of decisions in a record"),
        "confidence": _("column of the confidence"),
        "correct": _("column that says right or wrong"),
        "predicted": _("column of the class decided"),
        "actual": _("column of the true class"),
        "probability": _("column of the probability"),
        "outcome": _("column of the outcome"),
        "probabilities": _("source of the class probabilities"),
        "classes": _("list of classes"),
        "positive": _("outcome that means yes"),
        "top_label": _("choice to audit the likelier result"),
        "time": _("column of the time"),
        "id": _("column of the id"),
        "repeats": _("rule for repeated rows"),
        "cluster": _("column that ties decisions together"),
        "weight": _("column of the importance"),
        "count": _("column of the count"),
        "route_on": _("column that the threshold applies to"),
        "scale": _("scale of the confidence"),
        "date_format": _("date format"),
        "encoding": _("text encoding"),
        "sheet": _("sheet of the log"),
        "query": _("query for the log"),
        "max_rejected": _("limit on unusable rows"),
        "labels": _("source of the labels"),
        "label_id": _("column of the labels' id"),
        "label_sheet": _("sheet of the labels"),
        "label_query": _("query for the labels"),
        "label_time": _("column of the labels' time"),
        "labels_only": _("choice to ignore the log's own outcomes"),
        "levels": _("list of levels"),
        "as_of": _("day on which the labels were complete"),
        "min_labelled": _("least share of checked decisions"),
        "month": _("month"),
        "since": _("first day"),
        "until": _("last day"),
        "timezone": _("time zone"),
        "settled_after": _("number of days to wait for bad news"),
        "where": _("filter"),
        "threshold": _("threshold"),
        "threshold_for": _("threshold by group"),
        "pass_below": _("cut-off to pass under"),
        "flag_above": _("cut-off to flag from"),
        "target_error": _("target error rate"),
        "bins": _("number of ranges"),
        "by": _("breakdown"),
        "no_search": _("choice to search no other column"),
        "error_cost": _("cost of an error"),
        "review_cost": _("cost of a review"),
        "cost_unit": _("unit of the costs"),
        "ece_limits": _("grading of the calibration error"),
        "fail_on": _("alert level"),
        "name": _("name"),
        "title": _("title"),
        "lang": _("language"),
        "format": _("file format"),
        "organisation": _("organisation"),
        "author": _("author"),
        "notes": _("note"),
        "logo": _("logo"),
        "notebook": _("notebook"),
        "template": _("template"),
        "extra": _("list of extra parameters"),
        "timeout": _("time limit"),
    }
