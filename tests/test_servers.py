"""Logs in a real PostgreSQL server and a real S3-compatible one, both on loopback."""

import os
import re
from hashlib import md5
from pathlib import Path
from uuid import UUID

import polars as pl
import pytest
import servers
from servers import HOST, PASSWORD, SECRET_KEY
from support import audited, codes, figures, make_log, refusal

from calibreport import InputError, audit

pytestmark = pytest.mark.servers

LOG = make_log(3_000, start="2025-11-01", days=450)
PERIOD = "SELECT * FROM decisions WHERE ts >= :since AND ts < :until"


def execute(url, *statements):
    import adbc_driver_postgresql.dbapi as adbc

    with adbc.connect(url, autocommit=True) as connection, connection.cursor() as cursor:
        for statement in statements:
            cursor.execute(statement)


@pytest.fixture(scope="module")
def postgres_port():
    with servers.postgres() as port, pytest.MonkeyPatch.context() as patch:
        patch.setenv("PGPASSWORD", PASSWORD)
        execute(f"postgresql://auditor@{HOST}:{port}/postgres", "CREATE DATABASE shop")
        values = ", ".join(
            f"(md5('{id}')::uuid, '{ts}Z', '{queue}', {confidence}, {correct})"
            for id, ts, queue, confidence, correct in LOG.rows()
        )
        execute(
            f"postgresql://auditor@{HOST}:{port}/shop",
            "CREATE TYPE queue AS ENUM ('billing', 'España', 'refunds')",
            """CREATE TABLE decisions (
                id uuid, ts timestamptz, queue queue, confidence numeric(4, 3), correct boolean,
                took interval DEFAULT '1 s', caller inet DEFAULT '10.0.0.1',
                valid_to timestamp DEFAULT 'infinity', details jsonb DEFAULT '{"a": [1]}',
                tags uuid[], raw bytea DEFAULT '\\xff00'
            )""",
            f"INSERT INTO decisions VALUES {values}",
        )
        yield port


@pytest.fixture
def database(postgres_port):
    return f"postgresql://auditor@{HOST}:{postgres_port}/shop"


def assert_holds_no(secret, folder):
    assert [file.name for file in folder.iterdir() if secret.encode() in file.read_bytes()] == []


def test_postgres_types_read_as_the_dataframe_does(database):
    options = {"by": "queue", "timezone": "Asia/Tokyo", "month": "2026-12"}
    zoned = LOG.with_columns(pl.col("ts").dt.replace_time_zone("UTC"))
    whole = figures(audit(zoned, **options))
    assert figures(audit(database, **options)) == whole
    part = figures(audit(database.replace("ql:", "ql+psycopg:"), query=PERIOD, **options))
    assert part.pop("rows")["read"] < whole.pop("rows")["read"]
    assert part == whole


def test_a_path_reaches_into_jsonb(database):
    query = "SELECT to_jsonb(decisions) AS result FROM decisions"
    result = audit(database, query=query, confidence="result.confidence", correct="result.correct")
    assert result.ece == pytest.approx(audit(LOG).ece)


def test_postgres_uuids_join_labels_from_a_file(database):
    ids = [str(UUID(md5(id.encode()).hexdigest())) for id in LOG["id"]]
    pl.DataFrame({"id": ids, "correct": LOG["correct"]}).write_csv("labels.csv")
    query = "SELECT id, ts, confidence::float4 FROM decisions"
    assert audit(database, query=query, labels="labels.csv").ece == pytest.approx(audit(LOG).ece)


@pytest.mark.parametrize(
    "query",
    [
        "DELETE FROM decisions RETURNING *",
        "WITH gone AS (DELETE FROM decisions RETURNING *) SELECT * FROM gone",
        "SELECT * FROM decisions; COMMIT; DELETE FROM decisions",
        "SELECT * INTO copied FROM decisions",
        "SELECT * FROM decisions FOR UPDATE",
    ],
)
def test_postgres_is_only_read(database, query):
    with pytest.raises(InputError, match="only reads"):
        audit(database, query=query)
    assert audit(database).rows.read == len(LOG)


def test_a_lost_connection_is_no_shorter_log(database, postgres_port):
    many = "SELECT decisions.* FROM decisions, generate_series(1, 100)"
    with servers.dropping(postgres_port, after=25_000_000) as port:
        url = database.replace(str(postgres_port), str(port))
        with pytest.raises(InputError, match="stopped before the last row"):
            audit(url, query=many)


def test_a_postgres_audit_is_repeated_and_keeps_no_password(database):
    query = f"{PERIOD} AND queue::text != 'private-word'"
    first = audited("audit", database, "--query", query, "--month", "2026-12")
    again = audited("rerun", first.folder)
    assert (first.json["name"], first.json["ece"]) == ("shop", again.json["ece"])
    assert "The input files are unchanged" in again.text
    changed = audited("rerun", first.folder, "--query", f"{query} AND confidence > 0.5")
    assert '"what_if"' in (changed.folder / "parameters.json").read_text()
    shared = [first.html, changed.html, *changed.pdf_pages, Path("reports/index.html").read_text()]
    shared.append((changed.folder / "summary.md").read_text())
    assert not re.search(f"private-word|auditor|{re.escape(HOST)}", " ".join(shared))
    assert_holds_no(PASSWORD, first.folder)


def test_a_month_is_history_only_for_its_own_query(database):
    query = "SELECT * FROM decisions WHERE ts >= :until - 34"
    audit(database, query=query, month="2026-06").save()
    for other, has_june in ((query, True), (f"{query} AND true", False)):
        months = audit(database, query=other, month="2026-08").periods
        assert ("2026-06" in [month.period for month in months]) == has_june


def test_a_wrong_password_is_explained_and_not_repeated(database, monkeypatch):
    monkeypatch.setenv("PGPASSWORD", "synthetic-wrong")
    message = refusal("check", database)
    assert "authentication failed" in message and "synthetic-wrong" not in message


@pytest.fixture(scope="module")
def s3_server(tmp_path_factory):
    folder = tmp_path_factory.mktemp("s3")
    LOG.write_parquet(folder / "lake" / "tickets", partition_by="queue")
    (folder / "lake" / "tickets" / "_SUCCESS").touch()
    (folder / "lake" / "tickets" / "backup").mkdir()
    LOG.write_csv(folder / "lake" / "tickets" / "backup" / "all.csv")
    LOG.drop("correct").write_csv(folder / "lake" / "log [1] ñ.csv")
    LOG.select("id", "correct").write_csv(folder / "lake" / "labels.csv")
    with servers.s3(folder) as port:
        yield folder, port


@pytest.fixture
def bucket(s3_server, monkeypatch):
    folder, port = s3_server
    for name in [name for name in os.environ if name.startswith(("AWS_", "FSSPEC_"))]:
        monkeypatch.delenv(name)
    for name, value in servers.s3_variables(port).items():
        monkeypatch.setenv(name, value)
    return folder / "lake"


@pytest.mark.parametrize("path", ["tickets", "tickets/", "tickets/*/*.parquet", "tick?ts/**"])
def test_s3_is_read_as_a_local_folder_is(bucket, path):
    stored, local = (audit(f"{root}/{path}", by="queue") for root in ("s3://lake", bucket))
    assert stored.rows.read == len(LOG)
    assert stored.to_dict() == local.to_dict()
    assert ("files_left_out" in codes(stored)) == ("parquet" not in path)


def test_an_s3_audit_is_repeated_and_keeps_no_key(bucket):
    first = audited("audit", "s3://lake/log [1] ñ.csv", "--labels", "s3://lake/labels.csv")
    assert first.json["ece"] == audit(LOG).ece
    assert "The input files are unchanged" in audited("rerun", first.folder).text
    assert_holds_no(SECRET_KEY, first.folder)


@pytest.mark.parametrize("url", ["s3://lake/none.csv", "s3://lake/none/*.csv", "s3://none/a.csv"])
def test_a_missing_object_is_named(bucket, url):
    with pytest.raises(InputError, match="No such file") as error:
        audit(url)
    assert url in str(error.value)


def test_a_wrong_key_is_explained_and_not_repeated(bucket, monkeypatch):
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "synthetic-wrong")
    message = refusal("check", "s3://lake/tickets")
    assert "credentials" in message and "synthetic-wrong" not in message


def test_an_object_cut_short_is_no_shorter_log(bucket, s3_server, monkeypatch):
    with servers.dropping(s3_server[1], after=50_000) as port:
        monkeypatch.setenv("AWS_ENDPOINT_URL", f"http://{HOST}:{port}")
        try:
            read = audit("s3://lake/log [1] ñ.csv", labels=Path(bucket, "labels.csv")).rows.read
        except InputError as error:
            assert "Cannot read s3://lake" in str(error)
        else:  # s3fs takes up a download where it broke off.
            assert read == len(LOG)


def test_a_postgres_numeric_is_a_number(database):
    query = "SELECT 0.9 AS confidence, '12.5' AS predicted, 12.50::numeric(10, 2) AS actual"
    assert audit(database, query=query).accuracy == 1
