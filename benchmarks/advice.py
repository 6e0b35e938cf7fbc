"""Checks the advice on synthetic systems whose truth is known, a month at a time.

    python -m benchmarks.advice [RUNS] [--only target|promise|costs|edge|labels]

Prints the tables of docs/methods.md. A month's Tally is drawn directly, so no log is read.
"""

import argparse
from dataclasses import dataclass, replace
from functools import cache
from itertools import product

import numpy as np
from scipy.special import betainc, expit, logit

import calibreport
from calibreport.analysis.advice import advise
from calibreport.analysis.honesty.headline import audit_headline
from calibreport.analysis.routing import audit_routing
from calibreport.analysis.weighting import Weighting
from calibreport.options.parameters import Parameters
from calibreport.tally import BY_SEGMENT, BY_STATED, LADDER, Cells, Key, Segmentation

QUEUES = ["a", "b", "c", "d"]
STATED = LADDER[30:100]
# How far each queue's log-odds of being right lie from the stated ones.
SYSTEMS = {
    "calibrated": (0, 0, 0, 0),
    "overconfident": (-0.8,) * 4,
    "underconfident": (0.8,) * 4,
    "one bad queue": (0, 0, 0, -1.5),
    "one shy queue": (0, 0, 0, 1.5),
}
THRESHOLD, TARGET = 0.85, 0.05
COSTS = {"error_cost": 10, "review_cost": 1}
GOALS = {"target": {"target_error": TARGET}, "promise": {}, "costs": COSTS}
SIZES = (1_000, 10_000)
# Policies that miss a promise by less than the least material gap are kept on purpose.
PROMISE_TOLERANCE = 0.03


@dataclass(frozen=True)
class System:
    share: np.ndarray  # Of the traffic, in the shape (stated values, queues).
    accuracy: np.ndarray

    def month(self, labels, random):
        """Wrong and right decisions, in the shape (stated values, queues, 2)."""
        chances = np.stack([1 - self.accuracy, self.accuracy], -1) * self.share[..., None]
        return random.multinomial(labels, chances.ravel()).reshape(chances.shape)

    def error_rate(self, passes):
        return np.average(1 - self.accuracy[passes], weights=self.share[passes])

    def cost(self, passes):
        each = np.where(passes, COSTS["error_cost"] * (1 - self.accuracy), COSTS["review_cost"])
        return (each * self.share).sum()


@cache
def system(shifts):
    share = np.diff(betainc(5, 1, np.append(STATED, 1)))
    share = np.outer(share / share.sum(), np.full(len(QUEUES), 1 / len(QUEUES)))
    return System(share, expit(logit(STATED)[:, None] + np.array(shifts)))


def passing(policy):
    """From Parameters or an Advice, in the shape (stated values, queues)."""
    own = {group.value: group.threshold for group in policy.threshold_for}
    thresholds = [own.get(queue, policy.threshold) for queue in QUEUES]
    return STATED[:, None] >= np.array([2 if one is None else one for one in thresholds])


@cache
def empty_tally():
    return replace(calibreport.audit([0.9, 0.8], [1, 0]).tally, sample=None)


def tally_of(month, parameters):
    at, queue, outcome = np.nonzero(month)
    count, stated = month[at, queue, outcome].astype(float), STATED[at]
    no, zero = np.zeros(len(at), bool), np.zeros(len(at), int)
    cells = Cells(
        keys={Key.STATED: stated},
        step=np.searchsorted(LADDER, stated),
        bucket=np.ceil((stated * 10).round(6)).astype(int) - 1,
        approved=passing(parameters)[at, queue],
        outcome=outcome,
        **dict.fromkeys(("route_bucket", "cut_off_step", "weight_class"), zero),
        **dict.fromkeys(("passed", "flagged", "below_half", "needs_folding"), no),
        **dict.fromkeys(("count", "weight", "weight_squared", "routed", "lowest_stated"), count),
        stated=count * stated,
        stated_squared=count * stated**2,
    )
    by_queue = replace(cells, keys={Key.SEGMENT: queue})[np.argsort(queue, kind="stable")]
    empty = empty_tally()
    policy = {"threshold": parameters.threshold, "threshold_for": parameters.threshold_for}
    return replace(
        empty,
        counting=replace(empty.counting, **policy),
        tables={**empty.tables, BY_STATED: cells},
        segmentations=[Segmentation("queue", QUEUES, {BY_SEGMENT: by_queue})],
        rows=replace(empty.rows, read=int(count.sum()), labelled=int(count.sum())),
    )


def advice_for(month, options):
    parameters = Parameters.of(options)
    tally = tally_of(month, parameters)
    weighting = Weighting(tally)
    routing = audit_routing(weighting, tally.counting, parameters)
    return advise(tally, weighting, routing, parameters)


def meets(goal, truth, advice, options):
    passes = passing(advice)
    if goal == "costs":
        return truth.cost(passes) <= truth.cost(passing(Parameters.of(options)))
    if goal == "target":
        return truth.error_rate(passes) <= options["target_error"]
    return truth.accuracy[passes].min() >= THRESHOLD - PROMISE_TOLERANCE


def run(goal, truth, labels, options, random):
    """One month's advice, and what follows if its settings are pasted."""
    month = truth.month(labels, random)
    advice = advice_for(month, options)
    seen = {"Advice given": advice is not None}
    if advice is None or advice.threshold is None:
        return seen
    pasted = {name: advice[name] for name in ("threshold", "threshold_for", "target_error")}
    adopted = options | {name: value for name, value in pasted.items() if value is not None}
    fresh = truth.month(labels, random)
    later = advice_for(fresh, adopted)
    seen |= {
        "A change": advice.is_change,
        "By group": bool(advice.threshold_for),
        "Goes through": truth.share[passing(advice)].sum(),
        "Goal met": meets(goal, truth, advice, options),
        "No change next month": later is None or not later.is_change,
    }
    if advice.is_change:
        seen["No change after a change"] = seen["No change next month"]
    if goal == "target":
        wrong, right = fresh[passing(advice)].sum(0)
        seen["Met in next month's count"] = wrong <= options["target_error"] * (wrong + right)
    if advice.saving:
        real = truth.cost(passing(Parameters.of(options))) - truth.cost(passing(advice))
        seen["Real share of saving"] = real * labels / advice.saving
    return seen


def print_table(rows):
    """Each row is a name and its runs. A figure is the mean of the runs that have it."""
    columns = list(dict.fromkeys(name for _, runs in rows for seen in runs for name in seen))
    print("| Case |", " | ".join(columns), "|\n" + "|---" * (len(columns) + 1) + "|")
    every = [seen for _, runs in rows for seen in runs]
    for name, runs in [*rows, ("All", every)]:
        values = [[seen[column] for seen in runs if column in seen] for column in columns]
        print(
            "|", name, "|", " | ".join(f"{np.mean(one):.1%}" if one else "" for one in values), "|"
        )
    print()


def goal_rows(goal, runs):
    options = {"threshold": THRESHOLD, **GOALS[goal]}
    rows = []
    for seed, (name, labels) in enumerate(product(SYSTEMS, SIZES)):
        random, truth = np.random.default_rng(seed), system(SYSTEMS[name])
        seen = [run(goal, truth, labels, options, random) for _ in range(runs)]
        rows.append((f"{name}, {labels:,}", seen))
    return rows


def edge_rows(runs):
    """The present threshold is a little over the target, or under it."""
    truth, rows = system(SYSTEMS["calibrated"]), []
    present = truth.error_rate(passing(Parameters.of({"threshold": THRESHOLD})))
    for seed, (times, labels) in enumerate(product((0.9, 1.05, 1.1, 1.25), SIZES)):
        random = np.random.default_rng(seed)
        options = {"threshold": THRESHOLD, "target_error": round(present / times, 4)}
        seen = [run("target", truth, labels, options, random) for _ in range(runs)]
        rows.append((f"{times} times the target, {labels:,}", seen))
    return rows


def label_rows(runs):
    """Whether the labels that an inconclusive audit asks for settle it."""
    parameters, rows = Parameters.of({"threshold": THRESHOLD}), []

    def headline(month):
        table = Weighting(tally_of(month, parameters)).extract
        return audit_headline(table, parameters.bins, parameters.ece_limits)

    for seed, (shift, labels) in enumerate(product((0, -0.25, -0.35, -0.45, -0.7), (100, 300))):
        random, truth = np.random.default_rng(seed), system((shift,) * len(QUEUES))
        seen = []
        for month in (truth.month(labels, random) for _ in range(runs)):
            if needed := headline(month).labels_needed:
                later = headline(month + truth.month(needed, random))
                seen.append(
                    {"Settled": later.labels_needed is None, "Asked, of 1,000": needed / 1e3}
                )
        ece = (truth.share * (STATED[:, None] - truth.accuracy)).sum()
        rows.append((f"ECE {ece:.3f}, {labels}", seen))
    return rows


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("runs", nargs="?", type=int, default=100)
    parser.add_argument("--only", choices=[*GOALS, "edge", "labels"])
    arguments = parser.parse_args()
    for table in [arguments.only] if arguments.only else [*GOALS, "edge", "labels"]:
        print(f"{table}:\n")
        if table in GOALS:
            print_table(goal_rows(table, arguments.runs))
        else:
            print_table({"edge": edge_rows, "labels": label_rows}[table](arguments.runs))


if __name__ == "__main__":
    main()
