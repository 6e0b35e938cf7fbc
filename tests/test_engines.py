"""One log gives one audit, or one refusal, as a file, a dataframe, in Spark and as responses."""

import json
from datetime import datetime

import numpy as np
import polars as pl
import pytest
from support import figures, make_log

from calibreport import InputError, audit

ROWS = 3_000
ROW = pl.int_range(ROWS)


def base_log():
    """Decisions between two classes, which every engine can hold. A fifth are pending."""
    log = make_log(ROWS, overconfidence=0.04).with_columns(
        pl.col("ts").dt.replace_time_zone("UTC"),
        confidence=0.5 + pl.col("confidence") / 2,
        predicted=pl.Series(np.random.default_rng(1).choice(["cat", "dog"], ROWS)),
        amount=ROW % 7,
    )
    other = pl.col("predicted").replace({"cat": "dog", "dog": "cat"})
    actual = pl.when("correct").then("predicted").otherwise(other)
    return log.with_columns(actual=pl.when(ROW % 5 > 0).then(actual)).drop("correct")


def changed(**columns):
    return lambda: base_log().with_columns(**columns)


def verdicts(right, wrong):
    is_right = pl.col("predicted") == pl.col("actual")
    words = pl.when(is_right).then(pl.lit(right)).when(~is_right).then(pl.lit(wrong))
    return lambda: base_log().with_columns(correct=words).drop("actual")


def where_row(is_chosen, value, column):
    return pl.when(is_chosen).then(pl.lit(value)).otherwise(column)


def with_copies():
    log = base_log()
    return pl.concat([log, log.tail(300).with_columns(actual=None), log.head(2).reverse()])


def with_a_contradiction():
    log = base_log()
    return pl.concat([with_copies(), log.slice(1, 1).with_columns(actual=pl.lit("bird"))])


def with_a_cause():
    log = base_log().with_columns(size=(ROW * 37 % 1_000) / 8)
    is_bad = (pl.col("queue") == "billing") & (pl.col("size") >= 75) & (ROW % 3 > 0)
    other = pl.col("predicted").replace({"cat": "dog", "dog": "cat"})
    return log.with_columns(actual=pl.when(is_bad & (ROW % 5 > 0)).then(other).otherwise("actual"))


def mostly_repeats():
    return base_log().select(pl.all().gather([1] * 9 + [2]))


AUDITS = {
    "plain": (base_log, {"by": "queue", "threshold": 0.9}),
    "an extract": (
        base_log,
        {
            "month": "2026-12",
            "timezone": "America/Vancouver",
            "where": "queue=España",
            "weight": "amount",
        },
    ),
    "ranges": (changed(size=ROW * 37 % 1_000 / 8), {"by": "size", "month": "2026-12"}),
    "thresholds by group": (
        base_log,
        {"threshold": 0.9, "threshold_for": ["queue=España:0.8", "predicted=Dog:review"]},
    ),
    "counts": (base_log, {"count": "amount", "bins": 7, "since": "2026-11-10"}),
    "dependent rows": (
        changed(account=ROW // 30, actual=where_row(ROW // 30 % 9 == 0, "cat", "actual")),
        {},
    ),
    "a named cluster": (changed(account=ROW // 30), {"cluster": ["account", "queue"]}),
    "a cause": (with_a_cause, {}),
    "copies": (with_a_contradiction, {}),
    "merged on request": (changed(id=ROW // 2), {"repeats": "merge"}),
    "shared ids": (
        changed(
            id=ROW // 3, confidence=pl.col("confidence").round(1), ts=pl.lit(datetime(2026, 12, 1))
        ),
        {},
    ),
    "no ids": (
        changed(
            id=where_row(ROW % 2 == 0, "NULL", "id"),
            ts=pl.lit(datetime(2026, 12, 1)),
            confidence=0.9,
        ),
        {},
    ),
    "an id of two columns": (changed(id=ROW // 7), {"id": ["id", "amount"], "repeats": "merge"}),
    "rejected rows": (changed(confidence=where_row(ROW % 100 == 0, 1.5, "confidence")), {}),
    "lost errors": (
        changed(
            confidence=where_row(
                (ROW % 6 == 1) & (pl.col("predicted") != pl.col("actual")), 1.5, "confidence"
            )
        ),
        {"target_error": 0.2},
    ),
    "a positive value": (verdicts("pass", "fail"), {"positive": "pass"}),
    "month-first dates": (
        changed(ts=pl.col("ts").dt.to_string("%m/%d/%Y %H:%M")),
        {"month": "2026-12"},
    ),
    "a class that is never predicted": (
        changed(actual=where_row(ROW % 5 == 0, "unsure", "actual")),
        {},
    ),
}
REFUSALS = {
    "classes coded differently": (
        changed(actual=(pl.col("actual") == "cat").cast(pl.Int8)),
        {},
        "coded differently",
    ),
    "an unknown outcome": (verdicts("OK", "NOK"), {}, "'nok'.*--positive"),
    "marks and blanks": (verdicts("✓", None), {}, "blank"),
    "percentages": (changed(confidence=pl.col("confidence") * 100), {}, "--scale 100"),
    "logarithms": (changed(confidence=pl.col("confidence").log()), {}, "--scale log"),
    "a wrong scale": (base_log, {"scale": 100}, "--scale 1\\."),
    "unusable weights": (changed(amount=-1), {"weight": "amount"}, "weight is missing.*'-1'"),
    "doubtful repeats": (mostly_repeats, {}, "--repeats"),
    "doubtful dates": (changed(ts=pl.lit("01/02/2026")), {"month": "2026-01"}, "--date-format"),
    "an empty period": (base_log, {"month": "2020-01"}, "covers 2026-11-01"),
    "an empty filter": (base_log, {"where": "queue=spain"}, "'España'"),
    "ids as segments": (base_log, {"by": "id"}, "would put ids"),
}


@pytest.fixture(scope="module")
def spark():
    from pyspark.sql import SparkSession

    settings = {
        "spark.ui.enabled": "false",
        "spark.sql.shuffle.partitions": "2",
        "spark.sql.session.timeZone": "Asia/Tokyo",
        "spark.driver.host": "127.0.0.1",
        "spark.driver.bindAddress": "127.0.0.1",
    }
    session = SparkSession.builder.master("local[2]").config(map=settings).getOrCreate()
    yield session
    session.stop()


def as_file(log, _request):
    log.write_csv("log.csv")
    return "log.csv"


def as_responses(log, _request):
    """Synthetic Jev responses without the field `confidence`, so routed on the probability."""
    with open("log.jsonl", "w") as file:  # noqa: PTH123
        for row in log.iter_rows(named=True):
            choice, probability = row.pop("predicted"), row.pop("confidence")
            answer = {"type": "choice", "choice": choice, "probabilities": {choice: probability}}
            print(json.dumps(row | {"answers": {"animal": answer}}, default=str), file=file)
    return "log.jsonl"


def in_spark(log, request):
    path = request.getfixturevalue("tmp_path") / "log.parquet"
    log.write_parquet(path)
    return request.getfixturevalue("spark").read.parquet(str(path))


def as_text_in_spark(log, request):
    path = request.getfixturevalue("tmp_path") / "log.csv"
    log.write_csv(path)
    return request.getfixturevalue("spark").read.csv(str(path), header=True)


@pytest.fixture(
    params=[
        pytest.param(as_file, id="file"),
        pytest.param(lambda log, _request: log.to_pandas(), id="pandas"),
        pytest.param(as_responses, id="responses"),
        pytest.param(in_spark, id="Spark", marks=pytest.mark.spark),
    ]
)
def engine(request):
    return lambda log: request.param(log, request)


def comparable(result):
    """Responses always have a routing axis, and segments of their own."""
    found = figures(result) | {"routing_axis": None}
    found["segments"] = [one for one in found["segments"] if one["column"] == "queue"]
    for segment in found["segments"]:  # These bounds allow for the number of segments.
        segment.update(ece_at_least=None, excess_errors=None)
    found["left_out"] = [(one.reason, one.n) for one in result.origin.left_out]
    return found | {"sharing_ids": result.origin.sharing_ids}


def assert_same(first, second, path=""):
    if isinstance(first, dict):
        assert first.keys() == second.keys()
        for name in first:
            assert_same(first[name], second[name], f"{path}.{name}")
    elif isinstance(first, list | tuple):
        assert len(first) == len(second), path
        for pair in zip(first, second, strict=True):
            assert_same(*pair, path)
    else:
        assert first == pytest.approx(second, abs=1e-8), path


@pytest.mark.parametrize("case", AUDITS)
def test_the_same_audit(engine, case):
    make, options = AUDITS[case]
    assert_same(comparable(audit(engine(make()), **options)), comparable(audit(make(), **options)))


@pytest.mark.parametrize("case", REFUSALS)
def test_the_same_refusal(engine, case):
    make, options, message = REFUSALS[case]
    for data in (make(), engine(make())):
        with pytest.raises(InputError, match=f"(?s){message}"):
            audit(data, **options)


@pytest.mark.parametrize("holder", [as_file, pytest.param(in_spark, marks=pytest.mark.spark)])
def test_an_events_probability(holder, request):
    """Responses state no event. This log has too many different values for each to have a cell."""
    log = make_log(40_000).with_columns(pl.col("confidence") * (1 - pl.int_range(40_000) * 1e-9))
    options = {"probability": "confidence", "outcome": "correct", "top_label": True}
    assert_same(figures(audit(holder(log, request), **options)), figures(audit(log, **options)))
    options |= {"top_label": False, "pass_below": 0.475, "flag_above": 0.9}
    assert_same(figures(audit(holder(log, request), **options)), figures(audit(log, **options)))
    classes = log.head(200).with_columns(predicted=pl.col("confidence") >= 0.5)
    with pytest.raises(InputError, match="looks like the probability of 'true'"):
        audit(holder(classes.rename({"correct": "actual"}), request))


@pytest.mark.spark
def test_spark_refuses_paths_and_items_with_a_remedy(request):
    log = in_spark(base_log().with_columns(scores=pl.concat_list("confidence")), request)
    with pytest.raises(InputError, match=r"explode\(\)"):
        audit(log, each="scores")
    with pytest.raises(InputError, match=r"Select 'scores\.0' as a column"):
        audit(log, confidence="scores.0")


@pytest.mark.spark
def test_text_in_spark_and_a_saved_report(request):
    log = base_log().with_columns(
        confidence=pl.format("{}%", (pl.col("confidence") * 100).round(2))
    )
    options = {"month": "2026-12", "timezone": "Europe/Madrid", "weight": "amount"}
    result = audit(as_text_in_spark(log, request), **options)
    assert_same(figures(result), figures(audit(log, **options)))
    assert result.save().pdf.exists()


@pytest.mark.spark
@pytest.mark.parametrize("shape", ["columns", "list"])
def test_class_probabilities_in_spark(shape, request):
    is_cat = pl.col("predicted") == "cat"
    cat = pl.when(is_cat).then("confidence").otherwise(1 - pl.col("confidence"))
    both = {"Cat": where_row(ROW % 200 == 0, -1, cat), "Dog": (1 - cat) * (1 + ROW % 9 // 8)}
    columns, options = {
        "columns": (both, {"probabilities": "Cat,Dog", "weight": "amount"}),
        "list": ({"p": pl.concat_list(both.values())}, {"classes": "Cat,Dog", "by": "queue"}),
    }[shape]
    log = base_log().with_columns(**columns).drop("confidence")
    log = pl.concat([log, log.tail(100)]) if shape == "list" else log.drop("id")
    options = {"probabilities": "p"} | options
    in_polars, result = audit(log, **options), audit(in_spark(log, request), **options)
    assert len(result.classes.own) == 2
    assert_same(figures(result), figures(in_polars))
    assert result.origin.normalised == in_polars.origin.normalised


@pytest.mark.spark
def test_spark_cuts_very_many_numbers_alike(request):
    x = np.random.default_rng(0).lognormal(0, 6, 110_000)
    log = pl.DataFrame({"confidence": 0.9, "correct": x < 1e4, "x": x})
    # Past the sample's bound each engine draws its own rows, so their causes are estimates.
    options = {"by": "x", "no_search": True}
    assert_same(figures(audit(in_spark(log, request), **options)), figures(audit(log, **options)))


@pytest.mark.spark
def test_past_the_samples_bound_spark_finds_the_same_cause(request, monkeypatch):
    monkeypatch.setattr("calibreport.log.counting.sample.MOST_LABELLED", 1_800)
    log = with_a_cause()
    audits = [audit(log), audit(in_spark(log, request))]
    assert not any(one.tally.sample.is_whole for one in audits)
    here, there = (one.to_dict()["causes"][0] for one in audits)
    for cause in (here, there):
        assert {one["column"] for one in cause["conditions"]} == {"queue", "size"}
    assert there["share"] == pytest.approx(here["share"], rel=0.25)
    assert there["accuracy"] == pytest.approx(here["accuracy"], abs=0.1)


@pytest.mark.spark
def test_a_decimal_in_spark_is_a_number(spark):
    log = spark.sql("SELECT 0.9D AS confidence, 12.5D AS predicted, 12.50BD AS actual")
    assert audit(log).accuracy == 1
