"""Current against candidate: the figures, the pairing, the refusals and the report."""

import json
from pathlib import Path

import numpy as np
import polars as pl
import pypdf
import pytest
from scipy.special import expit
from support import real_log, refusal, report_folders, run, visible_text
from test_history import store

from calibreport import InputError, audit, compare
from calibreport.archive.comparisons import open_comparison
from calibreport.archive.folders import stored_audits
from calibreport.archive.reruns import choose_original
from calibreport.cli.rerun import Named
from calibreport.report.comparison.sections import ComparisonSections
from calibreport.report.index import rebuild_index

KEYS = [
    "current",
    "candidate",
    "paired",
    "choice",
    "matching_threshold",
    "coverage_gain",
    "coverage_gain_interval",
]


def two_models(rows=3000, advantage=1.0, seed=0):
    random = np.random.default_rng(seed)
    ease, luck = random.normal(2, 1.2, rows), random.random(rows)
    cases = {"id": np.arange(rows), "queue": random.choice(["a", "b", "<c>"], rows)}
    stated = [expit(ease + random.normal(more, 0.7, rows)).round(2) for more in (0, advantage)]
    return [pl.DataFrame(cases | {"confidence": p, "correct": luck < p}) for p in stated]


def headline(comparison):
    return {name: value for name, value in comparison.to_dict().items() if name in KEYS[2:]}


def test_the_figures_are_those_of_a_direct_count():
    old, new = two_models()
    result = compare(old, new, threshold=0.9)
    today = old.filter(pl.col("confidence") >= 0.9)

    def passed(threshold):
        return new.filter(pl.col("confidence") >= threshold)

    values = new["confidence"].unique()
    lowest = min(p for p in values if passed(p)["correct"].mean() >= today["correct"].mean())
    assert list(result.to_dict()) == KEYS
    assert (result.paired, result.choice, result.matching_threshold) == (True, "candidate", lowest)
    assert result.coverage_gain == pytest.approx((len(passed(lowest)) - len(today)) / len(old))
    assert 0 < result.coverage_gain_interval[0] < result.coverage_gain
    assert result.candidate.coverage == pytest.approx(len(passed(0.9)) / len(new))
    assert compare(new, old, threshold=0.9).choice == "current"

    # Neither the order of the rows, nor copies, nor labels in a file of their own move a figure.
    shuffled = pl.concat([new, new.head(500)]).sample(fraction=1, shuffle=True, seed=1)
    own = {"labels": new.select("id", "correct"), "repeats": "merge"}
    again = compare(old, shuffled.drop("correct"), threshold=0.9, candidate=own)
    assert headline(again) == headline(result)

    unpaired = compare(old.drop("id"), new.drop("id"), threshold=0.9)
    assert (unpaired.paired, unpaired.coverage_gain) == (False, result.coverage_gain)
    assert np.ptp(unpaired.coverage_gain_interval) > np.ptp(result.coverage_gain_interval)


def test_only_shared_cases_count_unless_they_are_few():
    old, new = two_models()
    result = compare(old.head(2500), new.tail(2800))
    assert (result.current.unshared, result.candidate.unshared) == (200, 500)
    assert headline(result) == headline(compare(old[200:2500], new[200:2500]))
    assert compare(old.head(1600), new.tail(1600)).candidate.pairing == "few_shared"


def test_a_rescaling_of_the_same_model_gains_nothing():
    old, _ = two_models()
    squeezed = 0.99 + old["confidence"] / 100
    result = compare(
        correct=old["correct"],
        threshold=0.9,
        current={"confidence": old["confidence"]},
        candidate={"confidence": squeezed},
    )
    assert (result.paired, result.choice) == (True, "too_close")
    assert (result.matching_threshold, result.coverage_gain) == (0.999, 0)


def test_a_model_does_not_beat_itself_by_a_better_threshold():
    log = pl.DataFrame(
        {"confidence": [0.99, 0.99, 0.8, 0.8], "correct": [1, 0, 1, 0], "n": [800, 200, 990, 10]}
    )
    result = compare(log, log.clone(), count="n", threshold=0.9)
    assert (result.coverage_gain, result.candidate.reason) == (0.5, "own_threshold")


def test_thresholds_by_group_do_not_decide_between_equal_models():
    log = two_models()[0].with_columns(pl.col("correct") & (pl.col("queue") != "a"))
    result = compare(log, log.clone(), threshold=0.85, threshold_for="queue=a:review")
    assert result.current.coverage == result.candidate.coverage
    assert (result.choice, result.candidate.reason) == ("too_close", "group_thresholds")


def test_fewer_errors_win_where_everything_goes_through():
    result = compare(*two_models(), threshold=0)
    assert (result.choice, result.coverage_gain) == ("candidate", 0)


def test_labels_that_follow_the_current_model_are_weighted_so_on_both_sides():
    random = np.random.default_rng(0)
    is_hard = random.random(8000) < 0.3
    correct = random.random(8000) < np.where(is_hard, 0.5, 0.95)
    label = np.where(is_hard | (random.random(8000) < 0.2), correct, np.nan)
    old, new = np.where(is_hard, 0.5, 0.95), np.full(8000, 0.9)
    result = compare(correct=label, current={"confidence": old}, candidate={"confidence": new})
    assert result.candidate.error_rate == pytest.approx(1 - correct.mean(), abs=0.015)


def test_days_without_labels_are_left_out_as_in_an_audit():
    day = pl.date(2026, 11, 1) + pl.duration(days=pl.col("id") // 50)
    label = pl.when(pl.col("id") < 2400).then("correct")
    old, new = (side.with_columns(label, ts=day) for side in two_models())
    current, routing = compare(current=old, candidate=new).current, audit(old).routing
    assert (current.coverage, current.error_rate) == (routing.coverage, routing.error_rate)


def test_copies_within_a_cluster_are_no_evidence():
    sides = two_models(150, advantage=0.5)
    copied = [
        pl.concat([side.rename({"id": "document"})] * 30).with_row_index("id") for side in sides
    ]
    result = compare(*copied)
    assert result.current.dependence.column == "document"
    assert result.choice == compare(*sides).choice == "too_close"
    assert compare(*copied, no_search=True).choice != "too_close"


def test_a_group_that_gets_worse_is_named_as_text():
    old, new = two_models(6000)
    is_spoilt = (pl.col("queue") == "<c>") & (pl.col("id") % 10 == 0)
    result = compare(old, new.with_columns(pl.col("correct") & ~is_spoilt), by="queue")
    assert [(one.value, one.harm) for one in result.candidate.worse_groups] == [
        ("<c>", "more_errors")
    ]
    assert "queue “&lt;c&gt;”" in ComparisonSections(result).segments().html

    sized = [side.with_columns(amount=pl.col("id") * 1.5) for side in (old, new)]
    is_spoilt = (pl.col("amount") < 800) & (pl.col("id") % 3 == 0)
    result = compare(sized[0], sized[1].with_columns(pl.col("correct") & ~is_spoilt), by="amount")
    assert [one.value for one in result.candidate.worse_groups] == ["under 1000"]


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        (pl.when(~pl.col("correct")).then("correct"), "labels_missing"),
        (pl.when(pl.col("confidence") < 0.85).then("correct"), "no_labels"),
    ],
)
def test_the_choice_is_withheld_without_labels_that_can_support_it(change, reason):
    result = compare(*(side.with_columns(change) for side in two_models()))
    assert (result.choice, result.candidate.reason) == ("too_close", reason)
    assert result.coverage_gain is result.matching_threshold is None
    assert "Too early to choose" in result._repr_html_()


def test_a_candidate_does_not_win_by_failing_on_its_errors():
    old, _ = two_models(advantage=0)
    failed = pl.when(pl.col("correct") | (pl.col("confidence") < 0.85)).then("confidence")
    result = compare(old.drop("id"), old.drop("id").with_columns(failed))
    assert (result.choice, result.candidate.reason) == ("too_close", "rows_left_out")


def test_shared_files_quote_no_filter_of_a_small_group():
    log = pl.concat(
        side.with_columns(team=pl.lit(name))
        for side, name in zip(two_models(8), ("ann", "bob"), strict=True)
    )
    report = ComparisonSections(compare(log, current="where=team=ann", candidate="where=team=bob"))
    shared = report.masthead().html + report.provenance().html + report.markdown()
    assert "team" in shared
    assert "=ann" not in shared and "bob" not in shared


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "only one side"),
        ({"candidate": "llm=o3"}, "write where=llm=VALUE"),
        ({"candidate": ["new.csv"]}, "must be NAME=VALUE"),
        ({"candidate": "lang=es"}, "share one report"),
        ({"candidate": "confidence=absent"}, "For the candidate side"),
        ({"candidate": "pass_below=0.1"}, "Only one side has --pass-below"),
    ],
)
def test_refusals(options, message):
    with pytest.raises(InputError, match=message):
        compare(two_models(50)[0], **options)


def test_two_language_models():
    result = compare(
        real_log("llm-stated-confidence.csv"),
        id=["qset", "question_id"],
        threshold=0.95,
        current="where=llm=gpt-4o",
        candidate="where=llm=o3-2025-04-16",
    )
    assert (result.choice, result.current.decisions) == ("candidate", 6442)
    assert (result.current.coverage, result.candidate.coverage) == pytest.approx(
        (0.534, 0.021), abs=0.001
    )
    at = {point.threshold: point.coverage for point in result.candidate.curves["threshold"]}
    assert result.matching_threshold <= 0.66 and at[result.matching_threshold] >= 0.793


def test_each_cut_off_is_matched_by_itself():
    random = np.random.default_rng(0)
    odds = random.normal(-3, 1.5, 8000)
    happened = random.random(8000) < expit(odds)
    old, new = expit(odds + random.normal(0, 2, 8000)), expit(odds)
    sides = {"current": {"probability": old}, "candidate": {"probability": new}}
    result = compare(outcome=happened, pass_below=0.02, flag_above=0.6, **sides)
    matched = result.candidate.matched
    assert (result.choice, result.matching_threshold) == ("candidate", None)
    assert happened[new < matched.pass_below].mean() <= happened[old < 0.02].mean()
    assert happened[new >= matched.flag_above].mean() >= happened[old >= 0.6].mean()
    assert matched.error_rate <= result.current.error_rate
    decided = (new < matched.pass_below) | (new >= matched.flag_above)
    assert matched.coverage == pytest.approx(decided.mean(), abs=0.001)


def test_the_command_files_a_report_that_is_no_history():
    for name, log in zip(("old.csv", "new.csv"), two_models(), strict=True):
        log.write_csv(name)
    Path("calibreport.toml").write_text('threshold = 0.9\nfail_on = "misleading"\n')
    done = run("compare", "old.csv", "new.csv", "--json", "--lang", "es")
    assert done.returncode == 0, done.stderr
    (folder,) = report_folders()
    assert json.loads(done.stdout) == compare("old.csv", "new.csv", threshold=0.9).to_dict()
    assert len(pypdf.PdfReader(next(folder.glob("*.pdf"))).pages) == 2
    assert "Cambie al candidato" in visible_text(next(folder.glob("*.html")).read_text("utf-8"))
    assert stored_audits(Path("reports")) == []

    index = rebuild_index(Path("reports"), None, Path("site"))
    assert "Cambie al candidato" in index.read_text("utf-8")
    assert sorted(path.suffix for path in Path("site", folder.name).iterdir()) == [".html", ".pdf"]
    assert "a log for each side" in refusal("rerun", folder, "other.csv")

    two_models(advantage=-1)[1].write_csv("new.csv")
    done = run("rerun", folder, "--threshold", "0.8", "--lang", "en")
    assert done.returncode == 0, done.stderr
    (what_if,) = set(report_folders()) - {folder}
    page = visible_text(next(what_if.glob("*.html")).read_text("utf-8"))
    for text in (page, (what_if / "summary.md").read_text("utf-8")):
        assert "It is a what-if" in text and "The input files have changed since." in text
    assert "what-if" in pypdf.PdfReader(next(what_if.glob("*.pdf"))).metadata.subject
    listed = visible_text(rebuild_index(Path("reports"), "en", None).read_text("utf-8"))
    assert "what-if Here the threshold is 0.80 (it was 0.90)." in listed
    assert choose_original([open_comparison(one) for one in (what_if, folder)]).folder == folder

    # A pattern that also matches an audit means the audit, though the shell lists that last.
    audit_folder = store(log="old.csv")
    named = Named.of(str(folder), [str(what_if), str(audit_folder), "other.csv"])
    assert named == ([audit_folder], [folder.resolve(), what_if.resolve()], ["other.csv"])
