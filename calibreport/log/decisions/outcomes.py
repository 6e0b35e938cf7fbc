"""Works out each decision's outcome from what the log and the labels say."""

from collections.abc import Mapping

import polars as pl

from calibreport.errors import InputError, quoted
from calibreport.log.columns.layout import Layout
from calibreport.log.decisions.labels import Labels
from calibreport.log.decisions.schema import Status
from calibreport.log.decisions.values import (
    as_class,
    as_outcome,
    by_distinct,
    comparable,
    compare_classes,
)

_FREQUENT, _ENOUGH = 0.2, 20


class Judge:
    def __init__(self, labels: Labels | None) -> None:
        self._labels = labels
        self._pairs: list[pl.DataFrame] = []  # How often each predicted class met each true one.

    def outcomes(
        self,
        decisions: pl.DataFrame,
        batch: pl.DataFrame,
        layout: Layout,
        levels: Mapping[str, Mapping[str, str]],
    ) -> pl.DataFrame:
        """Add `outcome`, as `as_outcome` codes it; and `label`, where that label can speak for one decision only."""
        outcome = pl.repeat(None, len(batch), dtype=pl.Int8, eager=True)
        if "correct" in batch.columns:
            outcome = as_outcome(batch["correct"])
        elif "actual" in batch.columns:
            outcome = self._compare(decisions, by_distinct(batch["actual"], as_class), levels)
        decisions = decisions.with_columns(outcome=outcome)
        if self._labels is None or "id" not in decisions.columns:
            return decisions

        if "label_time" not in decisions.columns:
            decisions = decisions.with_columns(label_time=pl.lit(None, pl.Datetime("us")))
        decisions = decisions.with_columns(label=pl.lit(None, pl.UInt32))
        for labels, joined in self._labels.join(decisions):
            decisions = _later(decisions, joined["correct"], joined["label_time"])
            if joined["actual"].count():
                decisions = _later(
                    decisions,
                    self._compare(decisions, joined["actual"], levels),
                    joined["label_time"],
                )
            # A true class or an event holds for every model that was asked; "right" holds for one decision.
            lacks_question = "question" in decisions.columns and "question" not in labels.keys
            is_single = (
                joined["correct"].is_not_null() & (layout.mode in ("confidence", "jev"))
            ) | lacks_question
            decisions = decisions.with_columns(
                label=pl.coalesce("label", pl.when(is_single).then(joined["label"]))
            )
        return decisions

    def check_classes(self) -> tuple[str, float] | None:
        """Refuse classes that are coded differently. Returns a frequent true class that is never predicted, if any."""
        if not self._pairs or not len(pairs := pl.concat(self._pairs)):
            return None
        predicted, actual, total = (
            pairs["predicted"].unique(),
            pairs["actual"].unique(),
            int(pairs["len"].sum()),
        )

        def commonest_stranger(side: str, others: pl.Series) -> tuple[str, float]:
            strangers = (
                pairs.filter(~pl.col(side).is_in(others.implode()))
                .group_by(side)
                .agg(pl.sum("len") / total)
            )
            return max(strangers.rows(), key=lambda row: row[::-1], default=("", 0.0))

        never_true, never_said = (
            commonest_stranger("predicted", actual),
            commonest_stranger("actual", predicted),
        )
        are_verdicts = as_outcome(actual).lt(2).all() and as_outcome(predicted).gt(1).all()
        is_disjoint = not actual.is_in(predicted.implode()).any()
        is_recoded = (
            is_disjoint or min(never_true[1], never_said[1]) >= _FREQUENT
        ) and total >= _ENOUGH
        if are_verdicts or (is_recoded and min(len(predicted), len(actual)) > 1):
            raise InputError(
                f"The true classes ({quoted(actual.sort(), 4)}) seem to be coded differently from the predicted ones "
                f"({quoted(predicted.sort(), 4)}). Check --predicted and --actual, or use --correct for a column "
                "that says right or wrong."
            )
        return (
            never_said
            if never_said[1] >= _FREQUENT / 2 and never_said[1] * total >= _ENOUGH
            else None
        )

    def _compare(
        self, decisions: pl.DataFrame, actual: pl.Series, levels: Mapping[str, Mapping[str, str]]
    ) -> pl.Series:
        if "predicted" not in decisions.columns:
            raise InputError(
                "The labels give the true class, but the log has no predicted one. Name it with --predicted."
            )
        predicted = decisions["predicted"]
        if "kind" in decisions.columns:
            return _compare_answers(decisions, actual, levels)
        outcome = compare_classes(predicted, actual)
        pairs = (
            pl.DataFrame({"predicted": predicted, "actual": actual})
            .filter(outcome < 2)
            .group_by(pl.all())
            .len()
        )
        self._pairs.append(
            pairs.with_columns(comparable(pairs["predicted"]), comparable(pairs["actual"]))
        )
        return outcome


def _compare_answers(
    decisions: pl.DataFrame, actual: pl.Series, levels: Mapping[str, Mapping[str, str]]
) -> pl.Series:
    """Compare Jev's answers, whose labels may name a score's level and may say yes in any way."""
    names = {
        f"{question}\n{name}": level
        for question, named in levels.items()
        for name, level in zip(
            as_class(pl.Series(list(named), dtype=pl.String)), named.values(), strict=True
        )
    }
    kind, truth = pl.col("kind"), pl.lit(actual)
    level = (
        pl.concat_str("question", truth, separator="\n").replace_strict(names, default=truth)
        if names
        else truth
    )
    indexed = decisions.select(pl.when(kind == "score").then(level).otherwise(truth)).to_series()
    outcome, yes = (
        pl.lit(compare_classes(decisions["predicted"], indexed)),
        pl.lit(as_outcome(actual)),
    )
    checked = (
        pl.when(kind == "noul")
        .then(pl.when(yes > 1).then(yes).otherwise((yes == 1) == (pl.col("predicted") == "true")))
        .when((kind == "score") & (outcome == 0) & ~pl.lit(indexed).str.contains(r"^\d+$"))
        .then(int(Status.UNKNOWN_LEVEL))
        .otherwise(outcome)
    )
    return decisions.select(checked.cast(pl.Int8)).to_series()


def _later(decisions: pl.DataFrame, outcome: pl.Series, time: pl.Series) -> pl.DataFrame:
    """Merge in another source of outcomes. The later label wins, and any time is later than none."""
    old, new, old_time, new_time = (
        pl.col("outcome"),
        pl.lit(outcome),
        pl.col("label_time"),
        pl.lit(time),
    )
    is_tie = new_time.eq_missing(old_time)
    takes_new = new.is_not_null() & (
        old.is_null() | (new_time > old_time).fill_null(old_time.is_null())
    )
    merged = (
        pl.when(is_tie & (old != new))
        .then(int(Status.CONTRADICTION))
        .when(takes_new)
        .then(new)
        .otherwise(old)
    )
    return decisions.with_columns(
        outcome=merged.cast(pl.Int8),
        label_time=pl.when(takes_new).then(new_time).otherwise(old_time),
    )
