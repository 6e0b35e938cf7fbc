"""For logs in which only bad news is reported: an old decision without a label went well."""

from collections import Counter

import narwhals as nw

from calibreport.log.columns.layout import Layout
from calibreport.log.decisions.schema import MICROSECONDS_PER_DAY, Field, Frame, Status, collected


def settled(decisions: Frame, layout: Layout) -> Frame:
    """Give each pending decision the good outcome. Screening puts the young ones outside."""
    good = nw.lit(0 if layout.mode.states_event else 1, nw.Int8)
    is_pending = nw.col(Field.OUTCOME).is_null() & nw.col(Field.OUTCOME_FAULT).is_null()
    outcome = nw.when(is_pending).then(good).otherwise(nw.col(Field.OUTCOME))
    return decisions.with_columns(outcome.alias(Field.OUTCOME))


def count_delays(decisions: Frame, layout: Layout) -> Counter[int]:
    """After how many days the extract's bad news came, where its labels have a time."""
    is_bad_news = nw.col(Field.OUTCOME) == int(layout.mode.states_event)
    rows = decisions.filter(is_bad_news & (nw.col(Field.STATUS) == int(Status.USED)))
    delays = rows.select(delay=nw.col(Field.LABEL_TIME) // MICROSECONDS_PER_DAY - nw.col(Field.DAY))
    counts = collected(delays.drop_nulls().group_by("delay").agg(n=nw.len()))
    return Counter({int(delay): n for delay, n in counts.rows()})
