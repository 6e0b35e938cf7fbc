"""Checks that the true classes are coded as the predicted ones are."""

from collections import Counter
from collections.abc import Collection, Container, Mapping, Sequence

import polars as pl

from calibreport.errors import InputError, quoted
from calibreport.log.counting.classes import ClassCounts
from calibreport.log.decisions.outcomes import LevelLabel, comparable, scale_of
from calibreport.log.decisions.vocabulary import USUAL

# A class on one side only is telling if it has this share of at least this many comparisons.
_FREQUENT, _ENOUGH = 0.2, 20


def check_classes(counts: ClassCounts) -> tuple[str, float] | None:
    """Refuse classes that are coded differently.

    Returns a frequent true class that is never predicted, if there is one, with its share.
    """
    predicted, actual = _by_question(counts.predicted), _by_question(counts.actual)
    total = sum(own.total() for own in actual.values())
    unpredicted: list[tuple[int, str]] = []
    for question, true in actual.items():
        said = predicted[question]
        _check_question(question, said, true)
        unpredicted += filter(None, [frequent_stranger(true, said)])
    if not unpredicted:
        return None
    n, name = max(unpredicted)
    return name, n / total


def frequent_stranger(true: Counter[str], known: Container[str]) -> tuple[int, str] | None:
    """The count and the name of the commonest true class that is not known, if it is frequent."""
    name, n = _commonest_stranger(true, known)
    return (n, name) if n >= max(_FREQUENT / 2 * true.total(), _ENOUGH) else None


def check_levels(labels: Counter[LevelLabel], named: Mapping[str, Sequence[str]]) -> None:
    """Refuse labels that could be counted from two different starts of a scale.

    `named` has the labels that --levels gives, by question. They must fit its levels.
    """
    by_question: dict[str, Counter[LevelLabel]] = {}
    for one, n in labels.items():
        by_question.setdefault(one.question, Counter())[one] = n
    for question, own in by_question.items():
        scale: dict[str, str | None] = {}
        listed = list(map(scale_of, sorted({one.levels for one in own})))
        for levels in listed:
            scale |= levels
        if question in named:
            is_whole = all(len(levels) == len(scale) for levels in listed)
            _check_names(question, named[question], scale, is_whole=is_whole)
            continue
        given = sorted({one.label for one in own})
        strangers = sorted(named.keys() - by_question.keys())
        if strangers and {*scale, *scale.values()}.isdisjoint(given):
            raise InputError(
                f"--levels names {quoted(strangers)}, but not {question!r}, whose labels "
                f"({quoted(given, 8)}) are not its levels. Check the question's spelling."
            )
        other_start = _other_start(own, scale)
        if other_start:
            raise InputError(
                f"The labels of {question!r} are {quoted(given, 8)}, and they fit its levels in "
                "two ways. Give the labels of the levels, lowest first: --levels "
                f"{question}={','.join(scale)} or --levels {question}={','.join(other_start)}."
            )


def _check_names(
    question: str, names: Sequence[str], scale: Collection[str], *, is_whole: bool
) -> None:
    """Where answers list only some of their levels, there may be more than were seen."""
    distinct = {name.strip().casefold() for name in names} - {""}
    if len(distinct) < len(names):
        raise InputError(
            f"--levels has a blank or a repeated name for {question!r}: {','.join(names)}. Give "
            "each level a name of its own, lowest first."
        )
    if len(names) < len(scale) or (is_whole and len(names) > len(scale)):
        raise InputError(
            f"--levels names {len(names)} levels of {question!r}, but its answers have "
            f"{len(scale)}: {quoted(list(scale), 8)}. Give each one name, lowest first, even if "
            "no label uses it."
        )


def _other_start(labels: Counter[LevelLabel], scale: Mapping[str, str | None]) -> list[str] | None:
    """A second reading of the labels, as the label of each level, if the labels leave one open."""
    given = {one.label for one in labels}
    names = {name: number for number, name in scale.items() if name is not None}
    clashes = {label for label in given if label in scale and names.get(label, label) != label}
    if clashes:
        # A label that is only a name proves that all are names, unless another is only a number.
        are_names = (
            bool(given & names.keys() - scale.keys()) and not given & scale.keys() - names.keys()
        )
        return None if are_names else [name or number for number, name in scale.items()]
    if not all(number.isdigit() for number in scale):
        return None

    def agreement(shift: int) -> int:
        moved = {number: str(int(number) + shift) for number in scale}
        return sum(n for one, n in labels.items() if moved.get(one.predicted) == one.label)

    for shift in (-1, 1):
        shifted = [str(int(number) + shift) for number in scale]
        has_stray = bool(given.intersection(shifted) - scale.keys() - names.keys())
        # Where one end of the scale never occurs, no label is a stray. Only their agreement tells.
        could_be_meant = shifted[0] in ("0", "1") and given <= set(shifted)
        mostly_agrees = agreement(shift) >= max(labels.total() / 2, _ENOUGH)
        if (has_stray or (could_be_meant and mostly_agrees)) and agreement(shift) > agreement(0):
            return shifted
    return None


def _by_question(counts: pl.DataFrame | None) -> dict[str, Counter[str]]:
    """How often each class was compared with another."""
    found: dict[str, Counter[str]] = {}
    if counts is not None:
        compared = counts.filter(pl.col("compared") > 0)
        names = comparable(compared["name"])
        for question, name, n in zip(
            compared["question"], names, compared["compared"], strict=True
        ):
            found.setdefault(question, Counter())[name] += n
    return found


def _check_question(question: str, said: Counter[str], true: Counter[str]) -> None:
    total = true.total()
    true_are_verdicts = all(USUAL.outcome(name) is not None for name in true)
    said_are_classes = not any(USUAL.outcome(name) is not None for name in said)
    is_disjoint = not true.keys() & said.keys()
    strangers = min(_commonest_stranger(said, true)[1], _commonest_stranger(true, said)[1])
    is_recoded = (is_disjoint or strangers >= _FREQUENT * total) and total >= _ENOUGH
    if (true_are_verdicts and said_are_classes) or (is_recoded and min(len(said), len(true)) > 1):
        whose = f" of {question!r}" if question else ""
        raise InputError(
            f"The true classes{whose} ({quoted(sorted(true), 4)}) seem to be coded differently "
            f"from the predicted ones ({quoted(sorted(said), 4)}). Check --predicted and "
            "--actual, or use --correct for a column that says right or wrong."
        )


def _commonest_stranger(own: Counter[str], others: Container[str]) -> tuple[str, int]:
    strangers = [(n, name) for name, n in own.items() if name not in others]
    n, name = max(strangers, default=(0, ""))
    return name, n
