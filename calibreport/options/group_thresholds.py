"""The thresholds that single groups of decisions have for themselves."""

from collections.abc import Mapping
from dataclasses import asdict
from typing import Any

from calibreport.frozen import frozen
from calibreport.options.parsers import accepting, as_text, number_from

REVIEW = "review"
_EXPECTED = f"COL=VALUE:N with N from 0 to 1, or COL=VALUE:{REVIEW}"
_as_share = number_from(0, 1)


@frozen
class GroupThreshold:
    column: str
    value: str
    threshold: float | None  # None sends the whole group to review.

    def __getitem__(self, name: str) -> Any:
        return vars(self)[name]

    def __str__(self) -> str:
        """As --threshold-for takes it."""
        return f"{self.column}={self.value}:{REVIEW if self.threshold is None else self.threshold}"


@accepting("str | Sequence[object] | Mapping[str, object]")
def as_group_thresholds(value: Any) -> tuple[GroupThreshold, ...]:
    """Accepts "queue=refunds:0.97", a list of those, or {"queue": {"refunds": 0.97}}.

    A list may also hold the records of `advice.threshold_for`. Empty text undoes a setting.
    """
    if isinstance(value, Mapping):
        groups = [one for column, own in value.items() for one in _of_column(column, own)]
    else:
        items = value if isinstance(value, list | tuple) else [value]
        groups = [_of_item(item) for item in items if item != ""]
    groups = list(dict.fromkeys(groups))
    if len({(one.column.casefold(), one.value) for one in groups}) < len(groups):
        raise ValueError("given one threshold for each group")
    return tuple(groups)


def _of_column(column: Any, thresholds: Any) -> list[GroupThreshold]:
    if not isinstance(thresholds, Mapping):
        return [_of_item(f"{column}:{REVIEW if thresholds is None else thresholds}")]
    return [_checked(column, value, threshold) for value, threshold in thresholds.items()]


def _of_item(item: Any) -> GroupThreshold:
    if isinstance(item, GroupThreshold):
        item = asdict(item)
    if isinstance(item, Mapping) and item.keys() == {"column", "value", "threshold"}:
        return _checked(**item)
    # The value lies between the first = and the last colon, so it may hold either.
    column, equals, rest = as_text(item).partition("=")
    value, colon, threshold = rest.rpartition(":")
    if not (equals and colon):
        raise ValueError(_EXPECTED)
    return _checked(column, value, threshold)


def _checked(column: Any, value: Any, threshold: Any) -> GroupThreshold:
    name = as_text(column).strip()
    if not name or "=" in name:
        raise ValueError(_EXPECTED)
    is_reviewed = threshold is None or str(threshold).strip().lower() == REVIEW
    try:
        number = None if is_reviewed else _as_share(threshold)
    except ValueError:
        raise ValueError(_EXPECTED) from None
    return GroupThreshold(name, as_text(value).strip(), number)
