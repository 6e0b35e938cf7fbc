"""Trials on synthetic logs that are dependent, late, one-sided or changing, with known truth.

Each of `CASES` is a function of the seed that says which right answers held. simulation.py runs
them. Unless a case says otherwise, p ~ Beta(6, 1) to two decimals, with 12,000 rows a month.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache, partial

import numpy as np
import polars as pl
from scipy.special import expit, logit, ndtr

import calibreport
from calibreport.grades import Severity

THRESHOLD, TARGET = 0.85, 0.05
ROWS, DAYS = 12_000, 31
DECEMBER = np.datetime64("2026-12-01")
# The default log's approved errors are truly over 5%, so only these findings are true of it.
NO_ALARMS = {"over_target", "labels_delayed", "labels_one_sided", "labels_lagging"}


def stated(random, n):
    return random.beta(6, 1, n).round(2)


def shifted(p, shift):
    return expit(logit(p.clip(0, 1)) + shift)


@cache
def population():
    values, counts = np.unique(stated(np.random.default_rng(0), 4_000_000), return_counts=True)
    return values, counts


def true_errors(threshold, shifts=((1, 0),)):
    """The error rate from a threshold up, for a mixture of (share, shift)."""
    p, counts = population()
    accuracy = sum(share * shifted(p, shift) for share, shift in shifts)
    return 1 - np.average(accuracy, weights=counts * (p >= threshold - 1e-9))


def audited(log, **options):
    return calibreport.audit(log, threshold=THRESHOLD, target_error=TARGET, **options)


def codes(audit):
    return {finding.code for finding in audit.findings}


def alarms(audit):
    return {one.code for one in audit.findings if one.severity is not Severity.INFO} - NO_ALARMS


def honest(audit, shifts=((1, 0),)):
    """The promises that every audit makes."""
    low, high = audit.routing.error_interval or (0, 1)
    certified = audit.routing.certified_threshold
    return {
        "covered": low <= true_errors(THRESHOLD, shifts) <= high,
        "no miss": certified is None or true_errors(certified, shifts) <= TARGET,
    }


def in_blocks(size):
    return lambda random, day: np.arange(len(day)) // size


def of_zipf_sizes(random, day):
    shares = 1 / np.arange(1, 501)
    return random.choice(500, len(day), p=shares / shares.sum())


def by_day(random, day):
    return day - day.min()


@dataclass(frozen=True)
class Clustered:
    """Two months of a calibrated system, whose rows share a latent shock within each cluster."""

    clusters: Callable
    correlation: float
    lasting: float = 0.0  # The correlation between the shocks of neighbouring clusters.
    labelled_above: float = 1.0
    is_weighted: bool = False
    is_counted: bool = False
    is_named: bool = False

    def log(self, random, shift=0.0):
        day = np.sort(random.integers(-30, DAYS, 2 * ROWS))
        cluster = self.clusters(random, day)
        shocks = random.normal(size=cluster.max() + 1)
        for at in range(1, len(shocks) if self.lasting else 0):
            shocks[at] = self.lasting * shocks[at - 1] + (1 - self.lasting**2) ** 0.5 * shocks[at]
        own = random.normal(size=len(day))
        latent = self.correlation**0.5 * shocks[cluster] + (1 - self.correlation) ** 0.5 * own
        p = stated(random, len(day))
        is_labelled = (p < THRESHOLD) | (random.random(len(p)) < self.labelled_above)
        correct = np.where(is_labelled, ndtr(latent) < shifted(p, shift * (day >= 0)), np.nan)
        log = {"ts": DECEMBER + day, "confidence": p, "correct": correct}
        if self.clusters is not by_day:
            log["account"] = cluster
        if self.is_weighted:
            log["w"] = random.lognormal(0, 0.7, len(p))
        return log

    def audit(self, seed, shift=0.0):
        log, options = self.log(np.random.default_rng(seed), shift), {"month": "2026-12"}
        if self.is_weighted:
            options["weight"] = "w"
        if self.is_named:
            options["cluster"] = "account"
        if self.is_counted:
            log = pl.DataFrame(log).group_by(pl.all()).len("n")
            options["count"] = "n"
        return audited(log, **options)

    def stable(self, seed):
        audit = self.audit(seed)
        return honest(audit) | {
            "no alarm": not alarms(audit),
            "no change": not any(change.direction for change in audit.comparison.changes),
        }

    def changed(self, seed):
        return {"change found": "honesty_changed" in codes(self.audit(seed, shift=-1.5))}


def independent(seed):
    """The log has columns to search, and none of them matters."""
    random = np.random.default_rng(seed)
    log = month(random)
    log |= {f"column {n}": random.integers(0, n, ROWS) for n in (20, 200, 3_000)}
    log["reason"] = random.integers(0, 12, ROWS) + 12 * log["correct"].astype(int)
    audit = audited(log)
    return honest(audit) | {
        "no alarm": not alarms(audit),
        "not widened": audit.dependence is None,
        "no onset": audit.onset is None,
    }


def bad_segment(seed):
    random = np.random.default_rng(seed)
    queue = random.integers(0, 30, ROWS)
    audit = audited(month(random, shift=-1.5 * (queue == 7)) | {"queue": queue}, by="queue")
    flagged = {one.value for one in audit.segments if one.flagged}
    return {"found": flagged == {"7"}, "not widened": audit.dependence is None}


def bad_value(seed):
    random = np.random.default_rng(seed)
    country = random.integers(0, 20, ROWS)
    audit = audited(month(random, shift=-1.5 * (country == 7)) | {"country": country})
    return {
        "found": "cause_found" in alarms(audit),
        "not yes": audit.answer.code != "yes",
        "not widened": audit.dependence is None,
    }


def bad_stretch(seed):
    """In turn: the night hours, a step in a count, and a slope."""
    random = np.random.default_rng(seed)
    hour, pages = random.integers(0, 24, ROWS), random.integers(1, 80, ROWS)
    is_bad = [(hour >= 22) | (hour < 3), pages >= 60, pages / 80][seed % 3]
    audit = audited(month(random, shift=-1.5 * is_bad) | {"hour": hour, "pages": pages})
    return {"found": bool(audit.causes), "not widened": audit.dependence is None}


def longer_after_an_error(seed):
    random = np.random.default_rng(seed)
    log = month(random)
    seconds = random.lognormal(3, 0.5, ROWS) * (3 - 2 * log["correct"])
    audit = audited(log | {"handling_secs": seconds.astype(int)})
    return honest(audit) | {"no alarm": not alarms(audit), "not widened": audit.dependence is None}


def outage(seed):
    random = np.random.default_rng(seed)
    log = month(random)
    days = DECEMBER + 10 + np.arange(1 + seed % 5)
    accuracy = shifted(log["confidence"], -2 * np.isin(log["ts"], days))
    audit = audited(log | {"correct": random.random(ROWS) < accuracy})
    named = [spot.days for spot in audit.bad_spots]
    return {"dated": named == [list(map(str, days))], "not yes": audit.answer.code != "yes"}


def month(random, shift=0.0, last_days=None, rows=ROWS):
    day, p = random.integers(0, DAYS, rows), stated(random, rows)
    if last_days:
        shift = shift * (day >= DAYS - last_days)
    correct = (random.random(rows) < shifted(p, shift)).astype(float)
    return {"ts": DECEMBER + day, "confidence": p, "correct": correct}


def as_of_the_third(log, delay_if_right, delay_if_wrong):
    age = (np.datetime64("2027-01-03") - log["ts"]).astype(int)
    has_arrived = np.where(log["correct"] == 1, delay_if_right, delay_if_wrong) <= age
    return log | {"correct": np.where(has_arrived, log["correct"], np.nan)}


def errors_arrive_late(seed, rows=ROWS, reviewed=1.0):
    random = np.random.default_rng(seed)
    delays = (random.exponential(mean, rows) for mean in (2, 20))
    log = as_of_the_third(month(random, -0.6, rows=rows), *delays)
    log["correct"][random.random(rows) > reviewed] = np.nan
    audit = audited(log)
    return honest(audit, [(1, -0.6)]) | {"not yes": audit.answer.code != "yes"}


def errors_arrive_early(seed):
    audit = audited(as_of_the_third(month(np.random.default_rng(seed)), 14, 3))
    return honest(audit) | {"no alarm": not alarms(audit), "told": "labels_delayed" in codes(audit)}


def routine_lag(seed, reviewed=1.0):
    random = np.random.default_rng(seed)
    delay = np.where(random.random(ROWS) < reviewed, random.exponential(5, ROWS), np.inf)
    audit = audited(as_of_the_third(month(random), delay, delay))
    return honest(audit) | {"no alarm": not alarms(audit), "yes": audit.answer.code == "yes"}


def only_errors(seed):
    log = month(np.random.default_rng(seed))
    log["correct"][log["correct"] == 1] = np.nan
    audit, settled = audited(log), audited(log, settled_after=7, as_of="2027-01-03")
    return honest(settled) | {
        "inconclusive": audit.verdict == "inconclusive" and not alarms(audit),
        "no map": audit.remedy.map is None,
        "option named": any("--settled-after" in one.action for one in audit.findings),
        "yes when settled": settled.answer.code == "yes",
    }


def only_events(seed):
    random = np.random.default_rng(seed)
    p = random.beta(1, 20, ROWS).round(4)
    audit = calibreport.audit(
        {"probability": p, "outcome": np.where(random.random(ROWS) < p, 1, np.nan)}
    )
    return {"inconclusive": audit.verdict == "inconclusive" and not alarms(audit)}


def unlabelled_end(seed):
    days = 4 + seed % 4
    log = month(np.random.default_rng(seed), -2, last_days=days)
    log["correct"][log["ts"] >= DECEMBER + DAYS - days] = np.nan
    audit = audited(log)
    return honest(audit) | {
        "yes": audit.answer.code == "yes",
        "days named": f"{DAYS - days + 1} Dec" in audit.answer.text,
    }


def late_change(seed):
    audit = audited(month(np.random.default_rng(seed), -1.5, last_days=4))
    certified = audit.routing.certified_threshold
    return {
        "dated": audit.onset is not None and audit.onset.first_day == "2026-12-28",
        "not yes": audit.answer.code != "yes",
        "no miss": certified is None or true_errors(certified, [(1, -1.5)]) <= TARGET,
    }


def with_classes(log, is_first):
    predicted = np.where(is_first, "approve", "refuse")
    actual = np.where(log["correct"] == is_first, "approve", "refuse")
    actual = np.where(np.isnan(log["correct"]), "", actual)
    return {"confidence": log["confidence"], "predicted": predicted, "actual": actual}


def one_class_reviewed(seed):
    random = np.random.default_rng(seed)
    is_bad = random.random(ROWS) < 0.7
    log = month(random, -1.5 * is_bad)
    log["correct"][is_bad & (random.random(ROWS) > 0.02)] = np.nan
    audit = audited(with_classes(log, is_bad))
    return honest(audit, [(0.3, 0), (0.7, -1.5)]) | {"not yes": audit.answer.code != "yes"}


def classes_cancel(seed):
    random = np.random.default_rng(seed)
    is_first, p = random.random(ROWS) < 0.5, random.uniform(0.6, 0.88, ROWS).round(2)
    correct = random.random(ROWS) < p + np.where(is_first, 0.12, -0.12)
    audit = audited(with_classes({"confidence": p, "correct": correct * 1.0}, is_first))
    return {"warning": "segments_cancel" in alarms(audit), "not yes": audit.answer.code != "yes"}


CONVERSATIONS = Clustered(in_blocks(50), 0.5)
CASES: dict[str, Callable[[int], dict[str, bool]]] = {
    "Independent, with four columns to search": independent,
    "Conversations of 50 (0.5)": CONVERSATIONS.stable,
    "The same, 10% labelled above the threshold": replace(CONVERSATIONS, labelled_above=0.1).stable,
    "The same, weighted": replace(CONVERSATIONS, is_weighted=True).stable,
    "The same, aggregated with --count": replace(CONVERSATIONS, is_counted=True).stable,
    "The same, with a real change": CONVERSATIONS.changed,
    "Twelve named clusters (0.1)": Clustered(in_blocks(1_000), 0.1, is_named=True).stable,
    "500 customers of Zipf sizes (0.1)": Clustered(of_zipf_sizes, 0.1).stable,
    "Days (0.03)": Clustered(by_day, 0.03).stable,
    "Days (0.03), with a real change": Clustered(by_day, 0.03).changed,
    "Shocks that last several days (0.03)": Clustered(by_day, 0.03, lasting=0.6).stable,
    "Five answers in a response (0.4)": Clustered(in_blocks(5), 0.4).stable,
    "One bad segment of 30": bad_segment,
    "One bad value of 20, in a column not named": bad_value,
    "A bad stretch of hours or pages": bad_stretch,
    "A handling time that triples after an error": longer_after_an_error,
    "An outage of 1 to 5 days": outage,
    "Errors are labelled late": errors_arrive_late,
    "The same, 2,000 rows": partial(errors_arrive_late, rows=2_000),
    "The same, 30% reviewed": partial(errors_arrive_late, reviewed=0.3),
    "Errors are labelled early": errors_arrive_early,
    "Labels lag alike for both outcomes": routine_lag,
    "The same lag, 30% reviewed": partial(routine_lag, reviewed=0.3),
    "Only errors are labelled": only_errors,
    "Only events are labelled": only_events,
    "The last 4 to 7 days are unlabelled and bad": unlabelled_end,
    "The last 4 days are bad": late_change,
    "One class is reviewed, and the bad one hardly": one_class_reviewed,
    "Two classes are off by +0.12 and −0.12": classes_cancel,
}
