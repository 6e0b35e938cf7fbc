"""Makes the Tally inside Spark. Only the typing of columns is Spark's own; the rules and sums are shared."""

from collections.abc import Callable
from typing import Any

import narwhals as nw
import polars as pl
from pyspark.sql import functions as sql

from calibreport.errors import InputError
from calibreport.log.columns.layout import SEGMENT_PREFIX, find_layout, require_truth
from calibreport.log.columns.names import ROW_NUMBER_NAMES, Header, normalised
from calibreport.log.counting.aggregation import placed
from calibreport.log.counting.totals import MAX_SEGMENT_VALUES, Ledger
from calibreport.log.decisions.conversion import OTHER_PREFIX
from calibreport.log.decisions.repeats import settled
from calibreport.log.decisions.screening import screened
from calibreport.log.decisions.values import as_class, as_key, as_outcome, compare_classes
from calibreport.options.parameters import Parameters
from calibreport.origin import Origin
from calibreport.tally import Tally

_NAME = "the Spark dataframe"
_MAX_DISTINCT = 10 * MAX_SEGMENT_VALUES


def tally_in_spark(frame: Any, parameters: Parameters) -> Tally:
    if parameters.labels or parameters.date_format:
        raise InputError(
            "With Spark, join the labels and parse the dates in Spark; labels and date_format are for files."
        )
    header = Header(_NAME, frame.columns)
    layout = find_layout(header, parameters, is_jev=False, labels_elsewhere=False)
    require_truth(header, [layout])
    selection = layout.selection
    if "id" in selection:
        others = [
            column
            for column in frame.columns
            if column not in selection.values() and normalised(column) not in ROW_NUMBER_NAMES
        ]
        others += [selection["time"]] if "time" in selection else []
        selection |= {f"{OTHER_PREFIX}{at}": column for at, column in enumerate(others)}
    cells = frame.select(
        *(
            frame["`" + column.replace("`", "``") + "`"].alias(alias)
            for alias, column in selection.items()
        )
    )

    decisions = nw.from_native(_typed(cells, parameters))
    if "id" in selection:
        has_id = ~nw.col("id").is_null()
        once = settled(decisions.filter(has_id), file=nw.lit(0)).to_native()
        anonymous = decisions.filter(~has_id).with_columns(copies=nw.lit(1)).to_native()
        decisions = nw.from_native(once.unionByName(anonymous, allowMissingColumns=True))
    kept = screened(decisions, parameters).to_native().persist()
    try:
        ledger, checked = Ledger(layout, parameters), nw.from_native(kept)
        ledger.add(ledger.reduce(checked, placed(checked, layout.mode, parameters)))
    finally:
        kept.unpersist()
    return ledger.close(Origin(layout.mode, layout.roles), _NAME)


def _typed(cells: Any, parameters: Parameters) -> Any:
    """The columns that `decisions.typed_decisions` and `outcomes.Judge` make of a file."""
    names = cells.columns
    typed = {"fault": sql.lit(None).cast("tinyint"), "outcome": sql.lit(None).cast("tinyint")}
    scales = {"stated": parameters.scale, "route_on": parameters.scale, "weight": 1, "count": 1}
    for name in scales.keys() & set(names):
        number = sql.nanvl(cells[name].try_cast("double"), sql.lit(None).cast("double"))
        typed[name.removesuffix("_on")] = number / scales[name]
    if "time" in names:
        typed["day"] = sql.unix_date(_clock_time(cells, "time", parameters.timezone).cast("date"))
    if "label_time" in names:
        typed["label_time"] = _clock_time(cells, "label_time", "UTC")
    if "id" in names:
        typed["id"] = sql.nullif(sql.trim(cells["id"].cast("string")), sql.lit(""))
    typed |= {
        name: sql.xxhash64(cells[name].cast("string"))
        for name in names
        if name.startswith(OTHER_PREFIX)
    }

    wanted = sql.lit(True)
    for name in names:
        if name.startswith(SEGMENT_PREFIX):
            typed[name] = cells[name].cast("string")
        elif name in ("question", "model") or name.startswith("where:"):
            cells = _converted(cells, [name], f"{name}=", as_key, "string")
            if name.startswith("where:"):
                accepted = [
                    value.strip() for column, value in parameters.where if f"where:{column}" == name
                ]
                typed["wanted"] = wanted = wanted & sql.col(f"`{name}=`").isin(accepted)
            else:
                typed[name] = sql.col(f"`{name}=`")
    if "predicted" in names:
        cells = _converted(cells, ["predicted"], "class", as_class, "string")
        typed["predicted"] = sql.col("class")
    if "correct" in names:
        cells = _converted(cells, ["correct"], "judged", as_outcome, "tinyint")
    elif "actual" in names:
        cells = _converted(cells, ["predicted", "actual"], "judged", _compare, "tinyint")
    if "judged" in cells.columns:
        typed["outcome"] = sql.col("judged")
    return cells.select(*(column.alias(name) for name, column in typed.items()))


def _compare(predicted: pl.Series, actual: pl.Series) -> pl.Series:
    return compare_classes(as_class(predicted), as_class(actual))


def _converted(
    cells: Any, names: list[str], result: str, convert: Callable[..., pl.Series], dtype: str
) -> Any:
    """Read the few different values of some columns as a file's are read, and join the result back."""
    distinct = pl.DataFrame(
        cells.select(*(cells[f"`{name}`"] for name in names))
        .distinct()
        .limit(_MAX_DISTINCT + 1)
        .toArrow()
    )
    if len(distinct) > _MAX_DISTINCT:
        raise InputError(
            f"A column of {_NAME} that should hold classes or segments has over {_MAX_DISTINCT:,} values."
        )
    keys = [f"key{at}" for at in range(len(names))]
    table = distinct.rename(dict(zip(names, keys, strict=True))).with_columns(
        converted=convert(*distinct.get_columns())
    )
    lookup = cells.sparkSession.createDataFrame(
        table.to_arrow(compat_level=pl.CompatLevel.oldest())
    )
    same = [
        cells[f"`{name}`"].eqNullSafe(lookup[key]) for name, key in zip(names, keys, strict=True)
    ]
    joined = cells.join(sql.broadcast(lookup), same, "left")
    return joined.withColumn(result, sql.col("converted").cast(dtype)).drop("converted", *keys)


def _clock_time(cells: Any, name: str, timezone: str) -> Any:
    """As for files: an instant moves into the audit's zone, and a time without a zone is there already."""
    column, dtype = cells[name], dict(cells.dtypes)[name]
    if dtype in ("date", "timestamp_ntz"):
        return column.cast("timestamp_ntz")
    if dtype not in ("timestamp", "string"):
        raise InputError(
            f"The time column of {_NAME} is {dtype}. Make it a timestamp first, as with timestamp_seconds()."
        )
    local = sql.convert_timezone(
        None, sql.lit(timezone), column.try_cast("timestamp").cast("timestamp_ntz")
    )
    if dtype == "timestamp":
        return local
    return sql.when(column.rlike(r":\d\d(\.\d+)? ?(Z|UTC|[-+][\d:]+)$"), local).otherwise(
        column.try_cast("timestamp_ntz")
    )
