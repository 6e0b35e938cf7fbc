"""Takes the fields out of answers that are still JSON text, and makes columns of them."""

from typing import Any, NamedTuple

import polars as pl
from msgspec import UNSET, Raw, Struct
from msgspec.json import Decoder, encode

from calibreport.log.columns.paths import opened
from calibreport.log.responses.fields import JsonColumn, numbers_of

# So many answers and their Python objects stay in the processor's cache.
ANSWERS_AT_ONCE = 1024
_NULL = Raw(b"null")


class _Given(Struct, gc=False):
    """An answer as the service gave it. Any type will do, so that it spoils no other answer."""

    noul: Any = UNSET
    probability: Any = None
    confidence: Any = None
    # These stay JSON text.
    name: Raw = _NULL
    type: Raw = _NULL
    choice: Raw = _NULL
    legend: Raw = _NULL
    probabilities: Raw = _NULL


class Heading(NamedTuple):
    """The part of an answer that has no numbers, and that many answers therefore share."""

    key: str | int | None = None  # OpenAI's form lists the answers, so that this is a position.
    name: Any = None
    kind: Any = None
    choice: Any = None
    legend: Any = None

    @classmethod
    def read(cls, written: str) -> "Heading":
        fields = opened(written)
        return cls(*fields) if type(fields) is list else cls()

    @property
    def question(self) -> str | None:
        return str(self.name or self.key) if isinstance(self.key, int) else self.key


_DECODER: Decoder[tuple[str | int | None, _Given]] = Decoder(tuple[str | int, _Given])


def fields_of(written: pl.Series) -> pl.DataFrame:
    """From pairs of key and answer: `heading` and `options` as JSON, `yes` and `confidence`."""
    headings, options = JsonColumn(), JsonColumn()
    yes, confidences = [numbers_of([])], [numbers_of([])]
    for start in range(0, len(written), ANSWERS_AT_ONCE):
        pairs = _decoded(written.slice(start, ANSWERS_AT_ONCE).to_list())
        headings.extend([(key, one.name, one.type, one.choice, one.legend) for key, one in pairs])
        options.extend([one.probabilities for _, one in pairs])
        yes.append(
            numbers_of([one.probability if one.noul is UNSET else one.noul for _, one in pairs])
        )
        confidences.append(numbers_of([one.confidence for _, one in pairs]))
    return pl.DataFrame(
        {
            "heading": headings.lines(),
            "options": options.lines(),
            "yes": pl.concat(yes, rechunk=True),
            "confidence": pl.concat(confidences, rechunk=True),
        }
    )


def listed_question(position: int, answer: Raw) -> str | None:
    ((key, given),) = _decoded([encode((position, answer)).decode()])
    return Heading.read(encode((key, given.name)).decode()).question


def _decoded(lines: list[str]) -> list[tuple[str | int | None, _Given]]:
    try:
        return list(map(_DECODER.decode, lines))
    except (ValueError, RecursionError):
        return list(map(_decoded_or_empty, lines))


def _decoded_or_empty(line: str) -> tuple[str | int | None, _Given]:
    """For an answer that may be no object, or hold too large a number or too deep a nesting."""
    try:
        return _DECODER.decode(line)
    except (ValueError, RecursionError):
        return Heading.read(line).key, _Given()
