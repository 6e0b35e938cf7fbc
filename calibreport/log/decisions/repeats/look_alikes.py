"""Groups the rows that look alike, and counts what the rule needs to know of them.

This runs on Polars and on Spark, on the rows whose key occurs more than once.
"""

import narwhals as nw
import polars as pl

from calibreport.frozen import frozen
from calibreport.log.decisions.repeats.identity import Identity
from calibreport.log.decisions.schema import (
    LINES_PER_TABLE,
    MICROSECONDS_PER_DAY,
    Field,
    Frame,
    Status,
    collected,
)

FILE, MOMENT, LIKENESS = "file", "moment", "likeness"
# Exports differ in their precision: one may have float32 or four decimals, and dates alone.
_SAME_STATED = 6e-5
_FEW_DECIMALS, _FLOAT32_ERROR = (2, 3), 1e-7
_ROWS_TO_SHOW_ROUNDING = 10
_TIME_UNITS = (MICROSECONDS_PER_DAY, 60 * 10**6, 10**6, 10**3, 1)
_SITTING = [Field.KEY.value, MOMENT]  # One key at one time.


@frozen
class Marked:
    rows: Frame  # With FILE, MOMENT and LIKENESS.
    alike: list[str]  # The columns that look-alikes agree on.
    files: int
    has_clock: bool  # Whether times are compared more finely than by day.


@frozen
class Alike:
    """The look-alikes within files, or those between files."""

    matches: float  # Within a file: pairs of rows. Between files: keys, at one time.
    mismatches: float  # The same, that share the key and the time but do not look alike.
    surplus: float  # The rows that merging would drop.
    told_apart: float  # Those of them that differ from their look-alike in the rest of the row.
    compared: float  # Those of them whose outcome can be compared with their look-alike's.
    contradictions: float  # Those of these whose outcome differs.
    in_extract: float  # Groups of look-alikes that would move a figure.


@frozen
class Shifted:
    """Keys that occur in several files, and those whose rows differ by some hours and no more."""

    keys: float
    shifted: float


def marked(rows: Frame, identity: Identity) -> Marked:
    time, stated = nw.col(Field.TIME), nw.col(Field.STATED)
    rows = rows.with_columns((nw.col(Field.PLACE) // LINES_PER_TABLE).alias(FILE))
    remainders = {f"past {unit}": (time % unit).abs() for unit in _TIME_UNITS}
    remainders |= {f"off {n}": (stated - stated.round(n)).abs() for n in _FEW_DECIMALS}
    by_file = collected(
        rows.with_columns(**remainders).group_by(FILE).agg(nw.col(*remainders).max(), n=nw.len())
    )
    # Times are compared at the precision of the coarsest file.
    unit = next((unit for unit in _TIME_UNITS if (by_file[f"past {unit}"] == 0).any()), 1)
    moment = (time // unit).fill_null(0) if identity.has_time else nw.lit(0)

    # A gap between neighbouring stated values starts a new likeness.
    order = [Field.STATED.value, Field.PLACE.value]
    gap = stated.fill_null(-1) - stated.fill_null(-1).shift(1).over(_SITTING, order_by=order)
    rows = rows.with_columns(moment.alias(MOMENT))
    rows = rows.with_columns(
        (gap >= _stated_tolerance(by_file)).fill_null(False).cast(nw.Int32).alias(LIKENESS)
    )
    rows = rows.with_columns(nw.col(LIKENESS).cum_sum().over(_SITTING, order_by=order))

    alike = [*_SITTING, LIKENESS, Field.WANTED.value, Field.READ_FAULT.value]
    alike += [Field.PREDICTED.value] if identity.has_prediction else []
    has_clock = identity.has_time and unit < MICROSECONDS_PER_DAY
    return Marked(rows, alike, len(by_file), has_clock)


def _stated_tolerance(by_file: pl.DataFrame) -> float:
    """Half a unit of the last decimal, where one file was rounded and another was not."""
    telling = by_file.filter(pl.col("n") >= _ROWS_TO_SHOW_ROUNDING)
    for decimals in _FEW_DECIMALS:
        is_rounded = telling[f"off {decimals}"] < _FLOAT32_ERROR
        if is_rounded.any() and not is_rounded.all():
            return float(10**-decimals / 2 + _FLOAT32_ERROR)
    return _SAME_STATED


def within_files(marks: Marked) -> Alike:
    n = nw.col("n")
    groups = _groups(marks.rows, [*marks.alike, FILE], Field.OWN_REST)
    sittings = marks.rows.group_by(*_SITTING, FILE).agg(n=nw.len().cast(nw.Float64))
    pairs = _totals(sittings, pairs=_pairs(n))["pairs"]
    totals = _totals(groups.filter(n > 1), matches=_pairs(n), **_common_totals(n - 1))
    return Alike(mismatches=pairs - totals["matches"], **totals)


def between_files(marks: Marked) -> Alike:
    spans_files = nw.col("first_file") != nw.col("last_file")
    groups = _groups(marks.rows, marks.alike, Field.COMMON_REST)
    totals = _totals(groups.filter(spans_files), **_common_totals(nw.col("n") - 1))
    sittings = (
        groups.with_columns(has_match=spans_files.cast(nw.Int32))
        .group_by(_SITTING)
        .agg(nw.col("has_match", "last_file").max(), nw.col("first_file").min())
        .filter(spans_files)
    )
    has_match = nw.col("has_match")
    return Alike(**_totals(sittings, matches=has_match, mismatches=1 - has_match), **totals)


def shifted_between_files(marks: Marked) -> Shifted:
    """A wrong time zone, or rounding, makes copies look like decisions taken at other times."""
    compared = [FILE, Field.STATED, Field.TIME, Field.COMMON_REST]
    keys = marks.rows.group_by(Field.KEY.value).agg(
        *(nw.col(name).min().alias(f"least {name}") for name in compared),
        *(nw.col(name).max().alias(f"most {name}") for name in compared),
        moments=nw.col(MOMENT).n_unique(),
        n=nw.len(),
    )

    def span(name: str) -> nw.Expr:
        return nw.col(f"most {name}") - nw.col(f"least {name}")

    is_shifted = (
        (nw.col("moments") == nw.col("n"))
        & (span(Field.STATED) < _SAME_STATED)
        & (span(Field.TIME) < MICROSECONDS_PER_DAY)
        & (nw.col(f"least {Field.COMMON_REST}") == nw.col(f"most {Field.COMMON_REST}"))
    )
    return Shifted(**_totals(keys.filter(span(FILE) > 0), keys=nw.col("n") > 0, shifted=is_shifted))


def _groups(rows: Frame, keys: list[str], rest: Field) -> Frame:
    """A row for each group of look-alikes."""
    outcome = nw.col(Field.OUTCOME)
    # A label brings other changes with it, so labelled and pending rows are compared separately.
    spans = {
        "labelled_rest": nw.when(~outcome.is_null()).then(nw.col(rest)),
        "pending_rest": nw.when(outcome.is_null()).then(nw.col(rest)),
        "labelled_at": nw.when(~outcome.is_null()).then(nw.col(Field.LABEL_TIME).fill_null(0)),
    }
    rows = rows.with_columns(
        **spans,
        ones=(outcome == 1).fill_null(False).cast(nw.Float64),
        zeros=(outcome == 0).fill_null(False).cast(nw.Float64),
        in_extract=(nw.col(Field.STATUS) != int(Status.OUTSIDE)).cast(nw.Int32),
        first_file=nw.col(FILE),
        last_file=nw.col(FILE),
    )
    groups = rows.group_by(keys).agg(
        *(nw.col(name).min().alias(f"least {name}") for name in spans),
        *(nw.col(name).max().alias(f"most {name}") for name in spans),
        nw.col("ones", "zeros").sum(),
        nw.col("in_extract", "last_file").max(),
        nw.col("first_file").min(),
        n=nw.len(),
    )

    def varies(name: str) -> nw.Expr:
        return (nw.col(f"least {name}") != nw.col(f"most {name}")).fill_null(False)

    return groups.with_columns(
        nw.col("n").cast(nw.Float64),
        is_told_apart=(varies("labelled_rest") | varies("pending_rest")).cast(nw.Float64),
        # A label that comes later corrects an earlier one, and does not contradict it.
        is_comparable=(~varies("labelled_at")).cast(nw.Float64),
    )


def _common_totals(surplus: nw.Expr) -> dict[str, nw.Expr]:
    ones, zeros, is_comparable = nw.col("ones"), nw.col("zeros"), nw.col("is_comparable")
    return {
        "surplus": surplus,
        "told_apart": surplus * nw.col("is_told_apart"),
        "compared": (ones + zeros - 1).clip(0) * is_comparable,
        "contradictions": nw.min_horizontal(ones, zeros) * is_comparable,
        "in_extract": nw.col("in_extract"),
    }


def _pairs(n: nw.Expr) -> nw.Expr:
    return n * (n - 1) / 2


def _totals(rows: Frame, **terms: nw.Expr) -> dict[str, float]:
    summed = rows.select(**{name: term.cast(nw.Float64).sum() for name, term in terms.items()})
    return {name: total or 0.0 for name, total in collected(summed).row(0, named=True).items()}
