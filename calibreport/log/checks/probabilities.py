"""Checks that the classes which have probabilities are the log's classes."""

import re
from collections import Counter
from collections.abc import Collection, Mapping

import polars as pl

from calibreport.errors import InputError, quoted
from calibreport.log.checks.classes import frequent_stranger
from calibreport.log.columns.classes import Affixes, ClassColumns, Shape, common_affixes
from calibreport.log.columns.layout import Layout
from calibreport.log.counting.account import Account
from calibreport.log.counting.classes import ClassCounts
from calibreport.log.decisions.outcomes import comparable
from calibreport.log.decisions.probabilities.choice import class_keys
from calibreport.origin import Fault, Overruled

_WHOLE_NUMBER = re.compile(r"-?[0-9]+")
# An object may list only its likeliest classes, so a few true ones can all be missing by chance.
_ENOUGH_FOR_OBJECTS = 20
# A class that is predicted this often would also be true now and then.
_MANY_OTHERS = 10


def better_affixes(layout: Layout, counts: ClassCounts, account: Account) -> Affixes | None:
    """Another cut of the columns' names, if the log's classes keep more or less of them."""
    classes = layout.classes
    if classes is None or classes.shape is not Shape.COLUMNS or classes.given_names:
        return None
    seen = set(class_keys([*counts.true_names(), *account.quoted(Fault.UNKNOWN_CLASS)]))

    def matches(affixes: Affixes) -> int:
        return len(seen.intersection(class_keys(classes.names(affixes))))

    best = max(common_affixes(classes.columns), key=matches)
    return best if matches(best) > matches(classes.affixes) else None


def check_true_classes(
    classes: ClassColumns, spellings: dict[str, str], counts: ClassCounts, log_name: str
) -> None:
    """`spellings` has the name of each class with a probability, by the form that is compared."""
    if counts.actual is None:
        return
    if classes.is_sorted:
        _check_not_ranked(classes, counts, log_name)
    compared = counts.actual.filter(pl.col("compared") > 0)
    true = set(class_keys(compared["name"].to_list()))
    strangers = true - spellings.keys()
    is_by_position = classes.shape is Shape.LIST and not classes.given_names
    is_telling = (
        classes.shape is not Shape.OBJECT or compared["compared"].sum() >= _ENOUGH_FOR_OBJECTS
    )
    is_stranger = ~comparable(compared["name"]).is_in(list(spellings))
    are_many = compared["compared"].filter(is_stranger).sum() > compared["compared"].sum() / 2
    is_recoded = is_telling and are_many
    is_shifted = not classes.given_names and _are_shifted(true, spellings)
    if not strangers or not (is_by_position or is_recoded or is_shifted):
        if not classes.given_names and classes.shape is not Shape.OBJECT and true <= {"0", "1"}:
            _check_not_verdicts(counts, log_name)
        return
    names = quoted(sorted(spellings.values(), key=lambda name: (len(name), name)), 6)
    what = f"are for the classes {names}"
    remedy = "Name them in order with --classes A,B,C, spelt as the true classes are"
    if is_by_position:
        what = f"have no names, so they were numbered {names}"
        remedy += " (in Python, classes=model.classes_)"
    elif classes.shape is Shape.OBJECT:
        remedy = "Spell the classes alike in both"
    raise InputError(
        f"{log_name}: the probabilities in {quoted([classes.title])} {what}, but the true classes "
        f"include {quoted(sorted(strangers), 6)}. {remedy}. If that column says right or wrong, "
        "give it to --correct."
    )


def class_without_probability(
    spellings: Mapping[str, str], counts: ClassCounts
) -> tuple[str, float] | None:
    """A frequent true class that has no probability, if there is one, with its share."""
    if counts.actual is None:
        return None
    true: Counter[str] = Counter()
    for name, n in zip(comparable(counts.actual["name"]), counts.actual["compared"], strict=True):
        true[name] += n
    found = frequent_stranger(true, spellings)
    return (found[1], found[0] / true.total()) if found else None


def check_own_prediction(overruled: Overruled | None, classes: ClassColumns, log_name: str) -> None:
    """Where nobody named the probabilities, nobody said that the likeliest class was chosen."""
    if overruled:
        raise InputError(
            f"{log_name}: in {overruled.n:,} of the decisions, {overruled.column!r} is not the "
            f"class with the highest probability. Give --predicted {overruled.column} if that is "
            f"what the system decided, or --probabilities '{classes.title}' to audit the most "
            "probable class."
        )


def _check_not_ranked(classes: ClassColumns, counts: ClassCounts, log_name: str) -> None:
    """One class may always be the likeliest, but then it is also the true one in most rows."""
    assert counts.predicted is not None
    predicted = counts.predicted.filter(pl.col("name") != "")
    if len(predicted) == 1 and 2 * predicted["right"][0] < predicted["labelled"][0]:
        raise InputError(
            f"{log_name}: the lists in {classes.title!r} are sorted from the highest down, so a "
            "position seems to be a rank and not a class. Put each row's classes beside them in a "
            "list named 'labels'. If a position is a class, export a column for each."
        )


def _check_not_verdicts(counts: ClassCounts, log_name: str) -> None:
    """True classes of only 0 and 1 may say right or wrong, if others are often predicted."""
    assert counts.predicted is not None
    compared = counts.predicted["compared"]
    others = compared.filter(~comparable(counts.predicted["name"]).is_in(["0", "1"])).sum()
    if others >= _MANY_OTHERS:
        raise InputError(
            f"{log_name}: the true classes are all 0 or 1, but {others:,} of the decisions are for "
            "other classes. If that column says right or wrong, give it to --correct. If it is the "
            "true class, list all the classes with --classes."
        )


def _are_shifted(true: Collection[str], stated: Collection[str]) -> bool:
    """Whether one side counts its classes from 0 and the other from 1."""
    if not all(map(_WHOLE_NUMBER.fullmatch, [*true, *stated])):
        return False
    numbers, known = set(map(int, true)), set(map(int, stated))
    return any({number + shift for number in numbers} <= known for shift in (-1, 1))
