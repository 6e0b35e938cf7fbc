"""Reads labels files whole, and keeps the latest label for each id."""

from collections.abc import Mapping, Sequence
from itertools import compress

import orjson
import polars as pl

from calibreport.errors import InputError
from calibreport.frozen import frozen
from calibreport.log.columns.layout import Detail
from calibreport.log.columns.names import looks_like_id, normalised
from calibreport.log.decisions.conversion import Reading, joined_id, latest, time_part
from calibreport.log.decisions.labels.columns import (
    SHEET_ID_COLUMN,
    SHEET_ID_PREFIX,
    LabelColumns,
    LogSide,
    label_columns,
    require_named_truth,
)
from calibreport.log.decisions.labels.id_index import IdIndex
from calibreport.log.decisions.outcomes import ClassRules, judge_words
from calibreport.log.decisions.schema import NAMING_FIELDS, Field, segment_field, signed
from calibreport.log.decisions.times import Clock, date_question
from calibreport.log.decisions.values import (
    as_id,
    as_key,
    as_text,
    by_distinct,
    is_placeholder,
)
from calibreport.log.decisions.vocabulary import USUAL, Words, check_words, vocabulary_of
from calibreport.log.formats.table import ROW_FAULT, Table
from calibreport.log.progress import announce
from calibreport.options.parameters import Parameters
from calibreport.origin import Fault, Role
from calibreport.recorder import KIND_FIELD, OUTCOME

# Each witness costs one more column of the log to read.
_MOST_WITNESSES = 3
_VERDICT, _FILE, _IS_OURS, _IS_GARBLED = "verdict", "file", "is_ours", "is_garbled"


@frozen
class LabelSet:
    """Labels that name a decision by the same fields, with one row for each key."""

    keys: Sequence[str]
    # Beside the keys: LABEL, OUTCOME, OUTCOME_FAULT, WRITTEN_TRUTH, ACTUAL, LABEL_TIME and
    # LABEL_IS_REVISED, as a decision has them, and a hash of each witness.
    rows: pl.DataFrame
    index: IdIndex  # Of the rows' ids.


@frozen
class Rival:
    """A column of the labels that may be the decision's id, in place of the guessed one."""

    column: str
    ids: pl.Series
    index: IdIndex
    guessed: str
    guessed_ids: int  # How many different ones that column has.


@frozen
class Labels:
    files: str  # Their names, for messages.
    sets: Sequence[LabelSet]
    size: int
    unreadable: pl.DataFrame  # The OUTCOME of each label that is garbled or has no id.
    rivals: Sequence[Rival]
    witnesses: Sequence[str]  # Columns of the log that the labels have too.
    has_verdicts: bool
    has_classes: bool
    class_rules: ClassRules  # The log's, with what the labels' own types add.
    last_times: tuple[int, ...]  # That of the latest label, if any has one.
    have_review_times: bool  # Whether each time is, by its name, that of a review.


def witness_cell(position: int) -> str:
    return f"witness_{position}"


def witness_hash(cells: pl.Series) -> pl.Series:
    text = as_id(cells).str.to_lowercase()
    return pl.select(pl.when(text.is_not_null()).then(signed(pl.lit(text).hash()))).to_series()


def read_labels(
    tables: Sequence[Table], log: LogSide, reading: Reading, parameters: Parameters
) -> Labels:
    files = ", ".join(table.name for table in tables)
    columns = [label_columns(table, log, parameters) for table in tables]
    require_named_truth(tables, columns, log, parameters)
    named_time = parameters.label_time
    headers = [log.header, *(table.header for table in tables)]
    if named_time and not any(one.lookup(named_time, Detail.LABEL_TIME) for one in headers):
        headers[-1].require(named_time, Detail.LABEL_TIME)
    shared = dict.fromkeys(name for one in columns for name in one.witnesses)
    witnesses = sorted(shared, key=lambda name: not looks_like_id(name))[:_MOST_WITNESSES]

    texts = [_text(table, one, witnesses) for table, one in zip(tables, columns, strict=True)]
    rivals = [
        rival for text, one in zip(texts, columns, strict=True) for rival in _rivals(text, one)
    ]
    parts = [
        _named(text, one, log, reading.clock, witnesses)
        for text, one in zip(texts, columns, strict=True)
    ]
    class_columns = [
        (table, name)
        for table, one in zip(tables, columns, strict=True)
        for name in (one.actual, *one.by_question.values())
    ]
    class_rules = reading.classes.for_columns(class_columns, log.layout)
    labels = _judged(pl.concat(parts, how="diagonal"), log, parameters, files, class_rules)
    says_something = pl.any_horizontal(
        pl.col(Field.OUTCOME, Field.OUTCOME_FAULT, Field.ACTUAL).is_not_null()
    )
    labels = labels.filter(says_something | pl.col(_IS_GARBLED))
    unreadable = labels.filter(pl.col(Field.ID).is_null()).select(Field.OUTCOME)
    labels = labels.drop_nulls(Field.ID)
    if labels[Field.ACTUAL].count() and not log.layout.has(Role.PREDICTED):
        raise InputError(
            "The labels give the true class, but the log has no predicted one. Name it with "
            "--predicted."
        )

    labels = _timed(labels, reading.label_clock, files)
    qualifiers = list(dict.fromkeys(key for part in parts for key in _qualifiers(part, log)))
    sets = _sets(labels, qualifiers, len(witnesses))
    return Labels(
        files=files,
        sets=sets,
        size=sum(len(one.rows) for one in sets),
        unreadable=unreadable,
        rivals=rivals,
        witnesses=witnesses,
        has_verdicts=any(one.verdict for one in columns),
        last_times=latest(labels[Field.LABEL_TIME]),
        have_review_times=all(one.time is None or one.is_review_time for one in columns),
        class_rules=class_rules,
        has_classes=bool(labels[Field.ACTUAL].count()),
    )


def _text(table: Table, columns: LabelColumns, witnesses: Sequence[str]) -> pl.DataFrame:
    """The cells that matter, as text. A garbled row keeps none of its own."""
    named = {
        _VERDICT: columns.verdict,
        Field.ACTUAL: columns.actual,
        Field.LABEL_TIME: columns.time,
    }
    named |= {witness_cell(at): columns.witnesses.get(name) for at, name in enumerate(witnesses)}
    selection = {cell: column for cell, column in named.items() if column}
    selection |= columns.qualifiers
    selection |= {f"id {at}": column for at, column in enumerate(columns.ids)}
    selection |= {f"rival {column}": column for column in columns.rivals}
    selection |= {f"answer {question}": column for question, column in columns.by_question.items()}
    is_recorded = KIND_FIELD in table.columns
    if is_recorded:
        selection[KIND_FIELD] = KIND_FIELD

    schema = {**dict.fromkeys([*named, *selection], pl.String), _IS_GARBLED: pl.Boolean}
    batches = [pl.DataFrame(schema=schema)]
    rows = 0
    for batch in table.batches(selection):
        rows += len(batch)
        announce("Reading the labels", rows)
        if is_recorded:
            batch = batch.filter(pl.col(KIND_FIELD) == OUTCOME)
        is_garbled = batch[ROW_FAULT].is_not_null()
        cells = [as_text(batch[cell]).set(is_garbled, None) for cell in selection]
        batches.append(pl.select(*cells, is_garbled.alias(_IS_GARBLED)))
    is_ours = is_recorded or SHEET_ID_COLUMN in table.columns or columns.implied is not None
    if columns.implied is not None:
        batches = [batch.with_columns(pl.lit(columns.implied).alias(_VERDICT)) for batch in batches]
    return pl.concat(batches, how="diagonal").with_columns(
        pl.lit(is_ours).alias(_IS_OURS), pl.lit(table.name, pl.Categorical).alias(_FILE)
    )


def _rivals(text: pl.DataFrame, columns: LabelColumns) -> list[Rival]:
    rivals = []
    for column in columns.rivals:
        ids = as_id(text[f"rival {column}"]).drop_nulls().unique()
        rivals.append(Rival(column, ids, IdIndex(ids), columns.ids[0], text["id 0"].n_unique()))
    return rivals


def _named(
    text: pl.DataFrame, columns: LabelColumns, log: LogSide, clock: Clock, witnesses: Sequence[str]
) -> pl.DataFrame:
    """A row for each label, with the keys that name its decision."""
    parts = [text[f"id {at}"] for at in range(len(columns.ids))]
    qualifiers = list(columns.qualifiers)
    if columns.ids == [SHEET_ID_COLUMN]:
        ids = as_id(parts[0].str.strip_prefix(SHEET_ID_PREFIX))
        text = text.with_columns(pl.col(qualifiers).str.strip_prefix("'"))
    else:
        time_at = time_part(log.layout) if len(parts) > 1 else None
        times = None if time_at is None else _read_times(parts[time_at], clock)[0]
        ids = joined_id(parts, time_at, times)
        if not ids.drop_nulls().is_duplicated().any():
            # Segments tell an id's decisions apart only where it has several.
            segments = [key for key in qualifiers if key not in NAMING_FIELDS.values()]
            text = text.drop(segments)
    text = text.with_columns(
        pl.when(~is_placeholder(ids)).then(ids).alias(Field.ID),
        *(
            witness_hash(text[witness_cell(at)]).alias(witness_cell(at))
            for at in range(len(witnesses))
        ),
    )
    text = _one_row_per_question(text, columns.by_question)
    keys = [
        by_distinct(text[key], as_key).replace("", None).alias(key)
        for key in _qualifiers(text, log)
    ]
    text = text.with_columns(keys).drop(pl.selectors.starts_with("id ", "rival "))
    if Field.QUESTION not in text.columns or not log.questions:
        return text
    return text.with_columns(_spelt_as_asked(text[Field.QUESTION], log.questions))


def _spelt_as_asked(questions: pl.Series, asked: Sequence[str]) -> pl.Series:
    """As with a column's name, letter case and the choice of word separator do not matter.

    Labels that have both spellings may follow a log that has both, so theirs are kept.
    """
    given = set(questions.drop_nulls().unique())
    spellings = {normalised(name): name for name in asked if name not in given}
    respelt = {name: spellings.get(normalised(name), name) for name in given.difference(asked)}
    return questions.replace(respelt) if respelt else questions


def _qualifiers(labels: pl.DataFrame, log: LogSide) -> list[str]:
    segments = [segment_field(at) for at in range(len(log.layout.segments))]
    return [key for key in (*NAMING_FIELDS.values(), *segments) if key in labels.columns]


def _one_row_per_question(text: pl.DataFrame, by_question: Mapping[str, str]) -> pl.DataFrame:
    """Unfold labels given as a column for each question, or as an object with a value for each."""
    if by_question:
        wide = [f"answer {question}" for question in by_question]
        rest = [name for name in text.columns if name not in (*wide, Field.ACTUAL, Field.QUESTION)]
        long = text.select(*rest, *wide).unpivot(
            wide, index=rest, variable_name=Field.QUESTION, value_name=Field.ACTUAL
        )
        return long.with_columns(pl.col(Field.QUESTION).str.strip_prefix("answer "))
    for truth in (_VERDICT, Field.ACTUAL):
        is_object = text[truth].str.contains(r'^\{\s*["}]').fill_null(False)
        if is_object.any():
            objects = text.filter(is_object)
            rows = [(at, *item) for at, one in enumerate(objects[truth]) for item in _answers(one)]
            schema = {"row": pl.UInt32, Field.QUESTION: pl.String, truth: pl.String}
            answers = pl.DataFrame(rows, schema=schema, orient="row")
            unfolded = objects[answers["row"]].with_columns(answers[Field.QUESTION], answers[truth])
            text = pl.concat([text.filter(~is_object), unfolded], how="diagonal")
    return text


def _answers(text: str) -> list[tuple[str, str | None]]:
    try:
        answers = orjson.loads(text)
    except orjson.JSONDecodeError:
        return [("", text)]
    return [
        (question, None if value is None else str(value)) for question, value in answers.items()
    ]


def _judged(
    labels: pl.DataFrame, log: LogSide, parameters: Parameters, files: str, class_rules: ClassRules
) -> pl.DataFrame:
    """Read the verdicts of all the files as one column, and tidy the true classes."""
    if log.layout.mode.states_event:  # The recorder may give an event's outcome as `actual`.
        labels = labels.with_columns(
            pl.coalesce(_VERDICT, Field.ACTUAL), pl.lit(None, pl.String).alias(Field.ACTUAL)
        )
    verdicts, positive = labels[_VERDICT], parameters.positive
    usual = judge_words(verdicts, USUAL)
    # Review sheets and the recorder say yes and no, whatever words the user's own files use.
    keeps_usual = labels[_IS_OURS] & usual.fault.is_null()
    is_to_judge = ~labels[_IS_GARBLED]
    if positive is not None:
        is_to_judge &= ~keeps_usual
    words: Words = judge_words(verdicts.filter(is_to_judge), USUAL).words
    vocabulary = vocabulary_of(words, parameters, files)
    for (file,), own in labels.filter(is_to_judge).group_by(_FILE, maintain_order=True):
        check_words(
            sorted(judge_words(own[_VERDICT], USUAL).words), vocabulary, str(file), positive
        )
    judged = judge_words(verdicts, vocabulary)
    outcome = usual.outcome.zip_with(keeps_usual, judged.outcome)
    fault = usual.fault.zip_with(keeps_usual, judged.fault)

    has_verdict = outcome.is_not_null() | fault.is_not_null()
    actual = by_distinct(labels[Field.ACTUAL], class_rules.as_class).replace("", None)
    return labels.with_columns(
        outcome.alias(Field.OUTCOME),
        fault.alias(Field.OUTCOME_FAULT),
        pl.when(fault.is_not_null()).then(verdicts).alias(Field.WRITTEN_TRUTH),
        pl.when(~has_verdict).then(actual).alias(Field.ACTUAL),
    )


def _read_times(text: pl.Series, clock: Clock) -> tuple[pl.Series, str | None]:
    """The times, in the order that they themselves prove; and one that stays ambiguous."""
    times = clock.read(text)
    return times.values, clock.ambiguous_date(times.evidence)


def _timed(labels: pl.DataFrame, clock: Clock, files: str) -> pl.DataFrame:
    times, ambiguous = _read_times(labels[Field.LABEL_TIME], clock)
    if ambiguous and labels[Field.ID].is_duplicated().any():
        raise date_question(files, ambiguous)
    return labels.with_columns(times.alias(Field.LABEL_TIME))


def _sets(labels: pl.DataFrame, qualifiers: list[str], witnesses: int) -> list[LabelSet]:
    """Split the labels by which of the qualifiers they give."""
    groups = labels.group_by(pl.col(qualifiers).is_not_null()) if qualifiers else [((), labels)]
    values: list[str] = [
        Field.OUTCOME,
        Field.OUTCOME_FAULT,
        Field.WRITTEN_TRUTH,
        Field.ACTUAL,
        Field.LABEL_TIME,
    ]
    values += [witness_cell(at) for at in range(witnesses)]
    sets: list[LabelSet] = []
    first_number = 0
    for is_given, group in sorted(groups, key=lambda item: item[0]):
        keys = [Field.ID, *compress(qualifiers, is_given)]
        rows = _latest(group.select(*keys, *values), keys)
        numbers = pl.int_range(first_number, first_number + len(rows), dtype=pl.Int32)
        rows = rows.with_columns(numbers.alias(Field.LABEL)).rechunk()
        sets.append(LabelSet(keys, rows, IdIndex(rows[Field.ID])))
        first_number += len(rows)
    return sets


def _latest(labels: pl.DataFrame, keys: list[str]) -> pl.DataFrame:
    """One label for each key: the latest, or a contradiction if several are and they disagree."""
    is_repeated = labels.select(keys).is_duplicated()
    single = labels.filter(~is_repeated).with_columns(pl.lit(False).alias(Field.LABEL_IS_REVISED))
    time = pl.col(Field.LABEL_TIME)
    repeated = labels.filter(is_repeated).with_columns(
        _disagree(keys).alias(Field.LABEL_IS_REVISED)
    )
    newest = repeated.filter(time.eq_missing(time.max().over(keys)))
    is_contradiction = pl.col("is_contradiction")
    settled = (
        newest.with_columns(is_contradiction=_disagree(keys))
        .sort(pl.exclude(keys), nulls_last=True)  # So that the order of the rows decides nothing.
        .unique(keys, keep="first")
        .with_columns(
            pl.when(~is_contradiction).then(pl.col(Field.OUTCOME, Field.ACTUAL)),
            pl.when(is_contradiction)
            .then(pl.lit(int(Fault.CONTRADICTION), pl.Int8))
            .otherwise(Field.OUTCOME_FAULT)
            .alias(Field.OUTCOME_FAULT),
        )
    )
    return pl.concat([single, settled.drop("is_contradiction")])


def _disagree(keys: list[str]) -> pl.Expr:
    """Whether a key's labels differ. A verdict and a class compare only after the join."""
    verdict = pl.coalesce(pl.col(Field.OUTCOME), -pl.col(Field.OUTCOME_FAULT))
    actual = pl.col(Field.ACTUAL)
    differences = [value.min().over(keys) != value.max().over(keys) for value in (verdict, actual)]
    return pl.any_horizontal(differences).fill_null(False)
