"""Compiled templates are kept between runs, and a bad cache changes no report."""

from pathlib import Path

import pytest
from support import make_log

from calibreport import Report, audit
from calibreport.report import template_cache


@pytest.fixture(scope="module")
def audited():
    return audit(make_log(300))


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.setattr(template_cache, "user_cache_dir", lambda *_: str(tmp_path / "cache"))
    return tmp_path / "cache"


def masthead(results):
    return Report(results).masthead().html


@pytest.mark.parametrize("kept_bytes", [0, 20, 200])
def test_a_torn_entry_is_compiled_again(audited, cache, kept_bytes):
    first = masthead(audited)
    entries = {entry: entry.read_bytes() for entry in cache.iterdir()}
    assert entries
    for entry, content in entries.items():
        entry.write_bytes(content[:kept_bytes])
    assert masthead(audited) == first
    assert all(entry.stat().st_size > kept_bytes for entry in entries)


def test_it_is_not_needed(audited, cache, monkeypatch):
    def no_home(*_):
        raise RuntimeError("could not determine the home directory")

    cache.write_text("No folder can be made here.")
    first = masthead(audited)
    monkeypatch.setattr(template_cache, "user_cache_dir", no_home)
    assert masthead(audited) == first
    assert "Confidence audit" in first


@pytest.mark.usefixtures("cache")
def test_an_edit_of_an_own_template_shows_at_once():
    own = Path("own/sections/masthead.html.j2")
    own.parent.mkdir(parents=True)
    results = audit(make_log(300), template="own")
    for text in ("<p>First</p>", "<p>Other</p>"):
        own.write_text(text)
        assert text in masthead(results)
