"""Decides whether look-alikes are copies of one decision, or different decisions.

Where different decisions share an id, some of them look alike by chance. The rows that share an id
and do not look alike tell how many those should be. So look-alikes are copies when chance explains
none of them, and decisions when it explains all. Anything between is a question for the user.
"""

import math
from enum import Enum, auto

import narwhals as nw
import polars as pl

from calibreport.frozen import frozen
from calibreport.log.decisions.repeats.look_alikes import Alike, Shifted
from calibreport.log.decisions.schema import Field, Frame, collected

# Up to this share of the rows, something is an exception and does not describe the log.
_RARE = 0.01
# From this many pairs that share an id and differ, ids are shared, however long the log is.
_MANY_MISMATCHES = 20
# Agreement that is less likely than these by chance is evidence, or strong evidence, of copying.
_UNLIKELY, _VERY_UNLIKELY = 0.05, 0.001
# The stated values of one case are more alike than those of the log, by up to this factor.
_LIKENESS_IN_A_CASE = 1.2
# Outcomes of one case go together too, so this share of the chance contradictions is telling.
_TELLING_CONTRADICTIONS = 0.25
# If all rows stated the same, no number of matches would be too many for chance.
_MOST_ALIKE = 0.95
_NEARLY_ALL = 0.9
# Fewer matches than this among many mismatches may be luck, however unlikely it is.
_FEWEST_TELLING_MATCHES = 5
# Line items make at least this share of a log's rows look alike.
_COMMON = 0.2
# Rounding a time to seconds in one export, and cutting it in the other, shifts half of them.
_MOSTLY_SHIFTED = 0.4


class Ruling(Enum):
    NONE = auto()  # There are no look-alikes.
    COPIES = auto()
    DECISIONS = auto()
    UNCLEAR = auto()


@frozen
class Chance:
    """How alike any two rows of the log are."""

    rows: float
    same_stated: float  # For two rows drawn with replacement, which never makes it zero.
    different_outcome: float

    @classmethod
    def of(cls, counts: list[pl.DataFrame]) -> "Chance":
        """From what `count_values` made of each part of the log."""
        by_value = pl.concat(counts).group_by("value").sum()
        rows, ones, labelled = by_value.select(pl.col("n", "ones", "labelled").sum()).row(0)
        share_of_ones = ones / labelled if labelled else 0.0
        same_stated = float(((by_value["n"] / rows) ** 2).sum())
        return cls(rows, same_stated, 2 * share_of_ones * (1 - share_of_ones))

    def expected_matches(self, alike: Alike) -> float:
        # Two different rows are less alike than that, in a short log much less.
        same = (self.same_stated * self.rows - 1) / max(self.rows - 1, 1)
        same = min(max(same, 0), _MOST_ALIKE)
        return alike.mismatches * same / (1 - same)

    def of_same_stated(self, alike: Alike) -> float:
        """The chance that so many different decisions would each state what another does."""
        return float(self.same_stated**alike.surplus)

    def of_agreement(self, alike: Alike) -> float:
        """The chance that they would have the same outcome too, as often as they do."""
        agreeing_outcomes = alike.compared - alike.contradictions
        return float(self.of_same_stated(alike) * (1 - self.different_outcome) ** agreeing_outcomes)

    def explains_contradictions(self, alike: Alike) -> bool:
        expected = alike.compared * self.different_outcome
        return alike.contradictions >= max(2, _TELLING_CONTRADICTIONS * expected)


def count_values(decisions: Frame) -> pl.DataFrame:
    outcome = nw.col(Field.OUTCOME)
    rows = decisions.select(
        value=(nw.col(Field.STATED) * 10_000 + 0.5).floor().clip(-1, 10_001),
        ones=(outcome == 1).fill_null(False).cast(nw.Int64),
        labelled=(~outcome.is_null()).cast(nw.Int64),
    )
    return collected(rows.group_by("value").agg(nw.col("ones", "labelled").sum(), n=nw.len()))


def rule_within(alike: Alike, chance: Chance) -> Ruling:
    """Look-alikes in one file are a retry or a joined export, or the decisions of one case."""
    if not alike.surplus:
        return Ruling.NONE
    expected = chance.expected_matches(alike)
    ids_are_shared = alike.mismatches >= min(_MANY_MISMATCHES, max(2, _RARE * chance.rows))
    is_by_chance = chance.of_agreement(alike) >= _VERY_UNLIKELY
    is_told_apart = alike.told_apart >= _NEARLY_ALL * alike.surplus

    if ids_are_shared and _is_about(alike.matches, expected):
        return Ruling.DECISIONS
    if chance.explains_contradictions(alike):
        state_by_chance = chance.of_same_stated(alike) >= _VERY_UNLIKELY
        return Ruling.DECISIONS if is_told_apart or state_by_chance else Ruling.UNCLEAR
    if ids_are_shared and (alike.mismatches > alike.matches or not _is_negligible(expected, alike)):
        return Ruling.UNCLEAR
    if alike.told_apart:
        if alike.told_apart <= _RARE * chance.rows and not alike.contradictions:
            return Ruling.COPIES
        is_usual = is_by_chance and alike.surplus >= _COMMON * chance.rows
        return (
            Ruling.DECISIONS
            if is_told_apart and (is_usual or alike.contradictions)
            else Ruling.UNCLEAR
        )
    # Nothing shows that an id names one decision if most rows repeat, and would by chance too.
    most_rows_repeat = alike.surplus > max(chance.rows / 2, 3)
    return Ruling.UNCLEAR if most_rows_repeat and is_by_chance else Ruling.COPIES


def rule_between(
    alike: Alike, within: Alike, ruled_within: Ruling, chance: Chance, *, has_clock: bool
) -> Ruling:
    """Look-alikes in two files are an overlap of exports, or ids that start again in each file."""
    if not alike.surplus:
        return Ruling.NONE
    expected = chance.expected_matches(alike)
    ids_are_shared = ruled_within is Ruling.DECISIONS or within.mismatches > _RARE * chance.rows
    is_told_apart = alike.told_apart >= alike.surplus / 2
    is_by_chance = chance.of_agreement(alike) >= _UNLIKELY

    if alike.mismatches > min(alike.matches, 2) and _is_about(alike.matches, expected):
        # Among the chance matches of shared ids, a small overlap would go unseen.
        may_hide_copies = ids_are_shared and alike.told_apart < alike.surplus
        return Ruling.UNCLEAR if may_hide_copies else Ruling.DECISIONS
    is_unclear = (
        ruled_within is Ruling.DECISIONS
        or not _is_negligible(expected, alike)
        or alike.matches < min(alike.mismatches, _FEWEST_TELLING_MATCHES)
        or chance.explains_contradictions(alike)
        or (ids_are_shared and is_by_chance)
        or (is_told_apart and (is_by_chance or not has_clock))
    )
    return Ruling.UNCLEAR if is_unclear else Ruling.COPIES


def are_shifted_copies(keys: Shifted, chance: Chance) -> bool:
    is_common = keys.shifted >= max(3, _MOSTLY_SHIFTED * keys.keys)
    return is_common and not _is_about(keys.shifted, keys.keys * chance.same_stated)


def _is_about(matches: float, expected: float) -> bool:
    """Whether chance could give this many, within three standard errors."""
    return matches <= _LIKENESS_IN_A_CASE * expected + 3 * math.sqrt(expected)


def _is_negligible(expected: float, alike: Alike) -> bool:
    return expected <= max(0.75, _RARE * alike.matches)
