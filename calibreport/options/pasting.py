"""Flags that would work, as lines of a message and as whole commands to paste."""

import shlex
from collections.abc import Sequence

from calibreport.options.declaration import flag
from calibreport.options.matchup import Side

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


def suggested_options(line: str) -> dict[str, str]:
    """The options of one of the `suggestion_lines`, by name. Any other line has none."""
    words = iter(shlex.split(line.removeprefix(_REST)) if line.startswith(_REST) else [])
    options = {}
    for word in words:
        name, is_joined, value = word.removeprefix("--").partition("=")
        options[name] = value if is_joined else next(words)
    return options


def with_whole_commands(message: str, argv: Sequence[str]) -> str:
    """Put the user's own command, without the flags that are replaced, before each suggestion.

    A suggestion for one side of a comparison replaces only that side's own options.
    """
    side = next((flag(one) for one in Side if f"\n{_REST}{flag(one)} " in message), None)
    replaced = {flag(name) for name in ROLE_OPTIONS}

    def is_replaced(name: str, value: str) -> bool:
        if side is None:
            return name in replaced
        return name == side and flag(value.removeprefix("--").partition("=")[0]) in replaced

    kept, words = [], list(argv)
    while words:
        word = words.pop(0)
        name, is_joined, value = word.partition("=")
        if not is_replaced(name, value if is_joined else "".join(words[:1])):
            kept.append(word)
        elif not is_joined:
            del words[:1]
    return message.replace(f"\n{_REST}", f"\n  {shlex.join(['calibreport', *kept])} ")
