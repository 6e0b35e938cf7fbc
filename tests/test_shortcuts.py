"""The quick ways through a long log give what the plain ways do."""

from pathlib import Path

import narwhals as nw
import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import figures, make_log

from calibreport import audit
from calibreport.log.decisions.repeats import hashes
from calibreport.log.decisions.replaying import replayed
from calibreport.log.decisions.schema import lazy, selected
from calibreport.log.decisions.time_patterns import parsed_times
from calibreport.log.decisions.times import Clock
from calibreport.log.formats import delimited

ENDINGS = {
    "Z": "Z",
    " UTC": " UTC",
    "": "",
    "+00:00": "%#z",
    "-05": "%#z",
    "+0530": "%#z",
    " -03:00": " %#z",
}


@given(
    gap=st.sampled_from("T "),
    fraction=st.sampled_from(["", ".5", ".120", ".123456", ".1234567", ".123456789"]),
    ending=st.sampled_from(list(ENDINGS)),
    day=st.sampled_from(["2026-12-31", "1969-12-31", "2024-02-29"]),
)
def test_times_that_end_alike_are_read_as_the_general_parser_reads_them(gap, fraction, ending, day):
    start = f"{day}{gap}23:59:58"
    usual = start + fraction + ending
    others = [start + one + end for one in ("", ".25", ".654321") for end in ENDINGS]
    typos = [
        usual[:at] + typo + usual[at + 1 :] for at in range(len(usual)) for typo in "069+-. xé"
    ]
    text = pl.Series(
        [None, *[usual] * 120, *others, *typos, f"{day}{gap}23:59:60{fraction}{ending}"]
    )
    pattern = f"%Y-%m-%d{gap}%H:%M:%S%.f{ENDINGS[ending]}"
    expected = text.str.to_datetime(pattern, time_unit="us", strict=False)
    read = parsed_times(text, pattern)
    assert expected[1] is not None and read.dtype == expected.dtype
    assert [*text.filter(read.ne_missing(expected))] == []


@pytest.mark.parametrize(
    "spelling",
    ["%+", "%Y-%m-%d %H:%M:%S%.6f%:z", "%Y-%m-%d %H:%M:%S%.f%:z", "%m/%d/%Y %-I:%M:%S%.f %p %:z"],
)
def test_offsets_that_change_with_the_season(spelling):
    micros = np.random.default_rng(0).integers(1_767 * 10**12, 1_798 * 10**12, 2000)
    local = pl.Series(micros).cast(pl.Datetime("us", "Europe/Madrid"))
    assert Clock("UTC").read(local.dt.strftime(spelling)).values.to_list() == micros.tolist()


@pytest.mark.parametrize("repeats", [0, 3, 4000])
def test_repeated_hashes_are_told_from_those_with_the_same_low_half(repeats, monkeypatch):
    monkeypatch.setattr(hashes, "_HASHES_AT_A_TIME", 1000)
    random = np.random.default_rng(repeats)
    own = random.integers(-(2**63), 2**63 - 1, 5000)
    every = random.permutation(np.concatenate([own, own ^ 2**40, own[:repeats]]))
    found = hashes.repeated_hashes([np.sort(batch) for batch in np.array_split(every, 7)])
    assert found.tolist() == sorted(own[:repeats])


def test_a_query_is_translated_again_only_when_its_settings_change():
    translations = []

    @replayed
    def above(rows, limit):
        translations.append(limit)
        return rows.filter(nw.col("x") > limit).with_columns(y=nw.col("x") * 2).select("y")

    def run(values, limit):
        return selected(above(lazy(pl.DataFrame({"x": values})), limit))["y"].to_list()

    assert [run([1, 2], 1), run([0, 5, 6], 1), run([0, 5, 6], 5)] == [[4], [10, 12], [12]]
    assert translations == [1, 5]


def test_a_query_with_a_step_that_is_not_noted_fails():
    with pytest.raises(AttributeError, match="steps"):
        replayed(lambda rows: rows.head(1))(lazy(pl.DataFrame({"x": [1, 2]})))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "utf-16-le", "utf-16-be", "cp1252"])
def test_blocks_of_any_size_give_the_same_audit_and_find_a_late_ragged_row(encoding, monkeypatch):
    log = make_log(300).with_columns(pl.col("queue") + "-é")
    lines = log.write_csv().splitlines()
    lines[250] += ",surplus"
    Path("log.csv").write_bytes("\r\n".join(lines).encode(encoding))
    whole = audit("log.csv", by="queue")
    monkeypatch.setattr(delimited, "_BLOCK_BYTES", 4096)
    in_blocks = audit("log.csv", by="queue")
    assert in_blocks.rows.rejected == 1
    assert all(segment.value.endswith("-é") for segment in in_blocks.segments)
    assert figures(in_blocks) == figures(whole)
    assert in_blocks.origin == whole.origin
