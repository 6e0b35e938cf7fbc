"""Works out a decision's outcome: from a yes or no, a true class, or a label for an answer."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import field, replace
from typing import NamedTuple

import narwhals as nw
import numpy as np
import orjson
import polars as pl

from calibreport.frozen import frozen
from calibreport.log.columns.layout import Layout
from calibreport.log.decisions.schema import Field
from calibreport.log.decisions.values import (
    Distinct,
    as_class,
    as_number_class,
    as_text,
    by_distinct,
    nulls,
)
from calibreport.log.decisions.vocabulary import (
    USUAL,
    VERDICT_WORDS,
    Vocabulary,
    Words,
    as_words,
)
from calibreport.log.formats.table import Table
from calibreport.log.missing import PENDING_WORDS
from calibreport.log.numbering import distinct_rows
from calibreport.log.responses.protocol import Form
from calibreport.log.responses.table import FORM, LEVELS, OFFERED_WORDS
from calibreport.origin import Fault, Role

# As classes, these are one answer. Single letters are left alone, since they also name options.
_SYNONYMS = {
    **dict.fromkeys(["true", "yes", "sí", "si", "verdadero"], "1"),
    **dict.fromkeys(["false", "no", "falso"], "0"),
    "None": "none",
}
# As a true class these are pending, unless the system predicts them too. "none" is always a class.
PENDING_CLASSES = frozenset(PENDING_WORDS) - {"none"}
_COLUMNS_LOOKED_AT = 100  # A folder may hold thousands of documents, and each look reads one.


class LevelLabel(NamedTuple):
    """A label for an answer on a scale, with that answer."""

    question: str
    levels: str  # As in `Gist`.
    predicted: str
    label: str


@frozen
class ClassRules:
    pending: frozenset[str] = PENDING_CLASSES
    level_names: Mapping[str, Sequence[str]] = field(default_factory=dict)  # From --levels.
    # Whether either side is typed as numbers. As text, 1.10 and 1.1 may be different classes.
    are_numbers: bool = False

    def for_columns(
        self, columns: Sequence[tuple[Table, str | None]], layout: Layout
    ) -> "ClassRules":
        """The rules, given the types of some columns of predicted or true classes."""
        # Class probabilities name their classes as text, and the truth must match those names.
        if self.are_numbers or layout.classes or not layout.has(Role.PREDICTED):
            return self
        named = [(table, name) for table, name in columns if name][:_COLUMNS_LOOKED_AT]
        return replace(self, are_numbers=any(table.holds_numbers(name) for table, name in named))

    def as_class(self, cells: pl.Series) -> pl.Series:
        return as_number_class(cells) if self.are_numbers else as_class(cells)


@frozen
class Judged:
    """A column's outcomes, and the evidence on whether it was read the right way."""

    outcome: pl.Series
    fault: pl.Series
    words: Words = field(default_factory=Counter)
    level_labels: Counter[LevelLabel] = field(default_factory=Counter)


def judge_words(cells: pl.Series, vocabulary: Vocabulary) -> Judged:
    """Read a column that says whether the decision was right, or the event happened."""
    distinct = Distinct(cells if cells.dtype.is_integer() else as_text(cells))
    words = as_words(distinct.values).to_list()
    outcomes = [vocabulary.outcome(word) for word in words]
    faults = [None if vocabulary.knows(word) else Fault.BAD_OUTCOME for word in words]
    counts: Words = Counter()
    for word, count in zip(words, distinct.counts, strict=True):
        counts[word] += count
    return Judged(
        distinct.spread(pl.Series(outcomes, dtype=pl.Int8)),
        distinct.spread(pl.Series(faults, dtype=pl.Int8)),
        counts,
    )


def comparable(classes: pl.Series) -> pl.Series:
    return classes.replace(_SYNONYMS)


def comparable_column(classes: nw.Expr) -> nw.Expr:
    """As `comparable`, on either engine."""
    cases = [
        nw.when(classes.is_in([word for word in _SYNONYMS if _SYNONYMS[word] == key])).then(
            nw.lit(key)
        )
        for key in dict.fromkeys(_SYNONYMS.values())
    ]
    return nw.coalesce(*cases, classes)


def judge_classes(predicted: pl.Series, actual: pl.Series, pending: Collection[str]) -> Judged:
    """Compare two columns that went through `as_class`."""
    said = by_distinct(predicted, comparable)
    is_labelled = pl.lit(actual.is_not_null() & ~actual.is_in(list(pending)))
    has_prediction = pl.lit(said.fill_null("") != "")
    judged = pl.select(
        outcome=pl.when(is_labelled & has_prediction).then(said == by_distinct(actual, comparable)),
        fault=pl.when(is_labelled & ~has_prediction).then(int(Fault.NO_PREDICTION)),
    ).cast(pl.Int8)
    return Judged(judged["outcome"], judged["fault"])


def judge_answers(answers: pl.DataFrame, actual: pl.Series, rules: ClassRules) -> Judged:
    """Compare a service's answers, each in the way that its form calls for."""
    # Few pairs of an answer and a label differ, and each is judged only once.
    numbers, answers = distinct_rows(answers.with_columns(label=actual))
    predicted, actual = answers[Field.PREDICTED], answers["label"]
    levels, level_labels = _levels(answers.with_columns(n=np.bincount(numbers)), rules)
    is_pending = _means_no_label(answers, rules) & levels.is_null()
    as_classes = judge_classes(predicted, actual.set(is_pending, None), ())
    as_words = judge_words(actual, USUAL)

    is_yes_or_no = pl.lit(answers[FORM] == Form.YES_OR_NO)
    is_level = pl.lit((answers[FORM] == Form.LEVEL) & as_classes.outcome.is_not_null())
    said_yes = predicted == "true"
    outcome = (
        pl.when(is_yes_or_no & actual.is_in(list(VERDICT_WORDS)))
        .then(as_words.outcome == 1)
        .when(is_yes_or_no)
        .then((as_words.outcome == 1) == said_yes)
        .when(is_level)
        .then(levels == predicted)
        .otherwise(as_classes.outcome == 1)
    )
    fault = (
        pl.when(is_yes_or_no)
        .then(as_words.fault)
        .when(is_level & levels.is_null())
        .then(int(Fault.UNKNOWN_LEVEL))
        .otherwise(as_classes.fault)
    )
    judged = pl.select(outcome=outcome, fault=fault).cast(pl.Int8)[numbers]
    return Judged(judged["outcome"], judged["fault"], level_labels=level_labels)


def _means_no_label(answers: pl.DataFrame, rules: ClassRules) -> pl.Series:
    """An answer that lists its options tells whether a word such as "n/a" is one of them."""
    label, offered = pl.col("label"), pl.col(OFFERED_WORDS)
    is_offered = (label != "") & offered.str.split("\n").list.contains(label.str.to_lowercase())
    is_pending = (
        pl.when(offered.is_not_null() | pl.col(LEVELS).is_not_null())
        .then(label.is_in(list(PENDING_CLASSES)) & ~is_offered.fill_null(False))
        .otherwise(label.is_in(list(rules.pending)))
    )
    return answers.select(is_pending.fill_null(True)).to_series()


def scale_of(levels: str) -> dict[str, str | None]:
    """Each level's number with its name, in order. Both are in the form of `as_class`."""
    legend = orjson.loads(levels)
    numbers = sorted(legend, key=lambda number: (len(number), number))
    names = [None if legend[number] is None else str(legend[number]) for number in numbers]
    return dict(zip(_classes(numbers), [name or None for name in _classes(names)], strict=True))


def _levels(answers: pl.DataFrame, rules: ClassRules) -> tuple[pl.Series, Counter[LevelLabel]]:
    """The level that each label stands for, or null; and how often each label occurs."""
    found = nulls(len(answers), pl.String)
    if not answers[LEVELS].count():
        return found, Counter()
    labelled = answers.with_row_index().drop_nulls([LEVELS, "label"])
    rows = labelled.select(Field.QUESTION, LEVELS, Field.PREDICTED, "label", "n").rows()
    counts = Counter({LevelLabel(*row[:-1]): row[-1] for row in rows})
    scales = {(one.question, one.levels) for one in counts}
    meanings = {scale: _meanings(scale[1], rules.level_names.get(scale[0])) for scale in scales}
    levels = {one: meanings[one.question, one.levels].get(one.label) for one in counts}
    given = {one: n for one, n in counts.items() if levels[one] or one.label not in PENDING_CLASSES}
    found = found.scatter(labelled["index"], pl.Series(list(levels.values()), dtype=pl.String))
    return found, Counter(given)


def _meanings(levels: str, given_names: Sequence[str] | None) -> dict[str | None, str]:
    """The level for each label. A name wins over a number that is spelt the same."""
    scale = scale_of(levels)
    by_number: dict[str | None, str] = {number: number for number in scale}
    if given_names is None:
        return by_number | {name: number for number, name in scale.items()}
    # If the answer does not list all the levels, they are numbered from 0.
    numbers = list(scale) if len(scale) == len(given_names) else map(str, range(len(given_names)))
    return by_number | dict(zip(_classes(given_names), numbers, strict=True))


def _classes(names: Sequence[str | None]) -> list[str]:
    return as_class(pl.Series(names, dtype=pl.String)).to_list()
