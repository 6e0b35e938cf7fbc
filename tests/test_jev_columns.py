"""Jev's answers, read as columns, against a plain reading of each one. All are synthetic."""

import json
import math
import random

import pytest
from msgspec.json import decode

from calibreport.log.responses.jev.answers import Content, JevGatherer, calls_of
from calibreport.origin import Fault

NAMES = ["0", "1", "2", "10", "a b", "é", "東京", 'say "hi"', "back\\", ": ,}", "two\nlines"]
NUMBERS = [0, 1, 0.25, 0.5, 0.1 + 0.2, 1e-7]
ODD_NUMBERS = ["0.75", None, "high", [0.9], {"p": 0.9}]


def read(lines):
    gatherer = JevGatherer()
    gatherer.add(calls_of([decode(line, type=Content) for line in lines]))
    gists, rows = gatherer.answers()
    return [(gists[row["gist"]], row["probability"], row["routed"]) for row in rows.to_dicts()]


def made_up(draw):
    values = NUMBERS + ODD_NUMBERS * (draw.random() < 0.2)
    options = {name: draw.choice(values) for name in draw.sample(NAMES, draw.randint(1, 4))}
    answer = {"type": draw.choice(["choice", "score"]), "probabilities": options}
    if draw.random() < 0.5:
        answer["choice"] = draw.choice([*options, "unlisted"])
    if draw.random() < 0.5:
        answer["confidence"] = draw.choice(NUMBERS)
    return answer


def spelt(answer, draw):
    if draw.random() < 0.3:
        options = answer["probabilities"].items()
        listed = [{"value": name, "probability": p} for name, p in options]
        answer = answer | {"probabilities": listed}
    spacing = draw.choice([(",", ":"), (", ", ": "), (" ,\t", " :\r ")])
    return json.dumps({"q": answer}, separators=spacing, ensure_ascii=draw.random() < 0.5)


def picked(answer):
    numbers = {
        name: float(p) for name, p in answer["probabilities"].items() if p in [*NUMBERS, "0.75"]
    }
    best = min(numbers, key=lambda name: (-numbers[name], len(name), name), default="")
    is_incomplete = len(numbers) < len(answer["probabilities"])
    if is_incomplete and 1 - sum(numbers.values()) > numbers.get(best, 0):
        best = ""
    name = answer.get("choice", best)
    return name, numbers.get(name)


@pytest.mark.parametrize("size", [1, 20, 5_000])
def test_each_answer_is_read_as_if_alone(size):
    draw = random.Random(size)
    answers = draw.choices([made_up(draw) for _ in range(size)], k=size)
    found = read([spelt(answer, draw) for answer in answers])
    for answer, (gist, probability, routed) in zip(answers, found, strict=True):
        assert (gist.predicted, None if math.isnan(probability) else probability) == picked(answer)
        assert (gist.options, routed) == (len(answer["probabilities"]), answer.get("confidence"))
        if answer["type"] == "score":
            assert json.loads(gist.levels).keys() == answer["probabilities"].keys()


def test_scales_that_differ_only_in_their_names_stay_apart():
    def score(name):
        levels = [{"value": 0, "label": name, "probability": 1}]
        return json.dumps([{"name": "q", "type": "score", "probabilities": levels}])

    scales = [json.loads(gist.levels) for gist, *_ in read([score("low"), score("mild")])]
    assert scales == [{"0": "low"}, {"0": "mild"}]


@pytest.mark.parametrize(
    ("odd", "fault"),
    [
        ("null", Fault.NO_VERDICT),
        ("[1, 2]", Fault.NO_VERDICT),
        ('{"type": ["noul"]}', Fault.NO_VERDICT),
        ('{"type": "noul", "noul": 1e999}', Fault.NO_VERDICT),
        ('{"type": "choice", "probabilities": {}}', Fault.NO_PROBABILITY),
        ('{"type": "choice", "probabilities": [0.4, 0.6]}', Fault.NO_PROBABILITY),
        ('{"type": "score", "probabilities": "none"}', Fault.NO_PROBABILITY),
    ],
)
def test_an_odd_answer_spoils_no_other(odd, fault):
    (spoilt, *_), (sound, probability, _) = read(
        [f'{{"odd": {odd}, "sound": {{"type": "noul", "noul": 0.25}}}}']
    )
    assert (spoilt.question, spoilt.fault) == ("odd", fault)
    assert (sound.question, sound.predicted, probability) == ("sound", "false", 0.75)
