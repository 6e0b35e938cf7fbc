"""One run: parameters in, a report folder out."""

import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import orjson

from calibreport.errors import PREFIX, InputError
from calibreport.options.parameters import Parameters, anchored
from calibreport.pipeline.kernel_process import launched, scratch_folder

if TYPE_CHECKING:
    from calibreport.pipeline.pdf import Printer
    from calibreport.report.index import Index
    from calibreport.tally import Tally


@dataclass(frozen=True)
class SavedReport:
    folder: Path
    html: Path | None
    pdf: Path | None
    notebook: Path

    def __fspath__(self) -> str:
        return str(self.folder)


@dataclass(frozen=True)
class Run:
    files: SavedReport
    audit: dict[str, Any]  # As in audit.json.
    summary: str  # For the terminal.


def run_audit(parameters: Parameters, tally: "Tally | None" = None) -> Run:
    """Execute the notebook and file its report. Given a `tally`, the notebook reads no log."""
    parameters = Parameters.of(anchored(parameters.to_dict(), Path.cwd()))
    reports = Path(parameters.out)
    if reports.is_file():
        raise InputError(f"--out {reports} is a file. Name a folder for the reports.")
    with ExitStack() as run:
        scratch = run.enter_context(scratch_folder())
        launch = run.enter_context(launched(scratch, runs_users_cells=bool(parameters.notebook)))
        # The imports below are slow, and the kernel is booting on another core meanwhile.
        from calibreport.pipeline.kernel import dismiss, running_kernel

        kernel = run.enter_context(running_kernel(launch))
        background = run.enter_context(ThreadPoolExecutor(1))
        import nbformat

        from calibreport.archive.recording import record_files
        from calibreport.archive.writing import add_folder, file_name, writing_to
        from calibreport.log.progress import showing_kernels_progress
        from calibreport.pipeline import notebook, own_notebook
        from calibreport.pipeline.page import Page
        from calibreport.report.index import Index
        from calibreport.report.rendering import compile_for_kernel

        page = Page(parameters.template)
        background.submit(compile_for_kernel, scratch)
        printer = background.submit(_printer, parameters)
        index = background.submit(Index, parameters.lang)
        saved_tally = None
        if tally:
            saved_tally = scratch / "tally"
            tally.save(saved_tally)
        with showing_kernels_progress(scratch):
            executed = notebook.execute(parameters, kernel, saved_tally)
        dismiss(kernel)

        page_data, record = notebook.take_handover(executed)
        options = parameters.chosen()
        if parameters.notebook:
            options = own_notebook.options_used(parameters, record["options"])
        html = page.render(executed)
        contents = {"notebook": nbformat.writes(executed).encode()}
        if print_page := printer.result():
            contents["pdf"] = print_page(html, dict(page_data))
        if "html" in parameters.format or not print_page:
            contents["html"] = html.encode()

    audit = orjson.loads(record["json"])
    stem = f"{file_name(audit['name'])}_{audit['period']}"
    names = {kind: _document_name(kind, stem) for kind in contents}
    files = {names[kind]: content for kind, content in contents.items()}
    files |= record_files({**record, "audit": audit}, options, names)
    with writing_to(reports):
        folder = add_folder(reports, f"{stem}_run-{record['date']}", files)
        _update_index(index.result(), reports)
    paths = {kind: folder / name for kind, name in names.items()}
    saved = SavedReport(folder, paths.get("html"), paths.get("pdf"), paths["notebook"])
    return Run(saved, audit, record["terminal"])


def _printer(parameters: Parameters) -> "Printer | None":
    from calibreport.pipeline.pdf import NoPdfLibraryError, pdf_printer

    try:
        return pdf_printer() if "pdf" in parameters.format else None
    except NoPdfLibraryError as missing:
        print(f"{PREFIX}{missing}", file=sys.stderr)
        return None


def _document_name(kind: str, stem: str) -> str:
    return "audit.ipynb" if kind == "notebook" else f"{stem}_confidence-audit.{kind}"


def _update_index(index: "Index", reports: Path) -> None:
    """A failure here fails no run: the report is whole, and that is what the run was for."""
    try:
        index.write(reports)
    except (InputError, OSError) as error:
        print(f"{PREFIX}The index was not updated: {error}", file=sys.stderr)
