"""One run: parameters in, a report folder out."""

import sys
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from threading import Event
from typing import TYPE_CHECKING, Any

import orjson

from calibreport.errors import PREFIX, InputError
from calibreport.frozen import frozen
from calibreport.options.matchup import Matchup
from calibreport.options.naming import compile_patterns
from calibreport.options.parameters import Parameters, anchored
from calibreport.pipeline.kernel_process import Launch, launched
from calibreport.resources import COMPARISON_NOTEBOOK, NOTEBOOK

if TYPE_CHECKING:
    from calibreport.comparison.counts import Counts
    from calibreport.pipeline.pdf import Printer
    from calibreport.report.handover import RunRecord
    from calibreport.report.index import Index
    from calibreport.tally import Tally


@frozen
class SavedReport:
    folder: Path
    html: Path | None
    pdf: Path | None
    notebook: Path

    def __fspath__(self) -> str:
        return str(self.folder)


@frozen
class Run:
    files: SavedReport
    audit: dict[str, Any]  # As in audit.json.
    summary: str  # For the terminal.


@frozen
class _Made:
    """What a notebook's run gives, all in memory."""

    contents: dict[str, bytes]  # The executed notebook and the documents, by kind.
    record: "RunRecord"
    index: "Future[Index]"


def run_audit(
    parameters: Parameters,
    tally: "Tally | None" = None,
    index_lang: str | None = None,
    launch: Launch | None = None,
) -> Run:
    """Execute the notebook and file its report. Given a `tally`, the notebook reads no log.

    `index_lang` is the language of the settings file, if it has one. `launch` is a kernel's process
    that the caller has already started.
    """
    parameters = Parameters.of(anchored(parameters.to_dict(), Path.cwd()))
    made = _make(Path(parameters.notebook or NOTEBOOK), parameters, tally, {}, index_lang, launch)
    from calibreport.archive.recording import record_files
    from calibreport.archive.writing import file_name
    from calibreport.pipeline.own_notebook import options_used

    record, options = made.record, parameters.chosen()
    if parameters.notebook:
        options = options_used(parameters, record["options"])
    audit = orjson.loads(record["json"])
    stem = f"{file_name(audit['name'])}_{audit['period']}"
    names = _document_names(made, NOTEBOOK, f"{stem}_confidence-audit")
    records = record_files({**record, "audit": audit}, options, names)
    return Run(_file(made, parameters, stem, names, records), audit, record["terminal"])


def run_comparison(
    matchup: Matchup, counts: "Counts | None" = None, index_lang: str | None = None
) -> Run:
    """As `run_audit`. The `audit` of the result is the comparison's JSON."""
    matchup = matchup.anchored(Path.cwd())
    parameters = matchup.shared
    # A page of the user's own is an audit's. A folder of templates may still bring a style sheet.
    if parameters.template and not Path(parameters.template).is_dir():
        parameters = replace(parameters, template=None)
    sides = {side.value: dict(own) for side, own in matchup.own.items()}
    made = _make(COMPARISON_NOTEBOOK, parameters, counts, sides, index_lang)
    from calibreport.archive.comparisons import comparison_files
    from calibreport.archive.reruns import standing_of_new_comparison
    from calibreport.archive.writing import file_name

    record = made.record
    results = orjson.loads(record["json"])
    stem = f"{file_name(record['answer']['name'])}_{record['answer']['period']}_comparison"
    names = _document_names(made, COMPARISON_NOTEBOOK, stem)
    standing = standing_of_new_comparison(matchup.chosen(), results)
    records = comparison_files({**record, "comparison": results}, matchup.chosen(), names, standing)
    return Run(_file(made, parameters, stem, names, records), results, record["terminal"])


def _make(
    path: Path,
    parameters: Parameters,
    counts: "Tally | Counts | None",
    sides: dict[str, Any],
    index_lang: str | None,
    launch: Launch | None = None,
) -> _Made:
    reports = Path(parameters.out)
    if reports.is_file():
        raise InputError(f"--out {reports} is a file. Name a folder for the reports.")
    with ExitStack() as run:
        launch = launch or run.enter_context(launched())
        scratch = launch.scratch
        # Only the audit's own notebook is known to import nothing while the kernel still loads.
        if path != NOTEBOOK:
            launch.expect_users_cells()
        # The imports below are slow, and the kernel is booting on another core meanwhile.
        from calibreport.pipeline.kernel import running_kernel

        kernel = run.enter_context(running_kernel(launch))
        background = run.enter_context(ThreadPoolExecutor(1))
        import nbformat

        # These are for the filing, which should not have to wait for them.
        import calibreport.archive.recording  # noqa: F401
        from calibreport.log.progress import showing_kernels_progress
        from calibreport.pipeline import notebook
        from calibreport.pipeline.page import Page
        from calibreport.report.index import Index

        page = Page(None if sides else parameters.template)
        # Reading a log takes every core, and what follows it only one. So these wait their turn.
        is_read = Event()
        run.callback(is_read.set)
        background.submit(is_read.wait)
        background.submit(page.prepare)
        printer = background.submit(_printer, parameters)
        index = background.submit(Index, index_lang, parameters.lang)
        background.submit(compile_patterns)
        further = sides | {"saved_tally": None}
        if counts:
            counts.save(scratch / "tally")
            further["saved_tally"] = str(scratch / "tally")
        with showing_kernels_progress(scratch):
            executed = notebook.execute(path, parameters, kernel, further, is_read)
        is_read.set()
        launch.kill()

        page_data, record = notebook.take_handover(executed)
        html = page.render(executed)
        # Rendering has validated the notebook, which nbformat.writes would do again.
        written = background.submit(nbformat.v4.writes, executed)
        contents = {}
        if print_page := printer.result():
            contents["pdf"] = print_page(html, dict(page_data))
        if "html" in parameters.format or not print_page:
            contents["html"] = html.encode()
    return _Made({"notebook": written.result().encode(), **contents}, record, index)


def _file(
    made: _Made, parameters: Parameters, stem: str, names: dict[str, str], records: dict[str, bytes]
) -> SavedReport:
    from calibreport.archive.writing import add_folder, writing_to

    reports = Path(parameters.out)
    files = {names[kind]: content for kind, content in made.contents.items()} | records
    with writing_to(reports):
        folder = add_folder(reports, f"{stem}_run-{made.record['date']}", files)
        _update_index(made.index.result(), reports)
    paths = {kind: folder / name for kind, name in names.items()}
    return SavedReport(folder, paths.get("html"), paths.get("pdf"), paths["notebook"])


def _printer(parameters: Parameters) -> "Printer | None":
    from calibreport.pipeline.pdf import NoPdfLibraryError, pdf_printer

    try:
        return pdf_printer() if "pdf" in parameters.format else None
    except NoPdfLibraryError as missing:
        print(f"{PREFIX}{missing}", file=sys.stderr)
        return None


def _document_names(made: _Made, notebook: Path, stem: str) -> dict[str, str]:
    return {kind: f"{stem}.{kind}" for kind in made.contents} | {"notebook": notebook.name}


def _update_index(index: "Index", reports: Path) -> None:
    """A failure here fails no run: the report is whole, and that is what the run was for."""
    try:
        index.write(reports)
    except (InputError, OSError) as error:
        print(f"{PREFIX}The index was not updated: {error}", file=sys.stderr)
