"""Finds a table's class probabilities: where the user says, or where they obviously are."""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from calibreport.errors import InputError, quoted
from calibreport.log.columns.classes import (
    Affixes,
    ClassColumns,
    Shape,
    common_affixes,
    fields_of,
    named_columns,
)
from calibreport.log.columns.header import Header
from calibreport.log.columns.names import STATED_NAMES, TRUE_CLASS_NAMES, USUAL_NAMES, normalised
from calibreport.log.columns.roles import given_roles
from calibreport.log.decisions.probabilities.choice import SUM_TOLERANCE, class_keys, summing_to_one
from calibreport.log.decisions.probabilities.doubts import NEARLY_ALL, check_values, in_column_order
from calibreport.log.decisions.probabilities.entries import entries_of, name_lists, shape_of
from calibreport.log.decisions.values import as_shares, as_text
from calibreport.log.missing import MISSING_WORDS
from calibreport.options.parameters import Parameters
from calibreport.origin import Role

# Gives the first rows of some columns, with lists as they are.
FirstRows = Callable[[Sequence[str]], list[pl.Series]]

_PLURALS = (
    "probabilities probs probas probabilidades predict_proba pred_proba pred_probs y_proba y_probs "
    "y_pred_proba y_score y_scores class_probabilities class_probs predicted_probabilities "
    "softmax scores confidences"
)
_WHOLE_NAMES = STATED_NAMES | set(_PLURALS.split())
_WORD = (
    r"(?:(?:y|class|pred|predict|predicted|prediction)[_ .])*"
    r"(?:p|pr|prob|probs|proba|probas|probability|probabilities|probabilidad|probabilidades"
    r"|pred|score|scores|conf|confidence|softmax|class)"
)
_PREFIX = re.compile(rf"\.?{_WORD}(?:[_ .:(\[-]|(?=\d+$))", re.IGNORECASE)
_SUFFIX = re.compile(rf"[_ .-]{_WORD}$", re.IGNORECASE)
_NAMES_OF_CLASSES = re.compile("label|class|categor|name|intent|token|ind(ex|ices)")
# Fewer different rows than this may all be in falling order by chance.
_ENOUGH_TO_BE_SORTED = 30
# This many other columns of fractions may stand at either end of the classes' own.
_MOST_NEIGHBOURS = 2


def find_classes(
    header: Header, parameters: Parameters, first_rows: FirstRows
) -> ClassColumns | None:
    """`header` includes the table's nested columns."""
    if parameters.confidence or parameters.probability or parameters.outcome:
        return None
    taken = [*given_roles(parameters).values(), *parameters.id, *parameters.by, *parameters.cluster]
    free = header.without(taken)
    found: ClassColumns | None
    if parameters.probabilities:
        is_pattern = "*" in "".join(parameters.probabilities)
        found = _named(free if is_pattern else header, parameters, first_rows)
        check_values(found, first_rows(found.columns), parameters.scale, header.file)
    elif parameters.top_label or parameters.has_cut_offs:
        return None
    else:
        found = _recognised(header, parameters, first_rows)
    if found is None:
        if parameters.classes:
            raise header.lacks(
                "class probabilities for --classes", "Name them with --probabilities."
            )
        return None

    found = replace(found, given_names=in_column_order(found, parameters.classes, header.file))
    if found.shape is Shape.LIST:
        found = _with_names_beside(found, free, first_rows)
    _check_names(found, header.file)
    predictions = free.without(found.columns).matching(USUAL_NAMES[Role.PREDICTED])
    if len(predictions) == 1 and not parameters.predicted:
        found = replace(found, own_prediction=predictions[0])
    return found


def _named(header: Header, parameters: Parameters, first_rows: FirstRows) -> ClassColumns:
    found = named_columns(header, parameters.probabilities)
    if isinstance(found, ClassColumns):
        kept = _without_other_columns(found, first_rows)
        if kept.width == found.width or (kept.width > 1 and "*" in found.title):
            return kept
        others = [name for name in found.columns if name not in kept.columns]
        raise InputError(
            f"{header.file} has no probabilities in {quoted(others, 5)}. Give --probabilities the "
            "classes' columns only."
        )
    (cells,) = first_rows([found])
    shape = shape_of(cells)
    if shape is None and cells.count():
        raise InputError(
            f"{header.file}: {found!r} holds values such as {quoted(cells.drop_nulls()[:1])}, and "
            "--probabilities takes a list, an object, or a column for each class. For one number, "
            f"give --confidence {found} or, if it is an event's, --probability {found}."
        )
    # Where the first rows are all blank, only an object has fields to show for it.
    has_fields = any(column.startswith(f"{found}.") for column in header.columns)
    shape = shape or (Shape.OBJECT if has_fields else Shape.LIST)
    return _in_one_column(found, cells, shape, parameters, header.file)


def _in_one_column(
    column: str, cells: pl.Series, shape: Shape, parameters: Parameters, file: str
) -> ClassColumns:
    lengths = entries_of([cells.drop_nulls()], shape, ()).lengths
    names = parameters.classes
    if names and shape is Shape.LIST and len(lengths) and len(names) not in lengths:
        raise InputError(
            f"{file}: the lists in {column!r} have {lengths.max():,} entries, but --classes has "
            f"{len(names):,} names. Give a name for each entry, in order."
        )
    return ClassColumns(column, (column,), shape, int(lengths.max(initial=1)))


def _with_names_beside(found: ClassColumns, free: Header, first_rows: FirstRows) -> ClassColumns:
    """A second list may name each row's classes, as a zero-shot classifier's `labels` does."""
    (numbers,) = first_rows(found.columns)
    entries = entries_of([numbers], Shape.LIST, ())
    rises = (np.diff(entries.values) > 0) & (np.diff(entries.rows) == 0)
    is_varied = len(np.unique(entries.values[entries.starts])) >= _ENOUGH_TO_BE_SORTED
    is_sorted = is_varied and not rises.any()
    for column in free.without(found.columns).columns:
        if not _NAMES_OF_CLASSES.search(normalised(column)):
            continue
        (cells,) = first_rows([column])
        if shape_of(cells) is not Shape.LIST or len(cells) != len(numbers):
            continue
        lists = name_lists(cells)
        names = entries_of([numbers, cells], Shape.OBJECT, ()).names
        is_matched = lists.list.n_unique().to_numpy() == entries.lengths
        # A list of zeros and ones may spell out the true class.
        may_be_truth = set(class_keys(names)) <= {"0", "1", ""} and not is_sorted
        is_fixed = lists.drop_nulls().n_unique() == 1
        if is_matched.mean() < NEARLY_ALL or may_be_truth or (is_fixed and found.given_names):
            continue
        is_redundant = set(class_keys(names)) - {""} <= set(class_keys(found.given_names))
        given = () if is_redundant else found.given_names
        return replace(
            found, columns=(*found.columns, column), shape=Shape.OBJECT, given_names=given
        )
    return replace(found, is_sorted=is_sorted and found.width > 2)


def _recognised(
    header: Header, parameters: Parameters, first_rows: FirstRows
) -> ClassColumns | None:
    """A log with a confidence or an event's probability is audited on that, as it always is."""
    stated = header.matching(USUAL_NAMES[Role.CONFIDENCE]) + header.matching(
        USUAL_NAMES[Role.PROBABILITY]
    )
    verdict_names = USUAL_NAMES[Role.CORRECT] | USUAL_NAMES[Role.OUTCOME]
    has_verdicts = bool(parameters.correct or header.matching(verdict_names))
    if len(stated) > 1 or (stated and has_verdicts):
        return None
    candidates = list(_whole(header, stated, parameters, first_rows))
    if stated:
        # Beside a prediction, an object under such a name stands for its top probability.
        has_prediction = parameters.predicted or header.matching(USUAL_NAMES[Role.PREDICTED])
        is_top_only = has_prediction and candidates and candidates[0].shape is Shape.OBJECT
        candidates = [] if is_top_only else candidates
    elif not candidates:
        candidates = list(_by_affix(header, first_rows))

    found = [one for one in candidates if _sums_to_one(one, first_rows(one.columns), parameters)]
    if not found and not stated:
        found = list(_named_as_classes(header, parameters, first_rows))[:1]
    if len(found) > 1:
        flags = " or ".join(f"--probabilities '{one.title}'" for one in found)
        raise InputError(f"{header.file} has several sets of class probabilities. Give {flags}.")
    whole = [one for one in candidates if one.shape is not Shape.COLUMNS]
    is_read_as_top = stated and whole and whole[0].shape is Shape.OBJECT and parameters.labels
    if whole and not found and not is_read_as_top:
        raise InputError(
            f"{header.file}: {whole[0].title!r} looks like class probabilities, but they do not "
            f"sum to 1. Give --probabilities {whole[0].title} to divide each row's by their sum; "
            "for logarithms or logits, add --scale log. If they are only the top few, export the "
            "top one in a column of its own."
        )
    return found[0] if found else None


def _whole(
    header: Header, stated: list[str], parameters: Parameters, first_rows: FirstRows
) -> Iterator[ClassColumns]:
    """The lists and objects under a usual name."""
    columns = stated or header.matching(_WHOLE_NAMES)
    for column in columns:
        (cells,) = first_rows([column])
        shape = shape_of(cells)
        if shape:
            yield _in_one_column(column, cells, shape, parameters, header.file)
    if not columns:
        parents = dict.fromkeys(column.rpartition(".")[0] for column in header.columns)
        for parent in header.only(list(parents)).matching(_WHOLE_NAMES):
            yield from filter(None, [fields_of(header, parent)])


def _by_affix(header: Header, first_rows: FirstRows) -> Iterator[ClassColumns]:
    """The sets of columns such as proba_* and *_prob."""
    groups: dict[Affixes, list[str]] = {}
    for column in header.columns:
        prefix, suffix = _PREFIX.match(column), _SUFFIX.search(column)
        if prefix:
            groups.setdefault(Affixes(prefix=prefix[0]), []).append(column)
        if suffix:
            groups.setdefault(Affixes(suffix=suffix[0]), []).append(column)
    for affixes, columns in groups.items():
        # Two teams' chances are prob1 and prob2, and classes are numbered from 0.
        is_two_sides = affixes.prefix.isalpha() and affixes.removed_from(columns) == ["1", "2"]
        if len(columns) < 2 or is_two_sides:
            continue
        if affixes.prefix.endswith(("(", "[")):
            affixes = common_affixes(columns)[-1]
        fitting = [name for name in header.columns if affixes.removed_from([name]) != [name]]
        title = "*".join(affixes) if fitting == columns else ",".join(columns)
        found = ClassColumns(title, tuple(columns), Shape.COLUMNS, len(columns), affixes)
        found = _without_other_columns(found, first_rows)
        if found.width > 1:
            yield found


def _without_other_columns(classes: ClassColumns, first_rows: FirstRows) -> ClassColumns:
    """A pattern may take in the prediction too, as .pred_* does .pred_class."""
    predictions = Header("", classes.columns).matching(USUAL_NAMES[Role.PREDICTED] | {"pred_class"})
    cells = dict(zip(classes.columns, first_rows(classes.columns), strict=True))
    others = [name for name in cells if name in predictions or _holds_no_number(cells[name])]
    columns = tuple(name for name in classes.columns if name not in others)
    own = predictions[0] if len(predictions) == 1 else None
    return replace(classes, columns=columns, width=len(columns), own_prediction=own)


def _holds_no_number(cells: pl.Series) -> bool:
    if cells.dtype.is_numeric():
        return False
    if cells.dtype.is_nested() or cells.dtype == pl.Object:
        return True
    written = as_text(cells).drop_nulls()
    written = written.filter(~written.str.to_lowercase().is_in(MISSING_WORDS))
    return len(written) > 0 and not as_shares(written, 1).values.count()


def _named_as_classes(
    header: Header, parameters: Parameters, first_rows: FirstRows
) -> Iterator[ClassColumns]:
    """Neighbouring columns that sum to 1, of which some are named as a true or predicted class."""
    given = {normalised(name) for name in (parameters.actual, parameters.predicted) if name}
    usual = TRUE_CLASS_NAMES | USUAL_NAMES[Role.ACTUAL] | USUAL_NAMES[Role.PREDICTED]
    class_columns = header.matching(given | usual)
    seen = set()
    for classes in first_rows(class_columns) if class_columns else []:
        if not classes.dtype.is_nested():
            seen |= set(class_keys(as_text(classes).drop_nulls().unique().to_list()))
    keys = class_keys(header.columns)
    if not seen.intersection(keys):
        return
    cells = first_rows(header.columns)
    top = 1.0 if parameters.scale == "log" else parameters.scale
    is_share = [
        name not in class_columns and _holds_numbers_up_to(top, column)
        for name, column in zip(header.columns, cells, strict=True)
    ]
    named = [at for at, key in enumerate(keys) if key in seen and is_share[at]]
    if not named:
        return
    start, end = named[0], named[-1] + 1
    while start and is_share[start - 1]:
        start -= 1
    while end < len(keys) and is_share[end]:
        end += 1
    trims = range(_MOST_NEIGHBOURS + 1)
    spans = [(start + left, end - right) for left in trims for right in trims]
    for first, last in sorted(spans, key=lambda span: span[0] - span[1]):
        kept = [at for at in range(first, last) if is_share[at]]
        columns = tuple(header.columns[at] for at in kept)
        if first <= named[0] and last > named[-1] and len(columns) > 1:
            found = ClassColumns(",".join(columns), columns, Shape.COLUMNS, len(columns))
            if _sums_to_one(found, [cells[at] for at in kept], parameters):
                yield found


def _holds_numbers_up_to(top: float, cells: pl.Series) -> bool:
    if not (cells.dtype.is_numeric() or cells.dtype == pl.String):
        return False
    values = entries_of([cells], Shape.COLUMNS, [""]).values
    return bool((values <= top * (1 + SUM_TOLERANCE)).sum() > len(values) / 2)


def _sums_to_one(classes: ClassColumns, cells: list[pl.Series], parameters: Parameters) -> bool:
    entries = entries_of(cells, classes.shape, classes.names())
    if not len(entries.lengths):
        return False
    shares, odd_sum, is_usable = summing_to_one(entries, classes, parameters.scale)
    is_filled = np.logical_or.reduceat(~np.isnan(entries.values), entries.starts)
    # Columns of zeros and ones spell out a class, and state no probability.
    has_fractions = classes.shape is not Shape.COLUMNS or ((shares > 0) & (shares < 1)).any()
    sound = (is_usable & np.isnan(odd_sum)).sum()
    return bool(has_fractions and sound and sound >= NEARLY_ALL * is_filled.sum())


def _check_names(classes: ClassColumns, file: str) -> None:
    given = classes.given_names
    if given and classes.shape is Shape.OBJECT:
        raise InputError(
            f"{file}: the rows name the classes of {classes.title!r}. Leave out --classes."
        )
    if given and classes.has_a_column_each and len(given) != len(classes.columns):
        raise InputError(
            f"{file} has {len(classes.columns):,} columns of probabilities "
            f"({quoted(classes.columns, 5)}), but --classes has {len(given):,} names. Give a name "
            "for each column, in order."
        )
    names = classes.names()
    keys = class_keys(names)
    counts = Counter(keys)
    alike = [name for name, key in zip(names, keys, strict=True) if counts[key] > 1]
    if alike and classes.shape is not Shape.FIELDS:
        raise InputError(
            f"{file}: the classes {quoted(alike, 4)} would count as one, since letter case and "
            f"outer spaces are ignored. Rename them, here and among the true classes."
        )
