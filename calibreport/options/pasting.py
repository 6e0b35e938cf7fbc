"""Flags that would work, as lines of a message and as whole commands to paste."""

import shlex
from collections.abc import Sequence

from calibreport.options.parameters import flag

# Suggested flags take the place of all of these.
ROLE_OPTIONS = (
    "confidence",
    "probability",
    "probabilities",
    "classes",
    "scale",
    "correct",
    "predicted",
    "actual",
    "outcome",
    "positive",
)
# It stands for the rest of the command, which only the command line knows.
_REST = "  ... "


def suggestion_lines(suggestions: Sequence[str]) -> list[str]:
    return [_REST + flags for flags in suggestions]


def with_whole_commands(message: str, argv: Sequence[str]) -> str:
    """Put the user's own command, without the flags that are replaced, before each suggestion."""
    replaced = {flag(name) for name in ROLE_OPTIONS}
    kept = [
        word
        for before, word in zip(["", *argv], argv, strict=False)
        if before not in replaced and word.partition("=")[0] not in replaced
    ]
    return message.replace(f"\n{_REST}", f"\n  {shlex.join(['calibreport', *kept])} ")
