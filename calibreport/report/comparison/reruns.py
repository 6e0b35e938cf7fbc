"""How a comparison's re-run differs from its original, for the page and the index."""

from pathlib import Path
from typing import Any

from calibreport.archive.comparisons import open_comparison, sides_of
from calibreport.archive.folders import Standing
from calibreport.archive.reruns import inputs_differ, standing_of_new_comparison
from calibreport.options.matchup import Matchup, Side
from calibreport.options.parameters import OPTIONS
from calibreport.report.comparison.labels import side_label
from calibreport.report.differences import Rerun, difference_sentence, differences
from calibreport.wording import WITHHELD, Wording

_NAMING_GROUPS = {"where", "threshold_for"}


def rerun_of(matchup: Matchup, results: dict[str, Any], _: Wording) -> Rerun | None:
    """`results` are as in comparison.json."""
    if matchup.shared.rerun_of is None:
        return None
    original = open_comparison(Path(matchup.shared.rerun_of))
    sides = zip(original.sides, sides_of(matchup.chosen(), results), strict=True)
    return Rerun(
        created=original.date,
        differences=[],
        changes=changes(Matchup.of(original.parameters), matchup, _),
        inputs_changed=any(inputs_differ(then.inputs, now.inputs) for then, now in sides),
        is_what_if=standing_of_new_comparison(matchup.chosen(), results) is Standing.WHAT_IF,
    )


def changes(original: Matchup, rerun: Matchup, _: Wording) -> list[str]:
    """A change of one side only is given with that side."""
    found = {}
    for side in Side:
        then, now = (one.parameters(side).chosen() for one in (original, rerun))
        names = [name for name in OPTIONS if then.get(name) != now.get(name)]
        names = [name for name in names if name != "name"]  # The heading shows it.
        # Nothing here shows that the groups which these name were large enough to quote.
        then, now = (
            one | dict.fromkeys(one.keys() & _NAMING_GROUPS, WITHHELD) for one in (then, now)
        )
        found[side] = [difference_sentence(one, _) for one in differences(then, now, names, _)]
    shared = [text for text in found[Side.CURRENT] if text in found[Side.CANDIDATE]]
    own = [(side, text) for side in Side for text in found[side] if text not in shared]
    return [*shared, *(side_label(side, text, _) for side, text in own)]
