"""The grade of an ECE."""

import math

import numpy as np

from calibreport.analysis.records import Interval
from calibreport.grades import Verdict
from calibreport.statistics.calibration import Calibration
from calibreport.statistics.rates import MOST_UNKNOWN

Limits = tuple[float, float, float]


def grade(ece: float, limits: Limits) -> Verdict:
    return (
        Verdict.WELL_CALIBRATED
        if ece <= limits[1]
        else Verdict.MISLEADING
        if ece > limits[2]
        else Verdict.NEEDS_ATTENTION
    )


def verdict(ece: float | None, bounds: Interval, unknown: float, limits: Limits) -> Verdict:
    if ece is None:
        return Verdict.INCONCLUSIVE
    # Where much is unknown, the known part is blamed only for its own share of the traffic.
    graded = grade(ece * (1 - unknown) if unknown > MOST_UNKNOWN else ece, limits)
    is_open = bounds[1] > limits[2] if graded == Verdict.WELL_CALIBRATED else bounds[0] <= limits[0]
    return Verdict.INCONCLUSIVE if is_open else graded


def labels_needed(result: Calibration, floor: float, labels: int, limits: Limits) -> int:
    """About how many more labels would end an inconclusive verdict, if the gaps seen so far are typical."""
    unknown = float(result.unknown)
    # Strata without labels need enough of them to be known within the acceptable limit, at worst-case variance.
    for_unknown = max(30.0, (unknown / max(limits[1], 0.01)) ** 2) if unknown > 0.01 else 0.0
    for_known = 0.0
    if labels and unknown < 0.5:
        ece, noise = float(result.ece), float(np.sqrt(((result.share * result.noise) ** 2).sum()))
        times = 1.15 ** np.arange(200)
        expected = np.sqrt(max(ece**2 - floor**2, 0) + floor**2 / times)
        headroom = 2 * noise if unknown else max(float(result.high) - ece, 2 * noise)
        reach = np.where(expected <= limits[1], expected, np.inf) + headroom / np.sqrt(times)
        depth = np.where(expected > limits[1], expected, 0) - (floor + 2 * noise) / np.sqrt(times)
        settles = (reach <= limits[2]) | (depth > limits[0])
        for_known = labels * (times[settles.argmax()] - 1)
    needed = max(for_unknown + for_known, 0.2 * labels if not for_unknown else 0, 20)
    step: int = 10 ** max(int(math.log10(needed)) - 1, 1)
    return math.ceil(needed / step) * step
