"""Counts the predicted and the true classes of a whole log. It runs on Polars and on Spark."""

import narwhals as nw
import polars as pl

from calibreport.frozen import frozen
from calibreport.log.counting.aggregation import are_due_to_merge
from calibreport.log.decisions.outcomes import comparable
from calibreport.log.decisions.schema import Field, Frame, collected

# Without true classes, all that matters is whether more than two classes (and blank) are predicted.
_ENOUGH_CLASSES = 4


@frozen
class ClassCounts:
    """Each part's table has `question`, `name`, `n` and `compared` (those with a true class).

    That of the predicted classes also has the `lowest`, `highest` and summed `stated` value, how
    many are `below_half`, and how many are `labelled` and `right`.
    """

    predicted_parts: tuple[pl.DataFrame, ...] = ()
    actual_parts: tuple[pl.DataFrame, ...] = ()

    def __add__(self, other: "ClassCounts") -> "ClassCounts":
        return ClassCounts(
            _compacted(self.predicted_parts + other.predicted_parts),
            _compacted(self.actual_parts + other.actual_parts),
        )

    @property
    def predicted(self) -> pl.DataFrame | None:
        return _merged(self.predicted_parts) if self.predicted_parts else None

    @property
    def actual(self) -> pl.DataFrame | None:
        return _merged(self.actual_parts) if self.actual_parts else None

    def true_names(self) -> set[str]:
        return set() if self.actual is None else set(self.actual["name"])

    def pending_words_predicted(self, words: frozenset[str]) -> frozenset[str]:
        """Those of the words that occur as a true class, and that the system also predicts."""
        if self.predicted is None or self.actual is None:
            return frozenset()
        given = words.intersection(self.actual["name"]) - {""}
        said = set(comparable(self.predicted["name"]))
        return frozenset(word for word in given if word.lower() in said)


def count_classes(decisions: Frame, *, has_actual: bool, by_question: bool) -> ClassCounts:
    stated, outcome = nw.col(Field.STATED), nw.col(Field.OUTCOME)
    is_labelled = ~outcome.is_null()
    rows = decisions.filter(nw.col(Field.READ_FAULT).is_null()).with_columns(
        question=nw.col(Field.QUESTION) if by_question else nw.lit(""),
        compared=(is_labelled & (nw.col(Field.ACTUAL).fill_null("") != "")).cast(nw.Int64),
        below_half=(stated < 0.5).cast(nw.Int64),
        labelled=is_labelled.cast(nw.Int64),
        right=outcome.cast(nw.Int64),
    )
    predicted = (
        rows.with_columns(name=nw.col(Field.PREDICTED).fill_null(""))
        .group_by("question", "name")
        .agg(
            nw.col("compared", "below_half", "labelled", "right", Field.STATED).sum(),
            n=nw.len(),
            lowest=stated.min(),
            highest=stated.max(),
        )
    )
    if not has_actual:
        return ClassCounts((collected(predicted.head(_ENOUGH_CLASSES)),))
    actual = (
        rows.with_columns(name=nw.col(Field.ACTUAL).fill_null(""))
        .group_by("question", "name")
        .agg(nw.col("compared").sum(), n=nw.len())
    )
    return ClassCounts((collected(predicted),), (collected(actual),))


def _compacted(parts: tuple[pl.DataFrame, ...]) -> tuple[pl.DataFrame, ...]:
    return (_merged(parts),) if are_due_to_merge(parts) else parts


def _merged(parts: tuple[pl.DataFrame, ...]) -> pl.DataFrame:
    whole = pl.concat(parts, how="vertical_relaxed")
    spans = {"lowest": pl.min("lowest"), "highest": pl.max("highest")}
    totals = [spans.get(name, pl.sum(name)) for name in whole.columns[2:]]
    return whole.group_by("question", "name").agg(totals).sort("question", "name")
