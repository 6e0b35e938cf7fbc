"""Raw Jev responses. The records here are synthetic."""

import json
from pathlib import Path

import polars as pl
import pytest
from support import codes

from calibreport import InputError, Recorder, Report, audit
from calibreport.recorder import DECISION, KIND_FIELD

RESPONSE = {
    "model": "jev-1.13.0",
    "answers": {
        "refund": {"type": "noul", "noul": 0.08},
        "queue": {
            "type": "choice",
            "choice": "billing",
            "confidence": 0.8,
            "probabilities": {"other": 0.1, "billing": 0.9},
        },
        "urgency": {
            "type": "score",
            "score": 1.7,
            "confidence": 0.55,
            "probabilities": {"2": 0.7, "0": 0, "1": 0.3},
        },
    },
}
LISTED = {
    "model": "jev-1.13.0",
    "answers": [
        {"name": "refund", "type": "predicate", "probability": 0.08},
        {
            "name": "queue",
            "type": "choice",
            "choice": "billing",
            "confidence": 0.8,
            "probabilities": [
                {"value": "billing", "probability": 0.9},
                {"value": "other", "probability": 0.1},
            ],
        },
        {
            "name": "urgency",
            "type": "score",
            "score": 1.7,
            "confidence": 0.55,
            "probabilities": [
                {"value": at, "label": name, "probability": p}
                for at, (name, p) in enumerate({"low": 0, "normal": 0.3, "high": 0.7}.items())
            ],
        },
    ],
}
LABEL = {"refund": False, "queue": "billing", "urgency": 1}
SHAPES = {
    "jevkit": {
        "v": 1,
        "id": "a",
        "ts": 1_790_000_000,
        "request": {"state": "PRIVATE"},
        **RESPONSE,
        "label": LABEL,
    },
    "wrapper": {"meta": {"request_id": "a"}, "call": {"response": RESPONSE}, "expected": LABEL},
    "OpenRouter": {
        "id": "a",
        "response": {"id": "gen-1", "provider": "x", **RESPONSE},
        "label": LABEL,
    },
    "Cloudflare": {"id": "a", "result": RESPONSE, "label": LABEL},
    "OpenAI": {"id": "a", **LISTED, "label": LABEL | {"urgency": "Normal"}},
}


def lines(name, *records):
    Path(name).write_text("\n".join(map(json.dumps, records)))
    return name


def assert_read_right(result):
    assert result.rows.read == result.rows.labelled == 3
    assert (result.mean_confidence, result.accuracy) == pytest.approx((0.84, 2 / 3))
    # The choice has probability 0.9, but its confidence field is under the threshold.
    assert (result.routing.approved, result.routing.implied_error_rate) == (1, 0.08)
    assert {(one.column, one.value) for one in result.segments} == {
        ("model", "jev-1.13.0"),
        *(("question", name) for name in LABEL),
    }


@pytest.mark.parametrize("shape", SHAPES)
def test_every_shape(shape):
    result = audit(lines("log.jevl", SHAPES[shape]))
    assert_read_right(result)
    assert "PRIVATE" not in json.dumps(result.to_dict())


@pytest.mark.parametrize("response", [RESPONSE, {"state": "PRIVATE", "result": RESPONSE}])
@pytest.mark.parametrize("label", [LABEL, json.dumps(LABEL)])
@pytest.mark.parametrize("kind", ["jsonl", "csv", "dataframe"])
def test_responses_that_were_stored_as_text(kind, label, response):
    row = {"id": "a", "response": json.dumps(response), "label": label}
    log = lines("log.jsonl", row) if kind == "jsonl" else pl.DataFrame([row])
    if kind == "csv":
        log.with_columns(label=pl.lit(str(label))).write_csv("log.csv")
        log = "log.csv"
    result = audit(log)
    assert_read_right(result)
    assert "PRIVATE" not in json.dumps(result.to_dict())


@pytest.mark.parametrize("spell", [json.dumps, repr])
def test_a_label_that_was_stored_as_text_beside_a_response(spell):
    assert_read_right(audit(lines("log", {**RESPONSE, "label": spell(LABEL)})))
    alone = {"answers": {"queue": RESPONSE["answers"]["queue"]}}
    labels = [
        spell({"queue": "billing"}),
        "billing",
        "{}",
        spell(LABEL)[:20],
        spell({"queue": "\ud800"}),
    ]
    result = audit(lines("log", *(alone | {"label": label} for label in labels)))
    assert (result.accuracy, result.rows.labelled, result.rows.pending) == (1, 2, 3)


def test_a_column_of_responses_may_start_with_many_failures():
    responses = [None, json.dumps({"error": "busy"})] * 300 + [json.dumps(RESPONSE)]
    pl.DataFrame({"response": responses, "label": json.dumps(LABEL)}).write_csv("log.csv")
    rows = audit("log.csv").rows
    assert (rows.labelled, rows.skipped) == (3, 600)


def test_an_inline_label_names_its_question_in_any_letter_case():
    label = {name.title(): value for name, value in LABEL.items()}
    assert_read_right(audit(lines("log", {**RESPONSE, "label": label})))
    twins = dict.fromkeys("qQ", RESPONSE["answers"]["refund"])
    assert audit(lines("log", {"answers": twins, "label": {"q": False}})).rows.pending == 1


@pytest.mark.parametrize("is_inline", [True, False])
@pytest.mark.parametrize("word", ["Pending", "n/a", "None"])
def test_a_word_for_no_label_is_a_label_just_where_the_answer_offers_it(word, is_inline):
    def choice(chosen, other):
        return {"type": "choice", "choice": chosen, "probabilities": {chosen: 0.9, other: 0.1}}

    def score(*names):
        legend = dict(zip("01", names, strict=True))
        return {"type": "score", "legend": legend, "probabilities": {"0": 0.1, "1": 0.9}}

    answers = {
        "chosen": choice(word, "open"),
        "passed_over": choice("open", word),
        "not_offered": choice("open", "closed"),
        "a_level": score(word, "high"),
        "no_level": score("low", "high"),
    }
    record, label = {"id": "a", "answers": answers}, dict.fromkeys(answers, word)
    if is_inline:
        result = audit(lines("log", record | {"label": label}))
    else:
        result = audit(lines("log", record), labels=lines("labels", {"id": "a", "label": label}))
    assert (result.rows.labelled, result.rows.pending) == (3, 2)
    assert result.accuracy == pytest.approx(1 / 3)


def test_answers_that_differ_only_in_offering_such_a_word():
    options = [{"open": 0.9, other: 0.1} for other in ("closed", "TBD", "n/a", "closed")]
    answers = [{"type": "choice", "choice": "open", "probabilities": own} for own in options]
    log = lines("log", *({"answers": {"q": one}, "label": {"q": "tbd"}} for one in answers))
    assert audit(log).rows.labelled == 1


@pytest.mark.parametrize(
    "labels",
    [
        json.dumps({"id": "a", "expect": LABEL}),
        "id,question,label\na,refund,no\na,queue,Billing\na,urgency,normal",
        "id,question,label\na,Refund,no\na,QUEUE,Billing\na,urgency,normal",
        json.dumps({"id": "a", "expect": {name.title(): LABEL[name] for name in LABEL}}),
        "id,refund,queue,urgency\na,0,billing,1",
        "id,question,correct\na,refund,1\na,queue,1\na,urgency,0",
    ],
)
def test_labels_in_a_second_file(labels):
    Path("labels").write_text(labels)
    assert_read_right(
        audit(
            lines("log", {"case_id": "a", **RESPONSE}),
            labels="labels",
            levels="urgency=low,normal,high",
        )
    )


def test_the_recorder_takes_a_response_as_it_comes():
    recorder = Recorder("log.jsonl")
    decision = recorder.decision(response={"result": RESPONSE, "state": "PRIVATE"})
    for question, actual in LABEL.items():
        recorder.outcome(decision, question=question, actual=actual)
    assert_read_right(audit("log.jsonl"))
    assert "PRIVATE" not in Path("log.jsonl").read_text()


def test_level_names_need_their_order():
    records = [{"id": at, **RESPONSE, "label": {"urgency": "high"}} for at in range(9)]
    with pytest.raises(InputError, match="--levels"):
        audit(lines("log", *records))


def test_failed_calls_and_other_types_are_counted():
    odd = {"where": {"type": "box", "box": {}}, "bare": {"type": "choice", "choice": "a"}}
    result = audit(
        lines(
            "log",
            {"error": "timeout"},
            RESPONSE,
            {"model": "jev-latest", "answers": odd | RESPONSE["answers"]},
        )
    )
    assert (result.rows.read, result.rows.pending, result.rows.skipped) == (9, 6, 3)
    assert {"skipped_answers", "model_alias"} <= codes(result)


def test_the_page_says_what_the_threshold_means_for_each_question():
    result = audit(lines("log", SHAPES["jevkit"]), threshold=0.8)
    meanings = {
        one.question: (one.probability, one.lowest_approved)
        for one in result.routing_axis.questions
    }
    assert meanings == {"refund": (0.8, 0.92), "queue": (0.9, 0.9), "urgency": (None, None)}
    assert result.routing_axis.ece == pytest.approx((0.08 + 0.2 + 0.55) / 3)
    assert "Probability that 0.80 stands for" in Report(result).routing().html


def choices(labels, **answer):
    def record(at, label):
        chosen, other = ("a", "b") if at % 2 else ("b", "a")
        probabilities = {chosen: 0.9, other: 0.1}
        own = {"type": "choice", "choice": chosen, "probabilities": probabilities, **answer}
        return {"model": "jev-latest", "team": "x", "answers": {"q": own}, "label": {"q": label}}

    return lines("log", *(record(at, label) for at, label in enumerate(labels)))


def scores(levels, labels, legend):
    def record(level, label):
        probabilities = {number: 0.8 if number == str(level) else 0.05 for number in legend}
        own = {"type": "score", "confidence": 0.7, "legend": legend, "probabilities": probabilities}
        return {"answers": {"stars": own}, "label": {"stars": label}}

    return lines("log", *map(record, levels, labels))


def test_classes_that_are_coded_differently_are_refused():
    with pytest.raises(InputError, match=r"of 'q' \('0', '1'\) seem to be coded differently"):
        audit(choices([0, 1] * 5))


def test_labels_that_fit_a_scale_in_two_ways_are_a_question():
    named = {str(level): str(level + 1) for level in range(5)}
    numbered = {str(level): f"{level} stars" for level in range(1, 6)}
    for levels, legend in ((range(5), named), (range(1, 6), numbered)):
        log = scores(levels, range(5), legend)
        with pytest.raises(InputError, match="--levels stars=0,1,2,3,4"):
            audit(log)
        assert audit(log, levels="stars=0,1,2,3,4").accuracy == 1
        assert audit(scores(levels, range(1, 6), legend)).accuracy == 1


@pytest.mark.parametrize(
    ("levels", "message"),
    [
        ("stars=low,high", "names 2 levels of 'stars', but its answers have 3"),
        ("stars=no,low,mid,high", "names 4 levels of 'stars', but its answers have 3"),
        ("stars=low,Low,high", "a blank or a repeated name"),
        ("stars=low,,high", "a blank or a repeated name"),
        ("star=low,mid,high", "names 'star', but not 'stars'"),
    ],
)
def test_names_of_levels_must_fit_the_scale(levels, message):
    log = scores([0, 2], ["low", "high"], dict.fromkeys("012", ""))
    with pytest.raises(InputError, match=message):
        audit(log, levels=levels)
    assert audit(log, levels=["stars=low,mid,high", "not_asked=a,b"]).accuracy == 1


def test_labels_that_count_from_1_are_a_question_even_without_the_top_level():
    legend = dict.fromkeys("012", "")
    with pytest.raises(InputError, match="--levels stars=1,2,3"):
        audit(scores([0, 1] * 20, [1, 2] * 20, legend))
    assert audit(scores([1, 2, 0] * 20, [1, 2, 1] * 20, legend)).accuracy == pytest.approx(2 / 3)


def test_a_score_is_rejected_if_a_level_without_a_probability_could_be_the_likeliest():
    def record(probabilities):
        answer = {"type": "score", "probabilities": probabilities}
        return {"answers": {"q": answer}, "label": {"q": 1}}

    log = lines("log", record({"0": None, "1": 0.9}), record({"0": float("nan"), "1": 0.2}))
    result = audit(log)
    assert (result.rows.labelled, result.rows.rejected, result.mean_confidence) == (1, 1, 0.9)


@pytest.mark.parametrize("name", ["IT\\Network", "a\\b", "tab\tbed", 'say "hi"', "café"])
def test_an_object_of_labels_in_a_second_file_keeps_its_text(name):
    answer = {"type": "choice", "choice": name, "probabilities": {name: 0.9, "other": 0.1}}
    calls = [{"id": id, "answers": {"q": answer, "r": answer}} for id in "abc"]
    labels = lines(
        "labels",
        {"id": "a", "label": {}},
        {"id": "b", "label": {"q": name, "r": name}},
        {"id": "c", "label": {"q": "other"}},
    )
    result = audit(lines("log", *calls), labels=labels)
    assert (result.rows.labelled, result.rows.pending, result.rows.rejected) == (3, 3, 0)
    assert result.accuracy == pytest.approx(2 / 3)


def test_a_wrappers_own_type_is_not_that_of_its_answers():
    log = lines("log", *({**RESPONSE, "label": LABEL, "type": own} for own in ("mail", "chat")))
    assert audit(log, where="type=mail").rows.labelled == 3
    assert audit(log, where="answer_type=noul").rows.labelled == 2
    assert audit(lines("bare", {**RESPONSE, "label": LABEL}), where="type=noul").rows.labelled == 1


@pytest.mark.parametrize("label", [7, 5, -1, "awful"])
def test_a_label_that_is_no_level_rejects_its_row(label):
    result = audit(scores([0, 1, 2, 4], [0, 1, 2, label], dict.fromkeys("01234", "")))
    assert (result.rows.rejected, result.accuracy) == (1, 1)


def test_answers_without_a_confidence_are_routed_on_their_probability():
    def meaning(**answer):
        result = audit(choices("ba", **answer), threshold=0.8)
        return result.routing_axis.questions[0].probability

    assert (meaning(), meaning(confidence=0.8)) == (0.8, 0.9)


def test_another_segment_takes_nothing_away():
    plain, by_team = audit(choices("ba" * 9)), audit(choices("ba" * 9), by="team")
    assert "model_alias" in codes(by_team) >= codes(plain)
    assert by_team.routing_axis == plain.routing_axis


def test_one_label_for_several_questions_and_two_responses_on_a_line_are_refused():
    log = lines("log", RESPONSE | {"label": "billing"})
    with pytest.raises(InputError, match="--where question=NAME"):
        audit(log)
    assert audit(log, where="question=queue").accuracy == 1
    with pytest.raises(InputError, match="several responses"):
        audit(lines("log", *[{"shadow": RESPONSE, "live": RESPONSE}] * 2))


def test_a_yes_or_no_answer_may_be_labelled_as_right_or_wrong():
    assert audit(lines("log", RESPONSE | {"label": {"refund": "correct"}})).accuracy == 1
    with pytest.raises(InputError, match="true answers as yes and no"):
        audit(lines("log", RESPONSE | {"label": {"refund": "no refund"}}))


def test_a_log_gives_the_same_audit_however_it_is_cut_up(monkeypatch):
    """Labels start late, some stretches have none, and calls differ in their number of answers."""
    calls = []
    for at in range(900):
        answers = dict(list(RESPONSE["answers"].items())[: at % 4])
        label = {"label": LABEL | {"refund": at % 7 == 0}} if 400 <= at < 410 or at > 700 else {}
        calls.append({"id": at, "model": "jev-1", "answers": answers, **label})
    whole = audit(lines("calls.jsonl", *calls))
    labelled = [call for call in calls if "label" in call]
    wrong = sum(
        ("urgency" in call["answers"]) + ("refund" in call["answers"] and call["label"]["refund"])
        for call in labelled
    )
    assert whole.accuracy == pytest.approx(1 - wrong / sum(len(c["answers"]) for c in labelled))

    monkeypatch.setattr("calibreport.log.formats.json.records.BLOCK_BYTES", 2**14)
    monkeypatch.setattr("calibreport.log.responses.calls._BYTES_AT_ONCE", 2000)
    monkeypatch.setattr("calibreport.log.responses.calls._PART_ROWS", 100)
    cut = audit("calls.jsonl")
    assert (cut.accuracy, cut.origin.left_out) == (whole.accuracy, whole.origin.left_out)


def test_a_legend_may_hold_any_number():
    urgency = RESPONSE["answers"]["urgency"] | {"legend": {"0": 10**25}}
    record = {"answers": {"urgency": urgency}, "label": {"urgency": 2}}
    assert audit(lines("log.jsonl", record, record | {"label": {"urgency": 0}})).accuracy == 0.5


@pytest.mark.parametrize(
    ("teams", "names"),
    [
        (["plain", 'say "hi"', "back\\slash", "two\nlines"], None),
        (["null", "{not JSON", "[1]", "Zürich 東京"], None),
        ([7, 2.5, True, "x", 10**25], ["7", "2.5", "true", "x", str(10**25)]),
        ([dict.fromkeys(LABEL, "each"), "all"], ["each", "all"]),
    ],
)
def test_a_field_beside_the_answers_keeps_its_text(teams, names):
    records = [{**RESPONSE, "label": LABEL, "team": team} for team in teams * 4]
    found = audit(lines("log.jsonl", *records), by="team").segments
    sizes = {one.value: one.n for one in found if one.column == "team"}
    assert sizes == dict.fromkeys(names or teams, 12)


@pytest.mark.parametrize("other", ["plain", 'a "quoted" name'])
@pytest.mark.parametrize("name", ["categoría", "部門", "back\\slash"])
def test_a_field_beside_the_answers_may_have_any_name(name, other):
    records = [{**RESPONSE, name: team, other: "all"} for team in ("north", "south") * 4]
    found = audit(lines("log.jsonl", *records), by=[name, other]).segments
    assert {one.value for one in found if one.column == name} == {"north", "south"}


def test_half_a_character_beside_answers_that_are_json_text():
    inner = json.dumps({**RESPONSE, "model": "jev \ud83d"})
    records = [{"response": RESPONSE, "label": LABEL}] * 40
    result = audit(lines("log.jsonl", *records, {"response": inner, "label": LABEL}))
    assert result.rows.read == result.rows.labelled == 123


def test_half_a_character_in_a_plain_decision_beside_responses():
    plain = {KIND_FIELD: DECISION, "id": "b", "confidence": 0.9, "predicted": "cut \ud83d"}
    result = audit(lines("log.jsonl", {"id": "a", **RESPONSE, "label": LABEL}, plain))
    assert (result.rows.read, result.rows.labelled, result.rows.pending) == (4, 3, 1)
