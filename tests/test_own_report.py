"""Users' own notebooks and templates, and the files that 0.1.0 left them with."""

import json
import re
import shutil
import subprocess
import sys
from pathlib import Path

import nbformat
import pytest
from support import ROOT, SECTIONS, audited, make_log, refusal, run, visible_text

from calibreport import InputError, Parameters, Report, audit, recalibrate
from calibreport.cli.init import start_project
from calibreport.pipeline.own_notebook import check_before_running, options_used
from calibreport.pipeline.page import Page
from calibreport.report.rendering import environment
from calibreport.wording import Wording

# What 0.1.0's `init --own-report` wrote, and the page template of its manual.
OLD = ROOT / "tests" / "own-report-0.1.0"
OLD_NOTEBOOK = OLD / "notebooks" / "audit.ipynb"
OLD_SECTIONS = [name for name in SECTIONS if name not in ("causes", "classes")]


def edited(path, edit):
    """A copy of a notebook. `edit` changes its cells, which it gets by id, in order."""
    notebook = nbformat.read(path, as_version=4)
    cells = {cell.id: cell for cell in notebook.cells}
    edit(cells)
    notebook.cells = list(cells.values())
    nbformat.write(notebook, "own.ipynb")
    return Path("own.ipynb")


def move_to_end(cells, name):
    cells[name] = cells.pop(name)


def write(path, text):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_text(text, encoding="utf-8")


def whole(template=None):
    """Every section of an audit that has something to say in each."""
    log = make_log(2_000, overconfidence=0.2)
    log[0, "correct"] = None
    log[1, "confidence"] = 7
    log[2, "ts"] = None
    report = Report(audit(log, by="queue", template=template))
    return "".join(getattr(report, name)().html for name in SECTIONS) + report.markdown()


def test_a_project_started_with_0_1_0_gives_the_built_in_report(log):
    shutil.copytree(OLD, ".", dirs_exist_ok=True)
    own = audited("audit", "--format", "html")
    expected = audit(log)
    assert own.json["findings"] == expected.to_dict()["findings"]
    for name in SECTIONS[:-1]:
        assert visible_text(getattr(Report(expected), name)().html) in own.text
    assert "template = templates" in own.text
    assert own.html.count("<style>") == 1


def test_an_old_notebook_cut_and_reordered_under_an_old_overriding_template(log):
    def rearrange(cells):
        del cells["calibration"]
        move_to_end(cells, "summary")
        cells["masthead"].source = (
            "calibreport.Report(calibreport.audit([0.9], [1], name='aside')).style()\n"
            "report.masthead()"
        )

    own = edited(OLD_NOTEBOOK, rearrange)
    written = audited("audit", log, "--notebook", own, "--template", OLD / "page.html.j2")
    title = "Confidence audit: log · 1 November 2026 to 31 December 2026"
    assert (written.json["name"], written.pdf.metadata.title) == ("log", title)
    assert f"<title>{title}</title>" in written.html
    assert written.text.index("Choosing the threshold") < written.text.index("Can we trust")
    assert "What it says, and what happens" not in written.text
    assert "For specialists" not in written.text
    assert f"Internal. Verdict: {written.json['verdict']}." in written.pdf_pages[-1]


def test_plain_papermill_and_nbconvert_on_the_old_notebook_and_page_template(log):
    def module(*arguments):
        subprocess.run([sys.executable, "-m", *arguments], check=True, capture_output=True)

    module("papermill", OLD_NOTEBOOK, "executed.ipynb", "-r", "log", log)
    template = OLD / "templates" / "report.html.j2"
    module("nbconvert", "executed.ipynb", "--to", "html", "--template-file", template)
    page = Path("executed.html").read_text(encoding="utf-8")
    assert page.count(".calibreport-page {") == 1
    for text in ("Confidence audit: log", "Can we trust", "600 decisions", "Signature"):
        assert text in visible_text(page)


def test_a_notebook_with_no_section_at_all_and_an_option_of_its_own(log):
    def strip(cells):
        for name in SECTIONS:
            del cells[name]
        cells["read"].source = "threshold = 0.9\n" + cells["read"].source

    own = edited(ROOT / "notebooks" / "audit.ipynb", strip)
    written = audited("audit", log, "--notebook", own, "--format", "html")
    assert (written.json["rows"]["read"], written.json["routing"]["threshold"]) == (600, 0.9)
    assert "At 0.90," in (written.folder / "summary.md").read_text(encoding="utf-8")
    # History goes by the stored options, so they must be those that the figures came from.
    stored = json.loads((written.folder / "parameters.json").read_bytes())
    assert stored["parameters"]["threshold"] == 0.9


def test_a_report_folder_of_0_1_0_opens_whole():
    folder = shutil.copytree(ROOT / "tests" / "format-1", "reports/kept")
    assert len(list(Path(folder).iterdir())) == 7
    assert run("index", "--export", "site").returncode == 0
    index = Path("site/index.html").read_text(encoding="utf-8")
    for kind in ("html", "pdf"):
        name = f"kept/kept_2026-11_confidence-audit.{kind}"
        assert f'href="{name}"' in index
        copy = re.sub(rb"(?s)\s*<nav.*?</nav>", b"", Path("site", name).read_bytes())
        assert copy == Path("reports", name).read_bytes()
    assert "November 2026 Not everywhere." in visible_text(index)
    assert recalibrate(0.9, "reports/kept/recalibration.json") == pytest.approx(0.86, abs=0.02)


def test_unedited_copies_follow_upgrades_whatever_their_line_ends():
    shutil.copytree(OLD / "templates", "templates")
    for path in Path("templates").rglob("*.*"):
        path.write_bytes(path.read_bytes().replace(b"\n", b"\r\n"))
    unedited = whole("templates")
    shutil.rmtree("templates")
    Path("templates").mkdir()
    assert unedited == whole("templates")


@pytest.mark.parametrize("name", [f"sections/{name}.html.j2" for name in OLD_SECTIONS])
def test_an_edited_copy_of_0_1_0_renders_or_gives_the_upgrade_step(name):
    source = (OLD / "templates" / name).read_text(encoding="utf-8")
    write(f"templates/{name}", source + "<p>Edited.</p>")
    if not re.search(r"\b(say|figures)\.\w", source):
        assert "Edited." in whole("templates")
        return
    with pytest.raises(InputError, match=rf"{name}, line \d+.*earlier release, delete it"):
        whole("templates")


def test_all_stale_copies_are_reported_at_once():
    shutil.copytree(OLD / "templates", "templates")
    for name in ("sections/masthead", "sections/summary", "sections/segments"):
        path = Path(f"templates/{name}.html.j2")
        write(path, path.read_text(encoding="utf-8") + "Edited.")
    write("templates/summary.md.j2", "{{ escape(title) }}")
    with pytest.raises(InputError) as refused:
        whole("templates")
    stale = dict(re.findall(r"(?m)^  .*?(\w+\.\w+)\.j2: (.*)", str(refused.value)))
    assert stale.keys() == {"summary.html", "segments.html", "summary.md"}
    assert "columns" in stale["segments.html"]
    assert stale["summary.html"] == "chart, figures, finding, say"
    assert stale["summary.md"] == "escape"


def test_init_copies_only_the_files_that_are_missing():
    shutil.copytree(OLD, ".", dirs_exist_ok=True)
    name = "templates/sections/summary.html.j2"
    Path(name).unlink()
    before = {path: path.read_bytes() for path in Path().rglob("*.*")}
    done = start_project(Path("calibreport.toml"), {}, own_report=True)
    assert f"Copied {Path(name)}." in done
    assert Path(name).read_bytes() == (ROOT / name).read_bytes()
    assert all(path.read_bytes() == content for path, content in before.items())


def test_a_faulty_section_template_is_bad_input(log):
    write("templates/sections/summary.html.j2", "\n{{ say.answer(audit, _) }}")
    message = refusal("audit", log, "--template", "templates")
    assert "summary.html.j2, line 2, cannot be used: 'say' is undefined" in message
    assert not Path("reports").exists()


FAULTS = {
    "{% if %}": "Expected an expression",
    "{{ 1 | nothing }}": "No filter named 'nothing'",
    "{{ nothing.at.all }}": "'nothing' is undefined",
    "{{ 1 / 0 }}": "division by zero",
    "{{ 1 + 'a' }}": "unsupported operand",
    "{% include 'missing.j2' %}": "there is no template 'missing.j2'",
    "\udce9": "is not UTF-8",
}


@pytest.mark.parametrize("fault", FAULTS)
def test_any_fault_in_a_template_names_its_file_and_line(fault):
    expected = rf"line 2, .*{FAULTS[fault]}"
    source = f"\n{fault}".encode(errors="surrogateescape")
    write("templates/sections/summary.html.j2", "{% include 'part.j2' %}")
    Path("templates/part.j2").write_bytes(source)
    with pytest.raises(InputError, match=f"part.j2, {expected}"):
        Report(audit([0.9], [1], template="templates")).summary()
    with pytest.raises(InputError, match=f"part.j2, {expected}"):
        Page("templates/part.j2").render(nbformat.v4.new_notebook())


def test_a_missing_template_is_bad_input():
    with pytest.raises(InputError, match="nowhere cannot be read"):
        Page("nowhere")


def test_templates_have_what_the_manual_lists_and_no_more():
    manual = (ROOT / "docs" / "customising.md").read_text(encoding="utf-8")
    jinja = Report(audit(make_log(), by="queue"))._jinja
    plain = type(jinja)()
    given = (jinja.globals.keys() - plain.globals.keys()) | {
        f"{name}.{member}"
        for name in ("sentences", "charts")
        for member in dir(jinja.globals[name])
        if not member.startswith("_") and member != "of"
    }
    ours = environment(Wording("en")).filters.items()
    filters = {name for name, function in ours if plain.filters.get(name) is not function}
    listed = set()
    for first_cell in re.findall(r"(?m)^\| (`.*?) \|", manual):
        listed |= set(re.findall(r"`([\w.]+)", first_cell))
    assert listed == (given - {"sentences", "charts"}) | filters


def untag(cells):
    cells["parameters"].metadata.tags = []


def tag_a_later_cell(cells):
    untag(cells)
    cells["assess"].metadata.tags = ["parameters"]


def merge_with_the_reading(cells):
    cells["parameters"].source += "\n" + cells.pop("read").source


def leave_injected_parameters_behind(cells):
    cells["masthead"].metadata.tags = ["injected-parameters"]


@pytest.mark.parametrize(
    "damage",
    [
        untag,
        tag_a_later_cell,
        merge_with_the_reading,
        leave_injected_parameters_behind,
        lambda cells: move_to_end(cells, "parameters"),
    ],
)
def test_a_notebook_that_the_options_cannot_reach_is_refused_before_it_runs(damage):
    with pytest.raises(InputError, match=r"own\.ipynb .* Give the tag 'parameters' to the cell"):
        check_before_running(edited(OLD_NOTEBOOK, damage), Parameters.of())


def test_the_synthetic_log_never_stands_in_for_the_users(log):
    def tag_an_earlier_cell(cells):
        cells["introduction"].metadata.tags = ["parameters"]

    own = edited(OLD_NOTEBOOK, tag_an_earlier_cell)
    assert "the synthetic log" in refusal("audit", log, "--notebook", own)
    assert not Path("reports").exists()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"log": ["/other.csv"]}, "audited another log"),
        ({"threshold": 0.5}, "ignored --threshold"),
        ({"threshold": None}, "ignored --threshold"),
    ],
)
def test_a_cell_may_not_undo_an_option_of_the_command(change, message):
    asked = Parameters.of({"log": Path("log.csv").absolute(), "threshold": 0.9})
    with pytest.raises(InputError, match=message):
        options_used(asked, Parameters.of(asked.chosen() | change).chosen())


def test_a_notebook_that_makes_no_report_is_refused(log):
    def cut(cells):
        for name in ("assess", *OLD_SECTIONS):
            del cells[name]

    assert "made no report" in refusal("audit", log, "--notebook", edited(OLD_NOTEBOOK, cut))
