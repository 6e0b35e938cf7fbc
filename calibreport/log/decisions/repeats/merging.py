"""Counts the copies of a decision once. This runs on Polars and on Spark."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import narwhals as nw

from calibreport.errors import InputError, quoted
from calibreport.frozen import frozen
from calibreport.log.columns.layout import Layout
from calibreport.log.decisions.repeats import look_alikes
from calibreport.log.decisions.repeats.identity import Identity
from calibreport.log.decisions.repeats.rule import (
    Chance,
    Ruling,
    are_shifted_copies,
    rule_between,
    rule_within,
)
from calibreport.log.decisions.schema import Field, Frame, collected, segment_field
from calibreport.log.decisions.screening import decisions_in_row
from calibreport.options.parameters import Repeats
from calibreport.origin import Fault

_NEVER = -(2**62)  # Earlier than any time.


@frozen
class Merger:
    identity: Identity
    layout: Layout
    repeats: Repeats | None
    log_name: str
    rest: Sequence[str]  # Columns that might tell rows apart, to suggest to the user.

    def settle(self, suspects: Frame, chance: Chance, keep: Callable[[Frame], Frame]) -> Frame:
        """One row for each decision, from the screened rows whose key occurs more than once.

        `keep` is the engine's way to compute rows once for many uses.
        """
        if self.repeats is Repeats.KEEP:
            return suspects
        if self.repeats is Repeats.MERGE:
            return self._merged(suspects, [Field.KEY.value], [Field.LABEL_TIME, Field.TIME])

        marks = look_alikes.marked(suspects, self.identity)
        marks = replace(marks, rows=keep(marks.rows))
        within = look_alikes.within_files(marks)
        ruled_within = rule_within(within, chance)
        if ruled_within is Ruling.UNCLEAR and within.in_extract:
            raise self._question(marks.rows, [*marks.alike, look_alikes.FILE], "in one file")
        ruled_between = Ruling.NONE
        if marks.files > 1:
            between = look_alikes.between_files(marks)
            ruled_between = rule_between(
                between, within, ruled_within, chance, has_clock=marks.has_clock
            )
            if ruled_between is Ruling.UNCLEAR and between.in_extract:
                raise self._question(marks.rows, marks.alike, "in different files")
            if marks.has_clock and are_shifted_copies(
                look_alikes.shifted_between_files(marks), chance
            ):
                place = (
                    "in different files, at times less than a day apart (check their time zones)"
                )
                raise self._question(marks.rows, [Field.KEY.value], place)

        if Ruling.COPIES not in (ruled_within, ruled_between):
            return suspects
        keys = marks.alike if ruled_between is Ruling.COPIES else [*marks.alike, look_alikes.FILE]
        merged = self._merged(marks.rows, keys, [Field.LABEL_TIME])
        return merged.select(suspects.collect_schema().names())

    def _merged(self, rows: Frame, keys: list[str], times: Sequence[Field]) -> Frame:
        """Keep one row of each group: of those that have an outcome, the latest by `times`."""
        columns = rows.collect_schema().names()
        # Faults are negated, to keep them apart from the outcomes 0 and 1.
        said = nw.coalesce(nw.col(Field.OUTCOME), nw.col(Field.OUTCOME_FAULT) * -1)
        is_latest = nw.col("is_latest")
        rows = rows.with_columns(
            said=said, is_latest=~said.is_null(), size=decisions_in_row(self.layout)
        )
        for time in times:
            rows = rows.with_columns(when=nw.when(is_latest).then(nw.col(time).fill_null(_NEVER)))
            is_last = nw.col("when") == nw.col("when").max().over(keys)
            rows = rows.with_columns(is_latest=is_last.fill_null(False))
        rows = rows.with_columns(said=nw.when(is_latest).then(nw.col("said")))
        disagree = nw.col("said").min().over(keys) != nw.col("said").max().over(keys)
        rows = rows.with_columns(
            (nw.col("size").sum().over(keys) - nw.col("size")).alias(Field.SURPLUS),
            disagree=disagree.fill_null(False),
            is_sound=nw.col(Field.FAULT).is_null(),
        )

        # The order ends with the row's content, so that the order of the rows decides nothing.
        segments = [segment_field(at) for at in range(len(self.layout.segments))]
        content = [Field.TIME, Field.STATED, Field.ROUTE, Field.WEIGHT, Field.COUNT, Field.WANTED]
        order = ["is_latest", "is_sound", *map(str, content), *segments, Field.DRAW.value]
        kept = rows.unique(keys, keep="last", order_by=order)
        contradiction = nw.lit(int(Fault.CONTRADICTION), nw.Int8)
        fault = (
            nw.when(nw.col("disagree")).then(contradiction).otherwise(nw.col(Field.OUTCOME_FAULT))
        )
        return kept.with_columns(
            nw.when(~nw.col("disagree")).then(nw.col(Field.OUTCOME)).alias(Field.OUTCOME),
            fault.alias(Field.OUTCOME_FAULT),
        ).select(columns)

    def _question(self, rows: Frame, keys: list[str], place: str) -> InputError:
        groups = rows.group_by(keys).agg(nw.col(Field.ID).min(), n=nw.len()).filter(nw.col("n") > 1)
        ids = collected(groups.select(Field.ID).unique().sort(Field.ID).head(3)).to_series()
        own = " ".join(f"--id {column}" for column in self.layout.id_columns)
        advice = (
            f" If another column ({quoted(self.rest, 5)}) tells them apart, give {own} --id COLUMN."
            if self.rest
            else ""
        )
        return InputError(
            f"{self.log_name}: rows with the same id, such as {quoted(ids)}, look alike {place}, "
            "and the log does not show whether they are copies. Give --repeats merge if each id "
            f"is one decision, or --repeats keep if each row is.{advice}"
        )
