"""Respells the flags in a message about one side of a comparison, so that they spare the other."""

import re

from calibreport.options.declaration import Group, flag
from calibreport.options.matchup import Matchup, Side
from calibreport.options.parameters import OPTIONS
from calibreport.options.pasting import is_suggestion

_OF_ONE_SIDE = {
    option.flag: option
    for option in OPTIONS.values()
    if option.group not in (Group.LOG, Group.OUTPUT, Group.INTERNAL)
}
# After a flag in a sentence, these go on with the sentence. Any other word is the flag's value.
_PROSE = (
    "a|also|and|applies|are|as|at|but|by|can|cannot|columns?|could|counts|does|finds|for|from|"
    "gives|has|if|in|instead|is|leaves|matches|may|means|must|names|needs?|of|on|once|only|or|"
    "says|so|takes|that|the|to|value|was|when|where|which|will|with|work|would"
)
_VALUE = r"""(?:'[^'\n]*'|"[^"\n]*"|[^\s'"])+"""
_FLAG = r"(?<![^\s(])(--[a-z][a-z-]*[a-z])"
_IN_SENTENCE = re.compile(rf"{_FLAG}(?: (?!--|(?:{_PROSE})[\s.,;:]|\()({_VALUE}))?")
_IN_COMMAND = re.compile(rf"{_FLAG}(?: (?!--)({_VALUE}))?")


def about_sides(messages: dict[Side, str], matchup: Matchup) -> str:
    """One message, from that of each side which could not be read."""
    side, message = next(iter(messages.items()))
    flags = [_IN_SENTENCE.findall(one) for one in messages.values()]
    own = {flag(name) for options in matchup.own.values() for name in options}
    is_one_remedy = len(messages) == len(Side) and flags[0] == flags[1]
    if not is_one_remedy or own.intersection(name for name, _ in flags[0]):
        message = "\n".join(_respelt(line, side, matchup) for line in message.split("\n"))
    return f"For the {side} side: {message}"


def _respelt(line: str, side: Side, matchup: Matchup) -> str:
    def for_side(found: re.Match[str]) -> str:
        option, value = _OF_ONE_SIDE.get(found[1]), found[2]
        if option is None:
            return found[0]
        start = f"{flag(side)} {option.name}="
        if not option.placeholder:
            return f"{start}true {value}" if value else f"{start}true"
        return start + (value or option.placeholder)

    if not is_suggestion(line):
        return _IN_SENTENCE.sub(for_side, line)
    # A suggestion supposes that no other scale is given, and the other side keeps the shared one.
    scale = OPTIONS["scale"]
    if matchup.shared.scale != scale.default and scale.flag not in line.split():
        line += f" {scale.flag} {scale.default:g}"
    return _IN_COMMAND.sub(for_side, line)
