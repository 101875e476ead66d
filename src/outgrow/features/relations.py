"""How a row's texts bear on one another: a query on its passage, or an answer on its reference."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from outgrow.features.ngrams import tokenize
from outgrow.io.output import joined_bytes

MOST_COLUMNS = 5
"""Text columns that are related. The features grow with the square of this."""
_ROWS_AT_ONCE = 2048


@dataclass(frozen=True, eq=False)
class RelationFeatures:
    """The log length of each text, and for each pair of texts a and b:

    - |a & b| / |a| and |a & b| / |b|, for their sets of words, of word pairs, and of runs of four bytes;
    - the cosine of their vectors in each of the encoder's `layers`.
    """

    names: Sequence[str]
    layers: int
    kind = "relation"

    @property
    def widths(self) -> dict[str, int]:
        count = len(self.names)
        return {"number": count + count * (count - 1) // 2 * (6 + self.layers)}

    def encode(self, texts: Sequence[pa.Array], vectors: Sequence[np.ndarray], out: np.ndarray) -> None:
        """`vectors` are (n, width) for each column, with a unit vector for each layer side by side."""
        for start in range(0, len(out), _ROWS_AT_ONCE):
            rows = slice(start, start + _ROWS_AT_ONCE)
            count = len(out[rows])
            lengths, term_sets = _terms([column[rows].fill_null("") for column in texts])
            by_layer = [matrix[rows].reshape(count, self.layers, -1) for matrix in vectors]
            features = [*np.log(lengths)]
            for a, b in combinations(range(len(texts)), 2):
                for sets in term_sets:
                    shared = np.intersect1d(sets[a], sets[b], assume_unique=True)
                    both, *each = (np.bincount(keys >> 32, minlength=count) for keys in (shared, sets[a], sets[b]))
                    features += [both / np.maximum(size, 1) for size in each]
                features += [*np.vecdot(by_layer[a], by_layer[b]).T]
            out[rows] = np.column_stack(features)


def _terms(texts: Sequence[pa.Array]) -> tuple[np.ndarray, list[list[np.ndarray]]]:
    """One more than each text's number of tokens (columns, n); and for each sort of term, each column's set of them.

    A set holds row * 2^32 + term for all the rows, in order.
    """
    count = len(texts[0])
    tokens, cells = tokenize(pa.concat_arrays(texts))
    lengths = np.bincount(cells, minlength=len(texts) * count)
    is_first = np.diff(cells, prepend=-1) > 0  # the mark that starts each text
    is_word = pc.match_substring_regex(tokens, r"^[\pL\pN]").to_numpy(False)
    words = tokens.dictionary_encode().indices.to_numpy().astype(np.int64)
    seconds = np.flatnonzero(~is_first[1:] & ~is_first[:-1]) + 1
    pairs = np.unique(words[seconds - 1] << 32 | words[seconds], return_inverse=True)[1]

    lists = pa.LargeListArray.from_arrays(np.r_[0, np.cumsum(lengths - 1)], tokens.filter(~is_first))
    spaced = pc.binary_join(lists, pa.scalar(" ", tokens.type))
    spaced = pc.utf8_replace_slice(pc.utf8_replace_slice(spaced, 2**30, 2**30, " "), 0, 0, " ")
    owners = np.repeat(np.arange(len(spaced)), pc.binary_length(spaced).to_numpy())
    raw = np.frombuffer(joined_bytes(spaced), np.uint8).astype(np.int64)
    runs, within = raw[:-3] << 24 | raw[1:-2] << 16 | raw[2:-1] << 8 | raw[3:], owners[:-3] == owners[3:]

    def sets(cells: np.ndarray, terms: np.ndarray) -> list[np.ndarray]:
        keys = np.unique(cells << 32 | terms)
        columns = np.split(keys, np.searchsorted(keys, np.arange(1, len(texts)) * count << 32))
        return [column % (count << 32) for column in columns]

    sorts = (cells[is_word], words[is_word]), (cells[seconds], pairs), (owners[3:][within], runs[within])
    return lengths.reshape(len(texts), count), [sets(*sort) for sort in sorts]
