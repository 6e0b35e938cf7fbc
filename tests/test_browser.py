"""The pages in real Chromium, which is looked for on PATH or in the CHROMIUM variable."""

import json
import os
import re
import shutil
from itertools import pairwise
from pathlib import Path

import polars as pl
import pytest
from support import audited, make_log, run

pytestmark = pytest.mark.browser


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        path = os.environ.get("CHROMIUM") or shutil.which("chromium")
        yield playwright.chromium.launch(executable_path=path, args=["--disable-quic"])


@pytest.fixture(scope="module")
def pages(demo, tmp_path_factory):
    folder = tmp_path_factory.mktemp("awkward")
    names = pl.format(
        "{}_客户服务部门_an_unbroken_name_that_is_far_too_long_for_any_phone",
        pl.int_range(9_000) % 30,
    )
    log = make_log(9_000, overconfidence=0.2).with_columns(
        queue=names, correct=pl.when(pl.int_range(9_000) % 7 > 0).then("correct")
    )
    log.write_csv(folder / "log.csv")
    for month in ("2026-11", "2026-12"):
        awkward = audited(
            "audit",
            folder / "log.csv",
            "--by",
            "queue",
            "--month",
            month,
            "--lang",
            "es",
            "--out",
            folder,
        )
    audited("rerun", awkward.folder, "--threshold", "0.9", "--format", "html")
    site = tmp_path_factory.mktemp("site")
    run("index", folder, "--export", site)
    return {
        "site": site / "index.html",
        "demo": next(demo.folder.glob("*.html")),
        "awkward": next((site / awkward.folder.name).glob("*.html")),
        "index": folder / "index.html",
    }


@pytest.mark.parametrize("width", [1280, 390])
@pytest.mark.parametrize("name", ["demo", "awkward", "index"])
def test_a_page_is_quiet_accessible_and_fits(browser, pages, name, width):
    from axe_playwright_python.sync_playwright import Axe

    page, noise = browser.new_page(viewport={"width": width, "height": 900}), []
    page.on(
        "request",
        lambda request: request.url.startswith(("file:", "data:")) or noise.append(request.url),
    )
    page.on("console", lambda message: noise.append(message.text))
    page.on("pageerror", lambda error: noise.append(error.message))
    page.goto(pages[name].as_uri())
    assert noise == []
    assert page.evaluate("document.documentElement.scrollWidth") <= width
    assert (
        page.locator("svg").count()
        == page.locator('svg[role="img"][aria-label]:not([aria-label=""])').count()
        > 0
    )
    results = Axe().run(page)
    assert results.violations_count == 0, results.generate_report()


def test_the_slider_says_what_a_rerun_says(browser, pages, demo):
    page = browser.new_page()
    page.goto(pages["demo"].as_uri())
    assert page.locator(".slider output").inner_text().startswith("At 0.85,")
    for _ in range(5):
        page.get_by_label("Try another threshold").press("ArrowRight")
    sentence = page.locator(".slider output").inner_text()
    assert sentence.startswith("At 0.90,")
    assert sentence in audited("rerun", demo.folder, "--threshold", "0.9", "--out", "again").text


def test_without_scripts_only_the_slider_is_missing(browser, pages):
    page = browser.new_page(java_script_enabled=False)
    page.goto(pages["demo"].as_uri())
    assert not page.locator(".slider").is_visible()
    assert page.get_by_text("What should we do?").is_visible()
    assert page.locator("figure svg").count() >= 8


def test_the_slider_has_a_scale_speaks_its_threshold_and_survives_back(browser, pages):
    page = browser.new_page(viewport={"width": 390, "height": 900})
    page.goto(pages["demo"].as_uri())
    slider = page.get_by_label("Try another threshold")
    assert slider.get_attribute("aria-valuetext") == "0.85"
    ticks = [tick.bounding_box() for tick in page.locator(".ticks span").all()]
    assert len(ticks) >= 3
    assert all(left["x"] + left["width"] < right["x"] for left, right in pairwise(ticks))
    assert page.get_by_role("heading", name="With the threshold at 0.85").is_visible()

    page.locator(".ticks").scroll_into_view_if_needed()
    tick, track = page.locator(".ticks span").nth(1), slider.bounding_box()
    middle = tick.bounding_box()["x"] + tick.bounding_box()["width"] / 2
    page.mouse.click(middle, track["y"] + track["height"] / 2)
    assert slider.get_attribute("aria-valuetext") == tick.inner_text()

    page.goto(pages["index"].as_uri())
    page.go_back()
    values = json.loads(page.locator(".slider").get_attribute("data-values"))
    threshold = values[int(slider.input_value())]
    assert slider.get_attribute("aria-valuetext") == threshold
    assert page.locator(".slider output").inner_text().startswith(f"At {threshold},")


def test_a_report_sent_alone_has_no_dead_link_and_holds_its_correction(browser, pages, demo):
    page = browser.new_page()
    page.goto(Path(shutil.copy(pages["demo"], "alone.html")).resolve().as_uri())
    assert page.title() == "Confidence audit: demo · December 2026"
    contents = page.locator(".contents a").all()
    assert len(contents) == page.locator("a").count() - 1 >= 4
    for link in contents:
        heading = page.locator(f"{link.get_attribute('href')} + * h2").first
        assert heading.inner_text() == link.inner_text()
    with page.expect_download() as download:
        page.get_by_text("Download the correction").click()
    assert download.value.suggested_filename == "recalibration.json"
    assert json.loads(download.value.path().read_bytes()) == demo.json["remedy"]["map"]
    links = [link.get_object() for sheet in demo.pdf.pages for link in sheet.get("/Annots", [])]
    assert not [link for link in links if "/URI" in link.get("/A", {})]


def test_the_site_leads_from_the_index_through_the_months_and_back(browser, pages):
    page = browser.new_page()
    page.goto(pages["site"].as_uri())
    page.locator(".current .answer a").click()
    assert page.title().endswith("diciembre de 2026")
    page.get_by_role("link", name="Noviembre de 2026").click()
    assert page.title().endswith("noviembre de 2026")
    page.get_by_role("link", name="Todas las auditorías").click()
    assert page.url == pages["site"].as_uri()


def test_a_what_if_is_labelled_and_set_under_its_audit_on_a_phone(browser, pages):
    page = browser.new_page(viewport={"width": 390, "height": 900})
    page.goto(pages["index"].as_uri())
    real, what_if = page.locator("tbody th").all()[:2]
    assert "hipótesis" in what_if.inner_text()
    assert "«umbral» es 0,90" in what_if.inner_text()
    assert all(what_if.bounding_box()[axis] > real.bounding_box()[axis] for axis in "xy")


def test_critical_is_dark_where_backgrounds_are_not_printed(browser, pages):
    page = browser.new_page()
    page.goto(pages["demo"].as_uri())
    page.emulate_media(media="print")
    colour = page.locator(".tag.critical").first.evaluate("tag => getComputedStyle(tag).color")
    assert max(map(int, re.findall(r"\d+", colour))) < 128
    assert not page.locator(".contents").is_visible()
