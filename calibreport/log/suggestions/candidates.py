"""What each column of a sample could be, going by its values."""

import re
from collections.abc import Iterator, Mapping
from itertools import combinations

import polars as pl

from calibreport.frozen import frozen
from calibreport.log.columns.names import PREDICTED_WORDS, is_bookkeeping, looks_like_id, normalised
from calibreport.log.decisions.values import Scale, as_shares
from calibreport.log.decisions.vocabulary import USUAL, as_words
from calibreport.log.missing import PENDING_WORDS

# Of a column's filled cells, this share must be numbers in range for it to be a stated value.
_NEARLY_ALL = 0.95
_SCALES: tuple[Scale, ...] = (1, "log", 10, 100)
# Two columns that agree less often than this are no prediction and truth.
_LEAST_AGREEMENT = 0.15
# Pairs grow with the square of the columns.
_MOST_CLASS_COLUMNS = 30
_ACTUAL_WORDS = re.compile("true|truth|gold|actual|correct|target|real|obs|expect|ref|human")
Sample = Mapping[str, pl.Series]


@frozen
class Stated:
    column: str
    scale: Scale
    values: pl.Series


@frozen
class Truth:
    """A yes or a no for each row: from one column, or from two that agree or not."""

    column: str
    values: pl.Series
    predicted: str | None = None
    positive: str | None = None  # Set where the usual words do not say which value is the yes.


def stated_candidates(sample: Sample) -> Iterator[Stated]:
    """Each column of numbers, on the first scale that puts them between 0 and 1."""
    for column, cells in sample.items():
        if looks_like_id(column) or is_bookkeeping(column) or cells.dtype.is_temporal():
            continue
        filled = _words(cells).count()
        for scale in _SCALES:
            values = as_shares(cells, scale).values
            values = values.set(~values.is_between(0, 1).fill_null(True), None)
            if filled and values.count() >= _NEARLY_ALL * filled:
                if values.drop_nulls().n_unique() > 2 or not values.is_in([0.0, 1.0]).any():
                    yield Stated(column, scale, values)
                break


def truth_candidates(sample: Sample, labels: Sample) -> Iterator[Truth]:
    """Where there are `labels`, the truth is one of their columns, and the prediction is not."""
    words = {column: _words(cells) for column, cells in {**labels, **sample}.items()}
    for column, cells in (labels or sample).items():
        yield from _yes_or_no(column, words[column], cells)
    classes = [column for column, own in words.items() if _may_be_classes(own)]
    for pair in combinations(classes[:_MOST_CLASS_COLUMNS], 2):
        if labels and sum(column in labels for column in pair) != 1:
            continue
        likeness = {column: (column in labels, _likeness_to_truth(column)) for column in pair}
        predicted, actual = sorted(pair, key=likeness.__getitem__)
        agree = (words[predicted] == words[actual]).cast(pl.Float64)
        if agree.count() and _LEAST_AGREEMENT * agree.count() <= agree.sum() < agree.count():
            yield Truth(actual, agree, predicted)
            if likeness[predicted] == likeness[actual]:
                yield Truth(predicted, agree, actual)


def _words(cells: pl.Series) -> pl.Series:
    words = as_words(cells)
    return words.set(words.is_in(PENDING_WORDS), None)


def _yes_or_no(column: str, words: pl.Series, cells: pl.Series) -> Iterator[Truth]:
    """The two commonest values must be nearly all, which leaves room for a few ties."""
    counts = words.drop_nulls().rename("word").value_counts(sort=True).head(2)
    if len(counts) < 2 or counts["count"].sum() < _NEARLY_ALL * words.count():
        return
    pair = sorted(counts["word"])
    are_usual = {USUAL.outcome(word) for word in pair} == {0, 1}
    for word in pair:
        values = (words == word).set(~words.is_in(pair).fill_null(True), None).cast(pl.Float64)
        if not are_usual:
            written = str(cells.filter(words.eq_missing(word))[0]).strip()
            yield Truth(column, values, positive=written)
        elif USUAL.outcome(word):
            yield Truth(column, values)


def _may_be_classes(words: pl.Series) -> bool:
    return words.drop_nulls().n_unique() > 1 and not words.str.contains(r"^-?\d*[.,]\d+$").any()


def _likeness_to_truth(column: str) -> int:
    """Within one file, only the names tell which is the prediction. A label may be either."""
    name = normalised(column)
    return bool(_ACTUAL_WORDS.search(name)) - 2 * bool(PREDICTED_WORDS.search(name))
