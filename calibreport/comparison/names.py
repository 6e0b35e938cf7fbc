"""Names each side by what sets it apart, in words that shared files may show."""

from calibreport.comparison.counts import Counts
from calibreport.errors import shortened
from calibreport.options.matchup import Matchup, Side
from calibreport.options.parameters import Parameters
from calibreport.origin import Role
from calibreport.shareable import shareable_filters, shareable_path
from calibreport.tally import Tally
from calibreport.wording import WITHHELD

_STATING = (Role.CONFIDENCE, Role.PROBABILITY, Role.PROBABILITIES)


def side_names(matchup: Matchup, counts: Counts) -> dict[Side, str]:
    """A side's own `name`, or else the first thing that differs. Empty if nothing does."""
    traits = [_traits(matchup.parameters(side), counts.sides[side].whole) for side in Side]
    different = next((pair for pair in zip(*traits, strict=True) if len(set(pair)) > 1), ((), ()))
    names = {}
    for side, own, other in zip(Side, different, different[::-1], strict=True):
        found = ", ".join(word for word in own if word not in other)
        names[side] = matchup.own[side].get("name") or shortened(found)
    return names


def _traits(options: Parameters, tally: Tally) -> list[tuple[str, ...]]:
    filters = shareable_filters(options.where, tally.rows.in_extract, ())
    columns = tally.origin.columns
    return [
        tuple(value for _, value in filters if value is not WITHHELD),
        tuple(map(shareable_path, options.log)),
        tuple(columns[role] for role in _STATING if role in columns),
        tuple(filter(None, (options.month, options.since, options.until))),
        options.sheet,
        tuple(filter(None, [columns.get(Role.ROUTE_ON)])),
    ]
