"""For logs in which only bad news is reported: an old decision without a label went well."""

import narwhals as nw

from calibreport.log.columns.layout import Layout
from calibreport.log.decisions.schema import Field, Frame


def settled(decisions: Frame, layout: Layout) -> Frame:
    """Give each pending decision the good outcome. Screening puts the young ones outside."""
    good = nw.lit(0 if layout.mode.states_event else 1, nw.Int8)
    is_pending = nw.col(Field.OUTCOME).is_null() & nw.col(Field.OUTCOME_FAULT).is_null()
    outcome = nw.when(is_pending).then(good).otherwise(nw.col(Field.OUTCOME))
    return decisions.with_columns(outcome.alias(Field.OUTCOME))
