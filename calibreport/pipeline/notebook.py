"""Executes the audit notebook with papermill."""

import logging
import re
import sys
from pathlib import Path
from typing import Any

import nbformat
import orjson
import papermill
from jupyter_client.manager import KernelManager
from nbclient.exceptions import CellTimeoutError, DeadKernelError
from nbformat import NotebookNode
from papermill.clientwrap import PapermillNotebookClient
from papermill.engines import Engine, papermill_engines

from calibreport.errors import PREFIX, InputError, RunError, did_you_mean
from calibreport.options.parameters import Parameters
from calibreport.resources import AUDIT_MIME_TYPE, NOTEBOOK

_ENGINE = "calibreport"
_SILENT = logging.getLogger("calibreport.notebook")
_SILENT.disabled = True


class _ProgressOnly:
    """Of all that the kernel writes to stderr, passes on our own progress lines."""

    def write(self, text: str) -> None:
        sys.stderr.writelines(
            line for line in text.splitlines(keepends=True) if line.startswith(PREFIX)
        )

    def flush(self) -> None:
        sys.stderr.flush()


class _Engine(Engine):  # type: ignore[misc]
    """Papermill's own client, on a kernel that is already booting. Its failures become messages that name the cell."""

    @classmethod
    def execute_managed_notebook(
        cls, run: Any, kernel_name: str, *, km: KernelManager, limit: int, **_: Any
    ) -> None:
        client = PapermillNotebookClient(
            run, km=km, timeout=limit, log=_SILENT, stderr_file=_ProgressOnly()
        )
        try:
            client.execute()
        except CellTimeoutError:
            raise _failure(
                run.nb, f"ran for more than {limit} s. If it needs longer, raise --timeout"
            ) from None
        except DeadKernelError:
            raise _failure(run.nb, "killed the kernel, or the machine ran out of memory") from None
        finally:
            if client.kc:
                client.kc.stop_channels()
        errors = [
            output
            for cell in run.nb.cells
            for output in cell.get("outputs", [])
            if output.output_type == "error"
        ]
        if run.nb.metadata.papermill.exception and errors:
            if errors[-1].ename == InputError.__name__:
                raise InputError(errors[-1].evalue)
            raise _failure(run.nb, f"failed with {errors[-1].ename}: {errors[-1].evalue}")


papermill_engines.register(_ENGINE, _Engine)


def execute(
    parameters: Parameters, kernel: KernelManager, saved_tally: Path | None
) -> NotebookNode:
    path = Path(parameters.notebook or NOTEBOOK)
    if parameters.notebook or parameters.extra:
        _check(path, parameters)
    injected = (
        parameters.to_dict()
        | dict(parameters.extra)
        | {"saved_tally": saved_tally and str(saved_tally)}
    )
    logging.getLogger("papermill").setLevel(logging.ERROR)
    # Papermill passes the path through str.format.
    literal = str(path).replace("{", "{{").replace("}", "}}")
    notebook: NotebookNode = papermill.execute_notebook(
        literal,
        None,
        injected,
        engine_name=_ENGINE,
        kernel_name="python3",
        language="python",
        progress_bar=False,
        km=kernel,
        limit=parameters.timeout,
    )
    return notebook


def payload(notebook: NotebookNode) -> dict[str, Any]:
    """What `Report.style()` left in the notebook: the audit's figures, and its text outside the sections."""
    found = [
        output.data[AUDIT_MIME_TYPE]
        for cell in notebook.cells
        for output in cell.get("outputs", [])
        if AUDIT_MIME_TYPE in output.get("data", {})
    ]
    if not found:
        raise InputError(
            "The notebook never shows report.style(), which carries the audit's figures. Restore that cell."
        )
    return {**found[-1], "audit": orjson.loads(found[-1]["json"])}


def _check(path: Path, parameters: Parameters) -> None:
    try:
        cells = nbformat.read(path, as_version=4).cells
    except (OSError, ValueError, AttributeError, nbformat.ValidationError):
        raise InputError(
            f"--notebook {path} is missing or is no notebook. Get one with: calibreport init --own-report"
        ) from None
    words = {
        word
        for cell in cells
        if cell.cell_type == "code"
        for word in re.findall(r"\w+", cell.source)
    }
    for name in parameters.extra.keys() - words:
        raise InputError(
            f"The notebook does not use the extra parameter {name!r}.{did_you_mean(name, words)}"
        )


def _failure(notebook: NotebookNode, what: str) -> RunError:
    cells = [
        cell
        for cell in notebook.cells
        if "injected-parameters" not in cell.metadata.get("tags", [])
    ]
    number = max(
        (at for at, cell in enumerate(cells) if cell.metadata.papermill.start_time), default=0
    )
    first_line = cells[number].source.strip().partition("\n")[0][:80]
    return RunError(
        f"Cell {number + 1} of the notebook ({first_line}) {what}. No report was written."
    )
