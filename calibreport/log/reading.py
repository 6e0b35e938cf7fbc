"""The way in: from paths, a dataframe or the demo's generator to a Tally.

A reading is a frozen plan, one pass under it, and the finish. Where a pass shows that its plan was
wrong, a revised plan gets another pass.
"""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from typing import Any

import polars as pl

from calibreport.errors import InputError
from calibreport.log.checks.truth import check_label_is_truth
from calibreport.log.counting.totals import Totals
from calibreport.log.evidence import Evidence
from calibreport.log.finish import finish
from calibreport.log.nesting import with_nested_columns
from calibreport.log.opening import Opened, open_inputs
from calibreport.log.plan import Plan, plan_for_tables, revised
from calibreport.log.polars_pass import run_pass
from calibreport.log.progress import showing_progress
from calibreport.log.synthetic import demo_log
from calibreport.options.parameters import Parameters
from calibreport.options.pasting import suggestion_lines
from calibreport.tally import Tally


def read_log(parameters: Parameters, data: Any = None, labels: Any = None) -> Tally:
    """Reduce the log that the parameters name, or else a dataframe, to a Tally."""
    if is_spark(data):
        from calibreport.log.spark import spark_pass

        plan = spark_pass.plan_for(data, parameters)
        tally = read(plan, lambda plan: spark_pass.run_pass(data, plan))[0]
        check_truth(plan, tally, lambda: spark_pass.sample(data))
        return tally
    with planned(parameters, data, labels) as plan:
        tally = read_tables(plan)[0]
        if (
            tally.origin.has_truth
            or parameters.has_labels
            or parameters.labels_only
            or tally.rows.labelled
        ):
            return tally
        suggestions = _suggestions(plan.opened, parameters, failed=False)
        return replace(tally, origin=replace(tally.origin, suggestions=suggestions))


def read_tables(plan: Plan) -> tuple[Tally, Plan]:
    """As `read`, with the question about a column that may not be the truth."""
    tally, final = read(plan)
    check_truth(plan, tally, plan.opened.logs[0].table.sample)
    return tally, final


def check_truth(plan: Plan, tally: Tally, sample: Callable[[], dict[str, pl.Series]]) -> None:
    if not plan.format:
        first = plan.tables[0]
        check_label_is_truth(first.header, first.layout, plan.parameters, tally, sample)


def is_spark(data: Any) -> bool:
    return type(data).__module__.startswith("pyspark.")


@contextmanager
def planned(parameters: Parameters, data: Any = None, labels: Any = None) -> Iterator[Plan]:
    """The first plan for a log. It can be carried out until the block ends."""
    with showing_progress(), ExitStack() as cleanup:
        opened = open_inputs(
            parameters, demo_log() if parameters.synthetic else data, cleanup, labels
        )
        try:
            opened = with_nested_columns(opened, parameters)
            yield plan_for_tables(opened, parameters)
        except InputError as error:
            suggestions = _suggestions(opened, parameters, failed=True)
            if not suggestions:
                raise
            which = "this" if len(suggestions) == 1 else "one of these"
            lines = [str(error), f"Going by the values, {which} would work:"]
            raise InputError("\n".join([*lines, *suggestion_lines(suggestions)])) from None


def read(
    plan: Plan, run: Callable[[Plan], tuple[Totals, Evidence]] = run_pass
) -> tuple[Tally, Plan]:
    """The Tally, and the final plan, under which it was counted."""
    while True:
        totals, evidence = run(plan)
        better = revised(plan, evidence)
        # Only the decisions as they are finally counted may decide where to cut numbers.
        if better is None and (cuts := totals.cuts()):
            better = replace(plan, cuts=cuts)
        if better is None:
            return finish(plan, totals, evidence), plan
        plan = better
        del totals, evidence  # The hashes of a long log should not last through the next pass.


def _suggestions(opened: Opened, parameters: Parameters, *, failed: bool) -> list[str]:
    from calibreport.log.suggestions.trial import suggested_flags

    def read_sample(options: Parameters, sample: Any, labels: Any) -> None:
        with ExitStack() as cleanup:
            trial = with_nested_columns(open_inputs(options, sample, cleanup, labels), options)
            read(plan_for_tables(trial, options))

    log = opened.logs[0]
    if log.responses or opened.has_recorded_labels:  # These say what their fields are.
        return []
    return suggested_flags(log.table, opened.labels, parameters, read_sample, failed=failed)
