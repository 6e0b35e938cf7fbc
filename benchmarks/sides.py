"""Trials of an event's cut-offs, on synthetic logs whose truth is known.

Each of `CASES` is a function of the seed that says which right answers held.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache, partial

import numpy as np
from scipy.special import expit, ndtri

import calibreport

# The truth is taken from this many evenly spaced quantiles of the stated probability.
QUANTILES = 400_000


@dataclass(frozen=True)
class Team:
    """A system whose log-odds are normal, and what its team does with them."""

    centre: float
    spread: float
    rows: int
    pass_below: float
    flag_above: float
    target: float
    shift: float = 0.0  # Of the true log-odds from the stated ones.
    # No true probability is nearer to 0 or 1. Just over the target, every certificate is false.
    floor: float = 0.0
    passed_labelled: float = 1.0  # All other cases have a label.
    is_weighted: bool = False

    def stated(self, normal):
        return expit(self.centre + self.spread * normal).round(6)

    def truth(self, stated):
        odds = np.exp(self.shift) * stated
        return (odds / (odds + 1 - stated)).clip(self.floor, 1 - self.floor)

    def log(self, seed):
        random = np.random.default_rng(seed)
        p = self.stated(random.normal(size=self.rows))
        happened = random.random(self.rows) < self.truth(p)
        is_labelled = (p >= self.pass_below) | (random.random(self.rows) < self.passed_labelled)
        log = {"probability": p, "outcome": np.where(is_labelled, happened, np.nan)}
        if self.is_weighted:
            log["weight"] = random.lognormal(0, 1, self.rows)
        return log


@cache
def population(team):
    stated = team.stated(ndtri((np.arange(QUANTILES) + 0.5) / QUANTILES))
    return stated, team.truth(stated)


def cut_off_trial(team, seed):
    routing = calibreport.audit(
        team.log(seed),
        weight="weight" if team.is_weighted else None,
        pass_below=team.pass_below,
        flag_above=team.flag_above,
        target_error=team.target,
    ).routing
    sides = routing.sides
    p, truth = population(team)
    passed, flagged = p < team.pass_below, p >= team.flag_above
    errors = np.append(truth[passed], 1 - truth[flagged]).mean()
    to_pass, to_flag = sides.pass_certificate.threshold, sides.flag_certificate.threshold

    def holds(interval, value):
        return bool(interval[0] <= value <= interval[1])

    return {
        "errors covered": holds(routing.error_interval, errors),
        "missed covered": holds(routing.missed_interval, truth[passed].sum() / truth.sum()),
        "recall covered": holds(sides.recall_interval, truth[flagged].sum() / truth.sum()),
        "precision covered": holds(sides.precision_interval, truth[flagged].mean()),
        "pass certificate true": to_pass is None or bool(truth[p < to_pass].mean() <= team.target),
        "flag certificate true": to_flag is None
        or bool(1 - truth[p >= to_flag].mean() <= team.target),
    }


RARE = Team(-8, 1.5, 200_000, 0.003, 0.003, target=0.0005)  # Events at 0.1%.
COMMON = Team(-4, 1.7, 20_000, 0.02, 0.2, target=0.01)  # Events at 5%.
SHARP = Team(-8, 5, 20_000, 0.0475, 0.6, target=0.05)  # Sure enough to certify flags.


def without_cut_offs(seed):
    audit = calibreport.audit(Team(-5, 1.3, 10_000, 0, 1, 0.05).log(seed))
    said = [finding.text for finding in audit.findings if finding.code == "events_let_through"]
    return {"says nearly every event": any("nearly every event" in text for text in said)}


def low_threshold(seed):
    try:
        calibreport.audit(COMMON.log(seed), threshold=0.02)
    except calibreport.InputError as error:
        return {"asks for --pass-below": "--pass-below 0.02" in str(error)}
    return {"asks for --pass-below": False}


def own_cut_off(seed):
    order = np.random.default_rng(seed).permutation(20)
    p = np.repeat([0.3, 0.1], 10)[order]
    happened = np.repeat([1, 0, 1, 0], [3, 7, 1, 9])[order]
    routing = calibreport.audit(
        {"probability": p, "outcome": happened}, pass_below=0.2, flag_above=0.2
    ).routing
    return {
        "8 of 20 wrong": (routing.errors, routing.approved) == (8, 20),
        "1 passed, 3 flagged": (routing.events.passed, routing.events.flagged) == (1, 3),
    }


TEAMS = {
    "Events at 0.1%": RARE,
    "Events at 0.1%, 5% of passed cases labelled": replace(RARE, passed_labelled=0.05),
    "Events at 5%": COMMON,
    "Events at 5%, understated, 10% of passed cases labelled": replace(
        COMMON, shift=0.7, passed_labelled=0.1
    ),
    "Sharp probabilities, weighted": replace(SHARP, is_weighted=True),
    "Both sides just over the target": replace(SHARP, floor=0.0505),
    "Both sides just over the target, 10% of passed cases labelled": replace(
        SHARP, floor=0.0505, passed_labelled=0.1
    ),
}
CASES: dict[str, Callable[[int], dict[str, bool]]] = {
    "A rare event, with no cut-off given": without_cut_offs,
    "An event with --threshold 0.02": low_threshold,
    "Twenty cases and one cut-off": own_cut_off,
    **{name: partial(cut_off_trial, team) for name, team in TEAMS.items()},
}
