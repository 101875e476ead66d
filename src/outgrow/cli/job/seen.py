"""Telling the rows that a model was fitted on from fresh ones, so that evaluate never shows an in-sample score."""

from __future__ import annotations

import hashlib
from collections.abc import Iterable
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from outgrow.cli.job.features import EMBEDDINGS, embedding_width
from outgrow.files.fingerprint import fingerprint
from outgrow.files.tables import Table, is_list

_ENOUGH = 64  # columns, or numbers of a vector, that tell a row from the others
# With fewer distinct gold rows than this share, fresh rows often equal one by chance, and must not be set aside.
_DISTINCT = 0.98
_SPACED = 1_024


def spaced_rows(total: int) -> np.ndarray:
    """Evenly spaced rows, enough to know a table by."""
    return np.linspace(0, total - 1, min(total, _SPACED)).round().astype(np.int64)


def spaced(table: Table) -> Table:
    """Those rows of a table that holds them."""
    return table.take(table.locate(spaced_rows(table.total)))


def table_mark(X: Any, used: Iterable[str]) -> str:
    """A fingerprint of the features that a model uses, in the `spaced` rows."""
    return fingerprint(_features(X, used))


def gold_marks(X: Any, used: Iterable[str], rows: np.ndarray) -> list[str]:
    """The marks of a fit's gold rows, if they identify those rows."""
    marks = set(row_marks(X, used, rows))
    return sorted(marks) if len(marks) >= _DISTINCT * len(rows) else []


def row_marks(X: Any, used: Iterable[str], rows: np.ndarray) -> list[str]:
    """A short hash of each of these rows' features."""
    X = _features(X, used)
    if isinstance(X, pa.Table):
        columns = (column.take(rows) for column in X.columns[:_ENOUGH])
        cut = [pc.list_slice(c, 0, _ENOUGH, return_fixed_size_list=False) if is_list(c.type) else c for c in columns]
        cells = list(zip(*(column.to_pylist() for column in cut), strict=True))
    else:
        cells = X[rows, :_ENOUGH].tolist()
    return [hashlib.sha256(repr(row).encode()).hexdigest()[:12] for row in cells]


def _features(X: Any, used: Iterable[str]) -> Any:
    if not isinstance(X, pa.Table):
        return X
    return X.select([*used, EMBEDDINGS] if embedding_width(X) else list(used))
