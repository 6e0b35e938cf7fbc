"""Turns a batch of cells into decisions, and reports what it saw in them."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import field

import polars as pl

from calibreport.errors import InputError
from calibreport.frozen import frozen
from calibreport.log.additive import Additive
from calibreport.log.columns.classes import Affixes
from calibreport.log.columns.layout import (
    Detail,
    Layout,
    cell_of,
    class_cell,
    filter_cell,
    id_cell,
    segment_cell,
)
from calibreport.log.decisions.outcomes import (
    ClassRules,
    Judged,
    LevelLabel,
    judge_answers,
    judge_classes,
    judge_words,
)
from calibreport.log.decisions.probabilities.choice import Spellings, decide
from calibreport.log.decisions.schema import (
    MICROSECONDS_PER_DAY,
    NAMING_FIELDS,
    Field,
    decisions_of,
    segment_field,
)
from calibreport.log.decisions.screening import GARBLED
from calibreport.log.decisions.times import Clock, DateEvidence
from calibreport.log.decisions.values import (
    Scale,
    Shares,
    as_amount,
    as_id,
    as_key,
    as_shares,
    as_text,
    by_distinct,
    has_decimal_comma,
    is_placeholder,
)
from calibreport.log.decisions.vocabulary import Vocabulary, Words
from calibreport.log.formats.table import ROW_FAULT
from calibreport.log.responses.protocol import FULL_STOPS, Form
from calibreport.log.responses.table import FORM, LEVELS, OFFERED_WORDS
from calibreport.origin import Fault, Mode, Role

ID_SEPARATOR = " | "  # Between the parts of an id. It must survive a review sheet.
# For each role, its field and that of its cells as they were written.
AMOUNTS = {
    Role.WEIGHT: (Field.WEIGHT, Field.WRITTEN_WEIGHT),
    Role.COUNT: (Field.COUNT, Field.WRITTEN_COUNT),
}
Fields = dict[str, pl.Series]


@frozen
class Reading:
    """How cells are to be understood. A pass may show that this was wrong, and call for another."""

    scale: Scale
    clock: Clock
    label_clock: Clock
    vocabulary: Vocabulary
    classes: ClassRules
    accepted: Mapping[
        str, Sequence[str]
    ]  # For each --where column, its values as `as_key` spells them.
    has_answers: bool  # Whether the rows are a service's answers.
    # What to take off the classes' columns, if the true classes show that the layout is wrong.
    class_affixes: Affixes | None = None


@frozen
class CellEvidence(Additive):
    """What the cells show about the way to read them."""

    dates: DateEvidence = field(default_factory=DateEvidence)
    label_dates: DateEvidence = field(default_factory=DateEvidence)
    outcome_words: Words = field(default_factory=Counter)
    level_labels: Counter[LevelLabel] = field(default_factory=Counter)
    last_label_times: tuple[int, ...] = ()
    classes: Spellings = field(default_factory=Spellings)


def convert(
    cells: pl.DataFrame, layout: Layout, reading: Reading
) -> tuple[pl.DataFrame, CellEvidence]:
    """Unreadable values become null here, and `screening` judges them."""
    fields: Fields = {Field.PLACE: cells[Field.PLACE], Field.PARTITION: cells[Field.PARTITION]}
    seen = CellEvidence()
    if layout.classes:
        decided, spellings = decide(cells, layout, reading.scale, reading.class_affixes)
        fields |= decided
        seen = CellEvidence(classes=spellings)
    else:
        fields |= _stated(cells, layout, reading)
    fields |= _numbers(cells, layout, reading)
    fields |= _names(cells, fields.get(Field.PREDICTED), layout, reading)

    if layout.has(Role.TIME):
        written = cells[cell_of(Role.TIME)]
        times = reading.clock.read(written)
        seen += CellEvidence(dates=times.evidence)
        fields[Field.TIME] = times.values
        fields[Field.DAY] = (times.values // MICROSECONDS_PER_DAY).cast(pl.Int32)
        fields[Field.WRITTEN_TIME] = written
    if layout.has(Detail.LABEL_TIME):
        times = reading.label_clock.read(cells[cell_of(Detail.LABEL_TIME)])
        seen += CellEvidence(label_dates=times.evidence, last_label_times=latest(times.values))
        fields[Field.LABEL_TIME] = times.values
    if layout.has(Role.ID):
        parts = [cells[id_cell(at)] for at in range(len(layout.id_columns))]
        fields[Field.ID] = joined_id(parts, time_part(layout), fields.get(Field.TIME))
    if layout.numbers_items:
        fields[Field.ITEM] = _item_numbers(fields)
    if layout.truth_role is None:
        return decisions_of(fields), seen

    truth = cells[cell_of(layout.truth_role)]
    if cells[ROW_FAULT].count():  # What a garbled row holds here is no evidence on the outcomes.
        truth = truth.set(cells[ROW_FAULT].is_in(GARBLED).fill_null(False), None)
    if layout.truth_role is Role.ACTUAL:
        actual = by_distinct(truth, reading.classes.as_class)
        judged, fields[Field.ACTUAL] = judge_actual(decisions_of(fields), cells, actual, reading)
    else:
        judged = judge_words(truth, reading.vocabulary)
    fields[Field.OUTCOME] = judged.outcome
    fields[Field.OUTCOME_FAULT] = judged.fault
    fields[Field.WRITTEN_TRUTH] = truth
    seen += CellEvidence(outcome_words=judged.words, level_labels=judged.level_labels)
    return decisions_of(fields), seen


def judge_actual(
    decisions: pl.DataFrame, cells: pl.DataFrame, actual: pl.Series, reading: Reading
) -> tuple[Judged, pl.Series]:
    """Compare the predictions with `actual`. Also returns those of its values that are classes."""
    if not reading.has_answers:
        return judge_classes(decisions[Field.PREDICTED], actual, reading.classes.pending), actual
    answers = decisions.select(Field.QUESTION, Field.PREDICTED)
    answers = answers.hstack(cells.select(FORM, LEVELS, OFFERED_WORDS))
    is_text = (cells[FORM] == Form.TEXT).fill_null(False)
    if is_text.any():  # The answer has lost its full stop, and so must the label.
        unstopped = actual.str.replace(f"(.)[{FULL_STOPS}]$", "$1")
        actual = unstopped.zip_with(is_text, actual)
    is_class = is_text | (cells[FORM].fill_null(Form.CLASS) == Form.CLASS)
    classes = pl.select(pl.when(is_class).then(actual)).to_series()
    return judge_answers(answers, actual, reading.classes), classes


def latest(times: pl.Series) -> tuple[int, ...]:
    """The latest of the times, if there is one."""
    return tuple(times.drop_nulls().top_k(1))


def time_part(layout: Layout) -> int | None:
    """Which part of an id of several columns is the decision's time, if any."""
    time = layout.roles.get(Role.TIME)
    if len(layout.id_columns) > 1 and time in layout.id_columns:
        return layout.id_columns.index(time)
    return None


def joined_id(parts: list[pl.Series], time_at: int | None, times: pl.Series | None) -> pl.Series:
    """One id from its parts. The part at `time_at` is spelt from `times`, so that files agree."""
    parts = [as_id(part) for part in parts]
    if len(parts) == 1:
        return parts[0]
    is_missing = pl.all_horizontal(pl.lit(is_placeholder(part)) for part in parts)
    if time_at is not None and times is not None:
        spelt = times.cast(pl.Datetime("us")).dt.to_string("%Y-%m-%d %H:%M:%S%.f")
        parts[time_at] = spelt.str.strip_suffix(" 00:00:00").fill_null(parts[time_at])
    whole = pl.concat_str([pl.lit(part.fill_null("")) for part in parts], separator=ID_SEPARATOR)
    return pl.select(pl.when(~is_missing).then(whole)).to_series()


def refuse_objects_for_events(stated: Shares, layout: Layout) -> None:
    """An object stands for its top class, which need not be the event."""
    has_objects = stated.has_bad_sum is not None and stated.has_bad_sum.count()
    if has_objects and layout.mode is not Mode.CONFIDENCE:
        column = layout.roles[layout.stated_role]
        raise InputError(
            f"{column!r} holds a probability for each class, and an event needs one of them. Name "
            f"it with --probability {column}.NAME, or export it in a column of its own. If the "
            f"outcome says whether the top class was right, give --confidence {column}."
        )


def _item_numbers(fields: Fields) -> pl.Series:
    naming = [name for name in (Field.PLACE, Field.ID, *NAMING_FIELDS.values()) if name in fields]
    rows = pl.DataFrame({name: fields[name] for name in naming})
    return rows.select(pl.int_range(pl.len(), dtype=pl.Int32).over(naming)).to_series()


def _stated(cells: pl.DataFrame, layout: Layout, reading: Reading) -> Fields:
    written = cells[cell_of(layout.stated_role)]
    stated = as_shares(written, reading.scale)
    refuse_objects_for_events(stated, layout)
    fault = cells[ROW_FAULT]
    if stated.has_bad_sum is not None:
        bad_sum = pl.when(stated.has_bad_sum).then(pl.lit(int(Fault.BAD_SUM), pl.Int8))
        fault = pl.select(pl.coalesce(fault, bad_sum)).to_series()
    fields: Fields = {
        Field.STATED: stated.values,
        Field.WRITTEN_STATED: written,
        Field.READ_FAULT: fault,
    }
    if layout.has(Role.PREDICTED):
        fields[Field.PREDICTED] = by_distinct(
            cells[cell_of(Role.PREDICTED)], reading.classes.as_class
        )
    return fields


def _numbers(cells: pl.DataFrame, layout: Layout, reading: Reading) -> Fields:
    written = cells[class_cell(0) if layout.classes else cell_of(layout.stated_role)]
    fields: Fields = {}
    if layout.has(Role.ROUTE_ON):
        fields[Field.WRITTEN_ROUTE] = cells[cell_of(Role.ROUTE_ON)]
        fields[Field.ROUTE] = as_shares(fields[Field.WRITTEN_ROUTE], reading.scale).values
    for role, (amount, as_written) in AMOUNTS.items():
        if layout.has(role):
            fields[as_written] = cells[cell_of(role)]
            fields[amount] = as_amount(fields[as_written], decimal_comma=has_decimal_comma(written))
    return fields


def _names(
    cells: pl.DataFrame, predicted: pl.Series | None, layout: Layout, reading: Reading
) -> Fields:
    fields: Fields = {}
    for detail, name in NAMING_FIELDS.items():
        if layout.has(detail):
            fields[name] = by_distinct(cells[cell_of(detail)], as_key)
    for at, segment in enumerate(layout.segments):
        # Segments are tidied after counting, where they are far fewer, unless routing needs them.
        if predicted is not None and at == layout.class_segment:
            fields[segment_field(at)] = predicted
        elif segment in layout.threshold_columns.values():
            fields[segment_field(at)] = by_distinct(cells[segment_cell(at)], as_key)
        else:
            fields[segment_field(at)] = as_text(cells[segment_cell(at)])
    passes = [
        pl.lit(by_distinct(cells[filter_cell(at)], as_key).is_in(reading.accepted[name]))
        for at, name in enumerate(layout.filters)
    ]
    if passes:
        fields[Field.WANTED] = pl.select(pl.all_horizontal(passes)).to_series()
    return fields
