"""Measures `compare` on synthetic models: false winners, power, and the interval's coverage.

python benchmarks/comparisons.py [RUNS] [PART OF A SCENARIO'S NAME]
"""

import sys
from dataclasses import dataclass, replace

import numpy as np
import polars as pl
from scipy.special import expit

from calibreport import compare

POPULATION = 1_000_000
COARSE = np.array([0, 0.5, 0.7, 0.8, 0.9, 0.95, 0.99])


@dataclass(frozen=True)
class Scenario:
    rows: int = 2000
    threshold: float = 0.85
    advantage: float = 0.0  # The candidate's, in log-odds of being right.
    is_paired: bool = True
    clusters: int = 0
    is_coarse: bool = False
    is_rescaled: bool = False  # The candidate is the current model, and says 0.9 + p / 10.
    is_flat: bool = False  # The confidence says nothing.
    labelled: float = 1.0
    reviews_unsure: bool = False  # All that the current model sends to review has a label.

    def draw(self, random, rows):
        """Both models on the same cases. They share a case's difficulty, and half of its luck."""
        size = self.rows // self.clusters if self.clusters else 1
        cluster = np.arange(rows) // size

        def by_cluster(spread):
            return random.normal(0, spread * bool(self.clusters), rows)[cluster]

        ease, trouble, luck = (
            random.normal(2, 1.2, rows) + by_cluster(0.5),
            by_cluster(0.6),
            random.random(rows),
        )
        columns = {"id": np.arange(rows), "queue": random.integers(0, 5, rows).astype(str)}
        columns |= {"document": cluster} if self.clusters else {}
        sides = []
        for advantage in (0, self.advantage):
            odds = ease + random.normal(0, 0.7, rows) + advantage
            real = np.full(rows, 2.0) if self.is_flat else odds + trouble + by_cluster(0.5)
            own_luck = np.where(random.random(rows) < 0.7, luck, random.random(rows))
            stated = expit(odds).round(4)
            if self.is_coarse:
                stated = COARSE[np.searchsorted(COARSE, stated, side="right") - 1]
            sides.append(
                pl.DataFrame(columns | {"confidence": stated, "correct": own_luck < expit(real)})
            )
        if self.is_rescaled:
            sides[1] = sides[0].with_columns(confidence=0.9 + pl.col("confidence") / 10)
        return sides

    def logs(self, random):
        current, candidate = self.draw(random, self.rows)
        has_label = random.random(self.rows) < self.labelled
        if self.reviews_unsure:
            has_label |= current["confidence"].to_numpy() < self.threshold
        if not self.is_paired:
            current, candidate = current.drop("id"), self.draw(random, self.rows)[1].drop("id")
        label = pl.when(pl.Series(has_label)).then("correct")
        return current.with_columns(label), candidate.with_columns(label)

    def true_gain(self):
        current, candidate = self.draw(np.random.default_rng(0), POPULATION)
        through = current.filter(pl.col("confidence") >= self.threshold)
        if not self.advantage and not self.is_flat:
            return 0.0
        curve = candidate.group_by("confidence").agg(pl.len(), pl.sum("correct"))
        curve = curve.sort("confidence", descending=True).select(pl.col("len", "correct").cum_sum())
        fits = curve.filter(pl.col("correct") / pl.col("len") >= through["correct"].mean())
        return ((fits["len"].max() or 0) - len(through)) / POPULATION


PLAIN = Scenario()
SCENARIOS = {
    "Equal, paired": PLAIN,
    "Equal, unpaired": replace(PLAIN, is_paired=False),
    "Equal, 40 clusters": replace(PLAIN, clusters=40),
    "Equal, 40 clusters, unpaired": replace(PLAIN, clusters=40, is_paired=False),
    "Equal, seven confidences": replace(PLAIN, is_coarse=True, threshold=0.9),
    "Equal, one a rescaling of the other": replace(PLAIN, is_rescaled=True),
    "Equal, confidence says nothing": replace(PLAIN, is_flat=True),
    "Equal, 100 labels": replace(PLAIN, labelled=0.05),
    "Equal, labels follow the current model": replace(PLAIN, labelled=0.2, reviews_unsure=True),
    "Equal, hardly an error goes through": replace(PLAIN, threshold=0.99),
    "Better, paired": replace(PLAIN, advantage=0.7),
    "Better, unpaired": replace(PLAIN, advantage=0.7, is_paired=False),
    "Better, 40 clusters": replace(PLAIN, advantage=0.7, clusters=40),
    "Worse, paired": replace(PLAIN, advantage=-0.7),
}


def measure(scenario, runs):
    truth = scenario.true_gain()
    results = []
    for seed in range(1, runs + 1):
        logs = scenario.logs(np.random.default_rng(seed))
        results.append(compare(*logs, threshold=scenario.threshold, by="queue"))
    intervals = [one.coverage_gain_interval for one in results if one.coverage_gain_interval]
    return [
        f"{truth * 100:+.0f}",
        sum(one.choice == "candidate" for one in results),
        sum(one.choice == "current" for one in results),
        f"{sum(low <= truth <= high for low, high in intervals)} of {len(intervals)}",
        sum(bool(one.candidate.worse_groups) for one in results),
    ]


if __name__ == "__main__":
    runs, wanted = int([*sys.argv, 100][1]), [*sys.argv[2:], ""][0]
    print(f"| {runs} runs | True gain | Candidate | Current | Interval holds | A group is named |")
    print("|---|---|---|---|---|---|")
    for name, scenario in SCENARIOS.items():
        if wanted in name:
            print("|", " | ".join(map(str, [name, *measure(scenario, runs)])), "|", flush=True)
