"""Turns cells, as people type them, into numbers and outcomes."""

from collections.abc import Callable

import polars as pl

from calibreport.log.decisions.schema import Status

_TRUE = "1 true t yes y sí si s verdadero v correct correcto correcta right acierto ok ✓ ✔"
_FALSE = "0 false f no n falso incorrect incorrecto incorrecta wrong fallo ✗ ✘"
_TRUTH_WORDS = dict.fromkeys(_TRUE.split(), 1) | dict.fromkeys(_FALSE.split(), 0)
_NOT_YET = [
    "",
    "null",
    "nan",
    "none",
    "na",
    "n/a",
    "#n/a",
    "#n/d",
    "<na>",
    "\\n",
    "-",
    "?",
    "pending",
    "pendiente",
]
_NOT_YET += ["nat", "tbd", "unlabelled", "unlabeled", "None"]
_BOOLEANS = {"True": "true", "TRUE": "true", "False": "false", "FALSE": "false"}
# As classes, these are one answer. Single letters are left alone, since they also name options.
_SYNONYMS = dict.fromkeys(["true", "yes", "sí", "si", "verdadero"], "1") | dict.fromkeys(
    ["false", "no", "falso"], "0"
)
_FEW = 4
_GROUPED = r"^[1-9]\d{0,2}(%s\d{3})+(%s\d+)?$"


def as_text(cells: pl.Series) -> pl.Series:
    """Cells as text, with whole floats as integers: a dataframe turns 7 into 7.0 as soon as one value is missing."""
    if cells.dtype.is_float():
        return cells.fill_nan(None).cast(pl.String).str.strip_suffix(".0")
    return cells.cast(pl.String)


def as_key(cells: pl.Series) -> pl.Series:
    """Cells as text to match or group on: without stray spaces, and with accents and booleans spelt one way."""
    return as_text(cells).str.strip_chars().fill_null("").str.normalize("NFC").replace(_BOOLEANS)


def as_id(cells: pl.Series) -> pl.Series:
    text = as_text(cells)
    # Looking is far cheaper than stripping. Empty text, and text that starts with a space, sort before "!".
    is_clean = not ((text < "!") | text.str.ends_with(" ") | text.str.ends_with(".0")).any()
    return (
        text
        if is_clean
        else text.str.strip_chars().str.replace(r"^([1-9]\d*|0)\.0$", "$1").replace("", None)
    )


def by_distinct(cells: pl.Series, convert: Callable[[pl.Series], pl.Series]) -> pl.Series:
    """Convert a column with few different values by converting each of them once."""
    distinct = cells.head(1000).unique()
    if (
        0 < len(distinct) <= _FEW
    ):  # As with outcomes: comparing with each value beats hashing every cell.
        matches = [
            cells.eq_missing(value)
            for value in (distinct[at : at + 1] for at in range(len(distinct)))
        ]
        if sum(match.sum() for match in matches) == len(cells):
            position = pl.sum_horizontal(
                pl.lit(match).cast(pl.UInt32) * at for at, match in enumerate(matches)
            )
            return convert(distinct).gather(pl.select(position).to_series())
    distinct = cells.unique()
    converted = convert(distinct)
    if converted.dtype == distinct.dtype and converted.equals(distinct):
        return cells
    return cells.replace_strict(distinct, converted, default=None, return_dtype=converted.dtype)


def as_share(cells: pl.Series, scale: float) -> pl.Series:
    """Confidences on a scale of 0 to 1, not yet checked for range; null where a cell holds no number."""
    if cells.dtype.is_temporal():
        cells = cells.cast(pl.String)
    if not cells.dtype.is_numeric() and cells.dtype != pl.Boolean:
        cells = as_text(cells)
    # A failed cast is slow, so the first cell decides whether to try the commas first.
    if cells.dtype == pl.String and "," in str(cells.first(ignore_nulls=True)):
        numbers = cells.str.replace(",", ".", literal=True).cast(pl.Float64, strict=False)
    else:
        numbers = cells.cast(pl.Float64, strict=False)
    numbers = numbers if scale == 1 else numbers / scale
    if numbers.null_count() > cells.null_count():
        odd = (numbers.is_null() & cells.is_not_null()).arg_true()
        numbers = numbers.scatter(odd, _odd_shares(cells.gather(odd), scale))
    return numbers.fill_nan(None)


def _odd_shares(cells: pl.Series, scale: float) -> pl.Series:
    text = pl.lit(cells).str.normalize("NFKC").str.strip_chars().str.strip_prefix("'")
    number = (
        text.str.strip_suffix("%")
        .str.strip_chars()
        .str.replace(",", ".")
        .cast(pl.Float64, strict=False)
    )
    # An object of class probabilities stands for the top one.
    each = pl.element().str.strip_chars(": ").cast(pl.Float64, strict=False)
    top = (
        pl.when(text.str.starts_with("{"))
        .then(text)
        .str.extract_all(r":\s*[-+.\deE]+")
        .list.eval(each)
        .list.max()
    )
    return pl.select(
        pl.coalesce(number, top) / pl.when(text.str.ends_with("%")).then(100).otherwise(scale)
    ).to_series()


def as_amount(cells: pl.Series, *, decimal_comma: bool) -> pl.Series:
    """Weights and counts, whose thousands may be grouped with the mark that the file does not use for decimals."""
    if cells.dtype.is_numeric():
        return cells.cast(pl.Float64).fill_nan(None)
    group, decimal = (".", ",") if decimal_comma else (",", ".")
    text = pl.lit(as_text(cells)).str.normalize("NFKC").str.replace_all(r"[\s'$€£]", "")
    grouped = text.str.contains(_GROUPED % (f"[{group}]", f"[{decimal}]"))
    plain = pl.when(grouped).then(text.str.replace_all(group, "", literal=True)).otherwise(text)
    return pl.select(
        plain.str.replace(",", ".").cast(pl.Float64, strict=False).fill_nan(None)
    ).to_series()


def as_class(cells: pl.Series) -> pl.Series:
    """Class names in a form to compare: Spam is spam, and 3.0 is 3."""
    key = as_key(cells)
    # Python's None may be a missing value. Spelt any other way, it is a class.
    return key.str.to_lowercase().str.replace(r"^(-?\d+)[.,]0+$", "$1").set(key == "None", "None")


def as_outcome(cells: pl.Series) -> pl.Series:
    """1 for right (or happened), 0 for wrong, null for pending, and a Status where a cell is none of these."""

    def convert(distinct: pl.Series) -> pl.Series:
        words = as_class(as_text(distinct).str.normalize("NFKC")).str.strip_prefix("'")
        known = _TRUTH_WORDS | dict.fromkeys(_NOT_YET)
        return words.replace_strict(known, default=int(Status.BAD_OUTCOME), return_dtype=pl.Int8)

    return by_distinct(cells if cells.dtype.is_integer() else as_text(cells), convert)


def comparable(classes: pl.Series) -> pl.Series:
    return classes.replace(_SYNONYMS | {"None": "none"})


def compare_classes(predicted: pl.Series, actual: pl.Series) -> pl.Series:
    """Outcomes as `as_outcome` gives them, from two columns that went through `as_class`."""
    said = by_distinct(predicted, comparable)
    # A word for a missing value is a class if the system can also answer it.
    answers = set(said.unique()) - {""}
    missing = [word for word in _NOT_YET if word != "none" and word.lower() not in answers]
    outcome = (
        pl.when(actual.is_null() | actual.is_in(missing))
        .then(None)
        .when(said == "")
        .then(int(Status.NO_PREDICTION))
        .otherwise(said == by_distinct(actual, comparable))
    )
    return pl.select(outcome.cast(pl.Int8)).to_series()
