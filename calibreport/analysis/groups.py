"""The main figures for many groups of decisions at once: segments, months or weeks."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from calibreport.analysis.budget import TAIL
from calibreport.analysis.records import Interval, Record, figure, interval, rounded
from calibreport.analysis.verdict import Limits, verdict
from calibreport.grades import Verdict
from calibreport.statistics.arrays import Integers
from calibreport.statistics.calibration import calibrate
from calibreport.statistics.rates import MOST_UNKNOWN, Sums, rate, ratio
from calibreport.tally import Cells


@dataclass(frozen=True)
class Group(Record):
    n: int
    pending: int
    ece: float | None
    ece_interval: Interval
    verdict: Verdict
    accuracy: float | None
    accuracy_interval: Interval | None
    mean_confidence: float | None
    coverage: float | None
    approved: int
    error_rate: float | None
    error_interval: Interval | None
    implied_error_rate: float | None


class Groups:
    def __init__(
        self, cells: Cells, stratum: Integers, group: Integers, size: int, bins: int
    ) -> None:
        self.by_bucket = Sums.of(cells, stratum, (group, size), (cells.bucket, bins))
        self.calibration = calibrate(self.by_bucket)
        sides = Sums.of(cells.folded(), stratum, (group, size), (cells.approved, 2))
        self.all, self.approved = sides.map(lambda sums: sums.sum(1)), sides[:, 1]

    def summaries(self, limits: Limits) -> list[dict[str, Any]]:
        """The fields of `Group`, for each."""
        accuracy, errors = rate(self.all, TAIL), rate(self.approved, TAIL).complement()
        n, mass, approved_mass = (
            self.all.n.sum(-1),
            self.all.mass.sum(-1),
            self.approved.mass.sum(-1),
        )
        columns = {
            "n": map(int, n),
            "pending": map(int, self.all.total.sum(-1) - n),
            "ece": map(figure, self.calibration.ece),
            "ece_interval": zip(
                map(rounded, self.calibration.low), map(rounded, self.calibration.high), strict=True
            ),
            "accuracy": map(figure, accuracy.estimate),
            "accuracy_interval": map(interval, accuracy.low, accuracy.high),
            "mean_confidence": map(
                figure, np.where(n > 0, accuracy.stated, ratio(self.all.promised.sum(-1), mass))
            ),
            "coverage": map(figure, ratio(approved_mass, mass)),
            "approved": map(int, self.approved.n.sum(-1)),
            "error_rate": map(
                figure, np.where(errors.unknown <= MOST_UNKNOWN, errors.estimate, np.nan)
            ),
            "error_interval": map(interval, errors.low, errors.high),
            "implied_error_rate": map(
                figure, 1 - ratio(self.approved.promised.sum(-1), approved_mass)
            ),
        }
        rows: list[dict[str, Any]] = [
            dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)
        ]
        for row, unknown in zip(rows, self.calibration.unknown, strict=True):
            row["verdict"] = verdict(row["ece"], row["ece_interval"], unknown, limits)
        return rows
