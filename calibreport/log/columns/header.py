"""Looks a name up among a file's columns."""

from collections.abc import Collection, Sequence
from dataclasses import replace

from calibreport.errors import InputError, did_you_mean, quoted
from calibreport.frozen import frozen
from calibreport.log.columns.names import FURTHER_NAMES, USUAL_NAMES, leaf_name, normalised
from calibreport.options.declaration import flag
from calibreport.origin import Role


@frozen
class Header:
    file: str
    columns: Sequence[str]
    # Those of the columns that stand outside the rows: partition keys, or a dataframe's index.
    outer_columns: Collection[str] = ()
    # With --each, those that an item has from the record or the lists around it.
    inherited_columns: Collection[str] = ()

    def is_own(self, column: str) -> bool:
        return column not in self.outer_columns and column not in self.inherited_columns

    def only(self, columns: Sequence[str]) -> "Header":
        return replace(self, columns=columns)

    def without(self, taken: Collection[str]) -> "Header":
        return self.only([column for column in self.columns if column not in taken])

    def matching(self, names: Collection[str]) -> list[str]:
        """The columns with one of the normalised names. The rows' own and the shallowest win."""
        wanted = {_squeezed(name) for name in names}
        found = [
            column
            for column in self.columns
            if _squeezed(normalised(column)) in wanted or _squeezed(leaf_name(column)) in wanted
        ]
        found = [column for column in found if self.is_own(column)] or found
        if names is USUAL_NAMES["correct"]:  # Passing over a deeper one would drop its outcomes.
            return found
        depth = min((column.count(".") for column in found), default=0)
        return [column for column in found if column.count(".") == depth]

    def lookup(self, name: str, option: str) -> str | None:
        """The column that the user means by `name`, if there is one."""
        if name in self.columns:
            return name
        return self._one_of(self.matching({normalised(name)}), option)

    def require(self, name: str, option: str) -> str:
        column = self.lookup(name, option)
        if column is None:
            remedy = f"{did_you_mean(name, self.columns)} Give one of them to {flag(option)}."
            raise self.lacks(f"column {name!r}", remedy.strip())
        return column

    def usual(self, role: str, option: str | None = None) -> str | None:
        """The one column with a usual name for the role, if there is one."""
        return self._one_of(self.matching(USUAL_NAMES[role]), option or role)

    def further(self, role: str, option: str | None = None) -> str | None:
        """The same, for the rarer names that count only where no usual one does."""
        return self._one_of(self.matching(FURTHER_NAMES[role]), option or role)

    def lacks(self, what: str, remedy: str) -> InputError:
        return InputError(
            f"{self.file} has no {what}. Its columns are {quoted(self.columns)}. {remedy}"
        )

    def _one_of(self, candidates: list[str], option: str) -> str | None:
        if len(candidates) > 1:
            raise InputError(
                f"{self.file} has several columns that fit {flag(option)}: {quoted(candidates)}. "
                f"Choose one with {flag(option)}.{_each_hint(candidates, option)}"
            )
        return candidates[0] if candidates else None


def _each_hint(candidates: list[str], option: str) -> str:
    """Columns like fields.total.confidence and fields.city.confidence are those of items."""
    holders = {".".join(column.split(".")[:-2]) for column in candidates}
    if option not in (Role.CONFIDENCE, Role.PROBABILITY) or len(holders) > 1 or "" in holders:
        return ""
    return f" To audit them all, give --each {holders.pop()}."


def _squeezed(name: str) -> str:
    return name.replace("_", "")
