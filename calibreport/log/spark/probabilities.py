"""Does in Spark what `decisions.probabilities` does for a batch."""

from collections.abc import Sequence
from typing import Any

import polars as pl
from pyspark.sql import functions as sql
from pyspark.sql import types

from calibreport.errors import InputError
from calibreport.log.columns.classes import ClassColumns, Shape
from calibreport.log.columns.layout import class_cell
from calibreport.log.decisions.conversion import Reading
from calibreport.log.decisions.probabilities.choice import (
    MOST_CLASSES,
    NAME,
    NOISE,
    PROBABILITY,
    SUM_TOLERANCE,
    Spellings,
    class_keys,
)
from calibreport.log.decisions.schema import ClassField, Field
from calibreport.log.decisions.values import as_class
from calibreport.log.formats.table import FIRST_ROWS
from calibreport.origin import Fault


def column_of(frame: Any, name: str) -> Any:
    return frame["`" + name.replace("`", "``") + "`"]


def first_rows(frame: Any, columns: Sequence[str]) -> list[pl.Series]:
    """The first cells of these columns. Lists and objects come as JSON text."""

    def plain(name: str) -> Any:
        column, dtype = _without_vector(column_of(frame, name), frame.schema[name].dataType)
        is_nested = isinstance(dtype, types.ArrayType | types.MapType | types.StructType)
        return sql.to_json(column) if is_nested else column.cast("string")

    rows = frame.select(*(plain(name).alias(class_cell(at)) for at, name in enumerate(columns)))
    return pl.DataFrame(rows.limit(FIRST_ROWS).toArrow()).get_columns()


def decide(
    rows: Any, classes: ClassColumns, reading: Reading, named: Any, own: Any
) -> tuple[Any, dict[str, Any], Spellings]:
    """The rows with the steps as further columns, the decision's fields, and the classes' names.

    `named` and `own` are the predicted class's key, from a named column and from an unnamed one.
    """
    written, values, names = _entries(rows, classes, reading)
    keys = class_keys(names)
    if len(set(keys)) < len(keys):
        raise InputError(
            f"In Spark, {classes.title!r} spells one class in several ways. Spell each in one way."
        )
    rows = rows.withColumns({"class_names": written, "class_values": values})
    rows, is_usable, odd_sum = _normalised(rows, classes, reading)
    key_of = _mapping(names, keys)
    rows = rows.withColumn("class_keys", sql.transform("class_names", lambda name: key_of[name]))

    def share_at(position: Any) -> Any:
        return sql.get("class_shares", position.cast("int") - 1)

    highest = sql.array_max("class_shares")
    chosen, is_overruled = sql.array_position("class_shares", highest), sql.lit(False)
    if own is not None:
        position = sql.array_position("class_keys", own)
        is_overruled = sql.coalesce(share_at(position) < highest, sql.lit(False))
        chosen = sql.when(share_at(position) == highest, position).otherwise(chosen)
    if named is not None:
        chosen = sql.array_position("class_keys", named)
    stated = sql.when(is_usable, share_at(chosen))
    fault = sql.when(~is_usable, int(Fault.BAD_PROBABILITIES))
    fault = fault.when(stated.isNull(), int(Fault.UNKNOWN_CLASS))
    class_of = _mapping(names, as_class(pl.Series(names, dtype=pl.String)).to_list())
    first_values = sql.slice("class_values", 1, 8).cast("array<string>")
    fields: dict[str, Any] = {
        Field.STATED: stated,
        Field.PREDICTED: sql.when(
            is_usable, class_of[sql.get("class_names", chosen.cast("int") - 1)]
        ),
        Field.READ_FAULT: fault.cast("tinyint"),
        Field.WRITTEN_STATED: sql.array_join(first_values, ", ", "NaN"),
        ClassField.ENTRIES: sql.zip_with(
            "class_keys",
            "class_shares",
            lambda key, share: sql.struct(key.alias(NAME), share.alias(PROBABILITY)),
        ),
        ClassField.ODD_SUM: odd_sum,
        ClassField.IS_OVERRULED: is_overruled,
    }
    return rows, fields, Spellings(frozenset(names))


def _entries(rows: Any, classes: ClassColumns, reading: Reading) -> tuple[Any, Any, list[str]]:
    """Each row's names and values as two arrays, and all the names that occur."""
    names = classes.names(reading.class_affixes)
    if classes.has_a_column_each:
        cells = [sql.col(class_cell(at)).try_cast("double") for at in range(len(names))]
        return sql.lit(names), sql.array(*cells), names

    if len(classes.columns) > 1:
        raise InputError(
            f"In Spark, join {classes.columns[1]!r} and {classes.title!r} into a map from class "
            "to probability, as map_from_arrays does."
        )
    cell, dtype = _without_vector(sql.col(class_cell(0)), rows.schema[class_cell(0)].dataType)
    if classes.shape is Shape.LIST and isinstance(dtype, types.StringType | types.ArrayType):
        is_text = isinstance(dtype, types.StringType)
        values = sql.from_json(cell, "array<double>") if is_text else cell.try_cast("array<double>")
        if names:
            return sql.lit(names), sql.when(sql.size(values) == len(names), values), names
        longest = rows.select(sql.max(sql.size(values))).first()[0] or 0
        positions = sql.transform(values, lambda _value, at: at.cast("string"))
        return positions, values, [str(at) for at in range(longest)]

    if isinstance(dtype, types.ArrayType):
        raise InputError(
            f"In Spark, give {classes.title!r} as a map from class to probability, as "
            "map_from_entries makes."
        )
    if isinstance(dtype, types.MapType):
        entries = cell.try_cast("map<string,double>")
    else:
        text = sql.to_json(cell) if isinstance(dtype, types.StructType) else cell
        entries = sql.from_json(text, "map<string,double>")
    distinct = rows.select(sql.explode(sql.map_keys(entries))).distinct().limit(MOST_CLASSES + 1)
    names = sorted(name for (name,) in distinct.collect())
    if len(names) > MOST_CLASSES:
        raise InputError(
            f"In Spark, {classes.title!r} may name up to {MOST_CLASSES:,} classes. Give the top "
            "probability to --confidence."
        )
    values = sql.transform(sql.map_values(entries), lambda value: sql.coalesce(value, sql.lit(0.0)))
    return sql.map_keys(entries), values, names


def _normalised(rows: Any, classes: ClassColumns, reading: Reading) -> tuple[Any, Any, Any]:
    """Adds `class_shares`. Also gives whether a row is usable, and its sum if that was not 1."""
    scale = reading.scale
    known = sql.transform("class_values", lambda value: sql.nanvl(value, sql.lit(None)))
    rows = rows.withColumn("class_values", known).withColumn(
        "class_top", sql.array_max("class_values")
    )
    top = sql.col("class_top")

    def relative(value: Any) -> Any:
        return sql.coalesce(sql.exp(value - top) if scale == "log" else value / scale, sql.lit(0.0))

    rows = rows.withColumn("class_relative", sql.transform("class_values", relative))
    added = sql.aggregate("class_relative", sql.lit(0.0), lambda total, value: total + value)
    rows = rows.withColumn("class_sum", added)
    relative_sum, length = sql.col("class_sum"), sql.size("class_values")
    unit = sql.exp(top) if scale == "log" else sql.lit(1.0)
    is_whole = sql.abs(relative_sum * unit - 1) <= SUM_TOLERANCE
    is_alone = (length == 1) & sql.lit(classes.shape is Shape.OBJECT)
    is_kept = (is_whole | is_alone) & (sql.array_max("class_relative") * unit <= 1 + NOISE)
    is_usable = (
        (sql.array_min("class_relative") >= -NOISE)
        & (relative_sum < float("inf"))
        & (relative_sum > 0)
        & (is_whole | ~sql.exists("class_values", lambda value: value.isNull()))
        & (is_kept | (length > 1))
    )
    is_usable = sql.coalesce(is_usable, sql.lit(False))
    factor = sql.when(is_kept, unit).otherwise(sql.try_divide(sql.lit(1.0), relative_sum))
    rows = rows.withColumn("class_factor", factor)

    def share(value: Any) -> Any:
        return sql.least(sql.greatest(value * sql.col("class_factor"), sql.lit(0.0)), sql.lit(1.0))

    rows = rows.withColumn("class_shares", sql.transform("class_relative", share))
    return rows, is_usable, sql.when(is_usable & ~is_kept, relative_sum * unit)


def _without_vector(column: Any, dtype: Any) -> tuple[Any, Any]:
    """Spark's own classifiers give their probabilities as a vector."""
    if dtype.simpleString() != "vector":
        return column, dtype
    from pyspark.ml.functions import vector_to_array

    return vector_to_array(column), types.ArrayType(types.DoubleType())


def _mapping(keys: list[str], values: list[str]) -> Any:
    texts = [sql.lit(items).cast("array<string>") for items in (keys, values)]
    return sql.map_from_arrays(*texts)
