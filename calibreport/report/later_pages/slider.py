"""The steps of a slider on the page, and the scale under it."""

from collections.abc import Sequence

from calibreport.frozen import frozen
from calibreport.wording import Wording

# As a share of the slider's length. Nearer labels would touch on a phone.
_LEAST_TICK_DISTANCE = 0.135


@frozen
class Slider:
    values: list[str]  # Each step's threshold, which a screen reader speaks.
    sentences: list[str]
    position: int
    ticks: list[tuple[float, str]]  # How far along, in percent, and the label.

    @classmethod
    def of(
        cls, thresholds: Sequence[float], sentences: list[str], position: int, words: Wording
    ) -> "Slider":
        values = [words.threshold(threshold) for threshold in thresholds]
        last = max(len(values) - 1, 1)
        ticks = [(round(100 * step / last, 1), values[step]) for step in _ticks(thresholds)]
        return cls(values, sentences, position, ticks)


def _ticks(thresholds: Sequence[float]) -> list[int]:
    """The two ends, and between them the roundest values that there is room for."""
    steps = range(len(thresholds))
    room = _LEAST_TICK_DISTANCE * (len(steps) - 1)
    chosen = {*steps[:1], *steps[-1:]}
    for step in sorted(steps, key=lambda step: _roundness(thresholds[step])):
        if all(abs(step - other) >= room for other in chosen):
            chosen.add(step)
    return sorted(chosen)


def _roundness(threshold: float) -> tuple[int, bool]:
    """Least for the roundest: 0.9, then 0.85, then 0.87."""
    digits = f"{threshold:f}".strip("0.")
    return len(digits), not digits.endswith("5")
