"""Names each side by what sets it apart, in words that shared files may show."""

from calibreport.comparison.counts import Counts
from calibreport.errors import shortened
from calibreport.options.matchup import Matchup, Side
from calibreport.options.parameters import Parameters
from calibreport.options.parsers import Pairs
from calibreport.origin import Role
from calibreport.shareable import shareable_filters, shareable_path
from calibreport.tally import Tally
from calibreport.wording import WITHHELD

_STATING = (Role.CONFIDENCE, Role.PROBABILITY, Role.PROBABILITIES, Role.ROUTE_ON)


def side_names(matchup: Matchup, counts: Counts) -> dict[Side, str]:
    """A side's own `name`, or else the first thing that differs. Empty if nothing does."""
    traits = [_traits(matchup.parameters(side), counts.sides[side].whole) for side in Side]
    different = next((pair for pair in zip(*traits, strict=True) if len(set(pair)) > 1), ((), ()))
    names = {}
    for side, own, other in zip(Side, different, different[::-1], strict=True):
        found = ", ".join(value for key, value in own if (key, value) not in other)
        names[side] = matchup.own[side].get("name") or shortened(found)
    return names


def _traits(options: Parameters, tally: Tally) -> list[Pairs]:
    """What may tell the sides apart, the most telling first. Each is a key and its value."""
    filters = shareable_filters(options.where, tally.rows.in_extract, ())
    columns = tally.origin.columns
    days = {"month": options.month, "since": options.since, "until": options.until}
    return [
        tuple(pair for pair in filters if pair[1] is not WITHHELD),
        tuple(("log", shareable_path(path)) for path in options.log),
        tuple((role, columns[role]) for role in _STATING if role in columns),
        tuple((name, day) for name, day in days.items() if day),
        tuple(("sheet", name) for name in options.sheet),
    ]
