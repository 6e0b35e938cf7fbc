"""How often the search finds a planted cause, and how often it names one where there is none.

    python benchmarks/causes.py [TRIALS] [PARTS OF A CASE'S NAME]

The logs are synthetic: 10,000 labels, p ~ Beta(6, 1.2) from 0.3 up, and 30 other columns. A case is
a function of the seed that says whether the search gave the right answer.
"""

import sys
from collections.abc import Callable
from functools import partial

import numpy as np
import polars as pl
from scipy.special import expit, logit, ndtr, ndtri

import calibreport
from calibreport.analysis.causes import find_causes
from calibreport.analysis.weighting import Weighting

LABELS = 10_000
CHANNELS = ["app", "chat", "email", "phone", "web"]


def columns(random, rows):
    """Fifteen of categories and fifteen of numbers. A fifth of the texts are over 1,500 long."""
    log = {
        "channel": random.choice(CHANNELS, rows),
        "text_len": (random.lognormal(0, 0.7, rows) * 832).astype(int),
    }
    for at in range(14):
        log[f"kind{at}"] = random.choice([f"v{value}" for value in range(2 + at)], rows)
        log[f"size{at}"] = random.lognormal(at / 2, 1, rows).round(2)
    return log


def stated(random, log):
    """The decoy: one slice is much harder than the rest, and says so."""
    p = random.beta(6, 1.2, len(log["channel"])).clip(0.3)
    return np.where((log["kind3"] == "v0") & (log["size0"] > 2), p * 0.7, p).round(3)


def causes(random, log, p, accuracy, label_chance=1.0, **options):
    correct = np.where(
        random.random(len(p)) < label_chance, random.random(len(p)) < accuracy, np.nan
    )
    parameters = calibreport.Parameters.of(options)
    frame = pl.DataFrame(log | {"confidence": p, "correct": correct})
    tally = calibreport.read_log(parameters, frame)
    return find_causes(tally, Weighting(tally), parameters)


def planted(seed, hard=False, rows=LABELS, uneven=False):
    random = np.random.default_rng(seed)
    log = columns(random, rows)
    p = random.uniform(0.5, 1, rows).round(3) if hard else stated(random, log)
    inside = (log["channel"] == "email") & (log["text_len"] > 1500)
    chance = np.where(p < 0.85, 0.9, 0.25) if uneven else 1.0
    found = causes(random, log, p, p - 0.15 * inside, chance)
    named = [{one.column for one in cause.conditions} for cause in found]
    return named == [{"channel", "text_len"}]


def calibrated(seed, truth=lambda p: p):
    random = np.random.default_rng(seed)
    log = columns(random, LABELS)
    p = stated(random, log)
    log["size1"] = (logit(p.clip(0, 0.9995)) + random.normal(0, 0.3, LABELS)).round(2)
    return not causes(random, log, p, truth(p))


def rare_errors(seed):
    random = np.random.default_rng(seed)
    p = (1 - random.beta(0.5, 200, LABELS)).round(5)
    return not causes(random, columns(random, LABELS), p, p)


def unevenly_labelled(seed):
    random = np.random.default_rng(seed)
    log = columns(random, 2 * LABELS)
    p = stated(random, log)
    chance = np.where(p < 0.85, 1, 0.1) * np.where(log["channel"] == "email", 0.3, 1)
    return not causes(random, log, p, p, np.maximum(chance, log["size2"] > 10))


def clustered(seed, customers, zipf, correlation):
    """All the columns describe the customer, and each customer has a shock of their own."""
    random = np.random.default_rng(seed)
    sizes = 1 / np.arange(1, customers + 1) ** zipf
    customer = random.choice(customers, LABELS, p=sizes / sizes.sum())
    log = {name: values[customer] for name, values in columns(random, customers).items()}
    p = stated(random, log)
    shock = np.sqrt(correlation) * random.normal(size=customers)[customer]
    accuracy = ndtr((ndtri(p) + shock) / np.sqrt(1 - correlation))
    return not causes(random, log | {"customer_id": customer}, p, accuracy)


CASES: dict[str, Callable[[int], bool]] = {
    "Found: two conditions, 4%, off by 0.15": planted,
    "Found: the same, with p uniform from 0.5": partial(planted, hard=True),
    "Found: the same, unevenly labelled": partial(planted, rows=19_000, uneven=True),
    "Silent: calibrated": calibrated,
    "Silent: off by a function of p": partial(calibrated, truth=lambda p: expit(logit(p) / 3)),
    "Silent: one error in 400": rare_errors,
    "Silent: unevenly labelled": unevenly_labelled,
    "Silent: 200 equal clusters (0.3)": partial(clustered, customers=200, zipf=0, correlation=0.3),
    "Silent: 500 clusters of Zipf sizes (0.1)": partial(
        clustered, customers=500, zipf=1, correlation=0.1
    ),
}

if __name__ == "__main__":
    trials = int(sys.argv[1]) if len(sys.argv) > 1 else 100
    for name, case in CASES.items():
        if all(part in name for part in sys.argv[2:]):
            print(f"| {name} | {sum(map(case, range(trials)))} of {trials} |", flush=True)
