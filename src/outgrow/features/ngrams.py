"""TF-IDF over frequent words and word pairs: the wording, which a sentence encoder largely forgets."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from outgrow.features.base import ColumnFeatures

MOST_TERMS = 1024
"""Shared among the text columns. More catches rarer wording, and widens every row."""

_START = "<S>"  # Text is lower-cased and "<" stands alone, so no word can be this.
_ALONE = r"([^\pL\pN\pM\s']|\p{Han}|\p{Hiragana}|\p{Katakana})"
_FEWEST_ROWS = 3  # A rarer term teaches nothing, and would put a single row's words in the model file.
_MOST_CHARACTERS = 10_000
_LEARNED_FROM = 4_000_000  # Characters. More orders the rarest of the kept terms better, and takes longer.


@dataclass(frozen=True, eq=False)
class NgramFeatures(ColumnFeatures):
    """(1 + log count) * (1 + log((1 + rows) / (1 + rows with the term))), scaled to unit length in each row."""

    terms: list[str]
    idf: np.ndarray
    kind = "ngram"

    @classmethod
    def fit(
        cls, name: str, values: pa.Array, encoder: str | None, notes: list[str], most: int = MOST_TERMS
    ) -> NgramFeatures:
        """Keep the terms found in most of the distinct texts. No label is consulted, so none can leak."""
        texts = pc.unique(pc.utf8_slice_codeunits(values, 0, _MOST_CHARACTERS))
        texts = texts[:: 1 + texts.nbytes // _LEARNED_FROM]
        tokens, rows = tokenize(texts)
        words = pc.unique(tokens)
        words = words.take(pc.sort_indices(words))
        codes, rows = _term_codes(tokens, rows, words)
        distinct, term = np.unique(codes, return_inverse=True)
        counts = np.bincount(np.unique(term * len(texts) + rows) // max(len(texts), 1), minlength=len(distinct))
        useful = np.flatnonzero((counts >= _FEWEST_ROWS) & (counts < len(texts)))
        kept = useful[np.argsort(-counts[useful], kind="stable")[:most]]
        pairs = zip(*np.divmod(distinct[kept], len(words) + 1), strict=True)
        terms = [
            f"{words[int(first)]} {words[int(last) - 1]}" if last else str(words[int(first)]) for first, last in pairs
        ]
        return cls(name, terms, (1 + np.log((1 + len(texts)) / (1 + counts[kept]))).astype(np.float32))

    @property
    def widths(self) -> dict[str, int]:
        return {"ngram": len(self.terms)}

    def encode(self, values: pa.Array, out: np.ndarray, device: str | None) -> None:
        words, known, order = self._vocabulary
        codes, rows = _term_codes(*tokenize(values), words)
        place = np.minimum(np.searchsorted(known, codes), len(known) - 1)
        hit = known[place] == codes
        cell, counts = np.unique(rows[hit] * len(known) + order[place[hit]], return_counts=True)
        row, term = np.divmod(cell, len(known))
        weights = (1 + np.log(counts)) * self.idf[term]
        out[row, term] = weights / np.sqrt(np.bincount(row, weights**2))[row]

    @cached_property
    def _vocabulary(self) -> tuple[pa.Array, np.ndarray, np.ndarray]:
        """The words of the terms, the terms' codes in order, and the feature that each of those codes is."""
        split = [term.split(" ") for term in self.terms]
        index = {word: place for place, word in enumerate(dict.fromkeys(word for term in split for word in term))}
        codes = np.array(
            [index[term[0]] * (len(index) + 1) + (len(term) - 1) * (index[term[-1]] + 1) for term in split]
        )
        return pa.array(list(index), pa.large_string()), np.sort(codes), np.argsort(codes)


def tokenize(texts: pa.Array) -> tuple[pa.Array, np.ndarray]:
    """Every text's start mark, words and punctuation marks in order, and the row of each."""
    lower = pc.utf8_lower(pc.utf8_slice_codeunits(texts, 0, _MOST_CHARACTERS))
    spaced = pc.replace_substring_regex(pc.replace_substring(lower, "\u2019", "'"), _ALONE, r" \1 ")
    lists = pc.utf8_split_whitespace(pc.utf8_rtrim_whitespace(pc.utf8_replace_slice(spaced, 0, 0, f"{_START} ")))
    return lists.flatten(), pc.list_parent_indices(lists).to_numpy().astype(np.int64)


def _term_codes(tokens: pa.Array, rows: np.ndarray, words: pa.Array) -> tuple[np.ndarray, np.ndarray]:
    """With W words, word i is i (W + 1) and the pair (i, j) is i (W + 1) + j + 1. Also the row of each."""
    ids = pc.index_in(tokens, words).fill_null(-1).to_numpy().astype(np.int64)
    known, singles = ids >= 0, ids * (len(words) + 1)
    paired = known[:-1] & known[1:] & (rows[:-1] == rows[1:])
    codes = np.concatenate([singles[known], (singles[:-1] + ids[1:] + 1)[paired]])
    return codes, np.concatenate([rows[known], rows[:-1][paired]])
