"""The wrong decisions that went through: the audit's own, and safe to open."""

import csv
import json
import shutil
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from support import ROOT, make_log, run_here

from calibreport import InputError, audit, mistakes

LOG = make_log(1_000, overconfidence=0.1).with_columns(
    correct=pl.when(pl.int_range(1_000) % 7 > 0).then("correct"), n=pl.int_range(1_000) % 3
)
EVENTS = {"probability": "confidence", "outcome": "correct"}


def written(name):
    with Path(name).open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def test_they_are_the_logs_own_rows_surest_first():
    found = mistakes(LOG, threshold=0.9)
    wrong = LOG.filter(~pl.col("correct"), pl.col("confidence") >= 0.9)
    expected = wrong.sort("confidence", descending=True, maintain_order=True)
    assert len(found) > 20
    assert found.select(LOG.columns).equals(expected)


@pytest.mark.parametrize(
    "options",
    [
        {"month": "2026-12", "where": "queue=billing"},
        {"count": "n"},
        {"threshold_for": ["queue=billing:0.6", "queue=refunds:review"]},
        {"weight": "n", "route_on": "other"},
        EVENTS | {"threshold": 0.55},
        EVENTS | {"threshold": 0.55, "top_label": True},
        EVENTS | {"pass_below": 0.7, "flag_above": 0.9},
        EVENTS | {"pass_below": 0.7, "flag_above": 0.9, "settled_after": 0},
    ],
)
def test_they_number_the_audits_errors(options):
    log = pl.concat([LOG, LOG.head(300)]).with_columns(other=pl.col("confidence").sqrt())
    found = mistakes(log, **options)
    decisions = found["n"].sum() if "count" in options else len(found)
    assert decisions == audit(log, **options).routing.errors > 0
    assert found["id"].is_unique().all()


def test_joined_labels_and_several_files():
    log = LOG.drop("correct").with_columns(predicted=pl.lit("cat"))
    log.head(600).write_csv("a.csv")
    log.tail(400).with_columns(note=1).write_parquet("b.parquet")
    actual = pl.when("correct").then(pl.lit("cat")).otherwise(pl.lit("dog"))
    labels = LOG.drop_nulls().select("id", actual=actual)
    found = mistakes(["a.csv", "b.parquet"], labels=labels)
    assert sorted(found["id"]) == sorted(mistakes(LOG)["id"])
    assert set(found["audit_outcome"]) == {"dog"}
    assert set(found.select("audit_file", "note").rows()) == {("a.csv", None), ("b.parquet", "1")}
    first = found.filter(audit_file="a.csv").row(0, named=True)
    assert Path("a.csv").read_text().splitlines()[first["audit_line"] - 1].startswith(first["id"])


def test_arrays_items_and_nested_records():
    assert mistakes([0.9, 0.99, 0.5, 0.95], [0, 0, 0, 1])["audit_line"].to_list() == [2, 1]
    by_class = mistakes(np.array([[0.9, 0.1], [0.05, 0.95]]), ["a", "a"], classes=["a", "b"])
    assert by_class.select("audit_decision", "audit_outcome").rows() == [("b", "a")]
    fields = {name: {"confidence": 0.9, "correct": name != "total"} for name in ("day", "total")}
    record = {"id": "d1", "meta": {"note": 'a "b"\n'}, "fields": fields}
    Path("forms.jsonl").write_text(json.dumps(record))
    (item,) = mistakes("forms.jsonl", each="fields").rows(named=True)
    assert (item["id"], item["key"], item["meta.note"]) == ("d1", "total", 'a "b"\n')


def test_cells_stay_as_they_were_in_a_spreadsheet():
    cells = ["=1+1", " @x", "-2+3", "+34600", "007", "1234567890123456789", "12e5", "'q"]
    kept = ["-5", "-1.50", "1.50", "0.10", "a,b\nc"]
    log = pl.DataFrame({"=head": cells + kept, "confidence": "0.90", "correct": "no"})
    log.write_csv("log.csv")
    run_here("mistakes", "log.csv", "--out", "new/wrong.csv")
    rows = written("new/wrong.csv")
    assert [row["'=head"] for row in rows] == [f"'{cell}" for cell in cells] + kept
    assert rows[0]["confidence"] == "0.90"


def test_settings_apply_and_only_an_earlier_list_is_replaced(capsys):
    LOG.write_csv("log.csv")
    Path("calibreport.toml").write_text('log = "log.csv"\nthreshold = 0.95\n')
    run_here("mistakes", "--out", "wrong.csv")
    errors = audit(LOG, threshold=0.95).routing.errors
    assert len(written("wrong.csv")) == errors
    assert f"went through: {errors}." in capsys.readouterr().out
    run_here("mistakes", "--out", "wrong.csv", "--threshold", "1", "--where", "n=0")
    assert len(written("wrong.csv")) < errors
    assert sorted(path.name for path in Path().iterdir()) == [
        "calibreport.toml",
        "log.csv",
        "wrong.csv",
    ]


@pytest.mark.parametrize(
    ("log", "out", "message"),
    [
        ("logs/a.csv", "logs/a.csv", "part of the input"),
        ("logs", "logs/wrong.csv", "part of the input"),
        ("logs/*.csv", "logs/wrong.csv", "part of the input"),
        ("logs/a.csv", "notes.csv", "exists"),
        ("logs/a.csv", "wrong.xlsx", ".csv"),
        ("logs/a.csv", "reports/wrong.csv", "passed around"),
        ("logs/a.csv", "old/wrong.csv", "passed around"),
        ("logs/a.csv", "old/run/more/wrong.csv", "passed around"),
        ("logs/a.csv", "site/run/wrong.csv", "passed around"),
    ],
)
def test_it_writes_nowhere_that_is_read_or_shared(log, out, message):
    shutil.copytree(ROOT / "tests" / "format-1", "old/run")
    for folder in ("logs", "site"):
        Path(folder).mkdir()
    shutil.copy(ROOT / "templates" / "index.html.j2", "site/index.html")
    LOG.write_csv("logs/a.csv")
    Path("notes.csv").write_text("mine")
    before = {path: path.stat().st_mtime_ns for path in Path().rglob("*")}
    with pytest.raises(InputError, match=message):
        run_here("mistakes", log, "--out", out)
    assert {path: path.stat().st_mtime_ns for path in Path().rglob("*")} == before


def test_a_log_without_outcomes_is_not_called_faultless():
    with pytest.raises(InputError, match="has an outcome yet"):
        mistakes(LOG.with_columns(correct=pl.lit(None, pl.Boolean)))
