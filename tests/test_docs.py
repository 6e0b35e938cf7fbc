"""The manual's commands and code run as they are written, page by page."""

import os
import re
import sqlite3
import subprocess
import sys
from itertools import pairwise
from pathlib import Path

import polars as pl
import pypdf
import pytest
import yaml
from support import ROOT, figures, make_log, report_folders, visible_text

from calibreport import audit
from calibreport.analysis.finding import Doubt
from calibreport.dates import shift_month, today
from calibreport.findings import RULES
from calibreport.log.columns.names import FURTHER_NAMES, USUAL_NAMES, normalised

PAGES = {path.stem: path for path in [ROOT / "README.md", *(ROOT / "docs").glob("*.md")]}


def text(page):
    return PAGES[page].read_text(encoding="utf-8")


def blocks(page, *languages):
    return re.findall(rf"(?s)```({'|'.join(languages)})\n(.*?)```", text(page))


def execute(language, code, status=0, **variables):
    environment = (
        os.environ
        | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
        | variables
    )
    command = [sys.executable, "-c", code] if language == "python" else ["bash", "-euc", code]
    result = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert result.returncode == status, result.stderr
    return result.stdout + result.stderr


def examples(page):
    """Each block of code, with the output that the page quotes for it in the next block."""
    found = blocks(page, "sh", "python", "text")
    for (language, code), (next_language, quoted) in pairwise([*found, ("", "")]):
        if language != "text":
            yield language, code, quoted if next_language == "text" else ""


def is_quoted_from(quoted, printed):
    """A quotation may wrap its lines, and marks what it leaves out with an ellipsis."""
    parts = [re.escape(" ".join(part.split())) for part in quoted.split("…")]
    return re.search(".*".join(parts), " ".join(printed.split())) is not None


@pytest.mark.parametrize("page", sorted(page for page in PAGES if blocks(page, "sh", "python")))
def test_examples_run(page):
    if page == "walkthrough":  # It is run in a clone.
        Path("docs").symlink_to(ROOT / "docs")
    for language, code, quoted in examples(page):
        is_refusal = quoted.startswith("calibreport: ")
        printed = execute(language, code, status=2 if is_refusal else 0)
        assert is_quoted_from(quoted, printed), printed
        if page == "recipes":  # In each of them, two of three decisions are right.
            assert re.search(r"accuracy 66\.7%.* 3 labelled", printed)
    if page == "walkthrough":
        november, december = map(pypdf.PdfReader, sorted(Path("reports").glob("*/*.pdf")))
        assert len(november.pages) <= 6 and len(december.pages) <= 6
        first_page = " ".join(december.pages[0].extract_text().split())
        assert "8.1% was wrong then, and 4.0% is now" in first_page
    if page == "customising":
        assert "Can we trust the stated confidence?" in visible_text(
            Path("executed.html").read_text(encoding="utf-8")
        )


def test_the_scheduled_jobs_run():
    last = shift_month(f"{today('UTC'):%Y-%m}", -1)
    make_log(5_000, start=f"{last}-01", days=28).write_csv("log.csv")
    execute("sh", "calibreport init log.csv")
    ((_, crontab),), ((_, workflow),) = blocks("routine", "crontab"), blocks("routine", "yaml")
    execute("sh", crontab.partition(".venv/bin/")[2])
    for step in yaml.safe_load(workflow)["jobs"]["audit"]["steps"]:
        if "calibreport " in step.get("run", ""):
            execute("sh", step["run"], GITHUB_STEP_SUMMARY="summary")
    assert "Can we trust" in Path("summary").read_text(encoding="utf-8")
    assert len(report_folders()) == len(report_folders("site")) == 2


def test_the_warehouse_query_gives_the_row_level_figures():
    log = make_log(20_000, overconfidence=0.06).with_columns(
        pl.col("confidence").round(2), correct=pl.when(pl.int_range(20_000) % 4 > 0).then("correct")
    )
    warehouse = sqlite3.connect(":memory:")
    warehouse.execute("CREATE TABLE decisions (id, ts, queue, confidence, correct)")
    warehouse.executemany(
        "INSERT INTO decisions VALUES (?, ?, ?, ?, ?)", log.cast({"ts": pl.String}).rows()
    )
    export = pl.read_database(blocks("sources", "sql")[0][1], warehouse, infer_schema_length=None)
    export.write_csv("export.csv")
    options = {"by": "queue", "month": "2026-12"}
    assert len(export) < len(log)
    assert figures(audit("export.csv", count="n", **options)) == figures(audit(log, **options))


def test_the_manual_lists_every_usual_name():
    words = {normalised(word).replace("_", "") for word in re.findall(r"\w+", text("logs"))}
    known = [*USUAL_NAMES.values(), *FURTHER_NAMES.values()]
    assert {name.replace("_", "") for names in known for name in names} <= words


def test_the_manual_lists_every_finding():
    rows = re.findall(r"(?m)^\| `(\w+)` \| .+ \|( ✓)? \|$", text("findings"))
    listed = [(code, bool(tick)) for code, tick in rows]
    assert sorted(listed) == sorted((rule.code, rule.doubt is not Doubt.NONE) for rule in RULES)


def test_the_references_are_those_that_the_code_cites():
    def citations(prose):
        return set(re.findall(r"([\w-]+(?: and others)?)(?: \(|, )((?:19|20)\d\d)\)", prose))

    sources = [path.read_text(encoding="utf-8") for path in (ROOT / "calibreport").rglob("*.py")]
    cited = citations(" ".join(" ".join(sources).split()))
    assert cited and citations(text("methods").partition("## References")[2]) == cited


def test_the_readme_lists_every_page():
    listed = re.findall(r"\| \[[^]]+\]\(docs/(\w+)\.md\)", text("README"))
    assert sorted([*listed, "README"]) == sorted(PAGES)


@pytest.mark.parametrize("page", sorted(PAGES))
def test_links_lead_somewhere(page):
    for picture in re.findall(r'<img src="([^"]+)"', text(page)):
        assert (PAGES[page].parent / picture).exists()
    for target, anchor in re.findall(r"\]\(([^)#]*)#?([^)]*)\)", text(page)):
        path = PAGES[page].parent / (target or PAGES[page].name)
        assert path.exists()
        assert not anchor or anchor in anchors(path), anchor


def anchors(path):
    """The headings of a page, as GitHub spells them in a link."""
    headings = re.findall(r"#+ (.*)", path.read_text(encoding="utf-8").lower())
    return [re.sub(r"[^\w -]", "", heading).replace(" ", "-") for heading in headings]
