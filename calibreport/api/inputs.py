"""Sorts the arguments of `audit` into data and options, whichever way they were given."""

import os
from collections.abc import Collection, Mapping
from numbers import Real
from typing import Any

import numpy as np
import polars as pl

from calibreport.errors import InputError
from calibreport.frozen import frozen
from calibreport.log.columns.names import normalised
from calibreport.log.decisions.probabilities.choice import SUM_TOLERANCE, class_keys
from calibreport.log.formats.memory import InMemory, readable
from calibreport.log.formats.table import FIRST_ROWS
from calibreport.log.reading import is_spark
from calibreport.options.declaration import Option
from calibreport.options.parameters import IN_MEMORY, OPTIONS, Parameters
from calibreport.origin import Role

# Without a dataframe, one of these must be among the arrays.
_STATING = {"confidence", "probability", "probabilities"}


@frozen
class Inputs:
    options: dict[str, Any]  # With the name of its column in place of each array.
    log: Any = None  # `InMemory` or a Spark dataframe; None where the options name files.
    labels: InMemory | None = None


def sort_inputs(data: Any, truth: Any, options: dict[str, Any]) -> Inputs:
    has_truth = any(_is_array(options.get(role)) for role in (Role.ACTUAL, Role.CORRECT))
    may_be_classes = (truth is not None or has_truth) and not options.get("top_label")
    if may_be_classes and _is_arrow_table(data):
        data = readable(data, "log")
    row: Any = _first_row(data) if may_be_classes else None
    is_object = truth is not None and isinstance(row, Mapping)
    if is_object and not all(isinstance(value, Real | None) for value in row.values()):
        # These are records, such as a pipeline's answers, and the array has their true classes.
        data, options = list(data), _with_given({Role.ACTUAL.value: truth}, options)
    elif may_be_classes and (is_object or _is_matrix(data)):
        roles = {Role.PROBABILITIES.value: data}
        roles |= {} if truth is None else {Role.ACTUAL.value: truth}
        data, options = None, _with_given(roles, options)
    elif truth is not None:
        data, options = None, _with_roles(data, truth, options)
    elif data is not None and _names_files(data):
        data, options = None, options | {"log": data}

    options = _with_true_classes(options)
    labels = None
    if options.get("labels") is not None and not _names_files(options["labels"]):
        if is_spark(options["labels"]):
            raise InputError("Join labels that are in Spark to the log there, and audit that.")
        labels = InMemory(readable(options["labels"], "labels"))
        options = options | {"labels": IN_MEMORY}

    log = data if data is None or is_spark(data) else InMemory(readable(data, "log"))
    arrays, names = _arrays(options, log)
    if not arrays:
        return Inputs(options, log, labels)
    if isinstance(log, InMemory):
        return Inputs(options | names, InMemory(log.data, arrays), labels)
    if log is not None or not names.keys() & _STATING:
        raise InputError(
            f"{next(iter(names))} is an array, which can only stand beside a local dataframe or "
            "other arrays. Give a column's name, or give the stated values as an array too."
        )
    if options.get("log"):
        raise InputError("Arrays cannot stand beside a file. Read it into a dataframe first.")
    # The table has no other columns, so segments named in a settings file cannot apply.
    return Inputs(options | {"by": []} | names, InMemory(arrays), labels)


def _names_files(data: Any) -> bool:
    items = data if isinstance(data, list | tuple) else [data]
    return all(isinstance(item, str | os.PathLike) for item in items)


def _with_roles(stated: Any, truth: Any, options: dict[str, Any]) -> dict[str, Any]:
    """The options, with the two arrays that were given by position."""
    if options.get("top_label"):
        roles = {Role.PROBABILITY.value: stated, Role.OUTCOME.value: truth}
    else:
        roles = {Role.CONFIDENCE.value: stated, Role.CORRECT.value: truth}
    return _with_given(roles, options)


def _with_given(roles: dict[str, Any], options: dict[str, Any]) -> dict[str, Any]:
    for role, array in roles.items():
        if options.get(role) is not None:
            raise InputError(f"{role} is given twice: by position and by name. Keep one.")
        if not _is_array(array):
            raise InputError(
                f"The {role} is a {type(array).__name__}, where two arrays are expected. Beside a "
                "log, give each role by its name, as in audit(frame, correct=y)."
            )
    return roles | {name: value for name, value in options.items() if name not in roles}


def _arrays(options: dict[str, Any], log: Any) -> tuple[dict[str, Any], dict[str, Any]]:
    """The arrays by the names of their columns, and the options that name those columns."""
    arrays: dict[str, Any] = {}
    names: dict[str, Any] = {}
    has_only_arrays = log is None and any(_is_array(options.get(name)) for name in _STATING)
    for name, option in OPTIONS.items():
        given = options.get(name)
        if not option.may_be_array or not _is_array(given):
            continue
        if (not has_only_arrays or name == Role.PROBABILITIES) and _lists_names(option, given, log):
            continue
        if name == Role.PROBABILITIES and (by_class := _columns_by_class(given)):
            for column, array in by_class.items():
                _add(arrays, f"{name}.{column}", array, None)
            names[name] = f"{name}.*"
            continue
        if option.is_repeatable and isinstance(given, Mapping):
            own = {str(column): array for column, array in given.items()}
        else:
            own = {"segment" if name == "by" else name: given}
        columns = [_add(arrays, column, array, log) for column, array in own.items()]
        names[name] = columns if option.is_repeatable else columns[0]
    return arrays, names


def _with_true_classes(options: dict[str, Any]) -> dict[str, Any]:
    """Beside class probabilities, the truth may be one-hot rows, or positions in `classes`."""
    for role in (Role.CONFIDENCE, Role.PROBABILITY):
        if _is_matrix(options.get(role)):
            raise InputError(
                f"{role} takes one number a decision, and this has one for each class. Give it "
                "as `probabilities`, with the true classes as `actual`."
            )
    stated = options.get(Role.PROBABILITIES)
    truth: Any = options.get(Role.ACTUAL)
    if stated is None or not _is_array(truth) or isinstance(truth, Mapping):
        return options
    given = options.get("classes")
    names = () if given is None else Parameters.of({"classes": given}).classes
    is_wide = len(getattr(truth, "shape", ())) == 2 and truth.shape[1] > 1
    if is_wide or _is_list_of_classes(_first_row(truth)):
        positions = _hot_positions(truth)
        own = [*_columns_by_class(truth)]
        is_named = not all(name.removeprefix("column_").isdigit() for name in own)
        names = tuple(own if is_named else names or _columns_by_class(stated))
        width = truth.shape[1] if is_wide else len(_first_row(truth))
        if names and len(names) != width:
            raise InputError(f"actual has {width:,} columns, but there are {len(names):,} classes.")
    elif names and not any(key.lstrip("-").isdigit() for key in class_keys(names)):
        positions = np.asarray(truth)
        # Unless both ends occur, the numbers may count from 1, or say right or wrong.
        is_whole = positions.dtype.kind in "iu" and positions.size and not np.ma.is_masked(truth)
        if not is_whole or (positions.min(), positions.max()) != (0, len(names) - 1):
            return options
    else:
        return options
    classes = np.array(names)[positions.ravel()] if names else positions
    if hasattr(truth, "iloc"):  # Its index is still to be checked against the others.
        classes = truth.index.to_series().astype(object).where(np.zeros(len(truth), bool), classes)
    return options | {Role.ACTUAL.value: classes}


def _hot_positions(truth: Any) -> Any:
    rows = np.array(list(truth) if getattr(truth, "ndim", 2) == 1 else truth, dtype=object)
    if rows.ndim != 2 or not (((rows == 0) | (rows == 1)).all() and (rows.sum(1) == 1).all()):
        raise InputError(
            "actual has several values for each decision, and they are not one 1 among zeros. "
            "Give one true class a decision. The probabilities come first: audit(P, y)."
        )
    return rows.argmax(1)


def _is_arrow_table(data: Any) -> bool:
    """Such as pyarrow's or DuckDB's. Those of pandas and Polars are used as they are."""
    kind = type(data)
    is_table = hasattr(kind, "columns") or hasattr(kind, "schema")
    is_known = hasattr(kind, "iloc") or isinstance(data, pl.DataFrame) or is_spark(data)
    return is_table and hasattr(kind, "__arrow_c_stream__") and not is_known


def _first_row(data: Any) -> Any:
    """Of a list or a series. None for anything else."""
    is_flat = isinstance(data, list | tuple) or len(getattr(data, "shape", ())) == 1
    return next(iter(data), None) if is_flat else None


def _is_list_of_classes(row: Any) -> bool:
    """Whether it has a number for each class, or items such as {"label": "cat", "score": 0.9}."""
    if not isinstance(row, list | tuple | np.ndarray | pl.Series) or hasattr(row, "_fields"):
        return False
    are_items = len(row) > 0 and all(isinstance(value, Mapping) for value in row)
    return are_items or (len(row) > 1 and all(isinstance(value, Real) for value in row))


def _is_matrix(data: Any) -> bool:
    """Whether it has a row of several numbers for each decision, as `predict_proba` gives."""
    if _is_list_of_classes(_first_row(data)):
        return True
    if getattr(data, "ndim", len(getattr(data, "shape", ()))) != 2 or data.shape[1] < 2:
        return False
    if not hasattr(data, "columns"):
        return True
    # A dataframe may as well be a log, so it must show that it holds nothing else.
    rows = np.asarray(data.head(FIRST_ROWS)) if hasattr(data, "head") else np.empty(0, object)
    return rows.dtype.kind == "f" and bool(np.allclose(rows.sum(1), 1, atol=SUM_TOLERANCE))


def _columns_by_class(given: Any) -> dict[str, Any]:
    """The columns of a dataframe or a dict of class probabilities. An array has none."""
    if not isinstance(given, Mapping) and not hasattr(type(given), "columns"):
        return {}
    table = readable(given, "probabilities")
    columns = table.to_dict() if isinstance(table, pl.DataFrame) else table
    by_class: dict[str, Any] = {str(name): column for name, column in columns.items()}
    if len(by_class) < len(table.columns if hasattr(table, "columns") else table):
        raise InputError("Two columns of the probabilities have the same name. Rename one.")
    # They share one index, so it is enough that the first is checked for its alignment.
    if hasattr(table, "iloc"):
        by_class |= {name: by_class[name].array for name in list(by_class)[1:]}
    return by_class


def _is_array(value: Any) -> bool:
    is_sized = isinstance(value, Collection) or hasattr(value, "__array__")
    return is_sized and not isinstance(value, str | bytes) and getattr(value, "ndim", 1) > 0


def _lists_names(option: Option, given: Any, log: Any) -> bool:
    """Whether a list such as by=["a", "b"] names columns, and is not the values of one."""
    takes_several = isinstance(option.default, tuple)
    is_texts = isinstance(given, list | tuple | set) and all(type(one) is str for one in given)
    if not takes_several or not is_texts:
        return False
    if not isinstance(log, InMemory) or option.name == Role.PROBABILITIES:
        return True
    columns = {normalised(column) for column in log.column_names}
    if all(normalised(one.partition(".")[0]) in columns for one in given):
        return True
    # A name is not given twice, so such a list is of values, even if its length is wrong.
    return len(set(given)) == len(given) != log.rows


def _add(arrays: dict[str, Any], name: str, array: Any, log: Any) -> str:
    """Returns the name that the array has as a column."""
    if not _is_array(array) or isinstance(array, Mapping | set | frozenset):
        raise InputError(
            f"{name} must be an array, one value a decision; got a {type(array).__name__}."
        )
    # The dataframe's own column of that name may have another role.
    if isinstance(log, InMemory) and name in log.column_names:
        name = f"{name} (array)"
    # As text, two missing values are equal.
    if name in arrays and [*map(str, arrays[name])] != [*map(str, array)]:
        raise InputError(f"Two different arrays are both named {name!r}. Rename one of them.")
    arrays[name] = array
    return name
