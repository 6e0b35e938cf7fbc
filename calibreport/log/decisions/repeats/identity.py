"""What makes a decision the one that it is. Nothing else can tell two rows apart for certain."""

from collections.abc import Mapping, Sequence
from zlib import crc32

import polars as pl

from calibreport.frozen import frozen
from calibreport.log.columns.layout import Detail, Layout, cell_of
from calibreport.log.columns.names import (
    TRUTH_NAMES,
    USUAL_NAMES,
    is_bookkeeping,
    leaf_name,
    normalised,
)
from calibreport.log.decisions.schema import NAMING_FIELDS, Field, signed
from calibreport.log.decisions.values import as_key
from calibreport.origin import Role
from calibreport.recorder import KIND_FIELD

# Partition keys that only say when. The decision's own time says that already.
_TIME_KEYS = USUAL_NAMES[Role.TIME] | {"dt", "ds", "year", "month", "week", "day", "hour"}


@frozen
class Identity:
    """Rows are look-alikes if they agree on the key, the stated value, and all of these.

    A column that only some of the files have cannot be required to agree, so it counts among the
    rest. The rest are evidence only: copies may differ in them.
    """

    key: tuple[Field, ...]
    has_time: bool
    has_prediction: bool

    @classmethod
    def of(cls, layouts: Sequence[Layout], *, has_partitions: bool) -> "Identity":
        named = [layout for layout in layouts if layout.has(Role.ID)] or layouts

        def all_have(part: Role | Detail) -> bool:
            return all(layout.has(part) for layout in named)

        key = [Field.ID]
        key += [Field.PARTITION] if has_partitions else []
        key += [field for detail, field in NAMING_FIELDS.items() if all_have(detail)]
        key += [Field.ITEM] if all(layout.numbers_items for layout in named) else []
        return cls(tuple(key), all_have(Role.TIME), all_have(Role.PREDICTED))

    def key_hash(self) -> pl.Expr:
        whole = pl.col(Field.ID).hash()
        for seed, part in enumerate(self.key[1:], start=1):
            whole ^= pl.col(part).hash(seed)
        return pl.when(pl.col(Field.ID).is_not_null()).then(signed(whole)).alias(Field.KEY)

    def rest(self, columns: Sequence[str], layout: Layout) -> list[str]:
        """Those of a table's columns that might tell look-alikes apart."""
        parts: list[Role | Detail] = [layout.stated_role, Role.TIME, Detail.LABEL_TIME]
        parts += [Role.PREDICTED] if self.has_prediction else []
        parts += [detail for detail, field in NAMING_FIELDS.items() if field in self.key]
        parts += [layout.truth_role] if layout.truth_role else []
        known = {
            KIND_FIELD,
            *layout.id_columns,
            *(layout.classes.columns if layout.classes else ()),
            *(layout.selection.get(cell_of(part)) for part in parts),
        }
        return [
            column
            for column in columns
            if column not in known
            and not is_bookkeeping(column)
            and leaf_name(column) not in TRUTH_NAMES
        ]


def partition_of(keys: Mapping[str, str | None]) -> str | None:
    """The keys of a partition as one text. An id may start again in each partition."""
    parts = [
        f"{name}={value}"
        for name, value in sorted(keys.items())
        if normalised(name) not in _TIME_KEYS and not is_bookkeeping(name)
    ]
    return "/".join(parts) or None


def rest_hash(cells: Mapping[str, pl.Series], length: int) -> pl.Series:
    """One hash for each row of some columns, given by name, whatever their order and format."""
    whole = pl.zeros(length, pl.UInt64, eager=True)
    for name, column in cells.items():
        text = as_key(column).str.to_lowercase()
        # 1.50 in one export is 1.5 in another.
        number = text.cast(pl.Float32, strict=False).cast(pl.String)
        spelt = number.zip_with(text.str.contains(r"^-?\d*\.\d+$"), text).str.strip_suffix(".0")
        whole ^= spelt.hash(crc32(normalised(name).encode()))
    return whole.reinterpret(signed=True)
