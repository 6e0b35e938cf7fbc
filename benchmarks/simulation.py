"""Checks the audit's statistical promises on synthetic logs whose truth is known.

    python benchmarks/simulation.py [RUNS]

Prints the tables of docs/methods.md, and exits with 1 if a promise is broken. The tests run a quick form of it.
"""

import multiprocessing
import sys
from dataclasses import dataclass
from functools import cache
from itertools import product

import numpy as np

import calibreport

SIZES = (20, 100, 500, 2_000, 10_000, 100_000)
SHAPES = ("continuous", "two decimals", "piled at 1.0")
DISTORTIONS = {
    "calibrated": lambda p: 0 * p,
    "overconfident": lambda p: -np.ones_like(p),
    "underconfident": lambda p: 1 - p,
    "S-shaped": lambda p: np.sin(4 * np.pi * p),
}
# Just past the limit of 0.10, where a wrong verdict is likeliest.
BAD_ECE = 0.102
THRESHOLD, TARGET = 0.85, 0.05


def confidences(shape, n, random):
    p = random.beta(2.5, 1, n)
    if shape == "piled at 1.0":
        return np.where(random.random(n) < 0.4, 1.0, p)
    return p.round(2) if shape == "two decimals" else p


def true_ece(p, accuracy):
    bucket = np.searchsorted(np.arange(1, 10) / 10, p.round(6))
    return np.abs(np.bincount(bucket, accuracy - p)).sum() / len(p)


@dataclass(frozen=True)
class System:
    shape: str
    truth: str
    strength: float

    def accuracy(self, p):
        return (p + self.strength * DISTORTIONS[self.truth](p)).clip(0, 1)


@cache
def population(shape, truth):
    """A system with the wanted ECE, that ECE, and a function for its true error rate above any threshold."""
    p = np.sort(confidences(shape, 1_000_000, np.random.default_rng(0)))
    low, high = 0.0, 1.0
    for _ in range(12):
        system = System(shape, truth, (low + high) / 2)
        low, high = (
            (system.strength, high)
            if true_ece(p, system.accuracy(p)) < BAD_ECE
            else (low, system.strength)
        )
    errors = (1 - system.accuracy(p))[::-1].cumsum()[::-1] / np.arange(len(p), 0, -1)
    return (
        system,
        true_ece(p, system.accuracy(p)),
        lambda threshold: errors[np.searchsorted(p, threshold - 5e-7)],
    )


def trial(shape, truth, n, lopsided, seed):
    system, ece, error_rate_from = population(shape, truth)
    random = np.random.default_rng([seed, n, SHAPES.index(shape), list(DISTORTIONS).index(truth)])
    p = confidences(shape, n, random)
    correct = (random.random(n) < system.accuracy(p)).astype(float)
    if lopsided:  # Everything below the threshold is labelled, and 2% above it.
        correct[(p >= THRESHOLD) & (random.random(n) > 0.02)] = np.nan
    audit = calibreport.audit(p, correct, threshold=THRESHOLD)
    adverse = audit.verdict in ("needs_attention", "misleading")
    certified, errors = audit.routing.certified_threshold, audit.routing.error_interval
    return {
        "covered": audit.ece_interval[0] <= ece <= audit.ece_interval[1],
        "errors covered": errors is None
        or errors[0] - 1e-3 <= error_rate_from(THRESHOLD) <= errors[1] + 1e-3,
        "width": audit.ece_interval[1] - audit.ece_interval[0],
        "cleared": audit.verdict == "well_calibrated",
        "adverse": adverse,
        "alarm": adverse or any(f.severity != "info" for f in audit.findings),
        "certified": certified is not None,
        "missed": certified is not None and error_rate_from(certified) > TARGET,
    }


def rates(shape, truth, n, lopsided, runs):
    trials = [trial(shape, truth, n, lopsided, seed) for seed in range(runs)]
    return {name: float(np.mean([one[name] for one in trials])) for name in trials[0]}


def monthly_trial(seed, bad_segment):
    """Two months of a calibrated system, each with 20 segments of 500 rows. One may be 0.15 overconfident."""
    random = np.random.default_rng([seed, bad_segment])
    p, segment = confidences("continuous", 20_000, random), np.arange(20_000) % 20
    time = (
        np.datetime64("2026-11-01")
        + np.arange(20_000) // 10_000 * 30
        + random.integers(0, 30, 20_000)
    )
    correct = random.random(20_000) < p - 0.15 * (bad_segment & (segment == 7))
    audit = calibreport.audit(
        p, correct, time=time, by=segment, month="2026-12", threshold=THRESHOLD
    )
    flagged = {one.value for one in audit.segments if one.flagged}
    return {
        "found": "7" in flagged,
        "false flag": bool(flagged - ({"7"} if bad_segment else set())),
        "change": any(change.direction for change in audit.comparison.changes),
        "alarm": any(finding.severity != "info" for finding in audit.findings),
    }


def table(results, lopsided):
    """Prints the worst case over shapes and truths for each size, and returns whether every promise held."""
    print(
        "| Rows | ECE covered | Error rate covered | Calibrated: alarm | Calibrated: cleared | Bad: cleared |",
        end="",
    )
    print(" Bad: adverse | Certificate misses | Widest mean interval |\n" + "|---:" * 9 + "|")
    held = True
    for n in SIZES:
        cases = {case[:2]: result for case, result in results.items() if case[2:4] == (n, lopsided)}
        good = [result for (_, truth), result in cases.items() if truth == "calibrated"]
        bad = [result for (_, truth), result in cases.items() if truth != "calibrated"]
        row = [
            pick(result[name] for result in group)
            for pick, name, group in [
                (min, "covered", good + bad),
                (min, "errors covered", good + bad),
                (max, "alarm", good),
                (min, "cleared", good),
                (max, "cleared", bad),
                (min, "adverse", bad),
                (max, "missed", good + bad),
                (max, "width", good + bad),
            ]
        ]
        print(
            f"| {n:,} | " + " | ".join(f"{rate:.1%}" for rate in row[:-1]) + f" | {row[-1]:.3f} |"
        )
        covered, _, alarm, cleared, wrongly_cleared, adverse, missed, width = row
        held &= covered >= 0.95 and max(alarm, wrongly_cleared, missed) <= 0.05
        held &= lopsided or n != 2_000 or (min(cleared, adverse) >= 0.95 and width < 0.07)
    return held


def main(runs):
    cases = list(product(SHAPES, DISTORTIONS, SIZES, (False, True), [runs]))
    with multiprocessing.get_context("spawn").Pool() as pool:
        results = dict(zip(cases, pool.starmap(rates, cases), strict=True))
        stable, broken = (
            pool.starmap(monthly_trial, product(range(runs), [bad])) for bad in (False, True)
        )
    held = True
    for lopsided in (False, True):
        print(
            "\nAll labelled below the threshold, 2% above:\n"
            if lopsided
            else "Everything labelled:\n"
        )
        held &= table(results, lopsided)
    flag, change, alarm = (
        np.mean([one[name] for one in stable]) for name in ("false flag", "change", "alarm")
    )
    found = np.mean([one["found"] for one in broken])
    print(
        f"\nStable, 20 segments: false flag {flag:.1%}, false change {change:.1%}, any alarm {alarm:.1%}."
    )
    print(f"One segment 0.15 overconfident: found {found:.1%}.")
    return 0 if held and max(flag, change, alarm) <= 0.05 and found >= 0.9 else 1


if __name__ == "__main__":
    sys.exit(main(int(sys.argv[1]) if len(sys.argv) > 1 else 400))
