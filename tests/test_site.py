"""One answer wherever it is repeated, the index's order, and the links of the exported site."""

import json
import re
import shutil
from pathlib import Path
from urllib.parse import unquote

import polars as pl
import pytest
from support import ROOT, make_log, run, visible_text
from test_history import rerun, saved, store

from calibreport import Report, audit
from calibreport.report.index import rebuild_index
from calibreport.report.terminal import terminal_summary


def month(name, period, overconfidence=0.0, **options):
    log = make_log(2_000, 1, overconfidence, f"{period}-01", 28)
    folder = store(log=saved(log, f"{name}-{period}.csv"), month=period, **options)
    (folder / "report.html").write_text("<html><body class='page'>A report</body></html>")
    return folder


def index(lang=None):
    return rebuild_index(Path("reports"), lang, Path("site")).read_text(encoding="utf-8")


def cards(page):
    found = re.findall(r'(?s)<li class="verdict (\w+)">(.*?)</li>', page)
    return [(tone, visible_text(card)) for tone, card in found]


def rows(page):
    return [visible_text(row) for row in re.findall(r'(?s)<th scope="row">.*?</tr>', page)]


def test_all_that_repeats_the_answer_agrees_with_the_page(demo):
    answer = demo.json["answer"]["text"]
    tone = re.search(r'<div class="verdict (\w+)"', demo.html)[1]
    critical, warnings = (demo.html.count(f'class="tag {one}"') for one in ("critical", "warning"))
    assert (demo.json["verdict"], tone) == ("well_calibrated", "misleading")
    assert critical < sum(one["severity"] == "critical" for one in demo.json["findings"])

    terminal = terminal_summary(audit(**json.loads(parameters_of(demo.folder))["parameters"]))
    summary = (demo.folder / "summary.md").read_text(encoding="utf-8")
    page = (demo.folder.parent / "index.html").read_text(encoding="utf-8")
    [(index_tone, card)] = cards(page)
    assert index_tone == tone
    assert answer in demo.text
    assert answer in terminal.splitlines()[0]
    assert (terminal.count("[Critical]"), terminal.count("[Warning]")) == (critical, warnings)
    for text in (card, rows(page)[0], summary, demo.pdf.metadata.subject):
        assert answer in text
        assert re.search(rf"{critical} critical,? {warnings} warning", text)
        assert "Well calibrated" not in text


def parameters_of(folder):
    return (folder / "parameters.json").read_bytes()


def test_the_index_opens_with_the_current_answers_worst_first():
    month("alpha", "2026-12")
    month("alpha", "2026-11", 0.2)
    rerun(month("zeta", "2026-12", 0.2), where="queue=billing", ece_limits="0.3,0.4,0.5")
    page = index()
    assert [(tone, text.split(" · ")[0]) for tone, text in cards(page)] == [
        ("misleading", "zeta"),
        ("well_calibrated", "alpha"),
    ]
    assert [row.split()[0] for row in rows(page)] == [*["December"] * 3, "November"]
    assert "No. Es engañosa." in cards(index("es"))[0][1]


def test_a_bad_answer_for_one_filter_is_not_hidden_by_another():
    month("tickets", "2026-12", 0.2, where="queue=refunds")
    month("tickets", "2026-12", where="queue=billing")
    assert "queue=refunds No." in cards(index())[0][1]


def test_a_what_if_sits_under_its_audit_and_says_what_it_changed():
    november = month("tickets", "2026-11")
    month("tickets", "2026-12", threshold=0.8)
    what_if = rerun(rerun(november, threshold=0.9), name="aside", target_error=0.02)
    december, real, second, first = rows(index())
    assert "Threshold 0.80" in december
    assert "Threshold not given Wrong among approved –" in real
    assert "what-if Here the threshold is 0.90 (it was unset). Audited" in first
    assert "0.90 (it was unset). Here the target error rate is 2% (it was unset)." in second
    assert "«umbral» es 0,90" in rows(index("es"))[-1]

    options = json.loads(parameters_of(what_if))["parameters"]
    report = Report(audit(**options))
    assert "nothing changed in production" in report.masthead().html
    assert report.page_data()["title"] == "Confidence audit: aside · November 2026 · what-if"

    shutil.rmtree(november)
    page = index()
    assert sum("what-if" in row for row in rows(page)) == 2
    assert len(cards(page)) == 1


def test_a_what_if_names_only_the_large_groups_that_it_gives_a_threshold():
    agent = pl.when(pl.int_range(600) < 5).then(pl.lit("few")).otherwise(pl.lit("many"))
    real = store(log=saved(make_log().with_columns(agent=agent), "tickets.csv"), threshold=0.8)
    rerun(real, threshold_for=["agent=few:review", "agent=many:0.9"])
    what_if = rows(index())[1]
    assert "agent=…: always reviewed; agent=many: 0.90" in what_if
    assert "0.80, or a group's own" in what_if


@pytest.mark.parametrize(
    ("findings", "tone", "text"),
    [
        (None, "needs_attention", "Not everywhere. 1 warning"),
        ([], "well_calibrated", "Yes."),
        (["at_threshold", "approved_errors"], "misleading", "skip review. 1 critical"),
        (["honesty_changed"], "misleading", "It has become less reliable."),
        ("lost", "inconclusive", "For the rest, see the report."),
    ],
)
def test_a_folder_of_0_1_0_is_judged_by_its_findings(findings, tone, text):
    folder = Path(shutil.copytree(ROOT / "tests" / "format-1", "reports/kept"))
    stored = json.loads((folder / "audit.json").read_bytes())
    if findings == "lost":
        del stored["findings"]
    elif findings is not None:
        critical = {"severity": "critical", "action": "Raise the threshold."}
        stored["findings"] = [critical | {"code": code} for code in findings]
    (folder / "audit.json").write_text(json.dumps(stored))
    [(shown_tone, card)] = cards(index())
    assert shown_tone == tone
    assert text in card
    assert "version 0.1.0" in card


def test_an_exported_report_links_to_what_is_there_and_its_original_to_nothing():
    october, november, december = (month("España", f"2026-{n}", 0.2) for n in (10, 11, 12))
    month("other", "2026-09")

    def links():
        index()
        copy = Path("site", november.name, "report.html")
        addresses = re.findall('href="(.*?)"', copy.read_text())
        targets = [(copy.parent / unquote(address)).resolve() for address in addresses]
        assert all(target.is_file() for target in targets)
        return [target.relative_to(Path("site").resolve()).as_posix() for target in targets]

    own = [f"{november.name}/report.pdf", f"{november.name}/recalibration.json"]
    months = [f"{folder.name}/report.html" for folder in (october, december)]
    assert links() == ["index.html", *months, *own]
    assert "href" not in (november / "report.html").read_text()
    shutil.rmtree(december)
    assert links() == ["index.html", months[0], *own]
    assert not Path("site", december.name).exists()


def test_one_reports_language_takes_over_neither_the_index_nor_other_reports():
    month("alpha", "2026-11")
    english = month("alpha", "2026-12")
    month("zeta", "2026-12")
    month("beta", "2026-11")
    spanish = month("beta", "2026-12", lang="es")
    assert '<html lang="en"' in index()
    assert '<html lang="es"' in index("es")
    for folder, link in ((english, "November 2026"), (spanish, "Noviembre de 2026")):
        assert link in Path("site", folder.name, "report.html").read_text(encoding="utf-8")

    Path("calibreport.toml").write_text('lang = "es"\n')
    assert run("index").returncode == 0
    assert '<html lang="es"' in Path("reports/index.html").read_text(encoding="utf-8")
