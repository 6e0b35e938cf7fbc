"""The steps of a pass that follow conversion, and so are the same on every engine."""

from collections import Counter

import narwhals as nw

from calibreport.log.counting.account import account_of
from calibreport.log.counting.aggregation import (
    count_tables,
    has_few_values,
    table_ids,
    with_traits,
)
from calibreport.log.counting.class_tables import count_class_tables, needed_fields
from calibreport.log.counting.classes import ClassCounts, count_classes
from calibreport.log.counting.clusters import count_clusters
from calibreport.log.counting.decimal_marks import states_with_commas
from calibreport.log.counting.ranges import ValueCounts, in_ranges
from calibreport.log.counting.sample import SampleTotals, sampled_fields
from calibreport.log.counting.segments import SegmentTotals
from calibreport.log.counting.totals import Counted, Totals
from calibreport.log.decisions.schema import Field, Frame, Status, collected, computed
from calibreport.log.decisions.settling import count_delays, settled
from calibreport.log.evidence import Evidence
from calibreport.log.plan import Plan
from calibreport.origin import Role
from calibreport.tally import Scope


def empty_totals(plan: Plan) -> Totals:
    sampled = SampleTotals(plan.searched, plan.clusters, plan.layout)
    uncut = plan.uncut_segments
    by_segment = [
        SegmentTotals(
            name,
            has_thresholds=name in plan.layout.threshold_columns.values(),
            is_of_classes=at == plan.layout.class_segment,
            cuts=plan.cuts.get(at),
            value_counts=ValueCounts(name, uncut[at]) if at in uncut else None,
        )
        for at, name in enumerate(plan.layout.segments)
    ]
    return Totals(plan.layout, plan.clusters, sampled, by_segment)


def count_decisions(decisions: Frame, plan: Plan) -> tuple[Counted, Evidence]:
    """Reduce screened decisions."""
    layout = plan.layout
    delays: Counter[int] = Counter()
    if plan.parameters.settled_after is not None:
        delays = count_delays(decisions, layout)
        decisions = settled(decisions, layout)
    account = account_of(decisions, layout, plan.reading.scale)
    has_actual = layout.has(Role.PREDICTED) and plan.compares_classes
    for_sample = sampled_fields(plan.searched, len(plan.clusters))
    kept = list(dict.fromkeys([*needed_fields(layout, has_actual=has_actual), *for_sample]))
    rows = computed(with_traits(in_ranges(decisions, plan.cuts), layout, plan.counting, kept))
    is_exact = has_few_values(rows)
    has_rejected = bool(account.of(Status.LEFT_OUT).entries)
    wanted = [
        one for one in table_ids(layout) if has_rejected or one.table.scope is not Scope.REJECTED
    ]
    tables = count_tables(rows, wanted, layout, is_exact=is_exact)

    classes = ClassCounts()
    if layout.has(Role.PREDICTED) and (plan.compares_classes or not plan.format):
        classes = count_classes(
            decisions, has_actual=plan.compares_classes, by_question=plan.has_questions
        )
    by_class = count_class_tables(rows, layout, plan.counting.bins, has_actual=has_actual)
    by_cluster = count_clusters(decisions, len(plan.clusters), layout)
    counted = Counted(tables, is_exact, by_cluster, by_class, states_with_commas(decisions), rows)
    return counted, Evidence(account=account, classes=classes, delays=delays)


def count_sharing_ids(decisions: Frame) -> int:
    """How many of the decisions have the key of another."""
    n = nw.col("n")
    keys = decisions.filter(~nw.col(Field.KEY).is_null()).group_by(Field.KEY.value).agg(n=nw.len())
    return int(collected(keys.filter(n > 1).select(n.sum())).item() or 0)
