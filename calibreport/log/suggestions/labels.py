"""Finds the labels of a sample's rows, so that their columns can be candidates for the truth."""

from collections.abc import Sequence

import polars as pl

from calibreport.frozen import frozen
from calibreport.log.columns.header import Header
from calibreport.log.decisions.values import as_id
from calibreport.log.formats.table import SAMPLE_COLUMNS, Table
from calibreport.log.suggestions.candidates import Sample
from calibreport.options.parameters import Parameters
from calibreport.origin import Role


@frozen
class SampleLabels:
    rows: pl.DataFrame  # As their file has them.
    # The columns that the log lacks, with a cell for each row of its sample.
    beside: Sample


def labels_of(
    sample: Sample, tables: Sequence[Table], parameters: Parameters
) -> SampleLabels | None:
    """From the first table that has any. The join is rough, but each suggestion is then tried."""
    log_ids = _id_columns(Header("", list(sample)), parameters.id)
    if not log_ids or parameters.each:  # A flat sample of items cannot be joined as they are.
        return None
    keys = pl.DataFrame({str(at): as_id(sample[name]) for at, name in enumerate(log_ids)})
    for table in tables:
        header = Header(table.name, table.regular_columns[:SAMPLE_COLUMNS])
        ids = _id_columns(header, parameters.label_id or log_ids) or _id_columns(header, ())
        if len(ids) != len(log_ids):
            continue
        cells = {f"cell_{at}": name for at, name in enumerate(header.columns)}
        id_cells = [f"cell_{header.columns.index(name)}" for name in ids]
        parts = [_with_one_of(keys, batch, id_cells) for batch in table.batches(cells)]
        if not any(map(len, parts)):
            continue
        found = pl.concat(parts, how="vertical_relaxed")
        latest = found.unique(keys.columns, keep="last")
        joined = keys.join(latest, keys.columns, "left", maintain_order="left")
        beside = {
            name: joined[cell]
            for cell, name in cells.items()
            if name not in sample and name not in ids and not joined[cell].dtype.is_nested()
        }
        rows = pl.DataFrame({name: found[cell] for cell, name in cells.items()})
        return SampleLabels(rows, beside)
    return None


def _id_columns(header: Header, names: Sequence[str]) -> list[str]:
    """Those of the names that the header has. Without names, the column with a usual one."""
    found = [header.lookup(name, Role.ID) for name in names] or [header.usual(Role.ID)]
    return [column for column in found if column]


def _with_one_of(keys: pl.DataFrame, batch: pl.DataFrame, id_cells: list[str]) -> pl.DataFrame:
    """The batch's rows that have one of the keys, with that key."""
    own = [as_id(batch[cell]).alias(key) for key, cell in zip(keys.columns, id_cells, strict=True)]
    return batch.with_columns(own).join(keys, keys.columns, "semi", maintain_order="left")
