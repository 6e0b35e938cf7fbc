"""Synthetic inputs for every way into calibreport.

Each function prepares one, and returns the arguments.
"""

import atexit
import gzip
import json
import math
import os
import runpy
import shutil
import sqlite3
import subprocess
import zipfile
from contextlib import ExitStack, closing
from functools import cache
from pathlib import Path

import duckdb
import numpy as np
import orjson
import polars as pl
import pyarrow.parquet

AUDIT = ["--by", "segment", "--out", "out"]
SERVERS = runpy.run_path(str(Path(__file__).parents[1] / "tests" / "servers.py"))


def plain(work, rows, log, _):
    return ["audit", log(rows), *AUDIT]


def parquet(work, rows, log, _):
    return ["audit", log(rows, "parquet"), *AUDIT]


def wide(work, rows, log, _):
    """Thirty columns to search for causes: categories, amounts, counts and flags."""
    if not (path := work / f"wide-{rows}.csv").exists():
        random = np.random.default_rng(1)
        more = {}
        for values in (2, 3, 4, 5, 8, 12, 20, 30, 50, 100, 200, 1000):
            names = pl.Series([f"value-{number}" for number in range(values)])
            more[f"kind_{values}"] = names.gather(random.integers(0, values, rows))
        for at in range(10):
            more[f"amount_{at}"] = random.lognormal(at / 2, 1, rows).round(2)
        for at in range(4):
            more[f"attempts_{at}"] = random.poisson(3**at, rows)
            more[f"has_feature_{at}"] = random.random(rows) < 0.5 / (at + 1)
        pl.read_csv(log(rows)).hstack(pl.DataFrame(more)).write_csv(path)
    return ["audit", path, *AUDIT]


def _times_spelt(work, rows, log, name, pattern):
    if not (path := work / f"{name}-times-{rows}.csv").exists():
        microseconds = pl.duration(microseconds=pl.col("id").hash() % 10**6)
        spelt = (pl.col("ts").dt.cast_time_unit("us") + microseconds).dt.strftime(pattern)
        pl.scan_parquet(log(rows, "parquet")).with_columns(spelt).sink_csv(path)
    return ["audit", path, *AUDIT]


def us_times(work, rows, log, _):
    return _times_spelt(work, rows, log, "us", "%m/%d/%Y %I:%M:%S %p")


def times_with_offsets(work, rows, log, _):
    """As Python's isoformat writes them."""
    return _times_spelt(work, rows, log, "offset", "%Y-%m-%dT%H:%M:%S%.6f+01:00")


def json_lines(work, rows, log, _):
    return ["audit", log(rows, "jsonl"), *AUDIT]


def gzipped(work, rows, log, _):
    if not (path := work / f"log-{rows}.csv.gz").exists():
        with log(rows).open("rb") as plain, gzip.open(path, "wb", 4) as packed:
            shutil.copyfileobj(plain, packed)
    return ["audit", path, *AUDIT]


def workbook(work, rows, log, _):
    if not (path := work / f"log-{rows}.xlsx").exists():
        pl.read_csv(log(rows)).write_excel(path)
    return ["audit", path, *AUDIT]


def zstd_csv(work, rows, log, _):
    if not (path := work / f"log-{rows}.csv.zst").exists():
        with log(rows).open("rb") as plain, pyarrow.output_stream(path, "zstd") as packed:
            shutil.copyfileobj(plain, packed)
    return ["audit", path, *AUDIT]


def zipped(work, rows, log, _):
    if not (path := work / f"log-{rows}.zip").exists():
        with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=4) as archive:
            archive.write(log(rows), "log.csv")
    return ["audit", path, *AUDIT]


def arrow_file(work, rows, log, _):
    if not (path := work / f"log-{rows}.arrow").exists():
        pl.scan_parquet(log(rows, "parquet")).sink_ipc(path)
    return ["audit", path, *AUDIT]


def arrow_stream(work, rows, log, _):
    if not (path := work / f"log-{rows}.arrows").exists():
        pl.read_parquet(log(rows, "parquet")).write_ipc_stream(path)
    return ["audit", path, *AUDIT]


def sqlite_file(work, rows, log, _):
    if not (path := work / f"log-{rows}.sqlite").exists():
        source = pl.read_csv(log(rows))
        with closing(sqlite3.connect(path)) as database, database:
            database.execute(f"CREATE TABLE decisions ({', '.join(source.columns)})")
            marks = ", ".join("?" * source.width)
            database.executemany(f"INSERT INTO decisions VALUES ({marks})", source.iter_rows())
    return ["audit", path, *AUDIT]


def duckdb_file(work, rows, log, _):
    if not (path := work / f"log-{rows}.duckdb").exists():
        with duckdb.connect(path, config={"autoinstall_known_extensions": False}) as database:
            database.read_parquet(str(log(rows, "parquet"))).to_table("decisions")
    return ["audit", path, *AUDIT]


def _started(server):
    """One of the tests' servers, which lasts as long as this process."""
    running = ExitStack()
    atexit.register(running.close)
    return running.enter_context(server)


@cache
def _postgres_url():
    os.environ["PGPASSWORD"] = SERVERS["PASSWORD"]
    return f"postgresql://auditor@{SERVERS['HOST']}:{_started(SERVERS['postgres']())}/postgres"


@cache
def _bucket(work):
    (work / "s3" / "logs").mkdir(parents=True, exist_ok=True)
    os.environ.update(SERVERS["s3_variables"](_started(SERVERS["s3"](work / "s3"))))
    return work / "s3" / "logs"


def postgres(work, rows, log, _):
    import adbc_driver_postgresql.dbapi as adbc

    url = _postgres_url()
    with adbc.connect(url, autocommit=True) as connection, connection.cursor() as cursor:
        table = pyarrow.parquet.read_table(log(rows, "parquet"))
        cursor.adbc_ingest(f"log_{rows}", table, mode="replace")
    return ["audit", url, "--query", f"SELECT * FROM log_{rows}", *AUDIT]


def s3(work, rows, log, _):
    shutil.copy(log(rows), _bucket(work) / f"log-{rows}.csv")
    return ["audit", f"s3://logs/log-{rows}.csv", *AUDIT]


def _unlabelled(work, rows, log):
    decisions, labels = work / f"decisions-{rows}.csv", work / f"labels-{rows}.csv"
    if not labels.exists():
        source = pl.scan_parquet(log(rows, "parquet"))
        source.drop("correct").sink_csv(decisions, datetime_format="%Y-%m-%dT%H:%M:%SZ")
        source.select("id", "correct").gather_every(10).collect().sample(
            fraction=1, shuffle=True, seed=1
        ).write_csv(labels)
    return decisions, labels


def labels_join(work, rows, log, _):
    decisions, labels = _unlabelled(work, rows, log)
    return ["audit", decisions, "--labels", labels, *AUDIT]


def jev(work, responses, log, _):
    if not (path := work / f"jev-{responses}.jsonl").exists():
        random = np.random.default_rng(1)
        with path.open("w") as file:
            for number, (p, draw) in enumerate(
                zip(
                    random.beta(6, 1, responses).clip(0.5).round(2).tolist(),
                    random.random(responses).tolist(),
                    strict=True,
                )
            ):
                q = round(1 - p, 2)
                answers = {
                    "refund": {"type": "noul", "noul": p},
                    "queue": {
                        "type": "choice",
                        "choice": "a",
                        "confidence": round(p - q, 2),
                        "probabilities": {"a": p, "b": q},
                    },
                    "urgency": {
                        "type": "score",
                        "score": p,
                        "confidence": p,
                        "probabilities": {"0": q, "1": p},
                    },
                }
                label = {
                    "refund": draw < p,
                    "queue": "a" if draw < p else "b",
                    "urgency": int(draw < p),
                }
                record = {
                    "id": f"r-{number}",
                    "ts": 1767225600 + number,
                    "model": "jev-1",
                    "answers": answers,
                    "label": label,
                }
                file.write(json.dumps(record) + "\n")
    return ["audit", path, "--out", "out"]


def varied_jev(work, responses, log, _):
    """As a team logs them: wrapped, partly labelled, with legends and options in any order."""
    if not (path := work / f"varied-jev-{responses}.jsonl").exists():
        random = np.random.default_rng(1)
        with path.open("w") as file:
            for number in range(responses):
                file.write(json.dumps(_ticket(number, random)) + "\n")
    return ["audit", path, "--out", "out"]


def _ticket(number, random):
    record = {"id": f"t-{number}", "ts": 1767225600 + number, "channel": f"channel-{number % 3}"}
    if random.random() < 0.01:
        return record | {"response": {"error": {"message": "Too many requests"}}}
    queues = random.permutation(["billing", "technical", "sales", "account", "other"]).tolist()
    levels = {str(at): name for at, name in enumerate(["none", "low", "normal", "high"])}
    yes = round(random.beta(0.3, 0.3), 2)
    answers = {"refund": {"type": "noul", "noul": yes}}
    label = {"refund": random.random() < yes}
    for question, kind, names in (("queue", "choice", queues), ("urgency", "score", [*levels])):
        shares = random.dirichlet([0.1] * len(names))
        top = shares.argmax()
        answers[question] = {
            "type": kind,
            "confidence": round(float(shares[top] * len(names) - 1) / (len(names) - 1), 2),
            "probabilities": dict(zip(names, shares.round(2).tolist(), strict=True)),
        } | ({"choice": names[top]} if kind == "choice" else {"legend": levels})
        label[question] = names[random.multinomial(1, shares).argmax()]
    usage = {"input_tokens": int(random.integers(900)), "output_tokens": 77}
    record["response"] = {"model": "jev-1", "usage": usage, "answers": answers}
    return record | {"label": label} if random.random() < 0.7 else record


def _completion(number, pieces, logprob):
    """Each token comes with two alternatives, as with top_logprobs=2."""
    tokens = []
    for piece in pieces:
        token = {"token": piece, "logprob": logprob, "bytes": list(piece.encode())}
        tokens.append(token | {"top_logprobs": [token, token]})
    choice = {
        "index": 0,
        "message": {"role": "assistant", "content": "".join(pieces), "refusal": None},
        "logprobs": {"content": tokens, "refusal": None},
        "finish_reason": "stop",
    }
    return {
        "id": f"chatcmpl-{number}",
        "object": "chat.completion",
        "created": 1767225600 + number,
        "model": "synthetic-1",
        "choices": [choice],
        "usage": {"prompt_tokens": 90, "completion_tokens": len(tokens)},
    }


def _completions(path, calls, around):
    if not path.exists():
        random = np.random.default_rng(1)
        stated, draws = random.beta(6, 1, calls).tolist(), random.random(calls).tolist()
        with path.open("wb") as file:
            for number, (p, draw) in enumerate(zip(stated, draws, strict=True)):
                answer = ["bill", "ing"] if number % 2 else ["ship", "ping"]
                response = _completion(number, around(answer, number), math.log(p) / 2)
                label = "".join(answer) if draw < p else "other"
                file.write(orjson.dumps({"response": response, "label": label}) + b"\n")
    return ["audit", path, "--out", "out"]


def completions(work, calls, log, _):
    return _completions(work / f"completions-{calls}.jsonl", calls, lambda answer, _: answer)


def structured_completions(work, calls, log, _):
    def around(answer, number):
        """No two replies are the same, which is the slowest case."""
        return ['{"', "order", '":', str(number), ',"', "queue", '":"', *answer, '"}']

    path = work / f"structured-{calls}.jsonl"
    return [*_completions(path, calls, around), "--predicted", "queue"]


def paths(work, rows, log, _):
    if not (path := work / f"paths-{rows}.jsonl").exists():
        exact = pl.struct(name=pl.lit("exact"), value="correct")
        pl.scan_parquet(log(rows, "parquet")).select(
            "id",
            "segment",
            steps=pl.concat_list(pl.struct(reply=pl.struct("confidence").struct.json_encode())),
            scores=pl.concat_list(exact.struct.with_fields(name=pl.lit("tone")), exact),
        ).sink_ndjson(path)
    names = ["--confidence", "steps.0.reply.confidence", "--correct", "scores.exact"]
    return ["audit", path, *names, *AUDIT]


def _records_of_ten(log):
    return (
        pl.read_parquet(log)
        .group_by(pl.int_range(pl.len()).alias("record") // 10, maintain_order=True)
        .agg(pl.col("id", "segment").first(), fields=pl.struct("confidence", "correct"))
        .drop("record")
    )


def items(work, rows, log, _):
    if not (path := work / f"items-{rows}.jsonl").exists():
        _records_of_ten(log(rows, "parquet")).write_ndjson(path)
    return ["audit", path, "--each", "fields", *AUDIT]


def documents(work, files, log, _):
    if not (folder := work / f"documents-{files}").exists():
        folder.mkdir()
        for number, record in enumerate(_records_of_ten(log(files * 10, "parquet")).to_dicts()):
            (folder / f"{number:06}.json").write_text(json.dumps(record, indent=1))
    return ["audit", folder, "--each", "fields", *AUDIT]


def daily_files(work, files, log, _):
    if not (folder := work / f"daily-{files}").exists():
        folder.mkdir()
        for number, part in enumerate(pl.read_csv(log(files * 2_000)).iter_slices(2_000)):
            part.write_csv(folder / f"day-{number:05}.csv")
    return ["audit", folder, *AUDIT]


def semicolons(work, rows, log, _):
    if not (path := work / f"semicolons-{rows}.csv").exists():
        source = pl.scan_parquet(log(rows, "parquet"))
        source.sink_csv(
            path, separator=";", decimal_comma=True, datetime_format="%d/%m/%Y %H:%M:%S"
        )
    return ["audit", path, *AUDIT]


def overlapping(work, rows, log, _):
    if not (path := work / f"overlap-{rows}.csv").exists():
        pl.scan_csv(log(rows)).head(rows // 10).sink_csv(path)
    return ["audit", log(rows), path, *AUDIT]


def segment_values(work, values, log, _):
    if not (path := work / f"segments-{values}.csv").exists():
        pl.scan_csv(log(values * 100)).with_columns(
            segment=pl.format("shop-{}", pl.col("id").hash() % values)
        ).sink_csv(path)
    return ["audit", path, *AUDIT]


def class_probabilities(classes, suffix):
    """A column for each class or, in JSON Lines, an object."""

    def prepare(work, rows, log, _):
        if not (path := work / f"classes-{classes}-{rows}.{suffix}").exists():
            random = np.random.default_rng(1)
            stated = random.dirichlet(np.full(classes, 1 / classes), rows)
            true = (stated.cumsum(1) < random.random((rows, 1))).sum(1).clip(max=classes - 1)
            frame = pl.DataFrame(stated.round(6), [f"proba_{at}" for at in range(classes)])
            if suffix == "jsonl":
                fields = pl.all().name.map(lambda name: name.removeprefix("proba_"))
                frame.select(probs=pl.struct(fields), label=true).write_ndjson(path)
            elif suffix == "csv":
                frame.with_columns(label=true).write_csv(path)
            else:
                frame.with_columns(label=true).write_parquet(path, row_group_size=5_000)
        return ["audit", path, "--out", "out"]

    return prepare


def sample(work, rows, log, _):
    decisions, labels = _unlabelled(work, rows, log)
    return ["sample", decisions, "--labels", labels, "--size", "500", "--out", "out/sheet.csv"]


def mistakes(work, rows, log, _):
    return ["mistakes", log(rows), "--out", "out/mistakes.csv"]


def compare(work, rows, log, _):
    if not (path := work / f"candidates-{rows}.csv").exists():
        lowered = (pl.col("confidence") * 0.96).round(6)
        pl.scan_csv(log(rows)).with_columns(lowered=lowered).sink_csv(path)
    return ["compare", path, "--candidate", "confidence=lowered", *AUDIT]


def comparison(work, rows, log, _):
    if not (path := work / f"candidate-{rows}.csv").exists():
        source = pl.read_csv(log(rows)).gather_every(2).with_columns(pl.col("confidence") ** 2)
        source.write_csv(path)
    return ["compare", log(rows), path, *AUDIT]


def rerun(work, rows, log, calibreport):
    if not (reports := work / f"first-{rows}").exists():
        subprocess.run(
            [calibreport, "audit", log(rows), "--by", "segment", "--out", reports],
            check=True,
            capture_output=True,
        )
    return ["rerun", next(reports.glob("*_run-*")), "--threshold", "0.9", "--out", "out"]


def index(work, audits, log, calibreport):
    if not (reports := work / f"history-{audits}").exists():
        original = rerun(work, 10_000, log, calibreport)[1]
        run = json.loads((original / "parameters.json").read_text())
        for number in range(audits):
            folder = shutil.copytree(original, reports / f"audit-{number}")
            month = {
                "name": f"system-{number // 50}",
                "period": f"{2020 + number % 50 // 12}-{number % 50 % 12 + 1:02}",
            }
            (folder / "parameters.json").write_text(json.dumps(run | month))
    return ["index", reports]


CASES = {
    "JSON Lines, rows": (1_000_000, json_lines),
    "gzip CSV, rows": (1_000_000, gzipped),
    "zstd CSV, rows": (1_000_000, zstd_csv),
    "Zipped CSV, rows": (1_000_000, zipped),
    "Arrow file, rows": (1_000_000, arrow_file),
    "Arrow stream, rows": (1_000_000, arrow_stream),
    "SQLite, rows": (300_000, sqlite_file),
    "DuckDB, rows": (1_000_000, duckdb_file),
    "PostgreSQL on loopback, rows": (1_000_000, postgres),
    "CSV in S3 on loopback, rows": (1_000_000, s3),
    "xlsx, rows": (30_000, workbook),
    "Labels join, decisions (a tenth labelled)": (1_000_000, labels_join),
    "Raw Jev responses (three answers each)": (100_000, jev),
    "Chat completions": (100_000, completions),
    "Chat completions with structured output": (30_000, structured_completions),
    "Paths into lists and JSON text, rows": (100_000, paths),
    "`--each`, items (ten a record)": (100_000, items),
    "`--each`, documents (a file each)": (1_000, documents),
    "Daily files of 2,000 rows": (200, daily_files),
    "Semicolons, decimal commas and day-first times, rows": (1_000_000, semicolons),
    "Overlapping exports (a tenth repeated), rows": (1_000_000, overlapping),
    "Segment values (100 rows each)": (3_000, segment_values),
    "Class probabilities, 10 CSV columns, rows": (100_000, class_probabilities(10, "csv")),
    "Class probabilities, objects of 10, rows": (100_000, class_probabilities(10, "jsonl")),
    "Class probabilities, 1,000 in Parquet, rows": (5_000, class_probabilities(1000, "parquet")),
    "`sample`, decisions": (1_000_000, sample),
    "`mistakes`, decisions": (1_000_000, mistakes),
    "`compare`, decisions": (1_000_000, compare),
    "`compare`, rows (half of them shared)": (1_000_000, comparison),
    "`rerun`, rows": (1_000_000, rerun),
    "`index`, audits": (500, index),
}
