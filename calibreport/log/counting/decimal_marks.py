"""What a column of numbers, and the file around it, show of whether 3.200 is 3.2 or 3,200."""

from dataclasses import dataclass, field

import polars as pl

from calibreport.log.decisions.schema import Field, Frame, selected
from calibreport.log.decisions.values import has_decimal_comma

MARKS = "[\\s\u00a0\u202f'$€£%]"
# No mark that groups thousands stands like this, or the other mark does so twice.
_DECIMAL = (
    r"^[-+]?(0?{own}\d+|\d+{own}(\d\d?|\d{{4,}})|\d{{4,}}{own}\d+|\d[\d{other}]*{other}\d{{3}}{own}\d+|"
    r"[1-9]\d{{0,2}}({other}\d{{3}}){{2,}})$"
)
DECIMAL_POINT = _DECIMAL.format(own=r"\.", other=",")
_DECIMAL_COMMA = _DECIMAL.format(own=",", other=r"\.")
_EITHER_WAY = r"^[-+]?[1-9]\d{0,2}\.\d{3}$"
_SMALL_WHOLE, _LARGE_WHOLE = r"^[1-9]\d{0,2}$", r"^[-+]?[1-9]\d{3,}$"
# Fewer whole numbers may be stand-ins, such as 999.
_FEWEST_WHOLE = 3
# Decimals that lose their last zeros would hardly leave this many numbers with three digits each.
_FEWEST_POINTED = 50
_LOOKED_AT = 200


def states_with_commas(decisions: Frame) -> bool:
    first = decisions.select(Field.WRITTEN_STATED.value).head(_LOOKED_AT)
    return has_decimal_comma(selected(first).to_series())


@dataclass
class DecimalMarks:
    """The signs in one column's cells, however those are divided into parts."""

    _has_comma: bool = False
    _has_point: bool = False
    _has_large_whole: bool = False
    _has_last_zero: bool = False
    _whole: set[str] = field(default_factory=set)
    _pointed: set[str] = field(default_factory=set)

    def add(self, cells: pl.Series) -> None:
        text = cells.drop_nulls().unique().str.replace_all(MARKS, "")
        pointed = text.filter(text.str.contains(_EITHER_WAY))
        self._has_comma |= text.str.contains(_DECIMAL_COMMA).any()
        self._has_point |= text.str.contains(DECIMAL_POINT).any()
        self._has_large_whole |= text.str.contains(_LARGE_WHOLE).any()
        self._has_last_zero |= pointed.str.ends_with("0").any()
        self._whole.update(text.filter(text.str.contains(_SMALL_WHOLE)).head(_FEWEST_WHOLE))
        self._pointed.update(pointed.head(_FEWEST_POINTED))

    @property
    def examples(self) -> tuple[str, str]:
        """Where the mark is in doubt: a number with a point, and a whole one."""
        return min(self._pointed), min(self._whole)

    def is_comma(self, *, file_has_commas: bool) -> bool | None:
        """None if nothing shows it, and the two readings would order the numbers differently."""
        if self._has_comma or self._has_point:
            return self._has_comma
        if file_has_commas:
            return True
        if not (self._pointed and self._whole) or self._has_large_whole:
            return False
        # What writes 621 without decimals would write 3.2, and not 3.200.
        are_thousands = self._has_last_zero or len(self._pointed) >= _FEWEST_POINTED
        return True if are_thousands and len(self._whole) >= _FEWEST_WHOLE else None
