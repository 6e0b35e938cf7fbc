"""Says which side of a comparison could not be read, and how to give a flag to that side alone."""

import re
import shlex

from calibreport.options.declaration import Group, Option, flag
from calibreport.options.matchup import Matchup, Side
from calibreport.options.parameters import OPTIONS
from calibreport.options.pasting import suggested_options, suggestion_lines

_OF_ONE_SIDE = {
    option.flag: option
    for option in OPTIONS.values()
    if option.group not in (Group.LOG, Group.OUTPUT, Group.INTERNAL)
}


def about_sides(messages: dict[Side, str], matchup: Matchup) -> str:
    """One message, from that of each side which could not be read."""
    side, message = next(iter(messages.items()))
    named = _options_named_in(message)
    if not named or _is_one_remedy(messages, matchup):
        return f"For the {side} side: {message}"
    lines = [_for_side(line, side, matchup) for line in message.split("\n")]
    example = f"{named[0].name}={named[0].placeholder or 'true'}"
    lines.append(
        f"A flag applies to both sides. For this one alone, write it as in {flag(side)} {example}."
    )
    return f"For the {side} side: " + "\n".join(lines)


def _options_named_in(message: str) -> list[Option]:
    words = re.findall(r"--[a-z-]+", message)
    return [_OF_ONE_SIDE[word] for word in words if word in _OF_ONE_SIDE]


def _is_one_remedy(messages: dict[Side, str], matchup: Matchup) -> bool:
    """Whether both sides need the same flags, and no option of a side would override those."""
    if len(messages) < len(Side):
        return False
    named = [_options_named_in(message) for message in messages.values()]
    suggested = [[*map(suggested_options, one.split("\n"))] for one in messages.values()]
    is_overridden = any(option.name in own for option in named[0] for own in matchup.own.values())
    return named[0] == named[1] and suggested[0] == suggested[1] and not is_overridden


def _for_side(line: str, side: Side, matchup: Matchup) -> str:
    """A suggested command gives its options to the one side. Any other line stays as it is."""
    options = suggested_options(line)
    if not options:
        return line
    # A suggestion supposes that no other scale is given, and the other side keeps the shared one.
    usual_scale = OPTIONS["scale"].default
    if matchup.shared.scale != usual_scale:
        options.setdefault("scale", f"{usual_scale:g}")
    own = (f"{flag(side)} {name}={shlex.quote(value)}" for name, value in options.items())
    return suggestion_lines([" ".join(own)])[0]
