"""Turns each of a call's answers into a decision.

One call answers several named questions. A `noul` gives the probability of "yes", a `choice` one
for each option, and a `score` one for each level of a scale.
"""

from functools import lru_cache
from typing import Any

import orjson
from msgspec import UNSET, Struct
from msgspec.json import encode

from calibreport.log.responses.answers import Answers, Gist, gist_of
from calibreport.log.responses.decoding import NO_OBJECT
from calibreport.log.responses.fields import number_of, texts_of
from calibreport.log.responses.jev.format import OPTION_TYPES, YES_OR_NO_TYPES
from calibreport.log.responses.protocol import Form
from calibreport.origin import Fault

# A probability counts as "yes" from 0.5, once it is rounded to six decimals.
_LEAST_YES = 0.4999995
# Room for every option of thousands of questions.
_remembered = lru_cache(2**16)


class Option(Struct, gc=False):
    """OpenAI's form lists these, where Jev's has an object of probabilities and a legend."""

    value: Any = None
    label: Any = None
    probability: Any = None


class Given(Struct, gc=False):
    """An answer as the service gave it. Any type will do, so that it spoils no other answer."""

    type: Any = None
    name: Any = None
    noul: Any = UNSET
    probability: Any = None
    choice: Any = None
    confidence: Any = None
    probabilities: dict[str, Any] | list[Option | list[Any] | NO_OBJECT] | NO_OBJECT = None
    legend: Any = None


_Item = Given | list[Any] | NO_OBJECT
Content = dict[str, _Item] | list[_Item]


def answers_of(contents: list[Any]) -> Answers:
    """The answers of several calls.

    Most of the time that a log takes is spent here, and a call to a function costs as much as
    several lines. So there is one loop, and only a value of an unusual type is converted.
    """
    calls = [content if type(content) is dict else _by_question(content) for content in contents]
    gists: list[Gist] = []
    chances: list[float | None] = []
    routed: list[float | None] = []
    for call in calls:
        for question, given in call.items():
            kind = given.type if type(given) is Given else None
            chance = confidence = None
            if kind in OPTION_TYPES:
                if type(given.probabilities) is list:
                    _key_by_option(given)
                options, predicted = given.probabilities, given.choice
                if predicted is not None and type(predicted) is not str:
                    (predicted,) = texts_of([predicted])
                if type(options) is dict and options:
                    if predicted is None:
                        predicted = _most_probable(options)
                    if kind == "choice":
                        gist = _choice(question, predicted, len(options))
                    else:
                        legend = encode(given.legend) if type(given.legend) is dict else b"{}"
                        gist = _score(question, predicted, legend, frozenset(options))
                    chance, confidence = options.get(predicted), given.confidence
                    if type(chance) is not float:
                        chance = number_of(chance)
                    if type(confidence) is not float and confidence is not None:
                        confidence = number_of(confidence)
                else:
                    gist = gist_of(
                        question, kind, Form.CLASS, predicted, fault=Fault.NO_PROBABILITY
                    )
            elif kind in YES_OR_NO_TYPES:
                yes = given.probability if given.noul is UNSET else given.noul
                if type(yes) is not float:
                    yes = number_of(yes)
                if yes >= _LEAST_YES:
                    gist, chance = _yes(question), yes
                else:
                    gist, chance = _no(question), 1 - yes
            else:
                gist = gist_of(question, fault=Fault.NO_VERDICT)
            gists.append(gist)
            chances.append(chance)
            routed.append(confidence)
    return Answers(list(map(len, calls)), gists, chances, routed)


@_remembered
def _yes(question: str) -> Gist:
    return Gist(question, "noul", Form.YES_OR_NO, "true", options=2)


@_remembered
def _no(question: str) -> Gist:
    return Gist(question, "noul", Form.YES_OR_NO, "false", options=2)


@_remembered
def _choice(question: str, predicted: str, options: int) -> Gist:
    return Gist(question, "choice", Form.CLASS, predicted, options)


@_remembered
def _score(question: str, predicted: str, legend: bytes, steps: frozenset[str]) -> Gist:
    names = dict.fromkeys(steps) | orjson.loads(legend)
    levels = orjson.dumps(names, option=orjson.OPT_SORT_KEYS).decode()
    return gist_of(question, "score", Form.LEVEL, predicted, len(steps), levels=levels)


def _by_question(content: Any) -> dict[str, Any]:
    """OpenAI's form lists the answers, each with its name."""
    listed = content if type(content) is list else []
    return {str(getattr(one, "name", None) or at): one for at, one in enumerate(listed)}


def _key_by_option(given: Any) -> None:
    """Put an answer's list of options in Jev's form."""
    probabilities, legend = {}, {}
    for listed in given.probabilities:
        option = listed if type(listed) is Option else Option()
        value = option.value
        if type(value) is not str:
            value = str(texts_of([value])[0])
        probabilities[value] = option.probability
        legend[value] = option.label
    given.probabilities, given.legend = probabilities, legend


def _most_probable(probabilities: dict[str, Any]) -> str:
    """Of equally probable levels the lowest, whatever order their keys came in."""
    best, highest = "", -1.0
    for level, stated in probabilities.items():
        probability = stated if type(stated) is float else number_of(stated)
        if probability > highest:
            best, highest = level, probability
        elif probability == highest and (len(level), level) < (len(best), best):
            best = level
    return best
