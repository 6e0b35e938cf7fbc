"""The two ways a run can fail, and the pieces that their messages share."""

from collections.abc import Iterable
from enum import IntEnum

# Starts every message on stderr.
PREFIX = "calibreport: "
# Enough of a value to recognise it by, in a message of one line.
_LONGEST_QUOTE = 60
_MOST_NAMES = 12


class ExitStatus(IntEnum):
    DONE = 0
    GATE_TRIPPED = 1
    BAD_INPUT = 2
    RUN_FAILED = 3


class InputError(ValueError):
    """Bad input or usage (exit status 2). The message names the place and the remedy."""


class RunError(RuntimeError):
    """The input was fine, but the run failed (exit status 3)."""


def quoted(values: Iterable[object], most: int = 30) -> str:
    """List users' values on one line, with control characters made visible."""
    shown = [repr(str(value)[:_LONGEST_QUOTE]) for value in values]
    rest = f" and {len(shown) - most} more" if len(shown) > most else ""
    return ", ".join(shown[:most]) + rest


def shortened(names: str) -> str:
    """Names with commas between them, of which there may be a thousand."""
    parts = names.split(",")
    is_short = len(parts) <= _MOST_NAMES
    return names if is_short else ",".join([*parts[: _MOST_NAMES - 1], "…", parts[-1]])


def did_you_mean(name: str, known: Iterable[str]) -> str:
    from difflib import get_close_matches

    nearest = get_close_matches(name, list(known), n=1)
    return f" Did you mean {nearest[0]!r}?" if nearest else ""
