"""Checks that a user's own notebook audits what the command asked for."""

import re
from pathlib import Path
from typing import Any

import nbformat
from nbformat import NotebookNode

from calibreport.errors import InputError, did_you_mean
from calibreport.options.declaration import flag
from calibreport.options.parameters import Parameters, anchored

# Papermill sets the options in the place of the first of these tags that it finds.
INJECTED_TAG, _PARAMETERS_TAG = "injected-parameters", "parameters"
_READS_OPTIONS = re.compile(r"^[^#\n]*\.from_notebook\(", re.MULTILINE)
_TAG_REMEDY = (
    f"Give the tag '{_PARAMETERS_TAG}' to the cell that lists the options, and to no other "
    "(in JupyterLab: Property Inspector, Add Tag), and keep it above the cell that reads the log."
)


def check_before_running(path: Path, parameters: Parameters) -> None:
    try:
        cells = nbformat.read(path, as_version=4).cells
    except (OSError, ValueError, AttributeError, nbformat.ValidationError):
        raise InputError(
            f"--notebook {path} is missing or is no notebook. "
            "Get one with: calibreport init --own-report"
        ) from None
    _check_tag(path, cells)
    code = "\n".join(cell.source for cell in cells if cell.cell_type == "code")
    words = set(re.findall(r"\w+", code))
    for name in parameters.extra:
        if name not in words:
            suggestion = did_you_mean(name, words)
            raise InputError(f"The notebook does not use the extra parameter {name!r}.{suggestion}")


def options_used(parameters: Parameters, reported: dict[str, Any]) -> dict[str, Any]:
    """The options that the notebook's audit was made with, if they include all of the command's.

    A cell may set an option that the command left alone. It may not undo one: then the report
    would describe another audit, or even the synthetic log, under the name of the one asked for.
    """
    used = anchored(reported, Path.cwd())
    if used.get("synthetic") and not parameters.synthetic:
        what = "audited the synthetic log in place of yours"
    elif lost := [name for name, value in parameters.chosen().items() if used.get(name) != value]:
        what = "audited another log" if lost[0] == "log" else f"ignored {flag(lost[0])}"
    else:
        return used
    raise InputError(
        f"--notebook {parameters.notebook} {what}, so no report was written. "
        f"Remove any later cell that sets the options again. {_TAG_REMEDY}"
    )


def _check_tag(path: Path, cells: list[NotebookNode]) -> None:
    tagged = _first_tagged(cells, INJECTED_TAG) or _first_tagged(cells, _PARAMETERS_TAG)
    if tagged is None:
        raise InputError(
            f"--notebook {path} has no cell tagged '{_PARAMETERS_TAG}', "
            f"so the command's options would not reach it. {_TAG_REMEDY}"
        )
    for number, cell in enumerate(cells[:tagged], start=1):
        if cell.cell_type == "code" and _READS_OPTIONS.search(cell.source):
            raise InputError(
                f"--notebook {path} reads its options in cell {number}, but the command can set "
                f"them only after cell {tagged}, which has the tag. {_TAG_REMEDY}"
            )


def _first_tagged(cells: list[NotebookNode], tag: str) -> int | None:
    """The cell's number, counting from 1."""
    for number, cell in enumerate(cells, start=1):
        if tag in cell.metadata.get("tags", []):
            return number
    return None
