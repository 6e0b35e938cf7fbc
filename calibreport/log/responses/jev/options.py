"""Finds the option that each answer picked, and its probability, for many answers at once.

The options are still the JSON text that the service wrote. Making a Python object of each would
take most of an audit's time.
"""

from collections.abc import Iterator
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from msgspec import Struct
from msgspec.json import Decoder, decode
from numpy.typing import NDArray

from calibreport.log.missing import pending_words_among
from calibreport.log.numbering import Numbering, Positions
from calibreport.log.responses.fields import numbers_of, texts_of
from calibreport.log.responses.jev.given import ANSWERS_AT_ONCE
from calibreport.statistics.arrays import Floats, Mask

# All that may stand around a number, between one key of an object and the next.
_AROUND_NUMBER = ":,} \t\r"


class Option(Struct, gc=False):
    """OpenAI's form lists these, where Jev's has an object of probabilities and a legend."""

    value: Any = None
    label: Any = None
    probability: Any = None


_DECODER = Decoder(dict[str, Any] | list[Option])


def options_in(written: str) -> list[Option]:
    """Those of one answer, in either form. It has none if they are in neither."""
    try:
        options: dict[str, Any] | list[Option] = _DECODER.decode(written)
    except (ValueError, RecursionError):
        return []
    if isinstance(options, list):
        return options
    return [Option(value, None, probability) for value, probability in options.items()]


def names_of(options: list[Option]) -> list[str]:
    return list(map(str, texts_of([option.value for option in options])))


class Picks(NamedTuple):
    """Each has an item for each answer."""

    predicted: pl.Series  # Null if no choice is stated, and no option is surely the most probable.
    probability: Floats  # NaN if the options give none for the prediction.
    option_count: Positions
    # The same for scores with the same levels, and for other answers that offer the same words for
    # no label, in whatever order.
    scale: NDArray[np.uint64]


def picks_of(written: pl.Series, choices: Numbering, is_score: Mask) -> Picks:
    """The stated choice or else the most probable option; of equally probable ones, the lowest."""
    entries = _entries(written)
    answer, probability = entries["answer"].to_numpy(), entries["probability"].to_numpy()
    options = Numbering.of(entries["option"])
    names = sorted(
        {*options.values, *choices.values.drop_nulls()}, key=lambda name: (len(name), name)
    )
    rank_of: dict[str | None, int] = {name: rank for rank, name in enumerate([*names, None])}
    rank, picked = (
        np.array([rank_of[name] for name in one.values], np.intp).take(one.numbers)
        for one in (options, choices)
    )

    highest = _surely_highest(answer, probability, len(written))
    is_candidate = (picked == rank_of[None]).take(answer) & (probability == highest.take(answer))
    np.minimum.at(picked, answer[is_candidate], rank[is_candidate])

    of_picked = np.full(len(written), np.nan)
    is_picked = rank == picked.take(answer)
    of_picked[answer[is_picked]] = probability[is_picked]
    scale = np.zeros(len(written), np.uint64)
    is_word = np.array([bool(pending_words_among([name])) for name in options.values], bool)
    matters = is_score.take(answer) | is_word.take(options.numbers)
    hashes = entries.select("option", "label").hash_rows().to_numpy()
    np.add.at(scale, answer, hashes * matters)
    predicted = pl.Series([*names, None], dtype=pl.String).gather(picked)
    return Picks(predicted, of_picked, np.bincount(answer, minlength=len(written)), scale)


def _surely_highest(answer: Positions, probability: Floats, answers: int) -> Floats:
    """Each answer's highest probability, or NaN if one that is missing could be higher."""
    highest = np.full(answers, np.nan)
    np.fmax.at(highest, answer, probability)
    is_missing = np.isnan(probability)
    unaccounted = 1 - np.bincount(answer[~is_missing], probability[~is_missing], answers)
    in_doubt = answer[is_missing & (unaccounted > highest).take(answer)]
    highest[in_doubt] = np.nan
    return highest


def _entries(written: pl.Series) -> pl.DataFrame:
    """A row for each option: its answer's position, its name, its probability and any label."""
    text = pl.lit(written)
    is_object = text.str.starts_with("{") & ~text.str.contains('\\"', literal=True)
    is_split = pl.select(is_object).to_series()
    entries = _split(written, is_split.arg_true())
    # Whatever is no number spoils the splitting of its object.
    if entries["probability"].has_nulls():
        is_split.scatter(entries.filter(pl.col("probability").is_null())["answer"], False)
        entries = entries.filter(is_split.gather(entries["answer"]))
    others = (~is_split & (written != "null")).arg_true()
    return pl.concat([entries, *_decoded(written, others)], rechunk=True)


def _split(written: pl.Series, answers: pl.Series) -> pl.DataFrame:
    """In an object of numbers, keys and values take turns between the quotation marks."""
    pieces = written.gather(answers).str.split('"')
    counts = pieces.list.len().to_numpy() // 2
    in_turn = pl.lit(pieces.list.slice(1).explode(empty_as_null=False))
    entries = pl.select(
        answer=pl.Series(np.repeat(answers.to_numpy().astype(np.int64), counts)),
        option=in_turn.gather_every(2),
        probability=in_turn.gather_every(2, 1)
        .str.strip_chars(_AROUND_NUMBER)
        .cast(pl.Float64, strict=False),
    ).with_columns(label=pl.lit(None, pl.String))
    if not entries["option"].str.contains("\\", literal=True).any():
        return entries
    return entries.with_columns(_unescaped(entries["option"]))


def _unescaped(keys: pl.Series) -> pl.Series:
    distinct = Numbering.of(keys)
    texts = [decode(f'"{key}"') for key in distinct.values]
    return pl.Series(keys.name, texts, pl.String).gather(distinct.numbers)


def _decoded(written: pl.Series, answers: pl.Series) -> Iterator[pl.DataFrame]:
    for start in range(0, len(answers), ANSWERS_AT_ONCE):
        some = answers.slice(start, ANSWERS_AT_ONCE)
        listed = list(map(options_in, written.gather(some).to_list()))
        options = list(chain.from_iterable(listed))
        yield pl.DataFrame(
            {
                "answer": np.repeat(some.to_numpy().astype(np.int64), list(map(len, listed))),
                "option": pl.Series(names_of(options), dtype=pl.String),
                "probability": numbers_of([option.probability for option in options]),
                "label": pl.Series(texts_of([option.label for option in options]), dtype=pl.String),
            }
        )
