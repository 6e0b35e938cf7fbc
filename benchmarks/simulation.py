"""Checks the audit's statistical promises on synthetic logs whose truth is known.

    python -m benchmarks.simulation [RUNS] [--only independent|hard]

Prints the tables of docs/methods.md, and exits with 1 if a promise is broken. The tests run a quick
form of it.
"""

import argparse
import gc
import multiprocessing
import os
import sys
from dataclasses import dataclass
from functools import cache, partial
from itertools import product

import numpy as np

import calibreport
from benchmarks import real_logs, sides, small_risks
from calibreport.grades import Severity, Verdict

CASES = real_logs.CASES | small_risks.CASES | sides.CASES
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
# In a lopsided log, everything below the threshold is labelled, and this share above it.
LABELLED_ABOVE = 0.02
# The truth is taken from this many decisions, so its error rates are only this exact.
POPULATION, TRUTH_TOLERANCE = 1_000_000, 1e-3

# The promises: how often intervals cover, and how often any claim is false.
LEAST_COVERED, MOST_FALSE = 0.95, 0.05
# With this many labels, the verdict is given this often, and its interval is narrower than this.
DECISIVE_SIZE, LEAST_DECIDED, WIDEST = 2_000, 0.95, 0.07
# One segment that is this overconfident is found this often.
SEGMENT_GAP, LEAST_FOUND = 0.15, 0.9

COLUMNS = (
    "Rows",
    "ECE covered",
    "Error rate covered",
    "Calibrated: alarm",
    "Calibrated: cleared",
    "Bad: cleared",
    "Bad: adverse",
    "Certificate misses",
    "Widest mean interval",
)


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


@dataclass(frozen=True)
class Population:
    system: System
    ece: float
    sorted_confidences: np.ndarray
    error_rates: np.ndarray  # Of each confidence and all those above it.

    def error_rate_from(self, threshold):
        # The audit rounds a confidence to millionths before it compares it with a threshold.
        return self.error_rates[np.searchsorted(self.sorted_confidences, threshold - 5e-7)]


@cache
def population(shape, truth):
    """The truth about a system that is distorted just enough to have the bad ECE."""
    p = np.sort(confidences(shape, POPULATION, np.random.default_rng(0)))
    low, high = 0.0, 1.0
    for _ in range(12):
        system = System(shape, truth, (low + high) / 2)
        ece = true_ece(p, system.accuracy(p))
        if ece < BAD_ECE:
            low = system.strength
        else:
            high = system.strength
    errors_from = (1 - system.accuracy(p))[::-1].cumsum()[::-1]
    return Population(system, ece, p, errors_from / np.arange(len(p), 0, -1))


def has_alarming_finding(audit):
    return any(finding.severity != Severity.INFO for finding in audit.findings)


def trial(shape, truth, n, lopsided, seed):
    real = population(shape, truth)
    random = np.random.default_rng([seed, n, SHAPES.index(shape), list(DISTORTIONS).index(truth)])
    p = confidences(shape, n, random)
    correct = (random.random(n) < real.system.accuracy(p)).astype(float)
    if lopsided:
        correct[(p >= THRESHOLD) & (random.random(n) > LABELLED_ABOVE)] = np.nan
    audit = calibreport.audit(p, correct, threshold=THRESHOLD)

    ece_low, ece_high = audit.ece_interval
    error_low, error_high = audit.routing.error_interval or (0, 1)
    error_rate = real.error_rate_from(THRESHOLD)
    certified = audit.routing.certified_threshold
    return {
        "covered": ece_low <= real.ece <= ece_high,
        "errors covered": error_low - TRUTH_TOLERANCE <= error_rate <= error_high + TRUTH_TOLERANCE,
        "width": ece_high - ece_low,
        "cleared": audit.verdict is Verdict.WELL_CALIBRATED,
        "adverse": audit.verdict.is_adverse,
        "alarm": audit.verdict.is_adverse or has_alarming_finding(audit),
        "certified": certified is not None,
        "missed": certified is not None and real.error_rate_from(certified) > TARGET,
    }


def rates(shape, truth, n, lopsided, runs):
    trials = [trial(shape, truth, n, lopsided, seed) for seed in range(runs)]
    return {name: float(np.mean([one[name] for one in trials])) for name in trials[0]}


def monthly_trial(seed, bad_segment):
    """Two months of a calibrated system, each with 20 segments of 500 rows. One may be bad."""
    random = np.random.default_rng([seed, bad_segment])
    p, segment = confidences("continuous", 20_000, random), np.arange(20_000) % 20
    time = (
        np.datetime64("2026-11-01")
        + np.arange(20_000) // 10_000 * 30
        + random.integers(0, 30, 20_000)
    )
    correct = random.random(20_000) < p - SEGMENT_GAP * (bad_segment & (segment == 7))
    audit = calibreport.audit(
        p, correct, time=time, by=segment, month="2026-12", threshold=THRESHOLD
    )
    flagged = {one.value for one in audit.segments if one.flagged}
    return {
        "found": "7" in flagged,
        "false flag": bool(flagged - ({"7"} if bad_segment else set())),
        "change": any(change.direction for change in audit.comparison.changes),
        "alarm": has_alarming_finding(audit),
    }


def table(pool, runs, lopsided):
    """Print each size's worst case over shapes and truths. Returns whether every promise held."""
    print("| " + " | ".join(COLUMNS) + " |")
    print("|---:" * len(COLUMNS) + "|")
    held = True
    for n in SIZES:
        cases = list(product(SHAPES, DISTORTIONS))
        found = pool.starmap(partial(rates, n=n, lopsided=lopsided, runs=runs), cases, chunksize=1)
        good, bad = [], []
        for (_, truth), result in zip(cases, found, strict=True):
            (good if truth == "calibrated" else bad).append(result)
        covered = min(one["covered"] for one in good + bad)
        errors_covered = min(one["errors covered"] for one in good + bad)
        alarm = max(one["alarm"] for one in good)
        cleared = min(one["cleared"] for one in good)
        wrongly_cleared = max(one["cleared"] for one in bad)
        adverse = min(one["adverse"] for one in bad)
        missed = max(one["missed"] for one in good + bad)
        width = max(one["width"] for one in good + bad)

        shares = (covered, errors_covered, alarm, cleared, wrongly_cleared, adverse, missed)
        cells = [f"{n:,}", *(f"{share:.1%}" for share in shares), f"{width:.3f}"]
        print("| " + " | ".join(cells) + " |")
        held &= covered >= LEAST_COVERED and max(alarm, wrongly_cleared, missed) <= MOST_FALSE
        if n == DECISIVE_SIZE and not lopsided:
            held &= min(cleared, adverse) >= LEAST_DECIDED and width < WIDEST
    return held


def case_rates(name, runs):
    trials = [CASES[name](seed) for seed in range(runs)]
    return {answer: float(np.mean([one[answer] for one in trials])) for answer in trials[0]}


def least_rate(runs):
    """The promise, less three of the simulation's standard errors: many rates are held to it."""
    return LEAST_COVERED - 3 * np.sqrt(LEAST_COVERED * MOST_FALSE / runs)


def hard_cases(pool, runs):
    """Print how often each case got each right answer. Returns whether all did often enough."""
    print("| Log | Right answers |\n|---|---|")
    held = True
    found = pool.imap(partial(case_rates, runs=runs), CASES)
    for name, shares in zip(CASES, found, strict=True):
        cells = "; ".join(f"{answer} {share:.0%}" for answer, share in shares.items())
        print(f"| {name} | {cells} |")
        held &= min(shares.values()) >= least_rate(runs)
    return held


def independent_logs(pool, runs):
    print("Everything labelled:\n")
    held = table(pool, runs, lopsided=False)
    print(f"\nAll labelled below the threshold, {LABELLED_ABOVE:.0%} above:\n")
    held &= table(pool, runs, lopsided=True)

    stable = pool.starmap(monthly_trial, product(range(runs), [False]))
    broken = pool.starmap(monthly_trial, product(range(runs), [True]))
    flag = np.mean([one["false flag"] for one in stable])
    change = np.mean([one["change"] for one in stable])
    alarm = np.mean([one["alarm"] for one in stable])
    found = np.mean([one["found"] for one in broken])
    print(
        f"\nStable, 20 segments: false flag {flag:.1%}, false change {change:.1%}, "
        f"any alarm {alarm:.1%}."
    )
    print(f"One segment {SEGMENT_GAP} overconfident: found {found:.1%}.")
    held &= max(flag, change, alarm) <= MOST_FALSE and found >= LEAST_FOUND
    return held


def main():
    parts = {"independent": independent_logs, "hard": hard_cases}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("runs", nargs="?", type=int, default=400)
    parser.add_argument("--only", choices=parts)
    options = parser.parse_args()
    chosen = [options.only] if options.only else parts
    sys.stdout.reconfigure(line_buffering=True)
    # The workers fill the cores, so more threads would only spin.
    os.environ.update(OPENBLAS_NUM_THREADS="1", POLARS_MAX_THREADS="1")
    with multiprocessing.get_context("spawn").Pool(initializer=gc.freeze) as pool:
        held = [parts[name](pool, options.runs) for name in chosen]
    return 0 if all(held) else 1


if __name__ == "__main__":
    sys.exit(main())
