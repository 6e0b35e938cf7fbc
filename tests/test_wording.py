"""Numbers and dates in a locale, and the phrases that no figures can turn into nonsense."""

import re
import shutil
from pathlib import Path

import pytest
from babel.messages.pofile import read_po
from hypothesis import given
from hypothesis import strategies as st
from support import make_log, visible_text

from calibreport import Report, audit, languages, wording
from calibreport.options.parameters import OPTIONS
from calibreport.report.terminal import terminal_summary
from calibreport.resources import LOCALES
from calibreport.wording import Wording

ENGLISH = Wording("en")


@pytest.mark.parametrize(
    ("lang", "expected"),
    [
        ("en", "85% 0.25% 0.90 1,234,567 3 Dec"),
        ("es", "85 % 0,25 % 0,90 1.234.567 3 dic"),
        ("es_MX", "85% 0.25% 0.90 1,234,567 3 dic"),
        ("en_US", "85% 0.25% 0.90 1,234,567 Dec 3"),
        ("hi", "85% 0.25% 0.90 12,34,567 3 दिस॰"),
        ("tr", "%85 %0,25 0,90 1.234.567 3 Ara"),
    ],
)
def test_figures_follow_the_locale(lang, expected):
    words = Wording(lang)
    figures = [
        words.percent(0.85),
        words.stated_percent(0.0025),
        words.threshold(0.9),
        words.count(1_234_567),
        words.day("2026-12-03", "d MMM"),
    ]
    assert " ".join(figures).split() == expected.split()


def test_a_locale_takes_its_own_words_then_its_languages_then_english(monkeypatch):
    shutil.copy(LOCALES / "es.po", "es.po")
    own = 'msgid "Critical"\nmsgstr "Grave"\n\n'
    own += 'msgid "{n} warning"\nmsgid_plural "{n} warnings"\nmsgstr[0] ""\nmsgstr[1] ""\n'
    for name in ("es_AR", "pt_BR"):
        Path(f"{name}.po").write_text(own)
    monkeypatch.setattr(languages, "LOCALES", Path.cwd())
    monkeypatch.setattr(wording, "_catalogue", wording._catalogue.__wrapped__)

    def said(lang):
        words = Wording(OPTIONS["lang"].parse(lang))
        return words.tag, words("Critical"), words.ngettext("{n} warning", "{n} warnings", 2)

    assert said("es-ar") == ("es-AR", "Grave", "2 avisos")
    assert said("es-MX") == ("es-MX", "Crítico", "2 avisos")
    assert said("pt_BR") == ("pt-BR", "Grave", "2 warnings")
    assert said("de") == ("en", "Critical", "2 warnings")


def test_the_terminal_says_when_a_locale_has_no_words():
    assert "no catalogue" in terminal_summary(audit(make_log(), lang="de_CH"))
    assert "no catalogue" not in terminal_summary(audit(make_log(), lang="en_GB"))


def test_spanish_sources_have_no_option_names_or_decimal_points():
    report = Report(audit(make_log(), lang="es", threshold=0.9, target_error=0.025))
    sources = visible_text(report.provenance().html)
    assert "umbral = 0,90 · tasa de fallos objetivo = 2,5 %" in sources
    assert not re.search("threshold|target_error|time =", sources)


def test_spanish_never_says_what_happens_for_what_goes_through():
    with (LOCALES / "es.po").open("rb") as file:
        assert not [one.id for one in read_po(file) if "lo que pasa" in str(one.string).lower()]


@given(st.floats(0, 1), st.floats(0, 12))
def test_no_range_runs_from_a_value_to_itself(low, narrowness):
    bounds = low, min(low + 10**-narrowness, 1)
    for text in (ENGLISH.percent_range(bounds), ENGLISH.decimal_range(bounds, 2)):
        ends = text.split(" to ")
        assert len(set(ends)) == len(ends)


def test_a_narrow_range_gets_a_digit_or_becomes_one_value():
    assert ENGLISH.decimal_range((0.958, 0.962), 2) == "0.958 to 0.962"
    assert ENGLISH.between("0.96", "0.96") == "0.96"


@given(st.integers(1, 10**9), st.floats(0.9, 1))
def test_a_rough_part_is_never_more_than_its_whole(whole, share):
    shown = int(ENGLISH.rough_count(whole * share, of=whole).replace(",", ""))
    assert shown <= whole
    assert shown == pytest.approx(whole * share, rel=0.05, abs=0.5)


def test_a_rough_part_takes_only_the_digits_that_it_needs():
    assert ENGLISH.rough_count(397_700, of=398_484) == "398,000"
    assert ENGLISH.rough_count(123_456, of=398_484) == "120,000"


def test_a_range_that_misses_the_stated_value_is_not_put_down_to_chance():
    # 65 of 100 at 0.75 is outside the likely range, and short of a finding.
    result = audit([0.75] * 100 + [0.85] * 100, [1] * 65 + [0] * 35 + [1] * 84 + [0] * 16)
    text = visible_text(Report(result).calibration().html)
    assert re.search(r"75% 65% \d+% to 7[0-4]% possibly off .* 85% 84% .* may be chance", text)
