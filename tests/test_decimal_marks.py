"""Whether 3.200 is 3.2 or 3,200 follows from its column and its file."""

import numpy as np
import polars as pl
import pytest
from logs import question

from calibreport import audit

AMOUNTS = np.random.default_rng(0).lognormal(6.5, 1, 600).round().astype(int) + 1


def european(numbers):
    return [f"{number:,}".replace(",", ".") for number in numbers]


def log_of(cells, confidence="0.9"):
    correct = np.arange(len(cells)) % 10 > 0
    return pl.DataFrame({"amount": cells, "correct": correct}).with_columns(
        confidence=pl.lit(confidence)
    )


@pytest.mark.parametrize(
    ("cells", "confidence", "numbers"),
    [
        (european(AMOUNTS), "0.9", AMOUNTS),
        (european(AMOUNTS * 1001), "0.9", AMOUNTS * 1001),
        (european(AMOUNTS + 1000), "0,9", AMOUNTS + 1000),
        (european(AMOUNTS + 1000), "0.9", (AMOUNTS + 1000) / 1000),
        ([f"{number / 1000:g}" for number in AMOUNTS], "0,9", AMOUNTS / 1000),
    ],
    ids=["beside whole numbers", "two points", "commas elsewhere", "points elsewhere", "decimals"],
)
def test_the_column_and_the_file_show_what_a_point_means(cells, confidence, numbers):
    def ranges(log):
        return [(one.value, one.n) for one in audit(log, by="amount").segments]

    log = log_of(cells, confidence)
    assert ranges(log) == ranges(log_of(numbers))
    (sampled,) = audit(log).tally.sample.columns
    assert np.unique(sampled.numbers) == pytest.approx(np.unique(numbers))


def test_a_point_that_nothing_explains_is_not_guessed():
    log = log_of([*map(str, AMOUNTS % 900 + 1), "1.125"])
    assert "export it as 1125" in question(log, by="amount")
    assert audit(log).tally.sample.columns[0].numbers is None
