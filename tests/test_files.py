"""Files as people save them give the audit of a clean one, or a message that names the cause."""

import csv
import gzip
import hashlib
import io
import json
import os
from datetime import datetime, timedelta, timezone
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
import xlsxwriter
from hypothesis import given
from hypothesis import strategies as st
from support import codes, figures, make_log

from calibreport import InputError, RunError, audit
from calibreport.log import batches, reading
from calibreport.log.sources import decoding

LOG = make_log(120)
TEXT = LOG.write_csv(datetime_format="%Y-%m-%dT%H:%M:%SZ")
RECORDS = json.loads(LOG.with_columns(pl.col("ts").cast(pl.String)).write_json())
OPTIONS = {"month": "2026-12", "by": "queue"}


def saved(content, name="log"):
    Path(name).write_bytes(content.encode() if isinstance(content, str) else content)
    return name


def written(write):
    write(buffer := io.BytesIO())
    return buffer.getvalue()


def with_times(spell):
    return LOG.with_columns(ts=pl.Series([spell(time) for time in LOG["ts"]])).write_csv()


def with_outcomes(right, wrong):
    return LOG.with_columns(
        correct=pl.when("correct").then(pl.lit(right)).otherwise(pl.lit(wrong))
    ).write_csv()


def workbook(buffer, *sheets):
    with xlsxwriter.Workbook(buffer) as book:
        book.add_worksheet("Notes").write(0, 0, "Exported for the audit")
        for name in sheets or ["Log"]:
            sheet = book.add_worksheet(name)
            sheet.write(0, 0, "Decisions")
            LOG.write_excel(book, sheet, position="B3")


def utc(time):
    return time.replace(tzinfo=timezone(timedelta(0)))


FORMS = {
    "tabs": lambda: TEXT.replace(",", "\t"),
    "semicolons and decimal commas": lambda: TEXT.replace(",", ";").replace(".", ","),
    "gzip": lambda: gzip.compress(TEXT.encode()),
    "BOM and CRLF": lambda: TEXT.replace("\n", "\r\n").encode("utf-8-sig"),
    "CR": lambda: TEXT.replace("\n", "\r"),
    "UTF-16": lambda: TEXT.encode("utf-16"),
    "Windows-1252": lambda: with_outcomes("Sí", "No").encode("cp1252"),
    "decomposed accents": lambda: TEXT.replace("ñ", "n\u0303", 5),
    "title and empty rows": lambda: (
        "Export, December\n\n" + TEXT.replace("\n", "\n,,,,\n  \n", 3) + "\n\n"
    ),
    "joined exports": lambda: LOG.head(50).write_csv() + LOG.slice(50).write_csv(),
    "Spanish header": lambda: TEXT.replace(
        "id,ts,queue,confidence,correct", "ID,Fecha ,QUEUE,Confianza,Correcto"
    ),
    "spaces and quotes": lambda: LOG.write_csv(quote_style="always").replace(",", ", "),
    "percentages": lambda: LOG.with_columns(
        confidence=pl.format("{} %", (pl.col("confidence") * 100).round(1))
    ).write_csv(),
    "VERDADERO": lambda: with_outcomes("VERDADERO", "FALSO"),
    "1.0": lambda: with_outcomes("1.0", "0.0"),
    "offsets": lambda: with_times(
        lambda time: utc(time).astimezone(timezone(timedelta(hours=-11.5))).isoformat()
    ),
    "Python's logging": lambda: with_times(lambda time: f"{time:%Y-%m-%d %H:%M:%S},123"),
    "basic ISO": lambda: with_times(lambda time: f"{time:%Y%m%dT%H%M%SZ}"),
    "pandas JSON": lambda: pd.DataFrame(RECORDS).to_json(),
    "epoch seconds": lambda: with_times(lambda time: int(utc(time).timestamp())),
    "epoch milliseconds": lambda: with_times(lambda time: int(utc(time).timestamp() * 1000)),
    "day first": lambda: with_times(lambda time: f"{time:%d/%m/%Y %H:%M}"),
    "month first": lambda: with_times(lambda time: f"{time.month}/{time.day}/{time:%y %I:%M %p}"),
    "month names": lambda: with_times(lambda time: f"{time:%B %d, %Y}"),
    "Spanish months": lambda: with_times(
        lambda time: f"{time.day} de {'noviembre' if time.month == 11 else 'dic'} de 2026"
    ),
    "mixed times": lambda: with_times(
        lambda time: f"{time:%Y%m%d}" if time.second % 2 else f"{time:%d.%m.%Y}"
    ),
    "JSON Lines": lambda: "\n\n".join(map(json.dumps, RECORDS)),
    "JSON array": lambda: json.dumps(RECORDS, indent=2),
    "wrapped array": lambda: json.dumps({"count": 120, "data": RECORDS}),
    "nested JSON": lambda: "\n".join(
        json.dumps({"result": record, "score": float("nan")}) for record in RECORDS
    ),
    "Parquet": lambda: written(LOG.write_parquet),
    "nested gzipped Parquet": lambda: gzip.compress(
        written(LOG.select(row=pl.struct(pl.all())).write_parquet)
    ),
    "Excel": lambda: written(workbook),
}


@pytest.mark.parametrize("form", FORMS)
def test_same_audit_from_every_form(form):
    path = saved(FORMS[form]())
    result = audit(path, **OPTIONS)
    assert figures(result) == figures(audit(LOG, **OPTIONS))
    assert result.origin.inputs[0].sha256 == hashlib.sha256(Path(path).read_bytes()).hexdigest()


def test_same_audit_from_every_frame():
    expected = figures(audit(LOG, **OPTIONS))
    frame = pd.read_csv(
        saved(TEXT), parse_dates=["ts"], dtype={"correct": "boolean", "queue": "category"}
    )
    for data in (frame, frame.astype(object), LOG.lazy(), LOG.to_dict(as_series=False)):
        assert figures(audit(data, **OPTIONS)) == expected
    frame.loc[0, "correct"] = pd.NA
    assert audit(frame).rows.pending == 1


def test_many_files_a_folder_or_a_pattern():
    Path("x[1]").mkdir()
    parts = [
        saved(LOG.head(60).write_csv(), "x[1]/a.csv"),
        saved(LOG.slice(60).write_ndjson(), "x[1]/b.jsonl"),
    ]
    for log in (parts, "x[1]", "x[1]/*", [*parts, "./x[1]/a.csv"]):
        assert figures(audit(log, **OPTIONS)) == figures(audit(LOG, **OPTIONS))


def test_batch_and_block_edges_change_nothing(monkeypatch):
    log = make_log(3_000).with_columns(note=pl.lit('two\n"lines", quoted'))
    path = saved(pl.concat([log, log.head(100)]).write_csv())
    expected = figures(audit(path, **OPTIONS))
    monkeypatch.setattr(decoding.Text.blocks, "__defaults__", (10_000,))
    monkeypatch.setattr(batches, "BATCH_ROWS", 400)
    assert figures(audit(path, **OPTIONS)) == expected


def test_outcomes_that_start_late_in_a_json_log_are_found():
    lines = ['{"id": 1, "confidence": 0.5}'.replace("1", str(at)) for at in range(1_000)]
    assert (
        audit(
            saved(
                "\n".join([*lines, '{"id": "x", "confidence": 0.9, "review": {"Correct": true}}'])
            )
        ).rows.labelled
        == 1
    )


def test_other_encodings_by_name():
    result = audit(
        saved("confidence,correct,city\n0.9,1,Москва\n".encode("cp1251")),
        by="city",
        encoding="cp1251",
    )
    assert result.segments[0].value == "Москва"


def test_grouped_thousands_follow_the_decimal_mark():
    for text in ('confidence,correct,n\n0.9,1,"1,200"\n', "confidence;correct;n\n0,9;1;1.200\n"):
        assert audit(saved(text), count="n").rows.labelled == 1_200


def test_classes_are_compared_as_people_mean_them():
    rows = "Spam,spam \n3,3.0\nyes,true\nnone,none\na,b\n007,7\na,\na,N/A\n".splitlines()
    result = audit(saved("predicted,actual,confidence\n" + "".join(f"{row},0.9\n" for row in rows)))
    assert (result.rows.labelled, result.rows.pending, result.routing.errors) == (6, 2, 2)


def test_rows_are_accounted_for_with_their_lines():
    rows = [
        '0.9,1,"two\nlines"',
        "0.8,",
        "",
        "high,1",
        "1.2,1",
        "0.7,maybe",
        "0,85,1,x",
        *["0.9,1"] * 100,
    ]
    result = audit(saved("Title\nconfidence,correct,note\n" + "\n".join(rows)))
    assert vars(result.rows) == {
        "read": 106,
        "labelled": 101,
        "pending": 1,
        "rejected": 4,
        "duplicate": 0,
        "outside": 0,
        "skipped": 0,
    }
    lines = {entry.reason: entry.places[0][1] for entry in result.origin.left_out}
    assert lines == {"bad_confidence": 7, "out_of_range": 8, "bad_outcome": 9, "extra_fields": 10}


def test_the_run_stops_past_three_rows_and_five_percent():
    def log(bad, good):
        return saved("confidence,correct\n" + "x,1\n" * bad + "0.9,1\n" * good)

    assert audit(log(3, 1)).rows.rejected == 3
    assert audit(log(5, 95)).rows.rejected == 5
    with pytest.raises(InputError, match=r"(?s)6 of 100 rows.*log line 2.*--max-rejected"):
        audit(log(6, 94))
    assert audit("log", max_rejected=0.1).rows.rejected == 6


def test_only_the_extract_and_undatable_rows_count_as_rejected():
    path = saved(
        "date,confidence,correct\n"
        + "2026-11-01,x,1\n" * 50
        + "2026-12-01,0.9,1\n" * 9
        + "soon,0.9,1\n"
    )
    rows = audit(path, month="2026-12").rows
    assert (rows.outside, rows.labelled, rows.rejected) == (50, 9, 1)


def test_dates_that_could_go_either_way():
    path = saved("date,confidence,correct\n01/02/2026,0.9,1\n01/03/2026,0.9,1\n")
    with pytest.raises(InputError, match=r"01/02/2026.*--date-format"):
        audit(path, month="2026-01")
    for date_format, month, rows in (
        ("mdy", "2026-01", 2),
        ("dmy", "2026-02", 1),
        ("%m/%d/%Y", "2026-01", 2),
    ):
        assert audit(path, month=month, date_format=date_format).rows.labelled == rows
    whole = audit(path)
    assert (whole.rows.labelled, whole.periods, "ambiguous_dates" in codes(whole)) == (2, [], True)


HEADER = "confidence,correct\n"
REFUSALS = {
    "percent scale": (HEADER + "85,1\n" * 9, "--scale 100"),
    "ten-point scale": (HEADER + "8,1\n" * 9, "--scale 10\\."),
    "no confidence": ("p,correct\n0.9,1\n", "'p', 'correct'.*--confidence"),
    "no outcome": ("confidence,was_it\n0.9,1\n", "'was_it'.*--correct"),
    "two candidates": ("ts,date," + HEADER + "1,1,0.9,1\n", "'ts', 'date'.*--time"),
    "same name twice": ("confidence," + HEADER + "0.1,0.9,1\n", "Rename"),
    "classes coded differently": (
        "predicted,label,confidence\ncat,1,0.9\ndog,0,0.9\n",
        "coded differently",
    ),
    "one class coded differently": (
        "predicted,actual,confidence\n" + "1,1,0.9\n0,-1,0.9\n" * 10,
        "coded differently",
    ),
    "outcomes under two names": (
        '{"confidence": 1, "correct": 1}\n{"confidence": 1, "review": {"correct": 0}}',
        "several",
    ),
    "swallowed rows": (
        'confidence\tcorrect\tnote\n0.9\t1\t"hi\n0.8\t0\tx\n0.7\t0\tno"\n',
        "line 2.*next rows",
    ),
    "Jev as a table": ("id,answers.queue.confidence\n1,0.9\n", "JSON Lines"),
    "empty": ("", "is empty"),
    "header only": (HEADER, "no decisions"),
    "open quote": (HEADER + '0.9,1\n0.9,"1\n0.8,1\n', "line 3"),
    "binary": (b"\x89PNG\x00\x00\x01\x02" * 9, "not a log|no confidence column"),
    "truncated gzip": (gzip.compress(TEXT.encode())[:-20], "truncated"),
    "truncated Parquet": (written(LOG.write_parquet)[:-20], "truncated"),
    "truncated workbook": (written(workbook)[:-200], "damaged"),
    "truncated JSON": (json.dumps(RECORDS)[:-20], "not valid JSON"),
    "two sheets": (written(lambda buffer: workbook(buffer, "A", "B")), "'A', 'B'.*--sheet"),
    "long line": (HEADER + "0.9," + "1" * (decoding.MAX_LINE_BYTES + 1), "16 MB"),
    "deep JSON": (
        '{"confidence": 1, "correct": 1}\n{"x": ' + "[" * 99_999 + "]" * 99_999 + "}\n",
        "1,024 levels",
    ),
}


@pytest.mark.parametrize("case", REFUSALS)
def test_refusals_name_the_cause(case):
    content, message = REFUSALS[case]
    with pytest.raises(InputError, match=message):
        audit(saved(content))


def test_scale():
    assert audit(saved(HEADER + "85,1\n85%,1\n"), scale=100).mean_confidence == 0.85


def test_a_log_that_grows_is_fingerprinted_as_it_was_counted(monkeypatch):
    path = Path(
        saved(TEXT + TEXT.splitlines()[1] + "\n")
    )  # A repeated row makes for a second pass.
    revised, counted = reading.revised, path.read_bytes()

    def append_between_passes(plan, evidence):
        with path.open("a") as file:
            file.write(f"{os.urandom(4).hex()},2026-12-01,billing,0.5,true\n")
        return revised(plan, evidence)

    monkeypatch.setattr(reading, "revised", append_between_passes)
    result = audit(path)
    assert (result.rows.read, result.origin.inputs[0].bytes) == (121, len(counted))
    assert result.origin.inputs[0].sha256 == hashlib.sha256(counted).hexdigest()


def test_json_that_is_replaced_after_the_first_look_is_counted_whole(monkeypatch):
    path, plan_for_tables = Path("log.jsonl"), reading.plan_for_tables
    make_log().head(50).write_ndjson(path)

    def replace_and_plan(*arguments):
        make_log().write_ndjson(path)
        return plan_for_tables(*arguments)

    monkeypatch.setattr(reading, "plan_for_tables", replace_and_plan)
    result = audit(path)
    assert result.rows.read == len(make_log())
    assert result.origin.inputs[0].sha256 == hashlib.sha256(path.read_bytes()).hexdigest()


@given(
    st.lists(
        st.tuples(
            st.floats(0, 1),
            st.booleans(),
            st.text(st.characters(codec="utf-8", exclude_characters="\0"), max_size=8),
        ),
        min_size=1,
        max_size=20,
    ),
    st.sampled_from(",;\t|"),
    st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
)
def test_any_text_beside_the_numbers_is_harmless(rows, separator, quoting):
    table = io.StringIO()
    csv.writer(table, delimiter=separator, quoting=quoting).writerows(
        [("confidence", "correct", "note"), *rows]
    )
    result = audit(saved(table.getvalue()))
    assert result.rows.labelled == result.rows.read == len(rows)
    assert result.brier == pytest.approx(np.mean([(p - y) ** 2 for p, y, _ in rows]), abs=1e-9)


SEEDS = {
    name: FORMS[name]()
    for name in (
        "tabs",
        "gzip",
        "UTF-16",
        "day first",
        "JSON Lines",
        "JSON array",
        "Parquet",
        "Excel",
    )
}


@pytest.mark.parametrize("form", SEEDS)
@given(
    st.floats(0, 1),
    st.integers(0, 30),
    st.binary(max_size=6) | st.sampled_from([b'"', b"\n", b"{", b"\r", b","]),
)
def test_damage_gives_an_audit_or_a_clean_error(form, place, removed, inserted):
    content = SEEDS[form].encode() if isinstance(SEEDS[form], str) else SEEDS[form]
    at = int(place * len(content))
    try:
        rows = vars(audit(saved(content[:at] + inserted + content[at + removed :])).rows).copy()
    except InputError as error:
        assert "log" in str(error)
    else:
        assert rows.pop("read") == sum(rows.values())
        assert min(rows.values()) >= 0


@pytest.mark.parametrize(
    ("zone", "month", "first", "last"),
    [
        ("UTC", "2026-03", "2026-03-01T00:00:00Z", "2026-03-31T23:59:59Z"),
        ("Europe/Madrid", "2026-03", "2026-02-28T23:00:00Z", "2026-03-31T21:59:59Z"),
        ("America/New_York", "2026-11", "2026-11-01T04:00:00Z", "2026-12-01T04:59:59Z"),
        ("Pacific/Auckland", "2026-04", "2026-03-31T11:00:00Z", "2026-04-30T11:59:59Z"),
        ("Asia/Kolkata", "2026-12", "2026-11-30T18:30:00Z", "2026-12-31T18:29:59Z"),
    ],
)
def test_month_edges_across_zones_and_daylight_saving(zone, month, first, last):
    start, end, second = (
        datetime.fromisoformat(first),
        datetime.fromisoformat(last),
        timedelta(seconds=1),
    )
    instants = [start - second, start, end, end + second]
    for times in (
        instants,
        [f"{time:%Y-%m-%dT%H:%M:%SZ}" for time in instants],
        [time.timestamp() for time in instants],
    ):
        log = pl.DataFrame({"ts": times, "confidence": 0.9, "correct": [0, 1, 1, 0]})
        result = audit(log, month=month, timezone=zone)
        assert (result.rows.labelled, result.accuracy) == (2, 1)


def test_a_time_without_a_zone_is_local_and_until_is_inclusive():
    times = ["2026-03-28 23:59", "2026-03-29 02:30", "2026-03-31 23:59", "2026-04-01"]
    result = audit(
        [0.9] * 4,
        [0, 1, 1, 0],
        time=times,
        since="2026-03-29",
        until="2026-03-31",
        timezone="Europe/Madrid",
    )
    assert (result.rows.labelled, result.accuracy) == (2, 1)


def test_a_year_that_comes_first_is_a_question():
    path = saved(with_times(lambda time: f"{time:%y/%m/%d}"))
    with pytest.raises(InputError, match="ymd"):
        audit(path, **OPTIONS)
    assert figures(audit(path, date_format="ymd", **OPTIONS)) == figures(audit(LOG, **OPTIONS))


def test_a_true_class_that_is_never_predicted():
    rows = "spam,spam\nspam,none\nspam,None\nspam,TBD\n".replace("\n", ",0.9\n") * 20
    result = audit(saved("predicted,actual,confidence\n" + rows))
    assert (result.rows.pending, result.accuracy, result.origin.unpredicted_class) == (
        40,
        0.5,
        ("none", 0.5),
    )
    assert "unpredicted_class" in codes(result, "warning")


def test_booleans_are_one_value_in_every_format():
    logs = [
        saved("confidence,correct,vip\n0.9,1,True\n", "a"),
        saved('{"confidence": 1, "correct": 1, "vip": true}', "b"),
    ]
    assert [(one.value, one.n) for one in audit(logs, by="vip", where={"vip": True}).segments] == [
        ("true", 2)
    ]


def test_masks_and_indexes_of_arrays_are_respected():
    assert audit([0.9, 0.8], np.ma.array([1, 0], mask=[False, True])).rows.pending == 1
    with pytest.raises(InputError, match="different orders"):
        audit(pd.Series([0.9, 0.8]), pd.Series([1, 0], index=[1, 0]))


def test_a_second_pass_does_not_count_classes_twice():
    rows = [f"{at},spam,{'spam' if at % 2 else 'other'},0.9" for at in range(24)]
    result = audit(saved("\n".join(["id,predicted,actual,confidence", *rows, rows[1]])))
    assert (result.rows.duplicate, result.origin.unpredicted_class) == (1, None)


@pytest.mark.parametrize("is_escaped", [False, True])
@pytest.mark.parametrize("name", ["Is Right (1)?", "正解", "Überprüfung"])
def test_a_named_field_is_found_however_late_it_starts(monkeypatch, name, is_escaped):
    monkeypatch.setattr("calibreport.log.formats.json.records.BLOCK_BYTES", 2**13)
    records = [{"confidence": 0.9} | ({name: 1} if at == 1_500 else {}) for at in range(3_000)]
    lines = [json.dumps(record, ensure_ascii=is_escaped) for record in records]
    Path("log.jsonl").write_text("\n".join(lines), encoding="utf-8")
    assert audit("log.jsonl", correct=name).rows.labelled == 1


@pytest.mark.skipif(os.name == "nt", reason="It needs a device that reads as a pipe.")
def test_a_pipe_that_fills_the_disk_gets_a_remedy(monkeypatch):
    def fill_disk(*_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr("shutil.copyfileobj", fill_disk)
    with pytest.raises(RunError, match="TMPDIR"):
        audit(os.devnull)
