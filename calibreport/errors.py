"""The two ways a run can fail, and the pieces that their messages share."""

from collections.abc import Iterable

# Starts every message on stderr.
PREFIX = "calibreport: "


class InputError(ValueError):
    """Bad input or usage (exit status 2). The message names the place and the remedy."""


class RunError(RuntimeError):
    """The input was fine, but the run failed (exit status 3)."""


def quoted(values: Iterable[object], most: int = 30) -> str:
    """List users' values on one line, with control characters made visible."""
    shown = [repr(str(value)[:60]) for value in values]
    return ", ".join(shown[:most]) + (f" and {len(shown) - most} more" if len(shown) > most else "")


def did_you_mean(name: str, known: Iterable[str]) -> str:
    from difflib import get_close_matches

    nearest = get_close_matches(name, list(known), n=1)
    return f" Did you mean {nearest[0]!r}?" if nearest else ""
