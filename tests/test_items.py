"""--each: a decision for each item of a record."""

import json

import numpy as np
import polars as pl
import pytest
from logs import asks, json_lines, question, saved
from test_paths import HOLDERS

from calibreport import Parameters, audit
from calibreport.cli.sample import write_sample

FIELDS = ["total", "vendor", "date"]


def documents(count=20, *, as_object=True, labelled=True):
    """Each field states 0.8. Every fifth is wrong."""
    records = []
    for number in range(count):
        items = {name: {"confidence": 0.8, "text": f"{name} {number}"} for name in FIELDS}
        for at, item in enumerate(items.values() if labelled else ()):
            item["correct"] = (3 * number + at) % 5 > 0
        fields = items if as_object else list(items.values())
        records.append({"id": f"d{number}", "date": "2026-12-01", "fields": fields})
    return records


def truths(records):
    """The true text of each field of the labelled documents."""
    return {
        record["id"]: {
            name: item["text"] if item["correct"] else "other"
            for name, item in record["fields"].items()
        }
        for record in records
    }


def assert_whole(result, labelled=60):
    assert (result.rows.labelled, result.ece, result.accuracy) == pytest.approx((labelled, 0, 0.8))


@pytest.mark.parametrize("as_object", [True, False])
@pytest.mark.parametrize("holder", ["JSON Lines", "CSV", "Parquet", "pandas from Arrow"])
def test_items_inherit_and_empty_records_are_counted(holder, as_object):
    records = [*documents(as_object=as_object), {"id": "e", "date": "2026-12-02", "fields": None}]
    result = audit(HOLDERS[holder](records, "log"), each="fields", month="2026-12", by="key")
    assert_whole(result)
    assert [(one.reason, one.n) for one in result.origin.left_out] == [("no_items", 1)]
    assert (result.rows.skipped, result.origin.sharing_ids) == (1, 0)
    assert {one.value for one in result.segments} == set(FIELDS if as_object else "012")


@pytest.mark.parametrize("options", [{}, {"repeats": "merge"}, {"id": ["id", "confidence"]}])
def test_items_that_look_alike_all_count_and_a_repeated_record_counts_once(options):
    records = documents(as_object=False)
    result = audit([*records, records[0]], each="fields", **options)
    assert_whole(result)
    assert result.rows.duplicate == 3


def test_items_with_ids_of_their_own_are_copies_in_any_record():
    spans = [{"id": f"s{n}", "confidence": 0.5 + n / 100, "correct": n % 2} for n in range(40)]
    result = audit([{"spans": spans[:25]}, {"spans": spans[20:]}], each="spans")
    assert (result.rows.labelled, result.rows.duplicate) == (40, 5)


LABELS = {
    "by key": lambda id, own: [{"id": id, "key": k, "actual": v} for k, v in own.items()],
    "by field": lambda id, own: [{"id": id, "field": k, "actual": v} for k, v in own.items()],
    "a column each": lambda id, own: [{"id": id, **own}],
    "an object": lambda id, own: [{"id": id, "actual": own}],
    "like the log": lambda id, own: [
        {"id": id, "fields": {k: {"actual": v} for k, v in own.items()}},
        {"id": "empty", "fields": {}},
    ],
}


@pytest.mark.parametrize("form", LABELS)
def test_labels_find_their_items(form):
    labels = [row for id, own in truths(documents()).items() for row in LABELS[form](id, own)]
    result = audit(documents(labelled=False), each="fields", predicted="text", labels=labels)
    assert_whole(result)
    assert (result.origin.labels.orphan, result.origin.labels.unreadable) == (0, 0)


@pytest.mark.parametrize("holder", ["records", "Parquet"])
def test_the_truth_as_an_object_of_the_record(holder):
    true = truths(documents())
    records = [record | {"gold": true[record["id"]]} for record in documents(labelled=False)]
    log = HOLDERS[holder](records, "log")
    assert_whole(audit(log, each="fields", predicted="fields.text", actual="gold"))


def test_a_review_sheet_comes_back_to_its_items(tmp_path):
    log = json_lines("log.jsonl", documents(as_object=False, labelled=False))
    write_sample(Parameters.of({"log": log, "each": "fields"}), 10, tmp_path / "sheet.csv")
    pl.read_csv("sheet.csv").with_columns(correct=pl.lit("yes")).write_csv("done.csv")
    rows = audit(log, each="fields", labels="done.csv").rows
    assert (rows.labelled, rows.pending) == (10, 50)


def test_a_folder_of_documents_with_labels_by_file():
    for record in documents(labelled=False):
        pages = [{"docType": "invoice", "confidence": 1, "fields": record["fields"]}]
        saved(f"docs/{record['id']}.json", json.dumps({"result": {"documents": pages}}, indent=1))
    saved("docs/failed.json", '{"error": {"code": 500}}')
    unsure = {"confidence": 1, "fields": {"total": {"text": "?"}}}
    saved("docs/odd.json", json.dumps({"result": {"documents": [unsure, {"fields": {}}]}}))
    labels = [row for id, own in truths(documents()).items() for row in LABELS["by key"](id, own)]
    options = {"each": "result.documents.fields", "predicted": "text", "by": "docType"}
    result = audit("docs", labels=labels, id=["file", "key"], label_id=["id", "key"], **options)
    assert_whole(result)
    # The field without a confidence does not borrow its document's.
    assert (result.rows.skipped, result.rows.rejected) == (2, 1)


@pytest.mark.parametrize(
    ("value", "options"),
    [
        ([0.5, 0.5], {"each": "x", "confidence": "value"}),
        ([["a", 0.5], ["b", 0.5]], {"each": "x", "confidence": "value.1"}),
        ([[{"p": 0.5}], [{"p": 0.5}]], {"each": "x.*", "confidence": "p"}),
        ({"a": [{"p": 0.5}], "b": [{"p": 0.5}]}, {"each": "x.*", "confidence": "x.*.p"}),
        ([{"y": [{"p": 0.5}] * 2}, {"y": [{"p": 1}]}], {"each": "x.0.y", "confidence": "p"}),
        ([{"p": 0.5, "y": [{"p": 1}] * 2}], {"each": "x.y", "confidence": "x.p"}),
        ([{"p": 1}] * 2, {"each": "x", "confidence": "record.p"}),
        ([{"type": t, "p": p} for t, p in zip("aab", [0.5, 0.5, 1], strict=True)], {"each": "x.a"}),
    ],
)
def test_ways_to_items(value, options):
    result = audit([{"x": value, "p": 0.5, "correct": 1}], **{"confidence": "p"} | options)
    assert (result.rows.read, result.ece) == (2, 0.5)


def test_the_records_confidence_is_not_guessed_for_items_with_a_score():
    records = [{"confidence": 1, "fields": [{"score": 0.5, "correct": 1}]}]
    assert asks(question(records, each="fields"), "--confidence score", "--confidence confidence")


def shaken(records, size, shared):
    random = np.random.default_rng(0)
    for _ in range(records):
        right = (random.random(1 if shared else size) < 0.8) & np.ones(size, bool)
        yield {"fields": [{"confidence": 0.8, "correct": one} for one in right.tolist()]}


def test_the_record_is_the_cluster():
    def dependence(records, each="fields"):
        return audit(records, each=each).dependence

    found = dependence([*shaken(100, 8, shared=True)])
    assert (found.column, found.design_effect) == ("record", pytest.approx(8, rel=0.2))
    assert dependence([*shaken(100, 8, shared=False)]) is None
    assert dependence([*shaken(4, 50, shared=False)]).design_effect == 50
    assert dependence([*shaken(1, 200, shared=False)]) is None
    assert dependence([{"docs": [*shaken(100, 8, shared=True)]}], "docs.fields").column == "docs"


@pytest.mark.parametrize("write", [list, json.dumps])
def test_a_field_that_only_a_few_items_have(write):
    unlabelled = [{"fields": write([{"confidence": 0.5}] * 4)}] * 300
    records = [*unlabelled, {"fields": write([{"confidence": 0.5, "correct": 1}])}, *unlabelled]
    assert audit(json_lines("log.jsonl", records), each="fields").rows.labelled == 1


def test_a_wrong_path_to_items():
    records = [{"result": {"docs": [{"fields": [{"confidence": 1}], "pages": 2}]}}]
    assert "Did you mean 'result'" in question(records, each="results")
    assert asks(question(records, each="result.docs.field"), "'result.docs'", "'fields', 'pages'")
    assert "plain values" in question(records, each="result.docs.pages")


def test_items_in_damaged_text_are_rejected_and_not_skipped():
    texts = ['[{"confidence": 1, "correct": 1}]', '[{"confidence": 1, "corr']
    rows = audit(pl.DataFrame({"fields": texts}), each="fields").rows
    assert (rows.labelled, rows.rejected) == (1, 1)


def test_files_with_one_name_do_not_share_a_label():
    for batch in ("nov", "dec"):
        document = {"fields": {"total": {"text": batch, "confidence": 0.9}}}
        saved(f"forms/batch={batch}/inv.json", json.dumps(document))
    labels = saved("typed.csv", "batch,file,total\nnov,inv,nov\ndec,inv,dec\n")
    options = {"each": "fields", "predicted": "text", "labels": labels}
    assert asks(question("forms", id="file", **options), "the same id", "'inv'", "--id batch")
    result = audit("forms", id=["batch", "file"], **options)
    assert (result.rows.labelled, result.accuracy) == (2, 1)


def test_a_confidence_for_each_field_suggests_each():
    assert asks(question(json_lines("log.jsonl", documents())), "give --each fields.")
