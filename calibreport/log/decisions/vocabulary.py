"""What the values of an outcome column mean. They are judged as a whole, never one by one."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence

import polars as pl

from calibreport.errors import InputError, quoted
from calibreport.frozen import frozen
from calibreport.log.decisions.values import as_class, as_text
from calibreport.log.missing import PENDING_WORDS
from calibreport.options.parameters import Parameters

_TICKS, _CROSSES = "✓ ✔ ☑ ✅ √", "✗ ✘ ❌"
_RIGHT, _WRONG = "correct correcto correcta right acierto", "incorrect incorrecto incorrecta wrong"
_YES = f"1 +1 true t yes y sí si s verdadero v ok {_RIGHT} {_TICKS}"
_NO = f"0 false f no n falso fallo ko {_WRONG} {_CROSSES}"
# These judge an answer, and do not say what happened.
VERDICT_WORDS = frozenset(f"{_RIGHT} {_WRONG}".split())
# These say that neither outcome applies, so they cannot be the missing one of the two.
_NEITHER = re.compile(
    r"0?[.,]\d+|tied?|draw|empate|push|void|maybe|partial(ly)?|parcial|unsure|unclear|unknown"
    r"|uncertain|ambiguous|skip(ped)?|cancell?ed|desconocido|dudoso"
)
# These usually mean "not yet", but beside a value that the user called positive they mean "no".
_MAY_MEAN_NO = {"none", "None", "-"}

Words = Counter[str]  # How often each value occurs, as `as_words` spells it.


@frozen
class Vocabulary:
    meanings: Mapping[str, int | None]  # 1, 0, or None for a pending outcome.
    others_mean_no: bool = False

    def knows(self, word: str) -> bool:
        return self.others_mean_no or word in self.meanings

    def outcome(self, word: str) -> int | None:
        return self.meanings.get(word, 0 if self.others_mean_no else None)

    def agrees_with(self, other: "Vocabulary", words: Iterable[str]) -> bool:
        return all(
            self.knows(word) == other.knows(word) and self.outcome(word) == other.outcome(word)
            for word in words
        )


USUAL = Vocabulary(
    dict.fromkeys(_YES.split(), 1) | dict.fromkeys(_NO.split(), 0) | dict.fromkeys(PENDING_WORDS)
)


def as_words(cells: pl.Series) -> pl.Series:
    text = as_text(cells).str.normalize("NFKC").str.replace_all("\ufe0f", "", literal=True)
    return as_class(text).str.strip_prefix("'")


def first_guess(positive: str | None) -> Vocabulary:
    """The vocabulary to read a column with before its values are known. It is usually right."""
    if positive is None:
        return USUAL
    return Vocabulary(dict.fromkeys(PENDING_WORDS) | _positives(positive), others_mean_no=True)


def vocabulary_of(words: Words, parameters: Parameters, file: str) -> Vocabulary:
    """The meaning of a whole column's values. Raises a question where they do not settle it."""
    positive = parameters.positive
    blank_is_doubtful = parameters.settled_after is None
    given = [word for word, _ in _commonest_first(words) if word not in PENDING_WORDS]
    if positive is None:
        if blank_is_doubtful:
            _check_marks(given, words, file)
        _check_initials(given, file)
        check_words(given, USUAL, file, positive)
        return USUAL

    positives = _positives(positive)
    others = [word for word in given if word not in positives]
    if not positives.keys() & words.keys():
        if {USUAL.outcome(word) for word in others} == {0, 1} and all(map(USUAL.knows, others)):
            return USUAL  # The flag is for another file.
        if len([word for word in others if not _NEITHER.fullmatch(word)]) > 1:
            raise InputError(
                f"No outcome in {file} is {positive!r}; they are {quoted(others, 8)}. "
                "Give one of them to --positive."
            )
    negatives = _negatives(others, words)
    if not negatives and blank_is_doubtful:
        _check_marks(given, words, file)
    return Vocabulary(dict.fromkeys(PENDING_WORDS) | dict.fromkeys(negatives, 0) | positives)


def ask_for_missing_outcome(
    outcomes: Iterable[int | None],
    unknown_words: Iterable[str],
    file: str,
    positive: str | None,
    known_words: Sequence[str] = (),
) -> None:
    """Where only one of the two outcomes occurs, an unknown value may well be the other."""
    present = set(outcomes) - {None}
    unknown = [word for word in unknown_words if not _NEITHER.fullmatch(word)]
    if len(present) == 2 or not unknown:
        return
    lacking = {0: "“yes” or “right”", 1: "“no” or “wrong”"}
    missing = lacking[present.pop() or 0] if present else "either of the two"
    beside = f" (it has {quoted(known_words, 3)})" if known_words else ""
    remedy = "Give the value that means “right”, or that the event happened, to --positive."
    if positive is not None:
        remedy = "Spell the two outcomes the same way throughout the log."
    raise InputError(
        f"{file} has the unknown outcome {quoted(unknown, 6)}, and no known one that means "
        f"{missing}{beside}. {remedy} If the values are classes, use --predicted and --actual. "
        "If one means “not checked”, blank it."
    )


def check_words(
    words: Collection[str], vocabulary: Vocabulary, file: str, positive: str | None
) -> None:
    """Ask that question of one file's values."""
    unknown = [word for word in words if not vocabulary.knows(word)]
    known = [word for word in words if vocabulary.outcome(word) is not None]
    ask_for_missing_outcome(map(vocabulary.outcome, known), unknown, file, positive, known)


def _positives(positive: str) -> dict[str, int | None]:
    word = as_words(pl.Series([positive]))[0]
    return dict.fromkeys(_synonyms(word), 1)


def _negatives(others: list[str], words: Words) -> list[str]:
    """The commonest other value that can be an outcome. Any further one rejects its rows."""
    candidates = [word for word in others if not _NEITHER.fullmatch(word)]
    if candidates:
        return _synonyms(candidates[0])
    return [word for word in words if word in _MAY_MEAN_NO]


def _synonyms(word: str) -> list[str]:
    """Exports spell one truth value in several ways. A single letter may stand for anything."""
    for spellings in (["1", "+1", "true", "yes"], ["0", "false", "no"]):
        if word in spellings:
            return spellings
    return [word]


def _check_marks(given: list[str], words: Words, file: str) -> None:
    is_one_mark = len(given) == 1 and given[0] in [*_TICKS.split(), *_CROSSES.split(), "x", "*"]
    if is_one_mark and words.keys() & {"", "-"}:
        raise InputError(
            f"The outcomes in {file} are the mark {given[0]!r} and blanks. A blank may be the "
            "opposite outcome, or a decision that nobody checked. Write yes or no in every "
            "row that was checked, and leave only the others blank. "
            "If only bad news is ever marked, give --settled-after."
        )


def _check_initials(given: list[str], file: str) -> None:
    """F and N each mean no, but together they are more likely to be fraud and normal."""
    is_pair_of_letters = len(given) == 2 and all(
        len(word) == 1 and word.isalpha() for word in given
    )
    meanings = {USUAL.outcome(word) for word in given}
    if is_pair_of_letters and meanings in ({0}, {1}):
        raise InputError(
            f"The outcomes in {file} are {quoted(given)}, which would both be read the same way. "
            "Give the one that means “right”, or that the event happened, to --positive."
        )


def _commonest_first(words: Words) -> list[tuple[str, int]]:
    return sorted(words.items(), key=lambda item: (-item[1], item[0]))
