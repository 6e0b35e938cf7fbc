"""Whether decisions that share an id are about the same case. Ids may restart in each export."""

import math
from collections.abc import Sequence
from enum import Enum, auto

import polars as pl

from calibreport.log.decisions.schema import Field

# An event happened or not, whoever forecast it. Past this, the ids cannot be of the same cases.
_MOST_DISAGREEMENT = 0.02
# Agreement is measured from chance, 0, to full, 1. A few cells may have been corrected since.
_AGREES, _DISAGREES = 0.8, 0.5
# A column says nothing unless chance would make it differ in this many pairs.
_FEWEST_DIFFERENCES = 10
# Unrelated rows reach this many standard errors of correlation once in 4,000 times.
_STANDARD_ERRORS = 3.5


class Sameness(Enum):
    SHOWN = auto()
    UNTESTED = auto()  # Nothing speaks for it but the ids, and nothing against it.
    DOUBTFUL = auto()  # Times or other columns differ, and nothing goes together.
    REFUTED = auto()  # What really happened differs.


def sameness(
    own: pl.DataFrame, other: pl.DataFrame, columns: Sequence[str], *, are_events: bool
) -> Sameness:
    """The two frames are parallel, in the order of the current side's log.

    A candidate that scores the same cases later has other times, and columns of its own such as
    its latency. So those only raise a doubt, which anything that goes together lifts.
    """
    differs = (own[Field.OUTCOME] != other[Field.OUTCOME]).drop_nulls()
    if are_events and differs.sum() > _MOST_DISAGREEMENT * len(differs):
        return Sameness.REFUTED
    agreements = {
        name: agreement
        for name in (Field.ACTUAL, Field.TIME, *columns)
        if (agreement := _agreement(own[name], other[name])) is not None
    }
    if agreements.get(Field.ACTUAL, 1) < _DISAGREES:
        return Sameness.REFUTED
    if any(agreement >= _AGREES for agreement in agreements.values()):
        return Sameness.SHOWN
    if any(_go_together(own[name], other[name]) for name in (Field.OUTCOME, Field.STATED)):
        return Sameness.SHOWN
    is_later = (own[Field.TIME] != other[Field.TIME]).drop_nulls()
    times_differ = is_later.sum() > _DISAGREES * len(is_later)
    columns_differ = any(agreement < _DISAGREES for agreement in agreements.values())
    return Sameness.DOUBTFUL if times_differ or columns_differ else Sameness.UNTESTED


def _with_chance(own: pl.Series, other: pl.Series) -> pl.DataFrame:
    """Each pair, and a nearby row for chance. Logs that are sorted alike match there too."""
    pairs = pl.DataFrame({"own": own, "other": other}).drop_nulls()
    nearby = pl.col("other").shift(math.isqrt(len(pairs)))
    return pairs.with_columns(nearby=nearby).drop_nulls()


def _agreement(own: pl.Series, other: pl.Series) -> float | None:
    """As Cohen's kappa. None for a column that hardly varies, or whose values are a side's own."""
    pairs = _with_chance(own, other)
    equal, by_chance = (int((pairs["own"] == pairs[name]).sum()) for name in ("other", "nearby"))
    if not equal + by_chance or len(pairs) - by_chance < _FEWEST_DIFFERENCES:
        return None
    return (equal - by_chance) / (len(pairs) - by_chance)


def _go_together(own: pl.Series, other: pl.Series) -> bool:
    pairs = _with_chance(own, other)
    if len(pairs) <= _STANDARD_ERRORS**2:
        return False
    correlations = (
        pl.corr("own", name, method="spearman").fill_nan(0).alias(name)
        for name in ("other", "nearby")
    )
    paired, by_chance = pairs.select(correlations).row(0)
    return bool(paired - max(by_chance, 0) > _STANDARD_ERRORS / math.sqrt(len(pairs)))
