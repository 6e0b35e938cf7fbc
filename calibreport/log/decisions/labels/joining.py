"""Gives a batch of decisions their labels, and reports how well the two fit."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import field

import polars as pl

from calibreport.frozen import frozen
from calibreport.log.additive import Additive
from calibreport.log.columns.layout import Detail, Layout
from calibreport.log.decisions.conversion import CellEvidence, Reading, judge_actual
from calibreport.log.decisions.labels.files import Labels, Rival, witness_cell, witness_hash
from calibreport.log.decisions.labels.id_index import loose_hash
from calibreport.log.decisions.schema import MICROSECONDS_PER_DAY, Field
from calibreport.log.decisions.values import as_key, as_text, by_distinct, is_placeholder
from calibreport.origin import Fault

_EXAMPLES = 3
# What a label brings with it when it wins.
_BROUGHT = (
    Field.OUTCOME,
    Field.OUTCOME_FAULT,
    Field.WRITTEN_TRUTH,
    Field.ACTUAL,
    Field.LABEL_TIME,
    Field.LABEL,
    Field.LABEL_IS_SINGLE,
    Field.LABEL_IS_REVISED,
    Field.LABEL_AGREES,
)


@frozen
class JoinEvidence(Additive):
    matched: tuple[pl.Series, ...] = ()  # The numbers of the labels that found a decision.
    # Those that would have under a looser comparison: LABEL, ID and `log_id`.
    near_misses: tuple[pl.DataFrame, ...] = ()
    # Each rival's position, and its ids that match.
    rival_matches: tuple[tuple[int, pl.Series], ...] = ()
    witness_agreement: Counter[tuple[str, bool]] = field(default_factory=Counter)
    without_id: int = 0  # Pending decisions that no label could find.
    too_early: int = 0  # Outcomes that were reviewed before their decision was made.
    log_ids: tuple[str, ...] = ()  # A few from each batch, for messages.


def join_labels(
    decisions: pl.DataFrame, cells: pl.DataFrame, labels: Labels, layout: Layout, reading: Reading
) -> tuple[pl.DataFrame, JoinEvidence, CellEvidence]:
    ids = decisions[Field.ID]
    evidence = JoinEvidence(
        rival_matches=tuple(
            (at, _rival_matches(rival, ids)) for at, rival in enumerate(labels.rivals)
        ),
        log_ids=tuple(ids.drop_nulls().head(_EXAMPLES)),
    )
    seen = CellEvidence()
    decisions = decisions.with_columns(
        as_text(decisions[Field.WRITTEN_TRUTH]).alias(Field.WRITTEN_TRUTH)
    )
    for label_set in labels.sets:
        like = label_set.index.like(ids)
        candidates = label_set.rows[like.positions]
        joined = _joined(decisions, candidates, label_set.keys, layout)
        missed_ids = ids.filter(like.has_any & joined[Field.LABEL].is_null())
        joined, agreement = _witnessed(joined, cells, labels)
        evidence += JoinEvidence(
            matched=(joined[Field.LABEL].drop_nulls(),),
            near_misses=(_near_misses(missed_ids, candidates),),
            witness_agreement=agreement,
            too_early=_too_early(decisions, joined) if labels.have_review_times else 0,
        )
        if joined[Field.ACTUAL].count():
            judged, classes = judge_actual(decisions, cells, joined[Field.ACTUAL], reading)
            seen += CellEvidence(level_labels=judged.level_labels)
            joined = joined.with_columns(
                pl.col(Field.OUTCOME).fill_null(judged.outcome),
                pl.col(Field.OUTCOME_FAULT).fill_null(judged.fault),
                pl.col(Field.WRITTEN_TRUTH).fill_null(pl.col(Field.ACTUAL)),
                classes.alias(Field.ACTUAL),
            )
        decisions = _with_the_later(decisions, joined)
    pending_ids = ids.filter(decisions[Field.OUTCOME].is_null())
    return (
        decisions,
        evidence + JoinEvidence(without_id=int(is_placeholder(pending_ids).sum())),
        seen,
    )


def _rival_matches(rival: Rival, ids: pl.Series) -> pl.Series:
    candidates = rival.ids.gather(rival.index.like(ids).positions)
    return candidates.filter(candidates.is_in(ids.implode()))


def _joined(
    decisions: pl.DataFrame, labels: pl.DataFrame, by: Sequence[str], layout: Layout
) -> pl.DataFrame:
    """The label of each decision, in the decisions' order."""
    segments = [key for key in by if key not in list(Field)]
    keys = decisions.select(by)
    keys = keys.with_columns(by_distinct(keys[key], as_key).alias(key) for key in segments)
    joined = keys.join(labels, by, "left", maintain_order="left")
    # A true class or an event holds for every model that was asked. "Right" holds for one decision.
    says_right_or_wrong = pl.col(Field.ACTUAL).is_null() & (not layout.mode.states_event)
    lacks_question = layout.has(Detail.QUESTION) and Field.QUESTION not in by
    return joined.with_columns((says_right_or_wrong | lacks_question).alias(Field.LABEL_IS_SINGLE))


def _witnessed(
    joined: pl.DataFrame, cells: pl.DataFrame, labels: Labels
) -> tuple[pl.DataFrame, Counter[tuple[str, bool]]]:
    """Set LABEL_AGREES, and count how often each witness agrees."""
    counts: Counter[tuple[str, bool]] = Counter()
    all_agree = pl.lit(True)
    for at, column in enumerate(labels.witnesses):
        agrees = witness_hash(cells[witness_cell(at)]) == joined[witness_cell(at)]
        counts[column, True] = int(agrees.sum())
        counts[column, False] = int((~agrees).sum())
        all_agree &= agrees.fill_null(True)
    return joined.with_columns(all_agree.alias(Field.LABEL_AGREES)), counts


def _too_early(decisions: pl.DataFrame, joined: pl.DataFrame) -> int:
    """A true class may be known beforehand, but no verdict. Two days allow for zones and dates."""
    lead = decisions[Field.TIME] - joined[Field.LABEL_TIME]
    return int(((lead > 2 * MICROSECONDS_PER_DAY) & joined[Field.OUTCOME].is_not_null()).sum())


def _near_misses(unlabelled_ids: pl.Series, candidates: pl.DataFrame) -> pl.DataFrame:
    log_ids = pl.LazyFrame({"log_id": unlabelled_ids.drop_nulls()})
    labels = candidates.lazy().select(Field.LABEL, Field.ID)
    log_ids = log_ids.with_columns(loose=loose_hash(pl.col("log_id")))
    labels = labels.with_columns(loose=loose_hash(pl.col(Field.ID)))
    # An id may be reused any number of times, and one example of it is enough.
    near = log_ids.join(labels, "loose", "semi").unique("loose").join(labels, "loose")
    return near.filter(pl.col("log_id") != pl.col(Field.ID)).drop("loose").collect()


def _with_the_later(decisions: pl.DataFrame, labels: pl.DataFrame) -> pl.DataFrame:
    """The later outcome wins, and any time is later than none. A tie must agree."""

    def said(rows: pl.DataFrame) -> pl.Series:
        # Faults are negated, to keep them apart from the outcomes 0 and 1.
        return rows[Field.OUTCOME].fill_null(-rows[Field.OUTCOME_FAULT])

    old, new = said(decisions), said(labels)
    old_time, new_time = decisions[Field.LABEL_TIME], labels[Field.LABEL_TIME]
    is_tie = new_time.eq_missing(old_time)
    is_later = (new_time > old_time).fill_null(old_time.is_null())
    wins = new.is_not_null() & (old.is_null() | is_later | is_tie)
    contradicts = (is_tie & (old != new)).fill_null(False)

    brought = {name: labels[name].zip_with(wins, decisions[name]) for name in _BROUGHT}
    # A true class that is taken as pending is still evidence on how the classes are coded.
    brought[Field.ACTUAL] = brought[Field.ACTUAL].fill_null(
        labels[Field.ACTUAL].set(old.is_not_null(), None)
    )
    brought[Field.OUTCOME] = brought[Field.OUTCOME].set(contradicts, None)
    brought[Field.OUTCOME_FAULT] = brought[Field.OUTCOME_FAULT].set(
        contradicts, int(Fault.CONTRADICTION)
    )
    return decisions.with_columns(values.alias(name) for name, values in brought.items())
