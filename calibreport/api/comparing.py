"""The Python interface to comparisons."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from calibreport.api.inputs import sort_inputs
from calibreport.comparison.assessment import comparison_of
from calibreport.comparison.cases import Source
from calibreport.comparison.counting import read_sides
from calibreport.comparison.counts import Counts
from calibreport.comparison.results import ComparisonResults
from calibreport.dates import today
from calibreport.errors import InputError
from calibreport.frozen import frozen
from calibreport.log.formats.memory import readable
from calibreport.log.reading import is_spark
from calibreport.options.config import read_config
from calibreport.options.matchup import Matchup, Side, refuse_audit_options, side_options
from calibreport.options.parameters import OPTIONS, require_output_options

if TYPE_CHECKING:
    from calibreport.pipeline.run import SavedReport


@frozen
class Comparison(ComparisonResults):
    """A comparison's results. Its attributes are named as in its JSON."""

    counts: Counts

    def save(self, out: str | os.PathLike[str] | None = None, **options: Any) -> "SavedReport":
        """Write the report to a new folder under `out`. The options are those of `Audit.save`."""
        from calibreport.pipeline.run import run_comparison

        refuse_audit_options(name for name, value in options.items() if value is not None)
        matchup = Matchup.of(self.matchup.chosen(), {"out": out, **options})
        require_output_options(options, "comparison", "compare")
        return run_comparison(matchup, self.counts).files

    def _repr_html_(self) -> str:
        from calibreport.report.comparison.sections import ComparisonSections

        report = ComparisonSections(self)
        first_page = (report.style, report.masthead, report.summary, report.routing)
        return "".join(section().html for section in first_page)


def compare(
    data: Any = None,
    other: Any = None,
    /,
    *,
    current: Any = None,
    candidate: Any = None,
    config: str | os.PathLike[str] | None = None,
    **options: Any,
) -> Comparison:
    """Compare the current system with a candidate. Nothing is written until `Comparison.save`.

    `data` is the current side's log and `other` the candidate's, in any form that `audit` takes
    but Spark. With one log, or with arrays, `current` and `candidate` say what differs. Each is a
    dict of options, a list of "NAME=VALUE", or just that side's path or dataframe:

        compare("old.csv", "new.csv", threshold=0.9)
        compare(frame, current={"where": "llm=a"}, candidate={"where": "llm=b"})
        compare(outcome=y, current={"probability": p_old}, candidate={"probability": p_new})

    The other options are those of `audit`, and apply to both sides. Bad input raises `InputError`.
    """
    refuse_audit_options(name for name, value in options.items() if value is not None)
    configured = read_config(Path(config), has_sides=True) if config else {}
    own = zip(Side, (current, candidate), strict=True)
    given = {side: {"log": one} if _is_log(one) else side_options(side, one) for side, one in own}
    if other is None and not (any(given.values()) or configured.keys() & set(Side)):
        raise InputError(
            "There is only one side to compare. Give two logs, or say what differs, as in "
            'current={"probability": "p_old"}, candidate={"probability": "p_new"}.'
        )
    data = _reusable(data, "log") if other is None else data
    options = options | {"labels": _reusable(options.get("labels"), "labels")}
    logs = dict(zip(Side, (data, data if other is None else other), strict=True))
    logs = {side: given[side].pop("log", logs[side]) for side in Side}
    inputs = {side: sort_inputs(logs[side], None, options | given[side]) for side in Side}

    # An array has become a column of each side's own table, and so an option of that side.
    for side in Side:
        for name, value in inputs[side].options.items():
            if name in given[side] or value is not options.get(name):
                given[side][name] = value
    on_both = given[Side.CURRENT].keys() & given[Side.CANDIDATE].keys() - {"where", "name"}
    shared = {name: value for name, value in options.items() if name not in on_both}
    is_one_log = logs[Side.CURRENT] is logs[Side.CANDIDATE]
    if is_one_log and "log" in on_both:
        shared["log"] = given[Side.CURRENT].pop("log")
        del given[Side.CANDIDATE]["log"]
    if all(one.log is not None for one in inputs.values()):
        configured = {name: configured[name] for name in configured.keys() - {"log", "query"}}
    matchup = Matchup.of(configured, shared | {side.value: given[side] for side in Side})

    sources = {
        side: Source(matchup.parameters(side), inputs[side].log, inputs[side].labels)
        for side in Side
    }
    # An array that serves both sides shows that their rows are the same cases.
    shares_array = any(OPTIONS[name].may_be_array for name in on_both & options.keys())
    same_table = is_one_log and (data is not None or shares_array)
    return assess_sides(read_sides(matchup, sources, same_table=same_table), matchup)


def assess_sides(counts: Counts, matchup: Matchup) -> Comparison:
    """The results of the counts that `read_sides` made with the same options."""
    results = comparison_of(counts, matchup, today(matchup.shared.timezone))
    return Comparison(**vars(results), counts=counts)


def _is_log(side: Any) -> bool:
    """Whether a side was given as its log, and not as its options."""
    if isinstance(side, str):
        return "=" not in side
    return not isinstance(side, Mapping | list | tuple | None)


def _reusable(data: Any, name: str) -> Any:
    """An Arrow stream can be read only once, and both sides need it."""
    return (
        readable(data, name) if hasattr(data, "__arrow_c_stream__") and not is_spark(data) else data
    )
