"""Finds the records in a JSON file that is one document, and not a record a line."""

from typing import Any

from calibreport.log.columns.names import normalised


def records_of(document: Any, names: frozenset[str]) -> list[Any]:
    """Of the forms that the document could have, the one whose fields have most of the names."""
    if isinstance(document, list):
        forms = [document, _under_header_row(document)]
    else:
        lists = [value for value in document.values() if _is_list_of(dict, value)]
        forms = [_split(document), _by_column(document), *lists, _by_row(document), [document]]
    # Of forms that do equally well, the first is taken.
    return max((form for form in forms if form), key=lambda form: _known(form, names), default=[])


def _known(records: list[Any], names: frozenset[str]) -> int:
    first = records[0]
    return len({normalised(name) for name in first} & names) if isinstance(first, dict) else 0


def _split(document: dict[str, Any]) -> list[Any]:
    """pandas's "split" form: {"columns": [...], "data": [[...], ...]}."""
    columns, rows = document.get("columns"), document.get("data")
    if not _is_list_of(str, columns) or not _is_list_of(list, rows):
        return []
    return _under_header_row([columns, *document["data"]])


def _under_header_row(rows: list[Any]) -> list[Any]:
    """[["confidence", "correct"], [0.9, 1], ...]."""
    if not _is_list_of(list, rows):
        return []
    header = [str(name) for name in rows[0]]
    records: list[Any] = []
    for row in rows[1:]:
        fits = isinstance(row, list) and len(row) == len(header)
        records.append(dict(zip(header, row, strict=True)) if fits else None)
    return records


def _by_column(document: dict[str, Any]) -> list[Any]:
    """A list for each column or, as pandas writes by default, an object of its values by row."""
    columns = {}
    for name, cells in document.items():
        if isinstance(cells, list):
            cells = dict(enumerate(cells))
        if not isinstance(cells, dict) or _holds_objects(cells):
            return []
        columns[name] = cells
    rows = dict.fromkeys(row for cells in columns.values() for row in cells)
    # Objects whose keys differ are the parts of one record, or records themselves.
    if any(len(cells) != len(rows) for cells in columns.values()):
        return []
    return [{name: cells[row] for name, cells in columns.items()} for row in rows]


def _by_row(document: dict[str, Any]) -> list[Any]:
    """pandas's "index" form: an object for each row. Its key becomes the field `index`."""
    if len(document) < 2 or not all(isinstance(row, dict) for row in document.values()):
        return []
    first, second, *_ = document.values()
    if not first.keys() & second.keys():  # These are the parts of one record.
        return []
    return [{"index": key, **row} for key, row in document.items()]


def _holds_objects(cells: dict[Any, Any]) -> bool:
    """Objects under names, as a response's answers are. Under row numbers they are just cells."""
    is_numbered = all(str(row).isdigit() for row in cells)
    return not is_numbered and any(isinstance(cell, dict) for cell in cells.values())


def _is_list_of(kind: type, value: Any) -> bool:
    return isinstance(value, list) and bool(value) and isinstance(value[0], kind)
