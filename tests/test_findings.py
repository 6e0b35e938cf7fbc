"""How findings are declared, ordered and grouped."""

from dataclasses import replace
from datetime import date

import pytest
from support import codes, groups, make_log

from calibreport import Report, audit
from calibreport.analysis.finding import Action, Doubt, Placement
from calibreport.findings import RULES, find
from calibreport.findings.answer import answer
from calibreport.findings.grouping import grouped
from calibreport.findings.rule import Observation, rule
from calibreport.grades import Severity
from calibreport.report.first_page import split_findings
from calibreport.wording import Wording

ENGLISH = Wording("en")
ACT = Action("act", "Act.")


@pytest.fixture(scope="module")
def sound():
    return audit(*groups((0.9, 900, 100)))


def made(results, severity=Severity.WARNING, text="Bad.", action=ACT, condition=None, **properties):
    """The finding of a rule that always fires."""

    @rule(rank=1, **properties)
    def example(results, _):
        return Observation(severity, text, action, condition)

    return example.apply(results, ENGLISH)


def test_no_two_rules_share_a_code_or_a_rank():
    assert len({one.code for one in RULES}) == len({one.rank for one in RULES}) == len(RULES) > 30


def test_a_finding_reads_as_in_the_json(sound):
    finding = made(sound, condition="Since May:")
    expected = {
        "code": "example",
        "severity": "warning",
        "text": "Since May: Bad.",
        "action": "Act.",
    }
    assert replace(sound, findings=[finding]).to_dict()["findings"] == [expected]
    assert all(finding[name] == getattr(finding, name) == expected[name] for name in expected)


def test_findings_are_grouped_by_their_actions_key_not_its_words(sound):
    actions = [
        Action("raise", "Raise it."),
        Action("other", "Raise it."),
        Action("raise", "Súbalo."),
    ]
    findings = [made(sound, text=f"{at}.", action=action) for at, action in enumerate(actions)]
    assert [group.text for group in grouped(findings)] == ["0. 2.", "1."]


def test_a_condition_is_said_once_and_a_colon_is_no_condition(sound):
    supposed = [made(sound, text=text, rests_on_threshold=True) for text in ("A.", "B.")]
    (group,) = grouped(supposed)
    assert (group.severity, group.text) == ("info", "If the threshold were 0.85: A. B.")
    (group,) = grouped([made(sound, text=text) for text in ("For x = a: A.", "For x = a: B.")])
    assert group.text == "For x = a: A. For x = a: B."
    (group,) = grouped([made(sound), *supposed])
    assert group.text == "Bad. If the threshold were 0.85: A. B."


@pytest.mark.parametrize(
    ("severity", "doubt", "text", "tone"),
    [
        (Severity.CRITICAL, Doubt.NONE, "Yes.", "well_calibrated"),
        (Severity.INFO, Doubt.APPROVED_DECISIONS, "Yes.", "well_calibrated"),
        (Severity.WARNING, Doubt.SOME_DECISIONS, "Not everywhere", "needs_attention"),
        (Severity.CRITICAL, Doubt.APPROVED_DECISIONS, "Not for the decisions", "misleading"),
    ],
)
def test_a_new_rule_reaches_the_answer_by_its_doubt(sound, severity, doubt, text, tone):
    found = answer(replace(sound, findings=[made(sound, severity, doubt=doubt)]), ENGLISH)
    assert (found.text[: len(text)], found.tone) == (text, tone)


def test_a_new_rule_reaches_the_first_page_by_its_placement(sound):
    def on_first_page(*findings):
        first, _ = split_findings(replace(sound, findings=list(findings)))
        return [group.text[:4] for group in first]

    three = [made(sound, text=key, action=Action(key, "Act.")) for key in "ABC"]
    assert on_first_page(*three, made(sound)) == ["A", "B", "C"]
    assert on_first_page(*three, made(sound, placement=Placement.ALWAYS)) == ["A", "B", "Bad."]
    assert on_first_page(made(sound, placement=Placement.NOT_AS_NOTE)) == ["Bad."]
    assert on_first_page(made(sound, Severity.INFO, placement=Placement.NOT_AS_NOTE)) == []


def test_the_date_comes_from_the_results():
    results = audit(make_log(), month="2026-12")
    for day, is_running in ((date(2026, 12, 31), True), (date(2027, 1, 1), False)):
        dated = replace(results, today=day)
        assert ("incomplete_month" in codes(replace(dated, findings=find(dated)))) == is_running
        assert f"Audited on {ENGLISH.day(day)}" in Report(dated).masthead().html
