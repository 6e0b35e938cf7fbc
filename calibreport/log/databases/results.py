"""A query's rows, kept on disk. Every pass reads them there, and so sees the same ones."""

import hashlib
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import orjson
import polars as pl

from calibreport.errors import InputError, quoted
from calibreport.log.databases.protocol import Database
from calibreport.log.formats.frames import FrameTable
from calibreport.log.progress import announce
from calibreport.origin import InputFile

# A row's SHA-256 is added up as this many numbers of 64 bits.
_LANES = 4


@dataclass(frozen=True, eq=False)
class QueryResult:
    """It stands where a file's `Source` does."""

    file_name: str
    table: FrameTable
    rows: int
    size: int  # That of the text that was hashed.
    sha256: str

    def fingerprint(self, role: str) -> InputFile:
        return InputFile(self.file_name, role, self.size, self.sha256)


def keep_rows(
    name: str,
    columns: Sequence[str],
    batches: Iterable[pl.DataFrame],
    folder: Path,
    database: Database,
) -> QueryResult:
    """The fingerprint is that of the columns' names and of the sum of the rows' hashes.

    A sum is the same in any order, and a database promises none. Polars' own hashes would be
    faster, but they change between its releases.
    """
    total = np.zeros(_LANES, np.uint64)
    rows = size = 0
    parts: list[Path] = []
    for batch in batches:
        lines = _lines(batch)
        hashes = b"".join([hashlib.sha256(line).digest() for line in lines.to_list()])
        total += np.frombuffer(hashes, "<u8").reshape(-1, _LANES).sum(axis=0, dtype=np.uint64)
        rows += len(batch)
        size += int(lines.bin.size().cast(pl.Int64).sum())
        parts.append(folder / f"{len(parts)}.arrow")
        batch.rename(dict(zip(batch.columns, columns, strict=True))).write_ipc(
            parts[-1], compression="lz4"
        )
        announce("Running the query", rows)
    frame = pl.LazyFrame(schema=dict.fromkeys(columns, pl.String))
    if parts:
        frame = pl.scan_ipc(parts, glob=False, hive_partitioning=False)
    digest = hashlib.sha256(orjson.dumps([list(columns), rows, total.tolist()]))
    numbers = [columns[at] for at in database.number_columns]
    return QueryResult(name, FrameTable(frame, name, numbers), rows, size, digest.hexdigest())


def column_names(names: Sequence[str], literals: Sequence[str], flag: str) -> list[str]:
    """An expression without AS is named by its own text, whose values no report may show."""
    columns = [
        f"column_{at}" if any(literal in name for literal in literals) else name
        for at, name in enumerate(names, 1)
    ]
    repeated = [name for name, count in Counter(columns).items() if count > 1]
    if repeated:
        raise InputError(
            f"{flag} gives several columns named {quoted(repeated)}. List the columns in place of "
            "*, and give each a name of its own with AS."
        )
    return columns


def _lines(batch: pl.DataFrame) -> pl.Series:
    """Each row as JSON, with times as numbers and bytes in hexadecimal."""
    cells = batch.with_columns(pl.col(pl.Binary).bin.encode("hex")).select(pl.all().to_physical())
    return cells.to_struct().struct.json_encode().cast(pl.Binary)
