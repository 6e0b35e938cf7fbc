"""Late labels, repeated rows, the recorder, and the loop through a review sheet."""

import csv
import json
import subprocess
import sys
from datetime import UTC, datetime
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from logs import question
from support import codes, figures, make_log, refusal, run

from calibreport import InputError, Recorder, audit
from calibreport.cli.sample import write_sample
from calibreport.log.decisions.stable_hash import stable_hash
from calibreport.options.parameters import Parameters


def table(name, text):
    Path(name).write_text(text.replace(" ", "\n"))
    return name


def test_a_join_gives_the_audit_of_the_joined_log():
    log = make_log().with_columns(correct=pl.when(pl.int_range(600) % 3 > 0).then("correct"))
    log.drop("correct").write_csv("log.csv")
    log.select(ticket_ref_id="id", correct="correct").reverse().write_excel("labels.xlsx")
    joined = audit("log.csv", labels="labels.xlsx")
    assert figures(joined) == figures(audit(log))
    assert (joined.origin.labels.matched, joined.rows.pending) == (400, 200)


def test_ids_are_text_and_orphans_are_reported():
    log = table("log.csv", "id,confidence 007,0.9 8,0.9")
    result = audit(log, labels=table("labels.csv", "id,correct 7,1 8,0 ,1"))
    assert (result.rows.labelled, result.accuracy) == (1, 0)
    assert vars(result.origin.labels) == {"matched": 1, "orphan": 1, "unreadable": 1}
    with pytest.raises(InputError, match=r"'7'.*'007'"):
        audit(log, labels=table("labels.csv", "id,correct 7,1"))


def test_whole_float_ids_of_a_dataframe_match():
    log = pl.DataFrame({"id": [7.0, None], "confidence": 0.9})
    assert audit(log, labels=table("labels.csv", "id,correct 7,1")).rows.labelled == 1


def test_the_latest_label_wins_and_otherwise_contradictions_are_rejected():
    log = table("log.csv", "id,confidence,correct a,0.9, b,0.9, c,0.9,0 d,0.9,")
    timed = audit(
        log, labels=table("timed.csv", "id,correct,ts a,1,2026-12-02 a,0,2026-12-01 c,1,2026-12-01")
    )
    assert (timed.rows.labelled, timed.accuracy) == (2, 1)
    untimed = audit(log, labels=table("untimed.csv", "id,correct a,1 a,0 b,1 b,yes c,1"))
    assert (untimed.rows.read, untimed.rows.labelled, untimed.rows.rejected) == (4, 1, 2)
    assert untimed.origin.left_out[0].reason == "contradiction"


def test_a_true_class_serves_every_model_but_right_or_wrong_does_not():
    log = table("log.csv", "id,model,predicted,confidence 1,a,cat,0.9 1,b,dog,0.9 2,a,cat,0.9")
    classes = audit(log, labels=table("classes.csv", "id,label 1,cat"))
    assert (classes.rows.labelled, classes.accuracy) == (2, 0.5)
    vague = audit(log, labels=table("vague.csv", "id,correct 1,1 2,1"))
    assert (vague.rows.labelled, vague.rows.rejected) == (1, 2)
    exact = audit(
        log,
        labels=[table("exact.csv", "id,model,correct 1,b,0"), table("more.csv", "id,actual 2,cat")],
    )
    assert (exact.rows.labelled, exact.rows.pending, exact.accuracy) == (2, 1, 0.5)


def test_a_label_column_that_may_mean_two_things_is_a_question():
    log, labels = table("log.csv", "id,confidence 1,0.9"), table("labels.csv", "id,label 1,1")
    with pytest.raises(InputError, match="--correct"):
        audit(log, labels=labels)
    assert audit(log, labels=labels, correct="label").accuracy == 1


def test_overlapping_exports_count_once():
    log = make_log()
    log.head(400).with_columns(
        correct=pl.when(pl.int_range(400) < 300).then("correct"), exported=1
    ).write_csv("a.csv")
    log.slice(200).with_columns(exported=2).write_parquet("b.parquet")
    result, clean = audit(["a.csv", "b.parquet"], by="queue"), audit(log, by="queue")
    assert (result.rows.read, result.rows.duplicate, result.rows.pending) == (800, 200, 0)
    assert figures(result) | {"rows": None} == figures(clean) | {"rows": None}


def test_one_id_may_carry_several_decisions():
    rows = audit(
        table(
            "log.csv", "id,task,confidence,correct 1,a,0.9,1 1,b,0.9,0 1,b,0.9,0 ,a,0.9,1 ,a,0.9,1"
        )
    ).rows
    assert (rows.labelled, rows.duplicate, rows.rejected) == (5, 0, 0)


def test_suspect_labels_can_be_set_aside():
    log = table("log.csv", "id,confidence,correct 1,0.9,0 2,0.9,0 3,0.9,")
    result = audit(log, labels=table("labels.csv", "id,correct 3,1"), labels_only=True)
    assert (result.rows.labelled, result.accuracy) == (1, 1)


def test_with_no_labels_it_reports_what_is_known():
    result = audit(log := make_log().drop("correct"))
    assert (result.verdict, result.ece, result.accuracy) == ("inconclusive", None, None)
    assert result.routing.coverage == pytest.approx((log["confidence"] >= 0.85).mean())
    assert result.mean_confidence == pytest.approx(log["confidence"].mean())
    assert "no_labels" in codes(result)


def test_the_recorder_is_read_with_no_flags_and_survives_a_torn_line():
    recorder = Recorder("logs/decisions.jsonl")
    first = recorder.decision(confidence=np.float32(0.9), predicted="cat", queue="pets")
    with Path(recorder.path).open("a") as file:
        file.write('{"calibreport":"decision/1","id":"torn","confid')
    recorder.decision(7, 0.8, queue="pets")
    recorder.decision("007", 0.8, queue="pets")
    recorder.outcome(first, actual="dog", time=datetime(2026, 1, 1, tzinfo=UTC))
    recorder.outcome(first, actual="cat")
    Recorder("logs/later.jsonl").outcome(7, False)
    result = audit("logs", by="queue")
    assert (result.rows.read, result.rows.labelled, result.rows.pending, result.rows.rejected) == (
        4,
        2,
        1,
        1,
    )
    assert result.accuracy == 0.5


def test_the_recorder_is_light_and_safe_across_processes():
    script = """if True:
        import sys
        from calibreport import Recorder
        recorder = Recorder("log.jsonl")
        for _ in range(200):
            recorder.outcome(recorder.decision(confidence=0.9, note="x" * 9000), True)
        assert not {"numpy", "polars", "matplotlib", "jinja2"} & set(sys.modules)
    """
    writers = [subprocess.Popen([sys.executable, "-c", script]) for _ in range(4)]
    assert [writer.wait() for writer in writers] == [0] * 4
    rows = audit("log.jsonl").rows
    assert rows.read == rows.labelled == 800


def read_sheet(path):
    with Path(path).open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def write_sheet(path, rows, **dialect):
    with Path(path).open("w", encoding="utf-8", newline="") as file:
        writer = csv.DictWriter(file, rows[0], **dialect)
        writer.writeheader()
        writer.writerows(rows)


def test_the_loop_from_recording_to_a_verdict():
    recorder, truth = Recorder("log.jsonl"), {}
    for decision_id, _, _, confidence, correct in make_log(4_000, overconfidence=0.2).rows():
        truth[recorder.decision(decision_id, confidence)] = correct
        if confidence < 0.6:
            recorder.outcome(decision_id, correct)
    before = json.loads(run("check", "log.jsonl", "--json").stdout)
    assert before["verdict"] == "inconclusive"

    assert (
        run(
            "sample", "log.jsonl", "--size", before["labels_needed"], "--out", "sheet.csv"
        ).returncode
        == 0
    )
    rows = read_sheet("sheet.csv")
    assert len(rows) == before["labels_needed"]
    assert {row["correct"] for row in rows} == {""}
    # As a spreadsheet would save it: the ids have lost their leading zeros.
    filled = [
        row | {"correct": "yes" if truth[row["id"]] else "no", "id": int(row["id"])} for row in rows
    ]
    write_sheet("sheet.csv", filled, delimiter=";")

    after = json.loads(run("check", "log.jsonl", "--labels", "sheet.csv", "--json").stdout)
    assert after["rows"]["labelled"] == before["rows"]["labelled"] + len(rows)
    assert after["verdict"] == "misleading"
    assert after["ece_interval"][0] < 0.2 < after["ece_interval"][1]
    assert "exists" in refusal("sample", "log.jsonl", "--size", 5, "--out", "sheet.csv")


def test_a_sample_goes_where_labels_are_scarce_whatever_the_row_order():
    is_labelled = (
        pl.int_range(5_000) % pl.when(pl.col("confidence") < 0.85).then(2).otherwise(50) == 0
    )
    log = make_log(5_000).with_columns(correct=pl.when(is_labelled).then("correct"))
    for name, frame in (("a", log), ("b", log.reverse())):
        frame.write_csv(f"{name}.csv")
        run("sample", f"{name}.csv", "--size", 200, "--out", f"{name}-sheet.csv")
    rows = read_sheet("a-sheet.csv")
    assert rows == read_sheet("b-sheet.csv")
    assert min(float(row["stated"]) for row in rows) >= 0.85
    assert {row["id"] for row in rows} <= set(log.filter(pl.col("correct").is_null())["id"])


def test_a_sample_is_the_same_in_every_release():
    """The rows need no library to make, so only a change to the draw can change the result."""
    rows = " ".join(f"ticket-{number},0.{50 + number % 50}" for number in range(1_000))
    write_sample(Parameters(log=(table("log.csv", f"id,confidence {rows}"),)), 5, Path("sheet.csv"))
    drawn = [int(row["id"].removeprefix("ticket-")) for row in read_sheet("sheet.csv")]
    assert drawn == [529, 441, 421, 363, 204]


def test_a_tie_in_the_draw_is_broken_whatever_the_row_order():
    rows = [f"1,{task},0.9" for task in "abcdef"]
    for name, order in (("a", rows), ("b", rows[::-1])):
        log = table(f"{name}.csv", " ".join(["id,task,confidence", *order]))
        write_sample(Parameters(log=(log,), by=("task",)), 2, Path(f"{name}-sheet.csv"))
    assert len(read_sheet("a-sheet.csv")) == 2
    assert read_sheet("a-sheet.csv") == read_sheet("b-sheet.csv")


def test_the_stable_hash_depends_on_a_row_s_own_content_and_on_all_of_it():
    texts = ["", "\0", "é", "12345678" + "abcdefgh", "abcdefgh" + "12345678"]
    texts += ["x" * length for length in range(1, 20)]
    rows = pl.DataFrame({"text": texts * 2, "number": [0] * len(texts) + [-1] * len(texts)})
    hashes = stable_hash(rows)
    assert hashes.n_unique() == len(rows)
    assert hashes.to_list() == [stable_hash(row).item() for row in rows.iter_slices(1)]
    assert stable_hash(rows.clear()).is_empty()


def test_a_sample_asks_about_a_label_column_as_the_audit_does():
    rows = [f"{at},0.{at % 9 + 1},{int(at % 9 > 3)},{int(at % 9 > 2)}" for at in range(200)]
    log = table("log.csv", " ".join(["id,probability,label,reviewed", *rows, "open,0.5,,"]))
    with pytest.raises(InputError, match="own answer") as asked:
        audit(log)
    with pytest.raises(InputError) as asked_again:
        write_sample(Parameters(log=(log,)), 1, Path("sheet.csv"))
    assert str(asked_again.value) == str(asked.value)


def test_a_sheet_holds_no_formula_and_still_joins():
    table("log.csv", "id,question,queue,confidence =1+1,@q,-x,0.9 =1+1,+r,-x,0.9")
    run("sample", "log.csv", "--size", 9, "--by", "queue", "--out", "sheet.csv")
    rows = read_sheet("sheet.csv")
    assert not [
        cell for row in rows for cell in row.values() if cell.startswith(("=", "+", "-", "@"))
    ]
    write_sheet("sheet.csv", [row | {"correct": row["question"] == "'@q"} for row in rows])
    result = audit("log.csv", labels="sheet.csv", by="queue")
    assert (result.rows.labelled, result.accuracy) == (2, 0.5)


@pytest.mark.parametrize(
    "later",
    [
        "id,confidence,correct 1,0.9123,1",
        "id,confidence,correct 1.0,0.912345,1",
        "id,model,confidence,correct 1,m,0.912345,1",
    ],
)
def test_a_repeat_is_one_in_another_exports_spelling(later):
    first = table("a.csv", "row,id,confidence,correct 1,1,0.912345,1 2,1,0.912345,1")
    rows = audit([first, table("b.csv", later)]).rows
    assert (rows.labelled, rows.duplicate) == (1, 2)


def test_decisions_at_different_times_or_under_anothers_id_are_not_repeats():
    tickets = audit(
        table(
            "log.csv",
            "ticket_id,ts,confidence,correct 1,2026-12-01T09:00,0.9,1 1,2026-12-01T10:00,0.9,0",
        )
    )
    assert (tickets.rows.labelled, tickets.origin.sharing_ids) == (2, 2)
    assert (
        audit(
            table("log.jsonl", '{"user":{"id":7},"confidence":0.9,"correct":1} ' * 3)
        ).rows.labelled
        == 3
    )


def test_no_sheet_is_written_that_could_not_be_joined_back():
    table("log.csv", "id,task,confidence 1,a,0.9 1,b,0.7")
    assert "--by" in refusal("sample", "log.csv", "--size", 1, "--out", "sheet.csv")
    run("sample", "log.csv", "--size", 2, "--out", "sheet.csv", "--by", "task")
    write_sheet("sheet.csv", [row | {"correct": 1} for row in read_sheet("sheet.csv")])
    assert audit("log.csv", labels="sheet.csv", by="task").rows.labelled == 2


def test_a_misspelt_name_does_not_fall_back_to_a_usual_one():
    log = table("log.csv", "id,confidence a,0.9 b,0.8")
    labels = table("labels.csv", "id,correct,human_ok a,1,0 b,1,0")
    assert "Did you mean 'human_ok'" in question(log, labels=labels, correct="humn_ok")
