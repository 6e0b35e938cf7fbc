"""Turns each of a call's answers into a decision.

One call answers several named questions. A `noul` gives the probability of "yes", a `choice` one
for each option, and a `score` one for each level of a scale.
"""

from functools import lru_cache
from typing import Any

import orjson
from msgspec import UNSET, Struct

from calibreport.log.formats.json.records import value_at
from calibreport.log.responses.answers import Answer, Gist, faulty, gist_of
from calibreport.log.responses.decoding import NO_OBJECT
from calibreport.log.responses.jev.format import OPTION_TYPES, YES_OR_NO_TYPES
from calibreport.log.responses.protocol import Form, number_of, text_of
from calibreport.origin import Fault

# A probability counts as "yes" from 0.5, once it is rounded to six decimals.
_LEAST_YES = 0.4999995
# Every answer to a question repeats its scale.
_REMEMBERED_SCALES = 4096
# In Python 3.11, looking up a member of an enum is slow.
_YES_OR_NO, _CLASS = Form.YES_OR_NO, Form.CLASS


class Given(Struct, gc=False):
    """An answer as the service gave it. Any type will do, so that it spoils no other answer."""

    type: Any = None
    name: Any = None
    noul: Any = UNSET
    probability: Any = None
    choice: Any = None
    confidence: Any = None
    probabilities: Any = None
    legend: Any = None


_Item = Given | list[Any] | NO_OBJECT
Content = dict[str, _Item] | list[_Item]


def answers_of(content: Any) -> list[Answer]:
    answers = []
    for question, given in _by_question(content).items():
        kind = given.type if type(given) is Given else None
        if kind in OPTION_TYPES:
            answers.append(_among_options(question, given))
        elif kind in YES_OR_NO_TYPES:
            answers.append(_yes_or_no(question, given))
        else:
            answers.append(faulty(Fault.NO_VERDICT, question))
    return answers


def _by_question(content: Any) -> dict[str, Any]:
    if type(content) is list:  # OpenAI's form lists the answers, each with its name.
        return {str(getattr(one, "name", None) or at): one for at, one in enumerate(content)}
    return content if type(content) is dict else {}


def _yes_or_no(question: str, given: Given) -> Answer:
    yes = number_of(given.probability if given.noul is UNSET else given.noul)
    if yes >= _LEAST_YES:
        return gist_of(question, "noul", _YES_OR_NO, "true", 2), yes, None
    return gist_of(question, "noul", _YES_OR_NO, "false", 2), 1 - yes, None


def _among_options(question: str, given: Given) -> Answer:
    kind, probabilities, legend = given.type, given.probabilities, given.legend
    if type(probabilities) is list:
        legend = _listed(probabilities, "label")
        probabilities = _listed(probabilities, "probability")
    predicted = text_of(given.choice)
    if not probabilities or type(probabilities) is not dict:
        return gist_of(question, kind, _CLASS, predicted, fault=Fault.NO_PROBABILITY), None, None
    if predicted is None:
        predicted = _most_probable(probabilities)
    if kind == "choice":
        gist = gist_of(question, kind, _CLASS, predicted, len(probabilities))
    else:
        names = orjson.dumps(legend) if type(legend) is dict else b"{}"
        gist = _gist_of_score(question, predicted, names, *probabilities)
    routed = None if given.confidence is None else number_of(given.confidence)
    return gist, number_of(probabilities.get(predicted)), routed


@lru_cache(_REMEMBERED_SCALES)
def _gist_of_score(question: str, predicted: str, legend: bytes, *steps: str) -> Gist:
    names = dict.fromkeys(steps) | orjson.loads(legend)
    levels = orjson.dumps(names, option=orjson.OPT_SORT_KEYS).decode()
    return gist_of(question, "score", Form.LEVEL, predicted, len(steps), levels=levels)


def _listed(options: list[Any], field: str) -> dict[str, Any]:
    """One field of each option, by the option's value."""
    return {str(text_of(value_at(one, ("value",)))): value_at(one, (field,)) for one in options}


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
