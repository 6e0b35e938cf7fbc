"""How often a change is traced to the right group or to the mix, and how often to a wrong one.

    python benchmarks/groups.py [TRIALS]

Each trial is two synthetic months of 5,000 labelled decisions in five queues.
"""

import sys

import numpy as np

import calibreport

ROWS = 5_000
BEFORE = [0.15, 0.25, 0.2, 0.2, 0.2]
# December's shares of the queues, its fall in accuracy for queue 0, and its shift in log-odds for
# all. Queue 0 is honestly harder than the others throughout.
SCENARIOS = {
    "nothing changes": (BEFORE, 0, 0),
    "one queue breaks": (BEFORE, 0.15, 0),
    "the mix moves": ([0.6, 0.1, 0.1, 0.1, 0.1], 0, 0),
    "all get worse": (BEFORE, 0, -0.9),
}


def trial(seed, shares, fall, shift):
    random = np.random.default_rng(seed)
    is_december = np.arange(2 * ROWS) >= ROWS
    queue = np.concatenate([random.choice(5, ROWS, p=own) for own in (BEFORE, shares)])
    log_odds = random.normal(3.5, 1, 2 * ROWS) - 1.2 * (queue == 0)
    real = 1 / (1 + np.exp(-log_odds - shift * is_december)) - fall * is_december * (queue == 0)
    audit = calibreport.audit(
        (1 / (1 + np.exp(-log_odds))).round(3),
        random.random(2 * ROWS) < real,
        time=np.datetime64("2026-11-01") + 30 * is_december + random.integers(0, 30, 2 * ROWS),
        by={"queue": queue, "amount": random.lognormal(4, 1, 2 * ROWS).round(2)},
        month="2026-12",
        threshold=0.85,
        no_search=True,
    )
    change = audit.group_change
    explanation = change.explanation if change else None
    named = {(one.column, one.value) for one in change.groups} if change else set()
    return {
        "queue 0 carries it": explanation == "groups" and ("queue", "0") in named,
        "another group does": explanation == "groups" and bool(named - {("queue", "0")}),
        "the mix": explanation == "mix",
        "an amount is flagged": any(one.flagged for one in audit.segments if one.column != "queue"),
    }


if __name__ == "__main__":
    trials = int(sys.argv[1]) if sys.argv[1:] else 100
    for name, scenario in SCENARIOS.items():
        found = [trial(seed, *scenario) for seed in range(trials)]
        rates = [f"{claim} {sum(one[claim] for one in found)}" for claim in found[0]]
        print(f"{name}, of {trials}: {'; '.join(rates)}", flush=True)
