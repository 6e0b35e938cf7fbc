"""Databases in files, stores, archives and Arrow. test_servers.py has those that need a server."""

import io
import sqlite3
import sys
import traceback
import zipfile
from contextlib import closing
from functools import cache
from pathlib import Path
from uuid import UUID

import duckdb
import fsspec
import polars as pl
import pyarrow as pa
import pytest
from support import audited, codes, figures, make_log

from calibreport import InputError, Parameters, Report, audit
from calibreport.cli.main import main

LOG = make_log(1_500, start="2025-11-01", days=450)
CSV = LOG.write_csv().encode()
PERIOD = "SELECT * FROM decisions WHERE ts >= :since AND ts < :until"


def sqlite_file(path="app.db", **tables):
    with closing(sqlite3.connect(path)) as database, database:
        for name, table in (tables or {"decisions": LOG}).items():
            database.execute(f"CREATE TABLE {name} ({', '.join(table.columns)})")
            rows = table.with_columns(pl.selectors.datetime().cast(pl.String)).rows()
            database.executemany(f"INSERT INTO {name} VALUES ({'?,' * (table.width - 1)}?)", rows)
    return path


def duckdb_file(path="app.db", **tables):
    with duckdb.connect(path, config={"autoinstall_known_extensions": False}) as database:
        for name, table in (tables or {"decisions": LOG}).items():
            database.from_arrow(table.to_arrow()).to_table(name)
    return path


either_database = pytest.mark.parametrize("make", [sqlite_file, duckdb_file])


@cache
def by_queue():
    return figures(audit(LOG, by="queue"))


def but_rows(result):
    return {name: value for name, value in figures(result).items() if name != "rows"}


@either_database
def test_the_only_table_is_the_log(make):
    assert figures(audit(make(), by="queue")) == by_queue()


def test_several_tables_are_a_question_and_may_hold_the_labels():
    path = sqlite_file(decisions=LOG.drop("correct"), reviews=LOG.select("id", "correct"))
    with pytest.raises(InputError, match=r"'decisions', 'reviews'.*--query 'SELECT"):
        audit(path)
    with pytest.raises(InputError, match="--label-query 'SELECT"):
        audit(path, query=PERIOD, labels=path)
    LOG.drop("correct").write_csv("log.csv")
    reviews = "SELECT * FROM reviews"
    for result in (
        audit(path, query=PERIOD, label_query=reviews),
        audit(f"sqlite:///{path}", query=PERIOD, labels=path, label_query=reviews),
        audit("log.csv", labels=path, query=reviews),
    ):
        assert result.ece == by_queue()["ece"]
        assert [one.role for one in result.origin.inputs] == ["log", "labels"]


@pytest.mark.parametrize(
    ("make", "options"),
    [
        (sqlite_file, {"month": "2026-12", "timezone": "Pacific/Kiritimati"}),
        (duckdb_file, {"since": "2026-03-01", "until": "2026-03-31", "timezone": "Etc/GMT+11"}),
        (sqlite_file, {"month": "2026-11", "settled_after": 30}),
    ],
)
def test_the_bound_period_reads_fewer_rows_for_the_same_figures(make, options):
    # The column is in UTC, whatever the audit's zone.
    log = LOG.with_columns(pl.col("ts").dt.strftime("%Y-%m-%dT%H:%M:%SZ").alias("at"))
    query = 'SELECT id, "at" AS ts, confidence, correct FROM decisions -- it\'s :until\n'
    where = "WHERE decisions.ts >= :since AND decisions.ts < :until AND queue != ':since;';"
    path = make(decisions=log)
    part, whole = (audit(path, query=one, **options) for one in (query + where, query))
    assert but_rows(part) == but_rows(whole)
    assert part.rows.in_extract == whole.rows.in_extract and part.rows.read < whole.rows.read


def test_the_period_does_not_cut_off_late_labels():
    reviews = LOG.select("id", "correct", reviewed_at=pl.col("ts").dt.offset_by("40d"))
    path = sqlite_file(decisions=LOG.drop("correct"), reviews=reviews)
    labels = "SELECT * FROM reviews WHERE reviewed_at BETWEEN :since AND :until"
    assert audit(path, query=PERIOD, label_query=labels, month="2026-06").rows.pending == 0


@either_database
@pytest.mark.parametrize(
    "query",
    [
        "DELETE FROM decisions",
        "WITH a AS (SELECT 1) DELETE FROM decisions RETURNING *",
        "SELECT * FROM decisions; DROP TABLE decisions",
        "ATTACH 'new.db' AS new",
        "VACUUM INTO 'new.db'",
        "COPY decisions TO 'new.csv'",
    ],
)
def test_a_query_that_writes_changes_nothing(make, query):
    before = Path(make()).read_bytes()
    with pytest.raises(InputError, match="only reads"):
        audit("app.db", query=query)
    assert [path.read_bytes() for path in Path().iterdir()] == [before]


@either_database
@pytest.mark.parametrize(
    ("query", "message"),
    [
        ("SELECT nothing_here FROM decisions", "nothing_here"),
        ("SELECT * FROM decisions WHERE ts > :start", ":since and :until"),
        ("SELECT *, 1 AS id, 2 AS id FROM decisions", "several columns named 'id'"),
        ("SELECT * FROM decisions WHERE ts < :since", "no rows with :since = 1900-01-01"),
    ],
)
def test_a_bad_query_is_explained(make, query, message):
    with pytest.raises(InputError, match=message):
        audit(make(), query=query)


@either_database
def test_a_damaged_database_is_refused(make):
    path = Path(make())
    path.write_bytes(path.read_bytes()[:20_000])
    with pytest.raises(InputError, match=r"app\.db"):
        audit(path)


def test_a_query_needs_a_database(log):
    with pytest.raises(InputError, match="No such file"):
        audit("sqlite:///missing.db", query=PERIOD)
    assert not Path("missing.db").exists()
    with pytest.raises(InputError, match="--query is for a SQLite file"):
        audit(log, query=PERIOD)


def test_sqlite_cells_of_any_type_read_as_their_text_does():
    key = UUID(int=7)
    rows = [
        (1, 0.9, 1, 1_796_083_200),
        ("007", "85%", "yes", "2026-12-02"),
        (2**62 + 1, 1, 0.0, "2026-12-03T10:00:00+02:00"),
        (key.bytes, "0,7", None, 1_796_083_200.5),
    ]
    with closing(sqlite3.connect("mixed.db")) as database, database:
        database.execute("CREATE TABLE log (id, confidence, correct, ts)")
        database.executemany("INSERT INTO log VALUES (?, ?, ?, ?)", rows)
    Path("labels.csv").write_text(f"id,correct\n{key},no\n{2**62 + 1},no\n7,no\n")
    result = audit("mixed.db", labels="labels.csv", month="2026-12")
    assert (result.rows.labelled, result.accuracy, result.origin.labels.orphan) == (4, 0.5, 1)
    assert result.mean_confidence == pytest.approx((0.9 + 0.85 + 1 + 0.7) / 4)


def test_duckdb_is_read_inside_the_notebook(log):
    with duckdb.connect("log.duckdb") as database:
        database.read_csv(str(log)).to_table("decisions")
    assert audited("audit", "log.duckdb", "--format", "html").json["ece"] == audit(log).ece


def test_duckdb_types():
    query = """
        SELECT md5(id)::UUID AS id, ts AT TIME ZONE 'UTC' AS ts, correct,
            queue::ENUM('billing', 'España', 'refunds') AS queue,
            {'confidence': confidence::DECIMAL(4, 3)} AS result,
            INTERVAL 1 DAY AS a, {'b': 'x'::BLOB} AS b, MAP {1: 2} AS c, 'infinity'::DATE AS d,
            '{}'::JSON AS e, 1::HUGEINT AS f, NULL AS g, 'x'::BLOB AS h, [DATE '2026-01-01'] AS i
        FROM decisions
    """
    options = {"by": "queue", "timezone": "Asia/Tokyo"}
    zoned = LOG.with_columns(pl.col("ts").dt.replace_time_zone("UTC"))
    assert figures(audit(duckdb_file(), query=query, **options)) == figures(audit(zoned, **options))


def test_the_fingerprint_is_of_the_rows_in_any_order():
    def fingerprint(query):
        return audit("app.db", query=query, repeats="keep").origin.inputs[0].sha256

    sqlite_file(decisions=LOG, other=LOG.head(3))
    everything = "SELECT * FROM decisions"
    assert fingerprint(everything) == fingerprint(f"{everything} ORDER BY confidence")
    others = [f"{everything} LIMIT 1499", f"{everything} UNION ALL SELECT * FROM other"]
    others.append("SELECT id, ts, queue, confidence, NOT correct AS correct FROM decisions")
    assert len({fingerprint(query) for query in (everything, *others)}) == 4


def test_every_pass_sees_the_same_rows():
    # Repeated rows take a second pass, and running this query again would give other rows.
    query = "SELECT * FROM decisions WHERE random() > 0"
    doubled = f"WITH some AS MATERIALIZED ({query}) SELECT * FROM some UNION ALL SELECT * FROM some"
    rows = audit(sqlite_file(), query=doubled).rows
    assert rows.labelled == rows.duplicate > 0


def series(log, query=None, **options):
    return Parameters.of({"log": log, "query": query, **options}).series


def test_history_goes_by_the_database_and_the_query():
    shop = series("postgresql://ana@db/shop", PERIOD)
    assert shop.name == "shop"
    assert shop.matches(series("postgres://job@db:5432/shop?sslmode=require", f" {PERIOD}\n;"))
    assert not shop.matches(series("postgresql://ana@staging/shop", PERIOD))
    assert not shop.matches(series("postgresql://ana@db/shop", f"{PERIOD} AND model = 'b'"))
    assert not series("app.sqlite3", "SELECT * FROM a").matches(series("app.sqlite3", PERIOD))
    assert series("a.db", PERIOD, name="x").matches(series("b.db", name="x"))
    assert series("app_2026-11.sqlite3", PERIOD).matches(series("app_2026-12.sqlite3", PERIOD))
    assert series("s3://lake/fraud/date=2026-11-01/*.parquet").name == "fraud"
    assert not series("s3://fraud/log.csv").matches(series("s3://spam/log.csv"))


def test_shared_files_show_no_query():
    query = "SELECT *, queue = 'private-word' FROM decisions WHERE ts >= :since"
    result = audit(sqlite_file(), query=query, by="column_6")
    sources = Report(result).provenance().html
    assert "query = …" in sources and "private-word" not in sources


@pytest.mark.parametrize(
    "address",
    [
        "postgresql://ana:hush-hush@127.0.0.1:1/shop",
        "postgresql+psycopg://ana:12/hush-hush#@x@127.0.0.1:1/shop",
        "postgresql://127.0.0.1:1/shop?sslmode=require&password=hush-hush",
        "postgresql://127.0.0.1:1/shop?%70assword=hush-hush",
        "ana:hush-hush@127.0.0.1:1/shop",
        "ana:1/hush-hush@tcp(127.0.0.1:1)/shop",
        "host=127.0.0.1 dbname=shop password=hush-hush",
        "memory://key:a/hush-hush@bucket/log.csv",
        "memory://bucket/log.csv?X-Amz-Signature=hush-hush",
        "http://hush-hush@127.0.0.1:1/log.csv",
        "http://127.0.0.1:1/log.csv?hush-hush",
    ],
)
def test_an_address_with_a_secret_is_refused_and_never_repeated(address, log, capsys):
    Path("own.toml").write_text(f"log = ['{address}']")
    for command in (
        ["audit", address],
        ["init", address],
        ["check", str(log), "--labels", address],
        ["check", "--config", "own.toml"],
    ):
        assert main(command) == 2
    for given in (address, Path(address)):
        with pytest.raises(InputError, match="PGPASSWORD") as error:
            audit(given)
        assert "hush" not in "".join(traceback.format_exception(error.value))
    assert "hush" not in capsys.readouterr().err
    assert sorted(path.name for path in Path().iterdir()) == ["log.csv", "own.toml"]


@pytest.mark.parametrize(
    ("library", "log", "extra"),
    [
        ("duckdb", "app.db", "duckdb"),
        ("adbc_driver_postgresql", "postgresql://127.0.0.1:1/shop", "postgres"),
        ("fsspec", "s3://lake/log.csv", "s3"),
        ("fsspec", "memory://log.csv", "fsspec"),
    ],
)
def test_a_missing_library_gives_the_install_command(library, log, extra, monkeypatch):
    duckdb_file()
    for name in [*sys.modules, library]:
        if name.endswith(("databases.duck", "databases.postgres")):
            monkeypatch.delitem(sys.modules, name)
        elif name.partition(".")[0] == library:
            monkeypatch.setitem(sys.modules, name, None)
    with pytest.raises(InputError, match=rf'pip install "calibreport\[{extra}\]"'):
        audit(log)


def zipped(members):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def zstd(content):
    return pa.compress(content, "zstd", asbytes=True)


PARTITIONS = {
    f"queue={queue}/part-0.csv": rows.drop("queue").write_csv().encode()
    for (queue,), rows in LOG.group_by("queue")
}
FILES = {
    "log.csv.zst": zstd(CSV),
    "frames.csv.zst": zstd(CSV[:999]) + zstd(CSV[999:]),
    "log.zip": zipped({"export.txt": CSV, "__MACOSX/._export.txt": b"\0"}),
    "lake.zip": zipped(PARTITIONS | {"README.md": "Notes", "empty/": ""}),
    "log.feather": LOG.write_ipc(None, compression="zstd").getvalue(),
    "log.arrow.zst": zstd(LOG.write_ipc(None).getvalue()),
    "log.arrows": LOG.write_ipc_stream(None).getvalue(),
}


@pytest.mark.parametrize("name", FILES)
def test_other_file_types_in_a_folder(name):
    Path("logs").mkdir()
    Path("logs", name).write_bytes(FILES[name])
    given = Path("logs", name) if name == "log.zip" else "logs"
    assert figures(audit(given, by="queue")) == by_queue()
    for lost in (8, 200):
        Path("logs", name).write_bytes(FILES[name][:-lost])
        with pytest.raises(InputError, match="truncated or damaged"):
            audit("logs")


def test_an_archive_is_read_as_a_folder_is():
    Path("logs/site=a").mkdir(parents=True)
    Path("logs/site=a/log.zip").write_bytes(zipped({"a.csv": CSV, "a (1).csv": CSV}))
    Path("logs/photos.zip").write_bytes(zipped({"a.png": b"\0"}))
    result = audit("logs", where="site=a")
    assert result.rows.read == len(LOG)
    assert {one.name for one in result.origin.files_left_out} == {"a (1).csv", "photos.zip"}
    for members, message in (({"../a.csv": CSV}, "leads out"), ({}, "empty zip")):
        Path("odd.zip").write_bytes(zipped(members))
        with pytest.raises(InputError, match=message):
            audit("odd.zip")


def test_a_store_is_read_as_a_folder_is(tmp_path):
    root = f"memory://{tmp_path.name}/tickets"
    first = next(iter(PARTITIONS))
    files = PARTITIONS | {first.replace(".csv", " (1).csv"): PARTITIONS[first], "_SUCCESS": b""}
    store = fsspec.filesystem("memory")
    store.pipe({f"{root}/{name}": content for name, content in files.items()})
    result = audit([root, f"{root}/*/part-?.csv"], by="queue")
    assert (result.name, result.rows.read, result.ece) == ("tickets", len(LOG), by_queue()["ece"])
    assert "files_left_out" in codes(result)

    store.pipe(f"{root}/_delta_log/0.json", b'{"remove": {"path": "a"}}')
    with pytest.raises(InputError, match=f"{root} is a Delta table"):
        audit(root)
    with pytest.raises(InputError, match="SQLite, DuckDB and PostgreSQL"):
        audit("mysql://127.0.0.1:1/shop")


def test_arrow_streams_that_follow_one_another_are_all_read():
    def stream(**columns):
        return pl.DataFrame({"confidence": [0.9, 0.8], **columns}).write_ipc_stream(None).getvalue()

    right, wrong = stream(correct=[1, 1]), stream(correct=[0, 0])
    Path("log.arrows").write_bytes(right + wrong)
    result = audit("log.arrows")
    assert (result.rows.labelled, result.accuracy) == (4, 0.5)
    for rest, message in ((wrong[:-8], "truncated"), (stream(ok=[0, 0]), "columns differ")):
        Path("log.arrows").write_bytes(right + rest)
        with pytest.raises(InputError, match=message):
            audit("log.arrows")
