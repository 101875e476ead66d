"""Knowing the table that a model was fitted on, which evaluate refuses. The model itself knows its gold rows."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

import numpy as np
import pyarrow as pa

from outgrow.cli.job.features import EMBEDDINGS, embedding_width
from outgrow.io.fingerprint import fingerprint
from outgrow.io.tables import Table

_SPACED = 1_024


def spaced_rows(total: int) -> np.ndarray:
    """Evenly spaced rows, enough to know a table by."""
    return np.linspace(0, total - 1, min(total, _SPACED)).round().astype(np.int64)


def spaced(table: Table) -> Table:
    """Those rows of a table that holds them."""
    return table.take(table.locate(spaced_rows(table.total)))


def table_mark(X: Any, used: Iterable[str]) -> str:
    """A fingerprint of the features that a model uses, in the `spaced` rows."""
    if isinstance(X, pa.Table):
        X = X.select([*used, EMBEDDINGS] if embedding_width(X) else list(used))
    return fingerprint(X)
