"""One run: parameters in, a report folder out."""

import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from calibreport.archive.writing import add_folder, file_name, writing_to
from calibreport.errors import PREFIX, InputError
from calibreport.options.parameters import Parameters, anchored
from calibreport.pipeline.kernel import dismiss, running_kernel, scratch_folder

if TYPE_CHECKING:
    from calibreport.pipeline.pdf import Printer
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
    audit: dict[str, Any]
    summary: str


def run_audit(parameters: Parameters, tally: "Tally | None" = None) -> Run:
    """Execute the notebook and file its report. With `tally`, the notebook takes that in place of reading the log."""
    parameters = Parameters.of(anchored(parameters.to_dict(), Path.cwd()))
    reports = Path(parameters.out)
    if reports.is_file():
        raise InputError(f"--out {reports} is a file. Name a folder for the reports.")
    with (
        scratch_folder() as scratch,
        running_kernel(scratch) as kernel,
        ThreadPoolExecutor(1) as background,
    ):
        # These are slow to load, and the kernel is booting on another core meanwhile.
        import nbformat

        from calibreport.archive.folders import record_files
        from calibreport.pipeline import notebook
        from calibreport.pipeline.page import Page
        from calibreport.report.index import Index

        page = Page(parameters.template)
        printer = background.submit(_printer, parameters)
        index = background.submit(Index, parameters.lang)
        if tally:
            tally.save(scratch / "tally")
        executed = notebook.execute(parameters, kernel, scratch / "tally" if tally else None)
        dismiss(kernel)
        about = notebook.payload(executed)
        audit, html = about["audit"], page.render(executed)
        stem = f"{file_name(audit['name'])}_{audit['period']}"
        documents = {"notebook": ("audit.ipynb", nbformat.writes(executed).encode())}
        if print_page := printer.result():
            documents["pdf"] = (f"{stem}_confidence-audit.pdf", print_page(html, about))
        if "html" in parameters.format or not print_page:
            documents["html"] = (f"{stem}_confidence-audit.html", html.encode())

    names = {kind: name for kind, (name, _) in documents.items()}
    files = dict(documents.values()) | record_files(about, parameters.chosen(), names)
    with writing_to(reports):
        folder = add_folder(reports, f"{stem}_run-{about['date']}", files)
        try:
            index.result().write(reports)
        except (
            InputError,
            OSError,
        ) as error:  # The report is whole, and that is what the run was for.
            print(f"{PREFIX}The index was not updated: {error}", file=sys.stderr)
    paths = {kind: folder / name for kind, name in names.items()}
    return Run(
        SavedReport(folder, paths.get("html"), paths.get("pdf"), paths["notebook"]),
        audit,
        about["terminal"],
    )


def _printer(parameters: Parameters) -> "Printer | None":
    from calibreport.pipeline.pdf import NoPdfLibraryError, pdf_printer

    try:
        return pdf_printer() if "pdf" in parameters.format else None
    except NoPdfLibraryError as missing:
        print(f"{PREFIX}{missing}", file=sys.stderr)
        return None
