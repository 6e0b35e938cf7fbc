"""What the HTML and the PDF show, and what they must not."""

import html
import json
import re
import subprocess
import sys
import unicodedata
from pathlib import Path

import matplotlib.style
import numpy as np
import polars as pl
import pytest
from babel.messages.extract import extract_from_dir
from babel.messages.pofile import read_po
from support import (
    ROOT,
    SECTIONS,
    audited,
    groups,
    make_log,
    notebook_with,
    refusal,
    run,
    visible_text,
)

from calibreport import Report, audit, recalibrate
from calibreport.origin import Fault
from calibreport.wording import Wording

TYPED = [
    'a="b" C:\\new',
    "007",
    "None",
    "{{7*7}}",
    "$x_1$",
    "</title><b>",
    "two\nlines",
    "置信度审计",
]


def whole(result):
    report = Report(result)
    return "".join(getattr(report, name)().html for name in SECTIONS)


def squeezed(text):
    return "".join(unicodedata.normalize("NFKC", text).split())


def test_the_folder(demo):
    assert re.fullmatch(r"demo_2026-12_run-\d{4}-\d\d-\d\d", demo.folder.name)
    documents = {f"demo_2026-12_confidence-audit.{kind}" for kind in ("html", "pdf")}
    others = {"audit.ipynb", "audit.json", "parameters.json", "summary.md", "recalibration.json"}
    assert {path.name for path in demo.folder.iterdir()} == documents | others
    assert recalibrate(0.87, demo.folder / "recalibration.json") < 0.8
    assert "Raise the threshold" in (demo.folder / "summary.md").read_text(encoding="utf-8")


def test_the_page_is_self_contained_and_shows_no_code(demo):
    assert len(demo.html.encode()) < 1_000_000
    assert "default-src 'none'" in demo.html
    links = re.findall(r'(?:src|href)="([^"]+)"', demo.html)
    assert all(link.startswith(("#", "data:")) for link in links)
    assert not re.search(r"import calibreport|report\.\w+\(\)", demo.text)
    assert all(finding["text"] in demo.text for finding in demo.json["findings"])


def test_the_first_pdf_page_answers_the_four_questions(demo):
    first = demo.pdf_pages[0]
    for part in (
        "synthetic",
        "Can we trust",
        "Just above the threshold",
        "let through?",
        "What changed",
        "Raise the threshold",
    ):
        assert part in first
    assert demo.json["accuracy"] > 0.85
    assert len(demo.pdf_pages) <= 6
    assert not any(page.images for page in demo.pdf.pages)  # Nothing was turned into pixels.
    assert f"2 / {len(demo.pdf_pages)}" in demo.pdf_pages[1]
    assert "Signature" in demo.pdf_pages[-1]
    assert demo.pdf.metadata.title == "Confidence audit: demo · December 2026"
    bookmarks = {
        item.title: demo.pdf.get_destination_page_number(item) for item in demo.pdf.outline
    }
    assert len(bookmarks) > 8
    assert all(title in demo.pdf_pages[page] for title, page in bookmarks.items())


def test_users_text_is_shown_as_typed():
    title = " ".join(TYPED)
    name = "{{7*7}} $x_1$ 审计 &amp;.csv"
    log = make_log(4_000, overconfidence=0.2).with_columns(queue=pl.Series(TYPED * 500))
    log.write_csv(name)
    # Alone, these two could be taken for a number and for no value.
    alone = ["--author", "007", "--organisation", "None"]
    written = audited("audit", name, "--by", "queue", "--title", title, "--notes", title, *alone)
    assert written.pdf.metadata.author == "007"
    assert written.pdf_pages[0].startswith("None ")
    assert (
        html.unescape(re.search(r"(?s)<title>(.*?)</title>", written.html)[1])
        == written.pdf.metadata.title
        == f"{title} · 1 November 2026 to 31 December 2026"
    )
    printed = squeezed("".join(written.pdf_pages))
    for text in (title, name, *TYPED):
        assert squeezed(text) in squeezed(written.text)
        # Chinese in the PDF needs a font on the machine.
        assert squeezed(text) in printed or not text.isascii()
    assert "<b>" not in (written.folder / "summary.md").read_text(encoding="utf-8").replace(
        "\\<b\\>", ""
    )


def test_shared_files_hold_no_paths_ids_or_warnings():
    secret = Path("SECRET")
    secret.mkdir()
    make_log().with_columns(id=pl.format("customer-{}", "id")).write_csv(secret / "log.csv")
    own = notebook_with("import warnings; warnings.warn('ALARM'); feed", path=secret / "own.ipynb")
    first = audited(
        "audit",
        secret / "log.csv",
        "--notebook",
        own,
        "--out",
        secret / "reports",
        "--extra",
        f"feed={secret}",
    )
    # That cell showed its parameter, by the user's choice. Now nothing may name the folder.
    notebook_with("import warnings; warnings.warn('ALARM'); feed = None", path=own)
    second = audited("rerun", first.folder)
    shared = [
        second.html,
        *second.pdf_pages,
        str(second.pdf.metadata),
        (secret / "reports" / "index.html").read_text(),
    ]
    shared += [
        (second.folder / name).read_text(encoding="utf-8") for name in ("summary.md", "audit.json")
    ]
    assert not re.search("SECRET|ALARM|customer-", "".join(shared))


AWKWARD = {
    "one row": lambda: audit([0.9], [1], threshold=0.5),
    "all right": lambda: audit(
        *groups((0.7, 300, 0), (0.9, 300, 0)), threshold=0.8, error_cost=9, review_cost=1
    ),
    "all wrong": lambda: audit(
        *groups((0.7, 0, 300), (0.9, 0, 300)), threshold=0.8, target_error=0.1
    ),
    "all at one": lambda: audit(*groups((1.0, 450, 50)), threshold=1),
    "all at zero": lambda: audit(*groups((0.0, 0, 200)), threshold=0),
    "nothing approved": lambda: audit(*groups((0.5, 100, 100)), error_cost=1, review_cost=1),
    "no labels": lambda: audit(make_log().drop("correct"), by="queue"),
    "none above": lambda: audit(
        *groups((0.95, 0, 0, 900), (0.6, 60, 40)), threshold=0.6, error_cost=1, review_cost=1
    ),
    "weighted": lambda: audit(
        make_log().with_columns(w=pl.int_range(600) % 5), weight="w", by="queue", month="2026-12"
    ),
    "many buckets": lambda: audit(make_log(), bins=1_000, by="queue"),
    "one bucket": lambda: audit(make_log(), bins=1),
    "Spanish": lambda: audit(
        make_log(3_000, overconfidence=0.2), by="queue", month="2026-12", lang="es"
    ),
}


@pytest.mark.parametrize("case", AWKWARD)
@pytest.mark.filterwarnings("error")
def test_awkward_logs_give_a_whole_page(case):
    page = whole(AWKWARD[case]())
    assert not re.search(
        r"\b(nan|NaN|None|inf)\b(?! of)",
        page.replace('<th scope="row">None', ""),
    )
    assert len(page.encode()) < 1_000_000
    assert ("undefined" in visible_text(page)) == (
        case
        in (
            "one row",
            "all right",
            "all wrong",
            "all at one",
            "all at zero",
            "nothing approved",
            "none above",
        )
    )


def test_the_users_matplotlib_options_reach_no_chart():
    result = audit(make_log(3_000, overconfidence=0.2), by="queue", threshold=0.85)
    own = {"markers.fillstyle": "left", "path.sketch": (1, 100, 2), "svg.fonttype": "path"}
    with matplotlib.style.context(["dark_background", "fivethirtyeight", own]):
        styled = whole(result)
    assert styled == whole(result)


def test_the_slider_agrees_with_a_rerun():
    log = make_log(3_000).with_columns(
        correct=pl.when((pl.col("confidence") < 0.8) | (pl.int_range(3_000) % 9 == 0)).then(
            "correct"
        )
    )
    steps = json.loads(
        re.search(r"data-steps='(.*?)'", Report(audit(log, threshold=0.853)).routing().html)[1]
    )
    for threshold in (0.5, 0.79, 0.853, 0.9, 0.995):
        summary = Report(audit(log, threshold=threshold)).markdown()
        assert [step for step in steps if step in summary], threshold


def test_added_cells_extra_parameters_and_one_overridden_block(log):
    own = notebook_with(
        "print(f'Team {team} <i> has {audit.rows.labelled + bonus}')",
        "from IPython.display import Markdown\nMarkdown('## Our own section')",
        "import matplotlib.pyplot as plt\nplt.plot([1, 2]);",
    )
    Path("page.j2").write_text(
        '{% extends "report.html.j2" %}{% block signoff %}Approved: {{ audit.name }}{% endblock %}'
    )
    Path("logo.svg").write_text(
        '<svg xmlns="http://www.w3.org/2000/svg" width="40" height="20">'
        '<rect width="40" height="20"/></svg>'
    )
    options = [
        "--name",
        "<u>",
        "--logo",
        "logo.svg",
        "--organisation",
        "Example Org",
        "--author",
        "Risk team",
    ]
    written = audited(
        "audit",
        log,
        "--notebook",
        own,
        "--template",
        "page.j2",
        "--extra",
        "team=007",
        "--extra",
        "bonus=1",
        *options,
    )
    for text in (
        "Team 007 <i> has 601",
        "Our own section",
        "Approved: <u>",
        "Example Org",
        "Risk team",
    ):
        assert text in written.text
        assert text in " ".join(written.pdf_pages)
    assert "Signature" not in written.text
    assert any(page.images for page in written.pdf.pages)
    assert "data:image/svg+xml" in written.html
    assert "'team'" in refusal("audit", log, "--notebook", own, "--extra", "teem=1")


def test_copied_out_templates_are_used(log):
    run("init", log, "--own-report")
    Path("templates/sections/remedy.html.j2").write_text("<p>Ask {{ audit.name }}'s owners.</p>")
    assert "Ask log's owners." in Report(audit(log, config="calibreport.toml")).remedy().html


def test_spanish(log):
    written = audited("audit", log, "--lang", "es", "--month", "2026-12")
    for text in (
        "Diciembre de 2026",
        "umbral",
        "diagrama de fiabilidad",
        "Sobreconfianza",
        "Error de calibración esperado",
        "0,85",
    ):
        assert text.lower() in written.html.lower()
    assert not re.search(r"\b(the|and|is|of)\b", re.sub(r"Errores? .*", "", written.text))
    assert '<html lang="es">' in Path("reports/index.html").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    "path", sorted((ROOT / "calibreport" / "locales").glob("*.po")), ids=lambda path: path.stem
)
def test_every_message_is_translated_with_the_same_fields(path):
    methods = [("calibreport/**.py", "python"), ("templates/**.j2", "jinja2")]
    found = {
        message
        for _, _, message, *_ in extract_from_dir(
            ROOT, methods, {"templates/**.j2": {"silent": "false"}}
        )
    }
    wanted = {message if isinstance(message, str) else tuple(message[:2]) for message in found}
    with path.open("rb") as file:
        catalogue = {message.id: message for message in read_po(file) if message.id}
    assert len(wanted) > 200
    assert wanted == set(catalogue)
    for message in catalogue.values():
        sources, translations = np.atleast_1d(message.id), np.atleast_1d(message.string)
        assert not message.fuzzy
        for translation in translations:
            assert translation
            assert set(re.findall(r"{\w+}", translation)) == set(
                re.findall(r"{\w+}", sources[-1])
            ), message.id


def test_every_reason_for_leaving_a_row_out_has_words():
    words = {Wording("en").fault(fault.name.lower()) for fault in Fault}
    assert len(words) == len(Fault)


def without(*modules):
    """The command, on a platform that lacks these modules."""
    script = f"import sys; sys.modules.update(dict.fromkeys({modules}))\n"
    script += "from calibreport.cli.main import main; sys.exit(main())"
    return subprocess.run(
        [sys.executable, "-c", script, "demo", "--json"], capture_output=True, text=True
    )


def test_without_a_pdf_library_the_html_is_written_and_the_step_is_given():
    result = without("plutoprint", "weasyprint")
    files = json.loads(result.stdout)["files"]
    assert (result.returncode, files["pdf"], Path(files["html"]).exists()) == (0, None, True)
    assert "pip install weasyprint" in result.stderr


@pytest.mark.browser
def test_weasyprint_serves_other_platforms():
    from support import Written

    result = without("plutoprint")
    written = Written(json.loads(result.stdout))
    assert result.stderr == ""
    assert "Raise the threshold" in written.pdf_pages[0]
    assert written.pdf.outline
