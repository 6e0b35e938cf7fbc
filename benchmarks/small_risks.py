"""Synthetic logs whose faults do not show in points, and their sound twins.

    python -m benchmarks.small_risks [RUNS]

Each case is a function of a seed, and says which of the right answers held.
"""

from collections.abc import Callable
from functools import partial

import numpy as np

import calibreport
from calibreport.grades import AnswerCode, Severity

ROWS = 10_000
THRESHOLD = 0.85
EVENT_RATE = 0.005


def _draw(random, chance):
    return (random.random(len(chance)) < chance).astype(float)


def _usual(random, rows=ROWS):
    return random.beta(6, 1, rows).round(2)


def _event_chances(random):
    return EVENT_RATE * random.lognormal(-0.5, 1, ROWS).clip(max=30)


def _alarms(audit):
    return {one.code: one.severity for one in audit.findings if one.severity is not Severity.INFO}


def _sound(audit):
    return {
        "no alarm": not _alarms(audit),
        "yes": audit.answer.code is AnswerCode.YES,
        "no map": audit.remedy.map is None,
    }


def _not_yes(audit, code):
    return {"warning": code in _alarms(audit), "not yes": audit.answer.code is not AnswerCode.YES}


def twenty_times(seed, rows=ROWS, **options):
    random = np.random.default_rng(seed)
    audit = calibreport.audit(np.full(rows, 0.999), _draw(random, np.full(rows, 0.98)), **options)
    # Any critical finding trips the gate.
    held = {"critical": Severity.CRITICAL in _alarms(audit).values()}
    return held | _not_yes(audit, "small_risks") | {"map": audit.remedy.map is not None}


def few_labels(seed):
    return {"warning": twenty_times(seed, rows=500)["warning"]}


def top_end(seed, is_bad, is_uneven=False):
    """A fifth of the traffic states 0.999. If uneven, it has weights, and labels for a fifth."""
    random = np.random.default_rng(seed)
    rows = 5 * ROWS if is_uneven else ROWS
    is_top = random.random(rows) < 0.2
    p = np.where(is_top, 0.999, _usual(random, rows))
    correct = _draw(random, np.where(is_top & is_bad, 0.98, p))
    options = {}
    if is_uneven:
        correct[(p >= THRESHOLD) & (random.random(rows) > 0.2)] = np.nan
        options["weight"] = random.lognormal(0, 0.7, rows)
    audit = calibreport.audit(p, correct, **options)
    return _not_yes(audit, "small_risks") if is_bad else _sound(audit)


def near_certain(seed, is_weighted=False):
    random = np.random.default_rng(seed)
    p = 1 - 10 ** random.uniform(-5, -1.5, ROWS)
    options = {"weight": random.lognormal(0, 1.5, ROWS)} if is_weighted else {}
    return _sound(calibreport.audit(p, _draw(random, p), threshold=THRESHOLD, **options))


def rounded_to_one(seed):
    """Calibrated until it is rounded to two decimals, which makes a quarter of it 1.00."""
    random = np.random.default_rng(seed)
    p = random.beta(60, 1, 5 * ROWS)
    return _sound(calibreport.audit(p.round(2), _draw(random, p), threshold=THRESHOLD))


def rare_event(seed, stated_times):
    random = np.random.default_rng(seed)
    chance = _event_chances(random)
    log = {"probability": chance * stated_times, "outcome": _draw(random, chance)}
    audit = calibreport.audit(log, probability="probability", outcome="outcome")
    if stated_times == 1:
        return _sound(audit)
    return _not_yes(audit, "small_risks") | {"map": audit.remedy.map is not None}


def blind(seed, is_calibrated):
    random = np.random.default_rng(seed)
    p = random.normal(0.9, 0.005, ROWS)
    correct = _draw(random, p if is_calibrated else np.full(ROWS, 0.9))
    return _not_yes(calibreport.audit(p, correct, threshold=THRESHOLD), "no_discrimination")


def inverted(seed):
    random = np.random.default_rng(seed)
    p = random.uniform(0.95, 0.999, ROWS)
    audit = calibreport.audit(p, _draw(random, 0.95 + 0.999 - p), threshold=THRESHOLD)
    return _not_yes(audit, "no_discrimination")


def weak(seed, rows):
    """Calibrated, with an AUROC of 0.556."""
    random = np.random.default_rng(seed)
    p = random.uniform(0.87, 0.93, rows)
    return {"no alarm": not _alarms(calibreport.audit(p, _draw(random, p), threshold=THRESHOLD))}


def tiny_gap(seed, decimals):
    """Ten million decisions, given as counts."""
    random = np.random.default_rng(seed)
    p = random.beta(6, 1, 2_000).round(decimals)
    right = random.binomial(5_000, p - 0.002)
    audit = calibreport.audit(
        np.tile(p, 2),
        np.repeat([1, 0], len(p)),
        count=np.append(right, 5_000 - right),
        threshold=THRESHOLD,
    )
    return _sound(audit)


CASES: dict[str, Callable[[int], dict[str, bool]]] = {
    "States 0.999, is right 0.98; target 0.1%": partial(
        twenty_times, threshold=THRESHOLD, target_error=0.001
    ),
    "The same, with no target or threshold": twenty_times,
    "The same, with 500 labels": few_labels,
    "The same, for a fifth of the traffic": partial(top_end, is_bad=True),
    "That fifth, with weights and uneven labels": partial(top_end, is_bad=True, is_uneven=True),
    "Calibrated, with weights and uneven labels": partial(top_end, is_bad=False, is_uneven=True),
    "Calibrated and near certain": near_certain,
    "Calibrated and near certain, with heavy weights": partial(near_certain, is_weighted=True),
    "Calibrated, then rounded up to 1.00": rounded_to_one,
    "An event at 0.5%, stated five times too low": partial(rare_event, stated_times=0.2),
    "An event at 0.5%, stated five times too high": partial(rare_event, stated_times=5),
    "An event at 0.5%, calibrated": partial(rare_event, stated_times=1),
    "Always about 0.9, and right 90%": partial(blind, is_calibrated=False),
    "Always about 0.9, and calibrated": partial(blind, is_calibrated=True),
    "Inverted within 0.95 to 0.999": inverted,
    "Ranks weakly but truly, 500 rows": partial(weak, rows=500),
    "Ranks weakly but truly, 10,000 rows": partial(weak, rows=ROWS),
    "Ten million rows, overconfident by 0.002": partial(tiny_gap, decimals=2),
    "The same, with six decimals": partial(tiny_gap, decimals=6),
}
