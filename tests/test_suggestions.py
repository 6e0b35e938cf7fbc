"""Where the names do not tell, the message ends in whole commands that work."""

import json
import shlex

import numpy as np
import polars as pl
import pytest
from logs import question
from support import real_log, refusal, run

from calibreport import audit

_RANDOM = np.random.default_rng(0)
RISK, SURENESS = _RANDOM.beta(1, 3, 2_000), _RANDOM.beta(6, 1, 2_000)
HAPPENED, RIGHT = (_RANDOM.random(2_000) < p for p in (RISK, SURENESS))
TRUE = _RANDOM.choice(list("ABCD"), 2_000)
ANSWER = np.where(RIGHT, TRUE, "Z")
DECOYS = {"ratio": _RANDOM.random(2_000), "member": _RANDOM.integers(0, 2, 2_000)}


def suggested(log, **options):
    lines = question(log, **options).splitlines()
    return [line.removeprefix("  ... ") for line in lines if line.startswith("  ... ")]


@pytest.mark.parametrize(
    ("log", "flags"),
    [
        (
            {"y_true": HAPPENED, "y_pred": RISK > 0.5, "y_pred_proba": RISK},
            "--probability y_pred_proba --outcome y_true",
        ),
        (
            {"score": SURENESS, "solution": TRUE, "output": ANSWER, "auto": SURENESS > 0.8},
            "--confidence score --predicted output --actual solution",
        ),
        ({"lp": np.log(SURENESS), "acc": RIGHT * 1.0}, "--confidence lp --correct acc --scale log"),
        (
            {"Risk %": RISK * 100, "State": np.where(HAPPENED, "Charged Off", "Paid")},
            "--probability 'Risk %' --outcome State --scale 100 --positive 'Charged Off'",
        ),
    ],
)
def test_the_values_point_to_one_reading(log, flags):
    assert suggested(log | DECOYS) == [flags]
    assert suggested(pl.DataFrame(log | DECOYS).sort(list(log)[1])) == [flags]


def test_unrelated_columns_suggest_nothing():
    assert suggested({"score": SURENESS, "auto": SURENESS > 0.8} | DECOYS) == []


def test_a_fault_that_lies_elsewhere_gets_no_suggestion():
    assert suggested({"confidence": SURENESS, "correct": RIGHT, "acc": RIGHT}, by="queue") == []


@pytest.mark.parametrize(
    ("name", "flags"),
    [
        ("nba_games.csv", "--probability prob1 --outcome prob1_outcome"),
        ("employment.parquet", "--probability predicted_probability --outcome employed"),
        (
            "heart-six-models.csv",
            "--probability Prob_Gradient_Boosting --outcome actual_heart_disease",
        ),
        ("jev/sms-spam.jsonl", "--confidence p_top --correct correct"),
    ],
)
def test_public_logs(name, flags):
    assert flags in suggested(real_log(name))


def test_the_command_can_be_pasted():
    pl.DataFrame({"it's $(p)": SURENESS, "acc": RIGHT} | DECOYS).write_csv("my log.csv")
    message = refusal("audit", "my log.csv", "--confidence=scor", "--scale", 10, "--by", "member")
    program, _, *words = shlex.split(message.splitlines()[-1])
    found = json.loads(run("check", *words, "--json").stdout)
    assert (program, found["accuracy"], len(found["segments"])) == ("calibreport", RIGHT.mean(), 2)


def test_outcomes_under_an_unknown_name_are_pointed_out():
    pl.DataFrame({"confidence": SURENESS, "acc": RIGHT}).with_row_index("id").write_csv("log.csv")
    last_line = run("check", "log.csv").stdout.splitlines()[-1]
    assert last_line == "  calibreport check log.csv --confidence confidence --correct acc"


def test_rarer_names_need_no_flag_and_make_no_rival():
    rare = {"max_prob": SURENESS, "model_answer": ANSWER, "gold": TRUE}
    assert audit(rare).accuracy == RIGHT.mean()
    assert audit({"predicted_probability": RISK, "gold": HAPPENED}).is_event
    usual = {"confidence": RISK, "outcome": HAPPENED}
    assert audit(rare | usual).origin.columns == audit(usual).origin.columns


def test_both_ways_round_where_the_names_do_not_tell():
    log = {"score": SURENESS, "label": ANSWER}
    assert suggested(log | {"gold": TRUE}) == ["--confidence score --predicted label --actual gold"]
    assert suggested(log | {"kind": TRUE}) == [
        "--confidence score --predicted label --actual kind",
        "--confidence score --predicted kind --actual label",
    ]


def test_class_probabilities_are_suggested():
    stated = np.random.default_rng(1).dirichlet([0.5] * 3, 300)
    true = np.array(list("ADH"))[(stated.cumsum(1) < DECOYS["ratio"][:300, None]).sum(1)]

    def flags(pattern, values, **others):
        columns = {pattern.format(name): values[:, at] for at, name in enumerate("ADH")}
        (only,) = suggested(columns | others | {"result": true})
        return only.removeprefix("--probabilities ")

    assert flags("odds{}", stated * 100) == "'odds*' --actual result --scale 100"
    assert flags("logit_{}", np.log(stated) + 3) == "'logit_*' --actual result --scale log"
    assert flags("p_{}", stated, p_max=stated.max(1)) == "p_A,p_D,p_H --actual result"
    assert suggested({"out": [*map(str, stated)], "result": true}) == [
        "--probabilities out --classes A,D,H --actual result"
    ]


@pytest.mark.parametrize(
    ("stated", "truth", "flags"),
    [
        (
            {"score": SURENESS, "target": ANSWER},
            {"belongs_in": TRUE},
            "--confidence score --predicted target --actual belongs_in",
        ),
        ({"score": SURENESS}, {"acc": RIGHT}, "--confidence score --correct acc"),
        ({"risk": RISK}, {"fraud": HAPPENED}, "--probability risk --outcome fraud"),
        (
            {f"odds{name}": np.where(name == ANSWER, 0.7, 0.075) for name in "ABCDZ"},
            {"belongs_in": TRUE},
            "--probabilities 'odds*' --actual belongs_in",
        ),
    ],
)
def test_the_truth_is_looked_for_in_the_labels(stated, truth, flags):
    pl.DataFrame(stated | DECOYS).with_row_index("ticket_id").write_csv("log.csv")
    labels = pl.DataFrame(truth).with_row_index("ticket_id")
    labels.reverse().gather_every(2).write_csv("reviews.csv")
    assert suggested("log.csv", labels="reviews.csv") == [flags]


def test_labels_of_other_rows_leave_only_the_stated_value_to_suggest():
    pl.DataFrame({"score": SURENESS}).with_row_index("id").write_csv("log.csv")
    labels = {"id": [-1, -2], "correct": [1, 0]}
    assert suggested("log.csv", labels=labels) == ["--confidence score"]
