"""A hash that is the same on every machine and in every release, for draws that must repeat.

Polars' own may change with any version: https://github.com/pola-rs/polars/issues/12034.
"""

import numpy as np
import polars as pl
from numpy.typing import NDArray

Words = NDArray[np.uint64]
_WORD_BYTES = 8
# The masks that keep the first 0 to 8 bytes of a word.
_FIRST_BYTES = np.array([2 ** (8 * count) - 1 for count in range(_WORD_BYTES + 1)], np.uint64)
# SplitMix64's step: 2⁶⁴ divided by the golden ratio.
_STEP = np.uint64(0x9E3779B97F4A7C15)


def stable_hash(columns: pl.DataFrame) -> pl.Series:
    """64 bits for each row of columns of text or whole numbers. Null counts as "" or 0."""
    whole = np.zeros(len(columns), np.uint64)
    for column in columns:
        if column.dtype.is_integer():
            words = column.fill_null(0).cast(pl.Int64).to_numpy().view(np.uint64)
        else:
            words = _text_hashes(column.cast(pl.String).fill_null(""))
        whole = _mixed((whole + _STEP) ^ words)
    return pl.Series(whole)


def _text_hashes(texts: pl.Series) -> Words:
    """The sum of a text's eight-byte words, each mixed with its place, plus the text's length."""
    lengths = texts.str.len_bytes().cast(pl.Int64).to_numpy()
    if not lengths.any():
        return np.zeros(len(texts), np.uint64)
    content = texts.str.join("").cast(pl.Binary).item() + bytes(_WORD_BYTES)
    word_at_byte = np.ndarray(len(content) - _WORD_BYTES + 1, "<u8", content, strides=(1,))

    # An empty text has one word too, so that every row has something to add up.
    counts = lengths // _WORD_BYTES + 1
    first_words = counts.cumsum() - counts
    offsets = (np.arange(counts.sum()) - first_words.repeat(counts)) * _WORD_BYTES
    starts = lengths.cumsum() - lengths
    words = word_at_byte[starts.repeat(counts) + offsets]
    words[first_words + counts - 1] &= _FIRST_BYTES[lengths % _WORD_BYTES]
    sums: Words = np.add.reduceat(_mixed(words + offsets.view(np.uint64) * _STEP), first_words)
    sums += lengths.view(np.uint64)
    return sums


def _mixed(words: Words) -> Words:
    """SplitMix64's finaliser, in which every bit affects all the others. It leaves 0 as 0."""
    words = (words ^ (words >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    words = (words ^ (words >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return words ^ (words >> np.uint64(31))
