"""Chat completions. All are synthetic, but for those that tools/make_completions.py stored."""

import csv
import json
import math
from pathlib import Path

import pandas as pd
import polars as pl
import pytest
from openai.types.chat import ChatCompletion
from support import ROOT, codes

from calibreport import InputError, Recorder, Report, audit
from calibreport.cli.sample import write_sample
from calibreport.log.responses.chat.spans import field_answer, tokens_of, whole_answer
from calibreport.options.parameters import Parameters

REAL_LINES = (ROOT / "tests/smollm2-completions.jsonl").read_text(encoding="utf-8").splitlines()
REAL = [json.loads(line) for line in REAL_LINES]
DECEMBER = 1_796_083_200
HALF = math.log(0.5)


def choice(*pieces, logprob=HALF, finish="stop", **message):
    """Every token has the same probability, so the confidence shows how many were counted."""
    spellings = [piece if isinstance(piece, bytes) else piece.encode() for piece in pieces]
    tokens = [
        {
            "token": spelling.decode(errors="replace"),
            "logprob": logprob,
            "bytes": list(spelling),
            "top_logprobs": [{"token": "other", "logprob": -9999.0, "bytes": None}],
        }
        for spelling in spellings
    ]
    return {
        "finish_reason": finish,
        "message": {"role": "assistant", "content": b"".join(spellings).decode(), **message},
        "logprobs": {"content": tokens} if tokens else None,
    }


def completion(*choices, id="chatcmpl-1"):
    made = {
        "id": id,
        "object": "chat.completion",
        "created": DECEMBER,
        "model": "small-1",
        "choices": [{"index": at, **one} for at, one in enumerate(choices)],
    }
    return ChatCompletion.model_validate(made, strict=True).model_dump(mode="json")


def batch_line(id, body, status=200):
    response = {"status_code": status, "request_id": f"req-{id}", "body": body}
    return {"id": f"batch_req_{id}", "custom_id": id, "response": response, "error": None}


def lines(*records, name="log.jsonl"):
    Path(name).write_text("\n".join(map(json.dumps, records)))
    return name


def labelled(*choices, label="billing"):
    return lines(
        *(completion(one, id=f"c{at}") | {"label": label} for at, one in enumerate(choices))
    )


def left_out(result):
    return {one.reason: one.n for one in result.origin.left_out}


BILLING = choice("Bill", "ing")
QUEUE = choice('{"', "queue", '":"', "bill", "ing", '"}')


@pytest.mark.parametrize("field", [None, "sentiment", "capital.name", "total", "city"])
def test_a_real_models_probabilities(field):
    own = [one for one in REAL if one["field"] == field]
    for one in own:
        ChatCompletion.model_validate(one["completion"], strict=True)
    records = [{"case": at, **one} for at, one in enumerate(own)]
    result = audit(lines(*records), predicted=field, by="case")
    assert result.rows.read == result.rows.labelled == len(own)
    found = {int(one.value): one for one in result.segments if one.column == "case"}
    for at, one in enumerate(own):
        assert found[at].mean_confidence == pytest.approx(one["joint"], abs=2e-6)
        assert found[at].accuracy == (one["answer"] == str(one["label"]))


@pytest.mark.parametrize("one", REAL, ids=range(len(REAL)))
def test_even_a_real_models_least_likely_answers_have_the_right_tokens(one):
    (own,) = one["completion"]["choices"]
    text, tokens = own["message"]["content"], own["logprobs"]["content"]
    path = one["field"] and tuple(one["field"].split("."))
    span = field_answer(text, path, is_list=False) if path else whole_answer(text)
    spelling = tokens[tokens_of(span, text, [bytes(token["bytes"]) for token in tokens])]
    assert span.answer == one["answer"]
    joint = math.exp(sum(token["logprob"] for token in spelling))
    assert joint == pytest.approx(one["joint"], rel=1e-4, abs=0)


# Bars divide the tokens, and those that must count are marked with a caret.
SPELLINGS = [
    (None, "\n| |^Bill|^ing|.|\n", "Billing"),
    (None, "^ yes.", "yes"),
    (None, "**|^New|^ York|**.", "New York"),
    (None, '"|^no|."', "no"),
    (None, "```|text|\n|^a|\n```", "a"),
    (None, "^3|^.|^5", "3.5"),
    (None, "^?", "?"),
    (None, "<think>|yes| or no|</think>|\n\n|^yes|</s>", "yes"),
    ("a", '{"|a|^":"b|^c"}', "bc"),
    ("a", '{"why":"|b|","a":"|^b|","c":"|b|"}', "b"),
    ("a", '{"why":"\\"a\\": \\"|b|\\"","in":{"a":"|b|"},"a":"|^b|"}', "b"),
    ("in.a", '{"a":"|b|","in":{"a": "|^b|"}}', "b"),
    ("in.1.a", '{"in":[{"a":|1|}, {"a":|^2|}]}', "2"),
    ("0.a", '[{"a":|^ true|}]', "true"),
    ("a", '{\n  "a"|\t:|^ -|^1|^.50|\n}', "-1.50"),
    ("a", '{"a":|^null|}', "null"),
    ("a", '{"a":"|^x\\|^"y\\u|^00e9|"}', 'x"yé'),
    ("é", '{"ñ":"日本",|"\\u00e9":"|^b|"}', "b"),
    ("a", '{"a":"|x|","a":"|^y|"}', "y"),
    ("a", 'Here it is:\n```json\n{"a":"|^b|"}\n```|\nAnything else?', "b"),
    ("a", '{"a":"|^"|}', ""),
]


@pytest.mark.parametrize(("field", "marked", "answer"), SPELLINGS)
def test_the_tokens_that_spell_the_answer(field, marked, answer):
    pieces = marked.split("|")
    tokens = [piece.removeprefix("^").encode() for piece in pieces]
    text = b"".join(tokens).decode()
    if field:
        span = field_answer(text, tuple(field.split(".")), is_list=field[0] == "0")
    else:
        span = whole_answer(text)
    assert span.answer == answer
    assert pieces[tokens_of(span, text, tokens)] == [one for one in pieces if one[0] == "^"]


@pytest.mark.parametrize(
    ("text", "tokens", "counted"),
    [
        ("end", ["end", "<|im_end|>"], slice(0, 1)),
        ("s", [" ", "s", "</s>"], slice(1, 2)),
        ("no", ["no", ""], slice(0, 1)),
        ("no", ["", "no", "\n", "Question"], slice(1, 2)),
        ("no", ["<think>", "no", "?", "</think>", "no", "<|eot_id|>"], slice(4, 5)),
        ("東京", ["", "東", "", "京", ""], slice(0, 4)),
        ("no", ["not", " known"], None),
        ("no", ["yes"], None),
    ],
)
def test_tokens_that_are_not_in_the_text(text, tokens, counted):
    assert tokens_of(whole_answer(text), text, [token.encode() for token in tokens]) == counted


BODY = completion(BILLING)
SHAPES = {
    "bare": (BODY | {"label": " billing"}, "id", "created"),
    "wrapped": (
        {"ticket_id": "a", "ts": "2026-12-05", "out": {"raw": BODY}, "label": "BILLING."},
        "ticket_id",
        "ts",
    ),
    "quiz": (
        {"choices": ["billing"], "reply": BODY, "label": "billing"},
        "reply.id",
        "reply.created",
    ),
    "batch": (batch_line("a", BODY) | {"label": "billing"}, "custom_id", "response.body.created"),
    "wrapped batch": (
        {"result": batch_line("a", BODY), "label": "billing"},
        "result.custom_id",
        "result.response.body.created",
    ),
}


@pytest.mark.parametrize("shape", SHAPES)
def test_every_shape_needs_no_flags(shape):
    record, id, time = SHAPES[shape]
    result = audit(lines(record), month="2026-12")
    assert (result.mean_confidence, result.accuracy) == (0.25, 1)
    assert (result.origin.columns["id"], result.origin.columns["time"]) == (id, time)
    assert ("model", "small-1") in {(one.column, one.value) for one in result.segments}
    assert result.routing_axis is None


@pytest.mark.parametrize(
    "labels",
    [
        "custom_id,label\na,billing\nb,other",
        "id,queue\na,billing\nb,other",
        "id,correct\na,1\nb,0",
        '{"id":"a","expected":{"queue":"billing"}}\n{"id":"b","expected":{"queue":"other"}}',
    ],
)
def test_a_batch_with_its_errors_retried_and_its_labels(labels):
    id = "custom_id" if "queue" in labels else None  # `init` writes that setting.
    Path("labels").write_text(labels)
    expired = batch_line("b", None) | {"response": None, "error": {"code": "batch_expired"}}
    errors = lines(expired, batch_line("c", {"error": {"message": "no"}}, 429), name="errors.jsonl")
    body = completion(QUEUE)
    output = lines(batch_line("a", body), batch_line("b", body), batch_line("d", body, 500))
    result = audit([errors, output], labels="labels", predicted="queue", id=id)
    assert (result.rows.labelled, result.accuracy, result.mean_confidence) == (2, 0.5, 0.25)
    assert left_out(result) == {"failed_call": 3}


def test_every_call_without_a_probability_is_accounted_for():
    log = labelled(
        BILLING,
        choice(content=None, refusal="I cannot."),
        choice("Bill", finish="length"),
        choice("Bill", finish="content_filter"),
        choice(content="billing"),
        choice("Bill", "ing", logprob=-9999.0),
        choice("other", content="billing"),
        choice(" "),
        choice("billing", logprob=0.9),
    )
    malformed = BODY | {"id": "odd", "choices": [{"message": {}, "logprobs": 3}]}
    not_a_number = completion(choice("billing"), id="nan")
    not_a_number["choices"][0]["logprobs"]["content"][0]["logprob"] = math.nan
    with Path(log).open("a") as file:
        for record in ({}, {"error": {"message": "timeout"}}, malformed, not_a_number):
            print(json.dumps(record) if record else "\n", file=file)
    result = audit(log)
    assert (result.rows.read, result.rows.labelled, result.mean_confidence) == (12, 1, 0.25)
    once = "failed_call refusal cut_off filtered unlikely_token other_tokens no_answer bad_line"
    expected = dict.fromkeys([*once.split(), "out_of_range"], 1) | {"no_probability": 2}
    assert left_out(result) == expected
    assert "Answer that was cut off" in Report(result).provenance().html


def test_a_placeholder_outside_the_answer_does_no_harm():
    record = completion(QUEUE) | {"expected": {"queue": "billing"}}
    record["choices"][0]["logprobs"]["content"][1]["logprob"] = -9999.0
    result = audit(lines(record), predicted="queue")
    assert (result.mean_confidence, result.accuracy) == (0.25, 1)


@pytest.mark.parametrize(
    "lost", [choice("oth", "er", logprob=-9999.0), choice("Bi", "ll", finish="length")]
)
def test_answers_that_are_left_out_cannot_earn_a_yes(lost):
    def result(*others):
        sure = completion(choice("billing", logprob=math.log(0.99)))
        labels = ["other" if at % 100 == 0 else "billing" for at in range(1000)]
        records = [sure | {"label": label} for label in labels]
        records += [completion(one) | {"label": "billing"} for one in others]
        return audit(lines(*(one | {"id": at} for at, one in enumerate(records))))

    assert result().verdict == "well_calibrated"
    with_losses = result(*[lost] * 150)
    assert with_losses.verdict == "inconclusive"
    assert "left_out_matter" in codes(with_losses)


def test_calls_that_all_ask_for_one_token_are_not_cut_off():
    result = audit(labelled(*[choice("A", finish="length")] * 3, label="a"))
    assert (result.rows.labelled, result.accuracy, result.mean_confidence) == (3, 1, 0.5)


def test_characters_that_are_split_over_tokens():
    split = choice('{"a":"', "caf", b"\xc3", b"\xa9", '"}')
    result = audit(labelled(split, label="Café"), predicted="a")
    assert (result.mean_confidence, result.accuracy) == (0.125, 1)


def test_half_a_character_in_a_prompt_costs_no_call():
    record = {"prompt": "cut \ud83d", "label": "🙂", "response": completion(choice("🙂"))}
    result = audit(lines(record | {"id": 1}, record | {"id": 2, "prompt": "whole"}))
    assert (result.rows.labelled, result.accuracy) == (2, 1)


def test_json_answers_need_their_field():
    log = labelled(
        choice('{"label":"', "billing", '","why":{"text":"x"}}'),
        choice('{"label":["billing"]}'),
        choice("Sorry"),
    )
    for predicted in (None, "lable", "why"):
        with pytest.raises(InputError, match=r"fields are 'label', 'why.text'.*--predicted"):
            audit(log, predicted=predicted)
    # The record's own column of that name stays the true class.
    for predicted in ("label", "choices.0.message.content.label"):
        result = audit(log, predicted=predicted)
        assert (result.mean_confidence, left_out(result)) == (0.5, {"no_answer": 2})
        assert result.origin.columns["actual"] == "label"
    with pytest.raises(InputError, match="Leave out --predicted"):
        audit(labelled(BILLING), predicted="queue")


def test_calls_made_without_logprobs_get_the_remedy():
    for content in ("billing", '{"queue":"billing"}'):
        with pytest.raises(InputError, match="logprobs=true"):
            audit(labelled(choice(content=content)))


def test_a_tool_calls_arguments_are_structured_output():
    function = {"name": "route", "arguments": '{"queue": "billing"}'}
    calls = {"content": None, "tool_calls": [{"id": "t", "type": "function", "function": function}]}
    pieces = ['<tool_call>{"name": "route", "arguments": {"queue": "', "billing", '"}}</tool_call>']
    log = labelled(choice(*pieces, finish="tool_calls", **calls), choice(**calls))
    result = audit(log, predicted="queue")
    assert (result.mean_confidence, result.accuracy) == (0.5, 1)
    assert left_out(result) == {"no_probability": 1}


def test_each_choice_is_a_decision_and_the_response_their_cluster():
    records = [completion(*[BILLING] * 4, id=f"c{at}") for at in range(60)]
    Path("labels.csv").write_text(
        "id,label\n" + "\n".join(f"c{at},{'other' if at % 4 else 'billing'}" for at in range(60))
    )
    result = audit(lines(*records), labels="labels.csv")
    assert (result.rows.labelled, result.rows.duplicate, result.accuracy) == (240, 0, 0.25)
    assert result.dependence.column == "id"
    assert result.dependence.design_effect == pytest.approx(4, rel=0.1)

    log = lines(records[0] | {"correct": True})
    with pytest.raises(InputError, match="--where choice_index=0"):
        audit(log)
    assert audit(log, where="choice_index=0").rows.labelled == 1


def test_a_review_sheet_comes_back_to_each_choice():
    log = lines(completion(BILLING, choice("other")))
    write_sample(Parameters(log=(log,)), 2, Path("sheet.csv"))
    rows = csv.DictReader(Path("sheet.csv").read_text(encoding="utf-8-sig").splitlines())
    reviewed = [row | {"correct": row["predicted"] == "billing"} for row in rows]
    pl.DataFrame(reviewed).write_csv("sheet.csv")
    result = audit(log, labels="sheet.csv")
    assert (result.rows.labelled, result.accuracy) == (2, 0.5)


def as_csv(bodies, labels):
    pl.DataFrame({"response": map(json.dumps, bodies), "label": labels}).write_csv("log.csv")
    return {"log": "log.csv"}


def as_text_in_json(bodies, labels):
    pairs = zip(bodies, labels, strict=True)
    return {"log": lines(*({"output": json.dumps(body), "label": label} for body, label in pairs))}


def as_parquet(bodies, labels):
    frame = pl.DataFrame([{"result": body} for body in bodies], infer_schema_length=None)
    frame.with_columns(label=pl.Series(labels)).write_parquet("log.parquet")
    return {"log": "log.parquet"}


def as_objects(bodies, labels):
    return {"log": [ChatCompletion.model_construct(**body) for body in bodies], "actual": labels}


def as_pandas(bodies, labels):
    return {"log": pd.DataFrame({"completion": as_objects(bodies, labels)["log"], "label": labels})}


def as_normalised(bodies, labels):
    return {"log": pd.json_normalize(bodies).assign(label=labels)}


@pytest.mark.parametrize(
    "form", [as_csv, as_text_in_json, as_parquet, as_objects, as_pandas, as_normalised]
)
def test_completions_in_the_cells_of_a_table(form):
    bodies = [completion(QUEUE), {"error": {"message": "timeout"}}, completion(QUEUE, id="b")]
    given = form(bodies, ["billing", "billing", "other"])
    result = audit(given.pop("log"), predicted="queue", **given)
    assert (result.rows.labelled, result.accuracy, result.mean_confidence) == (2, 0.5, 0.25)
    (failed,) = result.origin.left_out
    assert (failed.reason, failed.places[0][1]) == ("failed_call", 3 if form is as_csv else 2)
    assert ("model", "small-1") in {(one.column, one.value) for one in result.segments}


def test_a_confidence_that_the_model_states_is_read_by_its_path():
    log = labelled(choice('{"queue":"billing","confidence":0.7}'))
    answer = "choices.0.message.content"
    result = audit(log, confidence=f"{answer}.confidence", predicted=f"{answer}.queue")
    assert (result.origin.mode, result.mean_confidence, result.accuracy) == ("confidence", 0.7, 1)


def test_a_logs_own_confidence_comes_first():
    log = lines({"confidence": 0.9, "correct": 1, "response": completion(QUEUE)})
    assert audit(log).mean_confidence == audit(log, confidence="confidence").mean_confidence == 0.9
    assert audit(log, predicted="queue").mean_confidence == 0.25


def test_the_users_own_reading_of_the_answer():
    log = lines({"parsed": "Acme Inc.", "label": "Acme Inc.", "response": completion(choice("B"))})
    result = audit(log, predicted="parsed")
    assert (result.mean_confidence, result.accuracy) == (0.5, 1)


def test_a_table_with_a_column_of_choices_is_no_response():
    columns = {"choices": [["a"], ["b"]], "confidence": [0.9, 0.7], "correct": [1, 0]}
    assert audit(lines(columns, name="log.json")).rows.labelled == 2
    Path("one.json").write_text(json.dumps(BODY, indent=2))
    assert audit("one.json").rows.pending == 1


def test_neither_the_users_question_nor_an_answer_is_quoted():
    reply = completion(choice("canary-answer"))
    records = [
        {"id": at, "question": "canary-question", "response": reply, "correct": at % 2}
        for at in range(40)
    ]
    report = Report(audit(lines(*records)))
    shown = report.summary().html + report.segments().html + report.provenance().html
    assert "canary" not in shown


def test_the_recorder_takes_a_completion_as_it_comes():
    recorder = Recorder("log.jsonl")
    decision = recorder.decision(response=ChatCompletion.model_validate(BODY))
    recorder.outcome(decision, actual="billing")
    result = audit("log.jsonl")
    assert (result.rows.read, result.mean_confidence, result.accuracy) == (1, 0.25, 1)


def test_completions_as_text_beside_others_as_objects():
    records = [{"label": "billing", "response": completion(BILLING, id=f"c{n}")} for n in range(4)]
    records.append({"label": "other", "response": json.dumps(completion(BILLING, id="text"))})
    result = audit(lines(*records), month="2026-12")
    assert (result.rows.labelled, result.accuracy) == (5, 0.8)


@pytest.mark.parametrize(
    ("record", "reason"),
    [
        ({"response": None}, "failed_call"),
        ({"response": {"status_code": 503}}, "failed_call"),
        ({"response": '{"error": "timeout"}'}, "failed_call"),
        ({"exception": "Timeout"}, "failed_call"),
        ({"response": "other", "error": None}, "no_response"),
        ({"response": {"output": [{"text": "other"}]}}, "no_response"),
        ({"response": {"choices": [{"text": "other"}]}}, "no_response"),
        ({"reply": json.dumps(BODY)}, "no_response"),
        ({"response": json.dumps(BODY)[:50]}, "bad_line"),
    ],
)
def test_only_a_call_that_shows_it_has_failed(record, reason):
    log = lines({"label": "billing", "response": BODY}, {"label": "billing", **record})
    assert left_out(audit(log)) == {reason: 1}


def test_a_few_one_token_calls_may_end_by_themselves():
    log = labelled(*[choice("A", finish="length")] * 3, choice("B"), choice(), label="a")
    result = audit(log)
    assert (result.rows.labelled, result.accuracy, left_out(result)) == (4, 0.75, {"no_answer": 1})


@pytest.mark.parametrize(
    "tokens",
    [["▁S", "<0xC3>", "<0xAD>▁no"], ["S", "Ã", "ŃĠno"], ["S", "bytes:\\xc3", "bytes:\\xad no"]],
)
def test_tokens_as_a_vocabulary_lists_them(tokens):
    listed = choice(*tokens, "</s>", content="Sí no")
    result = audit(labelled(listed, label="sí no"))
    assert (result.mean_confidence, result.accuracy) == (0.125, 1)


def test_a_tool_calls_arguments_may_be_spaced_anew():
    function = {"name": "route", "arguments": '{"q": "s\\u00ed"}'}
    calls = {"content": None, "tool_calls": [{"id": "t", "type": "function", "function": function}]}
    call = choice('{"name":"route","arguments":{"q":"', "s", "í", '"}}', **calls)
    result = audit(labelled(call, label="sí"), predicted="q")
    assert (result.mean_confidence, result.accuracy) == (0.25, 1)


@pytest.mark.parametrize("path", ["f.t.value", "f.name:t.value", "f.-1.value"])
def test_an_item_of_the_answer_by_its_name(path):
    start = '{"f":[{"name":"a","value":"x"},{"name":"b","value":"y"},{"name":"t","value":"'
    result = audit(labelled(choice(start, "bill", "ing", '"}]}')), predicted=path)
    assert (result.mean_confidence, result.accuracy) == (0.25, 1)


@pytest.mark.parametrize("thought", ["", '<think>{"q":"</think>'])
def test_the_end_of_thoughts_inside_a_string_is_text(thought):
    reply = choice(thought + '{"why":"</think>","q":"', "billing", '"}')
    result = audit(labelled(reply), predicted="q")
    assert (result.mean_confidence, result.accuracy) == (0.5, 1)


@pytest.mark.parametrize("each", ["calls", "items"])
def test_each_says_that_it_cannot_use_the_tokens(each):
    log = lines({"calls": [{"label": "billing", "response": BODY}]})
    with pytest.raises(InputError, match="--each cannot be used with the probabilities"):
        audit(log, each=each)
