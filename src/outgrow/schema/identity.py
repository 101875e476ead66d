"""A row's identity: a 64-bit hash of the typed cells that a model reads, whatever container or spelling they came in.

Model files and run folders hold these hashes, so the functions here are part of their format.
"""

from __future__ import annotations

import hashlib
import os
from typing import Any

import numpy as np
import pyarrow as pa

from outgrow.io.tables import is_text
from outgrow.schema.fields import Schema
from outgrow.spectral.backend import is_sparse
from outgrow.spectral.chunks import slices


def row_ids(schema: Schema | None, typed: Any) -> np.ndarray:
    """Hashes (n,) of the columns that a `schema` has read, or with none of the rows of a matrix."""
    if schema is None:
        return _matrix_ids(typed)
    ids: Any = np.uint64(0)
    for field in schema.fields:
        ids = _mixed(ids + _cell_hashes(field.kind, typed[field.name]))
    return ids


def sample_id(ids: np.ndarray) -> int:
    """One hash of some rows in their order."""
    return int((_mixed(ids) * _weights(np.arange(len(ids)))).sum())


def _matrix_ids(X: Any) -> np.ndarray:
    """The sum of each number's bits times its column's odd weight, modulo 2^64. It is the same dense and sparse."""
    if is_sparse(X):
        totals = np.zeros(len(X.data) + 1, np.uint64)
        np.cumsum(_bits(X.data) * _weights(X.indices), out=totals[1:])
        return np.diff(totals[X.indptr])
    weights = _weights(np.arange(X.shape[1]))
    return np.concatenate([_bits(X[part]) @ weights for part in slices(len(X), 8 * X.shape[1])])


def _cell_hashes(kind: str, column: Any) -> np.ndarray:
    if kind == "number":
        return _bits(column)
    if kind == "date":
        return np.nan_to_num(column).astype(np.int64).view(np.uint64)
    if kind == "embedding":
        return _matrix_ids(column) * ~np.isnan(column).all(axis=1)
    distinct = column.cast(pa.large_binary()).fill_null(b"").dictionary_encode()
    contents = distinct.dictionary.to_pylist()
    contents = map(_picture, contents) if kind == "image" and is_text(column) else contents
    digests = b"".join(hashlib.blake2b(content, digest_size=8).digest() for content in contents)
    return np.frombuffer(digests, "<u8")[distinct.indices.to_numpy()]


def _picture(path: bytes) -> bytes:
    """A file's bytes, which stay the same when its folder moves."""
    if not os.path.isfile(path):
        return path
    with open(path, "rb") as file:
        return file.read()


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
