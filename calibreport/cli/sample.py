"""Picks pending decisions for people to review, and writes the sheet that comes back as labels."""

from pathlib import Path

import narwhals as nw
import numpy as np
import polars as pl

from calibreport.analysis.weighting.reviews import plan_reviews
from calibreport.errors import InputError, RunError
from calibreport.log.columns.layout import Layout, segment_alias
from calibreport.log.counting.aggregation import collected, placed
from calibreport.log.decisions.labels import SHEET_ID_COLUMN, SHEET_ID_PREFIX
from calibreport.log.decisions.repeats import share_an_id
from calibreport.log.decisions.schema import EVENT_MODES, Status
from calibreport.log.reading import open_log
from calibreport.options.parameters import Parameters
from calibreport.tally import position_of

# Text that starts like this is a formula to a spreadsheet. A leading apostrophe keeps it text.
_FORMULA_START = r"^([=+\-@\t\r'])"


def write_sample(parameters: Parameters, size: int, sheet: Path) -> int:
    """Returns how many decisions the sheet holds: `size`, or all that are pending."""
    if size < 1:
        raise InputError(f"--size must be 1 or more; got {size}.")
    if sheet.suffix.lower() != ".csv":
        raise InputError(
            f"--out {sheet} must end in .csv. Excel opens it, and it may come back as a workbook."
        )
    if sheet.exists():
        raise InputError(
            f"{sheet} exists, and may hold someone's reviews. Choose a new name for --out."
        )
    with open_log(parameters) as reader:
        if "id" not in reader.layout.roles:
            raise InputError(
                "A sample needs ids, to find each decision and join its label. Name the column with --id."
            )
        plan = plan_reviews(reader.tally(), size)
        strata, quotas = plan.strata, plan.quotas

        def candidates(decisions: pl.DataFrame) -> pl.DataFrame:
            is_open = (
                (pl.col("status") == int(Status.USED))
                & pl.col("outcome").is_null()
                & pl.col("id").is_not_null()
            )
            decisions = decisions.with_columns(
                is_shared=share_an_id(
                    decisions, *map(segment_alias, range(len(reader.layout.segments)))
                )
            )
            pending = collected(
                placed(
                    nw.from_native(decisions.lazy().filter(is_open)), reader.layout.mode, parameters
                )
            )
            # A hash of the identity is a lottery ticket that does not depend on the order of the rows.
            ticket = pl.struct(
                name for name in ("id", "question", "model", "stated") if name in pending.columns
            ).hash()
            stratum = strata[
                position_of(pending["level"].to_numpy(), pending["leans_no"].to_numpy())
            ]
            return _winners(pending.with_columns(ticket=ticket, stratum=stratum), quotas)

        picked = _winners(pl.concat(reader.each_batch(candidates), how="diagonal_relaxed"), quotas)
    if picked.is_empty():
        raise InputError(
            "No decision is pending, so there is nothing to review. To review afresh, add --labels-only."
        )
    if len(shared := picked.filter("is_shared")):
        raise InputError(
            f"The id {shared['id'][0]!r} has several decisions, so a review of one could not be joined back. Name a "
            "column that tells them apart with --by, here and in the audit; or a unique id with --id."
        )
    try:
        sheet.parent.mkdir(parents=True, exist_ok=True)
        with sheet.open("xb") as file:
            _sheet(picked, reader.layout).write_csv(file, include_bom=True)
    except OSError as error:
        raise RunError(f"Cannot write {sheet}: {error.strerror}. Choose another --out.") from None
    return len(picked)


def _winners(pending: pl.DataFrame, quotas: np.ndarray) -> pl.DataFrame:
    quota = pl.lit(pl.Series(quotas)).gather("stratum")
    return pending.sort("ticket").filter(pl.int_range(pl.len()).over("stratum") < quota)


def _sheet(picked: pl.DataFrame, layout: Layout) -> pl.DataFrame:
    answer = "outcome" if layout.mode in EVENT_MODES else "correct"
    texts: dict[str, str] = {
        name: name for name in ("id", "question", "model") if name in picked.columns
    }
    texts |= {
        name: segment_alias(at)
        for at, name in enumerate(layout.segments)
        if name not in (*texts, answer)
    }
    texts |= {"predicted": "predicted"} if "predicted" in picked.columns else {}
    columns = {
        name: picked[alias].str.replace(_FORMULA_START, "'$1") for name, alias in texts.items()
    }
    columns |= (
        {"day": picked["day"].cast(pl.Date)}
        if "day" in picked.columns and "day" not in columns
        else {}
    )
    columns["stated"] = picked["stated"]
    columns[answer] = pl.repeat(None, len(picked), dtype=pl.String, eager=True)
    columns[SHEET_ID_COLUMN] = SHEET_ID_PREFIX + picked["id"]
    return pl.DataFrame(
        {f"'{name}" if name[0] in "=+-@" else name: column for name, column in columns.items()}
    )
