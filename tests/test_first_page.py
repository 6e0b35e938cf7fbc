"""The first page: short, on one sheet, and true to the results, whatever the log is like."""

import io
import re
from functools import cache

import numpy as np
import polars as pl
import pypdf
import pytest
from support import groups, make_log, visible_text

from calibreport import Report, audit
from calibreport.pipeline.pdf import pdf_printer
from calibreport.report.terminal import terminal_summary

LONG_NAME = "Enterprise customers / EMEA / escalations after the second reminder by registered post"


def events(rows, a, b, surplus=0.0):
    """Probabilities from a beta distribution, and events that are commoner by `surplus`."""
    random = np.random.default_rng(0)
    probability = random.beta(a, b, rows).round(4)
    return {"probability": probability, "outcome": random.random(rows) < probability + surplus}


def troubled(**options):
    """A group with a long name breaks in December, and some rows are unusable."""
    log = make_log(12_000, overconfidence=0.05).with_columns(
        pl.col("queue").replace("refunds", LONG_NAME)
    )
    is_broken = (pl.col("queue") == LONG_NAME) & (pl.col("ts").dt.month() == 12)
    row = pl.int_range(pl.len())
    log = log.with_columns(
        correct=pl.col("correct") & ~(is_broken & (row % 3 == 0)),
        confidence=pl.when(row % 997 != 0).then("confidence"),
    )
    return audit(log, by="queue", month="2026-12", threshold=0.85, target_error=0.1, **options)


CASES = {
    "troubled": lambda: troubled(organisation="Example Org", author="Risk team", notes="A note."),
    "Spanish": lambda: troubled(lang="es"),
    "no threshold": lambda: audit(make_log(3_000, overconfidence=0.1).drop("ts")),
    "few labels": lambda: audit(*groups((0.7, 8, 4, 300), (0.9, 12, 3, 500)), threshold=0.8),
    "no labels": lambda: audit(make_log().drop("correct"), threshold=0.8),
    "withheld": lambda: audit(*groups((0.7, 0, 90, 300), (0.9, 0, 80, 700)), threshold=0.8),
    "forecast": lambda: audit(**events(4_000, 2, 4, surplus=0.12)),
    "cut-offs": lambda: audit(
        **events(20_000, 0.4, 9), pass_below=0.05, flag_above=0.2, target_error=0.005
    ),
}


@cache
def page_of(case):
    result = CASES[case]()
    report = Report(result)
    return result, report.style().html + report.masthead().html + report.summary().html


@pytest.mark.parametrize("case", CASES)
def test_it_has_at_most_300_words_and_three_actions_on_one_sheet(case):
    _, page = page_of(case)
    assert len(visible_text(page).split()) <= 297
    assert page.count('class="number"') <= 3
    document = (
        f'<meta charset="utf-8"><body class="calibreport-page"><main class="calibreport">{page}'
    )
    printed = pdf_printer()(document, dict.fromkeys(("title", "subject", "author", "lang"), ""))
    assert len(pypdf.PdfReader(io.BytesIO(printed)).pages) == 1


@pytest.mark.parametrize("case", CASES)
def test_no_sentence_is_said_twice(case):
    text = re.sub(r"<[^>]*>", "\n", page_of(case)[1].partition("</style>")[2])
    sentences = [one.strip() for one in re.split(r"(?<=\.) |\n", text) if len(one.split()) > 5]
    assert len(sentences) == len(set(sentences)) > 1


def test_the_demo_shows_the_threshold_the_band_the_advice_and_the_change(demo):
    first, routing, advice = demo.pdf_pages[0], demo.json["routing"], demo.json["advice"]
    assert len(first.split()) <= 300
    assert "What it says, and what happens" in demo.pdf_pages[1][:40]
    for part in (
        "Skips review, from 0.85 (85%)",
        f"{routing['approved_total']:,} go through",
        f"{routing['reviewed_total']:,} reviewed",
        f"{advice['approved_total']:,} go through",
        f"{advice['reviewed_total']:,} reviewed",
        f"It costs {advice['more_reviews']:,} more reviews",
        "the rest",
    ):
        assert part in first
    assert demo.html.count(">the rest</text>") == 1
    assert len(re.findall(r"says\s+88%", first)) == 2  # The answer, and the mark in the diagram.
    assert "This average understates the fault." in first
    assert "Review every decision" not in demo.html  # The advice is the only routing.


def test_the_diagram_leaves_out_only_thin_tails():
    page = Report(audit(*groups((0.15, 1, 4), (0.75, 375, 125), (0.95, 950, 50)))).summary().html
    labels = re.findall(r"<text[^>]*>([^<]*)</text>", page)
    assert {"70%", "100%", "500", "1,000", "Stated confidence"} <= set(labels)
    assert "20%" not in labels


def test_a_healthy_page_splits_the_bar_at_the_threshold_and_warns_of_nothing():
    log = groups((0.65, 1, 2), (0.75, 375, 125), (0.92, 276, 24), (0.96, 672, 28))
    page = Report(audit(*log, threshold=0.93)).summary().html
    labels = set(re.findall(r"<text[^>]*>([^<]*)</text>", page))
    assert {"300", "700", "good"} <= labels
    assert not {"1,000", "Overconfident", "Underconfident"} & labels
    assert "promises" not in page


def test_a_forecasts_tiles_describe_the_event():
    result, page = page_of("forecast")
    log = events(4_000, 2, 4, surplus=0.12)
    assert result.stated_rate == pytest.approx(log["probability"].mean())
    assert result.real_rate == pytest.approx(log["outcome"].mean())
    tiles = f"says, on average {result.stated_rate:.0%} The event happens {result.real_rate:.0%}"
    assert tiles in visible_text(page)


def test_a_forecast_is_never_sent_to_review():
    result, page = page_of("forecast")
    report = Report(result)
    assert not re.search("threshold|review", visible_text(page), re.IGNORECASE)
    later = (report.calibration(), report.routing(), report.remedy(), report.findings())
    for text in (*(visible_text(one.html) for one in later), terminal_summary(result)):
        assert "review" not in text


def test_a_supposed_threshold_is_an_example_and_is_not_drawn():
    text = visible_text(page_of("no threshold")[1])
    assert "would go through" in text
    assert "No threshold was given" in text
    assert not re.search("Skips review|Now|reviewed", text)


def test_cut_offs_have_their_counts_now_and_as_advised():
    result, page = page_of("cut-offs")
    log, text = events(20_000, 0.4, 9), visible_text(page)
    for cut_off in (0.05, result.advice.pass_below):
        passed = log["probability"] < cut_off
        missed = log["outcome"][passed].sum()
        assert f"{passed.sum():,} passed as “no” events missed: {missed:,}" in text
    assert result.advice.pass_below < 0.05


def test_findings_without_room_are_counted_and_given_later():
    result, page = page_of("troubled")
    later = visible_text(Report(result).findings().html)
    assert re.search(r"\d more findings? follows? later", visible_text(page))
    assert all(finding.statement in later for finding in result.findings)
