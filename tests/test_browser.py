"""The pages in real Chromium, which is looked for on PATH or in the CHROMIUM variable."""

import os
import shutil

import polars as pl
import pytest
from support import audited, make_log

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
    return {
        "demo": next(demo.folder.glob("*.html")),
        "awkward": next(awkward.folder.glob("*.html")),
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
