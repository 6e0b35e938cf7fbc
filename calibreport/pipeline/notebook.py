"""Executes the audit notebook with papermill, and collects what it hands over."""

import logging
from collections.abc import Iterator, Mapping
from pathlib import Path
from threading import Event
from typing import Any

import papermill
from jupyter_client.manager import KernelManager
from nbclient.exceptions import CellTimeoutError, DeadKernelError
from nbformat import NotebookNode
from papermill.clientwrap import PapermillNotebookClient
from papermill.engines import Engine
from papermill.execute import raise_for_execution_errors

from calibreport.errors import InputError, RunError
from calibreport.options.parameters import Parameters
from calibreport.pipeline.glyphs import warn_of_boxes_in_figures
from calibreport.pipeline.own_notebook import INJECTED_TAG, check_before_running
from calibreport.report.handover import PAGE_TYPE, RECORD_TYPE, PageData, RunRecord

_KERNEL = "python3"
_READING = "load(saved_tally)"  # The cell that reads the log has this in it.
_SILENT = logging.getLogger("calibreport.notebook")
_SILENT.disabled = True
# Enough of a cell's first line to recognise it by.
_QUOTED_CHARACTERS = 80


class _Engine(Engine):  # type: ignore[misc]
    """Papermill's own client, on a kernel that is already booting. Failures name their cell."""

    @classmethod
    def execute_managed_notebook(
        cls, run: Any, kernel_name: str, *, km: KernelManager, limit: int, is_read: Event, **_: Any
    ) -> None:
        def after_cell(cell: NotebookNode, **_: Any) -> None:
            if _READING in cell.source:
                is_read.set()

        client = PapermillNotebookClient(
            run, km=km, timeout=limit, log=_SILENT, on_cell_executed=after_cell
        )
        try:
            client.execute()
        except CellTimeoutError:
            what = f"ran for more than {limit} s. If it needs longer, raise --timeout"
            raise _failure(run.nb, what) from None
        except DeadKernelError:
            raise _failure(run.nb, "killed the kernel, or the machine ran out of memory") from None
        finally:
            if client.kc:
                client.kc.stop_channels()
        errors = [output for output in _outputs(run.nb) if output.output_type == "error"]
        if run.nb.metadata.papermill.exception and errors:
            error = errors[-1]
            if error.ename == InputError.__name__:
                raise InputError(error.evalue)
            raise _failure(run.nb, f"failed with {error.ename}: {error.evalue}")


def execute(
    path: Path,
    parameters: Parameters,
    kernel: KernelManager,
    further: Mapping[str, Any],
    is_read: Event,
) -> NotebookNode:
    """The notebook's variables are the options, and the `further` ones.

    `is_read` is set as soon as the cell that reads the log has run.
    """
    if parameters.notebook or parameters.extra:
        check_before_running(path, parameters)
    variables = parameters.to_dict() | dict(parameters.extra) | dict(further)
    logging.getLogger("papermill").setLevel(logging.ERROR)
    # Papermill passes the path through str.format.
    literal_path = str(path).replace("{", "{{").replace("}", "}}")
    # In one step, papermill would also spell out the whole result, only to write it nowhere.
    prepared = papermill.execute_notebook(
        literal_path, None, variables, prepare_only=True, kernel_name=_KERNEL, language="python"
    )
    notebook: NotebookNode = _Engine.execute_notebook(
        prepared, _KERNEL, progress_bar=False, km=kernel, limit=parameters.timeout, is_read=is_read
    )
    raise_for_execution_errors(notebook, None)
    streams = [output for output in _outputs(notebook) if output.get("name") == "stderr"]
    warn_of_boxes_in_figures("".join(output.text for output in streams))
    return notebook


def take_handover(notebook: NotebookNode) -> tuple[PageData, RunRecord]:
    """What the first `Report` left in the notebook.

    The records are removed from it, so that no page template can reach what is not for sharing.
    """
    bundles = [output.data for output in _outputs(notebook) if "data" in output]
    ours = [bundle for bundle in bundles if RECORD_TYPE in bundle]
    if not ours:
        raise InputError(
            "The notebook made no report. Restore the line `report = calibreport.Report(audit)`, "
            "in a cell whose output is neither captured nor cleared."
        )
    records = [bundle.pop(RECORD_TYPE) for bundle in ours]
    return ours[0][PAGE_TYPE], records[0]


def _outputs(notebook: NotebookNode) -> Iterator[NotebookNode]:
    for cell in notebook.cells:
        yield from cell.get("outputs", [])


def _failure(notebook: NotebookNode, what: str) -> RunError:
    """Blame the last cell that started, numbered as in the user's own file."""
    cells = [cell for cell in notebook.cells if INJECTED_TAG not in cell.metadata.get("tags", [])]
    started = [index for index, cell in enumerate(cells) if cell.metadata.papermill.start_time]
    index = max(started, default=0)
    first_line = cells[index].source.strip().partition("\n")[0][:_QUOTED_CHARACTERS]
    return RunError(
        f"Cell {index + 1} of the notebook ({first_line}) {what}. No report was written."
    )
