"""Ground truth that came later: read from labels files and the recorder's log, and joined to decisions by id."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import orjson
import polars as pl

from calibreport.errors import InputError, quoted
from calibreport.log.columns.layout import SEGMENT_PREFIX, Layout, segment_alias, truth_column
from calibreport.log.columns.names import USUAL_NAMES, Header, normalised
from calibreport.log.decisions.schema import EVENT_MODES, Status
from calibreport.log.decisions.times import Clock
from calibreport.log.decisions.values import (
    as_class,
    as_id,
    as_key,
    as_outcome,
    as_text,
    by_distinct,
)
from calibreport.log.formats.table import Table
from calibreport.options.parameters import Parameters
from calibreport.origin import TRUTH_ROLES, LabelJoin
from calibreport.recorder import KIND_FIELD, OUTCOME

# A review sheet repeats each id behind a prefix, where a spreadsheet cannot turn 007 into 7.
SHEET_ID_COLUMN = "calibreport_id"
SHEET_ID_PREFIX = "id:"
_SCHEMA: dict[str, Any] = {
    "id": pl.String,
    "correct": pl.Int8,
    "actual": pl.String,
    "label_time": pl.Datetime("us"),
}


@dataclass(frozen=True)
class LabelSet:
    """Labels that identify a decision by the same columns, with one row for each key."""

    keys: list[str]
    frame: pl.DataFrame  # The keys, and `label` (its number), `correct`, `actual` and `label_time`.


class Labels:
    def __init__(
        self,
        tables: Sequence[Table],
        layout: Layout,
        questions: Sequence[str],
        parameters: Parameters,
    ):
        self._files = [table.name for table in tables]
        clock = Clock(
            "UTC", None if "%" in (parameters.date_format or "") else parameters.date_format
        )
        frames = [_read(table, layout, questions, parameters) for table in tables]
        given = pl.concat(
            [pl.DataFrame(schema=_SCHEMA | {"label_time": pl.String}), *frames], how="diagonal"
        )
        self._unreadable = given["id"].null_count()
        given = given.drop_nulls("id")
        times = clock.read(given["label_time"])
        given = given.with_columns(
            label_time=clock.read(given["label_time"]) if clock.learn_order() else times
        )
        if clock.ambiguous_example and given["id"].is_duplicated().any():
            raise clock.ask(", ".join(self._files))

        qualifiers = [name for name in given.columns if name not in _SCHEMA]
        groups = given.group_by(pl.col(qualifiers).is_not_null()) if qualifiers else [((), given)]
        self.sets: list[LabelSet] = []
        self.size = 0
        for present, group in groups:
            keys = [
                "id",
                *(name for name, is_present in zip(qualifiers, present, strict=True) if is_present),
            ]
            self.sets.append(
                LabelSet(keys, _latest(group, keys).with_row_index("label", self.size))
            )
            self.size += len(self.sets[-1].frame)
        self._matched = np.zeros(self.size, dtype=bool)

    def join(self, decisions: pl.DataFrame) -> Iterator[tuple[LabelSet, pl.DataFrame]]:
        """For each set, the label of every decision, in the decisions' order."""
        for labels in self.sets:
            if set(labels.keys) <= set(decisions.columns):
                segments = {
                    key: by_distinct(decisions[key], as_key)
                    for key in labels.keys
                    if key.startswith(SEGMENT_PREFIX)
                }
                joined = (
                    decisions.select(labels.keys)
                    .with_columns(**segments)
                    .join(labels.frame, labels.keys, "left", maintain_order="left")
                )
                self._matched[joined["label"].drop_nulls().to_numpy()] = True
                yield labels, joined

    def account(self, log_ids: Sequence[str], *, must_match: bool) -> LabelJoin:
        matched = int(self._matched.sum())
        if must_match and self.size and not matched:
            keys = self.sets[0].keys
            also = f" They are also matched on {', '.join(keys[1:])}." if keys[1:] else ""
            raise InputError(
                f"No label in {', '.join(self._files)} matches a decision. Label ids look like "
                f"{quoted(self.sets[0].frame['id'].drop_nulls().sort().head(3))}; "
                f"the log's look like {quoted(log_ids)}. "
                f"Ids are compared as text, so 007 is not 7.{also} Check --id and --label-id."
            )
        return LabelJoin(matched, self.size - matched, self._unreadable)


def _latest(labels: pl.DataFrame, keys: list[str]) -> pl.DataFrame:
    """One label for each key: the latest, and marked as a contradiction if those that remain disagree."""
    labels = labels.select(*keys, "correct", "actual", "label_time")
    repeated = labels.select(keys).is_duplicated()
    time = pl.col("label_time")
    disagree = (pl.col("correct").drop_nulls().n_unique() > 1) | (
        pl.col("actual").drop_nulls().n_unique() > 1
    )
    settled = (
        labels.filter(repeated)
        .filter(time.eq_missing(time.max().over(keys)))
        .group_by(keys)
        .agg(
            pl.when(disagree)
            .then(int(Status.CONTRADICTION))
            .otherwise(pl.col("correct").max())
            .alias("correct"),
            pl.col("actual").max(),
            time.max(),
        )
    )
    return pl.concat([labels.filter(~repeated), settled.cast({"correct": pl.Int8})])


def _read(
    table: Table, layout: Layout, questions: Sequence[str], parameters: Parameters
) -> pl.DataFrame:
    """A row for each label, and one without an id for each that cannot be read."""
    header = Header(table.name, table.columns)
    is_sheet, is_recorded = SHEET_ID_COLUMN in table.columns, KIND_FIELD in table.columns
    if is_recorded:
        fields = {"id", "correct", "actual", "question", "label_time", KIND_FIELD}
        selection = {name: name for name in table.columns if name in fields}
    else:
        selection = {"id": SHEET_ID_COLUMN if is_sheet else _id_column(header, layout, parameters)}
        selection |= _truth_columns(header, layout, questions, parameters)
        selection |= {} if is_sheet else _time_column(header, parameters)
        shared: dict[str, list[str]] = {
            role: header.matching(USUAL_NAMES[role])
            for role in ("question", "model")
            if role in layout.qualifiers
        }
        shared |= {
            segment_alias(at): header.matching({normalised(name)})
            for at, name in enumerate(layout.segments)
        }
        for alias, found in shared.items():
            selection |= {alias: found[0]} if found and found[0] not in selection.values() else {}

    if not (batches := list(table.batches(selection))):
        return pl.DataFrame()
    cells = pl.concat(batches)
    if is_recorded:
        cells = cells.filter(pl.col(KIND_FIELD) == OUTCOME)
    garbled = pl.DataFrame(
        {"id": pl.repeat(None, cells["fault"].count(), dtype=pl.String, eager=True)}
    )
    cells = cells.filter(pl.col("fault").is_null())
    cells = pl.DataFrame(
        {alias: as_text(cells[alias]) for alias in selection if alias != KIND_FIELD}
    )
    keys = [
        alias
        for alias in cells.columns
        if alias in ("question", "model") or alias.startswith(SEGMENT_PREFIX)
    ]
    if is_sheet:
        cells = cells.with_columns(
            pl.col("id").str.strip_prefix(SHEET_ID_PREFIX), pl.col(keys).str.strip_prefix("'")
        )
    elif (
        cells["id"].is_unique().all()
    ):  # Segments tell an id's decisions apart only where it has several.
        cells = cells.drop(alias for alias in keys if alias.startswith(SEGMENT_PREFIX))
    cells = _one_row_per_question(cells)

    columns = {"id": as_id(cells["id"])}
    columns |= {
        alias: as_key(cells[alias]).replace("", None)
        for alias in {*keys, "question"} & {*cells.columns}
    }
    blank = pl.repeat(None, len(cells), dtype=pl.String, eager=True)
    columns["correct"] = as_outcome(cells.get_column("correct", default=blank))
    actual = cells.get_column("actual", default=blank)
    if layout.mode in EVENT_MODES:
        columns["correct"], actual = columns["correct"].fill_null(as_outcome(actual)), blank
    columns["actual"] = by_distinct(actual, as_class).replace("", None)
    columns["label_time"] = cells.get_column("label_time", default=blank)
    labels = pl.DataFrame(columns).with_columns(
        actual=pl.when(pl.col("correct").is_null()).then("actual")
    )
    return pl.concat(
        [labels.filter(pl.any_horizontal(pl.col("correct", "actual").is_not_null())), garbled],
        how="diagonal",
    )


def _one_row_per_question(cells: pl.DataFrame) -> pl.DataFrame:
    """Unfold labels given as a column for each question, or as an object with a value for each."""
    if wide := [name for name in cells.columns if name.startswith("answer:")]:
        rest = [name for name in cells.columns if name not in wide]
        long = cells.unpivot(wide, index=rest, variable_name="question", value_name="actual")
        return long.with_columns(pl.col("question").str.strip_prefix("answer:"))
    for role in {"correct", "actual"} & {*cells.columns}:
        if (is_object := cells[role].str.starts_with('{"').fill_null(False)).any():
            objects = cells.filter(is_object)
            answers = [
                (at, *item)
                for at, text in enumerate(objects[role])
                for item in _answers(text).items()
            ]
            schema = {"row": pl.UInt32, "question": pl.String, role: pl.String}
            unfolded = pl.DataFrame(answers, schema=schema, orient="row")
            objects = objects[unfolded["row"]].with_columns(unfolded["question"], unfolded[role])
            cells = pl.concat([cells.filter(~is_object), objects], how="diagonal")
    return cells


def _answers(text: str) -> dict[str, str | None]:
    try:
        return {
            question: None if value is None else str(value)
            for question, value in orjson.loads(text).items()
        }
    except orjson.JSONDecodeError:
        return {"": text}


def _id_column(header: Header, layout: Layout, parameters: Parameters) -> str:
    if parameters.label_id:
        return header.require(parameters.label_id[0], "label_id")
    if column := header.lookup(layout.roles["id"], "label_id") or header.usual("id", "label_id"):
        return column
    if (
        len(found := [column for column in header.columns if "id" in normalised(column).split("_")])
        == 1
    ):
        return found[0]
    raise header.lacks("id column", "Name it with --label-id.")


def _truth_columns(
    header: Header, layout: Layout, questions: Sequence[str], parameters: Parameters
) -> dict[str, str]:
    is_event = layout.mode in EVENT_MODES
    given = {role: getattr(parameters, role) for role in TRUTH_ROLES}
    found = {
        role: column
        for role, name in given.items()
        if name and (column := header.lookup(name, role))
    }
    found = found or truth_column(
        header, is_event=is_event, has_prediction="predicted" in layout.roles
    )
    if found:
        return {
            "actual" if role == "actual" else "correct": column for role, column in found.items()
        }
    if wide := {
        f"answer:{name}": column for name in questions if (column := header.lookup(name, "labels"))
    }:
        return wide
    if is_event:
        raise header.lacks("outcome column", "Name it with --outcome.")
    raise header.lacks(
        "column that is clearly the label",
        "Name it with --correct if it says right or wrong, or with --actual (and --predicted) if it is the true class.",
    )


def _time_column(header: Header, parameters: Parameters) -> dict[str, str]:
    if parameters.label_time:
        return {"label_time": header.require(parameters.label_time, "label_time")}
    column = header.usual("label_time") or header.usual("time", "label_time")
    return {"label_time": column} if column else {}
