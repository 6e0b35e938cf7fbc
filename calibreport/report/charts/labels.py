"""What charts write beside their data: ticks, titles, counts and keys."""

from collections.abc import Callable

from calibreport.report.charts.canvas import Chart, Style, Ticks
from calibreport.wording import Wording

# With more bars than this, their counts would touch.
MOST_LABELLED_BARS = 12
# From this count on, a chart's counts are abbreviated, as in 12k.
_ABBREVIATED_FROM = 10_000
_MOST_TICK_STEPS = 4


def round_ticks(low: float, high: float, text: Callable[[float], str]) -> Ticks:
    """At most five round values that enclose a range."""

    def enclosing(step: float) -> tuple[int, int]:
        """The range's ends in steps, rounded outwards."""
        return int(low // step), -int(-high // step)

    for step in (unit * 10.0**power for power in range(-3, 16) for unit in (1, 2, 5)):
        first, last = enclosing(step)
        if last - first <= _MOST_TICK_STEPS:
            break
    values = [number * step for number in range(first, max(last, first + 1) + 1)]
    return [(value, text(round(value, 9))) for value in values]


def percent_ticks(_: Wording, steps: int = 5) -> Ticks:
    return [(step / steps, _.percent(step / steps)) for step in range(steps + 1)]


def stated_title(is_event: bool, _: Wording) -> str:
    return _("Stated probability") if is_event else _("Stated confidence")


def real_title(is_event: bool, _: Wording) -> str:
    return _("How often it happened") if is_event else _("How often it was right")


def count_label(count: float, most: float, _: Wording) -> str:
    """A bar's count, in a chart whose tallest bar has `most`."""
    return _abbreviated(count, _) if most >= _ABBREVIATED_FROM else _.count(count)


def draw_key_above(chart: Chart, key: dict[str, Style], top: float) -> None:
    """The curves can run anywhere and often touch, so they cannot be labelled directly."""
    for number, (text, style) in enumerate(key.items()):
        column, row = divmod(number, 2)
        left = 0.5 * column
        height = top * (1.17 - 0.09 * row)
        chart.line([left, left + 0.035, left + 0.07], [height] * 3, **style)
        chart.label(text, left + 0.09, height, ha="left")


def _abbreviated(count: float, _: Wording) -> str:
    for unit, suffix in ((1e9, "G"), (1e6, "M"), (1e3, "k")):
        if count >= unit:
            needs_decimal = count < 10 * unit and count % unit > 0
            return _.decimal(count / unit, 1 if needs_decimal else 0) + suffix
    return _.count(count)
