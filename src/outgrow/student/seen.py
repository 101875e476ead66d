"""Knowing a fit's gold rows again, so that `evaluate` never passes off a score on them as a fresh one.

A row's mark is a 64-bit hash of the cells that the model reads, whatever container or spelling they come in. Model
files hold marks, so the hash is part of their format.
"""

from __future__ import annotations

import hashlib
import os
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from outgrow.features.columns.base import Column
from outgrow.features.columns.scalars import NumberColumn
from outgrow.features.table import cells
from outgrow.features.table.frames import is_list, read_frame
from outgrow.spectral.backend import is_sparse
from outgrow.spectral.chunks import slices, take_rows
from outgrow.student.reader import Reader, is_matrix

# Standard errors by which matches must exceed chance. Fewer set aside fresh rows that are merely of a common kind;
# more let a few of the fit's own rows through.
_CLEARLY = 3
_VARIED = 10  # from this many distinct rows on, a fresh sample does not hold each exactly as often as the fit's gold


@dataclass(frozen=True, eq=False)
class Seen:
    """The sorted marks of the `gold` rows, and the share of `among` training rows that `repeat` another row's."""

    gold: np.ndarray
    repeat: float
    among: int

    @classmethod
    def of(cls, marks: np.ndarray, has_gold: np.ndarray, drawn: np.ndarray) -> Seen:
        """Leaving each `drawn` row out of the gold shows how often a fresh row would equal a gold row."""
        gold = np.sort(marks[has_gold])
        others = np.searchsorted(gold, marks, "right") - np.searchsorted(gold, marks, "left") - has_gold
        return cls(gold, float(np.mean(others[drawn] > 0)), int(drawn.sum()))

    def learnt(self, marks: np.ndarray) -> np.ndarray:
        """Which of these gold rows to set aside: all that match, unless repeats explain that many.

        Among n fresh rows, n p match, with variance n p (1 - p) (1 + 2 n / among): p is estimated, from pairs.
        """
        matches, expected = np.isin(marks, self.gold), len(marks) * self.repeat
        variance = expected * (1 - self.repeat) * (1 + 2 * len(marks) / self.among)
        same = np.array_equal(np.sort(marks), self.gold) and len(np.unique(marks)) >= _VARIED
        return matches & (same or matches.sum() > expected + _CLEARLY * np.sqrt(variance))


def row_marks(reader: Reader, X: Any, rows: np.ndarray) -> np.ndarray:
    """The marks of some sorted rows of a settled `X`, which the reader has accepted."""
    featurizer = reader.featurizer
    if is_matrix(X) or is_sparse(X):
        X, rows = take_rows(X, rows), np.arange(len(rows))
    if featurizer is None or not featurizer.names:
        return _matrix_marks(X if is_matrix(X) or is_sparse(X) else np.asarray(X, dtype=float)[rows])
    frame = read_frame(X.toarray() if is_sparse(X) else X)
    parts = {part.name: part for part in featurizer.parts if part.kind != "ngram"}
    places = frame.positions(list(parts), featurizer.names, by_name=featurizer.named)
    marks = np.zeros(len(rows), np.uint64)
    for part, place in zip(parts.values(), places, strict=True):
        marks = _mixed(marks + _cell_marks(part, frame.column(place).take(rows)))
    return marks


def _cell_marks(part: Column, values: pa.Array) -> np.ndarray:
    if isinstance(part, NumberColumn):
        return _bits(cells.written_numbers(values, part.decimal_mark)[0])
    if part.kind == "date":
        return np.nan_to_num(cells.seconds(values)[0]).astype(np.int64).view(np.uint64)
    if part.kind == "embedding" and is_list(values.type):
        lengths = pc.list_value_length(values).fill_null(0).to_numpy()
        marks, numbers = np.zeros(len(values), np.uint64), pc.list_flatten(values).to_numpy(zero_copy_only=False)
        if lengths.any():  # the reader has refused lists of several lengths
            marks[lengths > 0] = _matrix_marks(numbers.reshape(-1, lengths.max()))
        return marks
    if not pa.types.is_large_binary(values.type):
        values = cells.keys(values) if part.kind == "category" else cells.texts(values)
    distinct = values.cast(pa.large_binary()).fill_null(b"").dictionary_encode()
    contents = distinct.dictionary.to_pylist()
    contents = map(_picture, contents) if part.kind == "image" and cells.is_string(values) else contents
    digests = b"".join(hashlib.blake2b(content, digest_size=8).digest() for content in contents)
    return np.frombuffer(digests, "<u8")[distinct.indices.to_numpy()]


def _picture(path: bytes) -> bytes:
    """A file's bytes, which stay the same when its folder moves."""
    if not os.path.isfile(path := os.path.expanduser(path)):
        return path
    with open(path, "rb") as file:
        return file.read()


def _matrix_marks(X: Any) -> np.ndarray:
    """The sum of each number's bits times its column's odd weight, modulo 2^64. It is the same dense and sparse."""
    if is_sparse(X):
        totals = np.zeros(len(X.data) + 1, np.uint64)
        np.cumsum(_bits(X.data) * _weights(X.indices), out=totals[1:])
        return np.diff(totals[X.indptr])
    weights = _weights(np.arange(X.shape[1]))
    return np.concatenate([_bits(X[part]) @ weights for part in slices(len(X), 8 * X.shape[1])])


def _bits(numbers: np.ndarray) -> np.ndarray:
    """As float32, which a number survives being written to text and read back in. There is one zero and one NaN."""
    with np.errstate(over="ignore"):
        single = numbers.astype(np.float32) + np.float32(0)
    single[np.isnan(single)] = np.nan
    return single.view(np.uint32).astype(np.uint64)


def _weights(places: np.ndarray) -> np.ndarray:
    return _mixed(places.astype(np.uint64)) | np.uint64(1)


def _mixed(x: np.ndarray) -> np.ndarray:
    """One step of SplitMix64."""
    x = x + np.uint64(0x9E3779B97F4A7C15)
    x = (x ^ (x >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    x = (x ^ (x >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return x ^ (x >> np.uint64(31))
