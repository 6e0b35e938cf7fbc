"""Shared files quote a cell only from a column that the user named, and only for large groups.

The logs hold canaries: values that spell where they come from, and that nothing else contains.
"""

import json
import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st
from support import SECTIONS, audited, make_log, real_log, visible_text

from calibreport import Report, audit, findings
from calibreport.analysis.finding import Action
from calibreport.findings import for_sharing
from calibreport.findings.rule import Observation, rule
from calibreport.frozen import frozen
from calibreport.grades import Severity
from calibreport.origin import Origin
from calibreport.report.terminal import terminal_summary

CLASS = "canary-class"


def canary_log(agents, never_predicted=0):
    """A sound log, and an agent for each (decisions, checked, is_overconfident) who is far off."""
    random = np.random.default_rng(0)
    stated = random.choice([0.7, 0.9, 0.97], 400)
    rows = [("main", p, "a" if random.random() < p else "b") for p in stated]
    for number, (decisions, checked, is_overconfident) in enumerate(agents):
        name = f"canary-agent{number}-of-{decisions}"
        stated, truth = (0.999, "b") if is_overconfident else (0.001, "a")
        rows += [(name, stated, truth if at < checked else None) for at in range(decisions)]
    rows += [("main", 0.5, CLASS)] * never_predicted + [("main", 0.9, "b")] * 2
    log = pl.DataFrame(rows, ["agent", "confidence", "actual"], orient="row")
    number = pl.int_range(len(rows))
    return log.with_columns(
        predicted=pl.when(number < len(rows) - 2).then(pl.lit("a")).otherwise(pl.lit("b")),
        id=pl.format("canary-id{}", number),
        channel=pl.format("canary-channel{}", number % 2),
    )


def canaries(text):
    return set(re.findall(r"canary-[\w-]+", text))


def shared(result, sections=SECTIONS):
    """All that the kernel makes for shared files, and all that it lets their templates see."""
    report = Report(result)
    seen_by_templates = report._jinja.globals
    parts = [getattr(report, name)().html for name in sections]
    parts += [report.markdown(), json.dumps(report.page_data())]
    parts += [repr(vars(seen_by_templates["audit"])), repr(seen_by_templates["options"])]
    return " ".join(parts)


@settings(max_examples=20, phases=[Phase.generate])
@given(
    agents=st.lists(st.tuples(st.integers(2, 14), st.integers(2, 14), st.booleans()), max_size=4),
    never_predicted=st.sampled_from([0, 9, 70]),
    options=st.fixed_dictionaries(
        {},
        optional={
            "by": st.sampled_from(["agent", "actual"]),
            "actual": st.just("actual"),
            "threshold": st.just(0.85),
            "lang": st.just("es"),
        },
    ),
)
def test_exactly_the_large_groups_of_named_columns_are_quoted(agents, never_predicted, options):
    log = canary_log(agents, never_predicted)
    result = audit(log, **options)
    named = {options[name] for name in ("by", "actual") if name in options}
    large = {
        value
        for column in named
        for value, count in log[column].drop_nulls().value_counts().rows()
        if count >= 10
    }
    in_json = canaries(json.dumps(result.to_dict()))
    assert canaries(shared(result)) == in_json & large
    # Withholding changes words, and nothing else.
    before, after = (
        [(one.code, one.severity, one.calls_for) for one in results.findings]
        for results in (result, for_sharing(result))
    )
    assert before == after


@pytest.mark.parametrize(("decisions", "is_named"), [(3, False), (9, False), (10, True)])
def test_an_agent_whose_few_decisions_were_all_wrong(decisions, is_named):
    result = audit(canary_log([(decisions, decisions, True)]), by="agent", threshold=0.85)
    name = f"agent “canary-agent0-of-{decisions}”"
    report = Report(result)
    assert (f"For {name}" if is_named else "For one value of agent") in report.markdown()
    segments = report.segments().html
    assert segments.count("Reliability diagram") == segments.count('class="marked"') == is_named
    assert "1 of 2 groups is clearly off" in segments
    findings = json.dumps(result.to_dict()["findings"], ensure_ascii=False)
    for text in (terminal_summary(result), findings):
        assert name in text
    for text in (terminal_summary(result), segments):
        assert text.count("no group of fewer than 10") == (0 if is_named else 1)


def test_two_small_groups_that_cancel():
    result = audit(canary_log([(9, 9, True), (9, 9, False)]), by="agent")
    sentence = "overconfident for one value of agent and underconfident for another value."
    assert sentence in Report(result).markdown()


@pytest.mark.parametrize("is_in_labels_file", [False, True])
def test_a_class_is_quoted_once_its_column_is_named(is_in_labels_file):
    log, options = canary_log([], never_predicted=70), {}
    if is_in_labels_file:
        log.select("id", "actual").write_csv("labels.csv")
        log, options = log.drop("actual"), {"labels": "labels.csv"}
    guessed = audit(log, **options)
    assert "One of the true classes is never predicted" in Report(guessed).markdown()
    assert not canaries(shared(guessed, ["summary"]))
    for text in (terminal_summary(guessed), json.dumps(guessed.to_dict()["findings"])):
        assert CLASS in text
        assert "name its column: --actual " in text
    named = audit(log, actual="actual", **options)
    assert CLASS in Report(named).summary().html
    assert "--actual" not in terminal_summary(named)


def test_a_class_of_nine_decisions_is_not_quoted_however_small_the_log():
    log = {"confidence": [0.9] * 20, "predicted": ["a"] * 20, "actual": ["a"] * 11 + [CLASS] * 9}
    assert not canaries(shared(audit(log, actual="actual"), ["summary", "findings"]))


def test_a_segment_of_a_column_that_nobody_named():
    result = audit(canary_log([(14, 14, True)]), by="agent")
    unasked = replace(result, parameters=replace(result.parameters, by=()))
    assert not canaries(shared(unasked))
    assert "name its column: --by agent." in findings.find(unasked)[0].text


def test_a_responses_question_and_model_are_always_shown():
    answer = {"type": "noul", "noul": 0.99}
    calls = [
        {"id": at, "model": f"canary-model{at}", "answers": {f"canary-question{at}": answer}}
        for at in range(3)
    ]
    Path("calls.jsonl").write_text("\n".join(map(json.dumps, calls)))
    result = audit("calls.jsonl")
    assert len(canaries(shared(result, ["routing"]))) == 6
    assert for_sharing(result).to_dict() == result.to_dict()


def test_a_careless_new_field_and_finding_leak_nothing(monkeypatch):
    @frozen
    class Grown(Origin):
        examples: list[tuple[str, int]] = ()
        counts: dict[str, int] | None = None
        anything: object = None

    @rule(rank=0)
    def careless(results, _):
        return Observation(Severity.INFO, str(results.origin), Action("", ""), details="canary-d")

    monkeypatch.setattr(findings, "RULES", [careless])
    result = audit(make_log())
    cells = {"examples": [("canary-a", 1)], "counts": {"canary-b": 2}, "anything": {"canary-c"}}
    result = replace(result, origin=Grown(**vars(result.origin), **cells))
    assert len(canaries(findings.find(result)[0].text)) == 4
    screened = for_sharing(result)
    assert "examples=[('…', 1)]" in screened.findings[0].text
    assert not canaries(repr(vars(screened)))


@pytest.mark.parametrize("source", ["synthetic", "responses"])
def test_an_audit_with_nothing_private_loses_nothing(source, log):
    """If this fails on a new field that never holds a cell, declare it in privacy.py."""
    if source == "synthetic":
        log.write_text(log.read_text() + "a,line,that,is,too,long\n")
        result = audit(log, by="queue", month="2026-12", where="queue=billing")
    else:
        result = audit(
            real_log("jev/triage/predictions.jsonl"),
            labels=real_log("jev/triage/cases.jsonl"),
            levels="urgency=low,normal,high,unknown",
        )
        assert result.service
    assert for_sharing(result).to_dict() == result.to_dict()


def test_no_shared_file_holds_a_private_value_whatever_the_page_template_asks_for():
    canary_log([(7, 7, True)], never_predicted=70).write_csv("log.csv")
    Path("page.j2").write_text(
        '{% extends "calibreport/report.html.j2" %}'
        "{% block footer %}<h2>{{ audit.findings[0].text }}</h2>"
        "<p hidden>{{ audit }} {{ page }} {{ nb }} {{ resources }}</p>{% endblock %}"
    )
    written = audited("audit", "log.csv", "--by", "agent", "--template", "page.j2")
    summary = (written.folder / "summary.md").read_text(encoding="utf-8")
    index = Path("reports/index.html").read_text(encoding="utf-8")
    pdf = [*written.pdf_pages, str(written.pdf.outline), str(written.pdf.metadata)]
    assert not canaries(" ".join([written.html, summary, index, *pdf]))
    assert "one value of agent" in written.pdf_pages[0]
    stored = (written.folder / "audit.json").read_text(encoding="utf-8")
    assert canaries(stored) == {CLASS, "canary-agent0-of-7"}


def test_a_filter_that_leaves_a_few_decisions_is_not_quoted_nor_by_a_rerun():
    canary_log([(3, 3, True), (4, 4, True), (12, 12, True)]).write_csv("log.csv")
    few, others, many = (f"agent=canary-agent{at}-of-{n}" for at, n in enumerate((3, 4, 12)))
    first = audited("audit", "log.csv", "--where", few, "--format", "html")
    assert "one value of agent · 3 decisions" in first.text
    assert not canaries(first.html)

    def masthead(where):
        rerun = audit("log.csv", where=where, format="html", rerun_of=first.folder)
        return visible_text(Report(rerun).masthead().html)

    assert "filter is agent=… (it was agent=…)" in masthead(others)
    assert f"filter is {many} (it was agent=…)" in masthead(many)


@pytest.mark.parametrize("by", [(), "agent"])
def test_each_of_several_filter_values_needs_a_large_group_of_its_own(by):
    few, many = "canary-agent0-of-3", "canary-agent1-of-12"
    log = canary_log([(3, 3, True), (12, 12, True)])
    result = audit(log, where=[f"agent={few}", f"agent={many}"], by=by)
    assert canaries(shared(result)) == ({many} if by else set())


@pytest.mark.parametrize("log", ["tickets", "tickets/customer=canary-a"])
def test_neither_a_partition_s_value_nor_a_local_path_is_shared(log):
    for seed, customer in enumerate(("canary-a", "canary-b")):
        folder = Path("tickets", f"customer={customer}")
        folder.mkdir(parents=True)
        rows = make_log(seed=seed).write_csv()
        (folder / "part-0.csv").write_text(rows + "a,line,that,is,too,long\n")
    Path("tickets/_customer=canary-c.bak").mkdir()
    text = shared(audit(Path(log).absolute(), out=Path("reports").absolute()))
    assert "part-0.csv" in text
    assert not canaries(text)
    assert str(Path.cwd()) not in text
