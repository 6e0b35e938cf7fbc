"""Turns each of a call's answers into a decision.

One call answers several named questions. A `noul` gives the probability of "yes", a `choice` one
for each option, and a `score` one for each level of a scale.
"""

from itertools import chain
from typing import Any

import numpy as np
import polars as pl
from msgspec import Raw
from msgspec.json import encode

from calibreport.log.missing import pending_words_among
from calibreport.log.numbering import Numbering, numbered
from calibreport.log.responses.answers import Answers, Gist
from calibreport.log.responses.fields import JsonColumn, texts_of
from calibreport.log.responses.jev.format import OPTION_TYPES, YES_OR_NO_TYPES
from calibreport.log.responses.jev.given import Heading, fields_of, listed_question
from calibreport.log.responses.jev.options import names_of, options_in, picks_of
from calibreport.log.responses.protocol import Form
from calibreport.origin import Fault

# A probability counts as "yes" from 0.5, once it is rounded to six decimals.
_LEAST_YES = 0.4999995

Content = dict[str, Raw] | list[Raw]
Call = dict[str, Raw] | dict[int, Raw]  # Each answer under its question, or its position in a list.


def calls_of(contents: list[Any]) -> list[Call]:
    return [
        one if type(one) is dict else dict(enumerate(one)) if type(one) is list else {}
        for one in contents
    ]


def questions_of(call: Call) -> list[str | None]:
    return [
        key if isinstance(key, str) else listed_question(key, answer)
        for key, answer in call.items()
    ]


class JevGatherer:
    """Only copies the answers' text as it comes. All else is done for many answers at once."""

    def __init__(self) -> None:
        self._pairs = JsonColumn()

    @property
    def bytes_held(self) -> int:
        return self._pairs.size

    def add(self, calls: list[Any]) -> None:
        self._pairs.extend(list(chain.from_iterable(map(dict.items, calls))))

    def answers(self) -> Answers:
        # The service gives two decimals, so that whole answers are often repeated.
        distinct = Numbering.of(self._pairs.lines())
        gists, rows = _interpreted(fields_of(distinct.values))
        return Answers(gists, rows[distinct.numbers])


def _interpreted(given: pl.DataFrame) -> Answers:
    by_heading = Numbering.of(given["heading"])
    headings = list(map(Heading.read, by_heading.values))
    choices = pl.Series(texts_of([one.choice for one in headings]), dtype=pl.String)
    by_choice = Numbering(by_heading.numbers, choices, np.arange(len(choices)))
    is_score = np.array([one.kind == "score" for one in headings], bool).take(by_heading.numbers)
    picks = picks_of(given["options"], by_choice, is_score)
    yes = given["yes"].to_numpy()
    is_yes = yes >= _LEAST_YES

    # Answers that agree in these have the same gist, so that Python looks at only one of them.
    traits = pl.DataFrame(
        {
            "heading": by_heading.numbers,
            "is_yes": is_yes,
            "predicted": picks.predicted,
            "count": picks.option_count,
            "scale": picks.scale,
        }
    )
    gist_numbers, example_rows = numbered(traits.hash_rows().to_numpy())
    examples = traits.drop("count", "scale").hstack([given["options"]])[example_rows]
    gists = [
        _gist(headings[heading], options, predicted, is_yes=said_yes)
        for heading, said_yes, predicted, options in examples.rows()
    ]

    forms = pl.Series([None if one.fault else one.form for one in gists], dtype=pl.String)
    is_yes_or_no = (forms == Form.YES_OR_NO).gather(gist_numbers)
    rows = pl.select(
        probability=pl.when(is_yes_or_no)
        .then(pl.Series(np.where(is_yes, yes, 1 - yes)))
        .when(~is_yes_or_no)
        .then(pl.Series(picks.probability)),
        routed=pl.when(~is_yes_or_no).then(given["confidence"]),
        gist=pl.Series(gist_numbers.astype(np.uint32)),
    )
    return Answers(gists, rows)


def _gist(heading: Heading, written: str, predicted: str | None, *, is_yes: bool) -> Gist:
    question, kind = heading.question, heading.kind
    if kind in YES_OR_NO_TYPES:
        return Gist(question, "noul", Form.YES_OR_NO, "true" if is_yes else "false", options=2)
    if kind not in OPTION_TYPES:
        return Gist(question, fault=Fault.NO_VERDICT)
    options = options_in(written)
    labels = dict(zip(names_of(options), [option.label for option in options], strict=True))
    if not labels:
        return Gist(question, kind, Form.CLASS, predicted, fault=Fault.NO_PROBABILITY)
    if kind == "choice":
        words = "\n".join(pending_words_among([*labels, predicted or ""]))
        return Gist(question, kind, Form.CLASS, predicted or "", len(labels), offered_words=words)
    legend = heading.legend if type(heading.legend) is dict else {}
    levels = encode(labels | legend, order="sorted").decode()
    return Gist(question, kind, Form.LEVEL, predicted or "", len(labels), levels=levels)
