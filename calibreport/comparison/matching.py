"""The candidate's threshold for today's error rate, and the coverage that it gains."""

import numpy as np

from calibreport.analysis.budget import is_known
from calibreport.comparison.contrast import (
    Contrast,
    Levels,
    by_threshold,
    contrast,
    only,
)
from calibreport.comparison.counts import Counts, Gate, SideCounts
from calibreport.comparison.thresholds import roundest_near
from calibreport.frozen import frozen
from calibreport.options.matchup import Side
from calibreport.statistics.arrays import Floats, Mask, ratio
from calibreport.tally import MILLION

# The chance of a false winner on each side. It is under the 2.5% of a plain 95% interval, since
# many thresholds are tried, and since the groups need a share of the 5% too.
WINNER_TAIL = 0.015
# A threshold with fewer labels behind it would be matched by luck.
_FEWEST_LABELS = 20
_SUM_NOISE = 1e-12


@frozen
class Match:
    """What the candidate can do at one gate, with no higher error rate than today's."""

    gate: Gate
    threshold: float | None  # None if no threshold will do.
    is_through: Mask  # For each cell of the candidate's overall table.
    gain: float
    # The distances from the gain to the ends of its interval.
    down: float
    up: float
    # The most generous threshold that the labels cannot rule out.
    loosest: float | None
    # Whether the current side, at a threshold of its own, could not do the same.
    beats_own_curve: bool
    # At today's coverage: the share of today's errors that it avoids, if it surely avoids some.
    errors_avoided: float


def match(counts: Counts, gate: Gate, lost_labels: dict[Side, float], is_through: Mask) -> Match:
    """`lost_labels` is the share of each side's labels that were lost, and could be all errors.

    `is_through` marks the cells of the current side whose error rate is to be matched.

    The interval inverts a test at each threshold, as Fieller's does for a ratio. It runs from the
    most coverage that surely has no more errors, to the most that may have no more. So it allows
    for the search, and for today's error rate being an estimate. Coverage has noise of its own,
    which is added in full: between coarse confidences, the distances are steps and not noise.
    """
    joint = counts.overall
    thresholds = counts.sides[Side.CANDIDATE].thresholds
    today = only(joint.current, gate, is_through)
    levels = by_threshold(joint.candidate, gate, len(thresholds) - 1)
    found = contrast(joint, today, levels, WINNER_TAIL)
    gain, margin = found.coverage[:, 0], found.coverage_margin[:, 0]
    errors_low, errors_high = _with_lost_labels(found, today, levels, lost_labels)

    values = threshold_values(counts.sides[Side.CANDIDATE], gate)
    has_labels = levels.labels[:, 0] >= min(_FEWEST_LABELS, today.labels[1, 0])
    is_usable = has_labels & is_known(found.candidate)[:, 0] & (values <= 1)
    is_allowed = np.ones(levels.count, dtype=bool)
    if gate is Gate.FLAG and Gate.PASS in counts.gates:
        # Flags are often mostly wrong, so more of them would raise the error rate of the whole.
        is_allowed[: np.abs(gain).argmin()] = False
    fits = is_allowed & is_usable & (found.errors[:, 0] <= _SUM_NOISE)
    best = _first(fits)
    # A threshold that does exactly what today's does needs all of its digits.
    if fits[best] and max(abs(gain[best]), abs(found.errors[best, 0])) > _SUM_NOISE:
        in_order = thresholds[::-1] if gate is Gate.PASS else thresholds
        best = roundest_near(in_order, levels.coverage[:, 0], best, fits)
        fits[:best] = False
    proven = _first(fits & (errors_high < 0))
    possible = _first(is_allowed & ~(errors_low > 0))

    nothing = levels.count - 1
    return Match(
        gate=gate,
        threshold=None if best == nothing else float(values[best]),
        is_through=levels.highest >= best,
        gain=float(gain[best]),
        down=float(gain[best] - gain[proven] + margin[proven]),
        up=float(gain[possible] - gain[best] + margin[possible]),
        loosest=None if possible == nothing else float(values[possible]),
        beats_own_curve=bool(gain[proven] > 0) and _beats_own_curve(counts, gate, levels, proven),
        errors_avoided=_errors_avoided(found, levels.coverage[:, 0], errors_high),
    )


def threshold_values(side: SideCounts, gate: Gate) -> Floats:
    """The threshold of each level of `by_threshold`."""
    return (side.thresholds[::-1] if gate is Gate.PASS else side.thresholds) / MILLION


def current_at(counts: Counts, gate: Gate, coverage: float) -> Mask:
    """The cells that the current side lets through at the threshold nearest to this coverage."""
    steps = len(counts.sides[Side.CURRENT].thresholds) - 1
    curve = by_threshold(counts.overall.current, gate, steps)
    is_through: Mask = curve.highest >= np.abs(curve.coverage[:-1, 0] - coverage).argmin()
    return is_through


def flagging_at(counts: Counts, coverage: float) -> tuple[float, Mask]:
    """The candidate's cut-off that flags about this share, and the cells that it flags."""
    thresholds = counts.sides[Side.CANDIDATE].thresholds
    curve = by_threshold(counts.overall.candidate, Gate.FLAG, len(thresholds) - 1)
    shares = curve.coverage[:, 0]
    at = roundest_near(thresholds, shares, int(np.abs(shares[:-1] - coverage).argmin()), shares > 0)
    return float(thresholds[at] / MILLION), curve.highest >= at


def _first(holds: Mask) -> int:
    """The most generous such level, or else the last, which lets nothing through."""
    return int(np.append(holds[:-1], True).argmax())


def _with_lost_labels(
    found: Contrast, today: Levels, levels: Levels, lost_labels: dict[Side, float]
) -> tuple[Floats, Floats]:
    """The bounds of the difference in errors, if every lost label was of a decision that passed."""

    def lost_share(side: Side, own: Levels) -> Floats:
        lost = lost_labels[side] * own.labels[0, 0]
        return ratio(lost, lost + own.labels[:, 0], 0)

    before, after = found.current.estimate[0], found.candidate.estimate[:, 0]
    own, other = lost_share(Side.CURRENT, today)[1], lost_share(Side.CANDIDATE, levels)
    low = found.errors_low[:, 0] - other * after - own * (1 - before)
    high = found.errors_high[:, 0] + other * (1 - after) + own * before
    return low, high


def _beats_own_curve(counts: Counts, gate: Gate, levels: Levels, level: int) -> bool:
    """A model whose surest decisions are its worst gains by a lower threshold, with no switch."""
    joint = counts.overall
    own = only(joint.current, gate, current_at(counts, gate, levels.coverage[level, 0]))
    other = only(joint.candidate, gate, levels.highest >= level)
    return bool(contrast(joint, own, other, WINNER_TAIL).errors_high[1, 0] < 0)


def _errors_avoided(found: Contrast, coverage: Floats, errors_high: Floats) -> float:
    """It is read between two thresholds, where the number of errors is linear in the coverage."""
    sure_gain = (found.coverage - found.coverage_margin)[:-1, 0]
    before = float(found.current.estimate[0])
    if not before > 0 or not sure_gain.min() <= _SUM_NOISE or sure_gain[0] < -_SUM_NOISE:
        return 0.0

    def at_no_gain(values: Floats) -> float:
        return float(np.interp(0, np.maximum.accumulate(sure_gain[::-1]), values[-2::-1]))

    if not at_no_gain(errors_high * coverage) < 0:
        return 0.0
    return -at_no_gain(found.errors[:, 0] * coverage) / at_no_gain(coverage) / before
