"""The words that people write where they have no value."""

from collections.abc import Iterable

# In lower case.
MISSING_WORDS = (
    "",
    "null",
    "nan",
    "none",
    "na",
    "n/a",
    "#n/a",
    "#n/d",
    "<na>",
    "\\n",
    "-",
    "?",
    "nat",
    "tbd",
)
# For an outcome that is not known yet.
PENDING_WORDS = (*MISSING_WORDS, "None", "pending", "pendiente", "unlabelled", "unlabeled")
_PENDING_NAMES = {word.lower() for word in PENDING_WORDS if word}


def pending_words_among(names: Iterable[str]) -> list[str]:
    """Those of these names of classes that could be taken for a pending outcome, in lower case."""
    return sorted({name.strip().lower() for name in names} & _PENDING_NAMES)
