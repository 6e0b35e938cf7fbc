"""A probability for each class: every way to give them, and the section on classes."""

import json
from pathlib import Path

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pytest
from pytest import approx
from sklearn.calibration import calibration_curve
from sklearn.metrics import brier_score_loss, confusion_matrix
from support import ROOT, codes, direct_ece, figures, real_log, visible_text

from calibreport import InputError, Report, audit
from calibreport.report.later_pages.classes import class_page
from calibreport.report.terminal import terminal_summary

CASES = ROOT / "tests" / "cases"
NAMES = ["Cat", "Dog", "Fox"]


def model(rows=150, classes=3, sharpness=1.5, seed=0):
    """Synthetic probabilities and true classes. A sharpness of 1 is calibrated."""
    random = np.random.default_rng(seed)
    real = random.dirichlet(np.full(classes, 1.2 / classes), rows)
    true = (real.cumsum(1) < random.random((rows, 1))).sum(1).clip(max=classes - 1)
    stated = real**sharpness
    return stated / stated.sum(1, keepdims=True), true


P, Y = model()
TRUE = np.array(NAMES)[Y]
OBJECTS = [dict(zip(NAMES, row, strict=True)) for row in P.tolist()]


def wide(pattern="{}", values=P, **others):
    return pl.DataFrame(values, [pattern.format(name) for name in NAMES]).with_columns(
        label=TRUE, **others
    )


def saved(name, frame):
    {"csv": frame.write_csv, "jsonl": frame.write_ndjson, "parquet": frame.write_parquet}[
        name.partition(".")[2]
    ](name)
    return name


def whole(values, name="probs"):
    return pl.DataFrame({name: values, "label": TRUE})


def question(*data, **options):
    with pytest.raises(InputError) as raised:
        audit(*data, **options)
    return str(raised.value)


def own(result):
    return {one.name: one for one in result.classes.own}


def page(result):
    return visible_text(Report(result).classes().html)


def assert_is_the_model(result, stated=P, true=Y, weight=1.0):
    assert result.ece == approx(direct_ece(stated.max(1), stated.argmax(1) == true, weight))
    by_class = [direct_ece(stated[:, at], true == at, weight) for at in range(len(NAMES))]
    assert [own(result)[name].ece for name in NAMES] == approx(by_class, abs=1e-6)


def test_the_listed_cases():
    columns = audit(CASES / "column-per-class.csv", probabilities="red,green,blue", actual="truth")
    assert (columns.ece, columns.accuracy) == (0, 0.8)
    options = {"probabilities": "probs", "classes": "A,B", "actual": "gold"}
    assert audit(CASES / "parallel-arrays.jsonl", **options).ece == 0
    scaled = audit(CASES / "unnormalised.jsonl", probabilities="options", actual="answer")
    assert scaled.ece == 0
    assert "summed to 0.001, so they were normalised" in terminal_summary(scaled)
    Path("one.jsonl").write_text('{"confidence": {"a": 0.9, "b": 0.1}, "y_true": "a"}\n')
    one = audit("one.jsonl")
    assert (one.rows.labelled, one.accuracy, one.mean_confidence) == (1, 1, 0.9)


def test_the_published_figures():
    result = audit(real_log("hpc-four-classes.csv"))
    assert (result.accuracy, result.ece) == approx((0.708682, 0.073370), abs=5e-7)
    by_class = [own(result)[name].ece for name in ("VF", "F", "M", "L")]
    assert by_class == approx([0.050586, 0.060427, 0.026644, 0.036577], abs=5e-7)
    assert result.classes.brier == approx(0.21083946, abs=5e-9)
    first = result.classes.confusions[0]
    assert (result.routing.approved, first.predicted, first.actual, first.n) == (
        1298,
        "VF",
        "F",
        79,
    )
    claims = audit(real_log("jev/claims.jsonl"), probabilities="probabilities", bins=5)
    assert claims.ece == approx(0.088333, abs=5e-7)


def test_against_scikit_learn():
    result = audit(P, Y, threshold=0.6)
    assert result.classes.brier == approx(brier_score_loss(Y, P, scale_by_half=True))
    for at in range(3):
        real, stated = calibration_curve(at == Y, P[:, at], n_bins=10)
        sizes = np.histogram(P[:, at], np.linspace(0, 1, 11))[0]
        one = own(result)[str(at)]
        assert one.ece == approx(np.average(abs(real - stated), weights=sizes[sizes > 0]))
        assert (one.stated, one.real, one.n) == approx(
            (P[:, at].mean(), (at == Y).mean(), (at == Y).sum())
        )
    approved = P.max(1) >= 0.6
    matrix = confusion_matrix(Y[approved], P.argmax(1)[approved])
    assert len(result.classes.confusions) == 6
    for one in result.classes.confusions:
        assert one.n == matrix[int(one.actual), int(one.predicted)]
        assert one.rate == approx(one.n / approved.sum())


def as_items(row):
    return [{"label": name, "score": score} for name, score in row.items()]


WAYS = {
    "named as the classes": lambda: audit(saved("log.csv", wide(margin=P.max(1) - P.min(1)))),
    "a usual prefix": lambda: audit(saved("log.parquet", wide("proba_{}"))),
    "a usual suffix": lambda: audit(wide("{}_prob").to_pandas()),
    "beside the prediction": lambda: audit(wide(".pred_{}", **{".pred_class": P.argmax(1)})),
    "a pattern": lambda: audit(wide("model[{}]"), probabilities="mod*"),
    "a list of columns": lambda: audit(wide("x_{}"), probabilities="x_Cat, x_Dog, x_Fox"),
    "renamed": lambda: audit(wide("{}s"), probabilities=["Cats", "Dogs", "Foxs"], classes=NAMES),
    "objects": lambda: audit(saved("log.jsonl", whole(OBJECTS))),
    "a struct": lambda: audit(saved("log.parquet", whole(OBJECTS))),
    "JSON in a cell": lambda: audit(saved("log.csv", whole([*map(json.dumps, OBJECTS)]))),
    "dicts in pandas": lambda: audit(pd.DataFrame({"probs": OBJECTS, "label": TRUE})),
    "labelled scores": lambda: audit(saved("log.jsonl", whole([*map(as_items, OBJECTS)]))),
    "typed scores": lambda: audit(whole([*map(as_items, OBJECTS)])),
    "lists": lambda: audit(saved("log.jsonl", whole(P.tolist(), "confidence")), classes=NAMES),
    "typed lists": lambda: audit(saved("log.parquet", whole(P.tolist())), classes=NAMES),
    "printed by numpy": lambda: audit(whole([*map(str, P)]), classes=NAMES),
    "an array": lambda: audit(P, TRUE, classes=np.array(NAMES)),
    "an array beside a frame": lambda: audit(
        wide().select("label"), probabilities=P, classes=NAMES
    ),
    "a frame": lambda: audit(probabilities=pd.DataFrame(P, columns=NAMES), actual=pd.Series(TRUE)),
    "percent": lambda: audit(wide(values=P * 100), scale=100),
    "logarithms": lambda: audit(wide("p_{}", np.log(P)), scale="log"),
}


@pytest.mark.parametrize("way", WAYS)
def test_every_way_gives_the_same_audit(way):
    result = WAYS[way]()
    assert_is_the_model(result)
    assert result.origin.normalised is None


def test_normalising():
    for values, scale in ((P * 7, 1), (np.log(P) - 900, "log")):
        result = audit(wide(values=values), probabilities=NAMES, scale=scale)
        assert_is_the_model(result)
        assert result.origin.normalised.n == len(P)
    assert "--probabilities probs" in question(whole((P * 7).tolist()), classes=NAMES)
    assert "--scale log" in question(np.log(P), Y)
    as_stated = audit(probabilities=[{"a": 0.85, "b": 0.16}, {"a": 0.85}], actual=["a", "b"])
    assert (as_stated.mean_confidence, as_stated.routing.approved) == (0.85, 2)


def test_objects_with_differing_keys():
    top_two = np.where(P.min(1, keepdims=True) < P, P, 0)
    objects = [{name: p for name, p in zip(NAMES, row, strict=True) if p} for row in top_two]
    result = audit(probabilities=objects, actual=TRUE)
    stated = top_two / np.where(top_two.sum(1) < 0.98, top_two.sum(1), 1)[:, None]
    assert_is_the_model(result, stated)
    assert result.classes.brier == approx(((stated - np.eye(3)[Y]) ** 2).sum(1).mean() / 2)
    tokens = audit(probabilities=[{"Yes": 0.3, "no": 0.4, " yes": 0.3}], actual=[True])
    assert (tokens.accuracy, tokens.mean_confidence) == (1, 0.6)


def test_awkward_keys_and_values():
    records = [{'12" pipe, a: 3': 0.7, "ñ": 0.3}] * 2 + [{"a": {"b": 1.0}}]
    records += [[{"label": "ñ", "score": 1.0, "rank": 0}]]
    lines = [json.dumps({"p": one, "label": '12" pipe, a: 3'}) for one in records]
    Path("log.jsonl").write_text("\n".join(lines))
    result = audit("log.jsonl", probabilities="p")
    assert (result.rows.labelled, result.rows.rejected, result.accuracy) == (2, 2, 1)


def test_classes_that_do_not_fit_are_a_question():
    assert "classes=model.classes_" in question(P, TRUE)
    assert "'3'" in question(P, Y + 1)
    assert "--classes" in question(wide().with_columns(label=Y), probabilities=NAMES)
    assert "--correct" in question(P, P.argmax(1) == Y)
    assert "have 3 entries" in question(P, TRUE, classes=["Cat", "Dog"])
    assert "would count as one" in question(P, TRUE, classes=["a", "A", "b"])
    assert "--probability Cat" in question(wide(), probabilities="Cat")
    kept = wide("LABEL_{}").with_columns(label="LABEL_" + pl.col("label"))
    assert "LABEL_Cat" in own(audit(kept, probabilities="LABEL_*"))


def test_damaged_rows_are_rejected():
    rows = [[0.9, 0.1], [0.9, None], [1.0, None], [0.0, 0.0], [0.5, 0.3, 0.2], [0.2, 0.8]]
    result = audit(probabilities=rows, actual=["a"] * 6, classes="a,b")
    assert (result.rows.labelled, result.rows.rejected) == (3, 3)
    assert result.origin.left_out[0].reason == "bad_probabilities"


def test_the_predicted_class():
    log = wide(pred=pl.lit("dog"))
    named = audit(log, predicted="pred")
    assert named.ece == approx(direct_ece(P[:, 1], Y == 1))
    assert "--predicted pred" in question(log)
    assert "prediction_not_most_probable" in codes(audit(log, probabilities=NAMES))
    ties = pl.DataFrame({"p_a": [0.5], "p_b": [0.5], "label": ["b"]})
    assert audit(ties).accuracy == 0
    assert audit(ties.with_columns(pred=pl.lit("b"))).accuracy == 1


def test_weights_counts_late_labels_and_copies():
    amount = np.arange(len(P)) % 4 + 1
    assert_is_the_model(audit(wide(w=amount), weight="w"), weight=amount)
    counted = figures(audit(wide(n=amount), count="n"))
    assert (
        counted["classes"]
        == figures(audit(wide()[np.repeat(np.arange(len(P)), amount)]))["classes"]
    )
    log = wide("p_{}", id=pl.int_range(len(P)))
    exported = pl.concat([log, log.head(100)]).drop("label")
    assert_is_the_model(audit(exported, labels=log.select("id", "label").reverse()))


@pytest.mark.parametrize("by", ["confidence", "predicted", "queue"])
def test_uneven_labels_are_weighted_up(by):
    stated, true = model(400, sharpness=1, seed=1)
    queue = np.arange(len(true)) % 2
    # In one queue, and under one answer, the system is wrong far more often.
    true = np.where((queue == 1) | (stated.argmax(1) == 0), 2, true)
    is_rare = {
        "confidence": stated.max(1) >= 0.85,
        "predicted": stated.argmax(1) == 0,
        "queue": queue == 1,
    }[by]
    copies = np.repeat(np.arange(len(true)), 10)
    is_labelled = ~is_rare[copies] | (np.arange(len(copies)) % 10 == 0)
    labels = np.where(is_labelled, np.array(NAMES)[true[copies]], None)
    result = audit(stated[copies], labels, classes=NAMES, by={"queue": queue[copies]})
    for at, name in enumerate(NAMES):
        assert own(result)[name].real == approx((true == at).mean(), abs=1e-6)
        assert own(result)[name].ece == approx(direct_ece(stated[:, at], true == at), abs=1e-6)
    first, approved = result.classes.confusions[0], stated.max(1) >= 0.85
    is_first = (stated.argmax(1) == NAMES.index(first.predicted)) & (
        true == NAMES.index(first.actual)
    )
    assert first.rate == approx(is_first[approved].mean(), abs=1e-6)


def test_clusters_widen_and_selective_labels_withhold():
    copies = np.repeat(np.arange(100), 10)
    alone, together = audit(P[copies], Y[copies]), audit(P[copies], Y[copies], cluster=copies)
    assert np.ptp(own(together)["0"].real_interval) > 2 * np.ptp(own(alone)["0"].real_interval)
    complaints = np.where(P.argmax(1) != Y, TRUE, None)
    selective = audit(P, complaints, classes=NAMES).classes
    assert (selective.own, selective.ece, selective.confusions[0].rate) == ([], None, None)
    assert_is_the_model(audit(P, complaints, classes=NAMES, settled_after=0))


def test_a_class_is_flagged_only_if_it_is_off():
    stated, true = model(2_000, sharpness=1)
    assert "class_probability" not in codes(audit(stated, true))
    off = audit(stated, np.where(np.arange(2_000) % 2 & (true == 0), 1, true))
    leanings = {name: one.leaning for name, one in own(off).items() if one.flagged}
    assert leanings == {"0": "overconfident", "1": "underconfident"}
    assert "class_probability" in codes(off)


def test_the_page_stays_short_and_keeps_text_as_text():
    stated, true = model(600, classes=300)
    names = [f"<b>{at}" for at in range(300)]
    html = Report(audit(stated, np.array(names)[true], classes=names)).classes().html
    assert html.count("<tr") <= 25
    assert "<b>" not in html
    assert "&lt;b&gt;" in html
    assert not Report(audit(P.max(1), P.argmax(1) == Y)).classes().html
    assert "Clase por clase" in page(audit(P, Y, lang="es"))


def test_classes_without_probabilities_are_private_until_named():
    log = pl.DataFrame(
        {
            "confidence": [0.9] * 60,
            "pred": ["refund"] * 30 + ["upgrade"] * 30,
            "label": ["refund"] * 15 + ["fraud"] * 12 + ["secret"] * 3 + ["upgrade"] * 30,
        }
    )
    unnamed = audit(log)
    assert page(unnamed) == ""
    assert "“refund” when the truth is “fraud”, 12 times" in terminal_summary(unnamed)
    assert "--predicted pred" in terminal_summary(unnamed)
    assert "fraud" not in page(audit(log, predicted="pred"))
    named = Report(audit(log, predicted="pred", actual="label"))
    assert "answers “refund” when the truth is “fraud”" in named.classes().html
    assert "secret" not in named.classes().html + json.dumps(named.page_data())


def test_a_label_that_may_be_the_answer_is_a_question():
    answer = np.array(NAMES)[P.argmax(1)]
    log = wide("p_{}", species=TRUE).with_columns(label=answer)
    assert "give --actual species" in question(log)
    assert_is_the_model(audit(log, actual="species"))
    assert_is_the_model(audit(wide("p_{}", other_model=answer)))
    event = {"label": P[:, 0] > 0.5, "probability": P[:, 0], "survived": Y == 0}
    assert "give --outcome survived" in question(event)
    top = {"label": P[:, 0] > 0.5, "probability": abs(P[:, 0] - 0.5) + 0.5, "gold": Y == 0}
    assert "--predicted label --actual gold" in question(top)
    unrelated = {"label": Y == 0, "probability": P[:, 0], "target": np.arange(len(Y)) % 2}
    assert audit(unrelated).origin.columns["outcome"] == "label"


def test_classes_never_move_a_name_to_another_column():
    assert_is_the_model(audit(wide("prob_{}"), classes=NAMES[::-1]))
    assert_is_the_model(audit(pd.DataFrame(P, columns=NAMES)[NAMES[::-1]], TRUE, classes=NAMES))
    assert "another column" in question(wide("prob_{}"), classes="Dog,Cat,Wolf")
    assert audit(pd.DataFrame(P), Y + 1, classes=[1, 2, 3]).accuracy == audit(P, Y).accuracy


def test_lists_that_are_sorted_in_each_row():
    ranked = {"labels": np.array(NAMES)[np.argsort(-P)].tolist(), "scores": (-np.sort(-P)).tolist()}
    log = pl.DataFrame(ranked | {"gold": TRUE})
    assert_is_the_model(audit(log))
    assert_is_the_model(audit(pd.DataFrame(ranked), actual=TRUE))
    assert_is_the_model(audit(log.drop("gold").to_dicts(), TRUE, classes=NAMES))
    assert "a rank" in question(log.drop("labels"), classes=NAMES)


def test_other_numbers_are_not_passed_off_as_probabilities():
    assert "without 'p_max'" in question(wide("p_{}", p_max=P.max(1)), probabilities="p_*")
    assert "Leave out --scale log" in question(P, Y, scale="log")
    assert "add --scale log" in question(np.log(P) + 50, Y)
    assert audit([[7, 2], [1, 3]], [0, 1]).accuracy == 1


def test_what_python_gives_by_position():
    table = pl.DataFrame(P, NAMES).to_arrow()
    for stated in (table, duckdb.from_arrow(table), OBJECTS, [*map(as_items, OBJECTS)]):
        assert_is_the_model(audit(stated, TRUE))
    assert_is_the_model(audit(pd.Series(list(P)), pd.Series(Y), classes=dict(enumerate(NAMES))))
    assert_is_the_model(audit(P, np.eye(3)[Y], classes=NAMES))
    assert_is_the_model(audit(P, pd.get_dummies(TRUE)[NAMES[::-1]], classes=NAMES))
    assert "as `probabilities`" in question(confidence=P, actual=Y)


def test_late_labels_under_a_name_of_the_true_class():
    ids = np.arange(len(P))
    log = wide("p_{}", id=ids).drop("label")
    assert_is_the_model(audit(log, labels={"id": ids, "target": TRUE}))


def test_decimal_commas_under_unfamiliar_names():
    Path("log.csv").write_text("score;y\n0,722;1\n0,988;1\n")
    assert "Its columns are 'score', 'y'." in question("log.csv")


def test_the_page_picks_what_is_telling():
    # Class 0 is the commonest and honest, and every mistake is of another kind.
    predicted = np.repeat(np.arange(12), [100] + [20] * 11)
    true = predicted.copy()
    true[:10], true[-5:] = np.arange(1, 11), np.arange(5)
    stated = np.where(np.eye(12)[predicted], 0.9, 0.1 / 11)
    shown = class_page(audit(stated, true))
    assert shown.predicted[0].value == "11"
    assert "0" not in [one.value for one in shown.predicted]
    assert "15 wrong decisions there, of 15 different kinds" in page(audit(stated, true))
    names = ["a name that takes a second line", *"bcde"]
    assert "the worst" not in page(audit(*model(classes=5), classes=names))
