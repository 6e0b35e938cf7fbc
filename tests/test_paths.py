"""Column names that reach into lists and into JSON held in text, in every kind of table."""

import json
import re
import shlex

import pandas as pd
import polars as pl
import pytest
from logs import CASES, asks, json_lines, question, saved
from support import figures, make_log

from calibreport import audit

LOG = make_log(60, overconfidence=0.1).with_columns(pl.col("ts").cast(pl.String))
NESTED = [
    {
        "meta": {"ids": [row["id"]], "tags": [{"key": "app.queue", "value": row["queue"]}]},
        "steps": [{"at": row["ts"], "content": json.dumps({"p": row["confidence"]})}],
        "checks": [{"name": "fluent", "ok": True}, {"name": "exact", "ok": row["correct"]}],
    }
    for row in LOG.to_dicts()
]
PATHS = {
    "id": "meta.ids.0",
    "time": "steps.-1.at",
    "confidence": "steps.0.content.p",
    "correct": "checks.exact.ok",
}


def written(name, write):
    write(name)
    return name


def as_json_text(records):
    def as_text(value):
        return value if isinstance(value, str) else json.dumps(value)

    return pl.DataFrame([{key: as_text(value) for key, value in r.items()} for r in records])


HOLDERS = {
    "JSON Lines": lambda records, name: json_lines(name, records),
    "JSON": lambda records, name: saved(name, json.dumps(records, indent=1)),
    "CSV": lambda records, name: written(name, as_json_text(records).write_csv),
    "CSV from pandas": lambda records, name: written(name, pd.DataFrame(records).to_csv),
    "Parquet": lambda records, name: written(name, pl.DataFrame(records).write_parquet),
    "pandas": lambda records, _: pd.DataFrame(records),
    "pandas from Arrow": lambda records, _: pl.DataFrame(records).to_pandas(),
    "records": lambda records, _: records,
}


@pytest.mark.parametrize("holder", HOLDERS)
def test_paths_give_the_flat_logs_figures(holder):
    hold = HOLDERS[holder]
    expected = figures(audit(LOG.filter(queue="billing")))
    result = audit(hold(NESTED, "log"), where="meta.tags.app.queue=billing", **PATHS)
    assert figures(result) | {"rows": None} == expected | {"rows": None}


@pytest.mark.parametrize("holder", ["JSON", "CSV", "Parquet"])
def test_paths_in_the_labels(holder):
    labels = HOLDERS[holder](NESTED, "labels")
    options = {"labels": labels, "label_id": "meta.ids.0", "correct": "checks.exact.ok"}
    assert figures(audit(LOG.drop("correct"), **options)) == figures(audit(LOG))


def test_an_annotation_export():
    result = audit(
        CASES / "annotation-export.json",
        confidence="predictions.0.score",
        predicted="predictions.0.result.0.value.choices.0",
        actual="annotations.0.result.topic.value.choices.0",
    )
    assert (result.ece, result.accuracy) == pytest.approx((0, 0.8))


def test_named_statistics():
    options = {"confidence": "stats.max_prob.mean", "correct": "stats.exact_match.mean"}
    result = audit(CASES / "named-stats.json", **options)
    assert (result.ece, result.accuracy) == pytest.approx((0, 0.8))


def test_responses_beside_another_systems_decisions():
    log = CASES / "jev-beside-another.jsonl"
    assert asks(question(log, actual="gold"), "--confidence probabilities", "--where")
    every = audit(log, confidence="probabilities", predicted="answer", actual="gold")
    assert (every.rows.labelled, every.ece) == pytest.approx((20, 0.095))
    assert audit(log, actual="gold", where="arm=vendor").rows.labelled == 10


@pytest.mark.parametrize(
    ("value", "path"),
    [
        ('```json\n{"p": 0.5}\n```', "p"),
        (json.dumps(json.dumps({"p": 0.5})), "p"),
        ('{"p": 0.5, "q": NaN}', "P"),
        ([{'a "b"': "\\\x01", "p": 0.5}], "0.p"),
        ([{"gen_ai.p": 0.5, "gen_ai": {"q": 1}}], "0.gen_ai.p"),
        ([{"key": "a.p", "value": {"doubleValue": 0.5}}], "a.p"),
        ([{"key": "a.p", "value": {"stringValue": "0.5"}}], "a.p.value.doubleValue"),
        ([{"key": "out.value", "value": {"stringValue": '{"p": 0.5}'}}], "out.value.p"),
        ([{"Type": {"Text": "TOTAL"}, "p": 0.5}], "total.p"),
        ([["a", 0.1], ["b", 0.5]], "b"),
        ([{"id": 6, "p": 0.1}, {"id": 7, "p": 0.5}], "id:7.p"),
    ],
)
def test_ways_into_a_value(value, path):
    log = json_lines("log.jsonl", [{"x": value, "correct": True}] * 2)
    assert audit(log, confidence=f"x.{path}").ece == 0.5


def test_class_probabilities_from_every_item_of_a_list():
    choices = [[["-1", "False"]] * 2, [["-2", "False"]] * 4]
    records = [{"resps": one, "p": {"a_pct": 0.5, "b_pct": 0.5}, "acc": 1} for one in choices]
    result = audit(records, probabilities="resps.*.0", scale="log", correct="acc")
    assert result.mean_confidence == pytest.approx((1 / 2 + 1 / 4) / 2)
    assert audit(records, probabilities="p.*_pct", correct="acc").mean_confidence == 0.5


def test_an_object_that_some_records_hold_as_text():
    records = [{"out": {"p": 0.5}, "correct": 1}, {"out": '{"p": 0.5}', "correct": 0}]
    assert audit(records, confidence="out.p").rows.labelled == 2


def test_an_outcome_in_damaged_text_is_not_pending():
    log = pl.DataFrame({"confidence": 0.5, "review": ['{"ok": true}', "{}", "", '{"ok": fal']})
    rows = audit(log, correct="review.ok").rows
    assert (rows.labelled, rows.pending, rows.rejected) == (1, 2, 1)


def test_outcomes_that_start_late_and_a_file_without_any():
    early = [{"confidence": 0.5, "checks": []}] * 6_000
    late = json_lines("late.jsonl", [*early, {"confidence": 0.5, "checks": [{"ok": 1}]}])
    none = json_lines("none.jsonl", [{"confidence": 0.25}] * 2)
    rows = audit([none, late], correct="checks.0.ok").rows
    assert (rows.labelled, rows.pending) == (1, 6_002)


@pytest.mark.parametrize(
    ("path", "parts"),
    [
        ("checks.exakt.ok", ["as far as 'checks'", "from 0 to 1", "Did you mean 'exact'"]),
        ("checks.5.ok", ["as far as 'checks'", "'fluent', 'exact'"]),
        ("checks.exact.okay", ["as far as 'checks.exact'", "'name', 'ok'"]),
        ("steps.0.content.q", ["as far as 'steps.0.content'", "the fields 'p'"]),
        ("steps.0.at.x", ["as far as 'steps.0.at'", "plain values"]),
    ],
)
def test_a_wrong_path_says_how_far_it_got(path, parts):
    assert asks(question(NESTED, **PATHS | {"correct": path}), *parts)


def test_a_wrong_path_in_the_labels_is_not_replaced_by_a_guess():
    labels = [{"id": "0000001", "correct": 1, "checks": [{"ok": 0}]}]
    assert "as far as 'checks.0'" in question(LOG, labels=labels, correct="checks.0.fine")


def test_an_ambiguous_name_is_asked_about_with_paths_that_work():
    stats = [
        {"name": {"name": "p", "split": split}, "mean": mean}
        for split, mean in [("valid", 0.25), ("test", 0.5)]
    ]
    log = json_lines("log.jsonl", [{"stats": stats, "correct": 1}] * 2)
    message = question(log, confidence="stats.p.mean")
    assert asks(message, "line 1", "'0.25', '0.5'")
    choices = shlex.split(re.search(r"Say which: (.*)\.$", message)[1])[::2]
    assert [audit(log, confidence=path).ece for path in choices] == [0.75, 0.5]
    assert audit(log, confidence="stats.p.1.mean").ece == 0.5
