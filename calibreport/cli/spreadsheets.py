"""Keeps a spreadsheet from running or changing the cells of a CSV file.

A leading apostrophe makes a cell text. A cell that has one already gets a second, so that taking
one off always gives the cell back.
"""

import polars as pl

from calibreport.log.decisions.values import as_text

# Spreadsheets skip spaces before a formula, and some take full-width signs for one too.
_FORMULA_START = r"^(?:[\t\r\n']|\s*[=+\-@\uff1d\uff0b\uff0d\uff20])"
_NEGATIVE_NUMBER = r"^-(\d[\d,.]*|\.\d+)([eE][-+]?\d+)?%?$"
# These would lose leading zeros, digits past the eleventh, or be taken for a power of ten.
_MANGLED_ID = r"^\s*(0\d+|-?\d{12,}|\d+[eE]\d+)\s*$"


def for_spreadsheets(table: pl.DataFrame) -> pl.DataFrame:
    """The table as text, with an apostrophe before each cell and heading that needs one."""
    columns = {}
    for name, cells in zip(_guarded(pl.Series(table.columns)), table, strict=True):
        own = cells.rename("cell")  # Polars would take a name such as * for a pattern.
        columns[name] = own if own.dtype.is_float() else _guarded(as_text(own))
    return pl.DataFrame(columns)


def without_formulas(text: pl.Series) -> pl.Series:
    """Only what might run gets an apostrophe, and not a number that might lose digits."""
    return text.str.replace(_FORMULA_START, "'$0")


def _guarded(text: pl.Series) -> pl.Series:
    is_formula = text.str.contains(_FORMULA_START) & ~text.str.contains(_NEGATIVE_NUMBER)
    is_at_risk = is_formula | text.str.contains(_MANGLED_ID)
    return ("'" + text).zip_with(is_at_risk.fill_null(False), text)
